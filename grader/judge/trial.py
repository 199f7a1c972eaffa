"""One run of one exercise's checks, in whatever worker the submission has."""

from dataclasses import dataclass, field, replace
from hashlib import blake2b
from weakref import WeakKeyDictionary

from grader.judge.conversation import UNSTEADY, Ground
from grader.judge.diagnosis import Mistake
from grader.judge.replay import ReplayCache, Turn, ask_again
from grader.judge.student_modules import COLLECTING
from grader.judge.suite import Case, Check, Suite
from grader.judge.verdict import Verdict
from grader.judge.worker_client import WorkerClient
from grader.protocol.failures import FailureKind, Stopped
from grader.protocol.messages import BeginCheck, Place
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
        return min(fatal or self.failures, key=lambda it: it.verdict.plainness)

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


class CheckRunner:
    """Gets a verdict for each case: from the replay cache, or else from pytest."""

    def __init__(self, suite: Suite) -> None:
        self.suite, self._replays = suite, ReplayCache()
        self.controls: dict[str, Verdict] = {}
        """How each case went for the solution."""
        self._process: Process | None = None
        self._imports: list[Turn] = []
        """What the suite's files asked of the student's code when they were last imported."""
        self._key = b""
        self._unimportable: WeakKeyDictionary[WorkerClient, Verdict] = WeakKeyDictionary()
        """How a worker ended, if the suite's files used its code as they were imported."""

    def ready(self, worker: WorkerClient, exercise: str = "") -> Process:
        """The worker at an exercise's place, and the suite as if imported beside its code."""
        process, suite = worker.open(exercise), self.suite
        if process is self._process:
            return process
        self._process, seconds = process, suite.job.course.limits.cpu_seconds
        suite.release()
        heard: list[Turn] = []
        if suite.stale or self._imports:
            process.allow(seconds)
            worker.begin_check(BeginCheck(COLLECTING))
            heard = [] if suite.stale else ask_again(self._imports, worker)
        if suite.stale or heard != self._imports:
            control = self.controls.get(COLLECTING)
            done = suite.collect(Ground(worker, COLLECTING, seconds, heard=heard, control=control))
            assert done
            self._imports = done.turns
            self._key = blake2b(repr(done.turns).encode(), digest_size=16).digest()
            suite.stale |= not (done.verdict.passed and done.verdict.reusable)
            if not suite.job.public:
                self.controls.setdefault(COLLECTING, done.verdict)
            if done.verdict.fatal:
                self._unimportable[worker] = done.verdict
                worker.close()
        return process

    def trial(self, ground: Ground) -> Trial:
        """Run an exercise's checks. A hurried trial stops where a worker ends."""
        trial, worker, process, timed_out = Trial(), ground.worker, None, False
        for check in self.suite.checks[ground.exercise]:
            if fresh := not (process or worker in self._unimportable):
                process = self.ready(worker, ground.exercise)
                worker.used, worker.output, trial.folder = True, trial.output, worker.folder
            if broken := self._unimportable.get(worker):
                trial.failures.append(FailedCheck(check, broken, worker.places))
                break
            assert process
            if fresh or timed_out:
                process.allow(ground.seconds)
            verdict = self._check(ground, check, trial)
            trial.output = worker.output
            if verdict.fatal:
                worker.close()
                if ground.hurried or verdict.breach or trial.fault:
                    break
                if verdict.failure is FailureKind.TIME and not (verdict.proved or timed_out):
                    trial.seconds, timed_out = ground.seconds, True
                    ground = ground._replace(seconds=ground.seconds * _SHARE_AFTER_A_TIME_OUT)
                process = None
        try:
            trial.seconds += process.audit() if process and worker.alive else ground.seconds
        except Stopped as stop:
            worker.close()
            broken = Verdict(check.cases[0].name, stop.kind, stop.cause, fatal=True)
            trial.passed, trial.failures = [], [FailedCheck(check, broken, [])]
        return trial

    def afresh(self, ground: Ground, case: Case) -> Verdict:
        """Run a case for an experiment, in a worker that is ready. Nothing is replayed or kept."""
        return self.suite.run(case, self._begin(ground, case)).verdict

    def _check(self, ground: Ground, check: Check, trial: Trial) -> Verdict:
        worker = ground.worker
        for case in check.cases:
            trial.verdicts.append(verdict := self._verdict(ground, case))
            if not verdict.passed:
                # A wrong answer has no line, even if the code raised as expected on the way.
                places = [] if verdict.failure is FailureKind.WRONG else worker.places
                trial.failures.append(FailedCheck(check, verdict, places, worker.raised_name))
                return verdict
        trial.passed.append(check)
        return verdict

    def _verdict(self, ground: Ground, case: Case) -> Verdict:
        control = self.controls.get(case.name)
        hideable = case.watch_arguments and control and not control.changed_arguments
        if not hideable:
            return self._run(self._begin(ground, case), case)
        # The solution leaves its arguments alone. Changing them must not move the goalposts, so
        # first hide the changes; but the check may forbid them, so then show them too.
        verdict = self._run(self._begin(ground, case, write_back=False), case)
        if not (verdict.passed and verdict.changed_arguments):
            return verdict
        seen = self._run(self._begin(ground, case), case)
        if seen.failure is not FailureKind.WRONG:
            return seen
        return replace(seen, message=f"{seen.message}\nYour code changed an argument.")

    def _begin(self, ground: Ground, case: Case, write_back: bool = True) -> Ground:
        begin = BeginCheck(ground.exercise, ground.stand_ins, case.echo, self.suite.carries)
        ground.worker.begin_check(begin)
        control, watch = self.controls.get(case.name), case.watch_arguments
        return ground._replace(control=control, watch_arguments=watch, write_back=write_back)

    def _run(self, ground: Ground, case: Case) -> Verdict:
        suite, worker, control = self.suite, ground.worker, ground.control
        steady = case.replayable and not (suite.carries or suite.stale)
        key = b"%b%d%b" % (self._key, ground.write_back, case.name.encode())
        replay = steady and suite.job.shortcuts
        # Extra calls cannot matter to code that keeps no state, in a trial that may be repeated.
        harmless = replay and ground.hurried and worker.contents.stateless and not ground.stand_ins
        try:
            if harmless and control and len(control.calls) > 1:
                worker.ask_ahead(control.calls)
            known = self._replays.follow(key, ground.stand_ins, worker) if replay else []
            if not isinstance(known, Verdict):
                known = self._live(ground._replace(heard=known), case, key if steady else b"")
            worker.settle()
        except Stopped as stop:
            return Verdict(case.name, stop.kind, stop.cause, fatal=True)
        return known

    def _live(self, ground: Ground, case: Case, key: bytes) -> Verdict:
        """Run a case under pytest. With a key, it is a steady one, and can be replayed later."""
        conversation = self.suite.run(case, ground)
        verdict = conversation.verdict
        if key and not self.suite.carries:
            firsts = [it.steps[0] for it in (verdict, ground.control) if it and it.steps]
            # Their labels differ if only one of the two is a plain function, and not, say, cached.
            alike = len({it.label for it in firsts}) == 1 and not self._imports
            if alike and len({it.request for it in firsts}) > 1:
                return Verdict(case.name, FailureKind.BROKEN_CHECK, UNSTEADY, fatal=True)
            if verdict.reusable:
                self._replays.store(key, ground.stand_ins, conversation.turns, verdict)
        return verdict
