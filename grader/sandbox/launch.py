"""What the judge needs of a worker process, however it was started."""

import signal
from typing import Protocol

from grader.errors import UserError
from grader.protocol.frames import Frame
from grader.results import Outcome
from grader.sandbox.settings import NO_SANDBOX, OUT_OF_MEMORY, Settings, can_fork


class SandboxFault(Exception):
    """The machine or the grader failed. It says nothing about the submission."""


class Stopped(BaseException):
    """The worker has ended. Not an Exception, so that no check can catch it."""

    def __init__(self, outcome: Outcome, cause: str, side: bytes = b"") -> None:
        self.outcome, self.cause, self.side = outcome, cause, side

    @classmethod
    def out_of_time(cls, seconds: float, waiting: bool, side: bytes) -> "Stopped":
        why = "it was sleeping or waiting" if waiting else "is there an endless loop?"
        return cls(Outcome.LIMIT, f"ran past its time limit of {seconds:g} s: {why}", side)

    @classmethod
    def oversized(cls, settings: Settings) -> "Stopped":
        limit = settings.reply_bytes >> 20
        return cls(Outcome.LIMIT, f"sent a reply over the size limit of {limit} MB")

    @classmethod
    def ended(cls, status: int) -> "Stopped":
        if status == OUT_OF_MEMORY:
            return cls(Outcome.LIMIT, "ran out of memory")
        if status >= 0:
            return cls(Outcome.ERROR, f"made Python exit (status {status}), as os._exit does")
        return cls(Outcome.ERROR, f"crashed Python ({signal.strsignal(-status)})")


class Process(Protocol):
    def allow(self, seconds: float) -> None:
        """Start a new time budget."""

    def send(self, body: bytes, side: bytes = b"") -> None: ...

    def receive(self) -> Frame:
        """Raises Stopped if the worker ends or breaks a limit first."""

    def audit(self) -> float:
        """The seconds used of the budget. Raises Stopped if a limit on resources is broken."""

    def close(self) -> None: ...


class Launcher(Protocol):
    """Has at most one live worker."""

    def protections(self) -> tuple[str, ...]:
        """Waits until workers can be had. Raises UserError if they cannot be confined."""

    def warm(self) -> None:
        """Use idle time to get the next worker ready."""

    def launch(self) -> Process: ...

    def close(self) -> None: ...


def launcher(settings: Settings) -> Launcher:
    """Returns at once, so that workers warm up while the judge does."""
    if can_fork():
        from grader.sandbox.forked import ForkingLauncher

        return ForkingLauncher(settings)
    if settings.confined:
        raise UserError(
            "The sandbox needs Linux. Use a Linux machine, WSL 2, a container or the staff "
            f"workflow. {NO_SANDBOX}"
        )
    from grader.sandbox.spawned import SpawningLauncher

    return SpawningLauncher(settings)
