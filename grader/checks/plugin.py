"""The fixtures of every suite.

Under plain pytest, `student` is an imported module, so a debugger can step into it. The judge
puts a confined worker in its place, through the stash key `STUDENT`.
"""

import copy
import hashlib
import inspect
import sys
from collections.abc import Callable, Generator
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

from grader.checks.agreement import comparison
from grader.checks.asserts import explain
from grader.checks.traits import redraw
from grader.course import Course, ProblemSet, find_course
from grader.errors import UserError

COURSE = pytest.StashKey[Course]()
STUDENT = pytest.StashKey[Any]()
SOLUTION = pytest.StashKey[SimpleNamespace]()
_find_course = cache(find_course)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--submission", type=Path, help="Import `student` from this folder, unconfined."
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "exercise(name, weight=1): the exercise a check scores")
    config.addinivalue_line("markers", "copy_arguments: changes to arguments are not seen")


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call() -> Generator[None, Any, Any]:
    __tracebackhide__ = True
    try:
        return (yield)
    except AssertionError as error:
        if type(error) is AssertionError and not error.args and (words := explain(error)):
            error.args = (words,)
        raise


def _course(config: pytest.Config, path: Path) -> Course:
    return config.stash[COURSE] if COURSE in config.stash else _find_course(path.parent)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> None:
    """Let a suite import the given helpers, and a hidden suite its own."""
    if not file_path.name.startswith("test_") or {"suites", "checks"}.isdisjoint(file_path.parts):
        return
    try:
        course = _course(parent.config, file_path)
    except UserError as error:
        raise pytest.UsageError(str(error)) from None
    path = file_path.resolve()
    if path.is_relative_to(course.suites_dir.resolve()):
        folders = [course.exercises_dir, course.suites_dir, path.parent]
    elif path.is_relative_to(course.checks_dir.resolve()):
        folders = [course.exercises_dir]
    else:
        return
    sys.path[:0] = [str(folder) for folder in reversed(folders) if str(folder) not in sys.path]


def _problem_set(course: Course, path: Path) -> ProblemSet:
    public = path.parent.name == "checks"
    name = path.stem.removeprefix("test_") if public else path.parent.name
    if name not in course.sets:
        raise pytest.UsageError(f"{path} belongs to no problem set of course.toml.")
    return course.sets[name]


@cache
def import_modules(folder: Path, given: Path, modules: tuple[str, ...]) -> dict[str, Any]:
    """Import a set's modules from `folder`, leaving their names free for another copy."""
    names = [module.removesuffix(".py") for module in modules]
    before, path = {name: sys.modules.pop(name, None) for name in names}, sys.path[:]
    sys.path[:0] = [str(folder), str(given)]
    try:
        imported = {name: import_module(name) for name in names}
        for each in imported.values():
            vars(each)["__model__"] = True
        return imported
    finally:
        sys.path[:] = path
        for name, module in before.items():
            sys.modules.pop(name, None)
            if module:
                sys.modules[name] = module


def namespace(folder: Path, course: Course, problem_set: ProblemSet) -> SimpleNamespace:
    """Every name of a set's modules, and the modules themselves."""
    modules = import_modules(folder, course.exercises_dir, problem_set.modules)
    names = {key: value for module in modules.values() for key, value in vars(module).items()}
    return SimpleNamespace(**{key: v for key, v in (modules | names).items() if key[:2] != "__"})


@pytest.fixture
def solution(request: pytest.FixtureRequest) -> SimpleNamespace:
    """The model solution. Only hidden suites can ask for it."""
    if request.path.parent.name == "checks":
        raise pytest.UsageError("A public check has no solution to compare with. Use `expect`.")
    if SOLUTION in request.config.stash:
        return request.config.stash[SOLUTION]
    return _imported(request, _course(request.config, request.path).solutions_dir)


@pytest.fixture
def student(request: pytest.FixtureRequest) -> Any:
    """The student's functions and classes, as attributes."""
    if STUDENT in request.config.stash:
        return request.config.stash[STUDENT]
    course = _course(request.config, request.path)
    default = course.root if course.student_copy else course.solutions_dir
    given = request.config.getoption("submission")
    names = _imported(request, request.config.invocation_params.dir / (given or default))
    if not request.node.get_closest_marker("copy_arguments"):
        return names
    return SimpleNamespace(**{name: copying(value) for name, value in vars(names).items()})


def _imported(request: pytest.FixtureRequest, folder: Path) -> SimpleNamespace:
    course = _course(request.config, request.path)
    problem_set = _problem_set(course, request.path)
    if any(not name.endswith(".py") for name in problem_set.given):
        request.getfixturevalue("monkeypatch").chdir(course.exercises_dir)
    return namespace(folder, course, problem_set)


def copying(value: Any) -> Any:
    if not inspect.isfunction(value):
        return value

    def call(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return value(*copy.deepcopy(args), **copy.deepcopy(kwargs))

    return call


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> np.random.Generator:
    """Random numbers that depend only on the course's seed and the check's name."""
    course = _course(request.config, request.path)
    public = request.path.parent.name == "checks"
    return seeded("" if public else course.seed, request.node.nodeid.partition("::")[2])


def seeded(seed: str, check: str) -> np.random.Generator:
    salt = asked.salt if (asked := redraw.get()) else ""
    digest = hashlib.sha256(f"{seed}/{check}{salt}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))


@pytest.fixture
def agree(request: pytest.FixtureRequest, student: Any, solution: Any) -> Callable[..., None]:
    """`agree(cases)`: on each tuple of arguments, the exercise returns what its solution does."""
    marker = request.node.get_closest_marker("exercise")
    if not marker:
        raise pytest.UsageError('`agree` needs the check to be marked with @exercise("name").')
    in_place = not request.node.get_closest_marker("copy_arguments")
    return comparison(marker.args[0], student, solution, in_place)
