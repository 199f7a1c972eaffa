"""What the judge needs of a worker process, however it was started."""

from abc import ABC, abstractmethod
from typing import NoReturn, Protocol

from grader.protocol.failures import Stopped
from grader.protocol.frames import Frame

PROVING_SHARE = 0.06
"""At most this share of a worker's time goes on looking for endless loops. It is given back."""
PREPARING, ENDLESS = b"\xc1preparing", b"\xc1endless: "
"""What a worker may say to its meter. No message starts with that byte."""


class Process(ABC):
    """One running worker, held to its limits."""

    folder: str
    """Its working folder. It holds no link, and is emptied before the next worker starts."""
    _seconds: float
    _heard = 0

    @abstractmethod
    def allow_files(self, size: int, entries: int) -> None:
        """Let the folder hold the student's own files, on top of the limit."""

    @abstractmethod
    def allow(self, seconds: float) -> None:
        """Start a new time budget."""

    @abstractmethod
    def elapsed(self) -> float:
        """The seconds used of the budget."""

    def audit(self) -> float:
        """As `elapsed`, but raises Stopped if a limit on files is broken."""
        return self.elapsed()

    @abstractmethod
    def send(self, body: bytes, side: bytes = b"") -> None: ...

    def receive(self) -> Frame:
        """Raises Stopped if the worker ends or breaks a limit first."""
        body, side = self._next_frame()
        self._heard += 1
        # Only until it has answered its first request has a worker run none of the student's code.
        if body == PREPARING and self._heard == 2:
            seconds = self._seconds
            self.allow(60)
            self._next_frame()
            self.allow(seconds)
            return self.receive()
        if body.startswith(ENDLESS):
            self._stop(Stopped.endless(body.removeprefix(ENDLESS), side))
        return body, side

    @abstractmethod
    def _next_frame(self) -> Frame: ...

    @abstractmethod
    def close(self) -> None: ...

    def _stop(self, reason: Stopped) -> NoReturn:
        self.close()
        raise reason


class Launcher(Protocol):
    """Starts workers, of which at most one is in use at a time."""

    def protections(self) -> tuple[str, ...]:
        """Waits until workers can be had. Raises UserError if they cannot be confined."""

    def warm(self) -> None:
        """Use idle time to get the next worker ready."""

    def launch(self) -> Process: ...

    def close(self) -> None: ...
