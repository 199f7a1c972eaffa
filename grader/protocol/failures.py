"""The kinds of failure. The judge decides by these, and their words are only for people."""

import signal
from enum import Enum, auto

from grader.results import Outcome

OUT_OF_MEMORY = 86
"""The exit status of a worker that had no memory left to say so."""


class FailureKind(Enum):
    """Why a check did not pass."""

    WRONG = auto()
    RAISED = auto()
    NOT_IMPLEMENTED = auto()
    CRASHED = auto()
    TIME = auto()
    MEMORY = auto()
    OTHER_LIMIT = auto()
    BROKEN_CHECK = auto()

    @property
    def outcome(self) -> Outcome:
        return _OUTCOMES.get(self, Outcome.LIMIT)


_OUTCOMES = {
    FailureKind.WRONG: Outcome.WRONG,
    FailureKind.RAISED: Outcome.ERROR,
    FailureKind.NOT_IMPLEMENTED: Outcome.NOT_IMPLEMENTED,
    FailureKind.CRASHED: Outcome.ERROR,
    FailureKind.BROKEN_CHECK: Outcome.GRADER_FAULT,
}


class SandboxFault(Exception):
    """The machine or the grader failed. It says nothing about the submission."""


class Stopped(BaseException):
    """The worker has ended. Not an Exception, so that no check can catch it."""

    def __init__(
        self, kind: FailureKind, cause: str, side: bytes = b"", proved: bool = False
    ) -> None:
        self.kind, self.cause, self.side = kind, cause, side
        self.proved = proved
        """Whether the code was shown to be endless, so that more time would change nothing."""

    @classmethod
    def out_of_time(cls, seconds: float, waiting: bool, side: bytes) -> "Stopped":
        why = "it was sleeping or waiting" if waiting else "is there an endless loop?"
        return cls(FailureKind.TIME, f"ran past its time limit of {seconds:g} s: {why}", side)

    @classmethod
    def endless(cls, proof: bytes, side: bytes) -> "Stopped":
        return cls(FailureKind.TIME, proof[:600].decode(errors="replace"), side, proved=True)

    @classmethod
    def oversized(cls, limit: int) -> "Stopped":
        return cls(FailureKind.OTHER_LIMIT, f"sent a reply over the size limit of {limit >> 20} MB")

    @classmethod
    def ended(cls, status: int) -> "Stopped":
        if status == OUT_OF_MEMORY:
            return cls(FailureKind.MEMORY, "ran out of memory")
        if status < 0:
            return cls(FailureKind.CRASHED, f"crashed Python ({signal.strsignal(-status)})")
        return cls(FailureKind.CRASHED, f"made Python exit (status {status}), as os._exit does")

    @classmethod
    def garbled(cls, detail: str = "") -> "Stopped":
        reason = f" ({detail[:120]})" if detail else ""
        return cls(FailureKind.CRASHED, f"sent the grader a reply that it cannot accept{reason}")
