"""Reduce code to the shapes of its statements, which renaming and reformatting leave alone.

This runs in the trusted process, so it only scans text, in linear time.
"""

import keyword
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from grader.source.scan import clauses, definitions, mask

MAX_CHARACTERS = 300_000
OTHER = "other code"

# Formatters add and remove these.
_LAYOUT = {"(", ")", ","}
_KEYWORDS = frozenset(keyword.kwlist)
_CALLS = frozenset("abs all any enumerate float int len max min range sorted sum zip".split())
_BOILERPLATE = {"def", "class", "import", "from", "pass", "else", "try"}


class Shaped(NamedTuple):
    """One statement, with its names numbered."""

    shape: str
    size: int
    """In tokens."""
    lines: range
    """Zero-based."""


class ShapedDefinition(NamedTuple):
    """A top-level function or class."""

    file: str
    lines: range
    statements: list[Shaped]
    words: set[str]


def _number(token: str) -> str:
    try:
        return repr(float(token[:40]))
    except ValueError:
        return "0.0"


def _shape(tokens: list[str]) -> list[str]:
    """A name becomes its number within the statement: `a = b + a` and `x = y + x` are alike."""
    names: dict[str, str] = {}
    shape = []
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token in _LAYOUT:
            continue
        if token in _KEYWORDS or (after == "(" and token in _CALLS):
            shape.append(token)
        elif token.isidentifier() or (before == "self" and token[0] == "."):
            shape.append(names.setdefault(token, f"${len(names)}"))
        else:
            shape.append(_number(token) if token.lstrip(".")[:1].isdigit() else token)
    return shape


def _blocks(sources: Mapping[str, str]) -> dict[str, list[ShapedDefinition]]:
    """The definitions of each name. Files are read in order, up to the limit."""
    found, room = defaultdict(list), MAX_CHARACTERS
    for file, text in sources.items():
        masked = mask(text[: max(room, 0)])
        room -= len(text)
        for span in definitions(masked):
            statements, words = [], set()
            for tokens, at in clauses(span):
                words.update(tokens)
                if tokens[0] not in _BOILERPLATE and (shape := _shape(tokens)):
                    statements.append(Shaped(" ".join(shape), len(shape), at))
            found[span.name].append(ShapedDefinition(file, span.lines, statements, words))
    return dict(found)


class Divider:
    """Divides a submission into parts: each exercise with its helpers, and then the rest."""

    def __init__(self, exercises: Iterable[str], starter: Mapping[str, str]) -> None:
        self.names = [*exercises, OTHER]
        self._given = {
            statement.shape
            for defined in _blocks(starter).values()
            for block in defined
            for statement in block.statements
        }

    def parts(self, sources: Mapping[str, str]) -> list[list[ShapedDefinition]]:
        """One for each of `names`, without the starter's statements."""
        rest = _blocks(sources)
        parts = [rest.pop(name, []) for name in self.names]
        for part in parts:
            for block in part:  # It grows, so that a helper's helpers come too.
                for word in sorted(word.lstrip(". ") for word in block.words):
                    part += rest.pop(word, [])
        parts[-1] = [block for defined in rest.values() for block in defined]
        for block in (block for part in parts for block in part):
            block.statements[:] = [it for it in block.statements if it.shape not in self._given]
        return [[block for block in part if block.statements] for part in parts]
