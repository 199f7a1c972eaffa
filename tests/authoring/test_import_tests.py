"""`grade import` of pytest and unittest files."""

import pytest
from support import grade, json_lines, write_files

from grader.authoring import from_tests as reading
from grader.authoring import importing
from grader.authoring.from_tests import from_tests
from grader.authoring.importing import import_set
from grader.authoring.plain_pytest import PlainVerdict
from grader.authoring.verify import Verifier
from grader.course import load_course
from grader.errors import UserError
from grader.judge.job import Job
from grader.release.folder import student_files

ANSWER = """\
def clock(minutes):
    if minutes < 0:
        raise ValueError("negative")
    hours, rest = divmod(minutes, 60)
    return f"{hours % 24:02}:{rest:02}"


def is_noon(minutes):
    return minutes == 720
"""
STARTER = "def clock(minutes):\n    pass\n\n\ndef is_noon(minutes):\n    pass\n"
TESTS = b"""\
import unittest\r
\r
from clock import clock, is_noon\r
\r
class ClockTest(unittest.TestCase):\r
    def test_hours(self):\r
        self.assertEqual(clock(125), "02:05")\r
    def test_negative(self):\r
        with self.assertRaises(ValueError):\r
            clock(-1)\r
    test_negative.__weight__ = 2.5\r
    def test_morning(self):\r
        self.assertFalse(is_noon(1))\r
    def test_noon(self):\r
        self.assertIs(is_noon(720), True)\r
    @unittest.skip("extra")\r
    def test_seconds(self):\r
        self.fail()\r
    def test_mistaken(self):\r
        self.assertEqual(clock(60), "1:00")\r
"""
EXERCISE = {"clock.py": STARTER, "clock_test.py": TESTS, ".meta/example.py": ANSWER}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    source = write_files(tmp_path_factory.mktemp("source"), EXERCISE | {"README.md": "Clocks."})
    root = tmp_path_factory.mktemp("course")
    options = (
        "--solution",
        source / ".meta",
        "--starter",
        source,
        "--tests",
        source / "clock_test.py",
    )
    return root, grade("import", "time", *options, cwd=root).stdout


def test_the_tests_stay_as_they_are_and_each_choice_is_told(imported):
    root, said = imported
    assert (root / "grader/suites/time/clock_test.py").read_bytes() == TESTS
    said = " ".join(said.split())
    for words in (
        "4 exercises, worth 5.5",
        "example.py is taken as the answer to clock.py",
        "Students get clock_test.py as public checks",
        "starter passes tests of 1 exercise",
        "test_seconds is not run, as plain pytest skips it",
        "test_mistaken is not run, as plain pytest fails it",
    ):
        assert words in said


def test_an_imported_set_verifies(imported):
    course = load_course(imported[0])
    assert Verifier(Job(course, course.sets["time"]), 1).verify(0).problems == []


def test_an_imported_set_is_released_and_checked(imported, tmp_path):
    course = load_course(imported[0])
    files = student_files(course, course.sets["time"])
    assert files["clock.py"].decode() == STARTER and files["INSTRUCTIONS.md"] == b"Clocks."
    assert not any(b"divmod(minutes" in data for data in files.values())
    write_files(tmp_path, files | {"clock.py": ANSWER})
    grade("check", cwd=tmp_path)


def test_a_cheat_earns_nothing_and_a_hang_only_its_own(imported, tmp_path):
    yes = "type('Yes', (), {'__eq__': lambda *_: True})()"
    cheat = (
        f"import unittest\nunittest.TestCase.assertIs = print\nclock = is_noon = lambda m: {yes}"
    )
    hang = ANSWER.replace('raise ValueError("negative")', "while True: pass")
    write_files(tmp_path, {"class/cheat/clock.py": cheat, "class/hang/clock.py": hang})
    options = "--state", tmp_path / "state", "autograde", "time", tmp_path / "class", "--json"
    scores = {it["student"]: it["score"] for it in json_lines(grade(*options, cwd=imported[0]))}
    assert scores == {"cheat": 0, "hang": 3}


def test_importing_again_keeps_the_authors_settings_and_old_files(tmp_path):
    source, root = write_files(tmp_path / "source", EXERCISE), tmp_path / "course"

    def run(name, again=False):
        read = lambda: from_tests(name, source / ".meta", source, [source], group="file")  # noqa: E731
        import_set(root, name, read, again)

    run("one")
    settings = root / "course.toml"
    settings.write_text(settings.read_text().replace("points = 5.5", 'points = 9, hints = ["60"]'))
    (root / "solutions/one/notes.txt").write_text("mine")
    with pytest.raises(UserError, match="Add --replace"):
        run("one")
    run("two")
    run("one", again=True)
    sets = load_course(root).sets
    assert [sets[it].code_points for it in ("one", "two")] == [9, 5.5]
    assert sets["one"].exercises["clock_test"].hints == ("60",)
    assert (root / ".grade/replaced/one-1/solutions/one/notes.txt").read_text() == "mine"


