"""What can be told about Python source from its text alone.

Each pattern here either cannot fail once it has begun or looks a bounded way ahead, which keeps
every scan linear.
"""

import codecs
import re
import tokenize
from collections.abc import Iterator, Mapping
from enum import IntEnum
from io import BytesIO
from typing import NamedTuple

from grader.intake.entries import Unreadable


def _string(quote: str) -> str:
    """A pattern for a string in these quotes, closed or not."""
    mark = quote[0]
    plain = rf"[^{mark}\\]*" if len(quote) == 3 else rf"[^{mark}\\\n]*"
    special = rf"(?:\\.|(?!{quote}){mark})"
    # Atomic runs, because `re` otherwise keeps 150 bytes for each escape, to backtrack to.
    return rf"{quote}{plain}(?>(?:{special}{plain}){{1,500}})*(?:{quote})?"


STRING_OR_COMMENT = "|".join([r"\#[^\n]*", *map(_string, ['"' * 3, "'" * 3, '"', "'"])])
_MASKED = re.compile(STRING_OR_COMMENT, re.DOTALL)
# These start with a newline, and not `^`, because a search for a literal is many times faster.
_DEFINITION = re.compile(r"\n(?:(?:def|class)[ \t]+(\w+)|(\w+) ?= ?(?=lambda\b))")
_BEFORE_DEFINITION = re.compile(r"\n(?=def |class )")
_NEXT_STATEMENT = re.compile(r"\n[^\s)\]}<=>|]")
_SIGNATURE_END = re.compile(r"\)\s{0,9}(?:->[^:]{0,200})?:")
_IMPORT = re.compile(r"\n[ \t]*(?:from[ \t]+\.?(\w+)|import[ \t]+([\w., \t]+))")
_CONFLICT = re.compile(r"\n(?:<{7}|>{7})(?!\S)")
_END = "\n."  # Put after a text, it is masked only if a string is still open there.
_STUB = "raise NotImplementedError"
_RETURN = re.compile(r"\b(?:return|yield)\b")
_FILLER = {'""', 'r""', "pass", "...", "return", "return None"}
_SAVE_AS_UTF8 = "Save it as plain text in UTF-8."

Starter = Mapping[str, frozenset[str]]
"""The lines that each exercise is handed out with."""


class Progress(IntEnum):
    UNTOUCHED = 0
    STARTED = 1
    ANSWERED = 2


class Definition(NamedTuple):
    name: str
    lines: range
    """Zero-based."""
    body: list[str]
    """Its lines, without strings, comments or indentation."""

    def progress(self, starter: Starter) -> Progress:
        given = starter.get(self.name, frozenset())
        progress, returns = Progress.UNTOUCHED, False
        for line in self.body:
            if line not in _FILLER and line not in given and not line.startswith(_STUB):
                progress = Progress.STARTED
                returns = returns or bool(_RETURN.search(line))
        unfinished = not returns and any(line.startswith(_STUB) for line in self.body)
        return Progress.ANSWERED if progress and not unfinished else progress


def decode(data: bytes) -> str:
    """The text as Python reads it, by its byte order mark or coding line."""
    data = data.rstrip(b"\0")  # Left by an editor that crashed as it saved.
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data:
        raise Unreadable(f"it is UTF-16 or not text, which Python cannot run. {_SAVE_AS_UTF8}")
    try:
        encoding, _ = tokenize.detect_encoding(BytesIO(data).readline)
        # These are for host names, and take quadratic time.
        if codecs.lookup(encoding).name in ("idna", "punycode"):
            raise LookupError(encoding)
        return clean(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cause = f"line {line} has bytes that are not {error.encoding.upper()}"
    except (SyntaxError, LookupError, ValueError):
        cause = "its first two lines are not UTF-8, or name an encoding that cannot be used"
    raise Unreadable(f"{cause}. {_SAVE_AS_UTF8}")


def clean(text: str) -> str:
    """With `\\n` line ends, and without the lone surrogates that JSON can spell."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else text.encode(errors="replace").decode()


def mask(text: str) -> str:
    """The same lines without comments, and with every string emptied."""
    masked = _MASKED.sub(_emptied, text + _END)
    if masked.endswith(_END):
        return masked.removesuffix(_END)
    # A docstring that is left open must not hide every definition below it.
    return "\n".join(_MASKED.sub(_emptied, part) for part in _BEFORE_DEFINITION.split(text))


def _emptied(found: re.Match[str]) -> str:
    return "" if found[0][0] == "#" else '""' + "\n " * found[0].count("\n")


def with_ends(matches: list[re.Match[str]]) -> Iterator[tuple[re.Match[str], int | None]]:
    """Each match, with where the next one starts."""
    return zip(matches, [*(it.start() for it in matches[1:]), None], strict=False)


def definitions(masked: str) -> Iterator[Definition]:
    """The top-level functions and classes, in order."""
    text, position, line = f"\n{masked}", 0, 0
    for found, end in with_ends(list(_DEFINITION.finditer(text))):
        line += text.count("\n", position, found.start())
        position = found.start()
        rest = _first_statement(text[found.end() : end])
        lines = range(line, line + rest.count("\n") + 1)
        signature = _SIGNATURE_END.search(rest) if found[0].startswith("\ndef") else None
        body = rest[signature.end() :] if signature else rest.partition(":")[2]
        statements = list(filter(None, map(str.strip, body.split("\n"))))
        yield Definition(found[1] or found[2], lines, statements)


def _first_statement(masked: str) -> str:
    """Up to the first unindented line outside brackets, or inside them if they never close."""
    ends = (found.start() for found in _NEXT_STATEMENT.finditer(f"{masked}\n."))
    first, start, depth = "", 0, 0
    for end in ends:
        part, start = masked[start:end], end
        first = first or part
        depth += sum(map(part.count, "([{")) - sum(map(part.count, ")]}"))
        if depth <= 0 and not part.endswith("\\"):
            return masked[:end].rstrip()
    return first.rstrip()


def imported(masked: str) -> set[str]:
    """The top-level names of the modules that are imported."""
    return {
        name.strip().partition(" ")[0].partition(".")[0]
        for one, several in _IMPORT.findall(f"\n{masked}")
        for name in (one or several).split(",")
    }


def conflict_line(text: str) -> int | None:
    """The number of the first line that is a merge-conflict marker."""
    found = _CONFLICT.search(f"\n{text}")
    return text.count("\n", 0, found.start()) + 1 if found else None
