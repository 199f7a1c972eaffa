"""A set as it is handed out, and how far a student's code and cells have come from there."""

import json
import re
from bisect import bisect_right
from contextlib import suppress
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from grader.course import Course, ProblemSet
from grader.course.model import STARTER
from grader.errors import UserError
from grader.intake.names import PICTURES
from grader.source.notebook import BadNotebook, Cell, read_notebook
from grader.source.scan import Span, as_text, decode, definitions, mask, statements

_STUB = "raise NotImplementedError"
_RETURN = re.compile(r"\b(?:return|yield)\b")
_FILLER = {'""', 'r""', "pass", "...", "return", "return None"}
_CONSTANT = re.compile(r'return (?:-?[\d.]+|True|False|""|\[\]|\{\}|\(\))')
_LINKS = re.compile(r"\]\(|\]:|src=")
_IN_EVERY_RELEASE = {"course.toml", "install.py", "pytest.ini", "requirements.txt", "README.md"}


class Progress(IntEnum):
    """How far a student has come with one exercise."""

    UNTOUCHED = 0
    STARTED = 1
    CONSTANT = 2
    """It only returns a constant, which is more often a placeholder than an answer."""
    ANSWERED = 3


class NumberedCell(NamedTuple):
    """A cell of a student's notebook."""

    number: int
    cell: Cell
    released: Cell | None = None
    """The cell of the author's notebook that it began as, if it is not the student's own."""
    deleted: bool = False
    """The student's notebook lacks it, and this is where it belongs."""


class Starter:
    """The course's side of a hand-in: what is in it before any student has worked."""

    def __init__(self, course: Course, problem_set: ProblemSet) -> None:
        self._course, self.set = course, problem_set
        self.others = [it for it in course.sets.values() if it.name != problem_set.name]
        self.modules = problem_set.python_modules
        self.texts = {module: self.text(module) for module in self.modules}
        self.homes: dict[str, str] = {}
        """The module that defines each name, or "" if several do."""
        self._lines: dict[str, frozenset[str]] = {}
        for module, text in self.texts.items():
            for found in definitions(mask(text)):
                alone = self.homes.get(found.name, module) == module
                self.homes[found.name] = module if alone else ""
                # A release that lost its pristine copies offers the work, which is no baseline.
                if not course.student_copy or self.progress(found) < Progress.CONSTANT:
                    self._lines[found.name] = frozenset(found.body)
        exercises = [it for it in problem_set.exercises.values() if not it.file.endswith(".ipynb")]
        self.by_name = [it.name for it in exercises if not it.tests and it.kind != "script"]
        """The exercises that are answered by defining their name."""
        self._variables = {it.name for it in exercises if it.kind == "variable"}
        self.free_form = len(self.by_name) < len(exercises)
        """Whether work may lie anywhere in a module, as it does for a script or a whole suite."""
        self.tracked = dict.fromkeys([*self.by_name, *(self.homes if self.free_form else ())])

    def answers(self, masked: str) -> list[Span]:
        """Each top-level definition, and each assignment to a variable that is an exercise."""
        return [it for it in statements(masked) if it.name or it.binds in self._variables]

    def progress(self, answer: Span) -> Progress:
        if not answer.name:
            value = answer.code.partition("=")[2].partition("\n")[0].strip()
            return Progress.UNTOUCHED if value in ("...", "None") else Progress.ANSWERED
        body, given = answer.body, self._lines.get(answer.name, ())
        own = [it for it in body if not (it in _FILLER or it in given or it.startswith(_STUB))]
        if not own:
            return Progress.UNTOUCHED
        if any(it.startswith(_STUB) for it in body) and not any(map(_RETURN.search, own)):
            return Progress.STARTED
        constant = len(own) == 1 and _CONSTANT.fullmatch(own[0])
        return Progress.CONSTANT if constant else Progress.ANSWERED

    def text(self, name: str) -> str:
        """One of the files that students edit."""
        path = self._course.starter_dir(self.set) / name
        if not self._course.student_copy:
            return self._course.read(path)
        # The student may have renamed or damaged either, which is reported of their work.
        for copy in (self._course.root / STARTER / name, path):
            with suppress(OSError, LookupError):
                return decode(copy.read_bytes())
        return ""

    @cached_property
    def notebooks(self) -> dict[str, list[Cell]]:
        """The cells of each of the author's own notebooks."""
        found = {}
        for name in self.set.notebooks:
            try:
                found[name] = read_notebook(self.text(name).encode()).cells
            except BadNotebook as cause:
                raise UserError(f"The starter's {name} cannot be read: {cause}") from None
        return found

    @cached_property
    def given(self) -> dict[str, bytes]:
        with suppress(UserError):  # One that is missing is for the judge to report.
            return self._course.given_files(self.set)
        return {}

    @cached_property
    def lesson_lines(self) -> set[str]:
        for path in (self._course.lesson(self.set), self._course.root / "lesson.md"):
            if path.is_file():
                return set(as_text(path.read_bytes()).splitlines())
        return set()

    def is_released(self, path: str, data: bytes | None = None) -> bool:
        """Whether a file of the student's folder is a page, picture or tool of the course's."""
        name = path.rpartition("/")[2]
        if path in self.set.modules:
            return False
        if path in self._released or path.startswith(("checks/", "lessons/", "grader/")):
            return True
        # A release rewrites the links in its pages, and moves its pictures.
        if name.endswith(".md"):
            pages = self._course_files.get(name.removeprefix("lessons-"), ())
            lessons = (it for it in pages if it.parent.name == "lessons")
            return name == "lesson.md" or any(_is_copy(data or b"", it) for it in lessons)
        same_name = self._course_files.get(name, ()) if data and name.endswith(PICTURES) else ()
        return any(it.read_bytes() == data for it in same_name)

    @cached_property
    def _released(self) -> set[str]:
        with suppress(OSError, ValueError, LookupError, TypeError):
            manifest = json.loads((self._course.root / ".release" / "manifest.json").read_bytes())
            own = {*manifest["editable"], *self.given}
            return _IN_EVERY_RELEASE | (set(manifest["files"]) - own)
        return _IN_EVERY_RELEASE

    @cached_property
    def _course_files(self) -> dict[str, list[Path]]:
        """By name. A release has its manifest instead."""
        found: dict[str, list[Path]] = {}
        for path in () if self._course.student_copy else self._course.exercises_dir.rglob("*.*"):
            if path.is_file():
                found.setdefault(path.name, []).append(path)
        return found


