"""Courses that pass on their own solution, and would still misgrade."""

import textwrap

import pytest
from stats_course import FILES, make_job

from grader.authoring import lint, verify
from grader.authoring.splice import Splicer
from grader.authoring.verify import Verifier
from grader.course.variants import variants
from grader.errors import UserError
from grader.intake.selection import Intake
from grader.judge.pool import grade_one

SUITE, PUBLIC = "grader/suites/one/test_stats.py", "exercises/checks/test_one.py"
SOLUTION = "solutions/stats.py"
PLAIN = {path: textwrap.dedent(text) for path, text in FILES.items() if "mistakes" not in path}
SPREAD = "agree([np.array([-3.0, -7.0]), rng.normal(size=9)])"
ALTERNATIVES = "grader/suites/one/alternatives.py"
MARK = '\n@exercise("mean")\n'


def changed(*edits):
    """Each edit is a path, the text to replace (or "" to append) and the new text."""
    made = dict(PLAIN)
    for path, old, new in edits:
        text = made.get(path, "")
        assert old in text
        made[path] = text.replace(old, new, 1) if old else text + new
    return made


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        (SUITE, f"{MARK}def test_spread(student): ...", "uses its name again"),
        (SUITE, f"{MARK}def check_more(student): ...", "Start its name with `test_`"),
        (PUBLIC, f"{MARK}class More: ...", "Start its name with `Test`"),
        (SUITE, f"{MARK}class TestMore:\n def __init__(self): ...", "class with `__init__`"),
        (SUITE, f"{MARK}class TestA:\n def test(s): ...\n def test(s): ...", "its name again"),
        ("grader/suites/one/more.py", f"{MARK}def test_more(): ...", "file is not collected"),
        (SUITE, "\nRNG = np.random.default_rng()", "gives each student other inputs"),
        (PUBLIC, "\nimport random\nrandom.seed()", "gives each student other inputs"),
    ],
)
def test_checks_that_never_run_or_have_no_seed(tmp_path, path, text, words):
    job = make_job(tmp_path, changed((path, "", text)))
    (fault,) = lint.check_faults(job.course, job.problem_set)
    assert fault.startswith(f"{path}, line ") and words in fault


def in_spread(code):
    return SOLUTION, "    return float(np.max", f"    {code}\n    return float(np.max"


UNSOUND = {
    "a library that students lack": (
        [in_spread("import msgpack")],
        "imports `msgpack`, which students do not get",
    ),
    "a helper that students lack": (
        [in_spread("import aid"), ("solutions/aid.py", "", "")],
        "imports `aid`, which students do not get",
    ),
    "a public check that needs a file left out of the release": (
        [(PUBLIC, "", "\nimport extra"), ("exercises/extra.py", "", "")],
        "on the public checks",
    ),
    "a hidden check that needs a file outside the set": (
        [(SUITE, "", "\nimport extra"), ("exercises/extra.py", "", "")],
        "only the set's own files",
    ),
    "a check that reads a stale file": (
        [
            (SUITE, SPREAD, "student.spread([1, 2]); assert open('out.txt').read() == '1'"),
            (SUITE, "test_spread(agree,", "test_spread(student,"),
            ("exercises/out.txt", "", "1"),
            ("course.toml", '["units.py"]', '["units.py", "out.txt"]'),
        ],
        "does nothing: `spread` passes",
    ),
    "a check that relies on an earlier check": (
        [
            (
                SUITE,
                "",
                f"\nSEEN = []{MARK}def test_first(student): SEEN.append(student.mean([1]))",
            ),
            (SUITE, SPREAD, f"{SPREAD}; assert SEEN"),
        ],
        "reverse order",
    ),
    "a solution that relies on an earlier call": (
        [
            (SOLUTION, "def mean(xs):\n", "SEEN = []\ndef mean(xs):\n    SEEN.append(1)\n"),
            in_spread("SEEN[0]"),
            (SUITE, SPREAD, "assert student.spread([1.0, 3.0]) == 2"),
            (SUITE, "test_spread(agree,", "test_spread(student,"),
        ],
        "no other exercise checked first",
    ),
    "a public check that a right answer fails": (
        [
            (PUBLIC, "", f"{MARK}def test_tiny(student): assert student.mean([1e-13]) > 0"),
            (ALTERNATIVES, "sum(xs) / len(xs)", "np.mean(xs).round(12)"),
        ],
        "`mean__plain` on the public checks",
    ),
    "a solution that fails in the notebook": (
        [
            (SOLUTION, "", "\nif __name__ == '__main__':\n    pass\nelse:\n    K = 1\n"),
            in_spread("K"),
        ],
        "The solution as a notebook",
    ),
}


