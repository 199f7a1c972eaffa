"""A set's written answers in a shuffled order, and which of them still wait for a marker."""

import hmac
from bisect import bisect_left, insort
from dataclasses import dataclass, field

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook import Gradebook
from grader.gradebook.watcher import Watcher


@dataclass
class Pile:
    """One question's answers. Each goes by a ticket, which says nothing of whose it is."""

    students: dict[str, str] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)
    waiting: set[str] = field(default_factory=set)

    def put(self, ticket: str, student: str, waiting: bool) -> None:
        if ticket not in self.students:
            self.students[ticket] = student
            insort(self.order, ticket)
        (self.waiting.add if waiting else self.waiting.discard)(ticket)

    def remove(self, ticket: str) -> None:
        if self.students.pop(ticket, None) is not None:
            self.order.remove(ticket)
            self.waiting.discard(ticket)

    def place(self, ticket: str) -> int:
        return bisect_left(self.order, ticket)

    def next_waiting(self, after: str) -> str | None:
        """Round the pile, with `after` itself last."""
        return min(self.waiting, key=lambda ticket: (ticket <= after, ticket), default=None)

    @property
    def done(self) -> int:
        return len(self.order) - len(self.waiting)


class MarkingQueue:
    """A pile for each question. It reads the class once, and then only those who have changed."""

    def __init__(self, book: Gradebook, problem_set: ProblemSet) -> None:
        if not problem_set.written:
            raise UserError(f"{problem_set.name} has no written questions, so nothing to mark.")
        self.book, self.problem_set = book, problem_set
        self.piles = {question: Pile() for question in problem_set.written}
        self._watcher = Watcher(book)
        self.catch_up()

    def catch_up(self) -> None:
        if changed := self._watcher.changed():
            submitters = set(self.book.submitters(self.problem_set))
            for student in changed & submitters:
                self.review(student)
            for student in changed - submitters:
                self._remove(student)

    def review(self, student: str) -> None:
        grade = self.book.grade(self.problem_set, student)
        if not grade.attempt:
            return self._remove(student)
        for question, pile in self.piles.items():
            waiting = bool(grade.missing) and question in grade.unmarked
            pile.put(self._ticket(question, student), student, waiting)

    def _remove(self, student: str) -> None:
        for question, pile in self.piles.items():
            pile.remove(self._ticket(question, student))

    def _ticket(self, question: str, student: str) -> str:
        """The same for every marker and session, and different for each question."""
        subject = f"{self.problem_set.name}/{question}/{student}"
        return hmac.digest(self.book.course.seed.encode(), subject.encode(), "sha256").hex()[:16]
