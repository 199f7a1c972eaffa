"""Keep parts of the standard library working that would need more than a worker may do."""

import _multiprocessing  # type: ignore[import-not-found]
import ctypes
import os
import shutil
import threading
from typing import Any

# Pools size themselves by the cores, and no grade may depend on how many a machine has.
_CORES = 4
# Each thread's stack counts against the memory limit, and Linux's usual size is 8 MB.
_STACK_BYTES = 2 << 20


class _Semaphore(_multiprocessing.SemLock):  # type: ignore[misc]
    """Lives in this process, not in the shared /dev/shm. `ThreadPool` needs one."""

    _kept: list[Any] = []

    def __new__(cls, kind: int, value: int, most: int, name: str, unlink: bool) -> Any:
        memory = (ctypes.c_long * 16)()
        ctypes.CDLL(None).sem_init(memory, 0, value)
        made = cls._rebuild(ctypes.addressof(memory), kind, most, None)
        cls._kept.append((memory, made))  # Closing is only for semaphores that have a name.
        return made


def _copy_no_metadata(source: Any, target: Any, *, follow_symlinks: bool = True) -> None:
    """Landlock cannot keep `chmod` to one folder, so `shutil.copy` copies only contents."""


def install() -> None:
    vars(_multiprocessing).update(SemLock=_Semaphore)
    vars(shutil).update(copymode=_copy_no_metadata, copystat=_copy_no_metadata)
    vars(os).update(cpu_count=lambda: _CORES)
    if hasattr(os, "process_cpu_count"):
        vars(os).update(process_cpu_count=os.cpu_count)
    threading.stack_size(_STACK_BYTES)
