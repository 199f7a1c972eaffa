"""What `course.toml` holds. Each field is a key, and its annotation is what the loader enforces."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from grader.errors import UserError, did_you_mean

FORMAT = 1


@dataclass(frozen=True)
class Limits:
    cpu_seconds: float = 3
    memory_mb: int = 512
    output_kb: int = 4
    reply_mb: int = 4
    scratch_mb: int = 16


@dataclass(frozen=True)
class LatePolicy:
    percent_per_day: float = 10
    grace_minutes: float = 0
    cutoff_days: float | None = None
    counts: Literal["best", "last"] = "best"


@dataclass(frozen=True)
class Submit:
    route: Literal["zip", "git", "exchange"] = "zip"
    exchange: str | None = None
    repository: str | None = None


@dataclass(frozen=True)
class Exercise:
    name: str
    points: float
    hints: tuple[str, ...] = ()
    builds_on: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    loops: bool = True
    cpu_seconds: float | None = None

    @property
    def rules(self) -> list[str]:
        """The exercise's rules, as students read them."""
        names = [f"Do not use {', '.join(self.forbid)}."] if self.forbid else []
        if self.forbid and self.allow:
            names[0] += f" You may use {', '.join(self.allow)}."
        return names + ([] if self.loops else ["Do not use a Python loop or comprehension."])


@dataclass(frozen=True)
class RubricItem:
    points: float
    text: str


@dataclass(frozen=True)
class Question:
    name: str
    rubric: tuple[RubricItem, ...]

    @property
    def points(self) -> float:
        return sum(item.points for item in self.rubric)


@dataclass(frozen=True)
class ProblemSet:
    name: str
    modules: tuple[str, ...]
    exercises: dict[str, Exercise]
    title: str = ""
    given: tuple[str, ...] = ()
    preload: tuple[str, ...] = ()
    due: datetime | None = None
    written: dict[str, Question] = field(default_factory=dict)

    @property
    def code_points(self) -> float:
        return sum(exercise.points for exercise in self.exercises.values())

    @property
    def written_file(self) -> str:
        return f"{self.name}_written.md"

    @property
    def notebook_file(self) -> str:
        return f"{self.name}.ipynb"


@dataclass(frozen=True)
class Course:
    root: Path
    format: int
    name: str
    sets: dict[str, ProblemSet]
    seed: str = field(default="", repr=False)
    student_copy: bool = False
    """A release: one flat folder, with no seed, solutions or hidden suites."""
    timezone: str = "UTC"
    limits: Limits = Limits()
    late: LatePolicy = LatePolicy()
    submit: Submit = Submit()

    @property
    def exercises_dir(self) -> Path:
        return self.root if self.student_copy else self.root / "exercises"

    @property
    def solutions_dir(self) -> Path:
        return self.root / "solutions"

    @property
    def suites_dir(self) -> Path:
        return self.root / "grader" / "suites"

    @property
    def checks_dir(self) -> Path:
        return self.exercises_dir / "checks"

    def public_checks(self, problem_set: ProblemSet) -> Path:
        return self.checks_dir / f"test_{problem_set.name}.py"

    def public_mistakes(self, problem_set: ProblemSet) -> Path:
        """In a release: what the known mistakes return on the public checks' inputs."""
        return self.checks_dir / f"{problem_set.name}.mistakes"

    def suite(self, problem_set: ProblemSet) -> Path:
        return self.suites_dir / problem_set.name

    def lesson(self, problem_set: ProblemSet) -> Path:
        return self.exercises_dir / "lessons" / f"{problem_set.name}.md"

    def problem_set(self, name: str | None) -> ProblemSet:
        """The named set; with no name, the only one."""
        if name is None and len(self.sets) == 1:
            return next(iter(self.sets.values()))
        if name in self.sets:
            return self.sets[name]
        known = f"The course has {', '.join(self.sets)}."
        if name is None:
            raise UserError(f"Name a problem set. {known}")
        raise UserError(f"There is no problem set `{name}`.{did_you_mean(name, self.sets)} {known}")

    def given_files(self, problem_set: ProblemSet) -> dict[str, bytes]:
        """The helpers and data that a set gives, by relative path. A folder gives all it holds."""
        files = {}
        for name in problem_set.given:
            path = self.exercises_dir / name
            if not path.exists():
                raise UserError(f"{path} is missing. Restore it, or mend `given` in course.toml.")
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                relative = file.relative_to(self.exercises_dir)
                if file.is_file() and not any(p.startswith((".", "__pyc")) for p in relative.parts):
                    files[relative.as_posix()] = file.read_bytes()
        return files

    def read(self, path: Path) -> str:
        """The text of one of the course's own files."""
        try:
            return path.read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            raise UserError(f"{path} is missing. Restore it, or mend course.toml.") from None
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