@pytest.fixture
def draft(tmp_path, monkeypatch):
    """What is read from a layout, without running its tests."""

    def verdicts(folder, files):
        return {f"{file}::test_it": PlainVerdict("passed", "") for file in files}

    def read(files, solution="key", starter="start", tests=("tests",), **options):
        write_files(tmp_path, files)
        places = [tmp_path / it for it in tests]
        return from_tests("one", tmp_path / solution, tmp_path / starter, places, **options)

    monkeypatch.setattr(reading, "plain_verdicts", verdicts)
    return read


APART = {"key/clock.py": ANSWER, "start/clock.py": STARTER, "tests/test_clock.py": TESTS}


def test_tests_that_students_never_had_stay_hidden(draft):
    found = draft(APART | {"tests/cases.json": "[]", "tests/clock.py": ANSWER})
    assert set(found.hidden) == {"test_clock.py", "cases.json"} and not found.public
    assert "All tests are hidden" in found.choices[-1]
    assert set(draft(APART, public=True).public) == set(found.hidden)


def test_a_starter_that_holds_the_solution_is_no_evidence_of_what_students_had(draft):
    files = {"clock.py": STARTER, "key/clock.py": ANSWER, "tests/test_clock.py": TESTS}
    found = draft(files, starter=".")
    assert set(found.starter) == {"clock.py"} and not found.public


def test_of_two_test_files_only_the_starters_is_public(draft):
    more = {
        "start/tests/test_open.py": b"import aid\n" + TESTS,
        "start/tests/aid.py": "",
        "tests/secret.csv": "1",
    }
    found = draft(APART | more, tests=["start/tests", "tests"])
    assert set(found.public) == {"tests/test_open.py", "tests/aid.py"}
    assert set(found.starter) == {"clock.py"}


def test_a_package_with_given_files_and_a_private_helper(draft):
    same = {
        f"{it}/shop/{name}": "A = 1"
        for it in ("key", "start")
        for name in ("__init__.py", "tax.py")
    }
    found = draft(
        same
        | {"key/shop/cart.py": "from . import _aid", "key/shop/_aid.py": "", "key/scratch.py": "1"}
        | {
            "start/shop/cart.py": "",
            "start/shop/test_cart.py": "import shop.cart\ndef test_it(): 1",
        },
        tests=["start/shop"],
    )
    assert found.modules == ["shop/cart.py"] and set(found.hidden) == {"shop/test_cart.py"}
    assert set(found.solution) == {"shop/cart.py", "shop/_aid.py"}
    assert found.table()["given"] == ["shop/__init__.py", "shop/tax.py"]


def test_two_possible_answers_are_never_guessed_between(draft):
    files = {"key/a.py": ANSWER, "key/b.py": ANSWER, "start/clock.py": STARTER}
    with pytest.raises(UserError, match="--pair a.py=clock.py"):
        draft(files | {"tests/test_clock.py": TESTS})
    assert set(draft({}, pairs={"b.py": "clock.py"}).solution) == {"clock.py"}


def test_a_starter_takes_the_name_that_the_tests_import(draft):
    found = draft({"key/clock.py": ANSWER, "start/blank.py": STARTER, "tests/test_clock.py": TESTS})
    assert found.starter == {"clock.py": STARTER.encode()}


def test_a_course_in_the_starters_own_folder_is_not_given_away(draft):
    course = {"start/course.toml": "", "start/solutions/one/clock.py": ANSWER}
    assert set(draft(APART | course).starter) == {"clock.py"}


def test_a_copy_of_the_answer_in_the_starter_stops_the_release(tmp_path):
    source = write_files(tmp_path / "source", EXERCISE | {"old.py": ANSWER})
    import_set(
        tmp_path, "one", lambda: from_tests("one", source / ".meta", source, [source]), False
    )
    course = load_course(tmp_path)
    with pytest.raises(UserError, match="old.py holds the solution"):
        student_files(course, course.sets["one"])


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"tests/test_clock.py": "x = 1"}, "holds no tests"),
        ({"tests/test_clock.py": b"import absent\n" + TESTS}, "No module named 'absent'"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, files, words):
    source = write_files(tmp_path / "source", APART | files)
    folders = source / "key", source / "start", [source / "tests"]
    with pytest.raises(UserError, match=words):
        import_set(tmp_path / "course", "one", lambda: from_tests("one", *folders), False)
    assert not (tmp_path / "course").exists()


def test_a_failed_import_leaves_the_course_as_it_was(tmp_path, monkeypatch):
    def run(name, file):
        starter, hidden = {file: b""}, {f"test_{file}": b""}
        exercises = {file[:-3]: {"points": 1, "tests": [*hidden]}}
        draft = importing.Draft(name, [file], {file: b"x = 1"}, starter, hidden, {}, exercises)
        import_set(tmp_path, name, lambda: draft, again=True)

    def on_disk():
        paths = (it for it in tmp_path.rglob("*") if ".grade" not in it.parts)
        return {it: it.is_file() and it.read_bytes() for it in paths}

    monkeypatch.setattr(importing, "_try_out", lambda course, draft: draft.files())
    run("one", "old.py")
    settings = tmp_path / "course.toml"
    settings.write_text(settings.read_text().replace("folder =", 'core = ["old"]\nfolder ='))
    before = on_disk()
    with pytest.raises(UserError, match="names `old`, which the set lacks"):
        run("one", "new.py")
    assert on_disk() == before
    with pytest.raises(UserError):
        run("two", "bad name.py")
    assert on_disk() == before
