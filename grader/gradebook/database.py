"""The SQLite file, and transactions that survive a crash or a second writer."""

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
from grader.gradebook.schema import FORMATS
from grader.intake import Files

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
        return [name for (name,) in self.run("SELECT name FROM sqlite_master WHERE type = 'table'")]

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

    def file_names(self, digest: str) -> set[str]:
        return set(json.loads(self.value("SELECT manifest FROM files WHERE digest = ?", digest))[0])

    def load_files(self, digest: str) -> Files:
        manifest = self.value("SELECT manifest FROM files WHERE digest = ?", digest)
        digests, notes, refusal = json.loads(manifest)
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
