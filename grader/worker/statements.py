"""Compile a student's module one top-level statement at a time: a bad one costs only itself."""

import __future__

import ast
import re
import textwrap
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from types import CodeType
from typing import NamedTuple

from grader.source import scan
from grader.source.names import line_range

_LAZY_ANNOTATIONS = __future__.annotations.compiler_flag
_SPOILT_DEFINITION = re.compile(r"(?:@.*\n)*[^\w\n]*(?!return)(?:async )?\w+ +(\w+) *[(:]")
_CONFLICT = re.compile(r"<{7}|={7}|>{7}")
_MOST_SCANS = 30


class Statement(NamedTuple):
    """A top-level statement, ready to run."""

    line: int
    text: str
    code: CodeType
    name: str
    """The function or class that it defines, if any."""


class Slip(NamedTuple):
    """A place where the text is not Python."""

    line: int
    message: str
    name: str | None
    """The function or class that it spoils."""
    in_indentation: bool


Compiled = Mapping[tuple[str, int], Statement]
"""Statements of a file that need no compiling, by their text and the compiler's flags."""


def parse(
    text: str, file: str, forgiving: bool = False, known: Compiled | None = None
) -> tuple[list[Statement], list[Slip]]:
    """The statements that are Python, and what is wrong with the rest.

    `forgiving` mends indentation, and leaves annotations unevaluated.
    """
    lines, known = text.split("\n"), known or {}
    statements, slips = _Parser(lines, file, forgiving, known).parse(_scanned(lines, 0))
    if slips:
        # Python has the last word on whether its text is valid, and not our scanner.
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            tops = {line_range(it).start for it in ast.parse(text).body if not it.col_offset}
            starts = deque([0, *sorted(tops)[1:], len(lines)])
            return _Parser(lines, file, forgiving, known).parse(starts)
    return statements, slips


def compiled(text: str, file: str) -> Compiled:
    """For `parse`, a starter's statements: students leave many of them as they are."""
    return {(it.text, it.code.co_flags & _LAZY_ANNOTATIONS): it for it in parse(text, file)[0]}


def _scanned(lines: list[str], first: int) -> deque[int]:
    """The lines at which statements start, from `first` on, and then the end."""
    spans = scan.statements(scan.mask("\n".join(lines[first:])))
    return deque([*(first + span.top for span in spans), len(lines)])


class _Parser:
    def __init__(self, lines: list[str], file: str, forgiving: bool, known: Compiled) -> None:
        self._lines, self._file, self._forgiving, self._known = lines, file, forgiving, known
        self._flags = _LAZY_ANNOTATIONS if forgiving else 0
        if scan.CELL_PATTERN.match(lines[0]):
            self._flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._statements: list[Statement] = []

    def parse(self, starts: deque[int]) -> tuple[list[Statement], list[Slip]]:
        lines, slips, scans = self._lines, dict[int, Slip](), 0
        while len(starts) > 1:
            first, end = starts.popleft(), starts[0]
            found = error = self._attempt(first, end)
            if isinstance(error, SyntaxError) and scans < _MOST_SCANS:
                found, end = self._salvage(range(first, end), error)
                if end < starts[0]:
                    starts, scans = _scanned(lines, end), scans + 1
            if isinstance(found, Statement):
                self._statements.append(found)
                self._flags |= found.code.co_flags & _LAZY_ANNOTATIONS
                if isinstance(error, IndentationError) and lines[end][:1].isspace():
                    slips[end + 1] = Slip(end + 1, error.msg, found.name or None, True)
                continue
            line = min(first + (found.lineno or 1), end)
            message = "a merge-conflict marker" if _CONFLICT.match(lines[line - 1]) else found.msg
            message = re.sub(r" \(detected at line \d+\)| on line \d+", "", message)
            owner = self._owner(lines[first:end])
            slips.setdefault(line, Slip(line, message, owner, isinstance(found, IndentationError)))
        return self._statements, list(slips.values())

    def _salvage(self, span: range, error: SyntaxError) -> tuple[Statement | SyntaxError, int]:
        """What looked like one statement may be several. The first of them, and where it ends."""
        lines, at = self._lines, span.start + (error.lineno or 1) - 1
        if at in span[1:] and isinstance(above := self._attempt(span.start, at), Statement):
            # The slip is below a whole statement, unless it may be a part of that function.
            outside = "unindent" in error.msg or not lines[at][:1].isspace()
            only_brackets = not scan.mask("\n".join(lines[at : span.stop])).strip(")]} \t\n")
            if outside or only_brackets or (isinstance(error, IndentationError) and not above.name):
                return above, at
        for end in span[1:]:
            if lines[end][:1].strip(" \t#") and not scan.CONTINUATION.match(lines[end]):
                if not lines[end - 1].startswith("@"):
                    return self._attempt(span.start, end), end
        return error, span.stop

    def _attempt(self, first: int, end: int) -> Statement | SyntaxError:
        text = "\n".join(self._lines[first:end]) + "\n"
        found = self._compile(text, first)
        if not (self._forgiving and isinstance(found, IndentationError)):
            return found
        # Tabs mixed with spaces line up in the student's editor.
        repairs = [text.expandtabs(4), text.expandtabs(8)] if "\t" in text else []
        if text[0] in " \n#":
            repairs += [text.lstrip(" "), textwrap.dedent(text)]
        mended = (self._compile(repair, first) for repair in repairs)
        return next((each for each in mended if isinstance(each, Statement)), found)

    def _compile(self, text: str, offset: int) -> Statement | SyntaxError:
        try:
            if known := self._known.get((text, self._flags & _LAZY_ANNOTATIONS)):
                code, above = known.code, known.line - 1
            else:
                code, above = compile(text, self._file, "exec", self._flags, dont_inherit=True), 0
            if self._statements and "__doc__" in code.co_names:
                # Only a module's first string is its docstring.
                code, above = compile(f"0\n{text}", self._file, "exec", self._flags, True), 1
            return Statement(
                offset + 1, text, _moved(code, offset - above), scan.defined_name(text)
            )
        except SyntaxError as error:
            return error
        except (ValueError, RecursionError, MemoryError):
            return SyntaxError("it holds a null character or is nested too deeply")

    def _owner(self, spoilt: list[str]) -> str | None:
        if defined := _SPOILT_DEFINITION.match("\n".join(spoilt)):
            return defined[1]
        # An unindented line in the middle of a function cuts it in two.
        head, *rest = spoilt
        more = not head.rstrip().endswith(":") and any(line[:1].isspace() for line in rest)
        cut = self._statements and (more or head.lstrip().startswith("return"))
        return self._statements[-1].name or None if cut else None


def _moved(code: CodeType, lines: int) -> CodeType:
    if not lines:
        return code
    inner = tuple(_moved(it, lines) if type(it) is CodeType else it for it in code.co_consts)
    return code.replace(co_firstlineno=code.co_firstlineno + lines, co_consts=inner)
