"""The student folder's settings files: course.toml, requirements.txt, pytest.ini, .gitignore."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from importlib import metadata
from typing import Any

import tomlkit

from grader.course import Course, ProblemSet

PYTEST_INI = """\
[pytest]
addopts = -p grader.checks.plugin --import-mode=importlib
testpaths = checks
"""
GITIGNORE = """\
.venv/
.grade/
.release/backup/
*.new
__pycache__/
.pytest_cache/
.ipynb_checkpoints/
.DS_Store
"""
_PUBLIC_KEYS = "title modules given preload own_starter skip_tests due hours needs core".split()
# The wheel's own requirements and its `plots` extra bring these.
_WITH_THE_ENGINE = {"grader", "numpy", "pytest", "matplotlib", "mpl_toolkits"}


def course_toml(course: Course, problem_set: ProblemSet) -> str:
    """Only what is named here reaches students: not the seed, the rubrics or another set."""
    entry = {key: getattr(problem_set, key) for key in _PUBLIC_KEYS} | {
        "exercises": {name: _table(it) for name, it in problem_set.exercises.items()},
        "written": {name: _table(it) | {"rubric": []} for name, it in problem_set.written.items()},
    }
    table = {
        "format": course.format,
        "name": course.name,
        "student_copy": True,
        "timezone": course.timezone,
        "limits": _table(course.limits),
        "late": _table(course.late),
        "submit": _table(course.submit),
        "sets": {problem_set.name: {key: value for key, value in entry.items() if value}},
    }
    return f"# Written by `grade release`. Grading uses staff's copy.\n{tomlkit.dumps(table)}"


def _table(record: Any) -> dict[str, Any]:
    kept = (it.name for it in fields(record) if getattr(record, it.name) != it.default)
    return {key: getattr(record, key) for key in kept if key != "name"}


def requirements(
    course: Course, problem_set: ProblemSet, wheel: str, files: dict[str, bytes]
) -> str:
    """The wheel, and the libraries that the set preloads or that the code in `files` imports."""
    preloaded = {name.partition(".")[0] for name in problem_set.preload}
    imported = {it for path in files if path.endswith(".py") for it in _imports(files[path])}
    wanted = preloaded | imported
    lines = [f"./{wheel}{'[plots]' if 'matplotlib' in wanted else ''}"]
    local = {part.removesuffix(".py") for path in files for part in path.split("/")}
    if others := wanted - local - _WITH_THE_ENGINE - sys.stdlib_module_names:
        # An import's name need not be its package's: `sklearn` comes from scikit-learn.
        packages = {name: [name] for name in preloaded} | dict(metadata.packages_distributions())
        lines += sorted({package for name in others for package in packages.get(name, ())})
    if problem_set.due or course.timezone != "UTC":
        lines.append("tzdata")  # Windows has no time zones of its own.
    return "".join(f"{line}\n" for line in lines)


def _imports(source: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # A file may be given for students to debug.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
