"""A digest of all that decides a result, other than the submission."""

import hashlib
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.intake.names import is_junk

_ENGINE = Path(__file__).parent.parent
_DECIDING = "checks course intake judge sandbox results.py submission.py text.py".split()


def stamp(course: Course, problem_set: ProblemSet) -> str:
    digest = hashlib.sha256()
    for name, content in _parts(course, problem_set):
        digest.update(os.fsencode(f"{name}\0{len(content)}\0") + content)
    return digest.hexdigest()[:32]


def _parts(course: Course, problem_set: ProblemSet) -> Iterator[tuple[str, bytes]]:
    settings = (
        course.seed,
        course.limits,
        problem_set.modules,
        problem_set.preload,
        [replace(exercise, hints=()) for exercise in problem_set.exercises.values()],
        list(problem_set.written),
        sys.version_info[:2],
    )
    yield "settings", repr(settings).encode()
    yield from course.given_files(problem_set).items()
    other_sets = course.sets.keys() - {problem_set.name}
    suites = set(os.listdir(course.suites_dir)) - other_sets if course.suites_dir.is_dir() else ()
    yield from _read(course.suites_dir, *sorted(suites))
    yield from _read(course.solutions_dir, *problem_set.modules)
    yield from _read(course.exercises_dir, *problem_set.modules, problem_set.written_file)
    yield from _read(_ENGINE, *_DECIDING)
    # Importing numpy to ask its version would take longer than a whole regrade.
    if (numpy := find_spec("numpy")) and numpy.origin:
        yield from _read(Path(numpy.origin).parent, "version.py")


def _read(root: Path, *names: str) -> Iterator[tuple[str, bytes]]:
    for name in names:
        path = root / name
        if is_junk(path.name):
            continue
        if path.is_file():
            yield name, path.read_bytes()
        elif path.is_dir():
            yield from _read(root, *(f"{name}/{child}" for child in sorted(os.listdir(path))))
