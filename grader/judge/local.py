"""A judge in this process."""

import gc
import os
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar

from grader.judge.job import Job
from grader.sandbox.launch import launcher

if TYPE_CHECKING:
    from grader.judge.judge import Judge

T = TypeVar("T")


def with_judge(job: Job, use: Callable[["Judge"], T]) -> T:
    """Call `use` with a judge for the job. Once a process, and in its main thread."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ.pop("PYTEST_ADDOPTS", None)
    os.environ.pop("PYTEST_PLUGINS", None)
    gc.disable()  # Until the imports are done: they make much, and no garbage.
    with closing(launcher(job.settings())) as workers:
        # Imported only now, so that pytest loads while the workers' parent does.
        from grader.judge.judge import Judge
        from grader.judge.suite import Suite, with_suite

        def ready(suite: Suite) -> T:
            judge = Judge(job, suite, workers)
            gc.freeze()
            gc.enable()
            return use(judge)

        return with_suite(job, ready)
