"""The scanner of Python text. It agrees with Python on valid code, and goes on past a slip.

Each pattern here either cannot fail once it has begun or looks a bounded way ahead, which keeps
every scan linear.
"""

import codecs
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple


def _string(quote: str) -> str:
    """A pattern for a string in these quotes, closed or not."""
    mark = quote[0]
    plain = rf"[^{mark}\\]*" if len(quote) == 3 else rf"[^{mark}\\\n]*"
    special = rf"(?:\\.|(?!{quote}){mark})"
    # Atomic runs, because `re` otherwise keeps 150 bytes for each escape, to backtrack to.
    return rf"{quote}{plain}(?>(?:{special}{plain}){{1,500}})*(?:{quote})?"


# A notebook is graded as a module in which this line starts each cell.
CELL_HEADER = "# %% cell {}"
CELL_PATTERN = re.compile(r"^# %% cell (\d{1,6})$", re.MULTILINE)
UNCHANGED_CELL = "# %% as released"
"""The last line of a cell that is the author's, word for word."""
CONTINUATION = re.compile(r"[)\]}<=>|]|(?:else|elif|except|finally)\b")
"""An unindented line that cannot start a statement."""

_STRING_OR_COMMENT = "|".join([r"\#[^\n]*", *map(_string, ['"' * 3, "'" * 3, '"', "'"])])
_MASKED = re.compile(_STRING_OR_COMMENT, re.DOTALL)
_END = "\n."  # Put after a text, it is masked only if a string is still open there.
_CODING = re.compile(rb"(?:[ \t]*(?:#.*)?\r?\n)??[ \t]*#.*?coding[:=][ \t]*([-\w.]+)")
_DEFINES = re.compile(r"(?:async[ \t]+)?(?:def|class)[ \t]+(\w+)|(\w+) ?= ?(?=lambda\b)")
_ASSIGNS = re.compile(r"(\w+)[ \t]*(?::[^=\n]{0,200})?=(?!=)")
_ANY_DEFINITION = re.compile(r"^([ \t]*)(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
_NEVER_IN_BRACKETS = re.compile(r"(?:async def|def|class|import) ")
# These start with a newline, and not `^`, because a search for a literal is many times faster.
_BEFORE_CELL = re.compile(r"\n(?=# %% cell \d)")
_BEFORE_DEFINITION = re.compile(r"\n(?=(?:async )?def |class )")
_UNINDENTED = re.compile(r"\n(?=\S)")
_IMPORT = re.compile(r"\n[ \t]*(?:from[ \t]+\.?(\w+)|import[ \t]+([\w., \t]+))")
_CONFLICT = re.compile(r"\n(?:<{7}|>{7})(?!\S)")
_SIGNATURE_END = re.compile(r"\)\s{0,9}(?:->[^:]{0,200})?:")
_STRUCTURE = re.compile(rf"{_STRING_OR_COMMENT}|\\\n|[()\[\]{{}}\n]", re.DOTALL)
_TOKEN = re.compile(r'[a-zA-Z]{0,2}""|\.?\d[\d_.]*(?:[eE][-+]?\d+)?|(?:\.[ \t]*)?\w+|\\\n|[\S\n]')
_DEPTH = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)


class Span(NamedTuple):
    """Where one top-level statement lies. Lines count from zero."""

    name: str
    """The function or class that it defines, if any."""
    top: int
    """Its first line, which may be a decorator's."""
    lines: range
    code: str
    """Those lines, masked."""

    @property
    def binds(self) -> str:
        """The name that it defines, or else the variable that it assigns to, if any."""
        return self.name or (found[1] if (found := _ASSIGNS.match(self.code)) else "")

    @property
    def body(self) -> list[str]:
        """A definition's lines after its signature, without indentation."""
        is_function = self.code.startswith(("def", "async"))
        signature = _SIGNATURE_END.search(self.code) if is_function else None
        body = self.code[signature.end() :] if signature else self.code.partition(":")[2]
        return list(filter(None, map(str.strip, body.split("\n"))))


def decode(data: bytes) -> str:
    """A module's text: UTF-8, or what its coding line says. A stray byte costs only itself.

    Raises LookupError if that line names no encoding of text.
    """
    return clean(data.decode(_encoding(data) or "utf-8-sig", errors="replace"))


def as_text(data: bytes) -> str:
    """Any file, read as UTF-8. A stray byte costs only itself."""
    return clean(data.decode("utf-8-sig", errors="replace"))


def encode(text: str) -> bytes:
    """The bytes that Python would read as this text."""
    with suppress(LookupError):
        return text.encode(_encoding(text[:500].encode()) or "utf-8", errors="replace")
    return text.encode()


def _encoding(data: bytes) -> str | None:
    if not (declared := _CODING.match(data[:500])):
        return None
    name = codecs.lookup(declared[1].decode()).name
    if name in ("idna", "punycode", "undefined"):  # Not for files; the first two are quadratic.
        raise LookupError(name)
    return name


