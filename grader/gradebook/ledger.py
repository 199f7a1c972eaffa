"""Which grades may leave the gradebook, and what staff should know. Every format asks here."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.gradebook.grades import NO_SUBMISSION, SAY_WHOSE, Grade
from grader.gradebook.lateness import FLAGGED_BEFORE
from grader.gradebook.matching import share_a_name
from grader.gradebook.people import unmatched
from grader.results import tidy
from grader.text import counted

EXCUSED = "EX"
NOT_ON_ROSTER = "Not on the roster (mend with `grade assign NAME STUDENT`)"
_DRAFT = "the LMS calls the work a draft that was not submitted; it is graded all the same"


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
        """Doubts that hold nothing back."""
        is_draft = grade.attempt and grade.attempt.doubt == "draft"
        for doubt in (grade.lateness.doubt, _DRAFT if is_draft else ""):
            if doubt not in ("", FLAGGED_BEFORE) and not grade.excused:
                self.add(f"{grade.problem_set.name}, {doubt}", grade.student.id)

    def add_lost_sets(self, book: Gradebook) -> None:
        for hold in book.set_names().holds():
            self.add(f"The set {hold.cause}. Its work is kept: {hold.mend}.")


def roll_call(book: Gradebook, problem_set: ProblemSet) -> Notices:
    """Who is unmatched, missing or late, and whose evidence conflicts."""
    notices = Notices()
    strangers = {student.id for student in unmatched(book)}
    notices.add_lost_sets(book)
    if looks_like_teams(book, problem_set):
        notices.add(f"The work bears names that are not its students'. {_load_teams(problem_set)}.")
    for student in book.people():
        standing = book.standing(problem_set, student)
        for hold in standing.holds:
            if hold.conflict:
                notices.add(f"{problem_set.name}, held back: {hold.in_words}", student.id)
        if not standing.attempt:
            if student.enrolled and not standing.excused:
                notices.add("No submission", student.id)
            continue
        if student.id in strangers:
            notices.add(NOT_ON_ROSTER, student.id)
        senders = dict.fromkeys(it.sender for it in book.attempts(problem_set, student.id))
        if len(senders) > 1 and not standing.team:
            notices.add("Handed in under several names", f"{student.id} ({' / '.join(senders)})")
        if days := standing.lateness.days:
            notices.add("Late", f"{student.id} ({counted(days, 'day')})")
        notices.add_timing(standing)
    return notices


def looks_like_teams(book: Gradebook, problem_set: ProblemSet) -> bool:
    """Canvas gives a group's work the group's name, and the id of just one member."""
    rows = book.db.run(
        "SELECT DISTINCT id, students.name, json_extract(clues, '$.name') FROM students "
        "JOIN senders ON student = id WHERE enrolled AND students.name != '' "
        "AND json_extract(clues, '$.canvas') != '' "
        "AND senders.name IN (SELECT sender FROM attempts WHERE assignment = ?)",
        problem_set.name,
    )
    teams = book.situation(problem_set).teams.of
    odd = sum(id not in teams and not share_a_name(name, sent or name) for id, name, sent in rows)
    return 2 * odd > len(rows)


def _load_teams(problem_set: ProblemSet) -> str:
    return f"If they are teams', run `grade teams {problem_set.name} FILE`"


def _unclaimed(book: Gradebook, problem_set: ProblemSet) -> str:
    """Why a student with no work may yet have some, with the mend."""
    if looks_like_teams(book, problem_set):
        return f"the work bears other names. {_load_teams(problem_set)}"
    return SAY_WHOSE if book.situation(problem_set).has_unclaimed_work else ""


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
        self.students = book.the_class()
        self._unclaimed = cache(lambda name: _unclaimed(book, course.sets[name]))
        self.notices.add_lost_sets(book)
        if not self.students:
            raise UserError(
                "The gradebook is empty. Run `grade autograde SET DIR` or `grade collect`."
            )
        if left_out := strangers.intersection(s for it in self.asked for s in book.submitters(it)):
            self.notices.add(f"{NOT_ON_ROSTER}, so left out", *sorted(left_out))

    @property
    def begun(self) -> list[ProblemSet]:
        """The sets that were named, or else those with any work."""
        if not self._begun:
            raise UserError(
                " ".join(self.notices.groups)
                or "No work has been collected yet. Run `grade collect`."
            )
        return [it for it in self.asked if it.name in self._begun]

    def points(self, grade: Grade) -> float | None:
        """None if the student is excused, or has no grade to give yet."""
        name, holds = grade.problem_set.name, grade.holds
        self.notices.add_timing(grade)
        if grade.excused or (holds and name not in self._begun):
            return None
        if not holds:
            return grade.total
        mends = "; ".join(dict.fromkeys(hold.mend for hold in holds))
        if grade.missing == (NO_SUBMISSION,) and self.options.missing_zero:
            mends = self._unclaimed(name)
            given, outcome = not mends, "given 0"
        else:
            given = self.options.partial and all(hold.waiting for hold in holds)
            outcome = "given the points so far"
        outcome = outcome if given else f"no grade given ({mends})"
        self.notices.add(f"{name}, {' and '.join(grade.missing)}; {outcome}", grade.student.id)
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
