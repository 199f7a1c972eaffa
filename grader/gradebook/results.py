"""Stored results. One serves every attempt with the same files, until the course changes."""

import json
import sys
from dataclasses import fields
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from grader.course import Course, ProblemSet
from grader.gradebook.database import Database
from grader.gradebook.records import Attempt, StoredResult
from grader.judge.sources import digest, engine_digest
from grader.results import Result

_OF_FILES = "FROM results WHERE files = ?1 AND assignment = ?2"
_CURRENT = "(cache_key = ?3 OR cache_key IN (SELECT old_key FROM upgraded WHERE cache_key = ?3))"


class Results:
    """The results in one gradebook."""

    def __init__(self, db: Database, course: Course) -> None:
        self._db, self._course = db, course
        self.cache_key = cache(lambda name: _cache_key(course, course.sets[name]))
        """A set's, by its name: a digest of all in the course that decides a result."""
        self._is_installed = cache(_is_installed)
        self.adopt_upgraded()

    @cached_property
    def engine(self) -> str:
        """The key of `grade`, Python and numpy. A result with another stands until a regrade."""
        # Importing numpy to ask would take longer than a whole regrade.
        numpy = find_spec("numpy")
        path = Path(numpy.origin).with_name("version.py") if numpy and numpy.origin else None
        versions = repr((sys.version_info[:2], engine_digest())).encode()
        return digest([("", versions), ("numpy", path.read_bytes() if path else b"")])

    def adopt_upgraded(self) -> None:
        """Results of format 1 stand for the course as it is now, unless its exercises differ."""
        for name, old in self._db.run(
            "SELECT assignment, old_key FROM upgraded WHERE cache_key IS NULL"
        ):
            if problem_set := self._course.sets.get(name):
                record = self._db.value("SELECT record FROM results WHERE cache_key = ?", old)
                then = {it["name"]: it["max_score"] for it in json.loads(record)["exercises"]}
                same = then == {it.name: it.points for it in problem_set.exercises.values()}
                key = self.cache_key(name) if same else ""
                self._db.insert("upgraded", name, old, key, on_conflict="REPLACE")

    def _key(self, attempt: Attempt, sandbox: bool) -> tuple[str, str, str, bool]:
        return attempt.files, attempt.assignment, self.cache_key(attempt.assignment), sandbox

    def find(self, attempt: Attempt, sandbox: bool = True) -> StoredResult | None:
        """The one that is up to date (of two, by `sandbox`), or else the newest."""
        rows = self._db.run(
            f"SELECT NOT {_CURRENT} AS stale, scores, written, record, missing_libraries "
            f"{_OF_FILES} ORDER BY stale, stale OR sandbox != ?4, id DESC LIMIT 1",
            *self._key(attempt, sandbox),
        )
        for stale, scores, written, record, missing in rows:
            scores, written = json.loads(scores), json.loads(written)
            return StoredResult(bool(stale), scores, written, record, tuple(missing.split()))
        return None

    def graded_by(self, attempt: Attempt, sandbox: bool) -> str | None:
        """The engine key of the result that stands. None if the attempt must be graded."""
        rows = self._db.run(
            f"SELECT engine, missing_libraries {_OF_FILES} AND {_CURRENT} AND sandbox = ?4 "
            "ORDER BY id DESC LIMIT 1",
            *self._key(attempt, sandbox),
        )
        for engine, missing in rows:
            return None if any(map(self._is_installed, missing.split())) else str(engine)
        return None

    def store(
        self, attempt: Attempt, written: dict[str, str], result: Result, sandbox: bool
    ) -> None:
        """`written` is `Submission.written`."""
        if result.faulty:
            raise ValueError("A fault of the grader is no grade.")
        files, name, cache_key, _ = key = self._key(attempt, sandbox)
        scores = {exercise.name: exercise.score for exercise in result.exercises}
        lost = any(it.score < it.max_score for it in result.exercises)
        missing = " ".join(result.missing_libraries) if lost else ""
        texts = map(json.dumps, (scores, written, result.to_json()))
        with self._db.transaction():
            self._db.run(f"DELETE {_OF_FILES} AND cache_key = ?3 AND sandbox = ?4", *key)
            self._db.insert(
                "results", None, name, files, cache_key, sandbox, *texts, self.engine, missing
            )


def _cache_key(course: Course, problem_set: ProblemSet) -> str:
    """A result with another key is stale. Renaming the set changes nothing."""
    settings = (
        course.seed,
        _chosen(course.limits),
        problem_set.modules,
        problem_set.preload,
        [_chosen(it, "hints") for it in problem_set.exercises.values()],
        [(it.name, it.file, it.cell) for it in problem_set.written.values()],
    )
    own = {problem_set.name: "SET", problem_set.written_file: "SET_written.md"}
    files = sorted(
        ("/".join(own.get(part, part) for part in path.split("/")), data)
        for path, data in course.grading_files(problem_set).items()
    )
    return digest([("", repr(settings).encode()), *files])


def _chosen(settings: Any, *ignored: str) -> list[tuple[str, object]]:
    """Without the defaults, so that a key which a later version adds makes nothing stale."""
    values = ((it, getattr(settings, it.name)) for it in fields(settings) if it.name not in ignored)
    return sorted((field.name, value) for field, value in values if value != field.default)


def _is_installed(library: str) -> bool:
    """Finding a top-level name imports nothing."""
    return library.isidentifier() and (library in sys.modules or find_spec(library) is not None)
