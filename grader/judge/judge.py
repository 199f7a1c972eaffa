"""Grade one submission: decide what to try for each exercise, and gather the results."""

from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import replace
from importlib import import_module

from grader.checks.plugin import namespace
from grader.course import Exercise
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
from grader.sandbox.launch import Launcher
from grader.submission import Submission
from grader.text import printable

# A worker that other exercises have used gets this share of the limit. If that is not enough,
# a fresh one gets all of it, so an endless loop costs little more than one limit.
_SHARE_IN_A_USED_WORKER = 0.1


class Judge:
    """Grades any number of submissions to one set."""

    def __init__(self, job: Job, launcher: Launcher) -> None:
        suite = Suite(job)
        self._job, self._suite, self.launcher = job, suite, launcher
        self._protections = launcher.protections()
        self._runner = CheckRunner(suite)
        self.controls = self._runner.controls
        self._faults = {name: "it has no checks" for name, some in suite.checks.items() if not some}
        self._mistakes: KnownMistakes | ShippedMistakes
        if "pandas" in job.problem_set.preload:
            import_module("pandas")
        if job.public:
            self._mistakes = ShippedMistakes(job.course.public_mistakes(job.problem_set))
        elif not suite.faults:
            try:
                self._mistakes = KnownMistakes(job, suite.solution)
            except Exception as error:
                suite.faults.append(f"the known mistakes cannot be loaded: {error}")
                return
            self._calibrate(self._mistakes)

    def _solution_trials(self) -> dict[str, Trial]:
        """The solution, graded as a submission would be."""
        worker = self._client(self._job.solution())
        try:
            trials = {
                name: self._runner.trial(worker, exercise, [], self._job.seconds(exercise))
                for name, exercise in self._job.problem_set.exercises.items()
                if name not in self._faults
            }
        except Stopped as stop:
            raise UserError(f"Loading the solution {stop.cause}.") from None
        finally:
            worker.close()
        return trials

    def tabulate_mistakes(self) -> bytes:
        """The hashes by which a student's `grade check` recognises known mistakes."""
        job = self._job
        solution = vars(namespace(job.course.solutions_dir, job.course, job.problem_set))
        passes = {name: trial.verdicts for name, trial in self._solution_trials().items()}
        return tabulate(KnownMistakes(job, solution), passes)

    def _calibrate(self, mistakes: KnownMistakes) -> None:
        """A check that the solution fails is broken, and must not become anyone's zero."""
        for name, trial in self._solution_trials().items():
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
        if self._suite.faults:
            return self._job.fault(" ".join(self._suite.faults[:3]))
        worker = self._client(submission)
        try:
            if submission.problem or not submission.sources:
                problem = submission.problem or "No code was handed in."
                result = self._job.unmarked(Outcome.ERROR, problem, problem)
            else:
                result = self._grade(worker, only)
        except Stopped as stop:
            problem = f"The submission could not be loaded: it {stop.cause}."
            result = self._job.unmarked(stop.kind.outcome, problem, problem)
        finally:
            worker.close()
        return replace(
            result,
            notes=tuple(map(printable, (*submission.notes, *result.notes))),
            attention=tuple(map(printable, dict.fromkeys(submission.attention + result.attention))),
            protections=self._protections,
        )

    def _grade(self, worker: WorkerClient, only: Collection[str] | None) -> Result:
        worker.open()
        contents = worker.contents
        results: dict[str, ExerciseResult] = {}
        attention: list[str] = []
        for name, exercise in self._job.problem_set.exercises.items():
            if only is None or name in only:
                results[name] = self._exercise(worker, exercise, results, attention)
        failed = [name for name, it in results.items() if it.score < it.max_score]
        if failed and contents.can_forgive:
            worker.close()
            with closing(self._client(worker.submission, True)) as second, suppress(Stopped):
                second.open()
                for name in failed:
                    exercise = self._job.problem_set.exercises[name]
                    if (better := self._exercise(second, exercise, results, [])).score > results[
                        name
                    ].score:
                        results[name] = better
        flaws = sorted(set(contents.flaws), key=lambda flaw: flaw.place)
        notes = tuple(skipped(worker.submission, flaw) for flaw in flaws[:10])
        return Result(self._job.problem_set.name, tuple(results.values()), notes, tuple(attention))

    def _exercise(
        self,
        worker: WorkerClient,
        exercise: Exercise,
        earlier: dict[str, ExerciseResult],
        attention: list[str],
    ) -> ExerciseResult:
        name, scorer = exercise.name, Scorer(worker, exercise)
        if not (fault := self._faults.get(name)):
            if name in worker.breaches:
                return scorer.breach(worker.breaches[name])
            if name not in worker.contents.defined:
                return scorer.absent()
            trial = self._best_trial(worker, exercise, earlier)
            if not (fault := trial.fault):
                return scorer.tried(trial, self._suite.checks[name])
        attention.append(f"Grader fault in `{name}`: {fault}")
        return scorer.fault()

    def _best_trial(
        self, worker: WorkerClient, exercise: Exercise, earlier: dict[str, ExerciseResult]
    ) -> Trial:
        """Try the cheap way first. Before a failure stands, rule out that other code caused it."""
        helpers = [] if self._job.public else self._helpers(exercise)
        failed = [n for n in helpers if n in earlier and earlier[n].outcome is not Outcome.PASSED]
        seconds = self._job.seconds(exercise)

        def trial(stand_ins: list[str], seconds: float = seconds) -> Trial:
            made = self._runner.trial(worker, exercise, stand_ins, seconds)
            if made.outcome in (Outcome.WRONG, Outcome.ERROR, Outcome.LIMIT):
                failures = [failure.verdict for failure in made.failures]
                asked = None if made.stood_in else worker
                made.mistake = self._mistakes.diagnose(exercise.name, failures, asked)
            return made

        shared = worker.alive and worker.used
        best = trial(failed, seconds * _SHARE_IN_A_USED_WORKER if shared else seconds)
        if best.outcome in (Outcome.PASSED, Outcome.NOT_IMPLEMENTED, Outcome.GRADER_FAULT):
            return best
        if shared and (best.outcome is Outcome.LIMIT or not worker.contents.stateless):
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
        return [name for name in exercises if name in needed]
