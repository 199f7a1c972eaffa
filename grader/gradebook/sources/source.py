"""What a source is asked for, and what it gives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from grader.course import ProblemSet
from grader.gradebook.book import Gradebook
from grader.gradebook.records import Handin
from grader.intake import Files, from_contents, wanted
from grader.intake.entries import MB, READ_ERRORS, Entry, Unreadable, tidy
from grader.intake.names import listed

_MAX_BYTES = 256 * MB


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


def from_entries(entries: Iterable[Entry]) -> Files:
    """One student's files, out of an archive or a repository."""
    contents: dict[str, bytes] = {}
    left_out: dict[str, list[str]] = {}
    room = _MAX_BYTES
    try:
        smallest_first = sorted(tidy(entries), key=lambda entry: entry.size)
    except Unreadable as cause:
        return Files(refusal=f"The submission was not read: {cause}")
    for path, size, open_entry in smallest_first:
        try:
            if not wanted(path, size) or size > room:
                raise Unreadable("it is too large. Hand in only the work.")
            room -= size
            with open_entry() as file:
                contents[path] = file.read(size)
        except Unreadable as cause:
            left_out.setdefault(str(cause), []).append(path)
        except READ_ERRORS:
            left_out.setdefault("it is damaged or cannot be read.", []).append(path)
    notes = [f"Left out {listed(paths)}: {cause}" for cause, paths in left_out.items()]
    return noted(from_contents(contents), *notes)


def noted(files: Files, *notes: str) -> Files:
    return replace(files, notes=(*files.notes, *notes))
