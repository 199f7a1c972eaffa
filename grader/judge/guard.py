"""Limits on the judge's own work, where a student's values steer it."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import Any

_REACHING_OUT = (
    *("compile", "exec", "object.__getattr__", "os.", "subprocess.", "socket.", "shutil."),
    *("glob.", "pathlib.", "ctypes.", "pickle.", "marshal.", "sqlite3."),
)
_readable: list[Path] = []


class Overtime(BaseException):
    """The judge has spent its allowance of time on one piece of work."""


def _importing(frame: FrameType | None) -> bool:
    """Libraries import parts of themselves on first use, and no result may depend on when."""
    modules = (each.f_globals.get("__name__") for each, _ in walk_stack(frame))
    return "importlib._bootstrap" in modules


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Raise Overtime in the block once it has used this much CPU time, where there is a timer."""
    if not hasattr(signal, "setitimer"):
        yield
        return
    _install_timer()
    signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


@cache
def _install_timer() -> None:
    def expire(_: int, frame: FrameType | None) -> None:
        if not _importing(frame):
            raise Overtime

    signal.signal(signal.SIGPROF, expire)


@contextmanager
def computing_only(given: Path) -> Iterator[None]:
    """While a solution runs on a student's arguments, it reads only given files and starts nothing.

    Otherwise a stand-in such as `read_table(path)` would fetch any file for the student.
    """
    _install_audit()
    _readable.append(given)
    try:
        yield
    finally:
        _readable.pop()


@cache
def _install_audit() -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if not _readable:
            return
        if event == "open":
            path, _, flags = arguments
            reading = isinstance(path, str | Path) and not flags & (os.O_WRONLY | os.O_RDWR)
            if reading and Path(path).resolve().is_relative_to(_readable[-1].resolve()):
                return
        elif not event.startswith(_REACHING_OUT):
            return
        if _importing(sys._getframe()):
            return
        raise PermissionError(f"a stand-in may only compute, and this needs `{event}`")

    sys.addaudithook(audit)
