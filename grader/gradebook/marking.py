"""Store what markers do. A mark is only ever added, so each earlier one stays in the history."""

import json
import time
from collections.abc import Iterable

from grader.course import ProblemSet
from grader.errors import UserError, did_you_mean
from grader.gradebook.book import Gradebook
from grader.gradebook.marks import Answer, Doubt, MarkConflict, login_name, marked_answer
from grader.results import tidy
from grader.text import printable

_INTO_MARKS = (
    "INSERT INTO marks "
    "(attempt, question, answer, rubric, items, points, out_of, seen, comment, marker, time)"
)


def save_mark(
    book: Gradebook,
    problem_set: ProblemSet,
    student: str,
    question: str,
    items: Iterable[int] | None = (),
    points: float | None = None,
    comment: str = "",
    marker: str = "",
    seen: str | None = None,
    held: int | None = None,
) -> Answer:
    """Mark the answer that counts, and return it with its mark.

    `items` are places in the rubric, from 0; None leaves the answer unmarked. Raises MarkConflict
    if `seen` is given and is no longer the answer's `version`. `held` is as for `Gradebook.grade`:
    the first tick of a mark can put another attempt ahead, and the rest must still be saved.
    """
    if question not in problem_set.written:
        advice = did_you_mean(question, problem_set.written)
        raise UserError(f"{problem_set.name} has no written question `{question}`.{advice}")
    asked, chosen = problem_set.written[question], sorted(set(items or ()))
    with book.db.transaction():
        grade = book.grade(problem_set, student, held)
        if not grade.attempt:
            raise UserError(f"`{student}` has handed in nothing for {problem_set.name}.")
        answer = grade.answers[question]
        if seen not in (None, answer.version):
            raise MarkConflict(
                "This answer or its mark has changed since you saw it, so yours was not "
                "saved. Look again."
            )
        if not set(chosen) <= set(range(len(asked.rubric))):
            raise UserError(f"The rubric of `{question}` has only {len(asked.rubric)} items.")
        if points is not None and not 0 <= points <= tidy(asked.points):
            raise UserError(f"`{question}` takes from 0 to {tidy(asked.points)} points.")
        book.db.run(
            f"{_INTO_MARKS} VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            grade.attempt.id,
            question,
            json.dumps(answer.text),
            json.dumps([item.text for item in asked.rubric]),
            json.dumps(None if items is None else chosen),
            None if points is None or items is None else tidy(points),
            tidy(asked.points),
            len(answer.history),
            printable(comment.replace("\r\n", "\n")),
            printable(marker) or login_name(),
            time.time(),
        )
        return marked_answer(asked, answer.text, book.marks(problem_set, student))


def confirm_marks(
    book: Gradebook, problem_set: ProblemSet, question: str, students: Iterable[str], marker: str
) -> None:
    """Let those marks stand that wait only because the rubric gained or reworded an item."""
    with book.db.transaction():
        for student in students:
            answer = book.grade(problem_set, student).answers[question]
            if answer.doubt is Doubt.NEW_RUBRIC and (mark := answer.mark):
                given = mark.items, mark.points, mark.comment
                save_mark(book, problem_set, student, question, *given, marker)


class KeptComments:
    """The lines that the markers of one question reuse. Each is a line of a mark's comment."""

    def __init__(self, book: Gradebook, problem_set: ProblemSet, question: str) -> None:
        self._book, self._set, self._question = book, problem_set, question

    def all(self) -> dict[str, bool]:
        """Oldest first, each with whether it was removed."""
        rows = self._run("SELECT text, removed FROM comments {} ORDER BY rowid")
        return {text: bool(removed) for text, removed in rows}

    def add(self, text: str) -> None:
        """One that was removed comes back in its old place."""
        self._book.db.run(
            "INSERT INTO comments (assignment, question, text) VALUES (?, ?, ?) "
            "ON CONFLICT (assignment, question, text) DO UPDATE SET removed = 0",
            self._set.name,
            self._question,
            printable(text),
        )

    def remove(self, text: str) -> None:
        """From the list. The answers that were given it keep it."""
        self._run("UPDATE comments SET removed = 1 {} AND text = ?", printable(text))

    def reword(self, old: str, new: str, marker: str) -> None:
        """In the list, and in each comment that has it."""
        new, db = printable(new), self._book.db
        with db.transaction():
            if old not in self.all():
                raise UserError("Someone has just changed that comment. Reload the page.")
            self._run("UPDATE OR REPLACE comments SET text = ?3 {} AND text = ?4", new, old)
            for student in self._book.authors(self._set):
                marks = self._book.marks(self._set, student)
                latest = {
                    tuple(it.answer.split()): it for it in marks if it.question == self._question
                }
                for mark in sorted(latest.values()):
                    lines = mark.comment.split("\n")
                    comment = "\n".join(new if line.strip() == old else line for line in lines)
                    if comment != mark.comment:
                        # All else is copied as stored, so that a mark in doubt stays in doubt.
                        db.run(
                            f"{_INTO_MARKS} SELECT attempt, question, answer, rubric, items, "
                            "points, out_of, seen + 1, ?, ?, ? FROM marks WHERE id = ?",
                            *(comment, printable(marker), time.time(), mark.id),
                        )

    def _run(self, statement: str, *values: str) -> list[tuple[str, int]]:
        statement = statement.format("WHERE assignment = ?1 AND question = ?2")
        return self._book.db.run(statement, self._set.name, self._question, *values)
