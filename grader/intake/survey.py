"""Find the files that could be a student's answer to a set, by name or by what they define."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from grader.course import ProblemSet
from grader.intake.entries import MB, Unreadable
from grader.intake.files import ALLOWANCES
from grader.intake.helpers import from_course
from grader.intake.names import is_named, parse_name, shown
from grader.intake.notebook import Cell, module_code, read_cells
from grader.intake.python_text import Progress, Starter, decode, definitions, imported, mask


@dataclass(frozen=True)
class Candidate:
    path: str
    text: str
    masked: str
    defined: frozenset[str]
    progress: dict[str, Progress]
    """Of each of the set's exercises that is defined."""
    cells: list[Cell] | None
    stranded: dict[str, int]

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
    candidates: list[Candidate] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """What is wrong with each file that looks like the work and cannot be read."""
    misplaced: dict[str, str] = field(default_factory=dict)
    """For each file that is work for another set, the name of that set."""


def named_for(path: str, problem_set: ProblemSet) -> bool:
    return any(is_named(path, name) for name in (*problem_set.modules, problem_set.notebook_file))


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
        except Unreadable as cause:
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
    cells = None
    # A notebook that was renamed to `.py` is still a notebook.
    if parse_name(path).kind == "ipynb" or (data.startswith(b"{") and b'"cells"' in data):
        cells = read_cells(data)
        text, masked, found, stranded = module_code(cells, ours, starter)
    else:
        text, stranded = decode(data), {}
        masked = mask(text)
        found = {definition.name: definition for definition in definitions(masked)}
    progress = {name: found[name].progress(starter) for name in ours.exercises if name in found}
    return Candidate(path, text, masked, frozenset(found), progress, cells, stranded)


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
