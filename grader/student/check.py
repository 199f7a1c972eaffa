"""Run the public checks on the student's folder."""

import gc
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.judge.job import Job
from grader.judge.local import with_judge
from grader.results import Result
from grader.sandbox.launch import SandboxFault
from grader.submission import Submission

if TYPE_CHECKING:
    from grader.judge.judge import Judge

T = TypeVar("T")


def public_job(course: Course, problem_set: ProblemSet) -> Job:
    return Job(course, problem_set, public=True, sandbox=False)


def with_public_judge(course: Course, problem_set: ProblemSet, use: Callable[["Judge"], T]) -> T:
    """Once a process, and in its main thread."""
    try:
        return with_judge(public_job(course, problem_set), use)
    except SandboxFault as fault:
        raise UserError(
            f"The checks could not run: {fault}. See that the disk is not full, and try again."
        ) from None
    finally:
        gc.enable()  # Even if the judge never got ready.


def _read_submission(course: Course, problem_set: ProblemSet) -> Submission:
    # Imported only now, so that the workers' parent has a head start.
    from grader.intake import Intake
    from grader.student.folder import read_work

    return Intake(course, problem_set).select(read_work(course, problem_set))


def check_folder(course: Course, problem_set: ProblemSet) -> Result:
    """The public checks on the work as it is saved. Once a process, and in its main thread."""
    return with_public_judge(
        course, problem_set, lambda judge: judge.grade(_read_submission(course, problem_set))
    )
