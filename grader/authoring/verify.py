"""Prove a problem set sound, by grading submissions whose right result is known."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pydoc import locate

from grader.authoring.splice import Splicer
from grader.course import stubs
from grader.course.variants import Variant, variants
from grader.errors import did_you_mean
from grader.judge.job import Job
from grader.judge.pool import grade_all
from grader.results import ExerciseResult, Outcome
from grader.submission import Submission

SHARE_OF_LIMIT = 0.2


@dataclass(frozen=True)
class Trial:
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
        for name in stubs.stale(course, problem_set):
            report.problems.append(f"exercises/{name} is out of date. Run `grade stubs`.")
        report.problems += self._misspelt_rules()
        generated = stubs.generate(course, problem_set)
        untouched = Submission({module: generated[module] for module in problem_set.modules})
        mistakes = variants(course, problem_set, "mistakes")
        alternatives = variants(course, problem_set, "alternatives")
        report.mistakes, report.alternatives = len(mistakes), len(alternatives)
        trials = [
            Trial("The solution", job.solution(), None, self._must_pass),
            Trial("The stub", untouched, None, _must_earn_nothing),
            *(self._trial("Alternative", each, self._must_pass) for each in alternatives),
        ]
        hidden = [
            *trials,
            *(self._trial("Mistake", each, _must_be_named(each)) for each in mistakes),
            *self._constant_answers(),
        ]
        if not self._run(job, hidden, ""):
            return report
        for number in range(1, other_seeds + 1):
            reseeded = replace(job, course=replace(course, seed=f"{course.seed}/{number}"))
            self._run(reseeded, hidden, f" with other seed {number}")
        if course.public_checks(problem_set).is_file():
            self._run(replace(job, public=True), trials, " on the public checks")
        else:
            report.warnings.append(f"{problem_set.name} has no public checks for `grade check`.")
        return report

    def _misspelt_rules(self) -> Iterator[str]:
        """A rule that names nothing forbids nothing. A library that is absent here may be meant."""
        own = self._splicer.definitions
        for exercise in self._job.problem_set.exercises.values():
            for name in (*exercise.forbid, *exercise.allow):
                owner, _, last = name.rpartition(".")
                if name.startswith(".") or name in own or locate(name):
                    continue
                parent = locate(owner) if owner else None
                if (near := did_you_mean(last, dir(parent) if parent else own)) or parent:
                    yield f"A rule of `{exercise.name}` names `{name}`, which does not exist.{near}"

    def _trial(
        self, kind: str, variant: Variant, complaint: Callable[[ExerciseResult], str | None]
    ) -> Trial:
        submission = self._splicer.submission({variant.exercise: self._splicer.code(variant)})
        return Trial(f"{kind} `{variant.identifier}`", submission, variant.exercise, complaint)

    def _constant_answers(self) -> Iterator[Trial]:
        """Answers that do no work: a constant, or an argument handed back."""
        names = {}
        for name in self._job.problem_set.exercises:
            if isinstance(node := self._splicer.definitions[name][1], ast.FunctionDef):
                names[name] = len(node.args.args)
        handed_back = [f"args[{index}]" for index in range(max(names.values(), default=0))]
        for value in ("None", "True", "False", "0.0", *handed_back):
            answers = {name: f"def {name}(*args, **_):\n    return {value}" for name in names}

            def complaint(result: ExerciseResult) -> str | None:
                return _must_earn_nothing(result) if result.name in names else None

            yield Trial(
                f"`return {value}`", self._splicer.submission(answers), None, complaint, True
            )

    def _run(self, job: Job, trials: list[Trial], setting: str) -> bool:
        """Note each new complaint. False if the grader itself failed."""
        work = ((index, trial.submission) for index, trial in enumerate(trials))
        only = [[trial.exercise] if trial.exercise else None for trial in trials]
        results = dict(grade_all(job, work, self._jobs, only.__getitem__))
        faults = dict.fromkeys(line for i in sorted(results) for line in results[i].attention)
        self._report.problems += [f"{line}{setting}" for line in faults]
        for index, trial in enumerate(trials):
            for result in results[index].exercises:
                if result.outcome is Outcome.GRADER_FAULT:
                    continue
                complaint = trial.complaint(result)
                if complaint and (key := (trial.title, result.name)) not in self._reported:
                    self._reported.add(key)
                    lines = self._report.warnings if trial.advisory else self._report.problems
                    lines.append(f"{trial.title}{setting}: {complaint}")
        return not faults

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


def _must_earn_nothing(result: ExerciseResult) -> str | None:
    passed = [check.claim for check in result.checks if check.passed]
    if not passed:
        return None
    return f'`{result.name}` passes "{passed[0]}" Give that check a case that needs real work.'


def _must_be_named(variant: Variant) -> Callable[[ExerciseResult], str | None]:
    def complaint(result: ExerciseResult) -> str | None:
        if result.outcome is Outcome.PASSED:
            return "it is not caught. Add an input on which it differs from the solution."
        if result.mistake == variant.name:
            return None
        named = f"is named `{result.mistake}`" if result.mistake else "is not named"
        return f"it is caught, but {named}.\n{result.feedback}"

    return complaint
