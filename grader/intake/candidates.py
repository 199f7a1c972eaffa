"""Find the files that could be a student's answer to a set, by name or by what they define."""

import codecs
import re
import tokenize
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from io import BytesIO
from itertools import pairwise

from grader.course import ProblemSet
from grader.intake.entries import MB, Unreadable
from grader.intake.files import ALLOWANCES
from grader.intake.names import is_named, parse_name, shown
from grader.source.notebook import BadNotebook, Cell, plain_python, read_notebook
from grader.source.scan import CELL_HEADER, CELL_PATTERN, Span, clean, definitions, imported, mask

MAX_CODE = 1 * MB

_INDENTED_DEFINITION = re.compile(r"^([ \t]*)(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
_STUB = "raise NotImplementedError"
_RETURN = re.compile(r"\b(?:return|yield)\b")
_FILLER = {'""', 'r""', "pass", "...", "return", "return None"}
_SAVE_AS_UTF8 = "Save it as plain text in UTF-8."

Starter = Mapping[str, frozenset[str]]
"""The lines that each exercise is handed out with."""


class Progress(IntEnum):
    """How far a student has come with one exercise."""

    UNTOUCHED = 0
    STARTED = 1
    ANSWERED = 2


def progress_of(definition: Span, starter: Starter) -> Progress:
    body, given = definition.body, starter.get(definition.name, frozenset())
    own = [it for it in body if it not in _FILLER and it not in given and not it.startswith(_STUB)]
    if not own:
        return Progress.UNTOUCHED
    unfinished = any(it.startswith(_STUB) for it in body) and not any(map(_RETURN.search, own))
    return Progress.STARTED if unfinished else Progress.ANSWERED


@dataclass(frozen=True)
class Candidate:
    """A module or notebook that may be the work."""

    path: str
    text: str
    masked: str
    defined: frozenset[str]
    progress: dict[str, Progress]
    """Of each of the set's exercises that is defined."""
    cells: list[Cell] | None
    stranded: dict[str, int]
    """For each exercise that is answered in a cell that does not run, the number of that cell."""

    @property
    def is_notebook(self) -> bool:
        return self.cells is not None

    @property
    def touched(self) -> bool:
        return any(self.progress.values())

    @property
    def folder(self) -> str:
        return self.path[: self.path.rfind("/") + 1]

    @cached_property
    def imports(self) -> set[str]:
        """The paths that its imports would name beside it."""
        return {f"{self.folder}{name}.py" for name in imported(self.masked)}


@dataclass
class Survey:
    """What a hand-in holds for one set."""

    candidates: list[Candidate] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """What is wrong with each file that looks like the work and cannot be read."""
    misplaced: dict[str, str] = field(default_factory=dict)
    """For each file that is work for another set, the name of that set."""


def named_for(path: str, problem_set: ProblemSet) -> bool:
    return any(is_named(path, name) for name in (*problem_set.modules, problem_set.notebook_file))


def from_course(path: str, problem_set: ProblemSet) -> bool:
    """Whether the course's own copy of this file is the only one that counts."""
    *folders, name = path.split("/")
    return (
        name == "conftest.py"
        or name.startswith("test_")
        or "checks" in folders
        or any(f"/{path}/".find(f"/{given}/") >= 0 for given in problem_set.given)
    )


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


def survey(
    contents: dict[str, bytes], ours: ProblemSet, others: list[ProblemSet], starter: Starter
) -> Survey:
    paths = [path for path, data in contents.items() if _may_hold_code(path, len(data), ours)]
    named = {path for path in paths if named_for(path, ours) or _is_module_as_text(path, ours)}
    if named:
        paths = [it for it in paths if it in named or not any(named_for(it, o) for o in others)]
    found = Survey()
    for path in paths:
        try:
            candidate = _load(path, contents[path], ours, starter)
        except (Unreadable, BadNotebook) as cause:
            mentions = any(f"def {name}".encode() in contents[path] for name in ours.exercises)
            if path in named or mentions or len(paths) == 1:
                found.unreadable.append(f"{shown(path)} cannot be read: {cause}")
            continue
        owner = _owner(candidate, ours, others)
        if owner is not ours:
            found.misplaced[path] = owner.name
        elif path in named or candidate.progress or candidate.stranded:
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


def _load(path: str, data: bytes, ours: ProblemSet, starter: Starter) -> Candidate:
    # A notebook that was renamed to `.py` is still a notebook.
    if parse_name(path).kind == "ipynb" or (data.startswith(b"{") and b'"cells"' in data):
        return from_cells(path, read_notebook(data).cells, ours, starter)
    masked = mask(text := decode(data))
    found = {it.name: it for it in definitions(masked)}
    progress = {name: progress_of(found[name], starter) for name in ours.exercises if name in found}
    return Candidate(path, text, masked, frozenset(found), progress, None, {})


def from_cells(path: str, cells: list[Cell], ours: ProblemSet, starter: Starter) -> Candidate:
    """The code cells as one module, without the stubs that were left below better answers."""
    if sum(len(cell.source) for cell in cells if cell.kind == "code") > MAX_CODE:
        raise Unreadable(f"it has over {MAX_CODE // MB} MB of code. Move data out of its cells.")
    text, stranded = "", dict[str, int]()
    for number, cell in enumerate(cells, 1):
        code = plain_python(cell.source, ours.modules) if cell.kind == "code" else None
        if code is None:
            stranded |= dict.fromkeys(_answers_in_prose(cell.source, ours, starter), number)
        else:
            code = CELL_PATTERN.sub(r"\g<0>.", code) if "# %%" in code else code
            text += f"{CELL_HEADER.format(number)}\n{code}\n"
    masked, lines = mask(text), text.split("\n")
    defined, best = set(), dict[str, Progress]()
    for found in definitions(masked):
        defined.add(found.name)
        if found.name in ours.exercises:
            if (progress := progress_of(found, starter)) >= best.get(found.name, progress):
                best[found.name] = progress
                continue
            for index in range(found.top, found.lines.stop):
                lines[index] = lines[index] if CELL_PATTERN.match(lines[index]) else ""
    return Candidate(path, "\n".join(lines), masked, frozenset(defined), best, cells, stranded)


def _answers_in_prose(source: str, ours: ProblemSet, starter: Starter) -> list[str]:
    if "def " not in source and "class " not in source:
        return []
    text, answered = source[:MAX_CODE], []
    starts = [it for it in _INDENTED_DEFINITION.finditer(text) if it[2] in ours.exercises]
    for found, following in pairwise([*starts, None]):
        assert found
        code = text[found.end(1) : following.start() if following else None]
        if progress_of(next(definitions(mask(code.replace(f"\n{found[1]}", "\n")))), starter):
            answered.append(found[2])
    return answered


def _owner(candidate: Candidate, ours: ProblemSet, others: list[ProblemSet]) -> ProblemSet:
    """The set that the file is work for. One set's exercise may be a helper in another."""
    shared = {name for other in others for name in other.exercises}
    if candidate.progress.keys() - shared and not any(named_for(candidate.path, o) for o in others):
        return ours

    def likeness(problem_set: ProblemSet) -> tuple[float, bool]:
        share = len(candidate.defined & problem_set.exercises.keys()) / len(problem_set.exercises)
        return share, named_for(candidate.path, problem_set)

    return max([ours, *others], key=likeness)


def _with_imported(candidate: Candidate, extras: dict[str, Candidate]) -> Candidate:
    """Answers that the properly named file imports count as its own."""
    progress = candidate.progress
    for path in sorted(candidate.imports & extras.keys()):
        progress = extras[path].progress | progress
    return replace(candidate, progress=progress)
