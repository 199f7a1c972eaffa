"""What a judge is asked to grade, and how."""

from dataclasses import dataclass
from pathlib import Path

from grader.course import Course, ProblemSet


@dataclass(frozen=True)
class Job:
    course: Course
    problem_set: ProblemSet
    public: bool = False
    """Run the public checks, which need no solution, instead of the hidden suite."""
    sandbox: bool = True
    private: tuple[Path, ...] = ()
    """Besides the course, what workers must not read: stored data, other submissions."""
