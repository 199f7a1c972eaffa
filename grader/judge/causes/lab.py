"""Experiments on one wrong answer: checks on new inputs, edited versions, and single calls."""

import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache
from typing import Any, NamedTuple, cast

from grader.checks.traits import Redraw, redraw
from grader.judge.answers import Response, Step, heard
from grader.judge.causes.excerpt import Passage
from grader.judge.conversation import Ground
from grader.judge.diagnosis import KnownMistakes
from grader.judge.suite import Case
from grader.judge.trial import CheckRunner
from grader.judge.verdict import Verdict
from grader.judge.worker_client import WorkerClient
from grader.protocol.codec import Malformed
from grader.protocol.failures import FailureKind, Stopped
from grader.protocol.messages import BeginCheck, Place, Request, Returned, decode, encode
from grader.results import Outcome

Path = tuple[int, ...]
"""Names an edited version of the student's code. The empty path is the code as written."""

_MOST_WORKERS, _SECONDS_A_REQUEST = 4, 2.0


class TryLimit(NamedTuple):
    """How many lines, and how many seconds, one try may run."""

    lines: int
    seconds: float


BRIEF, AMPLE = TryLimit(20_000, 0.04), TryLimit(600_000, 0.4)


class GiveUp(Exception):
    """The code keeps ending its worker, or answers nonsense. Nothing more can be confirmed."""


class Run(NamedTuple):
    """One case, on the inputs that score or on others, and how it went."""

    case: Case
    redraw: Redraw | None
    verdict: Verdict
    places: list[Place]

    @property
    def endless(self) -> bool:
        return self.verdict.raised == "Exhausted" or self.verdict.failure is FailureKind.TIME


class _Script:
    """Stands where a worker would, and gives replies that are already written."""

    def __init__(self, worker: WorkerClient, steps: Sequence[Step]) -> None:
        self._worker, self._steps, self.overrun = worker, list(steps), False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._worker, name)

    def exchange(self, request: bytes) -> bytes:
        if self._steps and request == self._steps[0].request:
            return self._steps.pop(0).reply
        if self._steps and self._worker.alive:
            return self._worker.exchange(request)  # Looking up a function is no step.
        self.overrun = not self._steps
        raise Stopped(FailureKind.CRASHED, "was asked more than its script")


class Lab:
    """Has the submission's worker to itself. What happens here is never scored."""

    def __init__(
        self,
        runner: CheckRunner,
        worker: WorkerClient,
        exercise: str,
        known: KnownMistakes | None,
        stand_ins: list[str],
        passages: list[Passage],
        arrays: bool,
    ) -> None:
        self._runner, self._worker, self._exercise = runner, worker, exercise
        self.known, self.controls = known, runner.controls
        self.stand_ins, self._opening = stand_ins, (list(map(tuple, passages)), arrays)
        self._workers, self._began, self._seconds = 0, time.process_time(), 0.0
        worker.close()

    @property
    def seconds(self) -> float:
        """The CPU time spent so far, on both sides."""
        return self._seconds + time.process_time() - self._began

    def ask(self, method: str, *args: Any) -> Any:
        """Call a method of the worker's `Editor`. None if the worker ends first."""
        worker = self._worker
        if not worker.alive:
            self._workers += 1
            if self._workers > _MOST_WORKERS:
                raise GiveUp
            try:
                self._runner.ready(worker, self._exercise).allow(_SECONDS_A_REQUEST)
                self._exchange("open", *self._opening)
            except Stopped:
                raise GiveUp from None
        with suppress(Stopped):
            process = worker.open(self._exercise)
            self._seconds += process.audit()
            process.allow(_SECONDS_A_REQUEST)
            return self._exchange(method, *args)
        worker.close()
        self._seconds += _SECONDS_A_REQUEST / 4
        return None

    def _exchange(self, *args: Any) -> Any:
        self._worker.begin_check(BeginCheck(self._exercise, keep_handles=True))
        with suppress(Malformed):
            reply = decode(self._worker.exchange(encode(Request("edit", list(args), {}))))
            if isinstance(reply, Returned):
                return reply.value
        raise GiveUp

    def run(
        self, case: Case, again: Redraw | None = None, path: Path = (), most: TryLimit = BRIEF
    ) -> Run:
        """Run a case on a version of the code."""
        if not self.ask("use", path, *most):
            return Run(case, again, Verdict(case.name, FailureKind.CRASHED), [])
        verdict = self._verdict(self._worker, case, again)
        places = self._worker.places
        if verdict.fatal:
            self._worker.close()
        return Run(case, again, verdict, places)

    def places(self, step: Step) -> list[Place]:
        """Where a call raises its exception."""
        with suppress(Stopped):
            if self.ask("use", (), *BRIEF):
                self._worker.exchange(step.request)
        return self._worker.places

    def accepts(self, run: Run, steps: Sequence[Step]) -> bool:
        """Whether the check would go on from the last of these replies, or pass."""
        if not self._worker.alive:
            self.ask("use", (), *BRIEF)
        script = _Script(self._worker, steps)
        verdict = self._verdict(cast(WorkerClient, script), run.case, run.redraw)
        return script.overrun or verdict.outcome is Outcome.PASSED

    def _verdict(self, worker: WorkerClient, case: Case, again: Redraw | None) -> Verdict:
        token = redraw.set(again)
        seconds = self._runner.suite.job.course.limits.cpu_seconds
        ground = Ground(worker, self._exercise, seconds, self.stand_ins)
        try:
            return self._runner.afresh(ground, case)
        finally:
            redraw.reset(token)

    def right_answers(self, steps: Sequence[Step], ask: bool = False) -> list[Response]:
        """The solution's. Without `ask`, only those that need no change of worker.

        An imported suite's solution runs only in a worker, and never in a student's.
        """
        suite = self._runner.suite
        if self.known and suite.solution:
            return [self.known.outputs(None, "", [step], [])[0] for step in steps]
        replies = _solutions_replies(self._runner)
        if ask and (new := [step.request for step in steps if step.request not in replies]):
            self._worker.close()
            with closing(self._worker.beside(suite.job.solution())) as worker, suppress(Stopped):
                self._runner.ready(worker, self._exercise).allow(_SECONDS_A_REQUEST)
                worker.begin_check(BeginCheck(self._exercise))
                replies.update(dict.fromkeys(new, b""))
                for request in new:
                    replies[request] = worker.exchange(request)
        return [heard(replies.get(step.request, b"")) for step in steps]

    def replies(
        self, paths: Sequence[Path], calls: Sequence[tuple[str, bytes]], most: TryLimit
    ) -> list[list[tuple[bytes, int]]]:
        """For each version and call: the reply, empty if none came, and how many lines it met."""
        table = self.ask("screen", list(paths), list(calls), *most) if paths and calls else None
        blank = [(b"", 0)] * len(calls)
        if table is None:
            return [blank] * len(paths)
        try:
            rows = [[(bytes(memoryview(reply)), int(met)) for reply, met in row] for row in table]
        except (TypeError, ValueError, OverflowError):
            raise GiveUp from None
        if len(rows) != len(paths):
            raise GiveUp
        return [(row + blank)[: len(calls)] for row in rows]


@cache
def _solutions_replies(runner: CheckRunner) -> dict[bytes, bytes]:
    """By request, for as long as the judge runs."""
    steps = (step for verdict in runner.controls.values() for step in verdict.steps)
    return {step.request: step.reply for step in steps if step.standalone}
