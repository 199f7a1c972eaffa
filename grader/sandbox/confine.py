"""Everything that stands between a worker and the machine. Linux only."""

import ctypes
import errno
import fcntl
import os
import resource
import signal
import socket
import termios
from contextlib import suppress
from pathlib import Path

from grader.errors import UserError
from grader.sandbox import substitutes
from grader.sandbox.settings import NO_SANDBOX, Settings

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_NO_NEW_PRIVS = 1, 4, 38
_OPEN_FILES = 64
_LARGEST_FILE_HANDED_IN = 10 << 20
# Every other system call fails with EPERM.
_ALLOWED = """
    read write readv writev pread64 pwrite64 lseek close dup dup2 dup3 getdents64 getcwd
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat umask
    mmap munmap mremap mprotect madvise brk futex set_robust_list rseq sched_yield
    sched_getaffinity rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    getitimer setitimer alarm pause poll ppoll select pselect6 getrandom uname sysinfo
    getpid gettid getppid getuid geteuid getgid getegid getrlimit exit exit_group
    chdir mkdir mkdirat rmdir unlink unlinkat rename renameat ftruncate fsync fdatasync
    fchdir pipe pipe2 eventfd2 epoll_create1 epoll_ctl epoll_wait epoll_pwait
    recvfrom getsockname getpeername getsockopt shutdown
""".split()
_THREAD_SHARING_FILES = 0x10000 | 0x400  # CLONE_THREAD, CLONE_FILES
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2
_INSTRUCTION_BYTES = 8

prctl = ctypes.CDLL(None, use_errno=True).prctl
prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]


def address_space() -> int:
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


class Confinement:
    """Prepared once in the warm parent, so that a worker needs only a few calls to enter it."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        self.protections = []
        self._confined = settings.confined
        if settings.confined:
            self._prepare(scratch, [Path(path).resolve() for path in settings.private])
        self._limits = {
            resource.RLIMIT_AS: address_space() + settings.memory_bytes,
            resource.RLIMIT_FSIZE: max(
                settings.scratch_bytes, _LARGEST_FILE_HANDED_IN, *map(len, settings.given.values())
            ),
            resource.RLIMIT_NOFILE: _OPEN_FILES,
            resource.RLIMIT_CORE: 0,
        }
        for limit, value in self._limits.items():
            if 0 <= (ceiling := resource.getrlimit(limit)[1]) < value:
                self._limits[limit] = ceiling
        self.protections.append("rlimits")

    def _prepare(self, scratch: Path, private: list[Path]) -> None:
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
            self._files = Landlock(scratch, private)
        except LandlockError:
            if os.geteuid() != 0:
                raise UserError(
                    "The sandbox needs Landlock, which this kernel does not offer. Run this with "
                    "`sudo`, which confines students' code as a separate user, or use Linux 5.13 "
                    f"or later with `landlock` in its `lsm=` boot list. {NO_SANDBOX}"
                ) from None
            self._files = SeparateUser(scratch, private)
        self.protections += [self._files.name, "seccomp"]
        substitutes.install()

    def enter(self) -> None:
        if self._confined:
            prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            self._files.enter()
            if self._files.name == "user":
                prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)  # So that the judge sees its open files.
        # After any change of user, which would clear it.
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        for limit, value in self._limits.items():
            resource.setrlimit(limit, (value, value))
        if self._confined:
            self._filter.install()


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


class SyscallFilter:
    """Compiled once, and installed by each worker. Raises RuntimeError without libseccomp."""

    def __init__(self) -> None:
        import pyseccomp as seccomp

        rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
        # The kernel runs each new filter on every call's number, and a tree is quicker than a list.
        with suppress(OSError):  # Before libseccomp 2.5.
            rules.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)

        def allow(name: str, *conditions: tuple[int, ...]) -> None:
            rules.add_rule(seccomp.ALLOW, name, *(seccomp.Arg(*each) for each in conditions))

        for name in _ALLOWED:
            allow(name)
        for name, flags in (("open", 1), ("openat", 2)):
            # Before ABI 3, Landlock lets a file that is opened for reading be truncated.
            allow(name, (flags, seccomp.MASKED_EQ, os.O_TRUNC, 0))
            for mode in (os.O_WRONLY, os.O_RDWR):
                allow(name, (flags, seccomp.MASKED_EQ, os.O_ACCMODE, mode))
        # Not F_SETOWN or F_SETLEASE, which send signals.
        for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
            allow("fcntl", (1, seccomp.EQ, command))
        allow("fcntl", (1, seccomp.EQ, fcntl.F_SETFL), (2, seccomp.MASKED_EQ, os.O_ASYNC, 0))
        # asyncio wakes itself through a pair of sockets, which lead only to each other.
        stream = (1, seccomp.MASKED_EQ, 0xF, socket.SOCK_STREAM)
        allow("socketpair", (0, seccomp.EQ, socket.AF_UNIX), stream)
        allow("sendto", (4, seccomp.EQ, 0))
        allow("ioctl", (1, seccomp.EQ, termios.FIONBIO))
        allow("prlimit64", (0, seccomp.EQ, 0), (2, seccomp.EQ, 0))
        allow("clone", (0, seccomp.MASKED_EQ, _THREAD_SHARING_FILES, _THREAD_SHARING_FILES))
        # These answers send the C library and Python to the calls allowed above.
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
        for question in (termios.TCGETS, termios.TIOCGWINSZ, termios.FIOCLEX, termios.FIONCLEX):
            asked = seccomp.Arg(1, seccomp.EQ, question)
            rules.add_rule(seccomp.ERRNO(errno.ENOTTY), "ioctl", asked)
        # sqlite3 locks its files. Nobody shares them, so a lock succeeds and does nothing.
        for command in (fcntl.F_SETLK, fcntl.F_SETLKW):
            rules.add_rule(seccomp.ERRNO(0), "fcntl", seccomp.Arg(1, seccomp.EQ, command))
        rules.add_rule(seccomp.ERRNO(0), "flock")
        reading, writing = os.pipe()  # Not a file, since the disk may be full.
        with open(writing, "wb") as file:
            rules.export_bpf(file)
        with open(reading, "rb") as exported:
            code = exported.read()
        self._program = _Program(len(code) // _INSTRUCTION_BYTES, code)

    def install(self) -> None:
        if prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(self._program), 0, 0):
            raise OSError(ctypes.get_errno(), "the kernel refused the seccomp filter")
