"""nbgrader: its exchange and `submitted/` in, and a `gradebook.db` out."""

import os
import re
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from grader.course import ProblemSet
from grader.errors import UserError
from grader.exchange import login
from grader.gradebook.grades import Grade, maximums
from grader.gradebook.ledger import Ledger
from grader.gradebook.records import Handin, Student
from grader.gradebook.times import zone
from grader.intake import Files, read_files
from grader.intake.entries import folder_entries
from grader.intake.names import listed
from grader.integrations import Service
from grader.integrations.exchange import senders_of
from grader.integrations.folder import Item, Request, Source, folder_items, mostly
from grader.integrations.sheets import inert

_BOOKKEEPING = ("timestamp.txt", "submission_secret.txt")
_INBOUND_NAME = re.compile(r"(.+)\+([^+]+)\+(\d{4}-\d\d-\d\d[^+]*)(?:\+[^+]*)?")
_COPYING_SECONDS = 120
# SQLite's application id, at bytes 68 to 71 of the file. It marks a file as an earlier export.
_OURS = b"grde"


def download(folder: Path | None, items: list[Item], request: Request) -> Source | None:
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


def _exchange(inbound: Path, request: Request) -> Source:
    found = []
    for item in folder_items(inbound):
        name = _INBOUND_NAME.fullmatch(item.name)
        if not name:
            request.tell(f"Passed over `{item.name}`: it is not named as nbgrader names a hand-in.")
        elif name[2] == request.problem_set.name:
            path = inbound / item.name
            found.append((path, name[1], _timestamp(name[3], request), _last_change(path)))
    senders = senders_of(
        [(student, login(path.lstat().st_uid)) for path, student, _, _ in found], request
    )
    agrees = [
        claimed is not None and abs((changed - claimed).total_seconds()) < _COPYING_SECONDS
        for _, _, claimed, changed in found
    ]
    # In a copy of the exchange, the file system knows only when the copy was made.
    original = mostly(agrees)

    def handins() -> Iterator[Handin]:
        for (path, _, claimed, changed), sender, honest in zip(found, senders, agrees, strict=True):
            if original and not honest:
                request.tell(f"`{path.name}` was last changed at another time, which is used.")
            time = changed if original else claimed
            yield Handin(
                sender, _work(read_files(path)), time, original, reference=_reference(claimed)
            )

    return Source("nbgrader's exchange", len(found), handins())


def _is_submitted(folder: Path, items: list[Item], request: Request) -> bool:
    """Whether this is nbgrader's `submitted/`, which holds STUDENT/SET/."""
    sample = [folder / item.name for item in items[:25] if item.is_folder]
    if folder.resolve().name == "submitted":
        sets = request.book.course.sets
        if mostly(any(os.path.isdir(student / name) for name in sets) for student in sample):
            return True
    return mostly(any(student.glob("*/timestamp.txt")) for student in sample)


def _submitted(folder: Path, items: list[Item], request: Request) -> Source:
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


def _timestamp(text: str, request: Request) -> datetime | None:
    """`2027-01-02 17:00:30.123456 UTC`. Like nbgrader, take a time with no zone as UTC."""
    found = re.fullmatch(r"(.*\d)(?: ?([A-Za-z]+))?", text.strip()[:100])
    with suppress(ValueError):
        time = datetime.fromisoformat(found[1] if found else "")
        if found and 1970 < time.year < 9000:
            if found[2] in (None, "UTC", "GMT", "Z"):
                return time if time.tzinfo else time.replace(tzinfo=UTC)
            if (local := time.replace(tzinfo=zone(request.book.course))).tzname() == found[2]:
                return local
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


def refuse_to_overwrite(path: Path) -> None:
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if file.read(72)[68:] != _OURS:
                raise UserError(
                    f"{path} is not an earlier export, and may hold nbgrader's own grades. "
                    "Move it, or give --out another file."
                )


def write(ledger: Ledger, path: Path) -> None:
    import sysconfig

    from nbgrader import api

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


SERVICE = Service(download)
