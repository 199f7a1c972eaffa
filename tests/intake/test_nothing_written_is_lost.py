"""Whatever a student wrote or pasted reaches the marker. The notebook is a real release's."""

import base64
import copy
import json
import re

import pytest
from intake.samples import cell, encoded, markdown
from stats_course import FILES, make_job
from support import ROOT, from_contents

from grader.course import load_course
from grader.intake.selection import Intake
from grader.release.folder import student_files
from grader.release.notebook import source_notebook, student_notebook

MODEL = "\n\n### BEGIN SOLUTION\nA model answer that is for staff only.\n### END SOLUTION\n"
COURSE = FILES | {
    "course.toml": FILES["course.toml"]
    + """written.shift.rubric = [{ points = 1, text = "Right" }]
        written.convergence.rubric = [{ points = 1, text = "Right" }]
        """,
    "solutions/one_written.md": "# Proofs\n\nWrite in full sentences.\n\n"
    f"## shift\n\nWhat does a shift do?{MODEL}\n## convergence\n\nWhy does it settle?{MODEL}",
    "exercises/lessons/one.md": "# Means\n\nA mean balances.\n\n## Convergence\n\nIt settles.\n",
    "exercises/lessons/glossary.md": "# Words\n\nA sample is some numbers.\n",
}
PNG, PDF = b"\x89PNG\r\n\x1a\n one", b"%PDF-1.4 two"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return make_job(tmp_path_factory.mktemp("course"), COURSE)


@pytest.fixture(scope="module")
def release(job):
    return student_files(job.course, job.problem_set)


@pytest.fixture
def cells(release):
    return json.loads(release["one.ipynb"])["cells"]


@pytest.fixture
def hand_in(job, release, cells):
    """The whole released folder, with `cells` as its notebook, and more files."""

    def select(files=None):
        work = {"one.ipynb": json.dumps({"cells": cells})} | (files or {})
        return Intake(job.course, job.problem_set).select(from_contents(release | encoded(work)))

    return select


def index(cells, grade_id):
    ids = [it["metadata"].get("nbgrader", {}).get("grade_id") for it in cells]
    return ids.index(grade_id)


def answer(cells, name, text, **extra):
    cells[index(cells, name)].update(source=text, **extra)


def shown(found, name):
    return [found.attachments[it] for it in re.findall(r"attachment:[\w/.-]+", found.written[name])]


def strip_metadata(cells):
    for each in cells:
        each["metadata"] = {}


@pytest.mark.parametrize("stripped", [False, True])
def test_the_release_itself_answers_nothing(hand_in, cells, stripped):
    if stripped:
        strip_metadata(cells)
    found = hand_in()
    assert (found.written, found.attachments, found.notes, found.files) == ({}, {}, (), {})


def test_a_lesson_between_the_questions_answers_nothing_even_without_metadata():
    course = load_course(ROOT)
    problem_set = course.sets["ps3"]
    cells = student_notebook(source_notebook(course, problem_set)).cells
    strip_metadata(cells)
    files = from_contents({"ps3.ipynb": json.dumps({"cells": cells}).encode()})
    assert not Intake(course, problem_set).select(files).written


@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize(
    "more",
    [
        markdown("## The bound\nIt holds."),
        markdown("# Base case\n\nIt holds."),
        cell("It holds.", "raw"),
        cell("# It holds."),
        cell("%%latex\nIt holds."),
    ],
)
def test_an_answer_goes_on_in_any_new_cell(hand_in, cells, more, stripped):
    answer(cells, "shift", "It moves.")
    cells.insert(index(cells, "shift") + 1, more)
    if stripped:
        strip_metadata(cells)
    written = hand_in().written
    assert list(written) == ["shift"]
    assert written["shift"].startswith("It moves.") and "It holds." in written["shift"]


@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize("how", ["a new cell", "a copy of that cell", "typed into it"])
def test_an_answer_goes_on_below_hand_in(hand_in, cells, how, stripped):
    answer(cells, "shift", "It moves.")
    answer(cells, "convergence", "First this.")
    last = cells[index(cells, "hand-in")]
    if how == "typed into it":
        last["source"] = "".join(last["source"]) + "\n\nThen that."
    else:
        model = markdown("") if how == "a new cell" else copy.deepcopy(last)
        cells.append(model | {"source": "Then that."})
    if stripped:
        strip_metadata(cells)
    written = hand_in().written
    assert written["shift"] == "It moves." and "grade submit" not in written["convergence"]
    assert re.fullmatch(r"First this\..*Then that\.", written["convergence"], re.DOTALL)


