"""A lane's process. It serves on its standard streams, and forks once for each further pair of
pipes that its arguments name."""

import os
import pickle
import sys
import traceback
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from grader.errors import UserError
from grader.judge import open_judge
from grader.judge.limits import memory_limit
from grader.protocol.failures import SandboxFault
from grader.protocol.frames import silence
from grader.sandbox.launch import launcher
from grader.sandbox.process import Launcher

if TYPE_CHECKING:
    from grader.judge.judge import Judge

_JUDGE_MEMORY = 2 * 2**30


class Server:
    """Answers a lane: a submission with its result, and None with the table of mistakes."""

    def __init__(self, more_pipes: list[int]) -> None:
        self._requests, self._answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")
        self._more_pipes = more_pipes
        silence(0, 1)

    def run(self) -> None:
        try:
            job = pickle.load(self._requests)
            spare = [launcher(job.settings()) for _ in self._more_pipes[::2]]
            room = _JUDGE_MEMORY + (job.course.limits.memory_mb << 20)
            with open_judge(job) as judge, memory_limit(room):
                self._branch(judge, spare)
                while True:
                    asked = pickle.load(self._requests)
                    self._answer(judge.grade(*asked) if asked else judge.tabulate_mistakes())
        except (EOFError, BrokenPipeError):
            pass
        except BaseException as error:
            with suppress(OSError):
                self._answer(error if type(error) is UserError else _crash_report(error))

    def _answer(self, answer: Any) -> None:
        pickle.dump(answer, self._answers)
        self._answers.flush()

    def _branch(self, judge: "Judge", spare: list[Launcher]) -> None:
        """Each fork keeps only its own pipes and workers, so that it sees its caller go."""
        pipes = self._more_pipes
        for index, workers in enumerate(spare):
            if os.fork() == 0:
                spare[index], judge.launcher = judge.launcher, workers
                self._requests.close()
                self._answers.close()
                self._requests = open(pipes.pop(2 * index), "rb")
                self._answers = open(pipes.pop(2 * index), "wb")
                break
        for workers in spare:
            workers.close()
        for pipe in pipes:
            os.close(pipe)


def _crash_report(error: BaseException) -> str:
    """For staff. A fault of the machine needs no traceback, and one of ours does."""
    if isinstance(error, SandboxFault):
        return str(error)
    return f"the judge crashed.\n{''.join(traceback.format_exception(error, limit=-12))}"


if __name__ == "__main__":
    Server(list(map(int, sys.argv[1:]))).run()
    os._exit(0)
