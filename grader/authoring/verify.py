"""Prove a problem set sound, by grading submissions whose right result is known."""

import ast
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.authoring import lint
from grader.authoring.splice import Mutant, Splicer
from grader.course import stubs
from grader.course.variants import Variant, variants
from grader.errors import UserError
from grader.judge.job import Job
from grader.judge.pool import grade_all
from grader.release.settings import working_files
from grader.results import ExerciseResult, Outcome
from grader.sandbox.launch import launcher
from grader.saving import write_files
from grader.submission import Submission
from grader.text import counted

SHARE_OF_LIMIT = 0.2
"""A right answer of the author's may use this much of its time."""


@dataclass(frozen=True)
class KnownCase:
    """A submission, and what would be wrong with its result."""

    title: str
    submission: Submission
    exercise: str | None
    complaint: Callable[[ExerciseResult], str | None]
    advisory: bool = False


@dataclass
class Soundness:
    """What verifying a set found."""

    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    mistakes: int = 0
    alternatives: int = 0
    slowest: float = 0
    """The largest share of its time limit that a right answer used."""


class Verifier:
    """Runs the trials of one set."""

    def __init__(self, job: Job, jobs: int | None) -> None:
        self._job, self._jobs, self._report = job, jobs, Soundness()
        self._splicer = Splicer(job.course, job.problem_set)
        self._reported: set[tuple[str, str]] = set()

    def verify(self, other_seeds: int) -> Soundness:
        job, report = self._job, self._report
        course, problem_set = job.course, job.problem_set
        stale = stubs.stale(course, problem_set)
        report.problems += [f"{name} is out of date. Run `grade stubs`." for name in stale]
        if not problem_set.exercises or not all((course.root / it).exists() for it in stale):
            return report
        release = working_files(course, problem_set)
        self._inspect(release)
        mistakes = variants(course, problem_set, "mistakes")
        alternatives = variants(course, problem_set, "alternatives")
        report.mistakes, report.alternatives = len(mistakes), len(alternatives)
        solution = KnownCase("The solution", self._splicer.submission(), None, self._must_pass)
        if problem := solution.submission.problem:
            report.problems.append(f"The solution cannot be handed in: {problem}")
            return report
        trials = [
            solution,
            KnownCase("The stub", self._splicer.starter(), None, self._starter_earns_nothing),
            *(self._trial("Alternative", each, self._must_pass) for each in alternatives),
        ]
        hidden = [
            *trials,
            *(self._trial("Mistake", each, _must_be_named(each)) for each in mistakes),
            *self._constant_answers(),
        ]
        if not self._run(job, [*hidden, *self._in_other_settings(solution)], ""):
            return report
        for number in range(1, other_seeds + 1):
            reseeded = replace(job, course=replace(course, seed=f"{course.seed}/{number}"))
            self._run(reseeded, hidden, f" with other seed {number}")
        self._run_from_scratch(solution)
        if course.public_checks(problem_set).exists():
            with folder_of(release) as root:
                flat = replace(problem_set, folder="")
                copy = replace(course, root=root, student_copy=True, sets={flat.name: flat})
                public = replace(job, course=copy, problem_set=flat, public=True)
                self._run(public, trials, " on the public checks")
        else:
            report.warnings.append(f"{problem_set.name} has no public checks for `grade check`.")
        return report

    def survivors(self) -> tuple[list[Mutant], int]:
        """The mutants that earn full marks, and how many were tried."""
        job, splicer = self._job, self._splicer
        made = list(splicer.mutants())
        # Many mutants never end, and verify holds right answers to this share of the limit.
        exercises = {
            name: replace(exercise, cpu_seconds=job.seconds(exercise) * SHARE_OF_LIMIT)
            for name, exercise in job.problem_set.exercises.items()
        }
        job = replace(job, problem_set=replace(job.problem_set, exercises=exercises))
        work = ((mutant, splicer.submission({mutant.definition: mutant.code})) for mutant in made)
        alive = set()
        only = {it: [it.definition] for it in made if it.definition in exercises}
        for mutant, result in grade_all(job, work, self._jobs, only.get):
            if result.faulty:
                raise UserError(" ".join(result.attention))
            if result.passed:
                alive.add(mutant)
        return [mutant for mutant in made if mutant in alive], len(made)

    def _inspect(self, release: dict[str, bytes]) -> None:
        course, problem_set, report = self._job.course, self._job.problem_set, self._report
        solution = self._splicer.solution_files
        report.problems += lint.misspelt_rules(problem_set, solution)
        report.problems += lint.lacking_imports(course, problem_set, solution, release)
        # Tests that were brought along unchanged do here just what they did under pytest.
        lines = report.warnings if problem_set.test_files else report.problems
        lines += lint.check_faults(course, problem_set)
        if free := [it for it in problem_set.exercises.values() if it.starter_passes]:
            report.warnings.append(
                f"The starter earns points in {counted(len(free), 'exercise')} that course.toml "
                "marks `starter_passes`."
            )

    def _trial(
        self, kind: str, variant: Variant, complaint: Callable[[ExerciseResult], str | None]
    ) -> KnownCase:
        submission = self._splicer.submission({variant.exercise: self._splicer.code(variant)})
        return KnownCase(f"{kind} `{variant.identifier}`", submission, variant.exercise, complaint)

    def _functions(self) -> dict[str, int]:
        """The exercises that are functions, and how many arguments each takes."""
        return {
            name: len(node.args.args)
            for name, it in self._job.problem_set.exercises.items()
            if it.kind == "definition" and not (it.tests or it.file)
            if isinstance(node := self._splicer.definitions[name][1], ast.FunctionDef)
        }

    def _constant_answers(self) -> Iterator[KnownCase]:
        """Answers that do no work: a constant, or an argument handed back."""
        names = self._functions()
        handed_back = [f"args[{index}]" for index in range(max(names.values(), default=0))]
        for value in ("None", "True", "False", "0.0", *handed_back) if names else ():
            answers = {name: f"def {name}(*args, **_):\n    return {value}" for name in names}

            def complaint(result: ExerciseResult) -> str | None:
                return _must_earn_nothing(result) if result.name in names else None

            submission = self._splicer.submission(answers)
            yield KnownCase(f"`return {value}`", submission, None, complaint, advisory=True)

    def _in_other_settings(self, solution: KnownCase) -> Iterator[KnownCase]:
        """A grade may not depend on the form of the hand-in, or on what other checks left."""
        problem_set = self._job.problem_set
        for name in self._functions():
            idle = self._splicer.submission({name: f"def {name}(*args, **_):\n    return None"})
            yield KnownCase("An answer that does nothing", idle, None, _must_not_pass(name))
        for name, it in problem_set.exercises.items():
            title = "The solution, with no other exercise checked first"
            yield KnownCase(title, solution.submission, name, self._as_before, bool(it.tests))
        if problem_set.gets_notebook:
            notebook = self._splicer.solved_notebook()
            yield KnownCase("The solution as a notebook", notebook, None, self._as_before)

    def _run_from_scratch(self, solution: KnownCase) -> None:
        """As a cluster or Gradescope has the set: its own files and no others."""
        job = self._job
        with folder_of(job.course.grading_files(job.problem_set)) as root:
            copy = replace(job, course=replace(job.course, root=root), shortcuts=False)
            setting = " (from only the set's own files: is one missing from `given`?)"
            if not self._run(copy, [solution], setting) or job.problem_set.test_files:
                return
        # A new judge, so that no check finds what a later one stored for an earlier submission.
        backwards = replace(
            job.problem_set, exercises=dict(reversed(job.problem_set.exercises.items()))
        )
        setting = " (with the exercises in reverse order: a check must not rely on another)"
        self._run(replace(job, problem_set=backwards), [solution], setting)

    def _run(self, job: Job, trials: list[KnownCase], setting: str) -> bool:
        """Note each new complaint. False if the grader itself failed."""
        work = ((index, trial.submission) for index, trial in enumerate(trials))
        only = [[trial.exercise] if trial.exercise else None for trial in trials]
        results = dict(grade_all(job, work, self._jobs, only.__getitem__))
        faults: dict[str, None] = {}
        for index, trial in enumerate(trials):
            if results[index].faulty:
                said = (
                    it for it in results[index].attention if it not in trial.submission.attention
                )
                faults |= dict.fromkeys(said)
            for result in results[index].exercises:
                if result.outcome is Outcome.GRADER_FAULT:
                    continue
                complaint = trial.complaint(result)
                if complaint and (key := (trial.title, result.name)) not in self._reported:
                    self._reported.add(key)
                    lines = self._report.warnings if trial.advisory else self._report.problems
                    lines.append(f"{trial.title}{setting}: {complaint}")
        self._report.problems += [f"{line}{setting}" for line in faults]
        return not faults

    def _starter_earns_nothing(self, result: ExerciseResult) -> str | None:
        accepted = self._job.problem_set.exercises[result.name].starter_passes
        return None if accepted else _must_earn_nothing(result)

    def _as_before(self, result: ExerciseResult) -> str | None:
        return None if ("The solution", result.name) in self._reported else self._must_pass(result)

    def _must_pass(self, result: ExerciseResult) -> str | None:
        if result.outcome is not Outcome.PASSED:
            return f"`{result.name}` does not pass.\n{result.feedback}"
        limit = self._job.seconds(self._job.problem_set.exercises[result.name])
        self._report.slowest = max(self._report.slowest, result.seconds / limit)
        if result.seconds < SHARE_OF_LIMIT * limit:
            return None
        return (
            f"`{result.name}` uses {result.seconds:.2f} s, over a fifth of its {limit:g} s limit. "
            "Raise its `cpu_seconds`, or make the inputs smaller."
        )


