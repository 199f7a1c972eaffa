import ast
import builtins

import pytest
from intake.samples import (
    AREA,
    COURSE,
    HALF,
    OTHER,
    PERIMETER,
    RAISE,
    SOLVED,
    STARTERS,
    STUB,
    WRITTEN,
    encoded,
    function,
    module,
    notebook,
    zipped,
)
from support import write_files

from grader.course import load_course
from grader.intake import Files
from grader.intake.selection import Intake
from grader.submission import Submission

BLANK_NOTEBOOK = notebook(function("area"), function("perimeter"))
SOLVED_NOTEBOOK = notebook(AREA, PERIMETER)
VOLUME, WEIGHT = function("volume", "return a"), function("weight", "return b")


@pytest.mark.parametrize(
    "name",
    [
        *("shapes.py", "shapes (1).py", "Shapes.py", "shapes-2.py", "shapes.py.txt", "SHAPES.PY"),
        *("shapes.py (1).txt", "shapes.py.py", "shapes.txt", "作业 🙂/hw/shapes.py"),
        *("homework.py", "code.py", "doe_123_456_shapes.py", "solids.py"),
    ],
)
def test_module_is_found(hand_in, name):
    assert hand_in({name: SOLVED}) == Submission({"shapes.py": SOLVED}, {"shapes.py": name})


@pytest.mark.parametrize("slip", ['"""Shapes.', "'''Shapes.", '"""The student\'s shapes.""'])
def test_a_docstring_left_open_does_not_hide_the_work(hand_in, slip):
    found = hand_in({"shapes.py": f"{slip}\n{SOLVED}", "hw1.ipynb": BLANK_NOTEBOOK})
    assert (found.origins, found.notes) == ({"shapes.py": "shapes.py"}, ())


def test_module_is_found_in_a_zip(hand_in):
    found = hand_in({"hw.zip": zipped({"hw/shapes.py": HALF, "hw/.git/shapes.py": SOLVED})})
    assert found == Submission({"shapes.py": HALF}, {"shapes.py": "hw.zip/hw/shapes.py"})


@pytest.mark.parametrize(
    ("winner", "loser"),
    [
        (("shapes.py", SOLVED), ("shapes (1).py", HALF)),
        (("shapes (1).py", HALF), ("shapes.py", STUB)),
        (("shapes (1).py", OTHER), ("shapes.py", SOLVED)),
        (("shapes-10.py", OTHER), ("shapes-9.py", SOLVED)),
        (("shapes.py", OTHER), ("shapes_old.py", SOLVED)),
        (("shapes.py", OTHER), ("old/shapes (3).py", SOLVED)),
        (("a.py", OTHER), ("b.py", SOLVED)),
        (("shapes.py", HALF), ("shapes_old.py", module("return 0", "return 0"))),
        (("shapes.py", HALF), ("hw1_backup.py", module("return a", "return None"))),
        (("a.py", SOLVED), ("shapes.py", module("return 0", "return []"))),
        (("shapes.py", OTHER), ("hw1.ipynb", SOLVED_NOTEBOOK)),
        (("hw1.ipynb", SOLVED_NOTEBOOK), ("shapes.py", HALF)),
        (("hw1 (1).ipynb", notebook(OTHER)), ("hw1.ipynb", SOLVED_NOTEBOOK)),
        (("a.py", module(f"return a * b\n    {RAISE}")), ("shapes.py", STUB)),
        (("a.py", HALF), ("shapes.py", module(f"x = a\n    {RAISE}", f"x = b\n    {RAISE}"))),
        (("a.py", HALF), ("shapes.py", module("pass", "...  # return"))),
    ],
)
def test_rule_picks_one_of_two_and_staff_are_told(hand_in, winner, loser):
    found = hand_in(dict([loser, winner]))
    assert found.origins == {"shapes.py": winner[0]} and list(found.sources) == ["shapes.py"]
    assert f"Graded `{winner[0]}`, not `{loser[0]}`" in found.attention[0]


@pytest.mark.parametrize(
    ("text", "cells", "winner"),
    [
        (SOLVED, BLANK_NOTEBOOK, "shapes.py"),
        (STUB, SOLVED_NOTEBOOK, "hw1.ipynb"),
        (STUB, BLANK_NOTEBOOK, "shapes.py"),
    ],
    ids=["module", "notebook", "neither"],
)
@pytest.mark.parametrize("released", [False, True])
def test_the_one_with_the_work_is_graded(geometry, tmp_path, released, text, cells, winner):
    files = STARTERS | {"shapes.py": text, "hw1.ipynb": cells, "hw1.md": "## scaling\nA lesson."}
    files |= {"checks/test_hw1.py": SOLVED, "conftest.py": "", ".grade/shapes.py": SOLVED}
    write_files(tmp_path, encoded(files | {"course.toml": f"student_copy = true\n{COURSE}"}))
    course = load_course(tmp_path) if released else geometry
    found = Intake(course, course.sets["hw1"]).read(tmp_path)
    assert found.origins == {"shapes.py": winner}
    assert (found.notes, found.attention, found.written, found.problem) == ((), (), {}, None)


