"""How late an attempt is. Where that is not known, the student has the benefit of the doubt."""

import math
from datetime import timedelta
from typing import NamedTuple

from grader.course import ProblemSet
from grader.course.model import LatePolicy
from grader.gradebook.records import Attempt, Change

DAY = 24 * 60 * 60

UNKNOWN = "no time is known, and it was collected after the deadline; taken as on time"
CLAIMED = "its time is only the student's claim, and it was collected after the deadline"
FLAGGED = "flagged late, with no time; taken as 1 day late"
FLAGGED_BEFORE = "flagged late, with no time, and the deadline is now later"
NO_DEADLINE = "flagged late, but course.toml sets no deadline; no penalty"


class Lateness(NamedTuple):
    """How late an attempt is, and what that costs. Each day begun counts."""

    days: int = 0
    percent: float = 0
    doubt: str = ""
    """For staff: why `days` may be too few."""


def deadline(problem_set: ProblemSet, extension: Change | None) -> float | None:
    """One student's deadline. An extension never brings it forward."""
    due = problem_set.due
    if due is None:
        return None
    if extension is None or extension.value is None:
        return due.timestamp()
    if extension.item == "days":
        return (due + timedelta(days=extension.value)).timestamp()
    return max(due.timestamp(), extension.value)


def lateness(
    attempt: Attempt, own_deadline: float | None, problem_set: ProblemSet, policy: LatePolicy
) -> Lateness:
    if own_deadline is None or problem_set.due is None:
        return Lateness(doubt=NO_DEADLINE if attempt.flagged_late else "")
    in_time = not lateness_at(attempt.collected, own_deadline, policy).days
    if attempt.time is not None:
        late = lateness_at(attempt.moment, own_deadline, policy)
        return late if attempt.trusted or in_time else late._replace(doubt=CLAIMED)
    if in_time or attempt.flagged_late == 0:
        return Lateness()
    if not attempt.flagged_late:
        return Lateness(doubt=UNKNOWN)
    if own_deadline > (attempt.flagged_against or problem_set.due.timestamp()):
        costs = policy.percent_per_day or policy.cutoff_days is not None
        return Lateness(doubt=FLAGGED_BEFORE if costs else "")
    return _late_by(1, policy)._replace(doubt=FLAGGED)


def lateness_at(time: float, own_deadline: float | None, policy: LatePolicy) -> Lateness:
    # Whole seconds, as people read a clock: 23:59:59.5 meets a deadline of 23:59:59.
    if own_deadline is None or math.floor(time) <= own_deadline + 60 * policy.grace_minutes:
        return Lateness()
    return _late_by(math.floor(time) - own_deadline, policy)


def _late_by(seconds: float, policy: LatePolicy) -> Lateness:
    days = math.ceil(seconds / DAY)
    if policy.cutoff_days is not None and seconds > policy.cutoff_days * DAY:
        return Lateness(days, 100)
    return Lateness(days, min(100, days * policy.percent_per_day))


def contenders(
    timed: list[tuple[Attempt, Lateness]], policy: LatePolicy
) -> list[tuple[Attempt, Lateness]]:
    """Of a student's attempts, oldest first, those among which the best counts.

    Work that is surely on time replaces all before it. What is late, or may be, only competes.
    """
    if policy.counts == "last":
        return ([pair for pair in timed if pair[1].percent < 100] or timed)[-1:]
    sure = [index for index, (_, late) in enumerate(timed) if not late.days and not late.doubt]
    return timed[max(sure, default=0) :]
