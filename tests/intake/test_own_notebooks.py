"""Sets made of an author's own notebooks, packages, scripts or only written questions."""

import base64
import copy
from contextlib import closing

import pytest
from intake.samples import cell, encoded, markdown, notebook
from support import from_contents, write_files

from grader.course import load_course
from grader.intake.selection import Intake
from grader.judge.job import Job
from grader.judge.worker_client import WorkerClient
from grader.protocol.handles import HandleCodec, Remote
from grader.protocol.messages import BeginCheck, Request, decode, encode
from grader.sandbox.launch import launcher

RUBRIC = 'rubric = [{ points = 1, text = "Right" }]'
COURSE = f"""
format = 1
name = "Lab"
seed = "0123456789abcdef"
[sets.lab]
modules = ["a.ipynb", "b.ipynb"]
exercises.first = {{ points = 1, tests = ["t.py::a"], file = "a.ipynb", cell = "test-1" }}
exercises.second = {{ points = 1, tests = ["t.py::b"], file = "a.ipynb", cell = "test-2" }}
exercises.third = {{ points = 1, tests = ["t.py::c"], file = "b.ipynb", cell = "test-1" }}
written.why = {{ file = "a.ipynb", cell = "why", {RUBRIC} }}
written.plot = {{ kind = "plot", file = "a.ipynb", cell = "plot", {RUBRIC} }}
written.task = {{ file = "b.ipynb", cell = "task", {RUBRIC} }}
[sets.shop]
modules = ["shop/__init__.py", "shop/cart.py", "till/cart.py", "main.py"]
own_starter = true
exercises.total = {{ points = 1 }}
exercises.run = {{ points = 1, kind = "script", file = "main.py" }}
[sets.essay]
written.view = {{ {RUBRIC} }}
"""
STUB = "# YOUR CODE HERE\nraise NotImplementedError()"


def tagged(source, grade_id, flags, kind="code"):
    tags = {"grade_id": grade_id} | dict.fromkeys(flags.split(), True)
    return cell(source, kind) | {"metadata": {"nbgrader": tags}}


