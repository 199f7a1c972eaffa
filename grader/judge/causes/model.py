"""What the solution answers to single calls, whether or not the judge has imported it."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cache

from grader.course import Exercise
from grader.judge.answers import Answer, Step, heard
from grader.judge.diagnosis import KnownMistakes
from grader.judge.trial import CheckRunner
from grader.judge.worker_client import WorkerClient
from grader.protocol.failures import Stopped
from grader.protocol.messages import BeginCheck, encode

_SECONDS = 2


class ModelAnswers:
    """An imported suite's solution runs only in a worker, and never in a student's."""

    def __init__(
        self,
        runner: CheckRunner,
        exercise: Exercise,
        imported: KnownMistakes | None,
        student: WorkerClient,
        solution: Callable[[], WorkerClient],
    ) -> None:
        self._runner, self._exercise, self._imported = runner, exercise, imported
        self._student, self._solution = student, solution

    def __call__(self, steps: Sequence[Step], ask: bool = False) -> list[Answer]:
        """Without `ask`, only what needs no change of worker. The rest is "nothing"."""
        if self._imported:
            return [self._imported.outputs(None, "", [step], [])[0] for step in steps]
        replies = _replies(self._runner)
        if ask and (new := [step.request for step in steps if step.request not in replies]):
            self._student.close()
            with closing(self._solution()) as worker, suppress(Stopped):
                self._runner.ready(worker, self._exercise).allow(_SECONDS)
                worker.begin_check(encode(BeginCheck(self._exercise.name, [])))
                replies.update(dict.fromkeys(new, b""))
                for request in new:
                    replies[request] = worker.exchange(request)
        return [heard(replies.get(step.request, b"")) for step in steps]


@cache
def _replies(runner: CheckRunner) -> dict[bytes, bytes]:
    """The solution's, by request, for as long as the judge runs."""
    steps = (step for verdict in runner.controls.values() for step in verdict.steps)
    return {step.request: step.reply for step in steps if step.standalone}
