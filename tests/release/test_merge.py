import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.release.merge import merge

GAP = "# YOUR CODE HERE\n    raise NotImplementedError()"


def function(name, doc="Old.", body=GAP, arguments="x"):
    return f'def {name}({arguments}):\n    """{doc}"""\n    {body}'


def module(*parts):
    return ("\n\n\n".join(parts) + "\n").encode()


def notebook(*cells, ids=True):
    """Each cell is its id and its text."""
    cells = [
        {"cell_type": "code", "metadata": {}, "source": text} | ({"id": key} if ids else {})
        for key, text in cells
    ]
    return json.dumps({"cells": cells, "nbformat_minor": 5 if ids else 0}).encode()


def sources(data):
    return ["".join(cell["source"]) for cell in json.loads(data)["cells"]]


CHOICES = st.fixed_dictionaries({key: st.booleans() for key in ("was", "answered", "fixed")})


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(CHOICES, min_size=1, max_size=6), st.sampled_from([b"\n", b"\r\n"]))
def test_answers_stay_with_their_exercise_and_every_fix_arrives(exercises, line_end):
    old, mine, new, both = ([("top", "import math")] for _ in range(4))
    for index, it in enumerate(exercises):
        name, doc = f"f{index}", "New." if it["fixed"] else "Old."
        body = f"return x + {index}" if it["was"] and it["answered"] else GAP
        if it["was"]:
            old.append((name, function(name)))
            mine.append((name, function(name, body=body)))
        new.append((name, function(name, doc)))
        both.append((name, function(name, doc, body)))
    a, b, c, expected = (module(*dict(it).values()) for it in (old, mine, new, both))
    expected = expected.replace(b"\n", line_end)
    if len(old) > 1:
        assert merge("m.py", a, b.replace(b"\n", line_end), c) == (expected, [])
        assert merge("m.py", a, expected, c) == (expected, [])
    for ids in (True, False):
        merged = merge("n.ipynb", notebook(*old), notebook(*mine, ids=ids), notebook(*new))
        assert (sources(merged.data), merged.held_back) == ([text for _, text in both], [])


LINES = st.lists(st.sampled_from([*function("f").split("\n"), "def g(x):", "", "x = (", "@a"]))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(LINES, LINES, LINES, st.integers(0, 20))
def test_a_students_line_is_never_lost(old, mine, new, at):
    mine.insert(at, "    my_line()")
    merged = merge("m.py", *("\n".join(lines).encode() for lines in (old, mine, new)))
    assert merged is None or merged.data.split(b"\n").count(b"    my_line()") == 1


ANSWER = function("f", body="return math.sqrt(x)")


@pytest.mark.parametrize(
    "mine, new, held_back",
    [
        (["import math", ANSWER], ["import math", function("f", arguments="y")], "f"),
        (["import math", ANSWER], ["import os", function("f")], "the top of the file"),
        (["import math", ANSWER], ["import math"], "f"),
        (["import math", function("f", "Mine.")], ["import math", function("f", "New.")], "f"),
        (["import math", "from mine import f"], ["import math", function("f", "New.")], "f"),
        (["import math", ANSWER, "def h(): 1"], ["import math", function("f"), "def h(): 2"], "h"),
    ],
)
def test_an_unsafe_change_is_held_back_and_the_rest_comes_in(mine, new, held_back):
    old = module("import math", function("f"), function("g"))
    merged = merge("m.py", old, module(*mine, function("g")), module(*new, function("g", "New.")))
    assert merged == (module(*mine, function("g", "New.")), [held_back])


def test_a_syntax_error_and_imports_on_both_sides_are_no_obstacle():
    old = module("import math", function("f"))
    mine = module("import math\nimport os", function("f", body="return ((x"))
    new = module("import math\nimport re", function("f", "New."))
    both = module("import math\nimport os\nimport re", function("f", "New.", "return ((x"))
    assert merge("m.py", old, mine, new) == (both, [])


@pytest.mark.parametrize("line_end", [b"\r", b"  \n"])
def test_an_editors_line_ends_are_no_change_of_the_students(line_end):
    mine = module(ANSWER).replace(b"\n", line_end)
    merged = merge("m.py", module(function("f")), mine, module(function("f", "New.")))
    assert (merged.data.split(), merged.held_back) == (mine.replace(b"Old", b"New").split(), [])


def test_a_new_question_does_not_split_an_answer():
    old = b"## one\n\nWhy?\n\nYOUR ANSWER HERE\n"
    mine = b"## one\n\nWhy?\n\nFirst.\n\n## Step 2\n\nSecond.\n"
    second = b"\n## two\n\nHow?\n\nYOUR ANSWER HERE\n"
    merged = merge("w.md", old, mine, old.replace(b"Why?", b"Why not?") + second)
    assert merged == (mine.replace(b"Why?", b"Why not?") + second, [])


def test_own_cells_and_outputs_stay():
    old, new = (notebook(("f", function("f", doc))) for doc in ("Old.", "New."))
    mine = json.loads(notebook(("mine", "1 + 1"), ("f", ANSWER)))
    mine["cells"][0]["outputs"] = ["2"]
    merged = merge("n.ipynb", old, json.dumps(mine).encode(), new)
    assert json.loads(merged.data)["cells"][0] == mine["cells"][0]
    assert sources(merged.data)[1] == ANSWER.replace("Old.", "New.")


@pytest.mark.parametrize("mine", [b"\xff\xfe", b"{", b"[]", b'{"cells": [1]}', b"[" * 10**5])
def test_a_damaged_notebook_is_not_merged(mine):
    assert merge("n.ipynb", notebook(("a", "1")), mine, notebook(("a", "2"))) is None
