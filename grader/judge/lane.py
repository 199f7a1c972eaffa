"""A judge in a process of its own. Both ends are trusted, so they speak pickle."""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from grader.errors import UserError
from grader.judge.job import Job
from grader.results import Result
from grader.sandbox.settings import clean_environment, python_command
from grader.submission import Submission

if TYPE_CHECKING:
    from grader.judge.judge import Judge

_JUDGE_MEMORY = 2 * 2**30


class Lane:
    """Starts its judge at once, and again if it dies. Use it from one thread at a time."""

    def __init__(self, job: Job) -> None:
        self._job, self._interrupted = job, False
        self._process: subprocess.Popen[bytes] | None = None
        self._start()

    def _start(self) -> None:
        folders = {name: os.environ[name] for name in ("TMPDIR", "TEMP") if name in os.environ}
        self._process = subprocess.Popen(
            python_command("grader.judge.lane"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=clean_environment() | folders,
            start_new_session=True,
        )
        self._send(self._job)

    def _send(self, message: Any) -> None:
        assert self._process and self._process.stdin
        with suppress(OSError):  # If the judge has ended, reading tells us why.
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _ask(self, message: Any) -> Any:
        """The judge's answer, or a string that says how it failed."""
        if not self._process:
            self._start()
        self._send(message)
        assert self._process and self._process.stdout
        try:
            answer = pickle.load(self._process.stdout)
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
        answer = self._ask("tabulate")
        if isinstance(answer, str):
            raise UserError(f"The known mistakes could not be run on the public checks: {answer}")
        return bytes(answer)

    def interrupt(self) -> None:
        """From any thread: end the judge now. Its worker ends with it."""
        self._interrupted = True
        if process := self._process:
            process.kill()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:
                pass


def _serve(job: Job, judge: "Judge", requests: BinaryIO, answers: BinaryIO) -> None:
    if sys.platform == "linux" and hasattr(os, "fork"):
        import resource

        from grader.sandbox.confine import address_space

        # Students choose the arguments of a stand-in, and so what it tries to allocate.
        with suppress(ValueError):
            wanted = address_space() + _JUDGE_MEMORY + (job.course.limits.memory_mb << 20)
            resource.setrlimit(resource.RLIMIT_AS, (wanted, wanted))
    gc.freeze()
    gc.enable()
    while True:
        request = pickle.load(requests)
        answer = judge.tabulate_mistakes() if request == "tabulate" else judge.grade(*request)
        pickle.dump(answer, answers)
        answers.flush()


def main() -> None:
    from grader.judge.local import with_judge

    gc.disable()  # Until the imports are done: they make much, and no garbage.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "r+b") as nothing:
        for descriptor in (0, 1):
            os.dup2(nothing.fileno(), descriptor)
    try:
        job = pickle.load(requests)
        with_judge(job, lambda judge: _serve(job, judge, requests, answers))
    except (EOFError, BrokenPipeError):
        pass
    except BaseException as error:
        report = error if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        with suppress(OSError):
            pickle.dump(report, answers)
            answers.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
