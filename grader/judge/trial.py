"""One run of one exercise's checks, in whatever worker the submission has."""

from dataclasses import dataclass, field, replace

from grader.course import Exercise
from grader.judge.conversation import UNSTEADY, Conversation
from grader.judge.diagnosis import Mistake
from grader.judge.replay import ReplayCache
from grader.judge.suite import Case, Check, Suite
from grader.judge.verdict import Verdict
from grader.judge.worker_client import WorkerClient
from grader.protocol.failures import FailureKind, Stopped
from grader.protocol.messages import BeginCheck, Place, encode
from grader.results import Outcome


@dataclass
class FailedCheck:
    """A check, its first failing case, and where the student's code then was."""

    check: Check
    verdict: Verdict
    places: list[Place]


@dataclass
class Trial:
    """How an exercise's checks went. The best of an exercise's trials counts."""

    passed: list[Check] = field(default_factory=list)
    failures: list[FailedCheck] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    mistake: Mistake | None = None
    output: str = ""
    seconds: float = 0

    @property
    def weight(self) -> float:
        return sum(check.weight for check in self.passed)

    @property
    def stood_in(self) -> list[str]:
        return sorted({name for verdict in self.verdicts for name in verdict.stood_in})

    @property
    def shown(self) -> FailedCheck:
        """The failure that ended the worker, or else the smallest."""
        return min(
            self.failures,
            key=lambda f: (not f.verdict.fatal, sum(len(s.request) for s in f.verdict.decisive)),
        )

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
        self._suite, self._replays = suite, ReplayCache()
        self.controls: dict[str, Verdict] = {}
        """How each case went for the solution."""

    def trial(
        self, worker: WorkerClient, exercise: Exercise, stand_ins: list[str], seconds: float
    ) -> Trial:
        process = worker.open()
        process.allow(seconds)
        worker.used, worker.output = True, ""
        trial = Trial()
        for check in self._suite.checks[exercise.name]:
            for case in check.cases:
                begin = BeginCheck(exercise.name, stand_ins, case.watch_arguments, case.echo)
                verdict = self._verdict(worker, case, begin)
                trial.verdicts.append(verdict)
                if not verdict.passed:
                    trial.failures.append(FailedCheck(check, verdict, worker.places))
                    break
            else:
                trial.passed.append(check)
            if verdict.fatal:
                worker.close()
                break
        trial.output = worker.output
        try:
            trial.seconds = process.audit() if worker.alive else seconds
        except Stopped as stop:
            worker.close()
            broken = Verdict(case.name, stop.kind, stop.cause, fatal=True)
            trial.passed, trial.failures = [], [FailedCheck(check, broken, [])]
        return trial

    def _verdict(self, worker: WorkerClient, case: Case, begin: BeginCheck) -> Verdict:
        control = self.controls.get(case.name)
        if not case.watch_arguments or not control or control.changed_arguments:
            return self._run(worker, case, begin, case.watch_arguments)
        # The solution leaves its arguments alone. Changing them must not move the goalposts, so
        # first hide the changes; but the check may forbid them, so then show them too.
        verdict = self._run(worker, case, begin, False)
        if not (verdict.passed and verdict.changed_arguments):
            return verdict
        seen = self._run(worker, case, begin, True)
        if seen.failure is not FailureKind.WRONG:
            return seen
        return replace(seen, message=f"{seen.message}\nYour code changed an argument.")

    def _run(
        self, worker: WorkerClient, case: Case, begin: BeginCheck, write_back: bool
    ) -> Verdict:
        worker.begin_check(encode(begin))
        key = b"%d%b" % (write_back, case.name.encode())
        known = self._replays.follow(key, begin.stand_ins, worker)
        if isinstance(known, Verdict):
            return known
        suite, control = self._suite, self.controls.get(case.name)
        functions = {name: suite.solution[name] for name in begin.stand_ins}
        conversation = Conversation(
            suite.job, worker, case.name, known, functions, write_back, control
        )
        suite.run(case, conversation)
        verdict = conversation.verdict
        if control and verdict.steps and verdict.steps[0].request != control.steps[0].request:
            return Verdict(case.name, FailureKind.BROKEN_CHECK, UNSTEADY, fatal=True)
        if verdict.reusable:
            self._replays.store(key, begin.stand_ins, conversation.turns, verdict)
        return verdict
