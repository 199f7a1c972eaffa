"""Choose how this machine starts workers."""

import os
import sys

from grader.errors import UserError
from grader.sandbox.process import Launcher
from grader.sandbox.settings import NO_SANDBOX, Settings

_WAYS_TO_LINUX = {
    "win32": "Run `wsl --install` once, open Ubuntu, install the grader there and run this again.",
    "darwin": 'With Docker, run `docker run -it -v "$PWD":/course -w /course python:3 bash`, '
    "install the grader there and run this again.",
}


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
