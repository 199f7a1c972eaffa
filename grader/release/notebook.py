"""A set as a notebook: staff's source with the solutions, and the students' copy made from it."""

import base64
import copy
import hashlib
import re
from collections.abc import Iterator
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.preprocessors import CheckCellMetadata, ClearSolutions, ComputeChecksums, LockCells

from grader.course import Course, ProblemSet
from grader.course.stubs import BEGIN, END, written_questions
from grader.release import readme
from grader.release.blocks import blocks, last_needed
from grader.release.leaks import refuse_markers
from grader.release.lesson import picture_links, picture_type, read_lesson, relinked, sections

# nbformat has no type annotations.
_nbformat: Any = nbformat
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
_SET_UP = "from grader.student.notebook import check"
_PRIVATE_NOTE = "# Room for helpers of your own. If you need none, delete the lines below.\n"


def source_notebook(course: Course, problem_set: ProblemSet) -> NotebookNode:
    cells = [
        _cell("markdown", "guide", readme.notebook_guide(course, problem_set)),
        *_lesson_cells(course, problem_set),
        *_code_cells(course, problem_set),
    ]
    last = _cell("markdown", "hand-in", readme.notebook_ending(course))
    written = list(_written_cells(course, problem_set))
    # A written answer's id is its question's name, so it has the first choice.
    taken = set[str]()
    for cell in sorted([*cells, *written, last], key=lambda it: it.metadata.nbgrader.locked):
        _identify(cell, taken)
    notebook: NotebookNode = _nbformat.v4.new_notebook(metadata=copy.deepcopy(_METADATA))
    notebook.cells = [*cells, *written, last]
    return notebook


def student_notebook(source: NotebookNode) -> NotebookNode:
    notebook = copy.deepcopy(source)
    notebook.cells = [cell for cell in notebook.cells if not cell.metadata.get("private")]
    for step in (LockCells, ClearSolutions, ComputeChecksums, CheckCellMetadata):
        notebook, _ = step().preprocess(notebook, {})
    return notebook


def notebook_bytes(notebook: NotebookNode) -> bytes:
    _nbformat.validate(notebook)
    return f"{_nbformat.v4.writes(notebook)}\n".encode()


def _cell(
    kind: str, name: str, text: str, *, answer: bool = False, points: float | None = None
) -> NotebookNode:
    tags = {
        "schema_version": 3,
        "grade_id": name,
        "grade": points is not None,
        "solution": answer,
        "locked": not answer,
        "task": False,
    } | ({} if points is None else {"points": points})
    content = {"cell_type": kind, "source": text, "metadata": {"nbgrader": tags}}
    unrun: dict[str, Any] = {"execution_count": None, "outputs": []} if kind == "code" else {}
    cell: NotebookNode = _nbformat.from_dict(content | unrun)
    return cell


def _identify(cell: NotebookNode, taken: set[str]) -> None:
    """Ids come from names, not positions: `grade update` knows a cell by its id."""
    tags = cell.metadata.nbgrader
    name = tags.grade_id
    if not re.fullmatch(r"[\w-]{1,56}", name, re.ASCII):
        digest = hashlib.sha256(name.encode()).hexdigest()[:8]
        name = f"{re.sub(r'[^A-Za-z0-9_]+', '-', name)[:46]}-{digest}"
    cell.id = next(
        it for n in range(len(taken) + 1) if (it := f"{name}-{n}" if n else name) not in taken
    )
    taken.add(cell.id)
    if not (tags.solution and cell.cell_type == "markdown"):
        tags.grade_id = cell.id


def _lesson_cells(course: Course, problem_set: ProblemSet) -> Iterator[NotebookNode]:
    lesson = read_lesson(course, problem_set)
    if not lesson:
        return
    refuse_markers(str(course.lesson(problem_set)), lesson.text)
    for heading, text in sections(lesson.text):
        # Attached, so that they show wherever the notebook is opened or converted.
        attachments: dict[str, dict[str, str]] = {}
        for link in dict.fromkeys(picture_links(text)):
            if (kind := picture_type(link)) and link in lesson.pictures:
                name = re.sub(r"[^\w.]+", "-", link, flags=re.ASCII)
                name = f"{len(attachments) + 1}-{name}"
                attachments[name] = {kind: base64.b64encode(lesson.pictures[link]).decode()}
                text = relinked(text, link, f"attachment:{name}")
        cell = _cell("markdown", "-".join(["lesson", *re.findall(r"\w+", heading.lower())]), text)
        if attachments:
            cell.attachments = attachments
        yield cell


def _code_cells(course: Course, problem_set: ProblemSet) -> Iterator[NotebookNode]:
    checked = course.public_checks(problem_set).is_file()
    yield _cell("markdown", "code", "# Your code")
    if checked:
        yield _cell("code", "set-up", _SET_UP)
    found = blocks(course, problem_set)
    checks: dict[int, list[NotebookNode]] = {}
    for index, (block, ready) in enumerate(zip(found, last_needed(found), strict=True)):
        name, exercise = block.name, problem_set.exercises.get(block.name)
        if block.kind == "about":
            yield _cell("markdown", f"about-{name}", f"````text\n{block.text}\n````")
        elif block.kind == "given":
            yield _cell("code", f"given-{name}", block.text)
        elif block.kind == "private":
            cell = _cell("code", f"helpers-{name}", _PRIVATE_NOTE + block.text, answer=True)
            cell.metadata.private = True
            yield cell
        elif not exercise:
            yield _cell("code", f"answer-{name}", block.text, answer=True)
        else:
            heading = f"## Exercise: `{name}` ({readme.points(exercise.points)})"
            yield _cell("markdown", f"exercise-{name}", heading)
            # With no check to carry the points, nbgrader has the answer marked by hand.
            points = None if checked else exercise.points
            yield _cell("code", f"answer-{name}", block.text, answer=True, points=points)
            if checked:
                check = _cell("code", f"check-{name}", f'check("{name}")', points=exercise.points)
                checks.setdefault(ready, []).append(check)
        yield from checks.pop(index, ())


def _written_cells(course: Course, problem_set: ProblemSet) -> Iterator[NotebookNode]:
    questions = written_questions(course, problem_set)
    if not questions:
        return
    text = course.read(course.solutions_dir / problem_set.written_file)
    preamble = re.split(rf"^## (?:{'|'.join(questions)})[ \t]*$", text, flags=re.MULTILINE)[0]
    # Anything marked in it is for staff's eyes.
    preamble = re.sub(f"{BEGIN}.*?{END}", "", preamble, flags=re.DOTALL).strip()
    yield _cell("markdown", "written", preamble or "# Written answers")
    for name, question in questions.items():
        prompt = readme.with_points(f"## {name}\n\n{question.prompt}", problem_set)
        yield _cell("markdown", f"question-{name}", prompt)
        answer, points = f"{BEGIN}\n{question.answer}\n{END}", problem_set.written[name].points
        yield _cell("markdown", name, answer, answer=True, points=points)
