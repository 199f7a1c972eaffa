"""All that the workers' parent is told. None of it is secret."""

import os
import sys
from pathlib import Path
from typing import NamedTuple


class Rule(NamedTuple):
    """What one exercise may not use."""

    forbid: tuple[str, ...]
    allow: tuple[str, ...]
    loops: bool
    builds_on: tuple[str, ...]


class Settings(NamedTuple):
    """What every worker of one problem set is given, and the limits that it is held to."""

    modules: tuple[str, ...]
    given: dict[str, bytes]
    """The course's helpers and data files, by relative path."""
    stubs: dict[str, str]
    """The modules as they were handed out. Their imports run even if a student lost them."""
    exercises: tuple[str, ...]
    rules: dict[str, Rule]
    preload: tuple[str, ...]
    private: tuple[str, ...]
    confined: bool
    memory_bytes: int
    output_bytes: int
    reply_bytes: int
    scratch_bytes: int


NO_SANDBOX = "Only for code that you wrote yourself, --no-sandbox runs it with all your rights."

# Landlock and seccomp bind only the calling thread, so numerical libraries may start no others.
WORKER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "MPLBACKEND": "agg",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
}
_NEEDED_TO_START = (
    "LD_LIBRARY_PATH PYTHONHOME PYTHONPATH PYTHONUSERBASE PYTHONDONTWRITEBYTECODE "
    "OPENBLAS_CORETYPE SYSTEMROOT APPDATA"
).split()


def python_command(module: str) -> list[str]:
    # -P keeps the working directory, where a student's numpy.py may lie, off the import path.
    return [sys.executable, "-P", "-m", module]


def clean_environment() -> dict[str, str]:
    """Enough for this Python to start and find this package, and no token."""
    kept = {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
    if "PYTHONPATH" in kept:
        folders = kept["PYTHONPATH"].split(os.pathsep)
        kept["PYTHONPATH"] = os.pathsep.join(str(Path(folder).absolute()) for folder in folders)
    return kept | WORKER_ENVIRONMENT