@pytest.mark.parametrize("case", UNSOUND)
def test_a_course_that_would_misgrade_is_unsound(tmp_path, case):
    edits, words = UNSOUND[case]
    problems = Verifier(make_job(tmp_path, changed(*edits)), 1).verify(0).problems
    assert words in "\n".join(problems)


def test_the_solution_is_graded_as_a_hand_in_is(tmp_path):
    files = changed(("course.toml", '"stats.py"', '"test_stats.py"'))
    files["solutions/test_stats.py"] = files.pop(SOLUTION)
    job = make_job(tmp_path, files)
    handed_in = Intake(job.course, job.problem_set).read(tmp_path / "solutions")
    assert grade_one(job, handed_in).passed == (not Verifier(job, 1).verify(0).problems)


def test_the_sandbox_is_dropped_only_where_there_is_none(tmp_path, monkeypatch):
    def refuse(settings):
        raise UserError("The sandbox needs Linux.")

    job = make_job(tmp_path)
    assert verify.confined_if_possible(job).sandbox
    monkeypatch.setattr(verify, "launcher", refuse)
    assert not verify.confined_if_possible(job).sandbox


def spliced(job):
    splicer = Splicer(job.course, job.problem_set)
    (variant,) = variants(job.course, job.problem_set, "alternatives")
    return splicer.submission({variant.exercise: splicer.code(variant)}).sources["stats.py"]


@pytest.mark.parametrize(
    ("top", "value"),
    [
        ("from statistics import *", "fmean(xs)"),
        ("TOOLS = {}\nTOOLS['add'] = sum", "TOOLS['add'](xs) / len(xs)"),
        ("from __future__ import annotations\nN = 1\nN = N + 1", "sum(xs) / N"),
        ("from stats import mean as right", "right(xs=xs)"),
    ],
)
def test_a_variant_keeps_all_that_it_uses_of_its_file(tmp_path, top, value):
    text, names = f"{top}\ndef mean__other(xs):\n    return {value}\n", {}
    exec(spliced(make_job(tmp_path, PLAIN | {ALTERNATIVES: text})), names)
    assert names["mean"]([1, 3]) == 2


def test_a_variant_of_a_variable_is_refused(tmp_path):
    files = changed(
        ("course.toml", "", 'exercises.N = { points = 1, kind = "variable" }\n'),
        (SOLUTION, "", "\n### BEGIN SOLUTION\nN = 3\n### END SOLUTION\n"),
        (ALTERNATIVES, "mean__plain", "N__plain"),
    )
    with pytest.raises(UserError, match="`N` is no function or class"):
        spliced(make_job(tmp_path, files))


def test_a_solutions_helper_need_not_be_utf8(tmp_path):
    helper = "# coding: latin-1\nNAME = 'é'\n".encode("latin-1")
    assert not list(lint.misspelt_rules(make_job(tmp_path).problem_set, {"aid.py": helper}))


def test_a_solution_and_its_mutants_have_its_helper_files(tmp_path):
    entry = 'folder = "one"\nmodules = ["m.py"]\nexercises.f = {points = 1, tests = ["test_m.py"]}'
    body = "### BEGIN SOLUTION\nspare = 5\nreturn aid.ONE\n### END SOLUTION\n"
    files = {
        "course.toml": PLAIN["course.toml"].partition("modules")[0] + entry,
        "solutions/one/aid.py": "ONE = 1\n",
        "solutions/one/m.py": f"import aid\ndef f():\n{textwrap.indent(body, '    ')}",
        "grader/suites/one/test_m.py": "from m import f\ndef test_f():\n    assert f() == 1\n",
    }
    alive, tried = Verifier(make_job(tmp_path, files), 1).survivors()
    assert ([it.after for it in alive], tried) == (["6"], 1)
