"""A digest of all that decides a result, other than the submission."""

import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.judge.sources import digest, engine_digest


def cache_key(course: Course, problem_set: ProblemSet) -> str:
    settings = (
        course.seed,
        course.limits,
        problem_set.modules,
        problem_set.preload,
        [replace(exercise, hints=()) for exercise in problem_set.exercises.values()],
        list(problem_set.written),
        sys.version_info[:2],
        engine_digest(),
        _numpy_version(),
    )
    return digest([("", repr(settings).encode()), *course.grading_files(problem_set).items()])


def _numpy_version() -> bytes:
    # Importing numpy to ask would take longer than a whole regrade.
    numpy = find_spec("numpy")
    return (
        Path(numpy.origin).with_name("version.py").read_bytes() if numpy and numpy.origin else b""
    )
