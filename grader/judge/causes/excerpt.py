"""The part of a submission that an exercise's answer can reach, found in its text alone."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from grader.source.scan import mask, statements
from grader.submission import Submission

_MOST_CHARACTERS = 30_000


class Passage(NamedTuple):
    """A top-level statement that binds a name."""

    file: str
    line: int
    name: str
    text: str


def excerpt(submission: Submission, names: Iterable[str], skip: Collection[str]) -> list[Passage]:
    """The statements that bind these names or any that they mention. None, if too long."""
    bound: dict[str, list[tuple[Passage, list[str]]]] = {}
    for file, text in submission.sources.items():
        for name, entry in _passages(file, text).items():
            bound.setdefault(name, []).append(entry)
    wanted, found = [name for name in dict.fromkeys(names) if name in bound], []
    for name in wanted:
        for passage, words in bound[name]:
            found.append(passage)
            wanted += [it for it in words if it in bound and it not in wanted and it not in skip]
    return found if sum(len(passage.text) for passage in found) < _MOST_CHARACTERS else []


@lru_cache(maxsize=16)
def _passages(file: str, text: str) -> dict[str, tuple[Passage, list[str]]]:
    """The last statement that binds each name, and the words in it."""
    lines, spans, last = text.split("\n"), list(statements(mask(text))), {}
    for span, end in zip(spans, [*(it.top for it in spans[1:]), len(lines)], strict=False):
        if name := span.binds:
            # A span leaves out the later lines of a string that ends it.
            own = lines[span.top : end if span.code.endswith('""') else span.lines.stop]
            words = list(dict.fromkeys(re.findall(r"\w+", span.code)))
            last[name] = Passage(file, span.top + 1, name, "\n".join(own)), words
    return last
