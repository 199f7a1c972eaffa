"""What `course.toml` holds. Each field is a key, and its annotation is what the loader enforces."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from grader.errors import UserError, did_you_mean

FORMAT = 1
STARTER = ".release/starter/"
"""In a release: pristine copies of the files that students edit or are given."""
Signed = Annotated[float, "may be negative"]


@dataclass(frozen=True)
class Limits:
    """What one submission may use."""

    cpu_seconds: float = 3
    memory_mb: int = 512
    output_kb: int = 4
    reply_mb: int = 32
    scratch_mb: int = 16


@dataclass(frozen=True)
class LatePolicy:
    """What late work loses, and which attempt counts."""

    percent_per_day: float = 10
    grace_minutes: float = 0
    cutoff_days: float | None = None
    counts: Literal["best", "last"] = "best"


@dataclass(frozen=True)
class Submit:
    """How students hand in."""

    route: Literal["zip", "git", "exchange"] = "zip"
    exchange: str | None = None
    repository: str | None = None


@dataclass(frozen=True)
class Exercise:
    """A part of a set that checks score."""

    name: str
    points: float
    hints: tuple[str, ...] = ()
    builds_on: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    loops: bool = True
    cpu_seconds: float | None = None
    kind: Literal["definition", "variable", "script"] = "definition"
    tests: tuple[str, ...] = ()
    """pytest node ids, or their beginnings. With these, checks need no `@exercise` mark."""
    file: str = ""
    """Which of the set's modules is its script, or its notebook."""
    cell: str = ""
    """Its place in the notebook: checks see the names as they stand after the cell of this id."""
    bonus: bool = False
    """Its points add to a score, and not to the maximum."""
    starter_passes: bool = False
    """The author knows that the untouched starter earns points here."""

    @property
    def rules(self) -> list[str]:
        """The exercise's rules, as students read them."""
        names = [f"Do not use {', '.join(self.forbid)}."] if self.forbid else []
        if self.forbid and self.allow:
            names[0] += f" You may use {', '.join(self.allow)}."
        return names + ([] if self.loops else ["Do not use a Python loop or comprehension."])


@dataclass(frozen=True)
class RubricItem:
    """One thing that a marker can tick."""

    points: Signed
    text: str
    was: tuple[str, ...] = ()
    """Its earlier wordings, so that the ticks given under those follow it."""


@dataclass(frozen=True)
class Question:
    """A part of a set that staff mark by hand."""

    name: str
    rubric: tuple[RubricItem, ...]
    kind: Literal["text", "code", "plot"] = "text"
    file: str = ""
    """The notebook that holds it, if `SET_written.md` does not."""
    cell: str = ""
    """The id of its answer cell there, or of the task cell that the answer follows."""
    start: float = 0
    """The points of a marked answer before any item adds or deducts."""

    @property
    def points(self) -> float:
        return self.start + sum(max(item.points, 0) for item in self.rubric)


@dataclass(frozen=True)
class ProblemSet:
    """What students get, hand in and are graded on as one piece."""

    name: str
    modules: tuple[str, ...] = ()
    """The files that students complete: Python files and notebooks, by path."""
    exercises: dict[str, Exercise] = field(default_factory=dict)
    title: str = ""
    given: tuple[str, ...] = ()
    preload: tuple[str, ...] = ()
    due: datetime | None = None
    written: dict[str, Question] = field(default_factory=dict)
    folder: str = ""
    """Its own folder in solutions/ and exercises/, so that two sets may use one file name."""
    own_starter: bool = False
    """The author writes the starter, which is then not generated from marked solutions."""
    skip_tests: tuple[str, ...] = ()
    """Ids, as in an exercise's `tests`, of tests that are not run."""
    not_secret: tuple[str, ...] = ()
    """The findings of the search for secrets that the author accepts in this set's release."""
    hours: float | None = None
    """About how long a student takes."""
    needs: tuple[str, ...] = ()
    """What a student should know first, in words."""
    core: tuple[str, ...] = ()
    """The exercises and questions to do first. The others are shown as extra, for equal points."""

    @property
    def notebooks(self) -> tuple[str, ...]:
        """The author's own notebooks. Each has its own names, apart from every other file's."""
        return tuple(name for name in self.modules if name.endswith(".ipynb"))

    @property
    def gets_notebook(self) -> bool:
        """Whether a release offers the work as a notebook too, which needs marked, flat modules."""
        flat = all(name.removesuffix(".py").isidentifier() for name in self.modules)
        return flat and not (self.own_starter or self.scripts or self.test_files)

    @property
    def scripts(self) -> tuple[str, ...]:
        """The modules that checks run, and that loading a submission leaves alone."""
        files = (it.file for it in self.exercises.values() if it.kind == "script")
        return tuple(dict.fromkeys(files))

    @property
    def python_modules(self) -> tuple[str, ...]:
        return tuple(name for name in self.modules if name not in self.notebooks)

    @property
    def loaded_modules(self) -> tuple[str, ...]:
        """Those that loading a submission imports: neither scripts nor notebooks."""
        return tuple(name for name in self.python_modules if name not in self.scripts)

    @property
    def parts(self) -> dict[str, Exercise | Question]:
        return {**self.exercises, **self.written}

    @property
    def test_files(self) -> tuple[str, ...]:
        """The files that the exercises' `tests` name."""
        ids = (test for exercise in self.exercises.values() for test in exercise.tests)
        return tuple(dict.fromkeys(test.partition("::")[0] for test in ids))

    def exercise_of(self, node_id: str) -> Exercise | None:
        """The exercise whose `tests` name a test most closely."""
        return next((self._owners[it] for it in _prefixes(node_id) if it in self._owners), None)

    def skips(self, node_id: str) -> bool:
        return any(it in self.skip_tests for it in _prefixes(node_id))

    @cached_property
    def _owners(self) -> dict[str, Exercise]:
        return {test: exercise for exercise in self.exercises.values() for test in exercise.tests}

    @property
    def code_points(self) -> float:
        """The most that the checks give, without bonus exercises."""
        return sum(it.points for it in self.exercises.values() if not it.bonus)

    @property
    def written_points(self) -> float:
        return sum(it.points for it in self.written.values())

    @property
    def written_file(self) -> str:
        return f"{self.name}_written.md"

    @property
    def has_written_file(self) -> bool:
        """Questions that lie in notebooks need none."""
        return any(not question.file for question in self.written.values())

    @property
    def notebook_file(self) -> str:
        return f"{self.name}.ipynb"


