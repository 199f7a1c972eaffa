"""Compile a student's module one top-level statement at a time: a bad one costs only itself."""

import __future__

import ast
import re
import textwrap
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from types import CodeType
from typing import NamedTuple

from grader.source import scan

# Annotations are not evaluated, so a deleted import that only they use costs nothing.
_FLAGS = __future__.annotations.compiler_flag
_SPOILT_DEFINITION = re.compile(r"(?:@.*\n)*[^\w\n]*(?!return)(?:async )?\w+ +(\w+) *[(:]")
_CONFLICT = re.compile(r"<{7}|={7}|>{7}")
_MOST_SCANS = 30


class Statement(NamedTuple):
    """A top-level statement, ready to run."""

    line: int
    text: str
    code: CodeType
    name: str | None
    """The function or class that it defines."""


class Slip(NamedTuple):
    """A place where the text is not Python."""

    line: int
    message: str
    name: str | None
    """The function or class that it spoils."""


def parse(text: str, file: str) -> tuple[list[Statement], list[Slip]]:
    """The statements that are Python, and what is wrong with the rest."""
    lines = text.split("\n")
    statements, slips = _parse(lines, _scanned(lines, 0), file)
    if slips:
        # Python has the last word on whether its text is valid, and not our scanner.
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            nodes = (it for it in ast.parse(text).body if not it.col_offset)
            tops = {(getattr(it, "decorator_list", None) or [it])[0].lineno - 1 for it in nodes}
            return _parse(lines, deque(sorted({0, *tops, len(lines)})), file)
    return statements, slips


def _scanned(lines: list[str], first: int) -> deque[int]:
    """The lines at which statements start, from `first` on, and then the end."""
    spans = scan.statements(scan.mask("\n".join(lines[first:])))
    return deque([*(first + span.top for span in spans), len(lines)])


def _parse(lines: list[str], starts: deque[int], file: str) -> tuple[list[Statement], list[Slip]]:
    statements: list[Statement] = []
    slips, scans = [], 0

    def attempt(end: int) -> Statement | SyntaxError:
        return _compile_or_repair("\n".join(lines[first:end]) + "\n", first, file)

    while len(starts) > 1:
        first, end = starts.popleft(), starts[0]
        found = error = attempt(end)
        if isinstance(error, SyntaxError) and scans < _MOST_SCANS:
            found, end = _salvage(lines, range(first, end), error, attempt)
            if end < starts[0]:
                starts, scans = _scanned(lines, end), scans + 1
        if isinstance(found, Statement):
            statements.append(found)
            if isinstance(error, IndentationError) and lines[end][:1].isspace():
                slips.append(Slip(end + 1, error.msg, found.name))
        else:
            line = min(first + (found.lineno or 1), end)
            message = "a merge-conflict marker" if _CONFLICT.match(lines[line - 1]) else found.msg
            message = re.sub(r" \(detected at line \d+\)| on line \d+", "", message)
            slips.append(Slip(line, message, _owner(lines[first:end], statements)))
    return statements, slips


def _salvage(
    lines: list[str],
    span: range,
    error: SyntaxError,
    attempt: Callable[[int], Statement | SyntaxError],
) -> tuple[Statement | SyntaxError, int]:
    """What looked like one statement may be several. The first of them, and where it ends."""
    at = span.start + (error.lineno or 1) - 1
    if at in span[1:] and isinstance(above := attempt(at), Statement):
        # The slip is below a whole statement, unless it is indented like the rest of a function.
        outside = "unindent" in error.msg or not lines[at][:1].isspace()
        if outside or (isinstance(error, IndentationError) and not above.name):
            return above, at
    for end in span[1:]:
        line = lines[end]
        if line[:1].strip(" \t#") and not scan.CONTINUATION.match(line):
            if not lines[end - 1].startswith("@"):
                return attempt(end), end
    return error, span.stop


def _compile_or_repair(text: str, offset: int, file: str) -> Statement | SyntaxError:
    found = _compile(text, offset, file)
    if not isinstance(found, IndentationError):
        return found
    # Tabs mixed with spaces line up in the student's editor, and Jupyter runs an indented cell.
    repairs = [text.expandtabs(4), text.expandtabs(8)] if "\t" in text else []
    if text[0] in " \n#":
        repairs += [text.lstrip(" "), textwrap.dedent(text)]
    mended = (_compile(repair, offset, file) for repair in repairs)
    return next((each for each in mended if isinstance(each, Statement)), found)


def _compile(text: str, offset: int, file: str) -> Statement | SyntaxError:
    try:
        code = _moved(compile(text, file, "exec", _FLAGS, dont_inherit=True), offset)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return SyntaxError("it holds a null character or is nested too deeply")
    return Statement(offset + 1, text, code, scan.defined_name(text) or None)


def _moved(code: CodeType, lines: int) -> CodeType:
    inner = tuple(_moved(it, lines) if type(it) is CodeType else it for it in code.co_consts)
    return code.replace(co_firstlineno=code.co_firstlineno + lines, co_consts=inner)


def _owner(spoilt: list[str], before: list[Statement]) -> str | None:
    if defined := _SPOILT_DEFINITION.match("\n".join(spoilt)):
        return defined[1]
    # An unindented line in the middle of a function cuts it in two.
    more = not spoilt[0].rstrip().endswith(":") and any(line[:1].isspace() for line in spoilt[1:])
    return before[-1].name if before and (more or spoilt[0].lstrip().startswith("return")) else None