def _is_copy(data: bytes, page: Path) -> bool:
    """Whether most of its lines are the page's. A student may well call their answers `SET.md`."""
    ours = set(as_text(page.read_bytes()).split("\n"))
    lines = [it for it in as_text(data).split("\n") if it.strip() and not _LINKS.search(it)]
    return 2 * sum(it in ours for it in lines) >= len(lines)


def aligned(cells: list[Cell], release: list[Cell]) -> list[NumberedCell]:
    """The student's cells, each with the released cell that it is: by its ids, or else its text."""
    by_id = {key: index for index, cell in enumerate(release) for key in _ids(cell)}
    by_text: dict[str, list[int]] = {}
    for index, cell in enumerate(release):
        by_text.setdefault(cell.source.strip(), []).append(index)
    matches: dict[int, int] = {}
    claimed: dict[int, int] = {}
    for position, cell in enumerate(cells):
        known = next((by_id[key] for key in _ids(cell) if key in by_id), None)
        # A copied cell keeps its id. The first is the release's, and the others are the student's.
        if known is not None and claimed.setdefault(known, position) == position:
            matches[position] = known
    last = -1
    for position, cell in enumerate(cells):
        same = by_text.get(cell.source.strip(), []) if cell.source.strip() else []
        if position not in matches and (after := bisect_right(same, last)) < len(same):
            if not cell.grade_id and claimed.setdefault(same[after], position) == position:
                matches[position] = same[after]
        last = matches.get(position, last)
    # A deleted cell belongs as late as it can: above the next released cell that is still there.
    above: dict[int, list[Cell]] = {}
    position = len(cells)
    for index in reversed(range(len(release))):
        position = claimed.get(index, position)
        if index not in claimed:
            above.setdefault(position, []).insert(0, release[index])
    found = []
    tests = {cell.source for cell in release if cell.role == "test"}
    for position in range(len(cells) + 1):
        found += [NumberedCell(position, it, it, True) for it in above.get(position, ())]
        if position in matches:
            found.append(NumberedCell(position + 1, cells[position], release[matches[position]]))
        elif position < len(cells) and cells[position].source not in tests:
            found.append(NumberedCell(position + 1, cells[position]))
    return found


def _ids(cell: Cell) -> list[tuple[str, str]]:
    ids = ("nbgrader", cell.grade_id), ("jupyter", cell.raw.get("id"))
    return [(kind, value) for kind, value in ids if isinstance(value, str) and value]
