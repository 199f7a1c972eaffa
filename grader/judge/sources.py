"""The files that decide a result: the course's, and the engine's own."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.intake.names import is_junk

_ENGINE = Path(__file__).parent.parent
_DECIDING = (
    "checks course intake judge protocol sandbox source worker results.py submission.py text.py"
).split()


def course_files(course: Course, problem_set: ProblemSet) -> dict[str, bytes]:
    """All that grading one set needs besides course.toml, by path in the course. It is secret."""
    other_sets = course.sets.keys() - {problem_set.name}
    suites = set(os.listdir(course.suites_dir)) - other_sets if course.suites_dir.is_dir() else ()
    names = [
        *(f"grader/suites/{name}" for name in sorted(suites)),
        *(f"solutions/{name}" for name in problem_set.modules),
        *(f"exercises/{name}" for name in (*problem_set.modules, problem_set.written_file)),
    ]
    given = {f"exercises/{name}": data for name, data in course.given_files(problem_set).items()}
    return given | dict(_read(course.root, names))


def engine_digest() -> str:
    return digest(_read(_ENGINE, _DECIDING))


def digest(files: Iterable[tuple[str, bytes]]) -> str:
    total = hashlib.sha256()
    for name, content in files:
        total.update(os.fsencode(f"{name}\0{len(content)}\0") + content)
    return total.hexdigest()[:32]


def _read(root: Path, names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    for name in names:
        path = root / name
        if is_junk(path.name):
            continue
        if path.is_file():
            yield name, path.read_bytes()
        elif path.is_dir():
            yield from _read(root, (f"{name}/{child}" for child in sorted(os.listdir(path))))
