import json

import nbformat
import pytest
from intake.samples import (
    AREA,
    COURSE,
    PERIMETER,
    RAISE,
    STARTERS,
    STUB,
    answers,
    cell,
    function,
    markdown,
    notebook,
)
from support import write_files

from grader.course import load_course
from grader.intake import Files
from grader.intake.selection import Intake
from grader.source import notebook as notebooks
from grader.source.notebook import plain_python

CHECK = 'from grader.student.notebook import check\ncheck("area")'
OUTPUT = {"output_type": "stream", "name": "stdout", "text": ["def area(a, b): [0]\n"] * 100_000}
UPPER, LOWER = "def area(a, b):\n    c = a * b", "    return c"
SAME_ANSWERS = {
    "plain": [markdown("# Title"), AREA, CHECK, PERIMETER],
    "reordered": [PERIMETER, CHECK, AREA],
    "merged": [AREA + PERIMETER + CHECK],
    "split": [UPPER, LOWER, PERIMETER],
    "copied and corrected": [function("area", "return 0"), AREA, PERIMETER],
    "unindented continuation": [
        function("area", "return 0"),
        "def area(\na, b): return a * b",
        PERIMETER,
    ],
    "stub above": [STUB, AREA, PERIMETER],
    "stub below": [AREA, PERIMETER, STUB, f"@staticmethod\n{function('area')}"],
    "draft below": [AREA, PERIMETER, function("area", f"returns = []\n    {RAISE}")],
    "above the raise": [function("area", f"return a * b\n    {RAISE}"), PERIMETER, STUB],
    "lambda": [STUB, "area = lambda a, b: a * b", PERIMETER],
    "magics": ["%matplotlib inline\n!pip install it's (", f"%%time\n{AREA}", PERIMETER],
    "other language": [AREA, "%%bash\necho $HOME", PERIMETER],
    "written to the module": [f"%%writefile shapes.py\n{AREA}", PERIMETER],
    "indented": [AREA, "  def perimeter(a, b):\n      return 2 * (a + b)"],
    "large output": [cell(AREA, outputs=[OUTPUT]), PERIMETER],
    "source as one string": [cell("") | {"source": AREA.replace("\n", "\r\n")}, PERIMETER],
    "odd cells": [None, {}, {"cell_type": "code", "source": 3}, AREA, "# \ud800", PERIMETER],
}


@pytest.mark.parametrize("case", SAME_ANSWERS)
def test_answers_survive(hand_in, case):
    found = hand_in({"hw1.ipynb": notebook(*SAME_ANSWERS[case]), "shapes.py": STUB})
    assert answers(found) == (6, 10) and not found.notes and not found.attention


@pytest.mark.parametrize("name", ["Untitled.ipynb", "Copy of hw1.ipynb", "hw1.ipynb.json", "a.py"])
def test_notebook_from_nbformat_is_found_by_content(hand_in, name):
    made = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(AREA + PERIMETER)])
    data = nbformat.writes(made)
    assert answers(hand_in({name: data})) == (6, 10)


def test_bom_and_one_line_json(hand_in):
    data = json.dumps(json.loads(notebook(AREA, PERIMETER))).encode("utf-8-sig")
    assert answers(hand_in({"hw1.ipynb": data})) == (6, 10)


def test_cells_keep_their_numbers_and_lines(hand_in):
    cells = [markdown("Hi"), "%%time\nx = 1", "%%bash\nls", f"{CHECK}\ny = 2", "# %% cell 9"]
    assert hand_in({"hw1.ipynb": notebook(*cells)}).sources == {
        "shapes.py": "# %% cell 2\n\nx = 1\n# %% cell 4\n\n\ny = 2\n# %% cell 5\n# %% cell 9.\n"
    }


@pytest.mark.parametrize(
    ("source", "python"),
    [
        ("if x:\n\t!ls\n\t%time f()", "if x:\n\tpass\n\tpass"),
        ("%time a, b = f()\n%time f(a=1)", "a, b = f()\npass"),
        ("!pip install a \\\n  b\nx = 1", "pass\n\nx = 1"),
        ("files = !ls\nt = %timeit -o f()\nnp.dot?\npip install a", "pass\npass\npass\npass"),
        ("x = 1  # don't (\n%who", "x = 1  # don't (\npass"),
        ("from grader.a import (\n  b,\n)\nx = 1", "\n\n\nx = 1"),
        ("try:\n  import grader\nexcept: 0", "try:\n  pass\nexcept: 0"),
        ("check('area')  # run me", ""),
    ],
)
def test_what_is_not_python_is_replaced(source, python):
    assert plain_python(source, ()) == python


@pytest.mark.parametrize(
    "source",
    [
        "x = (a\n     % b\n     != c)",
        "x = a \\\n    % b",
        'x = """\n%time\n!ls\nimport grader\n"""',
        "x = ')' + ('''\\''''\n % y)",
        "x %= 2\ny = a != b  # why?",
        "import graders\ncheck(values)",
    ],
)
def test_python_that_looks_like_a_magic_is_left_alone(source):
    compile(source, "sample", "exec")
    assert plain_python(source, ()) == source


@pytest.mark.parametrize(
    "stranded",
    [markdown(AREA), cell(AREA, "raw"), markdown(f"It's here:\n```python\n{AREA}```")],
    ids=["markdown", "raw", "fenced"],
)
def test_stranded_answer_is_reported(hand_in, stranded):
    for rest in ({}, {"shapes.py": STUB}):
        found = hand_in({"hw1.ipynb": notebook(function("perimeter"), stranded)} | rest)
        assert "`area` in cell 2 of `hw1.ipynb` was not graded" in found.notes[0]
        assert found.attention == found.notes
    assert not hand_in({"hw1.ipynb": notebook(stranded, AREA)}).notes


def test_signature_in_prose_is_no_answer(hand_in):
    prose = markdown(f"```\ndef area(a, b):\n```\nWrite it.\n\n{function('perimeter')}")
    assert not hand_in({"hw1.ipynb": notebook(prose, STUB)}).notes


def test_open_string_does_not_hide_later_cells(hand_in):
    found = hand_in({"hw1.ipynb": notebook('"""', AREA), "shapes.py": STUB})
    assert found.origins == {"shapes.py": "hw1.ipynb"}


def test_limits(hand_in, monkeypatch):
    assert "over 5,000 cells" in hand_in({"hw1.ipynb": notebook(*[{}] * 5001)}).problem
    assert "over 1 MB of code" in hand_in({"hw1.ipynb": notebook("#" * 2**20, AREA)}).problem
    monkeypatch.setattr(notebooks, "MAX_VALUES", 100)
    assert "over 100 lines or values" in hand_in({"hw1.ipynb": notebook(*[{}] * 101)}).problem
    assert not hand_in({"hw1.ipynb": notebook(AREA, "# " + '[1, \\"2"], ' * 200)}).problem


def test_a_variable_whose_value_mentions_lambda_is_an_answer(tmp_path):
    toml = COURSE + 'exercises.rate = { points = 1, kind = "variable" }\n'
    write_files(tmp_path, {"course.toml": toml, **{f"exercises/{it}": "" for it in STARTERS}})
    course = load_course(tmp_path)
    work = Files({"hw2.ipynb": notebook("rate = 1", "rate = 2 * lambda_", "rate = ...").encode()})
    code = Intake(course, course.sets["hw2"]).select(work).sources["solids.py"]
    assert "lambda_" in code and "..." not in code
