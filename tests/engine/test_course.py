"""course.toml and the solution markers."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stats_course import FILES, make_job
from support import grade

from grader.course import find_course, load_course, stubs
from grader.errors import UserError

TOML = textwrap.dedent(FILES["course.toml"])
SOLUTION = FILES["solutions/stats.py"]


def load(folder, old="", new="", encoding="utf-8"):
    assert old in TOML
    (folder / "course.toml").write_text(TOML.replace(old, new, 1), encoding=encoding)
    return load_course(folder)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("{ points = 2", "{ point = 2", "mean` has unknown key `point`. Did you mean `points`?"),
        ("points = 2", 'points = "2"', "`sets.one.exercises.mean.points` must be a number"),
        ("points = 2", "points = true", "must be a number"),
        ("points = 2", "points = -1", "0 or more"),
        ("points = 2", "points = nan", "must be a number"),
        ("{ points = 2 }", "{}", "needs the key `points`"),
        ("[limits]", "[Limits]", "Did you mean `limits`?"),
        ('["stats.py"]', '"stats.py"', "a list in square brackets"),
        ('["units.py"]', '["../solutions"]', "inside exercises/"),
        ('["mean"]', '["maen"]', "Did you mean `mean`?"),
        ("cpu_seconds = 0.6", "cpu_seconds = 0", "more than 0"),
        ("format = 1", "format = 2", "Upgrade"),
        ("format = 1", 'format = 1\ntimezone = "Asia/Shangai"', "Did you mean `Asia/Shanghai`?"),
        ("a seed for the tests only", "1", "16 characters"),
        ("[sets.one]", '[sets.one]\ndue = "soon"', "a date and time"),
        ("[sets.one]", "[sets.one", "line 11"),
        ("format = 1", "format = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_slip_in_course_toml_is_named(tmp_path, old, new, words):
    with pytest.raises(UserError, match="course.toml") as caught:
        load(tmp_path, old, new)
    assert words in str(caught.value)


def test_a_byte_order_mark_changes_nothing_and_utf_16_is_named(tmp_path):
    assert load(tmp_path, encoding="utf-8-sig") == load(tmp_path)
    with pytest.raises(UserError, match="Save it as UTF-8"):
        load(tmp_path, encoding="utf-16")


@pytest.mark.parametrize(
    ("due", "moment"),
    [
        ("2027-03-01T17:00:00", "2027-03-01T17:00:00+08:00"),
        ("2027-03-01", "2027-03-01T23:59:59+08:00"),
        ("2027-03-01 17:00:00Z", "2027-03-01T17:00:00+00:00"),
    ],
)
def test_a_due_time_with_no_zone_is_in_the_courses(tmp_path, due, moment):
    (tmp_path / "course.toml").write_text(f'timezone = "Asia/Shanghai"\n{TOML}due = {due}')
    assert load_course(tmp_path).sets["one"].due.isoformat() == moment


def test_the_course_is_found_from_below_and_its_absence_is_explained(job, tmp_path):
    assert find_course(job.course.checks_dir) == job.course
    assert "--course" in grade("verify", cwd=tmp_path, code=1).stderr
    assert "`one`" in grade("--course", job.course.root, "verify", "onee", code=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("### BEGIN SOLUTION", "## BEGIN SOLUTION", "mistyped"),
        ("### BEGIN SOLUTION", "### begin solution", "mistyped"),
        ("### BEGIN SOLUTION", "### BEGIN SOLUTON", "mistyped"),
        ("### END SOLUTION", "### EDN SOLUTION", "mistyped"),
        ("### BEGIN SOLUTION", "### BEGIN HIDDEN TESTS", "mistyped"),
        ("### BEGIN SOLUTION", "", "has no `### BEGIN"),
        ("### END SOLUTION", "", "needs `### END SOLUTION` first"),
        ("def spread(xs):", "def spread(xs):\n    return 1\ndef other(xs):", "unmarked"),
        ("def spread", "def spreed", "no such function"),
    ],
)
def test_a_slip_in_the_markers_is_refused(tmp_path, old, new, words):
    with pytest.raises(UserError, match=words):
        make_job(tmp_path, FILES | {"solutions/stats.py": SOLUTION.replace(old, new, 1)})


LINES = [
    f"    {stubs.BEGIN}",
    f"    {stubs.END}",
    "    # BEGIN SOLUTION",
    "    pass",
    "",
    "def f():",
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(LINES), max_size=8))
def test_no_arrangement_of_markers_lets_a_marked_line_through(job, lines):
    text = "\n".join(["def mean():", *lines]).replace(stubs.BEGIN, f"{stubs.BEGIN}\n    secret")
    try:
        stub = stubs.module_stub(text, "stats.py", job.problem_set)
    except UserError:
        return
    assert "secret" not in stub and "SOLUTION" not in stub


def test_a_line_that_is_not_toml_is_shown(tmp_path):
    (tmp_path / "course.toml").write_text("format =\N{NO-BREAK SPACE}1", encoding="utf-8")
    with pytest.raises(UserError, match=r"line 1.*format =\\xa01"):
        load_course(tmp_path)
