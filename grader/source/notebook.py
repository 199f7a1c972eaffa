"""Read a notebook's cells, and turn a code cell into plain Python, line for line."""

import json
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, Literal, NamedTuple

from grader.source.scan import clean, line_end, mask

MAX_CELLS = 5000
MAX_VALUES = 2_000_000

Role = Literal["given", "locked", "answer", "test", "marked", "task"]

_JSON_VALUE = re.compile(rb'"[^"]*",?|[\[{,]')
_SAVE_AGAIN = "Save it again from Jupyter, and hand in the .ipynb file."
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
_TIMED_CHANGE = re.compile(r"([ \t]*+)%time[ \t]++([\w, ]++=.*|\w++[.\[].*)")
_RUN = re.compile(r"([ \t]*+)%(run|load)[ \t]++(.*)")
_RUN_CALL = re.compile(r"__run__\('([^'\n]*)'")
_WORD = re.compile(r"""'[^']*'|"[^"]*"|\S+""")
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


class BadNotebook(ValueError):
    """Why a notebook is not read, and the mend, worded to follow its name and a colon."""


class Cell(NamedTuple):
    """One cell of a notebook, with nbgrader's name for it."""

    kind: object
    source: str
    grade_id: str | None
    raw: Mapping[str, Any] = {}
    """Its JSON. Empty for a cell of the wrong shape, so that the others can still be read."""

    @property
    def tags(self) -> Mapping[str, Any]:
        """nbgrader's metadata."""
        return self.raw["metadata"]["nbgrader"] if self.grade_id and self.raw else {}

    @property
    def role(self) -> Role:
        """What nbgrader makes of it. A `marked` cell is an answer that staff mark by hand."""
        tags = self.tags
        if tags.get("task"):
            return "task"
        if tags.get("grade"):
            return "test" if self.kind == "code" and not tags.get("solution") else "marked"
        return "answer" if tags.get("solution") else "locked" if tags.get("locked") else "given"


class WrittenFile(NamedTuple):
    """What a `%%writefile` cell writes."""

    path: str
    append: bool
    text: str


class Notebook(NamedTuple):
    """A notebook's cells, and all of its JSON."""

    cells: list[Cell]
    raw: dict[str, Any]


def read_notebook(data: bytes) -> Notebook:
    if _too_many_values(data):
        raise BadNotebook(f"it holds over {MAX_VALUES:,} lines or values. Clear its outputs.")
    try:
        notebook = json.loads(data, strict=False)
    except json.JSONDecodeError as error:
        if b"\n<<<<<<< " in data:
            raise BadNotebook("it has merge-conflict markers. Finish the merge.") from None
        raise BadNotebook(f"its JSON is broken at line {error.lineno}. {_SAVE_AGAIN}") from None
    except (ValueError, RecursionError):
        raise BadNotebook(f"it is not a notebook's JSON text. {_SAVE_AGAIN}") from None
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list):
        raise BadNotebook(f"it is not a notebook of format 4. {_SAVE_AGAIN}")
    if len(cells) > MAX_CELLS:
        raise BadNotebook(f"it has over {MAX_CELLS:,} cells. Delete those that are not needed.")
    return Notebook([_cell(cell) for cell in cells], notebook)


def notebook_of(kind: str, sources: Iterable[str]) -> bytes:
    """A notebook whose cells are all of one kind."""
    cells = [{"cell_type": kind, "metadata": {}, "source": source} for source in sources]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()


def _too_many_values(data: bytes) -> bool:
    """A value can take 25 times its size in memory, so large files are counted before loading."""
    if len(data) <= MAX_VALUES or sum(map(data.count, b",[{")) <= MAX_VALUES:
        return False
    values = _JSON_VALUE.finditer(data.replace(b"\\\\", b"").replace(b'\\"', b""))
    return any(islice(values, MAX_VALUES, None))


def _cell(cell: Any) -> Cell:
    try:
        kind, source = cell["cell_type"], cell["source"]
        source = clean(source if isinstance(source, str) else "".join(source))
    except (KeyError, TypeError):
        return Cell("raw", "", None)
    metadata = cell.get("metadata")
    tags = metadata.get("nbgrader") if isinstance(metadata, dict) else None
    grade_id = tags.get("grade_id") if isinstance(tags, dict) else None
    return Cell(kind, source, grade_id if isinstance(grade_id, str) else None, cell)


def plain_python(source: str, modules: tuple[str, ...]) -> str | None:
    """The Python in a cell; None for a cell in another language, such as `%%bash`."""
    # A third of a released notebook's cells are these.
    if _CHECK_CELL.fullmatch(source):
        return "\n" * source.count("\n")
    if magic := _CELL_MAGIC.match(source):
        file = written_file(source)
        if magic[1] not in _RUNS_ITS_BODY and not (file and file.path in modules):
            return None
        source = "\n" * magic[0].count("\n") + source[magic.end() :]
    source = _dedented(source)
    return _without_magics(source) if any(map(source.__contains__, _SIGNS)) else source


def written_file(source: str) -> WrittenFile | None:
    magic = _CELL_MAGIC.match(source)
    if not magic or magic[1] not in ("writefile", "file"):
        return None
    options, path = _arguments(magic[2])
    text = source[magic.end() + 1 :].removesuffix("\n")
    return WrittenFile(path, "-a" in options or "--append" in options, f"{text}\n")


def scripts_run(code: str) -> list[str]:
    """The files that `%run` runs, in the plain Python of some cells."""
    return _RUN_CALL.findall(code) if "__run__(" in code else []


def _arguments(line: str) -> tuple[list[str], str]:
    """A magic's options, and the path that follows them."""
    words = [word.strip("\"'") for word in _WORD.findall(line[:1000])]
    path = next((word for word in words if not word.startswith("-")), "")
    return words[: words.index(path)] if path else words, path.replace("\\", "/").removeprefix("./")


def _run_call(magic: str, line: str) -> str:
    """The worker provides `__run__`. The installer that comes with a release is not the work."""
    options, path = _arguments(line)
    if "-m" in options:
        path = path.replace(".", "/")
    path = path if path.endswith((".py", ".ipynb")) else f"{path}.py"
    shared = magic == "load" or "-i" in options or path.endswith(".ipynb")
    return "pass" if path in (".py", "install.py") else f"__run__({path!r}, {shared})"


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
        end = magic.end() if magic else line_end(source, start)
        statement = source[start:end]
        if found := magic or _GRADER.match(source, start):
            filler = f"{found[1]}pass" if magic or found[1] else ""
            if (timed := _TIMED_CHANGE.match(statement)) and "\n" not in statement:
                filler = timed[1] + timed[2]
            elif run := _RUN.match(statement):
                filler = run[1] + _run_call(run[2], run[3])
            elif statement.startswith("%pylab"):
                filler = _PYLAB
            statement = filler + "\n" * statement.count("\n")
        statements.append(statement)
        start = end + 1
    return "\n".join(statements)
