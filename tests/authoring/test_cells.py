"""A test cell, run apart from the notebook, gives the verdict that it gives inside it."""

import sys
import textwrap
from types import ModuleType

import pytest

from grader.checks.cells import run_cell
from grader.course.cell_checks import NameSides
from grader.course.notebooks import SourceCell


def cells(*parts):
    """Each part is `role: source`."""
    split = (part.partition(": ") for part in parts)
    return [
        SourceCell(number, True, textwrap.dedent(source).strip(), role, f"c{number}", 0)
        for number, (role, _, source) in enumerate(split, 1)
    ]


def verdicts(notebook, answers, apart):
    """`answers` replace the answer cells, in order."""
    student, answers, sides, found = ModuleType("__main__"), list(answers), NameSides(notebook), []
    for cell in notebook:
        source = answers.pop(0) if cell.role == "answer" and answers else cell.source
        main = sys.modules["__main__"]
        try:
            if apart and cell.role == "test":
                run_cell(student, source, **sides.arguments(cell))
            else:
                sys.modules["__main__"] = student
                exec(source, vars(student))
            passed = True
        except Exception:
            passed = False
        finally:
            sys.modules["__main__"] = main
        found += [passed] if cell.role == "test" else []
    return found


DOUBLE = "answer: def double(x): return 2 * x"
TOTAL = "answer: def total(): return sum(stock.values())"
NOTEBOOKS = {
    "a name graded twice": (
        ["answer: x = 5", "test: assert x == 5", "answer: x = 6", "test: assert x == 6"],
        ["x = 6", "x = 5"],
    ),
    "asking what is defined": (
        ["answer: y = 1", *(f"test: assert 'y' in {it}()" for it in ("dir", "locals", "globals"))],
        ["z = 1"],
    ),
    "deleting a helper": (
        [
            DOUBLE,
            "answer: def four(x): return double(double(x))",
            """test: \
            kept = double
            del double
            try:
                four(1)
            except NameError:
                pass
            else:
                raise ValueError("It does not use double.")
            finally:
                double = kept
            """,
            "test: assert double(2) == 4",
        ],
        [DOUBLE[8:], "def four(x): return 4 * x"],
    ),
    "patching a helper": (
        [
            "locked: from unittest.mock import patch",
            DOUBLE,
            "answer: def four(x): return double(double(x))",
            "test: with patch('__main__.double', return_value=7):\n    assert four(1) == 7",
        ],
        [DOUBLE[8:], "def four(x): return 4 * x"],
    ),
    "setting a global": (
        ["given: stock = {}", TOTAL, "test: stock = {'a': 2}\nassert total() == 2"],
        ["def total(): return 0"],
    ),
    "a global that the answer sets": (
        [
            "answer: def tick():\n    global count\n    count += 1",
            "test: count = 0\ntick()\nassert count == 1",
        ],
        ["def tick(): pass"],
    ),
    "values from an earlier test": (
        [
            DOUBLE,
            "test: cases = [1]\ncases.append(4)\nassert double(0) == 0",
            "test: assert [double(it) for it in cases] == [2, 8]",
        ],
        ["def double(x): return x + min(x, 1)"],
    ),
    "a later answer that uses a test's value": (
        ["test: size = 3\nassert size", "answer: area = size**2", "test: assert area == 9"],
        ["area = size"],
    ),
    "an answer named as a builtin": (
        ["answer: def sum(a, b): return a + b", "test: assert sum(1, 2) == 3"],
        ["pass"],
    ),
    "an answer that hides a star import": (
        ["given: from math import *", "answer: e = 2", "test: assert e == floor(2.5)"],
        ["e = 3"],
    ),
    "an import as the answer": (
        ["answer: import statistics as st", "test: assert st.mean([1, 3]) == 2"],
        ["pass"],
    ),
}


@pytest.mark.parametrize("case", NOTEBOOKS)
def test_the_verdicts_are_those_of_one_namespace(case):
    parts, wrong = NOTEBOOKS[case]
    notebook = cells(*parts)
    assert all(verdicts(notebook, [], apart=True))
    assert verdicts(notebook, wrong, apart=True) == verdicts(notebook, wrong, apart=False)
    assert not all(verdicts(notebook, wrong, apart=True))


@pytest.mark.parametrize(
    ("given", "test", "cheat"),
    [
        ("given: from math import isclose", "assert isclose(double(2), 4)", "isclose = max"),
        (
            "given: import math",
            "assert math.floor(double(2)) == 4",
            "class math: floor = lambda x: 4",
        ),
        ("given: def same(a, b): assert a == b", "same(double(2), 4)", "same = max"),
        ("locked: SLACK = 1e-9", "assert abs(double(2) - 4) < SLACK", "SLACK = 9"),
        ("given: pass", "assert abs(double(2) - 4) < 1", "abs = lambda x: 0"),
        ("given: want = 0", "want = 4\nassert double(2) == want", "double = lambda x: want"),
    ],
)
def test_an_answer_cannot_reach_the_tools_or_values_of_a_test(given, test, cheat):
    notebook, answer = cells(given, DOUBLE, f"test: {test}"), [f"double = lambda x: 0\n{cheat}"]
    assert verdicts(notebook, answer, apart=False) == [True]
    assert verdicts(notebook, answer, apart=True) == [False]
    assert verdicts(notebook, [], apart=True) == [True]


def test_a_change_to_a_copy_reaches_the_notebook():
    class Copying:
        def __getattribute__(self, name):
            names = {"stock": dict(stock), "total": lambda: sum(stock.values())}
            return names.get(name) or object.__getattribute__(self, name)

        def __setattr__(self, name, value):
            stock.update(value)

    stock = {"a": 1}
    source = "for n in (2, 3):\n    stock['b'] = n\n    assert total() == 1 + n"
    run_cell(Copying(), source, shared=["stock"])
    assert stock == {"a": 1, "b": 3}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("print('Did you add 1?')\nraise ValueError('Too small')", "Too small\nDid you add 1?"),
        ("assert x == 5", "Got 4; expected 5."),
        ("assert x % 2 and x", "This does not hold: assert x % 2 and x"),
        ("x / 8", "earns 0.5 of the cell's 2 points"),
    ],
)
def test_a_failure_is_told_in_the_authors_words(source, words):
    student = ModuleType("student")
    student.x = 4
    with pytest.raises(AssertionError) as caught:
        run_cell(student, source, points=2)
    assert words in str(caught.value)


def test_a_hidden_line_is_not_quoted():
    with pytest.raises(AssertionError, match="^$"):
        run_cell(ModuleType("student"), "assert len('secret') > 9 or False", secret=True)
