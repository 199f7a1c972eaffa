"""Find the files that could be a student's answer to a set, by name or by what they define."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from grader.course import ProblemSet
from grader.intake.files import ALLOWANCES, MB, Unreadable, path_parts
from grader.intake.names import folder_of, is_named, parse_name, shown
from grader.intake.starter import NumberedCell, Progress, Starter
from grader.source import scan
from grader.source.notebook import (
    BadNotebook,
    Cell,
    plain_python,
    read_notebook,
    scripts_run,
    written_file,
)

MAX_CODE = 1 * MB

_SAVE_AS_UTF8 = "Save it as plain text in UTF-8."
_TEST_FILE = re.compile(r"(?:^|/)(?:conftest\.py$|test_[^/]*$|checks/)")


@dataclass(frozen=True)
class Candidate:
    """A module or notebook that may be the work."""

    path: str
    text: str
    masked: str
    is_notebook: bool = False
    written: dict[str, str] = field(default_factory=dict)
    """The files that its `%%writefile` cells make."""
    stranded: dict[str, int] = field(default_factory=dict)
    """For each exercise that is answered in a cell that does not run, the number of that cell."""
    ends: dict[object, int] = field(default_factory=dict)
    """By a released cell's id, the first line of `text` below that cell."""
    defined: frozenset[str] = frozenset()
    progress: dict[str, Progress] = field(default_factory=dict)
    """Of each of the set's exercises that is defined."""
    touched: bool = False

    @cached_property
    def imports(self) -> set[str]:
        """The paths beside it that it imports or runs."""
        files = [*(f"{name}.py" for name in scan.imported(self.masked)), *scripts_run(self.text)]
        return {folder_of(self.path) + file for file in files}


@dataclass
class Survey:
    """What a hand-in holds for one set."""

    candidates: list[Candidate] = field(default_factory=list)
    notebooks: dict[str, list[Cell]] = field(default_factory=dict)
    """Every notebook that is not another set's, whether or not it has code."""
    unreadable: list[str] = field(default_factory=list)
    """What is wrong with each file that looks like the work and cannot be read."""
    misplaced: dict[str, str] = field(default_factory=dict)
    """For each file that is work for another set, the name of that set."""


def named_for(path: str, problem_set: ProblemSet) -> bool:
    return any(is_named(path, name) for name in (*problem_set.modules, problem_set.notebook_file))


def from_course(path: str, problem_set: ProblemSet) -> bool:
    """Whether it is a given file or a test, and so never an answer."""
    if any(f"/{path}".endswith(f"/{module}") for module in problem_set.modules):
        return False
    is_test = _TEST_FILE.search(path) and not named_for(path, problem_set)
    return bool(is_test) or any(f"/{given}/" in f"/{path}/" for given in problem_set.given)


def decode(data: bytes) -> str:
    data = data.rstrip(b"\0")  # Left by an editor that crashed as it saved.
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data:
        raise Unreadable(f"it is UTF-16 or not text, which Python cannot run. {_SAVE_AS_UTF8}")
    try:
        return scan.decode(data)
    except LookupError:
        cause = "its first two lines name an encoding that cannot be used"
        raise Unreadable(f"{cause}. {_SAVE_AS_UTF8}") from None


def survey(contents: dict[str, bytes], starter: Starter) -> Survey:
    ours, others = starter.set, starter.others
    paths = [
        path
        for path, data in contents.items()
        if _may_hold_code(path, len(data), ours) and not starter.is_released(path)
    ]
    named = {path for path in paths if named_for(path, ours) or _is_module_as_text(path, ours)}
    if named:
        paths = [it for it in paths if it in named or not any(named_for(it, o) for o in others)]
    found = Survey()
    for path in paths:
        data, cells = contents[path], None
        try:
            # A notebook that was renamed to `.py` is still a notebook.
            if parse_name(path).kind == "ipynb" or (data.startswith(b"{") and b'"cells"' in data):
                cells = read_notebook(data).cells
            if cells is not None and (ours.notebooks or not starter.modules):
                found.notebooks[path] = cells
                continue
            candidate = (
                _from_text(path, decode(data), starter)
                if cells is None
                else _from_cells(path, cells, starter)
            )
        except (Unreadable, BadNotebook) as cause:
            mentions = any(f"def {name}".encode() in data for name in starter.tracked)
            if path in named or mentions or len(paths) == 1:
                found.unreadable.append(f"{shown(path)} cannot be read: {cause}")
            continue
        if (owner := _owner(candidate, starter)) is not ours:
            found.misplaced[path] = owner.name
            continue
        if cells is not None:
            found.notebooks[path] = cells
        # A script defines nothing to know it by.
        only_script = len(paths) == 1 and starter.modules and not starter.tracked
        if path in named or candidate.progress or candidate.stranded or only_script:
            found.candidates.append(candidate)
    extras = {it.path: it for it in found.candidates if it.path not in named}
    if extras:
        found.candidates = [
            _with_imported(it, extras) if it.path in named else it for it in found.candidates
        ]
    return found


def _may_hold_code(path: str, size: int, ours: ProblemSet) -> bool:
    if parse_name(path).kind in ("py", "ipynb"):
        return not from_course(path, ours)
    return _is_module_as_text(path, ours) and size <= ALLOWANCES["py"].each_mb * MB


