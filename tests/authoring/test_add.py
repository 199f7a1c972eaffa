"""`grade add`."""

import ast
import difflib
import shutil

import pytest
from stats_course import FILES
from support import grade, write_files

from grader.authoring.add import add
from grader.authoring.init import create
from grader.authoring.verify import Verifier
from grader.course import load_course, stubs
from grader.errors import UserError
from grader.judge.job import Job
from grader.release.folder import student_files


@pytest.fixture(scope="module")
def new_course(tmp_path_factory):
    create(folder := tmp_path_factory.mktemp("new"))
    return folder


@pytest.fixture
def folder(new_course, tmp_path):
    return shutil.copytree(new_course, tmp_path / "course")


def added(folder, set_name="ps1", name="longest", points=1, module=None, kind="function"):
    return add(load_course(folder), set_name, name, points, module, kind)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def problems(folder):
    course = load_course(folder)
    return Verifier(Job(course, course.sets["ps2"]), jobs=1).verify(0).problems


def test_a_skeleton_is_unsound_until_every_part_is_filled_in(folder):
    said = grade("add", "ps2", "double", "--points", "2.5", cwd=folder).stdout
    assert "new set ps2" in said and "solutions/ps2.py:1" in said
    for name, old, new in [
        ("solutions/ps2.py", "raise NotImplementedError", "return 2"),
        ("grader/suites/ps2/test_ps2.py", "agree([])", "agree([()])"),
        ("exercises/checks/test_ps2.py", "raise Not", "expect(student.double(), 2)  # "),
    ]:
        assert problems(folder)
        (folder / name).write_text((folder / name).read_text().replace(old, new))
    assert not problems(folder)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_settings_only_gain_lines(folder, newline):
    path = folder / "course.toml"
    path.write_text(
        path.read_text().replace("[sets.ps1.w", "# By hand.\n[sets.ps1.w"), newline=newline
    )
    before = path.read_bytes().decode().splitlines(keepends=True)
    added(folder, points=2.0)
    after = path.read_bytes().decode()
    changes = [it for it in difflib.ndiff(before, after.splitlines(keepends=True)) if it[0] != " "]
    assert sorted(changes) == [
        f"+ {line}{newline}" for line in ("", "[sets.ps1.exercises.longest]", "points = 2")
    ]
    assert f"points = 2{newline}{newline}# By hand." in after


def test_a_class_goes_into_a_new_module(folder):
    gaps = added(folder, name="Stack", module="stack", kind="class")
    course = load_course(folder)
    assert course.sets["ps1"].modules == ("words.py", "stack.py")
    assert not stubs.stale(course, course.sets["ps1"])
    for gap in gaps:
        ast.parse(text := gap.path.read_text())
        assert "Stack" in text.splitlines()[gap.line - 1]
    with pytest.raises(UserError, match="Choose with --module"):
        added(folder)


def test_settings_written_another_way_are_extended(tmp_path):
    modules = 'modules = [  # not "old.py"]\n    \'stats.py\',  # or "new.py"\n]'
    text = FILES["course.toml"].replace('modules = ["stats.py"]', modules)
    added(write_files(tmp_path, FILES | {"course.toml": text}), "one", module="more.py")
    problem_set = load_course(tmp_path).sets["one"]
    assert problem_set.modules == ("stats.py", "more.py")
    assert list(problem_set.exercises) == ["mean", "centre", "spread", "longest"]


def test_a_check_of_the_same_name_is_not_replaced(folder):
    added(folder, name="ties")
    text = (folder / "grader/suites/ps1/test_words.py").read_text()
    assert text.count("def test_ties(") == text.count("def test_ties_too(") == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"name": "two words"}, "cannot name an exercise"),
        ({"name": "class"}, "cannot name an exercise"),
        ({"name": "a__b"}, "cannot name an exercise"),
        ({"name": "commonest"}, "already has"),
        ({"name": "cost"}, "already has"),
        ({"set_name": "../up"}, "cannot name a set"),
        ({"set_name": "PS1"}, "spells that set `ps1`"),
        ({"set_name": "1"}, "cannot import `1.py`"),
        ({"module": "../up.py"}, "cannot import"),
        ({"module": "random"}, "would hide"),
        ({"module": "numpy"}, "would hide"),
        ({"set_name": "ps2", "module": "Words"}, "no module of this set"),
        ({"points": -1}, "from 0 to a million"),
        ({"points": float("nan")}, "from 0 to a million"),
    ],
)
def test_a_bad_request_changes_nothing(folder, options, words):
    before = contents(folder)
    with pytest.raises(UserError, match=words):
        added(folder, **options)
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("name", "tail", "words"),
    [
        ("solutions/words.py", "longest = 1", "already defines"),
        ("solutions/words.py", "### END SOLUTION", "has no `### BEGIN"),
        ("exercises/checks/test_ps1.py", "def broken(:", "Mend that first"),
    ],
)
def test_a_fault_in_the_course_changes_nothing(folder, name, tail, words):
    (folder / name).write_text((folder / name).read_text() + tail)
    before = contents(folder)
    with pytest.raises(UserError, match=words):
        added(folder)
    assert contents(folder) == before


def test_exercises_in_braces_are_extended(folder):
    with (folder / "course.toml").open("a") as file:
        file.write('[sets.ps2]\nmodules = ["words.py"]\nexercises = { commonest.points = 1 }\n')
    added(folder, "ps2")
    assert list(load_course(folder).sets["ps2"].exercises) == ["commonest", "longest"]


def test_a_failed_write_puts_the_other_files_back(folder):
    (folder / "grader/suites/ps2").write_text("in the way")
    before = contents(folder)
    with pytest.raises(OSError):
        added(folder, "ps2")
    assert contents(folder) == before


def test_variables_whole_definitions_and_packages_leave_no_answer_in_the_stub(folder):
    added(folder, "ps2", "share", kind="variable", module="lab/facts")
    added(folder, "ps2", "half")
    whole = "### BEGIN SOLUTION\nshare = 0.25\ndef half(x):\n    return x / 2\n### END SOLUTION\n"
    (folder / "solutions/lab/facts.py").write_text(whole)
    course = load_course(folder)
    assert stubs.generate(course, course.sets["ps2"]) == {
        "lab/facts.py": "# Define `share` here.\n# Define `half` here.\n# YOUR CODE HERE\n"
    }
    (folder / "solutions/lab/facts.py").write_text(whole + "share = 0.5\n")
    with pytest.raises(UserError, match="`share` is unmarked"):
        stubs.generate(course, course.sets["ps2"])


def test_a_set_may_have_only_questions(folder):
    added(folder, "essay", "why", points=3, kind="text")
    added(folder, "essay", "the-curve", kind="plot")
    essay = (course := load_course(folder)).sets["essay"]
    assert [(it.kind, it.points) for it in essay.written.values()] == [("text", 3), ("plot", 1)]
    assert "model answer" not in (folder / "exercises/essay_written.md").read_text()
    assert Verifier(Job(course, essay), 1).verify(0).problems == []
    assert {"essay_written.md", "essay.ipynb"} <= student_files(course, essay).keys()


def test_a_script_is_sound_once_it_is_filled_in(folder):
    for gap in added(folder, "ps2", "hello", kind="script"):
        text = gap.path.read_text().replace("raise NotImplementedError", "print('Hi', end='')")
        gap.path.write_text(text.replace('"TODO",', '"Hi",'))
    assert "print" not in (folder / "exercises/hello.py").read_text().partition("\n")[2]
    assert not problems(folder)
