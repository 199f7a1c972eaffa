"""What a notebook's code can count on in Jupyter."""

import sys
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from grader.source.scan import CELL_PATTERN, UNCHANGED_CELL
from grader.worker.statements import Statement


class PausedNotebook:
    """One of the author's notebooks, which runs a part at a time."""

    def __init__(self, text: str, statements: list[Statement]) -> None:
        self._unrun = deque(statements)
        self._starts: list[int] = []
        self._unchanged: set[int] = set()
        for number, line in enumerate(text.split("\n"), 1):
            if CELL_PATTERN.match(line):
                self._starts.append(number)
            elif line == UNCHANGED_CELL:
                self._unchanged.add(len(self._starts))

    def until(self, line: int) -> Iterator[Statement]:
        """The statements above a line that have not run yet."""
        while self._unrun and self._unrun[0].line < line:
            yield (statement := self._unrun.popleft())
            if not self._unrun or self._cell(self._unrun[0].line) != self._cell(statement.line):
                # Jupyter shows the figures after each cell, so the next cell starts a new one.
                with suppress(Exception):
                    sys.modules["matplotlib.pyplot"].close("all")

    def is_the_authors(self, line: int) -> bool:
        """Whether a line is in a cell that the student left alone. It may fail on purpose."""
        return self._cell(line) in self._unchanged

    def _cell(self, line: int) -> int:
        return bisect_right(self._starts, line)


def display(*values: Any, **options: Any) -> None:
    """Every kernel has this function. Here there is no screen."""
