"""A lane's process. It serves on its standard streams, and forks once for each further pair of
pipes that its arguments name."""

import os
import pickle
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from grader.errors import UserError
from grader.judge.job import Job
from grader.judge.local import with_judge
from grader.sandbox.launch import Launcher, launcher
from grader.sandbox.settings import can_fork

if TYPE_CHECKING:
    from grader.judge.judge import Judge

_JUDGE_MEMORY = 2 * 2**30


class Server:
    def __init__(self, more_pipes: list[int]) -> None:
        self._requests, self._answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")
        self._more_pipes = more_pipes
        with open(os.devnull, "r+b") as nothing:
            for descriptor in (0, 1):
                os.dup2(nothing.fileno(), descriptor)

    def run(self) -> None:
        try:
            job = pickle.load(self._requests)
            spare = [launcher(job.settings()) for _ in self._more_pipes[::2]]
            with_judge(job, lambda judge: self._serve(job, judge, spare))
        except (EOFError, BrokenPipeError):
            pass
        except BaseException as error:
            with suppress(OSError):
                self._answer(
                    error if type(error) is UserError else f"{type(error).__name__}: {error}"
                )

    def _answer(self, answer: Any) -> None:
        pickle.dump(answer, self._answers)
        self._answers.flush()

    def _serve(self, job: Job, judge: "Judge", spare: list[Launcher]) -> None:
        if can_fork():
            _limit_memory(_JUDGE_MEMORY + (job.course.limits.memory_mb << 20))
        self._branch(judge, spare)
        while True:
            request = pickle.load(self._requests)
            self._answer(
                judge.tabulate_mistakes() if request == "tabulate" else judge.grade(*request)
            )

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


def _limit_memory(more: int) -> None:
    """Students choose the arguments of a stand-in, and so what it tries to allocate."""
    import resource

    from grader.sandbox.confine import address_space

    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (address_space() + more,) * 2)


if __name__ == "__main__":
    Server(list(map(int, sys.argv[1:]))).run()
    os._exit(0)
