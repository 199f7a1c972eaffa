"""Stored results. One serves every attempt with the same files, until the course changes."""

import json
from collections.abc import Callable
from functools import cache, cached_property

from grader.course import Course
from grader.gradebook.cache_key import engine_key, is_installed
from grader.gradebook.database import Database
from grader.gradebook.records import Attempt, StoredResult
from grader.results import Result

_OF_FILES = "FROM results WHERE files = ?1 AND assignment = ?2"
_CURRENT = "(cache_key = ?3 OR cache_key IN (SELECT old_key FROM upgraded WHERE cache_key = ?3))"


class Results:
    """The results in one gradebook. `cache_key` gives a set's, by its name."""

    def __init__(self, db: Database, course: Course, cache_key: Callable[[str], str]) -> None:
        self._db, self._course, self._cache_key = db, course, cache_key
        self._is_installed = cache(is_installed)
        self.adopt_upgraded()

    @cached_property
    def engine(self) -> str:
        return engine_key()

    def adopt_upgraded(self) -> None:
        """Results of format 1 stand for the course as it is now, unless its exercises differ."""
        for name, old in self._db.run(
            "SELECT assignment, old_key FROM upgraded WHERE cache_key IS NULL"
        ):
            if problem_set := self._course.sets.get(name):
                record = self._db.value("SELECT record FROM results WHERE cache_key = ?", old)
                then = {it["name"]: it["max_score"] for it in json.loads(record)["exercises"]}
                same = then == {it.name: it.points for it in problem_set.exercises.values()}
                key = self._cache_key(name) if same else ""
                self._db.insert("upgraded", name, old, key, on_conflict="REPLACE")

    def _key(self, attempt: Attempt, sandbox: bool) -> tuple[str, str, str, bool]:
        return attempt.files, attempt.assignment, self._cache_key(attempt.assignment), sandbox

    def find(self, attempt: Attempt, sandbox: bool = True) -> StoredResult | None:
        """The one that is up to date (of two, by `sandbox`), or else the newest."""
        rows = self._db.run(
            f"SELECT NOT {_CURRENT} AS stale, scores, written, record, missing_libraries "
            f"{_OF_FILES} ORDER BY stale, stale OR sandbox != ?4, id DESC LIMIT 1",
            *self._key(attempt, sandbox),
        )
        for stale, scores, written, record, missing in rows:
            load = json.loads
            return StoredResult(
                bool(stale), load(scores), load(written), record, (*missing.split(),)
            )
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
