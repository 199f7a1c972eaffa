"""Split a student's module into top-level statements, so that one bad one costs only itself.

The text is cut by its indentation, which works on broken code and is quicker than building a tree.
"""

import __future__

import ast
import re
import textwrap
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from grader.submission import CELL_PATTERN

# Annotations are not evaluated, so a deleted import that only they use costs nothing.
_FLAGS = __future__.annotations.compiler_flag
_CONTINUES = re.compile(r"$|[\s#)\]}]|(else|elif|except|finally)\b")
_DEFINES = re.compile(r"^(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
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
    starts, piece = [*starts, len(lines)], 0
    while piece < len(starts) - 1:
        first = starts[piece]
        found, used = _shortest(lines, starts[piece : piece + _MOST_PIECES_IN_A_STATEMENT], file)
        if isinstance(found, Statement):
            statements.append(found)
        else:
            spoilt = lines[first : starts[piece + 1]]
            line = first + min(found.lineno or 1, len(spoilt))
            message = "a merge-conflict marker" if _CONFLICT.match(lines[line - 1]) else found.msg
            message = re.sub(r" \(detected at line \d+\)| on line \d+", "", message)
            flaws.append(Flaw(line, message, _owner(spoilt, statements)))
        piece += used
    return statements, flaws


def _shortest(
    lines: list[str], starts: list[int], file: str
) -> tuple[Statement | SyntaxError, int]:
    """Join pieces while a string or bracket stays open. If that fails, give up one piece only."""
    first = starts[0]
    for used, end in enumerate(starts[1:], 1):
        text = "\n".join(lines[first:end]) + "\n"
        if text.startswith('"""') and text.count('"""') == 1:
            continue  # Within the module's docstring: compiling would only tell us so.
        found = _compile_or_repair(text, first, file)
        if isinstance(found, Statement):
            return found, used
        if not any(words in found.msg for words in _UNFINISHED):
            break
    return _compile("\n".join(lines[first : starts[1]]) + "\n", first, file), 1


def _compile_or_repair(text: str, offset: int, file: str) -> Statement | SyntaxError:
    found = _compile(text, offset, file)
    if not isinstance(found, IndentationError):
        return found
    # Tabs mixed with spaces line up in the student's editor, and Jupyter runs an indented cell.
    repairs = [text.expandtabs(4), text.expandtabs(8)] if "\t" in text else []
    if CELL_PATTERN.match(text):
        repairs.append(textwrap.dedent(text[text.index("\n") :]))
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
    if defined := _DEFINES.search("\n".join(spoilt)):
        return defined[1]
    # An unindented line in the middle of a function cuts it in two.
    more = not spoilt[0].rstrip().endswith(":") and any(line[:1].isspace() for line in spoilt[1:])
    return before[-1].name if before and (more or spoilt[0].startswith("return")) else None
