"""Make one module of a notebook's code cells."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from grader.intake.files import MB, Unreadable, path_parts
from grader.intake.starter import Progress, Starter
from grader.source.notebook import Cell, plain_python, written_file
from grader.source.scan import (
    CELL_HEADER,
    CELL_PATTERN,
    UNCHANGED_CELL,
    definitions,
    mask,
    statements,
)

MAX_CODE = 1 * MB

_INDENTED_DEFINITION = re.compile(r"^([ \t]*)(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)


class NumberedCell(NamedTuple):
    """A cell of a student's notebook."""

    number: int
    cell: Cell
    released: Cell | None = None
    """The cell of the author's notebook that it began as, if it is not the student's own."""
    deleted: bool = False
    """The student's notebook lacks it, and this is where it belongs."""


class CellCode(NamedTuple):
    """What running a notebook from top to bottom would run and write."""

    text: str
    ends: dict[object, int]
    """By a released cell's id, the first line of `text` below that cell."""
    written: dict[str, str]
    """The files that its `%%writefile` cells make."""
    stranded: dict[str, int]
    """For each exercise that is answered in a cell that does not run, the number of that cell."""


def numbered(cells: list[Cell]) -> list[NumberedCell]:
    return [NumberedCell(number, cell) for number, cell in enumerate(cells, 1)]


def aligned(cells: list[Cell], release: list[Cell]) -> list[NumberedCell]:
    """The student's cells, each with the released cell that it is: by its ids, or else its text."""
    by_id = {key: index for index, cell in enumerate(release) for key in _ids(cell)}
    by_text: dict[str, list[int]] = {}
    for index, cell in enumerate(release):
        by_text.setdefault(cell.source.strip(), []).append(index)
    matches: dict[int, int] = {}
    claimed: dict[int, int] = {}
    for position, cell in enumerate(cells):
        known = next((by_id[key] for key in _ids(cell) if key in by_id), None)
        # A copied cell keeps its id. The first is the release's, and the others are the student's.
        if known is not None and claimed.setdefault(known, position) == position:
            matches[position] = known
    last = -1
    for position, cell in enumerate(cells):
        same = by_text.get(cell.source.strip(), []) if cell.source.strip() else []
        if position not in matches and (after := bisect_right(same, last)) < len(same):
            if not cell.grade_id and claimed.setdefault(same[after], position) == position:
                matches[position] = same[after]
        last = matches.get(position, last)
    # A deleted cell belongs as late as it can: above the next released cell that is still there.
    above: dict[int, list[Cell]] = {}
    position = len(cells)
    for index in reversed(range(len(release))):
        position = claimed.get(index, position)
        if index not in claimed:
            above.setdefault(position, []).insert(0, release[index])
    found = []
    tests = {cell.source for cell in release if is_test(cell)}
    for position in range(len(cells) + 1):
        found += [NumberedCell(position, it, it, True) for it in above.get(position, ())]
        if position in matches:
            found.append(NumberedCell(position + 1, cells[position], release[matches[position]]))
        elif position < len(cells) and cells[position].source not in tests:
            found.append(NumberedCell(position + 1, cells[position]))
    return found


def _ids(cell: Cell) -> list[tuple[str, str]]:
    ids = ("nbgrader", cell.grade_id), ("jupyter", cell.raw.get("id"))
    return [(kind, value) for kind, value in ids if isinstance(value, str) and value]


def is_test(cell: Cell) -> bool:
    return cell.kind == "code" and bool(cell.tags.get("grade")) and not cell.tags.get("solution")


def cell_code(cells: list[NumberedCell], starter: Starter) -> CellCode:
    if sum(len(it.cell.source) for it in cells if it.cell.kind == "code") > MAX_CODE:
        raise Unreadable(f"it has over {MAX_CODE // MB} MB of code. Move data out of its cells.")
    texts, line = [], 1
    ends, written, stranded = dict[object, int](), dict[str, str](), dict[str, int]()
    for number, cell, released, deleted in cells:
        # As nbgrader does, take a locked cell from the release.
        locked = released and not released.tags.get("solution") and released.tags.get("locked")
        source = released if released and (locked or is_test(released)) else cell
        code = None
        if source.kind == "code" and (locked or not deleted or is_test(source)):
            code = plain_python(source.source, starter.modules)
        if code is not None:
            code = "\n".join(_quiet_imports(code)) if released and is_test(released) else code
            code = CELL_PATTERN.sub(r"\g<0>.", code) if "# %%" in code else code
            if released and source.source == released.source:
                code += f"\n{UNCHANGED_CELL}"
            texts.append(f"{CELL_HEADER.format(number)}\n{code}\n")
            line += code.count("\n") + 2
        elif source.kind == "code" and (file := written_file(source.source)):
            path = "/".join(parts := path_parts(file.path))
            if parts and ".." not in parts:
                written[path] = (written.get(path, "") if file.append else "") + file.text
        elif not released:
            stranded |= dict.fromkeys(_answers_in_prose(cell.source, starter), number)
        if released:
            ends[released.grade_id] = line
    return CellCode("".join(texts), ends, written, stranded)


def _quiet_imports(test: str) -> Iterator[str]:
    """All that runs of a test cell: answers below it may count on its imports."""
    lines = test.split("\n")
    for span in statements(mask(test)):
        if span.code.startswith(("import ", "from ")) and ";" not in span.code:
            indented = (f" {lines[index]}" for index in span.lines)
            yield from ("try:", *indented, "except Exception: pass")


def _answers_in_prose(source: str, starter: Starter) -> list[str]:
    if "def " not in source and "class " not in source:
        return []
    text, answered = source[:MAX_CODE], []
    starts = [it for it in _INDENTED_DEFINITION.finditer(text) if it[2] in starter.by_name]
    for found, end in zip(starts, [*(it.start() for it in starts[1:]), None], strict=False):
        code = text[found.end(1) : end].replace(f"\n{found[1]}", "\n")
        if starter.progress(next(definitions(mask(code)))) > Progress.UNTOUCHED:
            answered.append(found[2])
    return answered
