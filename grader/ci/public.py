"""The public checks, on a student's checkout."""

from dataclasses import replace
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.intake import Intake
from grader.judge.job import Job
from grader.judge.pool import grade_one
from grader.results import Result
from grader.student.folder import read_work


def check_checkout(course: Course, problem_set: ProblemSet, root: Path, sandbox: bool) -> Result:
    """Only the work is read from `root`. Confined, it cannot write to the runner's own files."""
    work = Intake(course, problem_set).select(read_work(replace(course, root=root), problem_set))
    return grade_one(Job(course, problem_set, public=True, sandbox=sandbox), work)
