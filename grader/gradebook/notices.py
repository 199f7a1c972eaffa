"""What staff should know about a class, grouped by cause so that it stays short."""

from collections import defaultdict

from grader.course import ProblemSet
from grader.gradebook.book import Gradebook
from grader.gradebook.grades import Grade
from grader.gradebook.people import unmatched
from grader.text import counted

NOT_ON_ROSTER = "Not on the roster (mend with `grade assign NAME STUDENT`)"


class Notices:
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
