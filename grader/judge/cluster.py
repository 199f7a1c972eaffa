"""Grade on a Dask cluster: the same judge and sandbox, on machines that share no disk."""

import queue
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import distributed

from grader.errors import UserError
from grader.judge.job import Job
from grader.judge.lane import Lane
from grader.judge.sources import engine_digest
from grader.results import Result
from grader.submission import Submission

Key = TypeVar("Key")
# Dask spends a few milliseconds on a task, which is a good part of what a submission takes.
_BATCH = 8
_PATIENCE_SECONDS = 30


class Judges(distributed.WorkerPlugin):
    """Carries one set's suite to each Dask worker, present or future, and keeps its judges warm."""

    def __init__(self, job: Job) -> None:
        self.name = f"grade-{uuid.uuid4().hex}"
        self._job, self._engine = job, engine_digest()
        self._files = job.course.grading_files(job.problem_set)

    def setup(self, worker: Any) -> None:
        self._same_engine = engine_digest() == self._engine
        self._folder = tempfile.TemporaryDirectory(prefix="grade-", dir=worker.local_directory)
        root = Path(self._folder.name).resolve()
        for name, content in self._files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        course, private = replace(self._job.course, root=root), (root.parent, *self._job.private)
        self._local = replace(self._job, course=course, private=private)
        self._idle: queue.SimpleQueue[Lane] = queue.SimpleQueue()
        self._lanes: list[Lane] = []

    def grade(self, batch: list[Submission]) -> list[Result] | str:
        """The results, or why this machine can give none."""
        if not self._same_engine:
            return "It has another version of the grader. Install the same wheel on every machine."
        try:
            lane = self._idle.get_nowait()
        except queue.Empty:
            self._lanes.append(lane := Lane(self._local))
        try:
            return [lane.grade(submission) for submission in batch]
        except UserError as error:
            return str(error)
        finally:
            self._idle.put(lane)

    def teardown(self, worker: Any) -> None:
        for lane in self._lanes:
            lane.interrupt()
            lane.close()
        self._folder.cleanup()


def _grade(plugin: str, batch: list[Submission]) -> list[Result] | str:
    judges: Any = distributed.get_worker().plugins[plugin]
    results: list[Result] | str = judges.grade(batch)
    return results


def grade_on_cluster(
    address: str, job: Job, work: Iterable[tuple[Key, Submission]], jobs: int | None = None
) -> Iterator[tuple[Key, Result]]:
    """Like `grade_all`. Dask runs a lost worker's batches again, and each is yielded once."""
    judges = Judges(job)
    try:
        client: Any = distributed.Client(address, timeout=_PATIENCE_SECONDS / 3)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that "
            "`dask scheduler` printed, and for tls:// set the certificates."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
            client.register_plugin(judges)
            yield from _spread(client, job, judges.name, iter(work), jobs)
        except (OSError, ImportError, distributed.client.FutureCancelledError) as error:
            raise UserError(
                f"The cluster at {address} cannot grade ({error}). See that it is up and has "
                "workers with the grader installed, then run this again: finished work is kept."
            ) from None
        finally:
            with suppress(Exception):
                client.unregister_worker_plugin(judges.name)


def _spread(
    client: Any, job: Job, plugin: str, work: Iterator[tuple[Key, Submission]], jobs: int | None
) -> Iterator[tuple[Key, Result]]:
    running: dict[Any, tuple[Key, ...]] = {}
    finished: Any = distributed.as_completed(loop=client.loop)
    while True:
        room = jobs or 3 * max(1, client.scheduler_info()["total_threads"])
        while len(running) < room and (batch := list(islice(work, _BATCH))):
            keys, submissions = zip(*batch, strict=True)
            future = client.submit(_grade, plugin, list(submissions), pure=False)
            running[future] = keys
            finished.add(future)
        if not running:
            return
        for future in finished.next_batch():
            keys = running.pop(future)
            try:
                results = future.result()
            except distributed.KilledWorker:
                results = [job.fault("each Dask worker that took this batch died")] * len(keys)
            if isinstance(results, str):
                raise UserError(f"A Dask worker cannot grade. {results}")
            yield from zip(keys, results, strict=True)
