"""A set as a notebook: staff's source with the solutions, and the students' copy made from it."""

import ast
import base64
import copy
import re
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.preprocessors import CheckCellMetadata, ClearSolutions, ComputeChecksums, LockCells

from grader.course import Course, ProblemSet
from grader.course.stubs import BEGIN, END, Written, question_heading, written_questions
from grader.errors import UserError, did_you_mean
from grader.release import readme
from grader.release.blocks import Block, blocks, needs
from grader.release.leaks import refuse_markers
from grader.release.lesson import (
    LessonPage,
    lesson_parts,
    picture_links,
    picture_type,
    read_lesson,
    relinked,
)
from grader.release.manifest import sha256
from grader.source.names import bound_names, used_names
from grader.source.scan import imported, mask

# nbformat has no type annotations.
_nbformat: Any = nbformat
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
_PRIVATE_NOTE = "# Room for helpers of your own. If you need none, delete the lines below.\n"


def source_notebook(course: Course, problem_set: ProblemSet) -> NotebookNode:
    cells = [
        _cell("markdown", "guide", readme.notebook_guide(course, problem_set)),
        *_woven_cells(course, problem_set),
        _cell("markdown", "hand-in", readme.notebook_ending(course)),
    ]
    # A written answer's id is its question's name, so it has the first choice.
    taken = set[str]()
    for cell in sorted(cells, key=lambda it: not it.metadata.nbgrader.solution):
        _identify(cell, taken)
    notebook: NotebookNode = _nbformat.v4.new_notebook(metadata=copy.deepcopy(_METADATA))
    notebook.cells = cells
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
        digest = sha256(name.encode())[:8]
        name = f"{re.sub(r'[^A-Za-z0-9_]+', '-', name)[:46]}-{digest}"
    cell.id = next(
        it for n in range(len(taken) + 1) if (it := f"{name}-{n}" if n else name) not in taken
    )
    taken.add(cell.id)
    if not (tags.solution and cell.cell_type == "markdown"):
        tags.grade_id = cell.id


def _woven_cells(course: Course, problem_set: ProblemSet) -> Iterator[NotebookNode]:
    """The lesson with each exercise and question at its mark, and then whatever has no mark."""
    where, lesson = course.lesson(problem_set), read_lesson(course, problem_set)
    lesson = lesson or LessonPage("", {})
    refuse_markers(str(where), lesson.text)
    parts = lesson_parts(lesson.text, where)
    woven = any(part.kind != "text" for part in parts)
    code = _CodeCells(course, problem_set, woven)
    questions = written_questions(course, problem_set)
    set_up = [_cell("code", "set-up", readme.SET_UP.format(name=problem_set.name))]
    if woven:
        yield from set_up + code.opening()
    last, heading = "", None
    for part in parts:
        place = f"{where}, line {part.lines.start + 1}"
        if part.kind == "text":
            # What follows an exercise is named after it, so a new section renames no other.
            name = f"after {last}" if part.name == heading else part.name.lower()
            heading = part.name
            yield _text_cell("-".join(["lesson", *re.findall(r"\w+", name)]), part.text, lesson)
        elif part.kind == "picture":
            code.refuse_what_cannot_run(part.text, place)
            cell = _cell("code", f"picture-{last or 'first'}", f"{readme.PICTURE}\n{part.text}")
            cell.metadata.nbgrader.locked = False
            yield cell
        elif part.kind == "exercise":
            yield from code.through(last := part.name, place)
        elif (last := part.name) in questions:
            yield from _question_cells(problem_set, last, questions.pop(last))
        else:
            raise _bad_mark(place, last, problem_set.written, "question")
    rest = code.rest()
    if not woven:
        yield _cell("markdown", "code", "# Your code")
        yield from set_up if code.checked else ()
    yield from rest
    if questions:
        yield _cell("markdown", "written", _written_preamble(course, problem_set))
    for name, question in questions.items():
        yield from _question_cells(problem_set, name, question)


def _bad_mark(place: str, name: str, known: Collection[str], what: str) -> UserError:
    if name not in known:
        return UserError(f"{place}: the set has no {what} `{name}`.{did_you_mean(name, known)}")
    order = ", in the order of the solution's module" if what == "exercise" else ""
    return UserError(f"{place}: `{name}` has come already. Mark each {what} once{order}.")


