"""A grade, derived afresh from attempts, results, marks and staff changes.

One rule says what leaves the gradebook: a grade is final only while nothing holds it back.
A hold is work that is not done yet, or evidence that conflicts. Each names what settles it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from grader.course import ProblemSet
from grader.gradebook.lateness import FLAGGED_BEFORE, Lateness
from grader.gradebook.marks import Answer
from grader.gradebook.records import Attempt, Change, StoredResult, Student, Team
from grader.results import Result, tidy

TOTAL = ""
"""The item of an override of the whole grade."""

NO_SUBMISSION = "no submission"
NOT_GRADED = "not graded"

_SAY_WHEN = "`grade handed-in {set} STUDENT TIME`"
_CHOOSE = (
    "see `grade history STUDENT {set}`, and run `grade discard {set} ATTEMPT` on the wrong one"
)
_DOUBTS = {
    "worksheet": (
        "the files and the worksheet are from different downloads",
        f"download both again for `grade collect {{set}} ZIP --worksheet FILE`, or run {_SAY_WHEN}",
    ),
    "repeated": ("worksheets give the same files two times, and one is late", _CHOOSE),
    "zone": ("its time is in a zone that is not the course's", f"run {_SAY_WHEN}"),
    "rival": ("teammates handed in different code, with no times", _CHOOSE),
}


class Hold(NamedTuple):
    """Why a grade is not final. `cause` is fit for the student, and `mend` is for staff."""

    cause: str
    mend: str
    waiting: bool = False
    """Only work is outstanding, so the points so far mean something."""

    @property
    def conflict(self) -> bool:
        """It takes a decision by staff, and will not go away as the term's work is done."""
        return not self.waiting and self.cause not in (NO_SUBMISSION, NOT_GRADED)

    @property
    def in_words(self) -> str:
        return f"{self.cause} ({self.mend})"


TORN = Hold("in more than one team", "run `grade teams {set} FILE` with the right teams")
SAY_WHOSE = "run `grade assign`, `grade teams` or `grade discard` on the work that matches nobody"
CODE_ELSEWHERE = Hold("it holds no code, and some other work has no owner yet", SAY_WHOSE)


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
        name, found = self.problem_set.name, () if self.excused else _holds(self)
        return tuple(it._replace(mend=it.mend.replace("{set}", name)) for it in found)

    @property
    def missing(self) -> tuple[str, ...]:
        """What keeps `total` from being final, in words."""
        return tuple(hold.cause for hold in self.holds)

    @property
    def final(self) -> float | None:
        """What an export gives. None if the student is excused, or the grade is held back."""
        return None if self.excused or self.holds else self.total


def max_score(problem_set: ProblemSet) -> float:
    return tidy(problem_set.code_points + problem_set.written_points)


def maximums(problem_set: ProblemSet) -> dict[str, float]:
    """The points of each exercise, and then of each question."""
    exercises = {name: it.points for name, it in problem_set.exercises.items()}
    return exercises | {name: tidy(it.points) for name, it in problem_set.written.items()}


def best(grades: list[Grade]) -> Grade:
    """Of one student's grades by attempt, oldest first, the one that counts, with its rivals.

    An unmarked answer is reckoned at full marks. So markers are shown an attempt only while it
    could be the best, and once the chosen one is all marked, no other can beat it.
    """

    def promise(grade: Grade) -> tuple[float, bool, float]:
        hoped = sum(grade.problem_set.written[name].points for name in grade.unmarked)
        kept = 1 - grade.lateness.percent / 100
        return round((grade.autograded + grade.written + hoped) * kept, 6), not hoped, kept

    if len(grades) == 1:
        return grades[0]
    return replace(max(reversed(grades), key=promise), rivals=tuple(grades))


def _holds(grade: Grade) -> Iterator[Hold]:
    if grade.total_is_set:
        yield from _changed_maximums(grade)
        return
    if grade.conflicts:
        # Until these are settled, any other advice could be wrong.
        yield from grade.conflicts
        return
    if not grade.attempt:
        yield Hold(NO_SUBMISSION, "--missing-zero gives 0")
        return
    yield from _changed_maximums(grade)
    yield from _doubtful_times(grade)
    for library in sorted({name for it in grade.candidates for name in it.missing_libraries}):
        yield library_hold(library, grade.problem_set.name)
    if grade.ungraded:
        yield Hold(NOT_GRADED, "run `grade autograde {set}`")
    if grade.stale:
        yield Hold("graded before the checks changed", "run `grade autograde {set}`", True)
    if grade.unmarked:
        yield Hold("written answers not marked", "run `grade mark {set}`", True)


def _changed_maximums(grade: Grade) -> Iterator[Hold]:
    for item, change in grade.overrides.items():
        if (most := grade.most(item)) is None or not change.value or (item and grade.total_is_set):
            continue
        if change.value > most or change.out_of not in (None, most):
            part, option = (f"`{item}`", f" --exercise {item}") if item else ("the set", "")
            yield Hold(
                f"the maximum of {part} has changed since staff set its points",
                f"run `grade override {{set}} STUDENT POINTS{option} --reason TEXT` again",
            )


def _doubtful_times(grade: Grade) -> Iterator[Hold]:
    rivals = [(it.attempt, it.lateness) for it in grade.candidates if it.attempt]
    # Even one that loses now would, if it was on time, replace the work before it.
    if any(late.doubt == FLAGGED_BEFORE for _, late in rivals):
        yield Hold(FLAGGED_BEFORE, f"run {_SAY_WHEN}")
    doubts = {attempt.doubt for attempt, _ in rivals}
    counted = grade.attempt and grade.attempt.files
    if len({late.percent for it, late in rivals if it.files == counted}) < 2:
        doubts.discard("repeated")
    yield from (Hold(*words) for doubt, words in _DOUBTS.items() if doubt in doubts)


def library_hold(library: str, set_name: str) -> Hold:
    return Hold(
        f"it imports `{library}`, which was not installed",
        f"install that and run `grade autograde {set_name}`, "
        f"or run `grade accept {set_name} STUDENT...`",
    )