@pytest.mark.parametrize("below", ["guide", "answer-mean", "shift", "convergence", "hand-in"])
def test_a_proof_under_its_own_heading_is_found_anywhere(hand_in, cells, below):
    answer(cells, "shift", "It moves.")
    cells.insert(index(cells, below) + 1, markdown("## Convergence proof\n\nIt halves."))
    assert "It halves." in hand_in().written["convergence"]


def test_a_cell_under_no_question_is_labelled_and_the_student_is_told(hand_in, cells):
    cells.insert(1, markdown("It halves."))
    found = hand_in()
    assert all("*From cell 2 of `one.ipynb`:*\n\nIt halves." in it for it in found.written.values())
    assert found.notes[0].startswith("Nothing is written under `shift`, `convergence`.")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("proofs.ipynb", json.dumps({"cells": [markdown("It halves.", "convergence")]})),
        ("Untitled.ipynb", json.dumps({"cells": [markdown("## convergence\nIt halves.")]})),
        ("Untitled.ipynb", json.dumps({"cells": [markdown("It halves.")]})),
        ("proof.md", "It halves."),
        ("q2.txt", "It halves."),
        ("homework.tex", "It halves."),
        ("one_written.md", "It halves.\n\n## shift\n\n## convergence\n"),
        ("one_written.md", "## shift\n\nIt moves.\n\n## Why it settles\n\nIt halves."),
    ],
)
def test_an_answer_in_another_file_is_found(hand_in, name, text):
    assert "It halves." in hand_in({name: text}).written["convergence"]


def test_pictures_pasted_under_one_name_stay_apart(hand_in, cells):
    def pasted(data):
        return {"image.png": {"image/png": base64.b64encode(data).decode()}}

    answer(cells, "shift", "![image.png](attachment:image.png)", attachments=pasted(PNG))
    more = markdown("The link was deleted.") | {"attachments": pasted(PNG * 2)}
    cells.insert(index(cells, "shift") + 1, more)
    assert shown(hand_in(), "shift") == [PNG, PNG * 2]


@pytest.mark.parametrize(
    ("link", "file"),
    [
        ("![proof](page.png)", "page.png"),
        ('![proof](./img/my%20page.png "Page 1")', "img/my page.png"),
        ("![proof](my page (1).png)", "my page (1).png"),
        ("![proof](<C:\\Users\\me\\Page.PNG>)", "page.png"),
        ("![proof](img/page.png)", "page-1.png"),
        ('<img width=9 src="page.png">', "page.png"),
        ("![proof][1]\n\n[1]: page.png", "page.png"),
        (f"![](data:image/png;base64,{base64.b64encode(PNG).decode()})", None),
    ],
)
def test_a_linked_picture_is_kept(hand_in, cells, link, file):
    answer(cells, "shift", link)
    found = hand_in({file: PNG} if file else {})
    assert list(found.written) == ["shift"] and shown(found, "shift") == [PNG]


def test_a_new_picture_is_a_new_answer_and_a_missing_one_is_named(hand_in, cells):
    answer(cells, "shift", "![](page.png)")
    assert hand_in({"page.png": PNG}).written != hand_in({"page.png": PNG * 2}).written
    assert "links to `page.png`, which was not handed in" in hand_in().notes[0]


@pytest.mark.parametrize("name", ["proof.pdf", "scans/IMG_1.JPG", "answers.docx"])
def test_a_document_goes_under_every_question(hand_in, cells, name):
    answer(cells, "shift", "See my file.")
    found = hand_in({name: PDF})
    assert shown(found, "shift") == shown(found, "convergence") == [PDF]


def test_a_document_that_is_too_large_is_not_taken_for_no_answer(hand_in):
    assert "over 10 MB" in hand_in({"proof.pdf": bytes(11 * 2**20)}).written["shift"]


def test_the_codes_own_data_and_scratch_cells_are_no_answer(hand_in, cells):
    cells.append(cell("open('words.txt'); glob('frames/*')"))
    assert not hand_in({"words.txt": "a b", "frames/1.png": PNG}).written


@pytest.mark.parametrize(
    "code", ["# My proof is in 'q1.pdf'.", '"""See q1.pdf."""', "f('faq1.pdf')"]
)
def test_a_document_that_the_code_only_mentions_is_no_data(hand_in, cells, code):
    cells.insert(1, cell(code))
    assert shown(hand_in({"q1.pdf": PDF}), "shift") == [PDF]


@pytest.mark.parametrize("name", ["one.md", "glossary.md"])
def test_an_answer_that_is_named_like_a_lesson_is_found(hand_in, name):
    assert "It halves." in hand_in({name: "# Means\n\nIt halves.\nSo it ends."}).written["shift"]
    assert not hand_in({name: COURSE[f"exercises/lessons/{name}"]}).written
