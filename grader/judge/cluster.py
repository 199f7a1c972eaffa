"""Grade on a Dask cluster: the same judge and sandbox, on machines that share no disk."""

import asyncio
import queue
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from ipaddress import ip_address
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import distributed
from distributed.comm.addressing import parse_address, parse_host_port

from grader.errors import UserError
from grader.judge.job import Job
from grader.judge.lane import Lane
from grader.judge.sources import engine_digest
from grader.parallel import finished
from grader.results import Result
from grader.saving import write_files
from grader.submission import Submission

Key = TypeVar("Key")
# Dask spends a few milliseconds on a task, which is a good part of what a submission takes.
_BATCH = 8
_PATIENCE_SECONDS = 30
_PREFIX = "grade-"
_OLDEST_DASK = (2025, 4)


class Judges(distributed.WorkerPlugin):
    """Carries one set's suite to each Dask worker, present or future, and keeps its judges warm."""

    def __init__(self, job: Job, client: str) -> None:
        self.name = _PREFIX + client
        self._job, self._engine = job, engine_digest()
        self._files = job.course.grading_files(job.problem_set)

    def setup(self, worker: Any) -> None:
        self._same_engine = engine_digest() == self._engine
        self._folder = tempfile.TemporaryDirectory(prefix="grade-", dir=worker.local_directory)
        root = Path(self._folder.name).resolve()
        write_files(root, self._files)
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


class Sweeper(distributed.SchedulerPlugin):
    """Takes a run's suite, solutions and seed off the cluster when its client has gone."""

    name, idempotent = "sweep-grade", True

    def remove_client(self, scheduler: Any, client: str) -> None:
        connected = {_PREFIX + name for name in scheduler.clients if name != client}
        left = {name for name in scheduler.worker_plugins if name.startswith(_PREFIX)} - connected
        removals = (scheduler.unregister_worker_plugin(None, name) for name in left)
        self._removing = asyncio.gather(*removals, return_exceptions=True)


def require_private(address: str) -> None:
    """Whoever can reach a Dask port can read all that the cluster holds."""
    with suppress(ValueError):
        scheme, location = parse_address(address)
        if scheme in ("tls", "wss", "inproc"):
            return
        host = parse_host_port(location, 0)[0]
        if host == "localhost" or ip_address(host).is_loopback:
            return
    raise UserError(
        f"{address} is open to the network, so anyone there could read the solutions and the "
        "seed. Use tls:// addresses with your own certificates. On one machine, start the "
        "scheduler and the workers with `--host 127.0.0.1`."
    )


def _grade(plugin: str, batch: list[Submission]) -> list[Result] | str:
    judges: Any = distributed.get_worker().plugins[plugin]
    results: list[Result] | str = judges.grade(batch)
    return results


def grade_on_cluster(
    address: str, job: Job, work: Iterable[tuple[Key, Submission]], jobs: int | None = None
) -> Iterator[tuple[Key, Result]]:
    """Like `grade_all`. Dask runs a lost worker's batches again, and each is yielded once."""
    if tuple(map(int, version("distributed").split(".")[:2])) < _OLDEST_DASK:
        raise UserError("This needs Dask 2025.4 or later. Run: pip install --upgrade distributed")
    require_private(address)
    try:
        client: Any = distributed.Client(address, timeout=_PATIENCE_SECONDS / 3)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that "
            "`dask scheduler` printed, and for tls:// set the certificates."
        ) from None
    with client:
        judges = Judges(job, client.id)
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
            # A scheduler that was reached by loopback may listen on the network as well.
            for member in (client.scheduler_info()["address"], *client.nthreads()):
                require_private(member)
            client.register_plugin(Sweeper())
            client.register_plugin(judges)
            yield from _spread(client, job, judges.name, iter(work), jobs)
        except (OSError, ImportError, CancelledError) as error:
            reason = str(error) or "its work was cancelled, or the connection was lost"
            raise UserError(
                f"The cluster at {address} cannot grade ({reason}). See that it is up and has "
                "workers with the grader installed, then run this again: finished work is kept."
            ) from None
        finally:
            with suppress(Exception):
                client.unregister_worker_plugin(judges.name)


def _spread(
    client: Any, job: Job, plugin: str, work: Iterator[tuple[Key, Submission]], jobs: int | None
) -> Iterator[tuple[Key, Result]]:
    executor = client.get_executor(pure=False)
    for batch, future in finished(
        lambda batch: executor.submit(_grade, plugin, [submission for _, submission in batch]),
        iter(lambda: list(islice(work, _BATCH)), []),
        lambda: jobs or 3 * max(1, client.scheduler_info()["total_threads"]),
    ):
        try:
            results = future.result()
        except distributed.KilledWorker:
            results = [job.fault("each Dask worker that took this batch died")] * len(batch)
        if isinstance(results, str):
            raise UserError(f"A Dask worker cannot grade. {results}")
        yield from zip((key for key, _ in batch), results, strict=True)
