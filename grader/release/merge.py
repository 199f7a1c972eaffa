"""Three-way merges of the files that students edit. A student's line is never lost or changed.

A file is cut into named parts (definitions, questions, cells) before lines are compared: stubs
look so alike that a plain diff could move an answer into another exercise.
"""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher, ndiff
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from grader.source.names import bound_names
from grader.source.notebook import Notebook, read_notebook
from grader.source.scan import clean, definitions, mask

MAX_PART_LINES = 5000
_QUESTION = re.compile(r"^## +([\w-]+)", re.MULTILINE)
_IMPORT = re.compile(r"(import|from) |$")
_TOP = "the top of the file"
_CELL_KINDS = {"answer": "the cell of `{}`", "question": "the question `{}`"}


class Merged(NamedTuple):
    """The student's file with an update taken in."""

    data: bytes
    held_back: list[str]
    """The parts whose new version was not taken in, as it would have disturbed the student's."""


@dataclass(frozen=True)
class _Part:
    text: str
    gap: str = ""
    """The blank lines after it."""
    cell: dict[str, Any] = field(default_factory=dict)


_Parts = dict[str, _Part]


class _Edit(NamedTuple):
    start: int
    stop: int
    lines: tuple[str, ...]

    def includes(self, other: "_Edit") -> bool:
        """As when the fix was typed in already, or an update was cut short."""
        size = len(other.lines)
        heads = self.start == other.start and self.lines[:size] == other.lines
        tails = self.stop == other.stop and self.lines[-size:] == other.lines
        return self.start <= other.start <= other.stop <= self.stop and (heads or tails)


def merge(path: str, old: bytes, mine: bytes, new: bytes) -> Merged | None:
    """Bring the changes from `old` to `new` into `mine`. None if that cannot be done safely."""
    try:
        texts = [clean(data.decode("utf-8-sig")) for data in (old, mine, new)]
        if path.endswith(".ipynb"):
            text, held_back = _merge_notebooks(*map(read_notebook, (old, mine, new)))
        else:
            text, held_back = _merge_files(texts, code=path.endswith(".py"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None  # The student's file is not text, or not a notebook.
    if text == texts[1]:
        return Merged(mine, held_back)
    if path.endswith(".py") and _parse(texts[1]) and not _parse(text):
        return None
    text = text.replace("\n", "\r\n") if b"\r\n" in mine else text
    return Merged(text.encode(errors="backslashreplace"), held_back)


def alters(path: str, old: bytes, mine: bytes, new: bytes) -> bool:
    """Whether the changes from `old` to `new` are still to be made in `mine`."""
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
        {key: part.text for key, part in _cells(read_notebook(data), {}).items()}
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
        lines = ndiff(was.split("\n"), now.split("\n"))
        sections.append(
            f"In {names[-1]}, the staff took out each line with - and put in each line with +\n\n"
            + "".join(f"{line}\n" for line in lines if not line.startswith("?"))
        )
    return names, "\n\n".join(sections).encode()


def _merge_files(texts: list[str], code: bool) -> tuple[str, list[str]]:
    old, mine, new = (_cut(text, code) for text in texts)
    merged, held_back = _merge_parts(old, mine, new, code)
    keys, pieces = list(merged), []
    followers = dict(pairwise([*mine, None]))
    for key, follower in pairwise([*keys, None]):
        assert key is not None
        if followers.get(key, key) == follower:
            gap = mine[key].gap
        else:
            gap = "\n" if follower is None else "\n\n\n" if code else "\n\n"
        pieces.append(merged[key] + gap if merged[key] else "")
    return "".join(pieces), held_back


def _cut(text: str, code: bool) -> _Parts:
    """By scanning and not by parsing, as work in progress need not be valid Python."""
    starts = [(_TOP, 0)]
    if code:
        offsets = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))
        starts += [(it.name, offsets[it.top]) for it in definitions(mask(text))]
    else:
        starts += [(found[1], found.start()) for found in _QUESTION.finditer(text)]
    parts = []
    for (name, begin), (_, end) in pairwise([*starts, ("", len(text))]):
        body = text[begin:end].rstrip("\n")
        parts.append((name, _Part(body, text[begin + len(body) : end])))
    return _keyed(parts)


def _keyed(parts: Iterable[tuple[str, _Part]]) -> _Parts:
    seen, keyed = Counter[str](), {}
    for name, part in parts:
        seen[name] += 1
        keyed[name if seen[name] == 1 else f"{name} ({seen[name]})"] = part
    return keyed


def _merge_notebooks(*notebooks: Notebook) -> tuple[str, list[str]]:
    old, new = (_cells(notebooks[index], {}) for index in (0, 2))
    mine = _cells(notebooks[1], new | old)
    merged, held_back = _merge_parts(old, mine, new, code=True)
    if [it for it in old if it in new] != [it for it in new if it in old]:
        merged = _reordered(merged, mine, new)
    cells = []
    for key, text in merged.items():
        cell = dict((mine.get(key) or new[key]).cell)
        if key not in mine or text != mine[key].text:
            cell["source"] = text.splitlines(keepends=True)
        if key in new and key not in held_back:
            fresh = new[key].cell
            cell["metadata"] = cell.get("metadata", {}) | fresh["metadata"]
            if "attachments" in fresh and cell["cell_type"] != "code":
                cell["attachments"] = cell.get("attachments", {}) | fresh["attachments"]
        if notebooks[1].raw.get("nbformat_minor", 5) < 5:
            cell.pop("id", None)  # Colab saves in a format that has no ids.
        cells.append(cell)
    notebook = notebooks[1].raw | {"cells": cells}
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n", held_back


