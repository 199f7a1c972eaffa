"""What the gradebook takes in and keeps."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

from grader.intake import Files
from grader.results import Result, tidy

Doubt = Literal["", "worksheet", "repeated", "zone", "rival", "draft"]
"""Why an attempt's record may mislead. `grades.py` has the words for each."""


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
    sequence: int | None = None
    """From a source that gives no time: a number that is higher for later work."""
    timed_apart: bool = False
    """The time comes from a second download, which may be older or newer than the files."""
    doubt: Doubt = ""
    reply_to: str = ""
    """The name under which the LMS takes feedback on it."""


class Attempt(NamedTuple):
    """A stored `Handin`. Times are seconds since 1970."""

    id: int
    assignment: str
    sender: str
    files: str
    """The digest under which its files are kept, or those that `attempts.versions` has joined."""
    collected: float
    time: float | None
    trusted: bool
    flagged_late: bool | None
    flagged_against: float | None
    """The set's deadline when the flag was read."""
    reference: str
    sequence: int | None = None
    doubt: Doubt = ""
    has_code: bool | None = None
    """None until it matters, which is once the student has another attempt."""
    reply_to: str = ""

    @property
    def moment(self) -> float:
        """When it came in, by the best evidence. No claim is later than its collection."""
        if self.time is None:
            return self.collected
        return self.time if self.trusted else min(self.time, self.collected)


class Team(NamedTuple):
    """Students who hand in one set together."""

    name: str
    members: tuple[str, ...]


@dataclass(frozen=True)
class StoredResult:
    """A result as the gradebook keeps it."""

    stale: bool
    """Something in the course that decides results has changed since."""
    scores: dict[str, float]
    written: dict[str, str]
    record: str
    """The `Result` as JSON. It is large, so it is parsed only on demand."""
    missing_libraries: tuple[str, ...] = ()
    """What the work imports and the grading machine lacked, if it lost any points."""

    @property
    def score(self) -> float:
        return tidy(sum(self.scores.values()))

    @cached_property
    def result(self) -> Result:
        return Result.from_json(json.loads(self.record))


Kind = Literal["extension", "excusal", "override", "time", "discard", "acceptance"]
ABOUT_AN_ATTEMPT = ("time", "discard", "acceptance")


class Change(NamedTuple):
    """A decision by staff. With the value None, it withdraws the one before.

    | kind       | item                                     | value             |
    | extension  | `days` or `until`                        | days, or a time   |
    | excusal    |                                          | 1                 |
    | override   | an exercise, a question, or empty: total | points            |
    | time       | an attempt's id                          | when it came in   |
    | discard    | an attempt's id                          | 1                 |
    | acceptance | an attempt's id                          | 1                 |
    """

    kind: Kind
    item: str
    value: float | None
    reason: str
    author: str
    time: float
    out_of: float | None = None
    """For an override: the maximum when it was given."""
