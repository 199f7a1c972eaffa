"""The SQLite file: its tables, and transactions that survive a crash or a second writer."""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from grader.errors import UserError
from grader.intake import Files

# Times are seconds since 1970. No total is stored: each is derived when it is read.
_FORMAT_1 = """
CREATE TABLE students (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, enrolled INTEGER NOT NULL, details TEXT NOT NULL);

-- A name under which work came in, and whose it is.
CREATE TABLE senders (
    name TEXT PRIMARY KEY, student TEXT NOT NULL, clues TEXT NOT NULL, assigned INTEGER NOT NULL);
CREATE INDEX senders_by_student ON senders (student);

CREATE TABLE blobs (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE files (digest TEXT PRIMARY KEY, manifest TEXT NOT NULL);

CREATE TABLE attempts (
    id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, sender TEXT NOT NULL, files TEXT NOT NULL,
    collected REAL NOT NULL, time REAL, trusted INTEGER NOT NULL, flagged_late INTEGER,
    flagged_against REAL, reference TEXT NOT NULL);
CREATE INDEX attempts_by_sender ON attempts (sender, assignment);

CREATE TABLE results (
    id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, files TEXT NOT NULL, stamp TEXT NOT NULL,
    sandbox INTEGER NOT NULL, scores TEXT NOT NULL, written TEXT NOT NULL, record TEXT NOT NULL);
CREATE INDEX results_by_files ON results (files, assignment);

-- What `grade autograde` last told staff, so that it can say whose score moved.
CREATE TABLE reported (
    student TEXT NOT NULL, assignment TEXT NOT NULL, score NUMERIC NOT NULL,
    PRIMARY KEY (student, assignment));

-- Marks and changes are only added. The newest holds, and the rest are history.
CREATE TABLE marks (
    id INTEGER PRIMARY KEY, attempt INTEGER NOT NULL, question TEXT NOT NULL,
    answer TEXT NOT NULL, rubric TEXT NOT NULL, items TEXT NOT NULL, points NUMERIC,
    comment TEXT NOT NULL, marker TEXT NOT NULL, time REAL NOT NULL);
CREATE INDEX marks_by_attempt ON marks (attempt);

CREATE TABLE changes (
    id INTEGER PRIMARY KEY, student TEXT NOT NULL, assignment TEXT NOT NULL, kind TEXT NOT NULL,
    item TEXT NOT NULL, value NUMERIC, reason TEXT NOT NULL, author TEXT NOT NULL,
    time REAL NOT NULL);
CREATE INDEX changes_by_student ON changes (student, assignment);

CREATE TABLE comments (
    assignment TEXT NOT NULL, question TEXT NOT NULL, text TEXT NOT NULL,
    UNIQUE (assignment, question, text))
"""

_FORMAT_2 = """
ALTER TABLE attempts ADD COLUMN sequence INTEGER;
ALTER TABLE attempts ADD COLUMN doubt TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD COLUMN has_code INTEGER;
ALTER TABLE attempts ADD COLUMN reply_to TEXT NOT NULL DEFAULT '';

ALTER TABLE results RENAME COLUMN stamp TO cache_key;
ALTER TABLE results ADD COLUMN engine TEXT NOT NULL DEFAULT '';
ALTER TABLE results ADD COLUMN missing_libraries TEXT NOT NULL DEFAULT '';

-- The maximum when the points were given, and how many marks of the answer its marker had seen.
ALTER TABLE changes ADD COLUMN out_of NUMERIC;
ALTER TABLE marks ADD COLUMN out_of NUMERIC;
ALTER TABLE marks ADD COLUMN seen INTEGER;
ALTER TABLE comments ADD COLUMN removed INTEGER NOT NULL DEFAULT 0;

-- Of a student's rows in a set, those of the highest authority hold.
CREATE TABLE teams (
    assignment TEXT NOT NULL, student TEXT NOT NULL, team TEXT NOT NULL, authority INTEGER NOT NULL,
    PRIMARY KEY (assignment, student, team));

-- The exercises and questions that a set has had, and under the assignment '' the sets.
-- `now` is NULL, or the new name, or '' for what was removed on purpose.
CREATE TABLE names (
    assignment TEXT NOT NULL, name TEXT NOT NULL, now TEXT, PRIMARY KEY (assignment, name));

-- What a student's repository held when it was last read in full.
CREATE TABLE visits (
    assignment TEXT NOT NULL, student TEXT NOT NULL, seen TEXT NOT NULL,
    PRIMARY KEY (assignment, student));

CREATE TABLE past_terms (name TEXT PRIMARY KEY, ended REAL NOT NULL);

-- A cache, which may be emptied at any time.
CREATE TABLE causes (key TEXT PRIMARY KEY, found TEXT NOT NULL);

-- Format 1 mixed the engine into each cache key. A set's newest such key is taken to mean the
-- course as it is when the gradebook is next opened, and `cache_key` is filled in then.
CREATE TABLE upgraded (
    assignment TEXT NOT NULL, old_key TEXT NOT NULL, cache_key TEXT,
    PRIMARY KEY (assignment, old_key));
INSERT INTO upgraded SELECT assignment, cache_key, NULL FROM results
    WHERE id IN (SELECT max(id) FROM results GROUP BY assignment);

INSERT INTO names SELECT '', assignment, NULL FROM attempts
    UNION SELECT '', assignment, NULL FROM changes;
WITH newest AS (
    SELECT * FROM results WHERE cache_key IN (SELECT old_key FROM upgraded))
INSERT INTO names SELECT assignment, key, NULL FROM newest, json_each(scores)
    UNION SELECT assignment, key, NULL FROM newest, json_each(written)
"""

