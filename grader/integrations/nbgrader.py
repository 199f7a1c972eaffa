"""nbgrader: work comes in from its exchange or its `submitted/`, and grades go to its database.

Importing nbgrader to write that would take ten times as long as the work.
"""

import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from grader.course import ProblemSet
from grader.errors import UserError
from grader.exchange import login
from grader.gradebook import Handin, Student
from grader.gradebook.grades import Grade, maximums
from grader.gradebook.lateness import deadline
from grader.gradebook.ledger import Ledger
from grader.gradebook.times import in_zone, iso_time
from grader.intake import Files, read_files
from grader.intake.files import folder_entries
from grader.intake.names import listed
from grader.integrations import Service
from grader.integrations.exchange import names_of, senders_of, this_term
from grader.integrations.sheets import inert
from grader.integrations.sources import Item, Source, SourceRequest, folder_items, mostly

_BOOKKEEPING = ("timestamp.txt", "submission_secret.txt")
_INBOUND_NAME = re.compile(r"(.+)\+([^+]+)\+(\d{4}-\d\d-\d\d[^+]*)(?:\+[^+]*)?")
_COPYING_SECONDS = 120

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


class _Inbound(NamedTuple):
    path: Path
    student: str
    claimed: datetime | None
    changed: datetime

    @property
    def is_honest(self) -> bool:
        if self.claimed is None:
            return False
        return abs((self.changed - self.claimed).total_seconds()) < _COPYING_SECONDS


def download(folder: Path | None, items: list[Item], request: SourceRequest) -> Source | None:
    if folder and (inbound := _inbound(folder, items)):
        return _exchange(inbound, request)
    if folder and _is_submitted(folder, items, request):
        return _submitted(folder, items, request)
    return None


def _inbound(folder: Path, items: list[Item]) -> Path | None:
    """The `inbound` folder, given itself, its course's folder or the exchange's root."""
    if mostly(_INBOUND_NAME.fullmatch(item.name) for item in items):
        return folder
    names = {item.name for item in items}
    if "inbound" in names and names <= {"inbound", "outbound", "feedback"}:
        return folder / "inbound"
    courses = [it.name for it in items[:50] if os.path.isdir(folder / it.name / "inbound")]
    if len(courses) < len(items) or not courses:
        return None
    if len(courses) > 1:
        raise UserError(f"{folder} is the exchange of {listed(courses)}. Give one course's folder.")
    return folder / courses[0] / "inbound"


def _exchange(inbound: Path, request: SourceRequest) -> Source:
    found, ours = [], names_of(request)
    for item in folder_items(inbound):
        name = _INBOUND_NAME.fullmatch(item.name)
        if not name:
            request.tell(f"Passed over `{item.name}`: it is not named as nbgrader names a hand-in.")
        elif name[2] in ours:
            path = inbound / item.name
            found.append(_Inbound(path, name[1], _timestamp(name[3], request), _last_change(path)))
    senders = senders_of([(it.student, login(it.path.lstat().st_uid)) for it in found], request)
    sent = list(zip(found, senders, strict=True))
    # In a copy of the exchange, the file system knows only when the copy was made.
    if original := mostly(it.is_honest for it in found):
        sent = this_term(request, sent, lambda pair: pair[0].changed)

    def handins() -> Iterator[Handin]:
        for it, sender in sent:
            if original and not it.is_honest:
                request.tell(f"`{it.path.name}` was last changed at another time, which is used.")
            files, time = _work(read_files(it.path)), it.changed if original else it.claimed
            yield Handin(sender, files, time, original, reference=_reference(it.claimed))

    return Source("nbgrader's exchange", len(sent), handins())


def _is_submitted(folder: Path, items: list[Item], request: SourceRequest) -> bool:
    """Whether this is nbgrader's `submitted/`, which holds STUDENT/SET/."""
    sample = [folder / item.name for item in items[:25] if item.is_folder]
    if folder.resolve().name == "submitted":
        sets = request.book.course.sets
        if mostly(any(os.path.isdir(student / name) for name in sets) for student in sample):
            return True
    return mostly(any(student.glob("*/timestamp.txt")) for student in sample)


def _submitted(folder: Path, items: list[Item], request: SourceRequest) -> Source:
    name = request.problem_set.name
    students = [
        it.name for it in items if it.is_folder and os.path.lexists(folder / it.name / name)
    ]
    if others := sorted({item.name for item in items}.difference(students)):
        request.tell(f"No folder `{name}` in {listed(others)}.")

    def handin(student: str) -> Handin:
        files = read_files(folder / student / name)
        text = files.contents.get("timestamp.txt", b"").decode(errors="replace")
        time = _timestamp(text, request)
        return Handin(student, _work(files), time, reference=_reference(time))

    return Source("nbgrader's submitted/", len(students), map(handin, students))


def _reference(claimed: datetime | None) -> str:
    return f"nbgrader {claimed.isoformat()}" if claimed else ""


def _work(files: Files) -> Files:
    kept = {path: data for path, data in files.contents.items() if path not in _BOOKKEEPING}
    return replace(files, contents=kept)


def _timestamp(text: str, request: SourceRequest) -> datetime | None:
    """`2027-01-02 17:00:30.123456 UTC`. Like nbgrader, take a time with no zone as UTC."""
    found = re.fullmatch(
        r"(.*?\d:\d\d[\d:.+-]*|[\d-]+)(?: ?([A-Za-z][\w/+-]*))?", text.strip()[:100]
    )
    if found and (time := iso_time(found[1])):
        # nbgrader writes its `timezone` setting as it is given.
        if time := time if time.tzinfo else in_zone(time, found[2] or "UTC", request.book.course):
            return time
    if text.strip():
        request.tell(
            f"The timestamp `{text.strip()[:60]}` cannot be read, so that time is unknown."
        )
    return None


def _last_change(folder: Path) -> datetime:
    """The kernel's record, which a student cannot set. The files stay writable after hand-in."""
    changed = folder.lstat().st_ctime
    for entry in folder_entries(folder):
        # Moving an old file or folder in shows only on the folder that receives it.
        for part in (Path(entry.path), *Path(entry.path).parents[:-1]):
            with suppress(OSError):
                changed = max(changed, (folder / part).lstat().st_ctime)
    return datetime.fromtimestamp(changed, UTC)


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


SERVICE = Service(download)