def _text_cell(name: str, text: str, lesson: LessonPage) -> NotebookNode:
    # Attached, so that they show wherever the notebook is opened or converted.
    attachments: dict[str, dict[str, str]] = {}
    for link in dict.fromkeys(picture_links(text)):
        if (kind := picture_type(link)) and link in lesson.pictures:
            file = re.sub(r"[^\w.]+", "-", link, flags=re.ASCII)
            file = f"{len(attachments) + 1}-{file}"
            attachments[file] = {kind: base64.b64encode(lesson.pictures[link]).decode()}
            text = relinked(text, link, f"attachment:{file}")
    cell = _cell("markdown", name, text)
    if attachments:
        cell.attachments = attachments
    return cell


class _CodeCells:
    """Deals out the cells of the set's modules, in the order in which they run."""

    def __init__(self, course: Course, problem_set: ProblemSet, woven: bool) -> None:
        self.checked = course.public_checks(problem_set).is_file()
        self._set, self._level = problem_set, "###" if woven else "##"
        found = blocks(course, problem_set)
        # A woven lesson says in its own words what a module's docstring does.
        self._blocks = [it for it in found if not (woven and it.kind == "about")]
        self._ready = [max(needed) for needed in needs(self._blocks)]
        self._dealt = 0

    def opening(self) -> list[NotebookNode]:
        return self._deal(len(list(takewhile(lambda it: it.kind == "given", self._blocks))))

    def through(self, name: str, place: str) -> list[NotebookNode]:
        """The cells up to an exercise, and the given code after it that its check needs."""
        names = [it.name if it.kind == "answer" else None for it in self._blocks]
        if name not in self._set.exercises or name not in names[self._dealt :]:
            raise _bad_mark(place, name, self._set.exercises, "exercise")
        index = names.index(name, self._dealt)
        needed = names[index + 1 : self._ready[index] + 1]
        helpers = takewhile(lambda it: it not in self._set.exercises, needed)
        return self._deal(index + 1 + len(list(helpers)))

    def rest(self) -> list[NotebookNode]:
        return self._deal(len(self._blocks))

    def refuse_what_cannot_run(self, picture: str, place: str) -> None:
        try:
            tree = ast.parse(picture)
        except SyntaxError as error:
            raise UserError(f"{place}: the picture is not valid Python: {error}.") from None
        for module in imported(mask(picture)):
            if f"{module}.py" in self._set.modules:
                raise UserError(
                    f"{place}: the picture imports `{module}`, which holds only stubs for those "
                    "who use the notebook. Leave that out: the set's names are already defined."
                )
        defined = [set(bound_names(it.tree)) for it in self._blocks]
        wanted = used_names(tree).difference(
            bound_names(tree, nested=True), *defined[: self._dealt]
        )
        if early := sorted(wanted & set().union(*defined)):
            raise UserError(
                f"{place}: the picture uses `{early[0]}`, which the notebook defines further down. "
                "Move the picture, or the definition."
            )

    def _deal(self, stop: int) -> list[NotebookNode]:
        cells: list[NotebookNode] = []
        for index in range(self._dealt, stop):
            cells += self._cells(self._blocks[index])
            for block, ready in zip(self._blocks, self._ready, strict=True):
                exercise = block.kind == "answer" and self._set.exercises.get(block.name)
                if exercise and ready == index and self.checked:
                    name = exercise.name
                    check = f'check("{name}")'
                    cells.append(_cell("code", f"check-{name}", check, points=exercise.points))
        self._dealt = stop
        return cells

    def _cells(self, block: Block) -> Iterator[NotebookNode]:
        name, exercise = block.name, self._set.exercises.get(block.name)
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
            heading = f"{self._level} Exercise: `{name}` ({readme.worth(self._set, name)})"
            yield _cell("markdown", f"exercise-{name}", heading)
            # With no check to carry the points, nbgrader has the answer marked by hand.
            points = None if self.checked else exercise.points
            yield _cell("code", f"answer-{name}", block.text, answer=True, points=points)


def _written_preamble(course: Course, problem_set: ProblemSet) -> str:
    text = course.read(course.solution_dir(problem_set) / problem_set.written_file)
    preamble = question_heading(problem_set.written).split(text)[0]
    # Anything marked in it is for staff's eyes.
    return re.sub(f"{BEGIN}.*?{END}", "", preamble, flags=re.DOTALL).strip() or "# Written answers"


def _question_cells(
    problem_set: ProblemSet, name: str, question: Written
) -> Iterator[NotebookNode]:
    prompt = readme.with_points(f"## {name}\n\n{question.prompt}", problem_set)
    yield _cell("markdown", f"question-{name}", prompt)
    answer, points = f"{BEGIN}\n{question.answer}\n{END}", problem_set.written[name].points
    yield _cell("markdown", name, answer, answer=True, points=points)
