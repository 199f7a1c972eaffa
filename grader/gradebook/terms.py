"""End a term: keep it whole in a folder of its own, and empty the gradebook for the next."""

import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from grader.course import Course
from grader.errors import UserError
from grader.gradebook.database import FILE, Database

KEPT = ("comments", "past_terms")
"""The tables that go on from term to term."""
_PAGES = ("feedback", "reports")


def end_term(db: Database, course: Course, name: str) -> Path:
    """Returns the old term's folder, which is a course with its gradebook."""
    if not re.fullmatch(r"\w[\w.-]{0,60}", name):
        raise UserError(
            f"Name the term that has ended in a word such as 2027-spring, not `{name}`."
        )
    with db.transaction():
        if db.value("SELECT 1 FROM past_terms WHERE name = ? COLLATE NOCASE", name):
            raise UserError(f"There is a past term `{name}` already. Give this one another name.")
        if not db.value("SELECT 1 FROM students"):
            raise UserError("The gradebook is empty, so there is no term to end.")
        folder = put_away(db, course, name)
        db.insert("past_terms", name, time.time())
    return folder


def put_away(db: Database, course: Course, name: str) -> Path:
    """Inside a transaction. Grades rest on deadlines and suites, so the course is copied too."""
    state = db.path.parent
    folder = state / "terms" / name
    (folder / ".grade").mkdir(0o700, parents=True, exist_ok=True)
    shutil.copyfile(course.root / "course.toml", folder / "course.toml")
    for part in (course.solutions_dir, course.exercises_dir, course.suites_dir):
        if part.is_dir():
            junk = shutil.ignore_patterns("__pycache__", ".*")
            shutil.copytree(
                part, folder / part.relative_to(course.root), ignore=junk, dirs_exist_ok=True
            )
    (folder / ".grade" / FILE).touch(0o600)
    # A connection cannot back itself up in the middle of its own transaction.
    with (
        closing(sqlite3.connect(db.path)) as old,
        closing(sqlite3.connect(folder / ".grade" / FILE)) as copy,
    ):
        old.backup(copy)
    for pages in _PAGES:
        if (state / pages).is_dir():
            shutil.copytree(state / pages, folder / ".grade" / pages, dirs_exist_ok=True)
            shutil.rmtree(state / pages)
    empty(db, "main")
    return folder


def empty(db: Database, schema: str) -> None:
    for table in set(db.tables) - set(KEPT):
        db.run(f"DELETE FROM {schema}.{table}")


def term_start(db: Database) -> float:
    """In seconds since 1970, and 0 in the first term."""
    return float(db.value("SELECT max(ended) FROM past_terms") or 0)
