"""The gradebook: read grades, and record results, marks and staff changes."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Self

from grader import intake
from grader.course import Course, ProblemSet
from grader.errors import UserError, did_you_mean
from grader.gradebook.cache_key import cache_key
from grader.gradebook.database import Database
from grader.gradebook.grades import Grade, best, in_force
from grader.gradebook.lateness import contenders, deadline, lateness
from grader.gradebook.marks import Answer, Mark, MarkConflict, marked_answer
from grader.gradebook.records import Attempt, Change, Kind, StoredResult, Student
from grader.results import Result, tidy
from grader.submission import Submission
from grader.text import printable

_OF_STUDENT = "attempts JOIN senders ON sender = senders.name WHERE student = ? AND assignment = ?"


class Gradebook:
    """Open it with `with`. It sees other processes' writes at once, and the course as given.

    Use it from one thread at a time. A `student` argument is a `Student.id`.
    """

    def __init__(self, course: Course, state: Path) -> None:
        self.course, self.state = course, state
        self.db = Database(state)
        self.cache_key = cache(lambda name: cache_key(course, course.sets[name]))
        self._intake = cache(lambda name: intake.Intake(course, course.sets[name]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    # Students

    @property
    def has_roster(self) -> bool:
        return bool(self.db.value("SELECT 1 FROM students WHERE enrolled LIMIT 1"))

    def students(self) -> list[Student]:
        """In order of id, with the senders who match nobody on the roster."""
        return [_student(*row) for row in self.db.run("SELECT * FROM students ORDER BY id")]

    def student(self, student: str) -> Student:
        for row in self.db.run("SELECT * FROM students WHERE id = ?", printable(student)):
            return _student(*row)
        advice = did_you_mean(student, (it.id for it in self.students()))
        advice = advice or " Students come from `grade roster` and from the work collected."
        raise UserError(f"There is no student `{student}`.{advice}")

    def submitters(self, problem_set: ProblemSet) -> list[str]:
        rows = self.db.run(
            "SELECT DISTINCT student FROM attempts JOIN senders ON sender = senders.name "
            "WHERE assignment = ? ORDER BY student",
            problem_set.name,
        )
        return [student for (student,) in rows]

    # Attempts and results

    def attempts(self, problem_set: ProblemSet, student: str) -> list[Attempt]:
        """Oldest first. A time that is only claimed orders those that were collected together."""
        rows = self.db.run(
            f"SELECT attempts.* FROM {_OF_STUDENT} "
            "ORDER BY CASE WHEN trusted THEN time ELSE collected END, time, id",
            student,
            problem_set.name,
        )
        return [Attempt(*row) for row in rows]

    def files(self, attempt: Attempt) -> intake.Files:
        return self.db.load_files(attempt.files)

    def submission(self, attempt: Attempt) -> Submission:
        return self._intake(attempt.assignment).select(self.files(attempt))

    def stored_result(self, attempt: Attempt, sandbox: bool = True) -> StoredResult | None:
        """The one that is up to date (of two, by `sandbox`), or else the newest."""
        rows = self.db.run(
            "SELECT stamp != ? AS stale, scores, written, record FROM results "
            "WHERE files = ? AND assignment = ? "
            "ORDER BY stale, stale OR sandbox != ?, id DESC LIMIT 1",
            self.cache_key(attempt.assignment),
            attempt.files,
            attempt.assignment,
            sandbox,
        )
        for stale, scores, written, record in rows:
            return StoredResult(bool(stale), json.loads(scores), json.loads(written), record)
        return None

    def has_result(self, attempt: Attempt, sandbox: bool) -> bool:
        """Whether it was graded as it would be now."""
        found = self.db.value(
            "SELECT 1 FROM results "
            "WHERE files = ? AND assignment = ? AND stamp = ? AND sandbox = ?",
            attempt.files,
            attempt.assignment,
            self.cache_key(attempt.assignment),
            sandbox,
        )
        return bool(found)

    def store_result(
        self, attempt: Attempt, written: dict[str, str], result: Result, sandbox: bool
    ) -> None:
        """It serves every attempt with the same files. `written` is `Submission.written`."""
        if result.faulty:
            raise ValueError("A fault of the grader is no grade.")
        key = attempt.assignment, attempt.files, self.cache_key(attempt.assignment), sandbox
        scores = {exercise.name: exercise.score for exercise in result.exercises}
        with self.db.transaction():
            self.db.run(
                "DELETE FROM results WHERE assignment = ? AND files = ? AND stamp = ? "
                "AND sandbox = ?",
                *key,
            )
            self.db.insert(
                "results", None, *key, *map(json.dumps, (scores, written, result.to_json()))
            )

    # Grades

    def grades(self, problem_set: ProblemSet) -> Iterator[Grade]:
        """One for each of `students()`, made as it is read. Some may have no `attempt`."""
        return (self._grade(problem_set, student) for student in self.students())

    def grade(self, problem_set: ProblemSet, student: str, held: int | None = None) -> Grade:
        """With `held`, as if that attempt counted, as long as it is one that could."""
        return self._grade(problem_set, self.student(student), held)

    def contenders(self, problem_set: ProblemSet, student: str) -> list[Attempt]:
        """The attempts that could count, which are those worth grading."""
        rivals = self._ungraded(problem_set, Student(student, "", False, {}))
        return [grade.attempt for grade in rivals if grade.attempt]

    def standing(self, problem_set: ProblemSet, student: Student) -> Grade:
        """Quicker than `grade`: only the newest attempt that could count, and its lateness."""
        return self._ungraded(problem_set, student)[-1]

    def _ungraded(self, problem_set: ProblemSet, student: Student) -> list[Grade]:
        """One for each contender, or one with no attempt."""
        decisions = in_force(self.changes(problem_set, student.id))
        due, timed = deadline(problem_set, decisions.extension), []
        for attempt in self.attempts(problem_set, student.id):
            if attempt.id in decisions.times:
                attempt = attempt._replace(time=decisions.times[attempt.id], trusted=True)
            if attempt.id not in decisions.discarded:
                timed.append((attempt, lateness(attempt, due, problem_set, self.course.late)))
        make = partial(Grade, student, problem_set, decisions, due, tuple(it for it, _ in timed))
        return [make(*pair) for pair in contenders(timed, self.course.late)] or [make()]

    def _grade(self, problem_set: ProblemSet, student: Student, held: int | None = None) -> Grade:
        marks = self.marks(problem_set, student.id) if problem_set.written else []
        rivals, options = self._ungraded(problem_set, student), []
        for grade in [it for it in rivals if it.attempt and it.attempt.id == held] or rivals:
            if not grade.attempt:
                return grade
            stored = self.stored_result(grade.attempt)
            answers = self._answers(problem_set, grade.attempt, stored, marks)
            options.append(replace(grade, stored=stored, answers=answers))
        ungraded = any(it.stored is None for it in options)
        stale = any(it.stored.stale for it in options if it.stored)
        return replace(best(options), ungraded=ungraded, stale=stale)

    def _answers(
        self,
        problem_set: ProblemSet,
        attempt: Attempt,
        stored: StoredResult | None,
        marks: list[Mark],
    ) -> dict[str, Answer]:
        if not problem_set.written:
            return {}
        texts = stored.written if stored and not stored.stale else self.submission(attempt).written
        return {
            name: marked_answer(question, texts.get(name, ""), marks)
            for name, question in problem_set.written.items()
        }

    # Marks

    def marks(self, problem_set: ProblemSet, student: str) -> list[Mark]:
        """Every mark ever saved, oldest first. Those in force are in `Grade.answers`."""
        rows = self.db.run(
            "SELECT id, question, answer, rubric, items, points, comment, marker, time FROM marks "
            f"WHERE attempt IN (SELECT id FROM {_OF_STUDENT}) ORDER BY id",
            student,
            problem_set.name,
        )
        load = json.loads
        return [
            Mark(number, question, load(answer), tuple(load(rubric)), tuple(load(items)), *rest)
            for number, question, answer, rubric, items, *rest in rows
        ]

    def save_mark(
        self,
        problem_set: ProblemSet,
        student: str,
        question: str,
        items: Iterable[int] = (),
        points: float | None = None,
        comment: str = "",
        marker: str = "",
        seen: str | None = None,
        held: int | None = None,
    ) -> Answer:
        """Mark the answer that counts, and return it with its mark.

        `items` are places in the rubric, from 0. Raises MarkConflict if `seen` is given and is
        no longer the answer's `version`. `held` is as for `grade`: the first tick of a mark can put
        another attempt ahead, and the rest must still be saved.
        """
        if question not in problem_set.written:
            advice = did_you_mean(question, problem_set.written)
            raise UserError(f"{problem_set.name} has no written question `{question}`.{advice}")
        asked, chosen = problem_set.written[question], sorted(set(items))
        if not set(chosen) <= set(range(len(asked.rubric))):
            raise UserError(f"The rubric of `{question}` has only {len(asked.rubric)} items.")
        if points is not None and not 0 <= points <= asked.points:
            raise UserError(f"`{question}` takes from 0 to {tidy(asked.points)} points.")
        with self.db.transaction():
            grade = self.grade(problem_set, student, held)
            if not grade.attempt:
                raise UserError(f"`{student}` has handed in nothing for {problem_set.name}.")
            answer = grade.answers[question]
            if seen not in (None, answer.version):
                raise MarkConflict(
                    "This answer or its mark has changed since you saw it, so yours was not "
                    "saved. Look again."
                )
            self.db.insert(
                "marks",
                None,
                grade.attempt.id,
                question,
                json.dumps(answer.text),
                json.dumps([item.text for item in asked.rubric]),
                json.dumps(chosen),
                None if points is None else tidy(points),
                printable(comment.replace("\r\n", "\n")),
                printable(marker) or _user(),
                time.time(),
            )
            return marked_answer(asked, answer.text, self.marks(problem_set, student))

    def comments(self, problem_set: ProblemSet, question: str) -> list[str]:
        """The reusable comments, oldest first."""
        rows = self.db.run(
            "SELECT text FROM comments WHERE assignment = ? AND question = ? ORDER BY rowid",
            problem_set.name,
            question,
        )
        return [text for (text,) in rows]

    def add_comment(self, problem_set: ProblemSet, question: str, text: str) -> None:
        self.db.insert(
            "comments", problem_set.name, question, printable(text), on_conflict="IGNORE"
        )

    def remove_comment(self, problem_set: ProblemSet, question: str, text: str) -> None:
        self.db.run(
            "DELETE FROM comments WHERE assignment = ? AND question = ? AND text = ?",
            problem_set.name,
            question,
            printable(text),
        )

    # Staff changes

    def changes(self, problem_set: ProblemSet, student: str) -> list[Change]:
        """Oldest first, with those that were withdrawn."""
        rows = self.db.run(
            "SELECT kind, item, value, reason, author, time FROM changes "
            "WHERE student = ? AND assignment = ? ORDER BY id",
            student,
            problem_set.name,
        )
        return [Change(*row) for row in rows]

    def record_change(
        self,
        problem_set: ProblemSet,
        student: str,
        kind: Kind,
        item: str = "",
        value: float | None = None,
        reason: str = "",
    ) -> None:
        """Unchecked: `grader.gradebook.decisions` has the checks."""
        self.db.insert(
            "changes",
            None,
            student,
            problem_set.name,
            kind,
            item,
            value,
            printable(reason),
            _user(),
            time.time(),
        )


def _student(id: str, name: str, enrolled: int, details: str) -> Student:
    return Student(id, name, bool(enrolled), json.loads(details))


def _user() -> str:
    return printable(os.environ.get("USER") or os.environ.get("USERNAME") or "staff")
