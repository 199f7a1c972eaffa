"""Split a student's module into top-level statements, so that one bad one costs only itself."""

import ast
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from grader.submission import CELL_PATTERN

_CONTINUES = re.compile(r"$|[\s#)\]}]|(else|elif|except|finally)\b")
_DEFINES = re.compile(r"^(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
_CONFLICT = re.compile(r"<{7}|={7}|>{7}")
_UNFINISHED = ("unterminated triple-quoted", "was never closed", "unexpected EOF")
_MOST_PIECES_IN_A_STATEMENT = 200


class Flaw(NamedTuple):
    line: int
    message: str
    name: str | None
    """The function or class that it spoils."""


def parse(text: str) -> tuple[list[ast.stmt], list[Flaw]]:
    """The statements that are Python, and what is wrong with the rest."""
    whole = _attempt(text)
    if isinstance(whole, list):
        return whole, []
    lines = text.split("\n")
    starts = [*_starts(lines), len(lines)]
    statements: list[ast.stmt] = []
    flaws = []
    piece = 0
    while piece < len(starts) - 1:
        first = starts[piece]
        found, used = _shortest_statement(
            lines, starts[piece : piece + _MOST_PIECES_IN_A_STATEMENT]
        )
        if isinstance(found, list):
            statements += [ast.increment_lineno(node, first) for node in found]
        else:
            spoilt = lines[first : starts[piece + 1]]
            line = first + min(found.lineno or 1, len(spoilt))
            conflict = _CONFLICT.match(lines[line - 1])
            message = "a merge-conflict marker" if conflict else found.msg
            message = re.sub(r" \(detected at line \d+\)| on line \d+", "", message)
            flaws.append(Flaw(line, message, _owner(spoilt, statements)))
        piece += used
    return statements, flaws


def _starts(lines: list[str]) -> Iterator[int]:
    """The lines on which a top-level statement seems to start."""
    yield 0
    decorated = lines[0].startswith("@")
    for index, line in enumerate(lines[1:], 1):
        if CELL_PATTERN.match(line):
            decorated = False
            yield index
        elif not _CONTINUES.match(line):
            if not decorated:
                yield index
            decorated = line.startswith("@")


def _shortest_statement(
    lines: list[str], starts: list[int]
) -> tuple[list[ast.stmt] | SyntaxError, int]:
    """Join pieces while a string or bracket stays open. If that fails, give up one piece only."""
    errors = []
    for used, end in enumerate(starts[1:], 1):
        found = _attempt_with_repairs("\n".join(lines[starts[0] : end]) + "\n")
        if isinstance(found, list):
            return found, used
        errors.append(found)
        if not any(words in found.msg for words in _UNFINISHED):
            break
    return errors[0], 1


def _attempt_with_repairs(text: str) -> list[ast.stmt] | SyntaxError:
    found = _attempt(text)
    if not isinstance(found, IndentationError):
        return found
    # Tabs mixed with spaces line up in the student's editor, and Jupyter runs an indented cell.
    repairs = [text.expandtabs(4), text.expandtabs(8)] if "\t" in text else []
    if CELL_PATTERN.match(text):
        repairs.append(textwrap.dedent(text[text.index("\n") :]))
    return next((mended for mended in map(_attempt, repairs) if isinstance(mended, list)), found)


def _attempt(text: str) -> list[ast.stmt] | SyntaxError:
    try:
        return ast.parse(text).body
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return SyntaxError("it holds a null character or is nested too deeply")


def _owner(spoilt: list[str], before: list[ast.stmt]) -> str | None:
    if defined := _DEFINES.search("\n".join(spoilt)):
        return defined[1]
    # An unindented line in the middle of a function cuts it in two.
    cut = not spoilt[0].rstrip().endswith(":") and any(line[:1].isspace() for line in spoilt[1:])
    return getattr(before[-1], "name", None) if cut and before else None