A = [
    tagged("base = 10", "data", "locked"),
    tagged(STUB, "answer-1", "solution"),
    tagged("import math, absent_tools\nimport cmath\nx = 'tested'", "test-1", "grade locked"),
    markdown("Now double it."),
    tagged(f"# Again\n{STUB}", "answer-2", "solution"),
    tagged("assert x == 22", "test-2", "grade locked"),
    tagged("YOUR ANSWER HERE", "why", "grade solution", "markdown"),
    markdown("Draw it."),
    tagged(f"# Plot\n{STUB}", "plot", "grade solution"),
]
B = [
    tagged(STUB, "answer-1", "solution"),
    tagged("assert x == 3", "test-1", "grade locked"),
    tagged("Discuss.", "task", "task locked", "markdown"),
]
STARTERS = {
    "a.ipynb": notebook(*A),
    "b.ipynb": notebook(*B),
    "shop/__init__.py": "",
    "shop/cart.py": "def total(prices):\n    pass\n",
    "till/cart.py": "",
    "main.py": "# Print the total.\n",
    "essay_written.md": "## view\n\nWhat do you think?\n\nYOUR ANSWER HERE\n",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = write_files(tmp_path_factory.mktemp("lab"), {"course.toml": COURSE})
    write_files(root / "exercises", encoded(STARTERS))
    return load_course(root)


def select(course, name, files):
    return Intake(course, course.sets[name]).select(from_contents(encoded(files)))


@pytest.fixture(scope="module")
def x_at(course):
    """What each exercise's notebook holds as `x` at that exercise, in the order asked for."""
    with closing(launcher(Job(course, course.sets["lab"]).settings())) as workers:

        def read(files, exercises=("first", "second", "third")):
            with closing(WorkerClient(workers, select(course, "lab", files), 0.3, 100)) as client:
                return [value_of_x(client, name) for name in exercises]

        yield read


def value_of_x(client, exercise):
    client.open(exercise)
    client.begin_check(BeginCheck(exercise))
    request = encode(Request("get", [Remote("x", "function", None)], {}), HandleCodec(None, None))
    return getattr(decode(client.exchange(request)), "value", None)


def answered(cells, **sources):
    cells = copy.deepcopy(cells)
    for each in cells:
        grade_id = each["metadata"].get("nbgrader", {}).get("grade_id", "")
        each["source"] = sources.get(grade_id.replace("-", "_"), each["source"])
    return cells


DONE_A = answered(A, answer_1="x = base + 1", answer_2="x = 2 * x + int(cmath.phase(1))")
DONE_B = answered(B, answer_1="x = 3 if 'base' not in dir() and __name__ == '__main__' else 0")
DONE = {"a.ipynb": notebook(*DONE_A), "b.ipynb": notebook(*DONE_B)}


def test_a_name_is_taken_as_it_stands_at_each_question(x_at):
    assert x_at(DONE) == [11, 22, 3]
    assert x_at(DONE, ["second", "third", "first", "second"]) == [22, 3, 11, 22]


def without_metadata(cells):
    return [each | {"metadata": {}} for each in cells]


@pytest.mark.parametrize(
    "cells",
    [
        DONE_A[:2] + DONE_A[3:],
        DONE_A[1:],
        without_metadata(DONE_A),
        answered(DONE_A, data="base = 0", test_1="x = 0"),
        [*DONE_A[:2], DONE_A[2], DONE_A[2], *DONE_A[3:]],
        [DONE_A[0], A[1], cell("%matplotlib inline\nx = 11"), *DONE_A[2:]],
        [cell("1 / 0\nprint(1,"), cell("while True: pass"), *DONE_A],
    ],
    ids=[
        *("test deleted", "data deleted", "no metadata", "locked cells edited", "test copied"),
        *("answer in a new cell", "slips and a hang above"),
    ],
)
def test_edits_around_the_answers_change_nothing(x_at, cells):
    assert x_at({"a.ipynb": notebook(*cells)}, ["first", "second"]) == [11, 22]


def test_a_hang_costs_only_its_own_question(x_at):
    cells = answered(A, answer_1="while True: x = 1", answer_2="x = 22")
    assert x_at(DONE | {"a.ipynb": notebook(*cells)}) == [None, 22, 3]


@pytest.mark.parametrize("name", ["ps1/a.ipynb", "A (1).ipynb", "Copy of my lab.ipynb"])
def test_a_notebook_is_found_by_its_name_or_its_cells(course, name):
    found = select(course, "lab", {name: DONE["a.ipynb"], "a.ipynb": STARTERS["a.ipynb"]})
    assert found.origins == {"a.ipynb": name} and "`b.ipynb` was not handed in." in found.notes


def test_the_authors_tests_are_in_no_source(course):
    found = select(course, "lab", DONE | {"timestamp.txt": "2030-01-01 10:00:00 UTC"})
    assert "assert" not in "".join(found.sources.values())
    assert (found.written, found.notes) == ({}, ())


def test_only_the_students_own_failures_are_reported(tmp_path):
    cells = [cell("1 / 0  # On purpose."), cell("print 'old'"), *A]
    write_files(tmp_path, {"course.toml": COURSE})
    write_files(tmp_path / "exercises", encoded(STARTERS | {"a.ipynb": notebook(*cells)}))
    course = load_course(tmp_path)
    pyplot = (
        "import sys, types\nx = []\nsys.modules['matplotlib.pyplot'] = plt = types.ModuleType('')"
    )
    own = [cell(f"{pyplot}\nplt.close = x.append\n[][0]"), cell("a = 1\nb = 2")]
    work = select(course, "lab", {"a.ipynb": notebook(*cells[:2], *own, *A)})
    with closing(launcher(Job(course, course.sets["lab"]).settings())) as workers:
        with closing(WorkerClient(workers, work, 1, 100)) as client:
            # Figures are closed after the two new cells, and after each of the three that follow.
            assert value_of_x(client, "first") == ["all"] * 5
    assert [work.where(*it.place[:2]) for it in client.contents.flaws] == [
        "a.ipynb, cell 3, line 5"
    ]


def test_cells_marked_by_hand_reach_the_marker(course):
    a = answered(DONE_A, why="Because.", plot="plt.plot(x)  # ```")
    picture = {"image/png": base64.b64encode(b"picture").decode(), "text/plain": ["<Figure>"]}
    a[-1]["outputs"] = [{"text": ["11\n"]}, {"data": picture}]
    b = [*DONE_B, markdown("I think so."), cell("print(x)")]
    found = select(course, "lab", {"a.ipynb": notebook(*a), "b.ipynb": notebook(*b)})
    ((target, data),) = found.attachments.items()
    assert data == b"picture"
    assert found.written == {
        "why": "Because.",
        "plot": f"````python\nplt.plot(x)  # ```\n````\n\n```text\n11\n```\n\n"
        f"![saved output]({target})",
        "task": "I think so.\n\n```python\nprint(x)\n```",
    }


def test_an_answer_cell_that_lost_its_id_is_known_by_its_place(course):
    cells = without_metadata(answered(DONE_A, why="Because."))
    assert select(course, "lab", {"a.ipynb": notebook(*cells)}).written == {"why": "Because."}


@pytest.mark.parametrize("top", ["", "ann/hw/"])
def test_a_package_keeps_its_shape(course, top):
    files = {
        "shop/__init__.py": "RATE = 1\n",
        "shop/cart.py": "from .tax import add\ndef total(prices):\n    return add(prices)\n",
        "shop/tax.py": "add = sum\n",
        "till/cart.py": "x = 1\n",
        "main.py": "print(input())\n",
    }
    work = {top + name: text for name, text in files.items()}
    found = select(course, "shop", work)
    assert (found.sources, found.notes) == (files, ())
    with closing(launcher(Job(course, course.sets["shop"]).settings())) as workers:
        with closing(WorkerClient(workers, found, 1, 100)) as client:
            client.open()
    # The script would have failed, had loading run it.
    assert (list(client.contents.defined), client.contents.flaws) == (["total"], [])


def test_a_set_may_have_only_written_questions(course):
    found = select(course, "essay", {"essay_written.md": "## view\n\nI agree."})
    assert (found.written, found.problem, found.notes) == ({"view": "I agree."}, None, ())
    assert "view" in select(course, "essay", {"essay.pdf": b"%PDF"}).written
    assert "Nothing is answered" in select(course, "essay", {}).attention[0]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [("essay.pdf", bytes(11 * 2**20), "over 10 MB"), ("essay.ipynb", b"{", "JSON is broken")],
    ids=["left out", "unreadable"],
)
def test_written_work_that_is_not_read_is_reported_without_any_code(course, name, data, cause):
    found = select(course, "essay", {name: data})
    assert cause in " ".join(found.attention) and "No code" not in " ".join(found.notes)
    assert cause in found.written["view"]
