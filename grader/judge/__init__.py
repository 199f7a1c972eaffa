"""The trusted side: it runs checks against a submission, explains failures and scores."""

import gc
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grader.judge.job import Job
    from grader.judge.judge import Judge


@contextmanager
def open_judge(job: "Job") -> Iterator["Judge"]:
    """A judge in this process. Suites stay imported: once a process, and in its main thread."""
    from grader.sandbox.launch import launcher

    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with closing(launcher(job.settings())) as workers:
        gc.disable()  # Imports make many objects, and no garbage.
        try:
            # Imported only now, so that pytest loads while the workers' parent does.
            from grader.judge.judge import Judge

            judge = Judge(job, workers)
            gc.freeze()
        finally:
            gc.enable()
        yield judge
