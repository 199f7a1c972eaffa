"""Join two gradebooks that have grown from one, such as the workflow's and a marker's.

Three are attached to one connection: `main` is ours, `theirs` is the shared one, and `base` is what
both held when they last agreed. What we have done since is done again to theirs.
"""

from typing import Any

from grader.course import Course
from grader.errors import UserError
from grader.gradebook import renames, terms
from grader.gradebook.database import Database
from grader.gradebook.records import ABOUT_AN_ATTEMPT

Row = dict[str, Any]
# Rows that are numbered as they come, so that one number may mean two rows. Each is known by these
# columns, or else by all of them.
_NUMBERED = {
    "attempts": "assignment sender files reference",
    "results": "assignment files cache_key sandbox",
    "marks": "",
    "changes": "",
}
_NEVER_CHANGED = ("blobs", "files")


def merge(db: Database, course: Course) -> bool:
    """Inside a transaction. Leaves ours and theirs alike, and says whether theirs has changed."""
    tables = [name for name in db.tables if name != "causes"]
    news = _only_in(db, "names", "main", "theirs") and _only_in(db, "names", "main", "base")
    _agree_on_the_term(db, course)
    _agree_on_names(db)
    writes = db.value("SELECT total_changes()")
    attempts: dict[int, int] = {}
    for table in _NUMBERED:
        _replay_numbered(db, table, attempts)
    for table in tables:
        if table in _NEVER_CHANGED:
            _copy_missing(db, table, "main", "theirs")
        elif table not in _NUMBERED:
            _replay_keyed(db, table)
    changed = db.value("SELECT total_changes()") != writes
    for table in tables:
        if table in _NEVER_CHANGED:
            _copy_missing(db, table, "theirs", "main")
        else:
            db.run(f"DELETE FROM main.{table}")
            db.run(f"INSERT INTO main.{table} SELECT * FROM theirs.{table}")
    return bool(changed or news)


def _agree_on_the_term(db: Database, course: Course) -> None:
    """Two terms are never mixed. The side that is behind puts its own away."""
    ours, theirs = (
        db.column(f"SELECT name FROM {schema}.past_terms ORDER BY ended")
        for schema in ("main", "theirs")
    )
    if ours[: len(theirs)] != theirs[: len(ours)]:
        raise UserError(
            f"The last term was ended twice, as `{ours[-1]}` here and `{theirs[-1]}` elsewhere. "
            "Move this state folder away, and sync again."
        )
    if len(ours) > len(theirs):
        terms.empty(db, "theirs")  # The branch's history keeps it.
    elif len(theirs) > len(ours) and db.value("SELECT 1 FROM main.students"):
        terms.put_away(db, course, theirs[len(ours)])
    if db.value("SELECT count(*) FROM base.past_terms") < max(len(ours), len(theirs)):
        terms.empty(db, "base")


def _agree_on_names(db: Database) -> None:
    """A rename rewrites rows, so all three must have it before their rows are compared."""
    for source, other in (("main", "theirs"), ("theirs", "main")):
        # Sets first, since their parts are listed under their new names.
        for row in _only_in(db, "names", source, "base"):
            for schema in ("base", other) if row["now"] is not None else ():
                renames.carry_over(db, schema, row["assignment"], row["name"], row["now"])


def _copy_missing(db: Database, table: str, source: str, target: str) -> None:
    db.run(
        f"INSERT INTO {target}.{table} SELECT * FROM {source}.{table} "
        f"WHERE digest NOT IN (SELECT digest FROM {target}.{table})"
    )


def _only_in(db: Database, table: str, first: str, second: str) -> list[Row]:
    columns = [name for _, name, *_ in db.run(f"PRAGMA main.table_info({table})")]
    rows = db.run(f"SELECT * FROM {first}.{table} EXCEPT SELECT * FROM {second}.{table} ORDER BY 1")
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _matching(row: Row) -> str:
    return " AND ".join(f"{column} IS ?" for column in row)


def _replay_keyed(db: Database, table: str) -> None:
    """Where both have changed one row, ours stands."""
    for row in _only_in(db, table, "base", "main"):
        db.run(f"DELETE FROM theirs.{table} WHERE {_matching(row)}", *row.values())
    for row in _only_in(db, table, "main", "base"):
        db.insert(f"theirs.{table}", *row.values(), on_conflict="REPLACE")


def _replay_numbered(db: Database, table: str, attempts: dict[int, int]) -> None:
    """`attempts` gains the numbers that our attempts have in theirs."""
    for row in _only_in(db, table, "main", "base"):
        ours = row.pop("id")
        if table == "marks":
            row["attempt"] = attempts.get(row["attempt"], row["attempt"])
        elif table == "changes" and row["kind"] in ABOUT_AN_ATTEMPT:
            row["item"] = str(attempts.get(int(row["item"]), row["item"]))
        identity = {column: row[column] for column in _NUMBERED[table].split() or row}
        if table == "attempts":
            attempts[ours] = _place_attempt(db, ours, row, identity)
            continue
        where = f"theirs.{table} WHERE {_matching(identity)}"
        if table == "results":
            db.run(f"DELETE FROM {where}", *identity.values())
        if not db.value(f"SELECT 1 FROM {where}", *identity.values()):
            db.insert(f"theirs.{table}", None, *row.values())


def _place_attempt(db: Database, ours: int, row: Row, identity: Row) -> int:
    if db.value("SELECT 1 FROM base.attempts WHERE id = ?", ours):
        db.insert("theirs.attempts", ours, *row.values(), on_conflict="REPLACE")
        return ours
    if not row["reference"]:
        identity |= {"time": row["time"], "collected": row["collected"]}
    found = db.run(
        f"SELECT id, trusted FROM theirs.attempts WHERE {_matching(identity)} "
        "AND id NOT IN (SELECT id FROM base.attempts)",
        *identity.values(),
    )
    number, trusted = found[0] if found else (None, -1)
    if row["trusted"] > trusted:
        db.insert("theirs.attempts", number, *row.values(), on_conflict="REPLACE")
    return int(number or db.value("SELECT last_insert_rowid()"))
