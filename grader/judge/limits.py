"""Limits on the judge's own time and memory, where a student's values steer its work."""

import _thread
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from traceback import walk_stack
from types import FrameType


class Overtime(BaseException):
    """The judge has spent its allowance of time on one piece of work."""


def importing(frame: FrameType | None) -> bool:
    """Libraries import parts of themselves on first use, and no result may depend on when."""
    modules = (each.f_globals.get("__name__") for each, _ in walk_stack(frame))
    return "importlib._bootstrap" in modules


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Raise Overtime in the block once it has used this much CPU time."""
    set_timer = _timer()
    outer = set_timer(seconds, seconds)
    try:
        yield
    finally:
        set_timer(*outer)


@cache
def _timer() -> Callable[[float, float], tuple[float, float]]:
    """What sets the CPU time until Overtime, and between repeats. It returns the old values."""

    def expire(_: int, frame: FrameType | None) -> None:
        if not importing(frame):
            raise Overtime

    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGPROF, expire)
        return partial(signal.setitimer, signal.ITIMER_PROF)
    # Windows has no such timer, and never sends SIGTERM. So a thread watches, and fakes that one.
    due = again = 0.0

    def set_timer(seconds: float, repeat: float) -> tuple[float, float]:
        nonlocal due, again
        now = time.process_time()
        old = due and max(due - now, 1e-6), again
        due, again = seconds and now + seconds, repeat
        return old

    def ring(number: int, frame: FrameType | None) -> None:
        if 0 < due <= time.process_time():
            set_timer(again, again)
            expire(number, frame)

    def watch() -> None:
        while True:
            time.sleep(0.05)
            if 0 < due <= time.process_time():
                _thread.interrupt_main(signal.SIGTERM)

    signal.signal(signal.SIGTERM, ring)
    threading.Thread(target=watch, daemon=True).start()
    return set_timer


@contextmanager
def memory_limit(more: int) -> Iterator[None]:
    """Let this process grow by only `more` bytes in the block. Only Linux enforces it."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError, ValueError):
            import resource

            from grader.sandbox.confine import address_space

            limits = resource.getrlimit(resource.RLIMIT_AS)
            most = min([address_space() + more, *(it for it in limits if it > 0)])
            resource.setrlimit(resource.RLIMIT_AS, (most, limits[1]))
            stack.callback(resource.setrlimit, resource.RLIMIT_AS, limits)
        yield
