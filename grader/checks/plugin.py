"""The fixtures of every suite.

Under plain pytest, `student` is an imported module, so a debugger can step into it. The judge
puts a confined worker in its place, through the stash key `STUDENT`.
"""

import copy
import hashlib
import inspect
import os
import subprocess
import sys
from collections.abc import Callable, Generator
from functools import cache
from importlib import import_module
from pathlib import Path
from subprocess import CompletedProcess
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

from grader.checks.agreement import comparison
from grader.checks.asserts import explain
from grader.checks.traits import redraw
from grader.course import Course, ProblemSet, find_course
from grader.errors import UserError
from grader.saving import write_files
from grader.source.names import module_name, packages_of

COURSE = pytest.StashKey[Course]()
PUBLIC = pytest.StashKey[bool]()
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
    if STUDENT in parent.config.stash or {"suites", "checks"}.isdisjoint(file_path.parts):
        return
    if file_path.suffix != ".py" or "test" not in file_path.name:
        return
    try:
        course = _course(parent.config, file_path)
    except UserError as error:
        raise pytest.UsageError(str(error)) from None
    if problem_set := _find_set(course, file_path):
        folders = import_folders(course, problem_set, _is_public(course, file_path))
        sys.path[:0] = [str(folder) for folder in folders if str(folder) not in sys.path]


def import_folders(course: Course, problem_set: ProblemSet, public: bool) -> list[Path]:
    root = course.public_checks(problem_set) if public else course.suite(problem_set)
    own = [*((root / file).parent for file in problem_set.test_files), root] * root.is_dir()
    shared = [] if public else [course.suites_dir]
    return list(dict.fromkeys([*own, *shared, course.starter_dir(problem_set)]))


def _is_public(course: Course, path: Path) -> bool:
    return path.resolve().is_relative_to(course.checks_dir.resolve())


def _find_set(course: Course, path: Path) -> ProblemSet | None:
    root, path = (
        course.checks_dir if _is_public(course, path) else course.suites_dir,
        path.resolve(),
    )
    if not path.is_relative_to(root.resolve()):
        return None
    first = path.relative_to(root.resolve()).parts[0]
    return course.sets.get(first) or course.sets.get(first.removeprefix("test_")[:-3])


def _problem_set(request: pytest.FixtureRequest) -> tuple[Course, ProblemSet]:
    course = _course(request.config, request.path)
    if not (problem_set := _find_set(course, request.path)):
        raise pytest.UsageError(f"{request.path} belongs to no problem set of course.toml.")
    return course, problem_set


@cache
def import_modules(folder: Path, given: Path, modules: tuple[str, ...]) -> dict[str, Any]:
    """Import a set's modules from `folder`, leaving their names free for another copy."""
    names = [*sorted(packages_of(modules)), *map(module_name, modules)]
    before = {name: sys.modules.pop(name, None) for name in dict.fromkeys(names)}
    path, finders = sys.path[:], sys.meta_path[:]
    sys.path[:0] = [str(folder), str(given)]
    sys.meta_path[:] = [it for it in finders if not hasattr(it, "finds_the_students")]
    try:
        imported = {name: import_module(name) for name in names}
        for each in imported.values():
            vars(each)["__model__"] = True
        return imported
    finally:
        sys.path[:], sys.meta_path[:] = path, finders
        for name, module in before.items():
            sys.modules.pop(name, None)
            if module:
                sys.modules[name] = module


def modules_of(folder: Path, course: Course, problem_set: ProblemSet) -> dict[str, Any]:
    return import_modules(folder, course.starter_dir(problem_set), problem_set.loaded_modules)


def namespace(modules: dict[str, Any]) -> SimpleNamespace:
    """Every name of a set's modules, and the modules themselves."""
    names = {key: value for module in modules.values() for key, value in vars(module).items()}
    return SimpleNamespace(**{key: v for key, v in (modules | names).items() if key[:2] != "__"})


@pytest.fixture
def solution(request: pytest.FixtureRequest) -> SimpleNamespace:
    """The model solution. Only hidden suites can ask for it."""
    if _asks_in_public(request):
        raise pytest.UsageError("A public check has no solution to compare with. Use `expect`.")
    if SOLUTION in request.config.stash:
        return request.config.stash[SOLUTION]
    course, problem_set = _problem_set(request)
    return namespace(modules_of(course.solution_dir(problem_set), course, problem_set))


def _asks_in_public(request: pytest.FixtureRequest) -> bool:
    if PUBLIC in request.config.stash:
        return request.config.stash[PUBLIC]
    return _is_public(_course(request.config, request.path), request.path)


@pytest.fixture
def student(request: pytest.FixtureRequest) -> Any:
    """The student's functions, classes and variables, as attributes."""
    if STUDENT in request.config.stash:
        return request.config.stash[STUDENT]
    names = namespace(modules_of(_enter_folder(request), *_problem_set(request)))
    if not request.node.get_closest_marker("copy_arguments"):
        return names
    return SimpleNamespace(**{name: copying(value) for name, value in vars(names).items()})


def _enter_folder(request: pytest.FixtureRequest) -> Path:
    """Work in a new folder with the given data, as a worker does. Returns where the code is."""
    course, problem_set = _problem_set(request)
    folder = request.getfixturevalue("tmp_path_factory").mktemp("work")
    write_files(folder, course.given_files(problem_set))
    request.getfixturevalue("monkeypatch").chdir(folder)
    default = course.root if course.student_copy else course.solution_dir(problem_set)
    given: Path | None = request.config.getoption("submission")
    return request.config.invocation_params.dir / (given or default)


@pytest.fixture
def run_script(request: pytest.FixtureRequest) -> Callable[..., CompletedProcess[str]]:
    """`run_script(*arguments, input="")`: the exit status and output of the exercise's script."""
    marker, exercises = (
        request.node.get_closest_marker("exercise"),
        _problem_set(request)[1].exercises,
    )
    file = exercises[marker.args[0]].file if marker and marker.args[0] in exercises else ""
    if not file:
        raise pytest.UsageError('`run_script` needs an exercise with kind = "script" and a `file`.')
    judged = STUDENT in request.config.stash
    path = file if judged else _enter_folder(request) / file
    environment = None if judged else os.environ | {"PYTHONPATH": os.getcwd()}

    def run(*arguments: object, input: str = "") -> CompletedProcess[str]:
        command = [sys.executable, str(path), *map(str, arguments)]
        return subprocess.run(command, input=input, env=environment, capture_output=True, text=True)

    return run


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
    return seeded(
        "" if _asks_in_public(request) else course.seed, request.node.nodeid.partition("::")[2]
    )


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