@pytest.mark.parametrize("text", [module(f"a = float(a)\n    {RAISE}"), HALF], ids=["stub", "done"])
def test_given_lines_are_no_work_in_a_release(tmp_path, text):
    files = {"shapes.py": text, "hw1.ipynb": notebook(module(f"a = float(a)\n    {RAISE}"))}
    write_files(tmp_path, encoded(files | {"course.toml": f"student_copy = true\n{COURSE}"}))
    course = load_course(tmp_path)
    found = Intake(course, course.sets["hw1"]).read(tmp_path)
    assert found == Submission({"shapes.py": text}, {"shapes.py": "shapes.py"})


def test_script_that_only_shares_the_name_is_no_rival(hand_in):
    assert not hand_in({"shapes.py": SOLVED, "figures/hw1.py": "x = 1"}).attention


def test_identical_copies_need_no_note(hand_in):
    assert not hand_in({"shapes.py": SOLVED, "shapes (1).py": SOLVED}).attention


def test_work_only_in_the_loser_is_named(hand_in):
    draft = function("perimeter", f"sides = a + b\n    {RAISE}")
    found = hand_in({"shapes.py": HALF, "hw1.ipynb": notebook(function("area"), draft)})
    assert "`perimeter` in `hw1.ipynb` was not graded" in found.notes[0]


@pytest.mark.parametrize(
    ("other", "text"),
    [("hw1.ipynb", notebook(function("area"), PERIMETER)), ("homework.py", OTHER)],
)
def test_an_answer_that_the_proper_file_lacks_is_taken_from_another(hand_in, other, text):
    found = hand_in({"shapes.py": HALF, other: text})
    assert found.sources["shapes.py"] == HALF and found.places == {"perimeter": (other, 0)}
    assert f"Graded `perimeter` from `{other}`, and the rest from `shapes.py`." in found.attention


@pytest.mark.parametrize("number", ["7", "3f2b8c1e-5d4a-4b6f-9a7c-0e1d2c3b4a59"])
def test_files_that_a_course_site_numbered_get_their_names_back(hand_in, number):
    text = f"open('config.json')\n{SOLVED}"
    files = {f"shapes-{number}.py": text, f"utils-{number}.py": "x = 2", "utils-6.py": "x = 1"}
    found = hand_in(files | {f"config-{number}.json": "{}", "run-1.csv": "", "run-2.csv": ""})
    assert found.sources == {"shapes.py": text, "utils.py": "x = 2"}
    assert set(found.files) == {"config.json", "run-1.csv", "run-2.csv"}


def test_a_stray_byte_is_pointed_out_only_where_it_can_matter(hand_in):
    assert not hand_in({"shapes.py": f"# José\n{SOLVED}".encode("cp1252")}).notes
    found = hand_in({"shapes.py": f"\nname = 'José'\n{SOLVED}".encode("cp1252")})
    assert "not UTF-8 at line 2" in found.notes[0]


def test_only_worked_on_code_counts_as_code(geometry):
    intake = Intake(geometry, geometry.sets["hw1"])
    cases = [{"shapes.py": HALF}, {"shapes.py": STUB}, {"solids.py": VOLUME}, {"a.pdf": ""}]
    assert [intake.has_code(Files(encoded(it))) for it in cases] == [True, False, False, False]


