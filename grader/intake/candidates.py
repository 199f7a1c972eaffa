"""The files that could be a student's answer to a set, and the rule that picks among them."""

from dataclasses import dataclass, field

from grader.course import ProblemSet
from grader.intake.names import is_named, parse_name
from grader.intake.notebook import Cell, module_code, read_cells
from grader.intake.python_text import Progress, Starter, decode, definitions, mask

RULE = "most exercises answered, then the proper name, then the highest copy number"


@dataclass(frozen=True)
class Candidate:
    path: str
    text: str
    masked: str
    defined: frozenset[str]
    progress: dict[str, Progress]
    """Of each of the set's exercises that is defined."""
    cells: list[Cell] | None = None
    stranded: dict[str, int] = field(default_factory=dict)

    @property
    def is_notebook(self) -> bool:
        return self.cells is not None

    @property
    def touched(self) -> bool:
        return any(self.progress.values())


def load_candidate(path: str, data: bytes, problem_set: ProblemSet, starter: Starter) -> Candidate:
    cells = None
    stranded: dict[str, int] = {}
    # A notebook that was renamed to `.py` is still a notebook.
    if parse_name(path).kind == "ipynb" or (data.startswith(b"{") and b'"cells"' in data):
        cells = read_cells(data)
        text, masked, stranded = module_code(cells, problem_set, starter)
    else:
        text = decode(data)
        masked = mask(text)
    last = {definition.name: definition for definition in definitions(masked)}
    progress = {
        name: last[name].progress(starter) for name in problem_set.exercises if name in last
    }
    return Candidate(path, text, masked, frozenset(last), progress, cells, stranded)


def work_done(progress: list[Progress]) -> tuple[int, int]:
    return progress.count(Progress.ANSWERED), progress.count(Progress.STARTED)


def name_rank(path: str, proper: str) -> tuple[bool, int, int, bool]:
    """Higher is better. Browsers and course sites give the later copy the higher number."""
    named = is_named(path, proper)
    exact = path.rpartition("/")[2] == proper
    return named, -path.count("/"), parse_name(path).copy if named and not exact else 0, exact
