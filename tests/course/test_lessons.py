"""Each lesson runs in its released notebook, in a real kernel, both unsolved and solved."""

import re

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from support import ROOT, write_files

from grader.course import load_course
from grader.intake.selection import Intake
from grader.judge.job import Job
from grader.judge.pool import grade_one
from grader.release.folder import student_files
from grader.release.notebook import source_notebook

COURSE = load_course(ROOT)
LESSONS = ROOT / "exercises/lessons"
every_set = pytest.mark.parametrize("name", COURSE.sets)


@pytest.fixture(scope="module", params=COURSE.sets)
def runs(request, tmp_path_factory):
    """As a student does it: run everything, solve everything, and run it again in that kernel."""
    problem_set = COURSE.sets[request.param]
    folder = write_files(tmp_path_factory.mktemp("lesson"), student_files(COURSE, problem_set))
    path = folder / problem_set.notebook_file
    unsolved, solved = (nbformat.read(path, 4) for _ in range(2))
    answers = {cell.id: cell.source for cell in source_notebook(COURSE, problem_set).cells}
    for cell in solved.cells:
        if cell.metadata.nbgrader.solution:
            cell.source = answers[cell.id]
    both = nbformat.v4.new_notebook(metadata=solved.metadata)
    both.cells = unsolved.cells + solved.cells
    NotebookClient(both, allow_errors=True, resources={"metadata": {"path": folder}}).execute()
    nbformat.write(solved, path)
    return problem_set, unsolved, solved, path


def pictures(notebook):
    return [cell for cell in notebook.cells if cell.source.startswith("%%picture")]


def images(cell):
    return [output for output in cell.outputs if "image/png" in output.get("data", {})]


def failed(notebook):
    outputs = ((cell.id, it) for cell in notebook.cells for it in cell.get("outputs", []))
    return [name for name, output in outputs if output.output_type == "error"]


def test_unsolved_pictures_ask_for_an_exercise_and_only_checks_fail(runs):
    problem_set, unsolved, _, _ = runs
    assert failed(unsolved) == [f"check-{name}" for name in problem_set.exercises]
    for cell in pictures(unsolved):
        assert not images(cell)
        assert re.search(r"Solve `(\w+)`", str(cell.outputs))[1] in problem_set.exercises


def test_solved_each_picture_cell_draws_one_picture_and_nothing_else(runs):
    _, _, solved, _ = runs
    assert failed(solved) == []
    assert len(pictures(solved)) >= 3
    for cell in pictures(solved):
        assert len(images(cell)) == len(cell.outputs) == 1, (cell.id, str(cell.outputs)[:500])


def test_a_notebook_saved_with_its_pictures_is_small_and_earns_full_marks(runs):
    problem_set, _, _, path = runs
    assert path.stat().st_size < 1_500_000
    result = grade_one(Job(COURSE, problem_set), Intake(COURSE, problem_set).read(path))
    assert result.score == result.max_score


@every_set
def test_a_set_says_what_it_takes_and_its_lesson_places_every_part(name):
    problem_set, text = COURSE.sets[name], (LESSONS / f"{name}.md").read_text(encoding="utf-8")
    assert problem_set.hours and problem_set.needs and problem_set.core
    assert re.findall(r"<!-- exercise: (\w+) -->", text) == list(problem_set.exercises)
    assert re.findall(r"<!-- question: (\w+) -->", text) == list(problem_set.written)


@every_set
def test_the_glossary_has_every_term_in_bold(name):
    text = " ".join((LESSONS / f"{name}.md").read_text(encoding="utf-8").split())
    glossary = (LESSONS / "glossary.md").read_text(encoding="utf-8")
    terms = " ".join(re.findall(r"^\| (.*?) \|", glossary, re.MULTILINE)).lower()
    assert "[glossary](glossary.md)" in text
    bold = re.findall(r"\*\*(\w[\w' -]*)\*\*", text)
    assert bold and [it for it in bold if it.lower().removesuffix("s") not in terms] == []


def test_the_numbers_of_the_short_examples():
    """The longer examples are computed again in each set's own tests."""
    text = " ".join(" ".join(it.read_text("utf-8") for it in LESSONS.glob("ps*.md")).split())
    bridge = np.polynomial.Polynomial.fit([0, 1], [10, -10], 1).convert()
    [even] = (bridge - 8).roots()
    for phrase in (
        f"$r(s, a) = {np.dot([0.2, 0.8], [10, -1]):g}$",
        f"that is about {np.log(0.1) / np.log(0.9):.0f}.",
        "${:g} - {:g}p$".format(*abs(bridge.coef)) + f", so for $p > {even:g}$",
    ):
        assert phrase in text
