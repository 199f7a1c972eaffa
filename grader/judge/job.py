"""What a judge is asked to grade, and how."""

import os
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from grader.course import Course, Exercise, ProblemSet
from grader.course.model import read_tree
from grader.results import ExerciseResult, Outcome, Result
from grader.sandbox.settings import Rule, Settings
from grader.submission import Submission

FAULT_FEEDBACK = (
    "The grader failed here, so this is not graded yet. It says nothing about your work."
)
_TAKES_SOLUTION = re.compile(rb"def \w+\([^)]{0,500}\b(?:agree|solution)\b")


@dataclass(frozen=True)
class Job:
    """One set of one course, and the way in which to grade it."""

    course: Course
    problem_set: ProblemSet
    public: bool = False
    """Run the public checks, which need no solution, instead of the hidden suite."""
    sandbox: bool = True
    private: tuple[Path, ...] = ()
    """Besides the course, what workers must not read: stored data, other submissions."""
    explain: bool = False
    """Look for the cause of each failure. That changes no score."""
    patience: float = 1
    """Multiplies the time that this search may take."""
    shortcuts: bool = True
    """Replay checks, and skip second tries that cannot help. That changes no result."""

    def settings(self) -> Settings:
        course, problem_set, limits = self.course, self.problem_set, self.course.limits
        modules, starter = problem_set.loaded_modules, course.starter_dir(problem_set)
        # Public checks get none, so that a student learns of a lost import.
        stubs = {} if self.public else {name: starter / name for name in modules}
        return Settings(
            modules=modules,
            given=self.given,
            stubs={name: course.read(path) for name, path in stubs.items() if path.is_file()},
            exercises=tuple(problem_set.exercises),
            rules={
                name: Rule(exercise.forbid, exercise.allow, exercise.loops, exercise.builds_on)
                for name, exercise in problem_set.exercises.items()
                if exercise.rules
            },
            preload=problem_set.preload,
            private=tuple(str(path.absolute()) for path in (course.root, *self.private)),
            confined=self.sandbox,
            memory_bytes=limits.memory_mb << 20,
            output_bytes=limits.output_kb << 10,
            reply_bytes=limits.reply_mb << 20,
            scratch_bytes=limits.scratch_mb << 20,
        )

    def seconds(self, exercise: Exercise) -> float:
        return exercise.cpu_seconds or self.course.limits.cpu_seconds

    def solution(self) -> Submission:
        course, problem_set = self.course, self.problem_set
        folder = course.solution_dir(problem_set)
        texts = {name: course.read(folder / name) for name in problem_set.modules}
        files = read_tree(folder, course.solution_paths(problem_set))
        helpers = files.keys() - {*texts, problem_set.written_file}
        if not (problem_set.notebooks or helpers):
            return Submission(texts)
        from grader.intake import Files
        from grader.intake.selection import Intake

        return Intake(course, problem_set).select(Files(files))

    @cached_property
    def checks(self) -> Path:
        """The file or folder that holds them."""
        find = self.course.public_checks if self.public else self.course.suite
        return find(self.problem_set)

    @cached_property
    def given(self) -> dict[str, bytes]:
        return self.course.given_files(self.problem_set)

    @property
    def needs_solution(self) -> bool:
        """Whether the judge itself imports it. An existing suite usually has no use for that."""
        exercises = self.problem_set.exercises.values()
        uses = any(it.builds_on for it in exercises) or any(self.checks.glob("mistakes*.py"))
        return uses or not self.problem_set.test_files or bool(_TAKES_SOLUTION.search(self._text))

    def mentions(self, word: str) -> bool:
        """Whether the text of the checks, or of their helpers, holds this word."""
        return word.encode() in self._text

    @cached_property
    def _text(self) -> bytes:
        files = [
            *self.checks.rglob("*.py"),
            *([] if self.public else self.checks.parent.glob("*.py")),
        ]
        return b"".join(it.read_bytes() for it in [self.checks, *files] if it.is_file())

    def holds(self, file: str) -> bool:
        """Whether a file of code is the course's: a check, a helper or a solution."""
        return file.startswith(self._own_paths)

    @cached_property
    def _own_paths(self) -> tuple[str, ...]:
        course, starter = self.course, self.course.starter_dir(self.problem_set)
        folders = (course.suites_dir, course.checks_dir, course.solutions_dir)
        given = (str(starter / name) for name in self.given if name.endswith(".py"))
        return (*(f"{folder}{os.sep}" for folder in folders), *given, "test-cell-")

    def defines(self, value: Any) -> bool:
        """Whether a module, function or class is the course's, or else an object's class is."""
        kind = type(value)
        if kind is FunctionType:
            names = value.__globals__
        elif kind is ModuleType:
            names = vars(value)
        else:
            module = (value if issubclass(kind, type) else kind).__module__
            if f"{module}.py".replace(".", "/", module.count(".")) in self.problem_set.modules:
                return True
            names = getattr(sys.modules.get(module), "__dict__", {})
        return self.holds(str(dict.get(names, "__file__")))

    def unmarked(self, outcome: Outcome, feedback: str, attention: str) -> Result:
        """A result in which no check ran."""
        exercises = tuple(
            ExerciseResult(name, 0, it.points, outcome, feedback=feedback, bonus=it.bonus)
            for name, it in self.problem_set.exercises.items()
        )
        return Result(self.problem_set.name, exercises, attention=(attention,))

    def fault(self, detail: str) -> Result:
        return self.unmarked(Outcome.GRADER_FAULT, FAULT_FEEDBACK, f"Grader fault: {detail}")
