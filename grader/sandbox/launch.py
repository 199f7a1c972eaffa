"""What the judge needs of a worker process, however it was started."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Protocol

from grader.errors import UserError
from grader.protocol.frames import Frame
from grader.sandbox.settings import NO_SANDBOX, Settings

_WAYS_TO_LINUX = {
    "win32": "Run `wsl --install` once, open Ubuntu, install the grader there and run this again.",
    "darwin": 'With Docker, run `docker run -it -v "$PWD":/course -w /course python:3 bash`, '
    "install the grader there and run this again.",
}


class Process(Protocol):
    """One running worker, held to its limits."""

    folder: str
    """Its working folder. It holds no link, and is emptied before the next worker starts."""

    def allow_files(self, size: int, entries: int) -> None:
        """Let the folder hold the student's own files, on top of the limit."""

    def allow(self, seconds: float) -> None:
        """Start a new time budget."""

    def send(self, body: bytes, side: bytes = b"") -> None: ...

    def receive(self) -> Frame:
        """Raises Stopped if the worker ends or breaks a limit first."""

    def elapsed(self) -> float:
        """The seconds used of the budget."""

    def audit(self) -> float:
        """As `elapsed`, but raises Stopped if a limit on files is broken."""

    def close(self) -> None: ...


class Launcher(Protocol):
    """Starts workers, of which at most one is in use at a time."""

    def protections(self) -> tuple[str, ...]:
        """Waits until workers can be had. Raises UserError if they cannot be confined."""

    def warm(self) -> None:
        """Use idle time to get the next worker ready."""

    def launch(self) -> Process: ...

    def close(self) -> None: ...


def forks_workers() -> bool:
    """macOS has `fork`, but its system libraries do not survive one."""
    return sys.platform == "linux" and hasattr(os, "fork")


def launcher(settings: Settings) -> Launcher:
    """Returns at once, so that workers warm up while the judge does."""
    if forks_workers():
        from grader.sandbox.forked import ForkingLauncher

        return ForkingLauncher(settings)
    if settings.confined:
        way = _WAYS_TO_LINUX.get(sys.platform, "Run this on a Linux machine.")
        raise UserError(
            f"Students' code runs in a sandbox, which needs Linux. {way} Or let GitHub do the "
            f"grading: `grade ci workflow` sets that up. {NO_SANDBOX}"
        )
    from grader.sandbox.spawned import SpawningLauncher

    return SpawningLauncher(settings)


def kill_process_group(leader: "subprocess.Popen[bytes]") -> None:
    """End a process that began a new session and, where groups exist, all that it started."""
    # Until the process is reaped, its id and its group's are nobody else's.
    if hasattr(os, "killpg") and leader.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader.pid, signal.SIGKILL)
    leader.kill()


def limit_own_memory(more: int) -> None:
    """Let this process grow by `more` bytes. Only Linux enforces such a limit."""
    with suppress(ImportError, OSError, ValueError):
        import resource

        from grader.sandbox.confine import address_space

        resource.setrlimit(resource.RLIMIT_AS, (address_space() + more,) * 2)
