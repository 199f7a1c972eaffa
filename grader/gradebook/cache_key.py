"""Digests of all that decides a result, other than the submission."""

import sys
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from grader.course import Course, ProblemSet
from grader.judge.sources import digest, engine_digest


def cache_key(course: Course, problem_set: ProblemSet) -> str:
    """The course's part. A result with another key is stale. Renaming the set changes nothing."""
    settings = (
        course.seed,
        _chosen(course.limits),
        problem_set.modules,
        problem_set.preload,
        [_chosen(it, "hints") for it in problem_set.exercises.values()],
        [(it.name, it.file, it.cell) for it in problem_set.written.values()],
    )
    own = {problem_set.name: "SET", problem_set.written_file: "SET_written.md"}
    files = sorted(
        ("/".join(own.get(part, part) for part in path.split("/")), data)
        for path, data in course.grading_files(problem_set).items()
    )
    return digest([("", repr(settings).encode()), *files])


def _chosen(settings: Any, *ignored: str) -> list[tuple[str, object]]:
    """Without the defaults, so that a key which a later version adds makes nothing stale."""
    values = ((it, getattr(settings, it.name)) for it in fields(settings) if it.name not in ignored)
    return sorted((field.name, value) for field, value in values if value != field.default)


def engine_key() -> str:
    """The part of `grade`, Python and numpy. A result with another key stands until a regrade."""
    # Importing numpy to ask would take longer than a whole regrade.
    numpy = find_spec("numpy")
    path = Path(numpy.origin).with_name("version.py") if numpy and numpy.origin else None
    versions = repr((sys.version_info[:2], engine_digest())).encode()
    return digest([("", versions), ("numpy", path.read_bytes() if path else b"")])


def is_installed(library: str) -> bool:
    """Finding a top-level name imports nothing."""
    return library.isidentifier() and (library in sys.modules or find_spec(library) is not None)
