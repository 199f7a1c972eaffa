"""An author's own nbgrader notebooks: their cells, and what students get of them."""

import json
import logging
from functools import cache
from typing import Any, Literal, NamedTuple

from grader.course.model import Course, ProblemSet, Question
from grader.errors import UserError
from grader.source.notebook import BadNotebook, Role, read_notebook

Region = Literal["SOLUTION", "HIDDEN TESTS", "MARK SCHEME"]


class SourceCell(NamedTuple):
    """A cell as its author wrote it."""

    number: int
    code: bool
    source: str
    role: Role
    id: str
    points: float

    def inside(self, region: Region) -> list[bool]:
        """For each line, whether it is in such a region, by nbgrader's loose rule for markers."""
        found, opened = [], False
        for line in self.source.split("\n"):
            opened |= f"BEGIN {region}" in line
            found.append(opened)
            opened &= f"END {region}" not in line
        # With no markers, the whole of an answer cell is the answer.
        whole = region == "SOLUTION" and self.role in ("answer", "marked") and not any(found)
        return [whole or it for it in found]

    def text(self, region: Region, inside: bool) -> str:
        """What lies inside such regions, or else outside them, without the markers."""
        lines = zip(self.source.split("\n"), self.inside(region), strict=True)
        markers = f"BEGIN {region}", f"END {region}"
        kept = (it for it, flag in lines if flag == inside and not any(m in it for m in markers))
        return "\n".join(kept)


def source_cells(data: bytes, file: str) -> list[SourceCell]:
    try:
        cells = read_notebook(data).cells
    except BadNotebook as error:
        raise UserError(f"{file}: {error}") from None
    found = []
    for number, cell in enumerate(cells, 1):
        role, points = cell.role, cell.tags.get("points") or 0
        name = str(cell.grade_id or "")
        found.append(SourceCell(number, cell.kind == "code", cell.source, role, name, points))
    return found


def solved_cells(course: Course, problem_set: ProblemSet, name: str) -> list[SourceCell]:
    path = course.solution_dir(problem_set) / name
    return source_cells(course.read(path).encode(), str(path))


def question_texts(course: Course, problem_set: ProblemSet, question: Question) -> tuple[str, str]:
    """A question's prompt and its model answer, in Markdown."""
    cells = solved_cells(course, problem_set, question.file)
    cell = next((it for it in cells if it.id == question.cell), None)
    if not cell:
        raise UserError(
            f"{question.file} has no cell with the id `{question.cell}`, which course.toml gives "
            f"for `{question.name}`. Mend one of the two."
        )
    if cell.role == "task":
        return cell.text("MARK SCHEME", False).strip(), cell.text("MARK SCHEME", True).strip()
    above = [it for it in cells[: cell.number - 1] if not it.code and it.role in _GIVEN]
    answer = cell.text("SOLUTION", True).strip("\n")
    prompt = above[-1].source.strip().removeprefix("---").strip() if above else ""
    return prompt, f"````python\n{answer}\n````" if cell.code else answer


_GIVEN = ("given", "locked")


@cache
def released(text: str, file: str) -> str:
    """A source notebook as `nbgrader generate_assignment` gives it to students."""
    # These take seconds to import.
    import nbformat
    from nbgrader import preprocessors

    if any(it.code and is_autotest(it.source) for it in source_cells(text.encode(), file)):
        raise UserError(
            f"{file} has an AUTOTEST line, which only `grade import` turns into tests. Write the "
            "test out, or import your nbgrader source again with --replace."
        )
    steps = (
        "LockCells ClearSolutions ClearOutput CheckCellMetadata ClearHiddenTests ClearMarkScheme "
        "ComputeChecksums"
    )
    library: Any = nbformat
    notebook = library.v4.to_notebook(json.loads(text))
    try:
        for step in steps.split():
            getattr(preprocessors, step)(log=quiet_log()).preprocess(notebook, {})
    except Exception as error:  # nbgrader raises all kinds.
        reason = str(error).partition("\n\n")[0]
        raise UserError(f"nbgrader cannot release {file}: {reason}") from None
    return f"{library.v4.writes(notebook)}\n"


def is_autotest(source: str) -> bool:
    return any(it.strip().startswith("#") and "AUTOTEST" in it for it in source.split("\n"))


def quiet_log() -> logging.Logger:
    """For nbgrader, which logs a cell's whole text, solution and all, before it raises."""
    return logging.Logger("nbgrader", logging.CRITICAL)