FORMATS = (_FORMAT_1, _FORMAT_2)
"""Each format is the one before, and then one list of statements."""
VERSION = len(FORMATS)
FILE = "gradebook.sqlite"
_PATIENCE_SECONDS = 60


class Database:
    """Use it from one thread at a time. Any number of processes may have the file open."""

    def __init__(self, state: Path) -> None:
        self.path = state / FILE
        _make_private(state)
        with self._explained():
            self._connection = sqlite3.connect(
                self.path, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        version = self.value("PRAGMA user_version")
        if version > VERSION:
            raise UserError(
                f"{self.path} was written by a newer `grade`: it has format {version}, and this "
                f"version reads format {VERSION}. Upgrade `grade`. Nothing was changed."
            )
        self.run("PRAGMA synchronous = FULL")
        if version == VERSION:
            return
        with self._explained():
            self._use_write_ahead_log()
        with self.transaction():
            for step in FORMATS[self.value("PRAGMA user_version") :]:
                for statement in step.split(";"):
                    self.run(statement)
            self.run(f"PRAGMA user_version = {VERSION}")

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for this lock, and two first runs may both want it.
        for _ in range(100):
            with suppress(sqlite3.OperationalError):
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            time.sleep(0.02)
        self._connection.execute("PRAGMA journal_mode = WAL")

    def run(self, statement: str, *values: object) -> list[Any]:
        """All the rows at once: an open cursor would pin a snapshot, and fail the next write."""
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.DatabaseError:
            with self._explained():
                raise

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def column(self, statement: str, *values: object) -> list[Any]:
        """The first column of every row."""
        return [row[0] for row in self.run(statement, *values)]

    def insert(self, table: str, *values: object, on_conflict: str = "ABORT") -> None:
        places = ", ".join("?" * len(values))
        self.run(f"INSERT OR {on_conflict} INTO {table} VALUES ({places})", *values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. It shuts out other writers, so do no slow work inside."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            self._connection.rollback()

    @property
    def tables(self) -> list[str]:
        return self.column("SELECT name FROM sqlite_master WHERE type = 'table'")

    @property
    def edition(self) -> tuple[int, int]:
        """Differs after any write, by this process or another."""
        return self.value("PRAGMA data_version"), self._connection.total_changes

    def store_files(self, files: Files) -> str:
        """Returns the digest that `load_files` takes. Files that students share are kept once."""
        digests = {path: _digest(content) for path, content in sorted(files.contents.items())}
        manifest = json.dumps([digests, files.notes, files.refusal])
        digest = _digest(manifest.encode())
        if not self.value("SELECT 1 FROM files WHERE digest = ?", digest):
            for path, content in files.contents.items():
                self.insert("blobs", digests[path], content, on_conflict="IGNORE")
            self.insert("files", digest, manifest)
        return digest

    def _manifest(self, digest: str) -> Any:
        return json.loads(self.value("SELECT manifest FROM files WHERE digest = ?", digest))

    def file_names(self, digest: str) -> set[str]:
        return set(self._manifest(digest)[0])

    def load_files(self, digest: str) -> Files:
        digests, notes, refusal = self._manifest(digest)
        contents = {
            path: self.value("SELECT content FROM blobs WHERE digest = ?", blob)
            for path, blob in digests.items()
        }
        return Files(contents, tuple(notes), refusal)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            mend = {
                sqlite3.SQLITE_BUSY: "Another program holds it. Close that, and try again.",
                sqlite3.SQLITE_NOTADB: "Restore it from a backup, or use another --state.",
                sqlite3.SQLITE_CORRUPT: "Restore it from a backup.",
            }.get(
                error.sqlite_errorcode & 0xFF,
                "Check that the disk has room and can be written, and run the command again. "
                "What was stored before is safe.",
            )
            raise UserError(f"The gradebook {self.path} failed: {error}. {mend}") from None


def _make_private(state: Path) -> None:
    if (state / FILE).exists():
        return
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A folder that is in use for something else, such as /tmp, is not ours to close.
    if not os.listdir(state):
        state.chmod(0o700)
        (state / ".gitignore").write_text("*\n")
    (state / FILE).touch(mode=0o600)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
