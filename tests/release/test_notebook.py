import base64
import json
import os
import subprocess
import sys

import nbclient
import nbformat
import pytest
from support import ROOT, from_contents, grade, json_lines, write_files

from grader.course import load_course, stubs
from grader.errors import UserError
from grader.intake.selection import Intake
from grader.release.folder import publish
from grader.release.notebook import notebook_bytes, source_notebook, student_notebook


def cells_of(data):
    return {cell.id: cell for cell in nbformat.reads(data.decode(), 4).cells}


def test_cells_come_in_an_order_that_runs(released):
    assert list(cells_of(released["till.ipynb"])) == [
        *("guide", "lesson-the-till", "lesson-rounding", "code", "set-up", "about-prices"),
        *("exercise-with_tax", "answer-with_tax", "check-with_tax"),
        *("exercise-cheapest", "answer-cheapest", "given-pairs", "check-cheapest"),
        *("given-basket", "exercise-Basket", "answer-Basket", "check-Basket"),
        *("written", "question-rounding", "rounding", "hand-in"),
    ]


def test_an_answer_cell_is_the_modules_stub(released):
    cells = cells_of(released["till.ipynb"])
    assert "# Rule: Do not use sum." in cells["answer-with_tax"].source
    for name, module in ("with_tax", "prices.py"), ("Basket", "basket.py"):
        assert cells[f"answer-{name}"].source in released[module].decode()
    tags = {name: cell.metadata.nbgrader for name, cell in cells.items()}
    points = {it.grade_id: it.points for it in tags.values() if it.grade}
    assert points == {"check-with_tax": 1, "check-cheapest": 2, "check-Basket": 3, "rounding": 4}


def test_pictures_are_attached(released):
    cell = cells_of(released["till.ipynb"])["lesson-the-till"]
    shown = [base64.b64decode(it["image/png"]) for it in cell.attachments.values()]
    assert shown == [b"\x89PNG till", b"\x89PNG logo"]
    assert all(f"attachment:{name}" in cell.source for name in cell.attachments)


@pytest.mark.parametrize("answer", [None, "To be fair."])
def test_intake_reads_the_answer_and_no_text_of_ours(released, root, answer):
    course = load_course(root)
    stubs.write(course, course.sets["till"])
    for name in ("till.ipynb", "till_written.md"):
        data = released[name].replace(b"YOUR ANSWER HERE", (answer or "YOUR ANSWER HERE").encode())
        files = from_contents({"prices.py": released["prices.py"], name: data})
        written = Intake(course, course.sets["till"]).select(files).written
        assert written == ({"rounding": answer} if answer else {})


@pytest.mark.parametrize("name", load_course(ROOT).sets)
def test_the_real_notebooks_hold_the_modules_and_the_questions(name):
    course = load_course(ROOT)
    problem_set = course.sets[name]
    source, intake = source_notebook(course, problem_set), Intake(course, problem_set)
    solved, blank = (
        intake.select(from_contents({problem_set.notebook_file: notebook_bytes(notebook)}))
        for notebook in (source, student_notebook(source))
    )
    model = stubs.written_questions(course, problem_set)
    assert solved.written == {key: it.answer for key, it in model.items()} and not blank.written
    stub = stubs.generate(course, problem_set)[problem_set.modules[0]]
    for cell in student_notebook(source).cells:
        if cell.id.startswith(("answer-", "given-")):
            assert cell.source in stub


@pytest.fixture
def nbgrader_course(root, tmp_path):
    course = load_course(root)
    stubs.write(course, course.sets["till"])
    publish(course, course.sets["till"], tmp_path / "nb", nbgrader=True)
    return tmp_path / "nb"


def test_the_solved_notebook_runs_in_a_kernel_and_earns_everything(root, nbgrader_course, tmp_path):
    folder = nbgrader_course / "source/till"
    notebook = nbformat.read(folder / "till.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    assert all(cell.outputs for cell in notebook.cells if cell.id.startswith("check-"))
    nbformat.write(notebook, tmp_path / "till.ipynb")
    [result] = json_lines(grade("score", "till", tmp_path / "till.ipynb", "--json", cwd=root))
    assert result["score"] == result["max_score"] == 6


def test_nbgrader_generates_our_release_from_our_source(nbgrader_course):
    ours = cells_of((nbgrader_course / "release/till/till.ipynb").read_bytes())
    command = [sys.executable, "-m", "nbgrader", "generate_assignment", "till", "--force"]
    # nbgrader runs `alembic`, which lies beside this Python.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = os.environ | {"JUPYTER_CONFIG_DIR": str(nbgrader_course), "PATH": path}
    subprocess.run(command, cwd=nbgrader_course, env=env, check=True)
    theirs = cells_of((nbgrader_course / "release/till/till.ipynb").read_bytes())
    assert "_by_price" not in theirs.pop("helpers-_by_price").source
    assert theirs == ours


def test_staffs_own_notebooks_survive_and_stay_out_of_source(root, nbgrader_course):
    course, source = load_course(root), nbgrader_course / "source"
    edited = json.dumps(json.loads((source / "till/till.ipynb").read_bytes())).encode()
    write_files(source, {"till/till.ipynb": edited, "later/mine.ipynb": b"{}"})
    publish(course, course.sets["till"], nbgrader_course, nbgrader=True)
    assert [it.read_bytes() for it in nbgrader_course.glob("replaced/*")] == [edited]
    solved = [it for it in source.rglob("*.ipynb*") if b"BEGIN SOLUTION" in it.read_bytes()]
    assert solved == [source / "till/till.ipynb"]
    with pytest.raises(UserError, match="an assignment of your own"):
        publish(course, course.sets["later"], nbgrader_course, nbgrader=True)
