"""Split a student's module into top-level statements, so that one bad one costs only itself.

The text is cut by its indentation, which works on broken code and is quicker than building a tree.
"""

import __future__

import ast
import re
import textwrap
from bisect import bisect_right
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from grader.submission import CELL_PATTERN

# Annotations are not evaluated, so a deleted import that only they use costs nothing.
_FLAGS = __future__.annotations.compiler_flag
_CONTINUES = re.compile(r"$|[\s#]|[)\]}](?!def )|(else|elif|except|finally)\b")
_DEFINES = re.compile(r"^(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
_MISSPELT_DEF = re.compile(r" *(?!return)\w+ +(\w+) *\(")
_CONFLICT = re.compile(r"<{7}|={7}|>{7}")
_UNFINISHED = ("unterminated triple-quoted", "was never closed", "unexpected EOF")
_MOST_PIECES_IN_A_STATEMENT = 200


class Statement(NamedTuple):
    line: int
    text: str
    code: CodeType
    name: str | None
    """The function or class that it defines."""


class Flaw(NamedTuple):
    line: int
    message: str
    name: str | None
    """The function or class that it spoils."""


def parse(text: str, file: str) -> tuple[list[Statement], list[Flaw]]:
    """The statements that are Python, and what is wrong with the rest."""
    lines = text.split("\n")
    statements, flaws = _parse(lines, list(_apparent_starts(lines)), file)
    if flaws:
        try:
            body = ast.parse(text).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return statements, flaws
        # The indentation misled us, as a long table of unindented rows does.
        firsts = (
            (getattr(node, "decorator_list", None) or [node])[0]
            for node in body
            if not node.col_offset
        )
        return _parse(lines, sorted({0, *(node.lineno - 1 for node in firsts)}), file)
    return statements, flaws


def _apparent_starts(lines: list[str]) -> Iterator[int]:
    yield 0
    decorated = lines[0].startswith("@")
    for index, line in enumerate(lines[1:], 1):
        if not _CONTINUES.match(line):
            if not decorated:
                yield index
            decorated = line.startswith("@")
        elif line.startswith("# %%") and CELL_PATTERN.match(line):
            decorated = False
            yield index


def _parse(lines: list[str], starts: list[int], file: str) -> tuple[list[Statement], list[Flaw]]:
    statements: list[Statement] = []
    flaws = []
    starts, first = [*starts, len(lines)], 0
    while first < len(lines):
        piece = bisect_right(starts, first)
        ends = starts[piece : piece + _MOST_PIECES_IN_A_STATEMENT]
        statement, error, end = _shortest(lines, first, ends, file)
        if statement:
            statements.append(statement)
        if error:
            line = min(first + (error.lineno or 1), end + bool(statement))
            message = "a merge-conflict marker" if _CONFLICT.match(lines[line - 1]) else error.msg
            message = re.sub(r" \(detected at line \d+\)| on line \d+", "", message)
            owner = statement.name if statement else _owner(lines[first:end], statements)
            flaws.append(Flaw(line, message, owner))
        first = end
    return statements, flaws


def _shortest(
    lines: list[str], first: int, ends: list[int], file: str
) -> tuple[Statement | None, SyntaxError | None, int]:
    """The statement that starts at `first`, what is wrong there, and where the next one starts.

    Pieces are joined while a string or bracket stays open. If that fails, only one is given up.
    """

    def attempt(end: int) -> Statement | SyntaxError:
        return _compile_or_repair("\n".join(lines[first:end]) + "\n", first, file)

    for end in ends:
        if lines[first][:3] == '"""' and sum(it.count('"""') for it in lines[first:end]) == 1:
            continue  # Within the module's docstring: compiling would only tell us so.
        if isinstance(found := attempt(end), Statement):
            return found, None, end
        if isinstance(found, IndentationError) and 1 < (found.lineno or 0) <= end - first:
            # A stray space before a top-level line makes it look like part of the one above.
            stray = first + (found.lineno or 0) - 1
            if isinstance(above := attempt(stray), Statement):
                if not above.name or "unindent" in found.msg:
                    return above, found, stray
        if not any(words in found.msg for words in _UNFINISHED):
            break
    found = attempt(ends[0])
    return (found, None, ends[0]) if isinstance(found, Statement) else (None, found, ends[0])


def _compile_or_repair(text: str, offset: int, file: str) -> Statement | SyntaxError:
    found = _compile(text, offset, file)
    if not isinstance(found, IndentationError):
        return found
    # Tabs mixed with spaces line up in the student's editor, and Jupyter runs an indented cell.
    repairs = [text.expandtabs(4), text.expandtabs(8)] if "\t" in text else []
    if CELL_PATTERN.match(text):
        repairs.append(textwrap.dedent(text[text.index("\n") :]))
    elif text[0] == " ":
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
    defined = (_DEFINES.search if text.startswith("@") else _DEFINES.match)(text)
    return Statement(offset + 1, text, code, defined[1] if defined else None)


def _moved(code: CodeType, lines: int) -> CodeType:
    inner = tuple(_moved(it, lines) if type(it) is CodeType else it for it in code.co_consts)
    return code.replace(co_firstlineno=code.co_firstlineno + lines, co_consts=inner)


def _owner(spoilt: list[str], before: list[Statement]) -> str | None:
    if defined := _DEFINES.search("\n".join(spoilt)) or _MISSPELT_DEF.match(spoilt[0]):
        return defined[1]
    # An unindented line in the middle of a function cuts it in two.
    more = not spoilt[0].rstrip().endswith(":") and any(line[:1].isspace() for line in spoilt[1:])
    return before[-1].name if before and (more or spoilt[0].lstrip().startswith("return")) else None
