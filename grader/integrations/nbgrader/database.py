"""Write an nbgrader `gradebook.db`. Importing nbgrader would take ten times as long as the work."""

import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook import Student
from grader.gradebook.grades import Grade, maximums
from grader.gradebook.lateness import deadline
from grader.gradebook.ledger import Ledger
from grader.integrations.sheets import inert

# SQLite's application id. It marks a file as an earlier export.
_OURS = int.from_bytes(b"grde")
_DEFAULT_COURSE = "default_course"

Rows = dict[str, list[dict[str, Any]]]
"""For nbgrader's database, by table."""

# nbgrader's tables, as of this revision of its schema. A test compares them with its own.
_REVISION = "e43177bfe90b"
_TABLES = {
    "course": "",
    "student": "first_name TEXT, last_name TEXT, email TEXT, lms_user_id TEXT",
    "assignment": "name TEXT UNIQUE, duedate DATETIME, course_id TEXT REFERENCES course",
    "notebook": "name TEXT, assignment_id TEXT REFERENCES assignment, kernelspec TEXT, "
    "UNIQUE (name, assignment_id)",
    "base_cell": "name TEXT, notebook_id TEXT REFERENCES notebook, type TEXT, "
    "UNIQUE (name, notebook_id, type)",
    "grade_cells": "max_score FLOAT, cell_type TEXT",
    "task_cells": "max_score FLOAT, cell_type TEXT",
    "solution_cells": "",
    "source_cell": "name TEXT, cell_type TEXT, locked BOOLEAN, source TEXT, checksum TEXT, "
    "notebook_id TEXT REFERENCES notebook, UNIQUE (name, notebook_id)",
    "submitted_assignment": "assignment_id TEXT REFERENCES assignment, "
    "student_id TEXT REFERENCES student, timestamp DATETIME, extension DATETIME, "
    "UNIQUE (assignment_id, student_id)",
    "submitted_notebook": "assignment_id TEXT REFERENCES submitted_assignment, "
    "notebook_id TEXT REFERENCES notebook, flagged BOOLEAN DEFAULT 0, "
    "late_submission_penalty FLOAT, UNIQUE (notebook_id, assignment_id)",
    "grade": "notebook_id TEXT REFERENCES submitted_notebook, cell_id TEXT REFERENCES base_cell, "
    "auto_score FLOAT, manual_score FLOAT, extra_credit FLOAT, needs_manual_grade BOOLEAN, "
    "UNIQUE (cell_id, notebook_id)",
    "comment": "notebook_id TEXT REFERENCES submitted_notebook, cell_id TEXT REFERENCES base_cell, "
    "auto_comment TEXT, manual_comment TEXT, UNIQUE (cell_id, notebook_id)",
}


def refuse_to_overwrite(path: Path) -> str:
    """An earlier export may go, and so may the empty file that any nbgrader command leaves.

    Returns the id of the course that the file is for.
    """
    if not (path.is_file() and path.stat().st_size):
        return _DEFAULT_COURSE
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as db:
        courses = [
            id for (id,) in db.execute("SELECT id FROM course ORDER BY id = ?", [_DEFAULT_COURSE])
        ]
        (mark,) = db.execute("PRAGMA application_id").fetchone()
        used = db.execute("SELECT 1 FROM student UNION SELECT 1 FROM assignment").fetchall()
        if mark == _OURS or not used:
            return str(courses[0]) if courses else _DEFAULT_COURSE
    raise UserError(
        f"{path} is not an earlier export, and may hold nbgrader's own grades. "
        "Move it, or give --out another file."
    )