def _is_module_as_text(path: str, ours: ProblemSet) -> bool:
    """Some mail and course sites take `.txt` and no `.py`."""
    return path.endswith(".txt") and any(is_named(f"{path[:-4]}.py", it) for it in ours.modules)


def _from_text(path: str, text: str, starter: Starter) -> Candidate:
    masked = scan.mask(text)
    last = {it.binds: it for it in starter.answers(masked)}
    progress = {name: starter.progress(last[name]) for name in starter.tracked if name in last}
    edited = starter.free_form and text.strip() not in ("", *map(str.strip, starter.texts.values()))
    touched = edited or any(progress.values())
    return Candidate(
        path, text, masked, defined=frozenset(last), progress=progress, touched=touched
    )


def _from_cells(path: str, cells: list[Cell], starter: Starter) -> Candidate:
    """The code cells as one module, without the stubs that were left below better answers."""
    notebook = as_module(path, numbered(cells), starter)
    lines, defined, best = notebook.text.split("\n"), set(), dict[str, Progress]()
    for found in starter.answers(notebook.masked):
        defined.add(name := found.binds)
        if name in starter.tracked:
            progress = starter.progress(found)
            if progress >= min(best.get(name, progress), Progress.CONSTANT):
                best[name] = progress
                continue
            for index in range(found.top, found.lines.stop):
                lines[index] = lines[index] if scan.CELL_PATTERN.match(lines[index]) else ""
    for file, code in notebook.written.items():
        best = (_from_text(file, code, starter).progress if file.endswith(".py") else {}) | best
    text, touched = "\n".join(lines), any(best.values())
    return replace(notebook, text=text, defined=frozenset(defined), progress=best, touched=touched)


def numbered(cells: list[Cell]) -> list[NumberedCell]:
    return [NumberedCell(number, cell) for number, cell in enumerate(cells, 1)]


def as_module(path: str, cells: list[NumberedCell], starter: Starter) -> Candidate:
    """What running a notebook from top to bottom would run and write."""
    if sum(len(it.cell.source) for it in cells if it.cell.kind == "code") > MAX_CODE:
        raise Unreadable(f"it has over {MAX_CODE // MB} MB of code. Move data out of its cells.")
    texts, line = [], 1
    ends, written, stranded = dict[object, int](), dict[str, str](), dict[str, int]()
    for number, cell, released, deleted in cells:
        role = released.role if released else None
        # As nbgrader does, take a locked cell from the release.
        locked = role in ("locked", "test", "task")
        source = released if released and locked else cell
        code = None
        if source.kind == "code" and (locked or not deleted):
            code = plain_python(source.source, starter.modules)
        if code is not None:
            code = "\n".join(_quiet_imports(code)) if role == "test" else code
            code = scan.CELL_PATTERN.sub(r"\g<0>.", code) if "# %%" in code else code
            if released and source.source == released.source:
                code += f"\n{scan.UNCHANGED_CELL}"
            texts.append(f"{scan.CELL_HEADER.format(number)}\n{code}\n")
            line += code.count("\n") + 2
        elif source.kind == "code" and (file := written_file(source.source)):
            made = "/".join(parts := path_parts(file.path))
            if parts and ".." not in parts:
                written[made] = (written.get(made, "") if file.append else "") + file.text
        elif not released:
            quoted = scan.definitions_in_prose(cell.source[:MAX_CODE], starter.by_name)
            stranded |= {it.name: number for it in quoted if starter.progress(it)}
        if released:
            ends[released.grade_id] = line
    text = "".join(texts)
    return Candidate(path, text, scan.mask(text), True, written, stranded, ends)


def _quiet_imports(test: str) -> Iterator[str]:
    """All that runs of a test cell: answers below it may count on its imports."""
    lines = test.split("\n")
    for span in scan.statements(scan.mask(test)):
        if span.code.startswith(("import ", "from ")) and ";" not in span.code:
            indented = (f" {lines[index]}" for index in span.lines)
            yield from ("try:", *indented, "except Exception: pass")


def _owner(candidate: Candidate, starter: Starter) -> ProblemSet:
    """The set that the file is work for. One set's exercise may be a helper in another."""
    ours, others = starter.set, starter.others
    shared = {name for other in others for name in other.exercises}
    if candidate.progress.keys() - shared and not any(named_for(candidate.path, o) for o in others):
        return ours

    def likeness(problem_set: ProblemSet) -> tuple[float, bool]:
        names = starter.tracked if problem_set is ours else problem_set.exercises
        share = len(candidate.defined & names.keys()) / (len(names) or 1)
        return share, named_for(candidate.path, problem_set)

    # A script has no exercise to be like, so only its name can speak for it.
    if starter.free_form and named_for(candidate.path, ours):
        return ours
    return max([ours, *others], key=likeness)


def _with_imported(candidate: Candidate, extras: dict[str, Candidate]) -> Candidate:
    """Answers that the properly named file imports count as its own."""
    progress = candidate.progress
    for path in sorted(candidate.imports & extras.keys()):
        progress = extras[path].progress | progress
    return replace(
        candidate, progress=progress, touched=candidate.touched or any(progress.values())
    )
