"""What the gradebook takes in and keeps."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

from grader.intake import Files
from grader.results import Result


class Student(NamedTuple):
    """Someone who is on the roster, or has handed in."""

    id: str
    name: str
    """Empty if none is known."""
    enrolled: bool
    """On the roster. Anyone else goes by the name under which their work came in."""
    details: dict[str, str]
    """What is known of: email, login, github, canvas, sis, section, first, last."""


@dataclass(frozen=True)
class Handin:
    """One submission, as a source gives it."""

    student: str
    """The sender: the name it came under, which is matched against the roster."""
    files: Files
    time: datetime | None = None
    trusted: bool = False
    """The time comes from a clock that the student cannot set."""
    flagged_late: bool | None = None
    """The verdict of a source that gives no time."""
    reference: str = ""
    """What the source calls this version, such as a commit."""
    clues: dict[str, str] = field(default_factory=dict)
    """What else the source knows of the sender: name, email, login, github, sis, its id in
    `canvas` or `moodle`, and `namesake` if the name alone is no proof."""


class Attempt(NamedTuple):
    """A stored `Handin`. Times are seconds since 1970."""

    id: int
    assignment: str
    sender: str
    files: str
    """The digest under which its files are kept."""
    collected: float
    time: float | None
    trusted: bool
    flagged_late: bool | None
    flagged_against: float | None
    """The set's deadline when the flag was read."""
    reference: str


@dataclass(frozen=True)
class StoredResult:
    """A result as the gradebook keeps it."""

    stale: bool
    """Something that decides results has changed since."""
    scores: dict[str, float]
    written: dict[str, str]
    record: str
    """The `Result` as JSON. It is large, so it is parsed only on demand."""

    @cached_property
    def result(self) -> Result:
        return Result.from_json(json.loads(self.record))


Kind = Literal["extension", "excusal", "override", "time", "discard"]


class Change(NamedTuple):
    """A decision by staff. With the value None, it withdraws the one before.

    | kind      | item                                     | value             |
    | extension | `days` or `until`                        | days, or a time   |
    | excusal   |                                          | 1                 |
    | override  | an exercise, a question, or empty: total | points            |
    | time      | an attempt's id                          | when it came in   |
    | discard   | an attempt's id                          | 1                 |
    """

    kind: Kind
    item: str
    value: float | None
    reason: str
    author: str
    time: float