def write_database(ledger: Ledger, path: Path, course_id: str) -> None:
    rows: Rows = defaultdict(list)
    rows["course"].append({"id": course_id})
    rows["student"] += ({"id": it.id} | _person(it) for it in ledger.students)
    for problem_set in ledger.begun:
        ids = _add_assignment(rows, problem_set, course_id)
        for grade in ledger.book.class_grades(problem_set):
            if (points := ledger.points(grade)) is not None:
                _add_submission(rows, ids, grade, points)
            else:
                cause = "has no grade here, which `nbgrader export` will show as 0"
                ledger.notices.add(f"{problem_set.name} {cause}", grade.student.id)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"PRAGMA application_id = {_OURS}")
        db.execute("CREATE TABLE alembic_version (version_num TEXT NOT NULL)")
        db.execute("INSERT INTO alembic_version VALUES (?)", (_REVISION,))
        for table, columns in _TABLES.items():
            db.execute(f"CREATE TABLE {table} (id TEXT PRIMARY KEY{columns and ', '}{columns})")
            if found := rows[table]:
                names, places = ", ".join(found[0]), ", ".join(f":{it}" for it in found[0])
                db.executemany(f"INSERT INTO {table} ({names}) VALUES ({places})", found)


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


def _add(rows: Rows, table: str, **fields: object) -> str:
    rows[table].append({"id": (id := uuid4().hex)} | fields)
    return id


def _add_assignment(
    rows: Rows, problem_set: ProblemSet, course_id: str
) -> dict[tuple[str, str], str]:
    """Returns the ids of its rows, by their kind and name."""
    name, due = problem_set.name, _naive_utc(deadline(problem_set, None))
    assignment = _add(rows, "assignment", name=name, duedate=due, course_id=course_id)
    notebook = _add(rows, "notebook", name=name, assignment_id=assignment)
    ids = {("assignment", name): assignment, ("notebook", name): notebook}
    for part, points in maximums(problem_set).items():
        written = part in problem_set.written
        for kind in ("GradeCell", "SolutionCell")[: 1 + written]:
            ids[kind, part] = _add(rows, "base_cell", name=part, notebook_id=notebook, type=kind)
        most = 0 if _is_bonus(problem_set, part) else points
        cell = {"id": ids["GradeCell", part], "max_score": most}
        rows["grade_cells"].append(cell | {"cell_type": "markdown" if written else "code"})
        rows["solution_cells"] += [{"id": ids["SolutionCell", part]}] if written else []
    return ids


def _is_bonus(problem_set: ProblemSet, part: str) -> bool:
    return part in problem_set.exercises and problem_set.exercises[part].bonus


def _add_submission(
    rows: Rows, ids: dict[tuple[str, str], str], grade: Grade, points: float
) -> None:
    ours, due = grade.problem_set, grade.problem_set.due
    extended = grade.deadline and due and grade.deadline - due.timestamp()
    submission = _add(
        rows,
        "submitted_assignment",
        assignment_id=ids["assignment", ours.name],
        student_id=grade.student.id,
        timestamp=_naive_utc(grade.attempt.time if grade.attempt else None),
        extension=_naive_utc(extended or None),
    )
    notebook = _add(
        rows,
        "submitted_notebook",
        assignment_id=submission,
        notebook_id=ids["notebook", ours.name],
        late_submission_penalty=grade.penalty,
    )
    # nbgrader has no override of a total, so the difference goes in as extra credit.
    extra = round(points + grade.penalty - grade.autograded - grade.written, 2)
    for part, given in grade.scores.items():
        by_hand, bonus = part in ours.written or part in grade.overrides, _is_bonus(ours, part)
        score = 0 if bonus else given or 0
        _add(
            rows,
            "grade",
            notebook_id=notebook,
            cell_id=ids["GradeCell", part],
            auto_score=None if by_hand else score,
            manual_score=score if by_hand else None,
            extra_credit=extra + (given or 0) - score or None,
            needs_manual_grade=part in grade.unmarked,
        )
        extra = 0
    for part in ours.written:
        answer = grade.answers.get(part)
        text = answer.mark.comment if answer and answer.mark and not answer.outdated else ""
        cell = ids["SolutionCell", part]
        _add(rows, "comment", notebook_id=notebook, cell_id=cell, manual_comment=text or None)


def _naive_utc(seconds: float | None) -> str | None:
    """As SQLAlchemy keeps a time in SQLite, and a duration too: as that long after 1970 began."""
    if seconds is None:
        return None
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S.%f}"
