"""One run of one exercise's checks, in whatever worker the submission has."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from hashlib import blake2b

from grader.course import Exercise
from grader.judge.causes.plain import plainness
from grader.judge.conversation import UNSTEADY, Ground
from grader.judge.diagnosis import Mistake
from grader.judge.replay import ReplayCache, Turn, ask_again
from grader.judge.student_modules import COLLECTING
from grader.judge.suite import Case, Check, Suite
from grader.judge.verdict import Verdict
from grader.judge.worker_client import WorkerClient
from grader.protocol.failures import FailureKind, Stopped
from grader.protocol.messages import BeginCheck, Place, encode
from grader.results import Outcome
from grader.sandbox.process import Process

# Once a check has used up the time limit, each later one gets this share of it.
_SHARE_AFTER_A_TIME_OUT = 0.05


@dataclass
class FailedCheck:
    """A check, its first failing case, and where the student's code then was."""

    check: Check
    verdict: Verdict
    places: list[Place]
    name: str = ""
    """The name that the student's exception was about."""


@dataclass
class Trial:
    """How an exercise's checks went. The best of an exercise's trials counts."""

    passed: list[Check] = field(default_factory=list)
    failures: list[FailedCheck] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    mistake: Mistake | None = None
    output: str = ""
    seconds: float = 0
    folder: str = ""
    """Where the worker ran, which feedback leaves out."""

    @property
    def weight(self) -> float:
        partly = sum(it.check.weight * it.verdict.share for it in self.failures)
        return sum(check.weight for check in self.passed) + partly

    @property
    def stood_in(self) -> list[str]:
        return sorted({name for verdict in self.verdicts for name in verdict.stood_in})

    @property
    def shown(self) -> FailedCheck:
        """The first failure that ended a worker, or else the plainest."""
        fatal = [it for it in self.failures if it.verdict.fatal][:1]
        return min(fatal or self.failures, key=lambda it: plainness(it.verdict))

    @property
    def fault(self) -> str:
        """How the checks themselves failed, if they did."""
        broken = (f.verdict for f in self.failures if f.verdict.outcome is Outcome.GRADER_FAULT)
        return " ".join(f"{verdict.check}: {verdict.message}." for verdict in broken)

    @property
    def outcome(self) -> Outcome:
        if self.fault:
            return Outcome.GRADER_FAULT
        return self.shown.verdict.outcome if self.failures else Outcome.PASSED


@lru_cache(maxsize=4096)
def _opening(exercise: str, stand_ins: tuple[str, ...], case: Case, keep_handles: bool) -> bytes:
    begin = BeginCheck(exercise, list(stand_ins), case.watch_arguments, case.echo, keep_handles)
    return encode(begin)


