"""Grade one submission: decide what to try for each exercise, and gather the results."""

from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import replace
from typing import NamedTuple

from grader.course import Exercise
from grader.course.variants import variants
from grader.errors import UserError
from grader.judge.conversation import Ground
from grader.judge.diagnosis import KnownMistakes
from grader.judge.feedback import Scorer, skipped
from grader.judge.job import Job
from grader.judge.shipped import ShippedMistakes, tabulate
from grader.judge.suite import Suite
from grader.judge.trial import CheckRunner, Trial
from grader.judge.worker_client import WorkerClient
from grader.protocol.failures import Stopped
from grader.results import ExerciseResult, Outcome, Result
from grader.sandbox.process import Launcher
from grader.submission import Submission
from grader.text import printable

# A worker that other exercises have used gets this share of the limit. If that is not enough,
# a fresh one gets all of it, so an endless loop costs little more than one limit.
_SHARE_IN_A_USED_WORKER = 0.1
_SETTLED = (Outcome.PASSED, Outcome.GRADER_FAULT)


class _Graded(NamedTuple):
    result: ExerciseResult
    trial: Trial | None = None
    fault: str = ""


class Judge:
    """Grades any number of submissions to one set."""

    def __init__(self, job: Job, launcher: Launcher) -> None:
        self._suite = suite = Suite(job)
        self._job, self.launcher = job, launcher
        self._protections = launcher.protections()
        self._runner = CheckRunner(suite)
        self.controls = self._runner.controls
        self._faults: dict[str, str] = {}
        self._mistakes: KnownMistakes | ShippedMistakes
        if job.public:
            self._mistakes = ShippedMistakes(job.course.public_mistakes(job.problem_set))
        elif job.problem_set.exercises and not suite.faults:
            try:
                self._mistakes = KnownMistakes(job, suite.solution)
            except Exception as error:
                suite.faults.append(f"the known mistakes cannot be loaded: {error}")
                return
            self._calibrate(self._mistakes)

    def _solution_trials(self) -> dict[str, Trial]:
        """The solution, graded as a submission would be."""
        job, runner = self._job, self._runner
        try:
            with closing(self._client(job.solution())) as worker:
                runner.ready(worker)
                return {
                    name: runner.trial(Ground(worker, name, job.seconds(exercise)))
                    for name, exercise in job.problem_set.exercises.items()
                    if self._suite.checks[name] and not self._suite.faults
                }
        except Stopped as stop:
            raise UserError(f"Loading the solution {stop.cause}.") from None

    def tabulate_mistakes(self) -> bytes:
        """The hashes by which a student's `grade check` recognises known mistakes."""
        job = self._job
        needed = variants(job.course, job.problem_set, "mistakes")
        solution = self._suite.import_solution() if needed else {}
        passes = {name: trial.verdicts for name, trial in self._solution_trials().items()}
        return tabulate(KnownMistakes(job, solution), passes)

    def _calibrate(self, mistakes: KnownMistakes) -> None:
        """A check that the solution fails is broken, and must not become anyone's zero."""
        for name, trial in self._solution_trials().items():
            for verdict in trial.verdicts:
                self.controls[verdict.check] = verdict
                mistakes.learn_inputs(name, verdict)
            if trial.failures:
                first = trial.failures[0].verdict
                self._faults[name] = f"the solution does not pass {first.check}: {first.message}"

    def _client(self, submission: Submission, forgiving: bool = False) -> WorkerClient:
        limits = self._job.course.limits
        seconds, output = limits.cpu_seconds, limits.output_kb << 10
        return WorkerClient(self.launcher, submission, seconds, output, forgiving)

    def grade(self, submission: Submission, only: Collection[str] | None = None) -> Result:
        """Grade every exercise, or `only` some. Raises SandboxFault if the machine fails us."""
        job = self._job
        try:
            if not job.problem_set.exercises:
                result = Result(job.problem_set.name, ())
            elif self._suite.faults:
                return job.fault(" ".join(self._suite.faults[:3]))
            elif submission.problem or not submission.sources:
                problem = submission.problem or "No code was handed in."
                result = job.unmarked(Outcome.ERROR, problem, problem)
            else:
                result = self._grade(submission, only)
        except Stopped as stop:
            problem = f"The submission could not be loaded: it {stop.cause}."
            result = job.unmarked(stop.kind.outcome, problem, problem)
        return replace(
            result,
            notes=tuple(map(printable, (*submission.notes, *result.notes))),
            attention=tuple(map(printable, dict.fromkeys(submission.attention + result.attention))),
            protections=self._protections,
        )

    def _grade(self, submission: Submission, only: Collection[str] | None) -> Result:
        """As written first. A forgiving load is a second try, and can only raise a score."""
        job, graded = self._job, dict[str, _Graded]()
        with closing(self._client(submission)) as worker:
            self._runner.ready(worker)
            if self._suite.faults:
                return job.fault(" ".join(self._suite.faults[:3]))
            for exercise in self._to_grade(only):
                graded[exercise.name] = self._exercise(worker, exercise, graded)
        contents = worker.contents
        failed = [name for name, it in graded.items() if it.result.outcome not in _SETTLED]
        if failed and contents.can_forgive:
            with closing(self._client(submission, True)) as second, suppress(Stopped):
                self._runner.ready(second)
                for exercise in self._to_grade(failed):
                    first = graded[exercise.name].result
                    again = self._exercise(second, exercise, graded).result
                    if again.score > first.score or again.outcome is Outcome.PASSED:
                        graded[exercise.name] = _Graded(again)
        results = [it.result for it in graded.values()]
        if job.explain and failed:
            from grader.judge.causes.finder import CauseFinder

            trials = {name: it.trial for name, it in graded.items() if it.trial}
            finder = CauseFinder(self._runner, self._mistakes, worker, trials)
            with closing(worker):
                results = list(map(finder.explain, results))
        faults = (f"Grader fault in `{n}`: {it.fault}" for n, it in graded.items() if it.fault)
        flaws = sorted(set(contents.flaws), key=lambda flaw: flaw.place)
        return Result(
            job.problem_set.name,
            tuple(results),
            tuple(skipped(submission, flaw) for flaw in flaws[:10]),
            tuple(faults),
            missing_libraries=tuple(filter(str.isidentifier, contents.missing)),
        )

    def _to_grade(self, only: Collection[str] | None) -> list[Exercise]:
        """An existing suite need not make a test of every exercise public."""
        suite, exercises = self._suite, self._job.problem_set.exercises.values()
        optional = self._job.public and not suite.import_errors
        return [
            it
            for it in exercises
            if (only is None or it.name in only)
            and (suite.checks[it.name] or not (optional and it.tests))
        ]

    def _exercise(
        self, worker: WorkerClient, exercise: Exercise, earlier: dict[str, _Graded]
    ) -> _Graded:
        name, checks = exercise.name, self._suite.checks[exercise.name]
        scorer = Scorer(worker, exercise)
        if not checks and self._job.public and self._suite.import_errors:
            return _Graded(scorer.unusable(Outcome.ERROR, self._suite.import_failure))
        if fault := self._faults.get(name, "" if checks else "it has no checks"):
            return _Graded(scorer.fault(), None, fault)
        try:
            if exercise.cell:
                worker.open(name)
            if name in worker.breaches:
                return _Graded(scorer.breach(worker.breaches[name]))
            named = exercise.kind != "script" and not exercise.tests
            if named and name not in worker.contents.defined:
                return _Graded(scorer.absent())
            trial = self._best_trial(worker, exercise, earlier)
        except Stopped as stop:
            return _Graded(scorer.unusable(stop.kind.outcome, stop.cause))
        return _Graded(
            scorer.fault() if trial.fault else scorer.tried(trial, checks), trial, trial.fault
        )

    def _best_trial(
        self, worker: WorkerClient, exercise: Exercise, earlier: dict[str, _Graded]
    ) -> Trial:
        """Try the cheap way first. Before a failure stands, rule out that other code caused it."""
        helpers = [] if self._job.public else self._helpers(exercise)
        graded = (earlier[name].result for name in helpers if name in earlier)
        failed = [it.name for it in graded if it.outcome is not Outcome.PASSED]
        limit = self._job.seconds(exercise)

        def trial(stand_ins: list[str], hurried: bool = False) -> Trial:
            seconds = limit * _SHARE_IN_A_USED_WORKER if hurried else limit
            made = self._runner.trial(Ground(worker, exercise.name, seconds, stand_ins, hurried))
            if made.outcome.failed:
                failures = [failure.verdict for failure in made.failures]
                asked = None if made.stood_in or self._suite.carries else worker
                made.mistake = self._mistakes.diagnose(exercise.name, failures, asked)
            return made

        # An existing suite's tests share the student's state, as they do under pytest.
        shared = worker.alive and worker.used and not exercise.tests
        best = trial(failed, shared)
        if not best.outcome.failed:
            return best
        stateless = worker.contents.stateless and self._job.shortcuts
        if shared and (best.shown.verdict.fatal or not stateless):
            worker.close()
            best = trial(failed)
        # Two slips may cancel; and a helper that passed may still spoil its caller's data.
        others: list[list[str]] = [[]] if best.stood_in else []
        if helpers != failed and not best.mistake and best.outcome is not Outcome.LIMIT:
            others.append(helpers)
        for stand_ins in others:
            if best.failures and (other := trial(stand_ins)).weight > best.weight:
                best = other
        return best

    def _helpers(self, exercise: Exercise) -> list[str]:
        exercises = self._job.problem_set.exercises
        needed = set(exercise.builds_on)
        for name in reversed(exercises):
            if name in needed:
                needed.update(exercises[name].builds_on)
        return [name for name in exercises if name in needed and name not in exercise.forbid]
