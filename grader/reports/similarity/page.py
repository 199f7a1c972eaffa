"""The page of similar work. It reads the gradebook, and writes nothing to it."""

from collections.abc import Iterator
from typing import NamedTuple

from grader.course import ProblemSet
from grader.gradebook import Gradebook
from grader.reports.pages import render
from grader.reports.similarity.ranking import Cluster, Index, Pair
from grader.reports.similarity.shapes import Definition, Divider
from grader.submission import Submission
from grader.text import shorten

_COMPARED, _PAIRS_A_CLUSTER = 50, 3
_MAX_LINES, _MAX_WIDTH = 150, 300


class Line(NamedTuple):
    text: str
    look: str
    """`shared`, `common` if many others have it too, or empty."""


class Excerpt(NamedTuple):
    place: str
    lines: list[Line]
    left_out: int


class Row(NamedTuple):
    """One part of two submissions."""

    name: str
    left: list[Excerpt]
    right: list[Excerpt]
    telling: bool
    """They share something here that few others have."""


class Comparison:
    def __init__(self, book: Gradebook, problem_set: ProblemSet) -> None:
        self._book, self._set = book, problem_set
        course = book.course
        starter = {name: course.read(course.exercises_dir / name) for name in problem_set.modules}
        self._reader = Divider(problem_set.exercises, starter)
        self._index = Index(
            (student, self._reader.parts(self._work(student).sources))
            for student in book.submitters(problem_set)
        )
        self.clusters: list[Cluster] = self._index.clusters()

    def _work(self, student: str) -> Submission:
        """The attempt that counts."""
        attempts = self._book.contenders(self._set, student)
        attempt = (
            attempts[0] if len(attempts) == 1 else self._book.grade(self._set, student).attempt
        )
        return self._book.submission(attempt) if attempt else Submission()

    def page(self) -> str:
        return render(
            "similar",
            course=self._book.course.name,
            problem_set=self._set,
            compared=self._index.students,
            clusters=self.clusters,
            shown=_COMPARED,
            pairs_shown=_PAIRS_A_CLUSTER,
            student=self._book.student,
            rows=self._rows,
        )

    def _rows(self, pair: Pair) -> Iterator[Row]:
        left, right = self._work(pair.left), self._work(pair.right)
        parts = zip(
            self._reader.parts(left.sources), self._reader.parts(right.sources), strict=True
        )
        for index, (ours, theirs) in enumerate(parts):
            looks = {
                shape: "common" if self._index.is_common(index, shape) else "shared"
                for shape in _shapes(ours) & _shapes(theirs)
            }
            if ours or theirs:
                sides = _excerpts(left, ours, looks), _excerpts(right, theirs, looks)
                yield Row(self._reader.names[index], *sides, "shared" in looks.values())


def _shapes(part: list[Definition]) -> set[str]:
    return {statement.shape for block in part for statement in block.statements}


def _excerpts(work: Submission, part: list[Definition], looks: dict[str, str]) -> list[Excerpt]:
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
            Line(shorten(text[number], _MAX_WIDTH), marked.get(number, ""))
            for number in numbers[:room]
        ]
        place = work.where(block.file, block.lines.start + 1)
        excerpts.append(Excerpt(place, lines, len(numbers) - len(lines)))
        room -= len(lines)
    return excerpts
