"""Everything that stands between a worker and the machine. Linux only."""

import os
import resource
import signal
from pathlib import Path

from grader.errors import UserError
from grader.sandbox.settings import NO_SANDBOX, Settings
from grader.sandbox.syscalls import SyscallFilter, prctl

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_OPEN_FILES = 64


def address_space() -> int:
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


class Confinement:
    """Prepared once in the warm parent, so that a worker needs only a few calls to enter it."""

    def __init__(self, settings: Settings, scratch: Path, data: Path) -> None:
        self.protections = []
        self._confined = settings.confined
        if settings.confined:
            self._prepare(scratch, data, [Path(path).resolve() for path in settings.private])
        self._limits = {
            resource.RLIMIT_AS: address_space() + settings.memory_bytes,
            resource.RLIMIT_FSIZE: settings.scratch_bytes,
            resource.RLIMIT_NOFILE: _OPEN_FILES,
            resource.RLIMIT_CORE: 0,
        }
        for limit, value in self._limits.items():
            if 0 <= (ceiling := resource.getrlimit(limit)[1]) < value:
                self._limits[limit] = ceiling
        self.protections.append("rlimits")

    def _prepare(self, scratch: Path, data: Path, private: list[Path]) -> None:
        from py_landlock import LandlockError

        from grader.sandbox.filesystem import Landlock, SeparateUser

        try:
            self._filter = SyscallFilter()
        except RuntimeError:
            raise UserError(
                "The sandbox needs the system's libseccomp. Install it (on Debian or Ubuntu: "
                f"apt install libseccomp2). {NO_SANDBOX}"
            ) from None
        self._files: Landlock | SeparateUser
        try:
            self._files = Landlock(scratch, data, private)
        except LandlockError:
            if os.geteuid() != 0:
                raise UserError(
                    "The sandbox needs Landlock, which this kernel does not offer. Use Linux 5.13 "
                    "or later with `landlock` in its `lsm=` boot list, or run as root, which "
                    f"confines student code as a separate user. {NO_SANDBOX}"
                ) from None
            self._files = SeparateUser(scratch, data, private)
        self.protections += [self._files.name, "seccomp"]

    def enter(self) -> None:
        if self._confined:
            prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            self._files.enter()
        # After any change of user, which would clear it.
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        for limit, value in self._limits.items():
            resource.setrlimit(limit, (value, value))
        if self._confined:
            self._filter.install()
