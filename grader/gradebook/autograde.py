"""Grade what has no up-to-date result, and report on every student asked about."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from grader.course import ProblemSet
from grader.gradebook.book import Gradebook
from grader.gradebook.collect import collecting
from grader.gradebook.grades import Hold, library_hold
from grader.gradebook.records import Attempt, Handin, StoredResult
from grader.judge.job import Job
from grader.results import Result
from grader.submission import Submission

Engine = Callable[[Job, Iterable[tuple[Any, Submission]], int | None], Iterator[tuple[Any, Result]]]
"""The shape of `grader.judge.pool.grade_all`. It must read its work in the caller's thread."""

_SAVE_SECONDS = 0.5


class StudentScore(NamedTuple):
    """What one run says of one student."""

    student: str
    stored: StoredResult
    score: float | None
    """None after a fault of the grader: then `stored` says why, and was not really stored."""
    before: float | None
    """The score that the last run reported."""
    superseded: bool = False
    """It is not the attempt that counts."""
    holds: tuple[Hold, ...] = ()
    """For the libraries that the work imports and this machine lacks."""


class Autograder:
    """One run over one set: call `grade`, then read `reports`."""

    def __init__(
        self,
        book: Gradebook,
        problem_set: ProblemSet,
        sandbox: bool = True,
        private: tuple[Path, ...] = (),
        force: bool = False,
    ) -> None:
        self._book, self._set, self._force = book, problem_set, force
        self._job = Job(book.course, problem_set, sandbox=sandbox, private=(book.state, *private))
        self._handed: dict[str, list[Attempt]] = {}
        self._started: set[str] = set()
        self._faults: dict[str, StoredResult] = {}
        self.older: set[str] = set()
        """The files whose results stand, though another engine gave them."""

    @property
    def graded(self) -> int:
        """How many submissions went to a judge."""
        return len(self._started)

    def grade(
        self,
        handins: Iterable[Handin] | None = None,
        jobs: int | None = None,
        engine: Engine | None = None,
        advance: Callable[[int], None] = lambda steps: None,
    ) -> None:
        """Take in `handins` and grade their senders; with None, everyone who was collected."""
        # Taken before any judge starts, so that a suite edited meanwhile makes results stale.
        self._book.results.cache_key(self._set.name)
        self._book.record_names(self._set)
        work = self._work(handins, advance)
        first = list(islice(work, 1))
        if not first:
            return
        from grader.judge.pool import grade_all

        results = (engine or grade_all)(self._job, chain(first, work), jobs)
        unsaved: list[tuple[Attempt, dict[str, str], Result]] = []
        saved = time.monotonic()
        try:
            for (attempt, written), result in results:
                if result.faulty:
                    self._faults[attempt.files] = _unstored(result)
                else:
                    unsaved.append((attempt, written, result))
                if time.monotonic() - saved > _SAVE_SECONDS:
                    self._save(unsaved)
                    saved = time.monotonic()
                advance(1)
        finally:
            self._save(unsaved)

    def _save(self, unsaved: list[tuple[Attempt, dict[str, str], Result]]) -> None:
        if unsaved:
            with self._book.db.transaction():
                for attempt, written, result in unsaved:
                    self._book.results.store(attempt, written, result, self._job.sandbox)
            unsaved.clear()

    def _work(
        self, handins: Iterable[Handin] | None, advance: Callable[[int], None]
    ) -> Iterator[tuple[tuple[Attempt, dict[str, str]], Submission]]:
        book = self._book
        for attempt, in_total in self._attempts(handins):
            engine = None if self._force else book.results.graded_by(attempt, self._job.sandbox)
            if engine not in (None, book.results.engine):
                self.older.add(attempt.files)
            if engine is not None or attempt.files in self._started:
                advance(in_total)
            else:
                self._started.add(attempt.files)
                submission = book.submission(attempt)
                yield (attempt, submission.written), submission

    def _attempts(self, handins: Iterable[Handin] | None) -> Iterator[tuple[Attempt, bool]]:
        """Each with whether it is one of those that the progress bar counts."""
        book = self._book
        if handins is None:
            for student in book.submitters(self._set):
                for index, attempt in enumerate(book.contenders(self._set, student)):
                    self._handed[student] = []
                    yield attempt, index == 0
            return
        by_sender: dict[str, list[Attempt]] = {}
        for taken in collecting(book, self._set, handins):
            by_sender.setdefault(taken.student, []).append(taken.attempt)
            yield taken.attempt, True
        for student, attempts in by_sender.items():
            for member in book.teammates(self._set, student):
                self._handed.setdefault(member, []).extend(attempts)
        for student, handed in self._handed.items():
            digests = {attempt.files for attempt in handed}
            others = book.contenders(self._set, student)
            yield from ((it, False) for it in others if it.files not in digests)

    def reports(self) -> Iterator[StudentScore]:
        """In order of student. The scores are remembered once all have been read."""
        db, name = self._book.db, self._set.name
        before = dict(db.run("SELECT student, score FROM reported WHERE assignment = ?", name))
        moved = {}
        for student in sorted(self._handed):
            report = self._report(student, before.get(student))
            if report.score not in (None, report.before):
                moved[student] = report.score
            yield report
        if moved:
            with db.transaction():
                for student, score in moved.items():
                    db.insert("reported", student, name, score, on_conflict="REPLACE")

    def _report(self, student: str, before: float | None) -> StudentScore:
        book, handed = self._book, self._handed[student]
        contenders = book.contenders(self._set, student)
        for attempt in (*handed, *contenders):
            if fault := self._faults.get(attempt.files):
                return StudentScore(student, fault, None, before)
        counted = contenders[0] if len(contenders) == 1 else book.grade(self._set, student).attempt
        shown = handed[-1] if len(handed) == 1 or not counted else counted
        shown = next((it for it in contenders if it.id == shown.id), shown)
        stored = book.results.find(shown, self._job.sandbox)
        if stored is None:
            fault = _unstored(self._job.fault("new work came in while grading. Grade again."))
            return StudentScore(student, fault, None, before)
        superseded = not counted or counted.files != shown.files
        lacking = stored.missing_libraries and book.grade(self._set, student).missing_libraries
        holds = tuple(library_hold(it, self._set.name) for it in lacking)
        return StudentScore(student, stored, stored.score, before, superseded, holds)


def _unstored(fault: Result) -> StoredResult:
    return StoredResult(False, {}, {}, sys.intern(json.dumps(fault.to_json())))