class CheckRunner:
    """Gets a verdict for each case: from the replay cache, or else from pytest."""

    def __init__(self, suite: Suite) -> None:
        self._suite, self._replays = suite, ReplayCache()
        self.controls: dict[str, Verdict] = {}
        """How each case went for the solution."""
        self._process: Process | None = None
        self._imports: list[Turn] = []
        """What the suite's files asked of the student's code when they were last imported."""
        self._key, self._seconds, self._hurried = b"", 0.0, False
        self._unimportable: tuple[WorkerClient, Verdict] | None = None

    def ready(self, worker: WorkerClient, exercise: Exercise | None = None) -> Process:
        """The worker at an exercise's place, and the suite as if imported beside its code."""
        process, suite = worker.open(exercise.name if exercise else ""), self._suite
        if process is self._process:
            return process
        self._process, self._seconds = process, suite.job.course.limits.cpu_seconds
        suite.release()
        heard: list[Turn] = []
        if suite.stale or self._imports:
            process.allow(self._seconds)
            worker.begin_check(encode(BeginCheck(COLLECTING, [], True)))
            heard = [] if suite.stale else ask_again(self._imports, worker)
        if suite.stale or heard != self._imports:
            control = self.controls.get(COLLECTING)
            done = suite.collect(Ground(worker, process.folder, heard, {}, self._seconds, control))
            assert done
            self._imports = done.turns
            self._key = blake2b(repr(done.turns).encode(), digest_size=16).digest()
            suite.stale |= not (done.verdict.passed and done.verdict.reusable)
            if not suite.job.public:
                self.controls.setdefault(COLLECTING, done.verdict)
            if done.verdict.fatal:
                self._unimportable = worker, done.verdict
                worker.close()
        return process

    def trial(
        self,
        worker: WorkerClient,
        exercise: Exercise,
        stand_ins: list[str],
        seconds: float,
        hurried: bool = False,
    ) -> Trial:
        """A `hurried` trial will be made again if a worker ends, so it stops there."""
        trial, process, self._hurried = Trial(), None, hurried
        for check in self._suite.checks[exercise.name]:
            if fresh := not (process or self._cannot_import(worker)):
                process = self.ready(worker, exercise)
                worker.used, worker.output = True, trial.output
            if broken := self._cannot_import(worker):
                trial.failures.append(FailedCheck(check, broken, worker.places))
                break
            assert process
            if fresh or trial.seconds:
                process.allow(seconds)
                self._seconds, trial.folder = seconds, process.folder
            verdict = self._check(worker, exercise, check, stand_ins, trial)
            trial.output = worker.output
            if verdict.fatal:
                worker.close()
                if hurried or verdict.breach or trial.fault:
                    break
                if verdict.failure is FailureKind.TIME and not (verdict.proved or trial.seconds):
                    trial.seconds, seconds = seconds, seconds * _SHARE_AFTER_A_TIME_OUT
                process = None
        try:
            trial.seconds += process.audit() if process and worker.alive else seconds
        except Stopped as stop:
            worker.close()
            broken = Verdict(check.cases[0].name, stop.kind, stop.cause, fatal=True)
            trial.passed, trial.failures = [], [FailedCheck(check, broken, [])]
        return trial

    def afresh(self, worker: WorkerClient, name: str, case: Case, stand_ins: list[str]) -> Verdict:
        """Run a case for an experiment, in a worker that is ready. Nothing is replayed or kept."""
        worker.begin_check(_opening(name, tuple(stand_ins), case, self._suite.carries))
        return self._live(worker, case, stand_ins, [], case.watch_arguments)

    def _cannot_import(self, worker: WorkerClient) -> Verdict | None:
        """How the worker ended, if the suite's files used its code as they were imported."""
        return (
            self._unimportable[1]
            if self._unimportable and self._unimportable[0] is worker
            else None
        )

    def _check(
        self,
        worker: WorkerClient,
        exercise: Exercise,
        check: Check,
        stand_ins: list[str],
        trial: Trial,
    ) -> Verdict:
        for case in check.cases:
            trial.verdicts.append(verdict := self._verdict(worker, exercise.name, case, stand_ins))
            if not verdict.passed:
                # A wrong answer has no line, even if the code raised as expected on the way.
                places = [] if verdict.failure is FailureKind.WRONG else worker.places
                trial.failures.append(FailedCheck(check, verdict, places, worker.raised_name))
                return verdict
        trial.passed.append(check)
        return verdict

    def _verdict(
        self, worker: WorkerClient, name: str, case: Case, stand_ins: list[str]
    ) -> Verdict:
        control = self.controls.get(case.name)
        hideable = case.watch_arguments and control and not control.changed_arguments
        if not hideable:
            return self._run(worker, name, case, stand_ins, case.watch_arguments)
        # The solution leaves its arguments alone. Changing them must not move the goalposts, so
        # first hide the changes; but the check may forbid them, so then show them too.
        verdict = self._run(worker, name, case, stand_ins, False)
        if not (verdict.passed and verdict.changed_arguments):
            return verdict
        seen = self._run(worker, name, case, stand_ins, True)
        if seen.failure is not FailureKind.WRONG:
            return seen
        return replace(seen, message=f"{seen.message}\nYour code changed an argument.")

    def _run(
        self, worker: WorkerClient, name: str, case: Case, stand_ins: list[str], write_back: bool
    ) -> Verdict:
        suite, control = self._suite, self.controls.get(case.name)
        steady = case.replayable and not (suite.carries or suite.stale)
        worker.begin_check(_opening(name, tuple(stand_ins), case, suite.carries))
        key = b"%b%d%b" % (self._key, write_back, case.name.encode())
        replay = steady and suite.job.shortcuts
        # Extra calls cannot matter to code that keeps no state, in a trial that may be repeated.
        ahead = control.calls if control and replay and self._hurried and not stand_ins else []
        try:
            if len(ahead) > 1 and worker.contents.stateless:
                worker.ask_ahead(ahead)
            known = self._replays.follow(key, stand_ins, worker) if replay else []
            if not isinstance(known, Verdict):
                known = self._live(
                    worker, case, stand_ins, known, write_back, key if steady else b""
                )
            worker.settle()
        except Stopped as stop:
            return Verdict(case.name, stop.kind, stop.cause, fatal=True)
        return known

    def _live(
        self,
        worker: WorkerClient,
        case: Case,
        stand_ins: list[str],
        heard: list[Turn],
        write_back: bool,
        key: bytes = b"",
    ) -> Verdict:
        """Run a case under pytest. With a key, it is a steady one, and can be replayed later."""
        suite, control = self._suite, self.controls.get(case.name)
        assert self._process
        functions = {name: suite.solution[name] for name in stand_ins}
        ground = Ground(
            worker, self._process.folder, heard, functions, self._seconds, control, write_back
        )
        conversation = suite.run(case, ground)
        verdict = conversation.verdict
        if key and not suite.carries:
            firsts = {it.steps[0].request for it in (verdict, control) if it and it.steps}
            if len(firsts) > 1 and not self._imports:
                return Verdict(case.name, FailureKind.BROKEN_CHECK, UNSTEADY, fatal=True)
            if verdict.reusable:
                self._replays.store(key, stand_ins, conversation.turns, verdict)
        return verdict
