"""Read a notebook's cells, and make one module of its code."""

import json
import re
from itertools import islice
from typing import Any, NamedTuple

from grader.course import ProblemSet
from grader.intake.entries import MB, Unreadable
from grader.intake.ipython import plain_python
from grader.intake.python_text import (
    Definition,
    Progress,
    Starter,
    clean,
    definitions,
    mask,
    with_ends,
)
from grader.submission import CELL_HEADER, CELL_PATTERN

MAX_CELLS = 5000
MAX_VALUES = 2_000_000
MAX_CODE = 1 * MB

_JSON_VALUE = re.compile(rb'"[^"]*",?|[\[{,]')
_INDENTED_DEFINITION = re.compile(r"\n([ \t]*)(?:def|class) +(\w+)")
_HEADER_START = CELL_HEADER.format("")
_SAVE_AGAIN = "Save it again from Jupyter, and hand in the .ipynb file."


class Cell(NamedTuple):
    kind: object
    source: str
    grade_id: object


class Code(NamedTuple):
    text: str
    masked: str
    definitions: dict[str, Definition]
    stranded: dict[str, int]
    """For each exercise that is answered in a cell that does not run, the number of that cell."""


def read_cells(data: bytes) -> list[Cell]:
    if _too_many_values(data):
        raise Unreadable(f"it holds over {MAX_VALUES:,} lines or values. Clear its outputs.")
    try:
        notebook = json.loads(data, strict=False)
    except json.JSONDecodeError as error:
        if b"\n<<<<<<< " in data:
            raise Unreadable("it has merge-conflict markers. Finish the merge.") from None
        raise Unreadable(f"its JSON is broken at line {error.lineno}. {_SAVE_AGAIN}") from None
    except (ValueError, RecursionError):
        raise Unreadable(f"it is not a notebook's JSON text. {_SAVE_AGAIN}") from None
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list):
        raise Unreadable(f"it is not a notebook of format 4. {_SAVE_AGAIN}")
    if len(cells) > MAX_CELLS:
        raise Unreadable(f"it has over {MAX_CELLS:,} cells. Delete those that are not needed.")
    return [_cell(cell) for cell in cells]


def _too_many_values(data: bytes) -> bool:
    """A value can take 25 times its size in memory, so large files are counted before loading."""
    if len(data) <= MAX_VALUES or sum(map(data.count, b",[{")) <= MAX_VALUES:
        return False
    values = _JSON_VALUE.finditer(data.replace(b"\\\\", b"").replace(b'\\"', b""))
    return any(islice(values, MAX_VALUES, None))


def _cell(cell: Any) -> Cell:
    """A cell of the wrong shape counts as empty, so that the others are still graded."""
    try:
        kind, source = cell["cell_type"], cell["source"]
        source = clean(source if isinstance(source, str) else "".join(source))
    except (KeyError, TypeError):
        return Cell("raw", "", None)
    metadata = cell.get("metadata")
    tags = metadata.get("nbgrader") if isinstance(metadata, dict) else None
    return Cell(kind, source, tags.get("grade_id") if isinstance(tags, dict) else None)


def module_code(cells: list[Cell], problem_set: ProblemSet, starter: Starter) -> Code:
    if sum(len(cell.source) for cell in cells if cell.kind == "code") > MAX_CODE:
        raise Unreadable(f"it has over {MAX_CODE // MB} MB of code. Move data out of its cells.")
    texts, masks = [], []
    stranded: dict[str, int] = {}
    for number, cell in enumerate(cells, 1):
        code = plain_python(cell.source, problem_set.modules) if cell.kind == "code" else None
        if code is None:
            stranded |= dict.fromkeys(_answers_in_prose(cell.source, problem_set, starter), number)
            continue
        if _HEADER_START in code:
            code = CELL_PATTERN.sub(r"\g<0>.", code)
        texts.append(f"{CELL_HEADER.format(number)}\n{code}\n")
        # Cell by cell, so that a string left open in one does not swallow the next.
        masks.append(f"\n{mask(code)}\n")
    text, masked = "".join(texts), "".join(masks)
    last, stubs = _in_force(masked, problem_set, starter)
    return Code(_blanked(text, stubs) if stubs else text, masked, last, stranded)


def _answers_in_prose(source: str, problem_set: ProblemSet, starter: Starter) -> list[str]:
    if "def " not in source and "class " not in source:
        return []
    text = f"\n{source[:MAX_CODE]}"
    starts = [it for it in _INDENTED_DEFINITION.finditer(text) if it[2] in problem_set.exercises]
    answered = []
    for found, end in with_ends(starts):
        code = text[found.start() : end].replace(f"\n{found[1]}", "\n")
        if next(definitions(mask(code))).progress(starter):
            answered.append(found[2])
    return answered


def _in_force(
    masked: str, problem_set: ProblemSet, starter: Starter
) -> tuple[dict[str, Definition], list[range]]:
    """The last definition of each name, and the lines of stubs left below better answers."""
    last: dict[str, Definition] = {}
    best: dict[str, Progress] = {}
    stubs = []
    for definition in definitions(masked):
        if definition.name in problem_set.exercises:
            progress = definition.progress(starter)
            if progress < best.get(definition.name, progress):
                stubs.append(definition.lines)
                continue
            best[definition.name] = progress
        last[definition.name] = definition
    return last, stubs


def _blanked(text: str, stubs: list[range]) -> str:
    lines = text.split("\n")
    for stub in stubs:
        start = stub.start
        while lines[start - 1].startswith("@"):
            start -= 1
        for index in range(start, stub.stop):
            if not CELL_PATTERN.match(lines[index]):
                lines[index] = ""
    return "\n".join(lines)
