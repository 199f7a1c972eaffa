"""An nbgrader `gradebook.db`, made through nbgrader's own API."""

import os
import sqlite3
import sysconfig
import warnings
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nbgrader import api

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook.export.ledger import Ledger
from grader.gradebook.grades import Grade, maximums
from grader.gradebook.records import Student
from grader.gradebook.sheets import inert

# SQLite's application id, at bytes 68 to 71 of the file. It marks a file as an earlier export.
_OURS = b"grde"


def refuse_to_overwrite(path: Path) -> None:
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if file.read(72)[68:] != _OURS:
                raise UserError(
                    f"{path} is not an earlier export, and may hold nbgrader's own grades. "
                    "Move it, or give --out another file."
                )


def write(ledger: Ledger, path: Path) -> None:
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA application_id = {int.from_bytes(_OURS)}")
    # nbgrader runs `alembic` by name, and our environment need not have been activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    with api.Gradebook(f"sqlite:///{path}") as target, warnings.catch_warnings():
        # nbgrader's own `add_submission` draws this from SQLAlchemy, and stores all the same.
        warnings.filterwarnings("ignore", "Object of type .* not in session")
        # Or each commit makes it read every cell again. Nobody else writes to this file.
        target.db().expire_on_commit = False
        for student in ledger.students:
            target.add_student(student.id, **_person(student))
        for problem_set in ledger.begun:
            _add_assignment(target, problem_set)
            for student in ledger.students:
                grade = ledger.book.grade(problem_set, student.id)
                if (points := ledger.points(grade)) is not None:
                    _add_submission(target, grade, points)
                else:
                    cause = "has no grade here, which `nbgrader export` will show as 0"
                    ledger.notices.add(f"{problem_set.name} {cause}", student.id)


def _person(student: Student) -> dict[str, str | None]:
    details = student.details
    last, _, first = student.name.partition(",")
    fields = {
        "first_name": details.get("first", first),
        "last_name": details.get("last", last),
        "email": details.get("email", ""),
    }
    # `nbgrader export` writes them into a CSV file as they are, with no quoting.
    return {key: inert(text.replace(",", " ").strip(' "')) or None for key, text in fields.items()}


def _add_assignment(target: Any, problem_set: ProblemSet) -> None:
    name, due = problem_set.name, problem_set.due
    target.add_assignment(name, duedate=_naive_utc(due.timestamp() if due else None))
    target.add_notebook(name, name)
    for part, points in maximums(problem_set).items():
        written = part in problem_set.written
        target.add_grade_cell(
            part, name, name, max_score=points, cell_type="markdown" if written else "code"
        )
        if written:
            target.add_solution_cell(part, name, name)
    target.db.expire_all()


def _add_submission(target: Any, grade: Grade, points: float) -> None:
    name, attempt = grade.problem_set.name, grade.attempt
    timestamp = _naive_utc(attempt.time if attempt else None)
    submission = target.add_submission(name, grade.student.id, timestamp=timestamp)
    if grade.deadline and grade.problem_set.due and grade.decisions.extension:
        submission.extension = datetime.fromtimestamp(grade.deadline, UTC) - grade.problem_set.due
    (notebook,) = submission.notebooks
    notebook.late_submission_penalty = grade.penalty
    scores = grade.scores
    for part in notebook.grades:
        by_hand = part.name in grade.problem_set.written or part.name in grade.overrides
        setattr(part, "manual_score" if by_hand else "auto_score", scores[part.name] or 0)
        part.needs_manual_grade = part.name in grade.unmarked
    # nbgrader has no override of a total, so the difference goes in as extra credit.
    difference = round(points + grade.penalty - grade.autograded - grade.written, 2)
    notebook.grades[0].extra_credit = difference or None
    for comment in notebook.comments:
        if (answer := grade.answers.get(comment.name)) and answer.mark and not answer.outdated:
            comment.manual_comment = answer.mark.comment or None
    target.db.commit()


def _naive_utc(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
