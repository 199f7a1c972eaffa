"""A judge in this process."""

import os
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar

from grader.judge.job import Job
from grader.sandbox.process import launcher

if TYPE_CHECKING:
    from grader.judge.judge import Judge

T = TypeVar("T")


def with_judge(job: Job, use: Callable[["Judge"], T]) -> T:
    """Call `use` with a judge for the job. Once a process, and in its main thread."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ.pop("PYTEST_ADDOPTS", None)
    os.environ.pop("PYTEST_PLUGINS", None)
    with closing(launcher(job.settings())) as workers:
        # Imported only now, so that pytest loads while the workers' parent does.
        from grader.judge.judge import Judge
        from grader.judge.suite import with_suite

        return with_suite(job, lambda suite: use(Judge(job, suite, workers)))
