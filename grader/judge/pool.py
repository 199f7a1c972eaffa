"""Grade many submissions, on every core."""

import os
import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from grader.judge.job import Job
from grader.judge.lane import Lane, open_lanes
from grader.parallel import finished
from grader.results import Result
from grader.submission import Submission

Key = TypeVar("Key")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def grade_all(
    job: Job,
    work: Iterable[tuple[Key, Submission]],
    jobs: int | None = None,
    only: Callable[[Key], list[str] | None] = lambda key: None,
) -> Iterator[tuple[Key, Result]]:
    """Each result as it is ready. `work` is read in this thread, and only a little ahead."""
    work = iter(work)
    first = list(islice(work, jobs or cores()))
    if not first:
        return
    lanes = open_lanes(job, len(first))
    idle: queue.SimpleQueue[Lane] = queue.SimpleQueue()
    for lane in lanes:
        idle.put(lane)

    def grade(key: Key, submission: Submission) -> Result:
        lane = idle.get()
        try:
            return lane.grade(submission, only(key))
        finally:
            idle.put(lane)

    threads = ThreadPoolExecutor(len(lanes))
    try:
        work = chain(first, work)
        done = finished(lambda it: threads.submit(grade, *it), work, lambda: 3 * len(lanes))
        yield from ((key, future.result()) for (key, _), future in done)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for lane in lanes:
            lane.interrupt()
        threads.shutdown()
        for lane in lanes:
            lane.close()


def grade_one(job: Job, submission: Submission) -> Result:
    return next(grade_all(job, [(None, submission)], 1))[1]
