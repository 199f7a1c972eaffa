"""The caller's end of a judge in another process. Both ends are trusted, so they speak pickle."""

import os
import pickle
import signal
import subprocess
from collections.abc import Collection
from contextlib import suppress
from typing import IO, Any

from grader.errors import UserError
from grader.judge.job import Job
from grader.results import Result
from grader.sandbox.launch import forks_workers
from grader.sandbox.settings import clean_environment, python_command
from grader.submission import Submission


def open_lanes(job: Job, count: int) -> list["Lane"]:
    """Where it can, one judge gets ready and then forks the others, so that is done only once."""
    if not forks_workers():
        return [Lane(job) for _ in range(count)]
    pipes = [(os.pipe(), os.pipe()) for _ in range(count - 1)]
    theirs = [end for requests, answers in pipes for end in (requests[0], answers[1])]
    process = _start(job, theirs)
    for end in theirs:
        os.close(end)
    ours = [(open(requests[1], "wb"), open(answers[0], "rb")) for requests, answers in pipes]
    return [Lane(job, process), *(Lane(job, process, ends) for ends in ours)]


def _start(job: Job, more_pipes: list[int]) -> "subprocess.Popen[bytes]":
    folders = {name: os.environ[name] for name in ("TMPDIR", "TEMP") if name in os.environ}
    process = subprocess.Popen(
        [*python_command("grader.judge.server"), *map(str, more_pipes)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pass_fds=more_pipes,
        env=clean_environment() | folders,
        start_new_session=True,
    )
    assert process.stdin
    _send(job, process.stdin)
    return process


def _send(message: Any, pipe: IO[bytes]) -> None:
    with suppress(OSError):  # If the judge has ended, reading tells us why.
        pickle.dump(message, pipe)
        pipe.flush()


class Lane:
    """Starts its judge at once, and again if it dies. Use it from one thread at a time."""

    def __init__(
        self,
        job: Job,
        process: "subprocess.Popen[bytes] | None" = None,
        forked_ends: tuple[IO[bytes], IO[bytes]] | None = None,
    ) -> None:
        self._job, self._interrupted = job, False
        self._attach(process or _start(job, []), forked_ends)

    def _attach(
        self, process: "subprocess.Popen[bytes]", forked_ends: tuple[IO[bytes], IO[bytes]] | None
    ) -> None:
        assert process.stdin and process.stdout
        self._process, self._forked = process, forked_ends is not None
        self._requests, self._answers = forked_ends or (process.stdin, process.stdout)

    def _ask(self, message: Any) -> Any:
        """The judge's answer, or a string that says how it failed."""
        if self._answers.closed:
            self._attach(_start(self._job, []), None)
        _send(message, self._requests)
        try:
            answer = pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError, ValueError):
            answer = "the judge's process ended"
        if isinstance(answer, str | UserError):
            self.close()
        if isinstance(answer, UserError):
            raise answer
        return answer

    def grade(self, submission: Submission, only: Collection[str] | None = None) -> Result:
        """Raises UserError if nothing can be graded here, as when there is no sandbox."""
        answer = self._ask((submission, only))
        if isinstance(answer, str) and not self._interrupted:
            answer = self._ask((submission, only))
        return answer if isinstance(answer, Result) else self._job.fault(answer)

    def tabulate_mistakes(self) -> bytes:
        """For a job with public checks: the contents of the file `Course.public_mistakes`."""
        answer = self._ask(None)
        if isinstance(answer, str):
            raise UserError(f"The known mistakes could not be run on the public checks: {answer}")
        return bytes(answer)

    def interrupt(self) -> None:
        """From any thread: end the judge now, with any that it forked, and so their workers."""
        self._interrupted = True
        # Until the process is reaped, its id and its group's are nobody else's.
        if hasattr(os, "killpg") and self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()

    def close(self) -> None:
        """A forked judge ends by itself, on finding its pipe closed."""
        if not self._forked:
            self._process.kill()
            self._process.wait()
        for pipe in (self._requests, self._answers):
            with suppress(OSError):
                pipe.close()