def _reordered(merged: dict[str, str], mine: _Parts, new: _Parts) -> dict[str, str]:
    """In the new release's order. A student's own cell stays below the cell that it followed."""
    places = {key: place for place, key in enumerate(new)}
    place = -1
    for key in mine:
        place = places.setdefault(key, place)
    return dict(sorted(merged.items(), key=lambda item: (places[item[0]], item[0] not in new)))


def _cells(notebook: Notebook, released: _Parts) -> _Parts:
    """Cells by their ids. One that has lost its id is known by its text, or by what it defines."""
    by_text = {part.text: key for key, part in released.items()}
    by_name = {name: key for key, part in released.items() if (name := _defined(part))}
    parts = []
    for cell in notebook.cells:
        part = _Part("".join(cell.raw["source"]), cell=dict(cell.raw))
        tags = cell.grade_id, cell.raw.get("id")
        ids = [str(it) for it in tags if it and (it in released or not released)]
        parts.append((ids[0] if ids else None, part))
    claimed = {key for key, _ in parts}

    def guess(part: _Part) -> str:
        key = by_text.get(part.text) or by_name.get(_defined(part))
        return key if key and key not in claimed else "own cell"

    return _keyed((key or guess(part), part) for key, part in parts)


def _defined(part: _Part) -> str:
    code = part.text if part.cell["cell_type"] == "code" else ""
    return next((it.name for it in definitions(mask(code))), "")


def _merge_parts(
    old: _Parts, mine: _Parts, new: _Parts, code: bool
) -> tuple[dict[str, str], list[str]]:
    """The text of each part in order, and the parts that were held back."""
    own_words = {key: _own_words(old.get(key), part) for key, part in mine.items()}
    needed = set[str]().union(*own_words.values())
    needed -= {name for part in new.values() for name in _names(part.text)}
    # A new part goes in front of the one that follows it, so it never splits a long answer.
    arrivals: dict[str | None, list[str]] = {}
    follower = None
    for key in reversed(new):
        if key in mine:
            follower = key
        elif key not in old:
            arrivals.setdefault(follower, []).insert(0, key)
    merged: dict[str, str] = {}
    held_back = [
        key for key in new if key not in mine and key in old and old[key].text != new[key].text
    ]
    for key, part in mine.items():
        merged |= {it: new[it].text for it in arrivals.get(key, ())}
        before, after = (parts[key].text if key in parts else None for parts in (old, new))
        if after in (before, part.text):
            merged[key] = part.text
        elif before is None or (code and _takes_away(before, after or "", own_words[key], needed)):
            merged[key] = part.text
            held_back.append(key)
        elif after is None and part.text == before:
            continue
        elif after is not None and (text := _merge_lines(before, part.text, after)) is not None:
            merged[key] = text
        else:
            merged[key] = part.text
            held_back.append(key)
    return merged | {it: new[it].text for it in arrivals.get(None, ())}, held_back


def _own_words(old: _Part | None, mine: _Part) -> set[str]:
    lines = set(mine.text.split("\n")) - set(old.text.split("\n") if old else ())
    return set(re.findall(r"\w+", "\n".join(lines)))


def _takes_away(before: str, after: str, used_inside: set[str], used_anywhere: set[str]) -> bool:
    """Whether the change drops an argument, import or helper that the student's lines use."""
    lost = _names(before, nested=True) - _names(after, nested=True)
    return bool(lost & used_inside or _names(before) & used_anywhere)


def _parse(text: str) -> ast.Module | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.parse(text)
    return None


def _names(text: str, nested: bool = False) -> set[str]:
    tree = _parse(text)
    return set(bound_names(tree, nested=nested)) if tree else set()


def _merge_lines(old: str, mine: str, new: str) -> str | None:
    """None if both sides changed the same lines."""
    if mine == old:
        return new
    if mine.count("\n") > MAX_PART_LINES:
        return None
    lines = old.split("\n")
    own, fixes = (_edits(lines, text.split("\n")) for text in (mine, new))
    edits = sorted([*own, *(fix for fix in fixes if not any(it.includes(fix) for it in own))])
    for first, second in pairwise(edits):
        both_insert = first.start == second.stop
        imports = all(map(_IMPORT.match, first.lines + second.lines))
        if second.start < first.stop or (both_insert and not imports):
            return None
    for edit in reversed(edits):
        lines[edit.start : edit.stop] = edit.lines
    return "\n".join(lines)


def _edits(old: list[str], new: list[str]) -> list[_Edit]:
    before, after = ([line.rstrip() for line in lines] for lines in (old, new))
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [_Edit(i, j, tuple(new[k:n])) for kind, i, j, k, n in changes if kind != "equal"]