@dataclass(frozen=True)
class Course:
    """The settings of a course, and where its files are."""

    root: Path
    format: int
    name: str
    sets: dict[str, ProblemSet]
    seed: str = field(default="", repr=False)
    student_copy: bool = False
    """A release: one flat folder, with no seed, solutions or hidden suites."""
    timezone: str = "UTC"
    libraries: tuple[str, ...] = ()
    """What answers may import besides Python's own modules, numpy and a set's `preload`.
    A release adds those that its own files import."""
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

    def starter_dir(self, problem_set: ProblemSet) -> Path:
        """Where a set's starter, given files and written questions lie."""
        return self.exercises_dir / problem_set.folder

    def solution_dir(self, problem_set: ProblemSet) -> Path:
        return self.solutions_dir / problem_set.folder

    def solution_paths(self, problem_set: ProblemSet) -> list[Path]:
        """A set's own folder may hold helpers too, as a student's may."""
        folder = self.solution_dir(problem_set)
        return [folder] if problem_set.folder else [folder / it for it in problem_set.modules]

    def provided_libraries(self, problem_set: ProblemSet) -> set[str]:
        """The import names, besides Python's own, that an answer can count on."""
        names = ("numpy", *self.libraries, *problem_set.preload)
        return {name.partition(".")[0] for name in names}

    def public_checks(self, problem_set: ProblemSet) -> Path:
        """One file, or for a set with `tests` a folder laid out as its suite. It may be absent."""
        if problem_set.test_files:
            return self.checks_dir / problem_set.name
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
        folder = self.starter_dir(problem_set)
        # Grading never uses a student's edits to these, and so neither do the student's checks.
        pristine = self.root / STARTER
        if self.student_copy and all((pristine / name).exists() for name in problem_set.given):
            folder = pristine
        for path in (folder / name for name in problem_set.given):
            if not path.exists():
                raise UserError(f"{path} is missing. Restore it, or mend `given` in course.toml.")
        return read_tree(folder, (folder / name for name in problem_set.given))

    def public_files(self, problem_set: ProblemSet) -> dict[str, bytes]:
        """A set's public checks and all that lies beside them, by path in the course."""
        checks = self.public_checks(problem_set)
        helpers = [it for it in self.checks_dir.glob("*.py") if not it.name.startswith("test_")]
        paths = [checks, *sorted(helpers), self.public_mistakes(problem_set)]
        return read_tree(self.root, paths if checks.exists() else ())

    def grading_files(self, problem_set: ProblemSet) -> dict[str, bytes]:
        """All that a set's hidden checks need besides course.toml, by path in the course."""
        starter, others = self.starter_dir(problem_set), self.sets.keys() - {problem_set.name}
        paths = [
            *(starter / name for name in self.given_files(problem_set)),
            *(it for it in sorted(self.suites_dir.glob("*")) if it.name not in others),
            *self.solution_paths(problem_set),
            *(starter / name for name in (*problem_set.modules, problem_set.written_file)),
        ]
        return read_tree(self.root, paths)

    def shown(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def read(self, path: Path) -> str:
        """The text of one of the course's own files."""
        try:
            return path.read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            raise UserError(f"{path} is missing. Restore it, or mend course.toml.") from None
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _prefixes(node_id: str) -> list[str]:
    """A test's id, and then those of its function, its classes and its file."""
    file, _, rest = node_id.partition("::")
    parts = [file, *rest.partition("[")[0].split("::")]
    return [node_id, *("::".join(parts[:end]) for end in range(len(parts), 0, -1))]


def read_tree(root: Path, paths: Iterable[Path]) -> dict[str, bytes]:
    """The files at and below `paths`, by path from `root`, without those that tools leave."""
    files = {}
    for path in paths:
        if path.name.startswith((".", "__pycache__")) or path.name.endswith((".pyc", "~")):
            continue
        if path.is_file():
            files[path.relative_to(root).as_posix()] = path.read_bytes()
        elif path.is_dir():
            files |= read_tree(root, sorted(path.iterdir()))
    return files
