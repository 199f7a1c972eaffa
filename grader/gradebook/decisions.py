"""Staff's decisions about one student. Each is checked here, and kept for good with its reason."""

import re

from grader.course import ProblemSet
from grader.errors import UserError, did_you_mean
from grader.gradebook.book import Gradebook
from grader.gradebook.grades import TOTAL, Grade, in_force, maximums
from grader.gradebook.lateness import FLAGGED_BEFORE, deadline
from grader.gradebook.people import find_student
from grader.gradebook.records import Kind
from grader.gradebook.times import show_time, typed_time
from grader.results import tidy

MAX_DAYS = 3650


class StudentFile:
    """One student in one set. A value of None withdraws a decision."""

    def __init__(self, book: Gradebook, problem_set: ProblemSet, name: str, reason: str) -> None:
        self._book, self._set, self._reason = book, problem_set, reason
        self.student = find_student(book, name).id

    @property
    def grade(self) -> Grade:
        return self._book.grade(self._set, self.student)

    def extend(self, days: float | None = None, until: str | None = None) -> None:
        due, course = self._set.due, self._book.course
        if days is None and until is None:
            return self._record("extension", "", None, self.grade.decisions.extension)
        if due is None:
            raise UserError(f"{self._set.name} has no deadline. Give it a `due` in course.toml.")
        if until is None:
            if not days or not 0 < days <= MAX_DAYS:
                raise UserError(f"An extension is of more than 0 days, and at most {MAX_DAYS}.")
            return self._record("extension", "days", days)
        time = typed_time(until, course).timestamp()
        if time <= due.timestamp():
            raise UserError(
                f"{until} is not after the deadline, {show_time(due.timestamp(), course)}."
            )
        return self._record("extension", "until", time)

    def excuse(self, excused: bool) -> None:
        self._record("excusal", "", 1 if excused else None, self.grade.decisions.excusal)

    def override(self, item: str, points: float | None) -> None:
        parts = maximums(self._set)
        if item != TOTAL and item not in parts:
            raise UserError(
                f"{self._set.name} has no exercise or question `{item}`.{did_you_mean(item, parts)}"
            )
        grade = self.grade
        most = grade.most(item) or 0
        if points is not None:
            if not 0 <= points <= most:
                raise UserError(f"`{item or self._set.name}` takes from 0 to {most} points.")
            if not self._reason.strip():
                raise UserError("An override needs its reason: --reason TEXT")
            if item != TOTAL and not grade.attempt:
                raise UserError(
                    f"`{self.student}` has handed in nothing. Override the total instead."
                )
        self._record("override", item, points and tidy(points), grade.overrides.get(item), most)

    def set_time(self, when: str | None, attempt: int | None) -> None:
        """When an attempt came in; by default, the one in doubt, or else the newest."""
        numbers = [it.id for it in self._book.attempts(self._set, self.student)]
        if not numbers or attempt not in (None, *numbers):
            raise UserError(
                f"`{self.student}` has no such attempt. See `grade history {self.student}`."
            )
        grade = self.grade
        doubtful = [
            it.attempt.id
            for it in grade.candidates
            if it.attempt
            and (it.attempt.doubt in ("worksheet", "zone") or it.lateness.doubt == FLAGGED_BEFORE)
        ]
        timed = [it for it in numbers if it in grade.decisions.times] if when is None else []
        attempt = attempt or (timed or doubtful or numbers)[-1]
        time = None if when is None else typed_time(when, self._book.course).timestamp()
        self._record("time", str(attempt), time, grade.decisions.times.get(attempt))

    def accept(self, accepted: bool) -> None:
        """Take the score as final, though the work imports a library that is not installed."""
        grade = self.grade
        lacking = {it.attempt.id for it in grade.candidates if it.attempt and it.missing_libraries}
        if not (attempts := lacking if accepted else grade.decisions.accepted):
            what = "grade that waits for a library" if accepted else "acceptance to undo"
            raise UserError(f"`{self.student}` has no {what}. See `grade history {self.student}`.")
        for attempt in sorted(attempts):
            self._record("acceptance", str(attempt), 1 if accepted else None, attempt)

    def _record(
        self,
        kind: Kind,
        item: str,
        value: float | None,
        in_force: object = None,
        out_of: float | None = None,
    ) -> None:
        if value is None and in_force is None:
            raise UserError(f"There is no such {kind} to undo. See `grade history {self.student}`.")
        self._book.record_change(self._set, self.student, kind, item, value, self._reason, out_of)


def grant(book: Gradebook, ours: ProblemSet, untils: dict[str, float], site: str) -> None:
    """Extensions that an LMS gave, by student. Each is taken once, so that staff can undo it."""
    changes = book.situation(ours).changes
    with book.db.transaction():
        for student, until in untils.items():
            own = changes.get(student, [])
            seen = any(it.kind == "extension" and it.value == until for it in own)
            if not seen and until > (deadline(ours, in_force(own).extension) or until):
                book.record_change(ours, student, "extension", "until", until, f"granted in {site}")


def discard(book: Gradebook, problem_set: ProblemSet, numbers: str, reason: str, undo: bool) -> int:
    """Keep attempts from counting, given as `7` or `7-40`. Returns how many."""
    span = re.fullmatch(r"(\d{1,15})(?:-(\d{1,15}))?", numbers)
    if not span:
        raise UserError(f"Give an attempt's number or a range, such as 7 or 7-40, not `{numbers}`.")
    with book.db.transaction():
        rows = book.db.run(
            "SELECT id, student FROM attempts JOIN senders ON sender = name "
            "WHERE assignment = ? AND id BETWEEN ? AND ?",
            problem_set.name,
            int(span[1]),
            int(span[2] or span[1]),
        )
        if not rows:
            raise UserError(
                f"{problem_set.name} has no attempt {numbers}. See `grade history STUDENT`."
            )
        for attempt, student in rows:
            book.record_change(
                problem_set, student, "discard", str(attempt), None if undo else 1, reason
            )
    return len(rows)
