"""Which files in a student's folder are copies of a starter, and of which version of it."""

import difflib
import json
from contextlib import suppress
from pathlib import Path

from grader.release.manifest import Manifest, read_if_there
from grader.release.merge import merge
from grader.source.notebook import BadNotebook, read_notebook

EARLIER = ".grade/starters"
"""The starters that updates replaced, as `NUMBER/PATH`."""
_CELL_KINDS = {"answer": "the cell of `{}`", "question": "the question `{}`"}


def copies(folder: Path, path: str, starter: bytes, manifest: Manifest) -> dict[str, bytes]:
    """The file itself, and any beside it that hold half of the starter's lines or cells.

    A module's copies count only if the module is gone: otherwise they are the student's backups.
    """
    own = read_if_there(folder / path)
    found = {} if own is None else {path: own}
    if found and not path.endswith(".ipynb"):
        return found
    released = _traits(path, starter)
    for file in sorted((folder / path).parent.glob(f"[!.]*{Path(path).suffix}")):
        name = file.relative_to(folder).as_posix()
        if name not in manifest.files and file.is_file():
            data = file.read_bytes()
            pairs = zip(released, _traits(path, data), strict=True)
            if any(2 * len(ours & theirs) >= len(ours) > 2 for ours, theirs in pairs):
                found[name] = data
    return found


def _traits(path: str, data: bytes) -> tuple[set[str], set[str]]:
    """Its lines, and nbgrader's names for its cells."""
    text, names = data.decode("utf-8-sig", errors="replace"), set()
    if path.endswith(".ipynb"):
        with suppress(BadNotebook):
            cells = read_notebook(data).cells
            text = "\n".join(cell.source for cell in cells)
            names = {str(cell.grade_id) for cell in cells if cell.grade_id}
    return {line.strip() for line in text.splitlines()} - {""}, names


def version_behind(folder: Path, path: str, starter: bytes, mine: bytes) -> bytes:
    """The starter that `mine` grew from: an earlier one, if it shows no trace of an update."""
    numbers = [int(it.name) for it in folder.glob(f"{EARLIER}/*") if it.name.isdecimal()]
    for number in sorted(numbers, reverse=True):
        earlier = read_if_there(folder / EARLIER / str(number) / path)
        if earlier in (None, starter):
            continue
        assert earlier is not None
        if _alters(path, starter, mine, earlier):
            break
        if _alters(path, earlier, mine, starter):
            starter = earlier
    return starter


def _alters(path: str, old: bytes, mine: bytes, new: bytes) -> bool:
    merged = merge(path, old, mine, new)
    return merged is not None and _content(path, merged.data) != _content(path, mine)


def _content(path: str, data: bytes) -> object:
    """Without what each editor saves in its own way."""
    if not path.endswith(".ipynb"):
        return data
    cells = read_notebook(data).cells
    pictures = (json.dumps(it.raw.get("attachments") or {}, sort_keys=True) for it in cells)
    return sorted(zip((it.source for it in cells), pictures, strict=True))


def held_back_fixes(keys: list[str], old: bytes, new: bytes) -> tuple[list[str], bytes]:
    """For cells that were not merged: their names in words, and a text that shows each fix."""
    before, after = (
        {str(it.grade_id or it.raw.get("id")): it.source for it in read_notebook(data).cells}
        for data in (old, new)
    )
    names, sections = [], []
    for key in keys:
        was, now = before.get(key, ""), after.get(key, "")
        kind, _, name = key.partition("-")
        start = (was or now).strip().partition("\n")[0][:40]
        names.append(
            _CELL_KINDS[kind].format(name) if kind in _CELL_KINDS else f'the cell "{start}"'
        )
        lines = difflib.ndiff(was.split("\n"), now.split("\n"))
        sections.append(
            f"In {names[-1]}, the staff took out each line with - and put in each line with +\n\n"
            + "".join(f"{line}\n" for line in lines if not line.startswith("?"))
        )
    return names, "\n\n".join(sections).encode()
