"""The page of similar work. It reads the gradebook, and writes nothing to it."""

from collections.abc import Iterator
from typing import NamedTuple

from grader.course import ProblemSet
from grader.gradebook import Gradebook, Student
from grader.intake import Files
from grader.intake.selection import Intake
from grader.reports.pages import render
from grader.reports.similarity.ranking import Index, Ring
from grader.reports.similarity.shapes import Divider, ShapedDefinition
from grader.submission import Submission
from grader.text import shorten

_COMPARED, _PAIRS_A_RING = 50, 3
_MAX_LINES, _MAX_WIDTH = 150, 300


class ShownLine(NamedTuple):
    """A line of a student's code."""

    text: str
    look: str
    """`shared`, `common` if many others have it too, or empty."""


class Excerpt(NamedTuple):
    """One definition, as far as there is room for it."""

    place: str
    lines: list[ShownLine]
    left_out: int


class SideBySide(NamedTuple):
    """One part of two submissions."""

    name: str
    left: list[Excerpt]
    right: list[Excerpt]
    telling: bool
    """They share something here that few others have."""


class Comparison:
    """The code that counts for a set, compared across the class."""

    def __init__(self, book: Gradebook, problem_set: ProblemSet) -> None:
        self._book, self._set = book, problem_set
        folder = book.course.starter_dir(problem_set)
        released = {name: (folder / name).read_bytes() for name in problem_set.modules}
        starter = Intake(book.course, problem_set).select(Files(released)).sources
        self._divider = Divider(problem_set.exercises, starter)
        self._index = Index(
            (student, self._divider.parts(self._work(student).sources))
            for student in book.authors(problem_set)
        )
        self.rings = self._index.rings()

    def _work(self, student: str) -> Submission:
        """The attempt that counts."""
        attempts = self._book.contenders(self._set, student)
        attempt = (
            attempts[0] if len(attempts) == 1 else self._book.grade(self._set, student).attempt
        )
        return self._book.submission(attempt) if attempt else Submission()

    def authors(self, student: str) -> list[Student]:
        """The student, or their whole team."""
        return [self._book.student(it) for it in self._book.teammates(self._set, student)]

    def page(self) -> str:
        return render(
            "similar",
            course=self._book.course.name,
            problem_set=self._set,
            compared=self._index.students,
            rings=self.rings,
            shown=_COMPARED,
            pairs_shown=_PAIRS_A_RING,
            authors=self.authors,
            rows=self._rows,
        )

    def _rows(self, ring: Ring, other: str) -> Iterator[SideBySide]:
        """The ring's first student beside another."""
        left, right = self._work(ring.students[0]), self._work(other)
        parts = zip(
            self._divider.parts(left.sources), self._divider.parts(right.sources), strict=True
        )
        inside = self._index.versions(ring)
        for index, (ours, theirs) in enumerate(parts):
            looks = {
                shape: "common" if self._index.is_common(index, shape, inside) else "shared"
                for shape in _shapes(ours) & _shapes(theirs)
            }
            if ours or theirs:
                sides = _excerpts(left, ours, looks), _excerpts(right, theirs, looks)
                yield SideBySide(self._divider.names[index], *sides, "shared" in looks.values())


def _shapes(part: list[ShapedDefinition]) -> set[str]:
    return {statement.shape for block in part for statement in block.statements}


def _excerpts(
    work: Submission, part: list[ShapedDefinition], looks: dict[str, str]
) -> list[Excerpt]:
    """Each definition's first line, and its body from below the docstring."""
    files = {file: work.sources[file].split("\n") for file in {block.file for block in part}}
    excerpts, room = [], _MAX_LINES
    for block in part:
        if room <= 0:
            break
        marked = {
            number: looks[statement.shape]
            for statement in block.statements
            if statement.shape in looks
            for number in statement.lines
        }
        text, first = files[block.file], block.statements[0].lines.start
        while text[first - 1].lstrip().startswith(("#", "def ")) and first > block.lines.start:
            first -= 1
        numbers = list(dict.fromkeys([block.lines.start, *range(first, block.lines.stop)]))
        lines = [
            ShownLine(shorten(text[number], _MAX_WIDTH), marked.get(number, ""))
            for number in numbers[:room]
        ]
        place = work.where(block.file, block.lines.start + 1)
        excerpts.append(Excerpt(place, lines, len(numbers) - len(lines)))
        room -= len(lines)
    return excerpts