def confined_if_possible(job: Job) -> Job:
    """The sandbox can change a verdict, so it is used where there is one. But the code is safe."""
    if not job.sandbox:
        return job
    try:
        with closing(launcher(job.settings()._replace(preload=()))) as workers:
            workers.protections()
    except UserError:
        return replace(job, sandbox=False)
    return job


@contextmanager
def folder_of(files: dict[str, bytes]) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        yield Path(folder).resolve()


def _must_not_pass(name: str) -> Callable[[ExerciseResult], str | None]:
    def complaint(result: ExerciseResult) -> str | None:
        if result.name != name or result.outcome is not Outcome.PASSED:
            return None
        return f"`{name}` passes. Do its checks read a file or value that was already there?"

    return complaint


def _must_earn_nothing(result: ExerciseResult) -> str | None:
    passed = [check.claim for check in result.checks if check.passed]
    if not passed:
        return None
    return f'`{result.name}` passes "{passed[0]}" Give that check a case that needs real work.'


def _must_be_named(variant: Variant) -> Callable[[ExerciseResult], str | None]:
    def complaint(result: ExerciseResult) -> str | None:
        if result.outcome is Outcome.PASSED:
            return "it is not caught. Add an input on which it differs from the solution."
        # A time-out alone names nothing: any slip can make a loop endless.
        if result.mistake == variant.name or (
            result.outcome is Outcome.LIMIT and not result.mistake
        ):
            return None
        named = f"is named `{result.mistake}`" if result.mistake else "is not named"
        return f"it is caught, but {named}.\n{result.feedback}"

    return complaint
