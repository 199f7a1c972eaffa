"""Turn the source of a code cell into plain Python, keeping its line numbers."""

import re

from grader.intake.python_text import STRING_OR_COMMENT, mask

_CELL_MAGIC = re.compile(r"\s*%%(\w*)([^\n]*)")
_RUNS_ITS_BODY = {"time", "timeit", "capture", "prun"}
_FIRST_INDENT = re.compile(r"^([ \t]*)[^\s#]", re.MULTILINE)
_SIGNS = ("%", "!", "?", "grader", "check(", "pip ", "conda ")
_MAGIC = re.compile(
    r"""([ \t]*+)(?:
        [%!?]
      | [\w., \t]++=[ \t]*+[%!](?!=)
      | [\w.*]++\?\??[ \t]*$
      | (?:pip|conda)\ +install\b
    )(?:[^\n]*\\\n)*[^\n]*""",
    re.VERBOSE | re.MULTILINE,
)
_TIMED_ASSIGNMENT = re.compile(r"([ \t]*+)%time[ \t]++([\w, ]++=.*)")
_PYLAB = (
    "import numpy as np; from numpy import *; from numpy.linalg import *; "
    "from builtins import abs, bool, max, min, pow, round"
)
_GRADER = re.compile(
    r"""([ \t]*)(?:from|import)[ \t]+grader\b
      | check\((?:"[\w-]*"|'[\w-]*')?\)[ \t;]*(?:\#[^\n]*)?$""",
    re.VERBOSE | re.MULTILINE,
)
_CHECK_CELL = re.compile(r'(?:from grader[\w.]* import check\n+)?check\("\w+"\)\n?')
_TOKEN = re.compile(rf"{STRING_OR_COMMENT}|\\\n|[()\[\]{{}}\n]", re.DOTALL)
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


def plain_python(source: str, modules: tuple[str, ...]) -> str | None:
    """The Python in a cell; None for a cell in another language, such as `%%bash`."""
    # A third of a released notebook's cells are these.
    if _CHECK_CELL.fullmatch(source):
        return "\n" * source.count("\n")
    if magic := _CELL_MAGIC.match(source):
        writes_module = magic[1] in ("writefile", "file") and magic[2].strip().endswith(modules)
        if magic[1] not in _RUNS_ITS_BODY and not writes_module:
            return None
        source = "\n" * magic[0].count("\n") + source[magic.end() :]
    source = _dedented(source)
    return _without_magics(source) if any(map(source.__contains__, _SIGNS)) else source


def _dedented(source: str) -> str:
    """IPython forgives a cell that is indented as a whole."""
    first = _FIRST_INDENT.search(source)
    if not first or not first[1]:
        return source
    # The lower half of a function that was split in two stays indented, and so rejoins it.
    if re.search(r"\breturn\b", mask(source).partition("def ")[0]):
        return source
    return "\n".join(line.removeprefix(first[1]) for line in source.split("\n"))


def _without_magics(source: str) -> str:
    statements, start = [], 0
    while start <= len(source):
        # A magic is not Python: its quotes and brackets need not balance.
        magic = _MAGIC.match(source, start)
        end = magic.end() if magic else _statement_end(source, start)
        statement = source[start:end]
        if found := magic or _GRADER.match(source, start):
            filler = f"{found[1]}pass" if magic or found[1] else ""
            if (timed := _TIMED_ASSIGNMENT.match(statement)) and "\n" not in statement:
                filler = timed[1] + timed[2]
            elif statement.startswith("%pylab"):
                filler = _PYLAB
            statement = filler + "\n" * statement.count("\n")
        statements.append(statement)
        start = end + 1
    return "\n".join(statements)


def _statement_end(source: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(source, start):
        if token[0] == "\n" and depth <= 0:
            return token.start()
        depth += _DEPTH.get(token[0], 0)
    return len(source)
