"""What a source is asked for, and what it gives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from grader.course import ProblemSet
from grader.gradebook.book import Gradebook
from grader.gradebook.records import Handin
from grader.intake import Files


@dataclass(frozen=True)
class Request:
    book: Gradebook
    problem_set: ProblemSet
    tell: Callable[[str], None]
    """Takes what staff should know, such as what was passed over."""
    worksheet: Path | None = None
    """Moodle's, for a Moodle download."""
    plain: bool = False
    """Take each entry as one student, whatever the names look like."""
    commits: bool = True
    """Read git clones by their commits, and not by the files on disk."""


class Source(NamedTuple):
    kind: str
    """As in "Read as ..."."""
    size: int
    """About how many hand-ins there are."""
    handins: Iterable[Handin]


def mostly(verdicts: Iterable[object]) -> bool:
    """One student's odd file must not decide how the whole class is read."""
    votes = [bool(verdict) for verdict in verdicts]
    return 2 * sum(votes) > len(votes)


def noted(files: Files, *notes: str) -> Files:
    return replace(files, notes=(*files.notes, *notes))
