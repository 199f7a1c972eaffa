"""Lets nbgrader's cells and Otter's test files call the very functions of a hidden suite."""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace
from typing import Any

from grader.checks import plugin
from grader.checks.agreement import comparison
from grader.course import load_course

COURSE = load_course(Path(__file__).parent.parent)


@cache
def checks(name: str) -> dict[str, Callable[..., None]]:
    suite = COURSE.suite(COURSE.problem_set(name))
    sys.path += [str(folder) for folder in (suite, COURSE.suites_dir, COURSE.exercises_dir)]
    modules = (run_path(str(path)) for path in sorted(suite.glob("test_*.py")))
    return {key: value for names in modules for key, value in names.items() if key[:5] == "test_"}


def mark(check: Any) -> tuple[str, float]:
    """The exercise that a check scores, and its weight."""
    found = next(each for each in check.pytestmark if each.name == "exercise")
    return found.args[0], found.kwargs.get("weight", 1)


def points(name: str) -> dict[str, float]:
    marks = {key: mark(check) for key, check in checks(name).items()}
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
    solution = plugin.namespace(COURSE.solutions_dir, COURSE, COURSE.problem_set(name))
    fixtures = {
        "student": student,
        "solution": solution,
        "rng": plugin.seeded(COURSE.seed, key),
        "agree": comparison(mark(check)[0], student, solution),
    }

    def call(function: Any) -> Any:
        wanted = inspect.signature(function).parameters
        own = function.__globals__
        return function(*(fixtures.get(it) or call(inspect.unwrap(own[it])) for it in wanted))

    call(check)
