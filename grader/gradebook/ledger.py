"""Which grades may leave the gradebook, and what staff should know. Every format asks here."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.gradebook.grades import NO_SUBMISSION, NOT_GRADED, Grade
from grader.gradebook.people import unmatched
from grader.results import tidy
from grader.text import counted

EXCUSED = "EX"
NOT_ON_ROSTER = "Not on the roster (mend with `grade assign NAME STUDENT`)"


class Notices:
    """What staff should know about a class, grouped by cause so that it stays short."""

    def __init__(self) -> None:
        self.groups: dict[str, list[str]] = defaultdict(list)
        """Students by cause. A cause may stand alone."""

    def add(self, cause: str, *students: str) -> None:
        self.groups[cause].extend(students)

    def add_any(self, cause: str, students: list[str]) -> None:
        if students:
            self.add(cause, *students)

    def add_timing(self, grade: Grade) -> None:
        if grade.lateness.doubt and not grade.excused:
            self.add(f"{grade.problem_set.name}, {grade.lateness.doubt}", grade.student.id)


def roll_call(book: Gradebook, problem_set: ProblemSet) -> Notices:
    """Who is unmatched, missing or late, and whose time is in doubt."""
    notices = Notices()
    strangers = {student.id for student in unmatched(book)}
    for student in book.students():
        standing = book.standing(problem_set, student)
        if not standing.attempt:
            if student.enrolled and not standing.excused:
                notices.add("No submission", student.id)
            continue
        if student.id in strangers:
            notices.add(NOT_ON_ROSTER, student.id)
        if len(senders := dict.fromkeys(it.sender for it in standing.attempts)) > 1:
            notices.add("Handed in under several names", f"{student.id} ({' / '.join(senders)})")
        if days := standing.lateness.days:
            notices.add("Late", f"{student.id} ({counted(days, 'day')})")
        notices.add_timing(standing)
    return notices


@dataclass(frozen=True)
class Options:
    """What staff ask of an export."""

    sets: tuple[str, ...] = ()
    by_exercise: bool = False
    worksheet: Path | None = None
    """The LMS's own file, to fill in."""
    column: str | None = None
    partial: bool = False
    """Give the points so far where marks are missing or results are stale."""
    missing_zero: bool = False


class Ledger:
    """The grades of one export, and the notices that go with it."""

    def __init__(self, book: Gradebook, options: Options) -> None:
        self.book, self.options, self.notices = book, options, Notices()
        course = book.course
        self.asked = [
            course.problem_set(name) for name in dict.fromkeys(options.sets or course.sets)
        ]
        self._begun = {it.name for it in self.asked if options.sets or book.submitters(it)}
        strangers = {student.id for student in unmatched(book)}
        self.students = [it for it in book.students() if it.id not in strangers]
        if not self.students and not strangers:
            raise UserError(
                "The gradebook is empty. Run `grade autograde SET DIR` or `grade collect`."
            )
        if left_out := strangers.intersection(s for it in self.asked for s in book.submitters(it)):
            self.notices.add(f"{NOT_ON_ROSTER}, so left out", *sorted(left_out))

    @property
    def begun(self) -> list[ProblemSet]:
        """The sets that were named, or else those with any work."""
        if not self._begun:
            raise UserError("No work has been collected yet. Run `grade collect`.")
        return [it for it in self.asked if it.name in self._begun]

    def points(self, grade: Grade) -> float | None:
        """None if the student is excused, or has no grade to give yet."""
        name, missing = grade.problem_set.name, grade.missing
        self.notices.add_timing(grade)
        if grade.excused or (missing and name not in self._begun):
            return None
        if not missing:
            return grade.total
        if NO_SUBMISSION in missing:
            given = self.options.missing_zero
            outcome = "given 0" if given else "no grade given (--missing-zero gives 0)"
        elif NOT_GRADED in missing:
            given, outcome = False, f"no grade given (run `grade autograde {name}`)"
        else:
            given = self.options.partial
            mend = f"grade autograde {name}" if grade.stale else f"grade mark {name}"
            outcome = "given the points so far" if given else f"no grade given (run `{mend}`)"
        self.notices.add(f"{name}, {' and '.join(missing)}; {outcome}", grade.student.id)
        return grade.total if given else None

    def cell(self, grade: Grade) -> float | str:
        points = self.points(grade)
        return EXCUSED if grade.excused else "" if points is None else points

    def scaled(self, grade: Grade, points: float, maximum: float | None) -> float:
        """Out of the LMS's `maximum`."""
        name = grade.problem_set.name
        if not maximum:
            self.notices.add(
                f"The worksheet gives no maximum, so {name} is out of {grade.max_score}."
            )
        if not maximum or not grade.max_score or maximum == grade.max_score:
            return points
        self.notices.add(
            f"{name} was scaled from {grade.max_score} to the worksheet's {tidy(maximum)}."
        )
        return tidy(points * maximum / grade.max_score)

    def accounts(self, site: str, problem_set: ProblemSet) -> dict[str, tuple[str, str]]:
        """By the id that work bore in `site`'s download: its student, and the name that it bore."""
        rows = self.book.db.run(
            "SELECT DISTINCT student, clues FROM senders JOIN attempts ON sender = name "
            "WHERE assignment = ?",
            problem_set.name,
        )
        senders = ((student, json.loads(clues)) for student, clues in rows)
        return {it[site]: (student, it.get("name", "")) for student, it in senders if site in it}
