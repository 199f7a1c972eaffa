"""Grade one submission: decide what to try for each exercise, and gather the results."""

from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import replace

from grader.checks.plugin import modules_of, namespace
from grader.course import Exercise
from grader.course.variants import variants
from grader.errors import UserError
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
_FAILURES = set(Outcome) - {Outcome.PASSED, Outcome.GRADER_FAULT}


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
                    name: runner.trial(worker, exercise, [], job.seconds(exercise))
                    for name, exercise in job.problem_set.exercises.items()
                    if self._suite.checks[name] and not self._suite.faults
                }
        except Stopped as stop:
            raise UserError(f"Loading the solution {stop.cause}.") from None

    def tabulate_mistakes(self) -> bytes:
        """The hashes by which a student's `grade check` recognises known mistakes."""
        course, problem_set = self._job.course, self._job.problem_set
        folder, solution = course.solution_dir(problem_set), {}
        if variants(course, problem_set, "mistakes"):
            self._suite.importer.solution = modules_of(folder, course, problem_set)
            solution = vars(namespace(folder, course, problem_set))
        passes = {name: trial.verdicts for name, trial in self._solution_trials().items()}
        return tabulate(KnownMistakes(self._job, solution), passes)

    def _calibrate(self, mistakes: KnownMistakes) -> None:
        """A check that the solution fails is broken, and must not become anyone's zero."""
        trials = self._solution_trials()
        self._faults = dict.fromkeys(self._suite.checks.keys() - trials, "it has no checks")
        for name, trial in trials.items():
            for verdict in trial.verdicts:
                self.controls[verdict.check] = verdict
                mistakes.learn_inputs(name, verdict)
            for failure in trial.failures[:1]:
                verdict = failure.verdict
                self._faults[name] = (
                    f"the solution does not pass {verdict.check}: {verdict.message}"
                )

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
        job, results, attention = self._job, dict[str, ExerciseResult](), list[str]()
        trials: dict[str, Trial] = {}
        with closing(self._client(submission)) as worker:
            self._runner.ready(worker)
            if self._suite.faults:
                return job.fault(" ".join(self._suite.faults[:3]))
            for exercise in self._to_grade(only):
                results[exercise.name] = self._exercise(
                    worker, exercise, results, attention, trials
                )
        contents = worker.contents
        failed = [name for name, it in results.items() if it.outcome in _FAILURES]
        if failed and contents.can_forgive:
            with closing(self._client(submission, True)) as second, suppress(Stopped):
                self._runner.ready(second)
                for exercise in self._to_grade(failed):
                    again, first = (
                        self._exercise(second, exercise, results, [], {}),
                        results[exercise.name],
                    )
                    if again.score > first.score or again.outcome is Outcome.PASSED:
                        results[exercise.name] = again
                        trials.pop(exercise.name, None)
        if job.explain and failed:
            from grader.judge.causes.finder import CauseFinder

            finder = CauseFinder(self._suite, self._runner, self._mistakes, worker, trials)
            with closing(worker):
                results = {name: finder.explain(it) for name, it in results.items()}
        flaws = sorted(set(contents.flaws), key=lambda flaw: flaw.place)
        return Result(
            job.problem_set.name,
            tuple(results.values()),
            tuple(skipped(submission, flaw) for flaw in flaws[:10]),
            tuple(attention),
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
        self,
        worker: WorkerClient,
        exercise: Exercise,
        earlier: dict[str, ExerciseResult],
        attention: list[str],
        trials: dict[str, Trial],
    ) -> ExerciseResult:
        name, checks = exercise.name, self._suite.checks[exercise.name]
        if not checks and self._job.public and self._suite.import_errors:
            return Scorer(worker, exercise).unusable(Outcome.ERROR, self._suite.import_failure)
        if not (fault := self._faults.get(name, "" if checks else "it has no checks")):
            try:
                if exercise.cell:
                    worker.open(name)
                if name in worker.breaches:
                    return Scorer(worker, exercise).breach(worker.breaches[name])
                named = exercise.kind != "script" and not exercise.tests
                if named and name not in worker.contents.defined:
                    return Scorer(worker, exercise).absent()
                trial = trials[name] = self._best_trial(worker, exercise, earlier)
            except Stopped as stop:
                return Scorer(worker, exercise).unusable(stop.kind.outcome, stop.cause)
            if not (fault := trial.fault):
                return Scorer(worker, exercise).tried(trial, checks)
        attention.append(f"Grader fault in `{name}`: {fault}")
        return Scorer(worker, exercise).fault()

    def _best_trial(
        self, worker: WorkerClient, exercise: Exercise, earlier: dict[str, ExerciseResult]
    ) -> Trial:
        """Try the cheap way first. Before a failure stands, rule out that other code caused it."""
        helpers = [] if self._job.public else self._helpers(exercise)
        failed = [n for n in helpers if n in earlier and earlier[n].outcome is not Outcome.PASSED]
        limit = self._job.seconds(exercise)

        def trial(stand_ins: list[str], hurried: bool = False) -> Trial:
            seconds = limit * _SHARE_IN_A_USED_WORKER if hurried else limit
            made = self._runner.trial(worker, exercise, stand_ins, seconds, hurried)
            if made.outcome in (Outcome.WRONG, Outcome.ERROR, Outcome.LIMIT):
                failures = [failure.verdict for failure in made.failures]
                asked = None if made.stood_in or self._suite.carries else worker
                made.mistake = self._mistakes.diagnose(exercise.name, failures, asked)
            return made

        # An existing suite's tests share the student's state, as they do under pytest.
        shared = worker.alive and worker.used and not exercise.tests
        best = trial(failed, shared)
        if best.outcome in (Outcome.PASSED, Outcome.NOT_IMPLEMENTED, Outcome.GRADER_FAULT):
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