@pytest.mark.parametrize(
    ("text", "encoding", "newline"),
    [
        (f"# 面积 🙂\n{SOLVED}", "utf-8-sig", "\r\n"),
        (f"# coding: gbk\n# 面积\n{SOLVED}", "gbk", "\n"),
        (SOLVED.replace("    ", "\t"), "ascii", "\r"),
    ],
    ids=["bom", "coding", "tabs"],
)
def test_text_is_decoded_as_python_does(hand_in, text, encoding, newline):
    found = hand_in({"shapes.py": text.replace("\n", newline).encode(encoding)})
    assert found.sources == {"shapes.py": text} and not found.notes


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "is empty"),
        ({"shapes.py": "\n"}, "holds no code"),
        ({"hw1.pdf": b"%PDF"}, "No code for hw1 is in `hw1.pdf`"),
        ({"solids.py": STARTERS["solids.py"]}, "`solids.py` is work for hw2"),
        ({"shapes.py": VOLUME + WEIGHT}, "Wrong problem set"),
        ({"hw2.ipynb": notebook(VOLUME)}, "Wrong problem set"),
        ({"shapes.py": SOLVED.encode("utf-16")}, "UTF-16"),
        ({"shapes.py": SOLVED.encode("utf-16"), "hw1.ipynb": BLANK_NOTEBOOK}, "UTF-16"),
        ({"shapes.py": "# coding: zlib\n"}, "name an encoding"),
        ({"shapes.py": "# coding: punycode\n-a"}, "name an encoding"),
        ({"hw1.ipynb": SOLVED_NOTEBOOK[:-9], "shapes.py": STUB}, "JSON is broken"),
        ({"hw1.ipynb": "{\n<<<<<<< HEAD\n"}, "merge-conflict"),
        ({"hw1.ipynb": "[" * 200_000}, "not a notebook"),
        ({"hw1.ipynb": '{"worksheets": []}'}, "format 4"),
        ({"hw.zip": b"PK"}, "damaged"),
    ],
)
def test_problem_names_the_cause(hand_in, files, cause):
    found = hand_in(files)
    assert cause in found.problem and found.problem in found.attention and not found.sources


def test_broken_notebook_beside_work_is_only_noted(hand_in):
    found = hand_in({"shapes.py": SOLVED, "hw1.ipynb": "{"})
    assert found.sources == {"shapes.py": SOLVED} and "JSON is broken" in found.attention[0]


def test_conflict_markers_are_kept_and_reported(hand_in):
    text = f"{AREA}<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> main\n"
    found = hand_in({"shapes.py": text})
    assert found.sources == {"shapes.py": text} and found.notes == found.attention
    assert "merge-conflict markers, the first at line 6" in found.notes[0]
    assert "at cell 2" in hand_in({"hw1.ipynb": notebook(PERIMETER, text)}).notes[0]


def test_only_own_helpers_are_kept(hand_in):
    own = ["utils.py", "tools/__init__.py", "tools/random.py"]
    course = ["units.py", "conftest.py", "test_a.py", "checks/a.py", "grader/a.py", "shapes/a.py"]
    shadows = ["numpy.py", "json/__init__.py", "scipy.py"]
    files = dict.fromkeys([*own, *course, *shadows, "more-1.py"], "x = 1\n") | {"shapes.py": HALF}
    found = hand_in({f"hw/{name}": text for name, text in files.items()} | {"above.py": ""})
    assert set(found.sources) == {"shapes.py", "more.py", *own}
    assert sum("would hide the library" in note for note in found.notes) == 3


def test_imported_file_with_answers_is_a_helper(hand_in):
    files = {"shapes.py": "from mine import *\n", "mine.py": SOLVED}
    found = hand_in(files | {"hw1.ipynb": notebook(AREA)})
    assert found.sources == files


def test_several_modules(hand_in):
    files = {"solids.py": VOLUME, "Mass (1).py": WEIGHT, "shapes.py": SOLVED}
    found = hand_in(files, "hw2")
    assert found.origins == {"solids.py": "solids.py", "mass.py": "Mass (1).py"}
    assert found.sources["shapes.py"] == SOLVED and not found.attention
    assert hand_in({"solids.py": VOLUME}, "hw2").notes == ("`mass.py` was not handed in.",)


def test_notebook_stands_for_all_modules(hand_in):
    found = hand_in(STARTERS | {"hw2.ipynb": notebook(VOLUME)}, "hw2")
    assert found.origins == {"solids.py": "hw2.ipynb"} and "mass.py" not in found.sources
    assert not found.notes


def test_student_code_is_never_compiled(hand_in, monkeypatch):
    files = {"shapes.py": HALF, "hw1.ipynb": SOLVED_NOTEBOOK, "hw1_written.md": WRITTEN, "a.py": ""}
    expected = hand_in(files)
    with monkeypatch.context() as patch:
        for owner, name in [
            (ast, "parse"),
            *((builtins, it) for it in ("compile", "exec", "eval")),
        ]:
            patch.delattr(owner, name)
        found = hand_in(files)
    assert found == expected


def test_a_module_sent_as_text_is_graded_beside_a_file_that_is_left_out(hand_in):
    found = hand_in({"shapes.txt": SOLVED, "data.zip": "damaged"})
    assert found.problem is None and "`data.zip`" in found.attention[0]