def clean(text: str) -> str:
    """With `\\n` line ends, and without the lone surrogates that JSON can spell."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else text.encode(errors="replace").decode()


def mask(text: str) -> str:
    """The same lines without comments, and with every string emptied."""
    # A string that is left open must not hide the next cell, or every definition below it.
    cells = []
    for cell in _BEFORE_CELL.split(text):
        masked = _MASKED.sub(_emptied, cell + _END)
        if masked.endswith(_END):
            cells.append(masked.removesuffix(_END))
        else:
            cells += [_MASKED.sub(_emptied, part) for part in _BEFORE_DEFINITION.split(cell)]
    return "\n".join(cells)


def _emptied(found: re.Match[str]) -> str:
    return "" if found[0][0] == "#" else '""' + "\n " * found[0].count("\n")


def strings(text: str) -> list[str]:
    """Its string literals, with their quotes."""
    return [found for found in _MASKED.findall(text) if found[0] != "#"]


def statements(masked: str) -> Iterator[Span]:
    """The top-level statements, in order. A bracket that never closes holds no unindented line."""
    pieces = _UNINDENTED.split(masked)
    closed_in = _closing_pieces(pieces)
    first = line = 0
    top = None
    while first < len(pieces):
        last = closed_in.get(first, first)
        while last + 1 < len(pieces) and (
            pieces[last].endswith("\\") or CONTINUATION.match(pieces[last + 1])
        ):
            last = closed_in.get(last + 1, last + 1)
        text = "\n".join(pieces[first : last + 1])
        first, code = last + 1, text.rstrip()
        top = line if top is None else top
        if not code.startswith("@") or first == len(pieces):
            if code:
                yield Span(defined_name(code), top, range(line, line + code.count("\n") + 1), code)
            top = None
        line += text.count("\n") + 1


def _closing_pieces(pieces: list[str]) -> dict[int, int]:
    """For each piece that leaves brackets open, the piece that closes them, if one does."""
    changes = (sum(map(it.count, "([{")) - sum(map(it.count, ")]}")) for it in pieces)
    depths = list(accumulate(changes, initial=0))
    closed_in, waiting = {}, list[int]()
    for index, piece in enumerate(pieces):
        if waiting and _NEVER_IN_BRACKETS.match(piece):
            waiting.clear()
        waiting.append(index)
        while waiting and depths[index + 1] <= depths[waiting[-1]]:
            closed_in[waiting.pop()] = index
    return closed_in


def defined_name(statement: str) -> str:
    """The function or class that the text of one statement defines, if any."""
    start = 0
    while statement.startswith(("@", "#", "\n"), start):
        start = line_end(statement, start) + 1
    found = _DEFINES.match(statement, start)
    return found[1] or found[2] if found else ""


def definitions(masked: str) -> Iterator[Span]:
    """The top-level functions and classes, in order."""
    return (span for span in statements(masked) if span.name)


def definitions_in_prose(text: str, names: Container[str]) -> Iterator[Span]:
    """Those of these names, however they are indented, in a text that need not be Python."""
    if "def " not in text and "class " not in text:
        return
    starts = [it for it in _ANY_DEFINITION.finditer(text) if it[2] in names]
    for found, end in zip(starts, [*(it.start() for it in starts[1:]), None], strict=False):
        yield next(definitions(mask(text[found.end(1) : end].replace(f"\n{found[1]}", "\n"))))


def line_end(text: str, start: int) -> int:
    """Where the line that begins at `start` ends, once its strings and brackets have closed."""
    depth = 0
    for token in _STRUCTURE.finditer(text, start):
        if token[0] == "\n" and depth <= 0:
            return token.start()
        depth += _DEPTH.get(token[0], 0)
    return len(text)


def clauses(span: Span) -> Iterator[tuple[list[str], range]]:
    """The tokens and lines of each simple statement or header in it. Strings are left out."""
    tokens: list[str] = []
    first = line = span.lines.start
    depth = 0
    for token in _TOKEN.findall(span.code):
        if depth <= 0 and token in "\n;:":
            if tokens:
                yield tokens, range(first, line + 1)
            tokens, depth = [], 0
        elif token[-1] not in '"\n':
            first = first if tokens else line
            depth += _DEPTH.get(token, 0)
            tokens.append(token)
        line += token[-1] == "\n"
    if tokens:
        yield tokens, range(first, line + 1)


def imported(masked: str) -> set[str]:
    """The top-level names of the modules that are imported."""
    return {
        name.strip().partition(" ")[0].partition(".")[0]
        for one, several in _IMPORT.findall(f"\n{masked}")
        for name in (one or several).split(",")
    }


def cell_place(text: str, line: int) -> tuple[str, int]:
    """The number of the cell that holds a line, or "" if none does, and the line within it."""
    above = text.split("\n")[: max(line, 0)]
    for back, header in enumerate(map(CELL_PATTERN.match, reversed(above))):
        if header:
            return header[1], back
    return "", line


def conflict_line(text: str) -> int | None:
    """The number of the first line that is a merge-conflict marker."""
    found = _CONFLICT.search(f"\n{text}")
    return text.count("\n", 0, found.start()) + 1 if found else None
