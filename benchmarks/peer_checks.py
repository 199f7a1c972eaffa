"""Lets nbgrader's cells and Otter's test files call the very functions of a hidden suite."""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace
from typing import Any, NamedTuple

from grader.checks import plugin
from grader.checks.agreement import comparison
from grader.course import load_course

COURSE = load_course(Path(__file__).parent.parent)


class Check(NamedTuple):
    """A test function, its name under pytest, and the exercise that it scores."""

    function: Callable[..., None]
    name: str
    exercise: str
    weight: float


@cache
def checks(name: str) -> dict[str, Check]:
    """By a key that every peer takes for a name."""
    suite = COURSE.suite(COURSE.problem_set(name))
    sys.path += [str(folder) for folder in (suite, COURSE.suites_dir, COURSE.exercises_dir)]
    found = {}
    for path in sorted(suite.glob("test_*.py")):
        for key, test in run_path(str(path)).items():
            if key.startswith("test_"):
                mark = next(each for each in test.pytestmark if each.name == "exercise")
                # A check with extreme inputs is a class of two.
                parts = {f"{key}::{n}": getattr(test, n) for n in dir(test) if n[:5] == "test_"}
                for full, function in (parts or {key: test}).items():
                    check = Check(function, full, mark.args[0], mark.kwargs.get("weight", 1))
                    found[full.replace("::", "__")] = check
    return found


def points(name: str) -> dict[str, float]:
    marks = {key: (check.exercise, check.weight) for key, check in checks(name).items()}
    exercises = COURSE.problem_set(name).exercises
    return {
        key: exercises[exercise].points
        * weight
        / sum(w for e, w in marks.values() if e == exercise)
        for key, (exercise, weight) in marks.items()
    }


def run(name: str, key: str, answers: dict[str, Any]) -> None:
    check = checks(name)[key]
    student = SimpleNamespace(**{n: plugin.copying(value) for n, value in answers.items()})
    solution = plugin.namespace(
        plugin.modules_of(COURSE.solutions_dir, COURSE, COURSE.problem_set(name))
    )
    fixtures = {
        "student": student,
        "solution": solution,
        "rng": plugin.seeded(COURSE.seed, check.name),
        "agree": comparison(check.exercise, student, solution),
    }

    def call(function: Any) -> Any:
        wanted = inspect.signature(function).parameters
        own = inspect.unwrap(function).__globals__
        return function(**{it: fixtures.get(it) or call(inspect.unwrap(own[it])) for it in wanted})

    call(check.function)
