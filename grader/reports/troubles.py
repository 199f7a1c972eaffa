"""What went wrong in an exercise, in terms that hold across exercises and students."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from grader.results import ExerciseResult, Outcome

_RAISED = re.compile(r"^ *raised (.*)", re.MULTILINE)
_PLACE = re.compile(r"^ +at (.*)", re.MULTILINE)
_NUMBER = re.compile(r"\b\d[\d.]*")


class Trouble(NamedTuple):
    """Results that have an equal trouble went wrong in the same way."""

    kind: Literal["mistake", "crash", "cause", "limit", "answer"]
    key: str


def crash(result: ExerciseResult) -> str:
    """The line of its feedback that names the error, if it ended in one."""
    if result.outcome is not Outcome.ERROR:
        return ""
    if raised := _RAISED.findall(result.feedback):
        return str(raised[-1])
    return result.feedback.partition("\n")[0]


def crash_place(result: ExerciseResult) -> str:
    return "".join(_PLACE.findall(result.feedback)[-1:]) if crash(result) else ""


def troubles(result: ExerciseResult) -> Iterator[Trouble]:
    """Each way to tell what went wrong, the most telling first."""
    if result.mistake:
        yield Trouble("mistake", result.mistake)
    if error := crash(result):
        # The sizes and indices in a message differ from one check to the next.
        yield Trouble("crash", _NUMBER.sub("0", error))
    if result.cause:
        yield Trouble("cause", result.cause.text)
    if result.outcome is Outcome.LIMIT:
        yield Trouble("limit", result.name)
    if result.outcome is Outcome.WRONG and result.fingerprint:
        yield Trouble("answer", f"{result.name} {result.fingerprint}")
