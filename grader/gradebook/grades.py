"""A grade, derived afresh from attempts, results, marks and staff changes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from grader.course import ProblemSet
from grader.gradebook.holds import Hold, holds
from grader.gradebook.lateness import Lateness
from grader.gradebook.marks import Answer
from grader.gradebook.records import Attempt, Change, StoredResult, Student, Team
from grader.results import Result, tidy

TOTAL = ""
"""The item of an override of the whole grade."""


@dataclass(frozen=True)
class Decisions:
    """The staff changes in force for one student and set."""

    extension: Change | None
    excusal: Change | None
    overrides: dict[str, Change]
    times: dict[int, float]
    discarded: set[int]
    accepted: set[int]


def in_force(changes: Iterable[Change]) -> Decisions:
    newest = {(it.kind, "" if it.kind == "extension" else it.item): it for it in changes}
    live = {key: change for key, change in newest.items() if change.value is not None}
    return Decisions(
        live.get(("extension", "")),
        live.get(("excusal", "")),
        {item: it for (kind, item), it in live.items() if kind == "override"},
        {int(item): it.value or 0 for (kind, item), it in live.items() if kind == "time"},
        {int(item) for kind, item in live if kind == "discard"},
        {int(item) for kind, item in live if kind == "acceptance"},
    )


@dataclass(frozen=True)
class Grade:
    """One student's grade in one set, and all that it rests on."""

    student: Student
    problem_set: ProblemSet
    decisions: Decisions
    deadline: float | None
    """This student's, in seconds since 1970."""
    attempts: tuple[Attempt, ...] = ()
    """Oldest first, without those discarded, and each as the work then stood."""
    attempt: Attempt | None = None
    """The one that counts. All that follows is about it."""
    lateness: Lateness = Lateness()
    stored: StoredResult | None = None
    answers: dict[str, Answer] = field(default_factory=dict)
    team: Team | None = None
    conflicts: tuple[Hold, ...] = ()
    """What holds it back whatever the attempt."""
    rivals: tuple["Grade", ...] = ()
    """The `candidates`, if there are several."""

    @property
    def candidates(self) -> tuple["Grade", ...]:
        """The grade by each attempt that could count."""
        return self.rivals or (self,)

    @property
    def ungraded(self) -> bool:
        """An attempt that could count has no result."""
        return any(it.attempt and not it.stored for it in self.candidates)

    @property
    def stale(self) -> bool:
        """An attempt that could count was graded before the checks or limits changed."""
        return any(it.stored and it.stored.stale for it in self.candidates)

    @property
    def result(self) -> Result | None:
        return self.stored.result if self.stored else None

    @property
    def excused(self) -> bool:
        return self.decisions.excusal is not None

    @property
    def overrides(self) -> dict[str, Change]:
        """By exercise or question, and under `TOTAL` for the whole grade."""
        return self.decisions.overrides

    @cached_property
    def scores(self) -> dict[str, float | None]:
        """Of each exercise and question, with overrides. None where it is not known yet."""
        graded = self.stored.scores if self.stored else {}
        scores = {name: graded.get(name) for name in self.problem_set.exercises}
        for name in self.problem_set.written:
            scores[name] = self.answers[name].points if self.attempt else None
        return scores | {name: it.value for name, it in self.overrides.items() if name in scores}

    @property
    def autograded(self) -> float:
        return self._sum(self.problem_set.exercises)

    @property
    def written(self) -> float:
        return self._sum(self.problem_set.written)

    def _sum(self, names: Iterable[str]) -> float:
        scores = self.scores
        return tidy(sum(scores[name] or 0 for name in names))

    @property
    def penalty(self) -> float:
        """Points lost for lateness. An override of the total is final, and loses none."""
        if self.total_is_set or not self.lateness.percent:
            return 0
        return tidy((self.autograded + self.written) * self.lateness.percent / 100)

    @property
    def total(self) -> float:
        """The points so far. It is the grade only if nothing is `missing`."""
        if self.total_is_set:
            return self.overrides[TOTAL].value or 0
        return tidy(self.autograded + self.written - self.penalty)

    @property
    def total_is_set(self) -> bool:
        return TOTAL in self.overrides

    @property
    def max_score(self) -> float:
        """Without bonus exercises, so `total` may be more."""
        return max_score(self.problem_set)

    def most(self, item: str) -> float | None:
        """The most that an override of `item` can give. None if the set has no such part."""
        parts = maximums(self.problem_set)
        return tidy(sum(parts.values())) if item == TOTAL else parts.get(item)

    @property
    def missing_libraries(self) -> tuple[str, ...]:
        """Those that may have cost points, unless staff have accepted that."""
        stored, exercises = self.stored, self.problem_set.exercises.items()
        if not (self.attempt and stored and stored.missing_libraries) or stored.stale:
            return ()
        lost = {name for name, it in exercises if stored.scores.get(name, 0) < it.points}
        settled = self.attempt.id in self.decisions.accepted or lost <= self.overrides.keys()
        return () if settled else stored.missing_libraries

    @property
    def unmarked(self) -> list[str]:
        """The questions that wait for a marker."""
        waiting = (name for name, answer in self.answers.items() if answer.points is None)
        return [name for name in waiting if name not in self.overrides]

    @cached_property
    def holds(self) -> tuple[Hold, ...]:
        return tuple(holds(self))

    @property
    def missing(self) -> tuple[str, ...]:
        """What keeps `total` from being final, in words."""
        return tuple(hold.cause for hold in self.holds)

    @property
    def final(self) -> float | None:
        """What an export gives. None if the student is excused, or the grade is held back."""
        return None if self.excused or self.holds else self.total


def max_score(problem_set: ProblemSet) -> float:
    return tidy(problem_set.code_points + sum(it.points for it in problem_set.written.values()))


def maximums(problem_set: ProblemSet) -> dict[str, float]:
    """The points of each exercise, and then of each question."""
    exercises = {name: it.points for name, it in problem_set.exercises.items()}
    return exercises | {name: tidy(it.points) for name, it in problem_set.written.items()}


def best(grades: list[Grade]) -> Grade:
    """Of one student's grades by attempt, oldest first, the one that counts.

    An unmarked answer is reckoned at full marks. So markers are shown an attempt only while it
    could be the best, and once the chosen one is all marked, no other can beat it.
    """

    def promise(grade: Grade) -> tuple[float, bool, float]:
        hoped = sum(grade.problem_set.written[name].points for name in grade.unmarked)
        kept = 1 - grade.lateness.percent / 100
        return round((grade.autograded + grade.written + hoped) * kept, 6), not hoped, kept

    return grades[0] if len(grades) == 1 else max(reversed(grades), key=promise)
