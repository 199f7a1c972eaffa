"""The files that a student works with, and the settings and libraries that those need."""

import ast
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from importlib import metadata
from pathlib import PurePosixPath
from typing import Any

from grader.course import Course, ProblemSet, stubs
from grader.course.cell_checks import check_files, python_of
from grader.course.notebooks import source_cells
from grader.errors import UserError

Files = dict[str, bytes]
_PYTEST_INI = """\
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
WITH_THE_ENGINE = {"grader", "numpy", "pytest", "matplotlib", "mpl_toolkits"}


def working_files(course: Course, problem_set: ProblemSet) -> Files:
    """All that `grade check` reads besides course.toml."""
    starter = {name: text.encode() for name, text in stubs.generate(course, problem_set).items()}
    return joined([starter, course.given_files(problem_set), _checks(course, problem_set)])


def _checks(course: Course, problem_set: ProblemSet) -> Files:
    files = course.public_files(problem_set)
    for path, text in check_files(course, problem_set).items():
        if path.is_relative_to(course.checks_dir):
            files[course.shown(path)] = text.encode()
    return {path.removeprefix("exercises/"): data for path, data in files.items()}


def joined(parts: list[Files]) -> Files:
    """Windows and macOS take names that differ only in case for the same file."""
    files: dict[str, tuple[str, bytes]] = {}
    for part in parts:
        for path, data in part.items():
            if files.setdefault(path.casefold(), (path, data)) != (path, data):
                raise UserError(
                    f"Two files of the release would be called `{path}`. "
                    "Rename the one in exercises/, and mend course.toml or the link to it."
                )
    return dict(files.values())


def course_toml(course: Course, problem_set: ProblemSet, files: Files) -> str:
    """Only what is named here reaches students: not the seed, the rubrics or another set."""
    import tomlkit  # `grade verify` uses this module without the staff extra.

    entry = {key: getattr(problem_set, key) for key in _PUBLIC_KEYS} | {
        "exercises": {name: _table(it) for name, it in problem_set.exercises.items()},
        "written": {name: _table(it) | {"rubric": []} for name, it in problem_set.written.items()},
    }
    table = {
        "format": course.format,
        "name": course.name,
        "student_copy": True,
        "timezone": course.timezone,
        "libraries": sorted(libraries(course, problem_set, files)),
        "limits": _table(course.limits),
        "late": _table(course.late),
        "submit": _table(course.submit),
        "sets": {problem_set.name: {key: value for key, value in entry.items() if value}},
    }
    return f"# Written by `grade release`. Grading uses staff's copy.\n{tomlkit.dumps(table)}"


def _table(record: Any) -> dict[str, Any]:
    kept = (it.name for it in fields(record) if getattr(record, it.name) != it.default)
    return {key: getattr(record, key) for key in kept if key != "name"}


def pytest_ini(problem_set: ProblemSet) -> str:
    if not problem_set.test_files:
        return _PYTEST_INI
    # The author's own tests import the answers and each other, and may have any name.
    paths = [PurePosixPath("checks", problem_set.name, it) for it in problem_set.test_files]
    folders = dict.fromkeys([".", f"checks/{problem_set.name}", *(str(it.parent) for it in paths)])
    names = shlex.join(sorted({it.name for it in paths}))
    return f"{_PYTEST_INI}pythonpath = {shlex.join(folders)}\npython_files = {names}\n"


def libraries(course: Course, problem_set: ProblemSet, files: Files) -> set[str]:
    """The import names of the libraries that the course provides or that `files` import."""
    imported = {name.partition(".")[0] for name in outside_imports(files)}
    return course.provided_libraries(problem_set) | imported - {"grader"}


def requirements(course: Course, problem_set: ProblemSet, wheel: str, files: Files) -> str:
    wanted = libraries(course, problem_set, files)
    lines = [f"./{wheel}{'[plots]' if 'matplotlib' in wanted else ''}"]
    if others := wanted - WITH_THE_ENGINE - sys.stdlib_module_names:
        # An import's name need not be its package's: `sklearn` comes from scikit-learn.
        packages = {name: [name] for name in course.provided_libraries(problem_set)}
        packages |= metadata.packages_distributions()
        lines += sorted({package for name in others for package in packages.get(name, ())})
    if problem_set.due or course.timezone != "UTC":
        lines.append("tzdata")  # Windows has no time zones of its own.
    return "".join(f"{line}\n" for line in lines)


def outside_imports(files: Files) -> set[str]:
    """What modules and notebooks import that is neither Python's own nor among `files`."""
    local = {part.removesuffix(".py") for path in files for part in path.split("/")}
    imported = {name for path, data in files.items() for name in imports(path, data)}
    known = local | sys.stdlib_module_names | {"", "__main__"}
    return {name for name in imported if name.partition(".")[0] not in known}


def imports(path: str, data: bytes) -> Iterator[str]:
    """The dotted names that a file imports. Those of a relative import start with a dot."""
    texts: list[str | bytes] = [data] if path.endswith(".py") else []
    if path.endswith(".ipynb"):
        with suppress(UserError):
            texts += map(python_of, source_cells(data, path))
    for text in texts:
        with suppress(SyntaxError, ValueError):  # A file may be given for students to debug.
            for node in ast.walk(ast.parse(text)):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    module = "." * node.level + (node.module or "")
                    yield from (f"{module}.{alias.name}" for alias in node.names)
