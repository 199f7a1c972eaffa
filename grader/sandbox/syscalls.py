"""The system calls that a worker may make. Every other one fails with EPERM."""

import ctypes
import errno
import fcntl
import os
import tempfile

_ALLOWED = """
    read write readv writev pread64 pwrite64 lseek close dup dup2 dup3 getdents64 getcwd
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat umask
    mmap munmap mremap mprotect madvise brk futex set_robust_list rseq sched_yield
    sched_getaffinity rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    getitimer setitimer alarm pause poll ppoll select pselect6 getrandom uname sysinfo
    getpid gettid getppid getuid geteuid getgid getegid getrlimit exit exit_group
    chdir mkdir mkdirat rmdir unlink unlinkat rename renameat ftruncate fsync fdatasync
""".split()
_CLONE_THREAD = 0x10000
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2
_INSTRUCTION_BYTES = 8

prctl = ctypes.CDLL(None, use_errno=True).prctl
prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


class SyscallFilter:
    """Compiled once, and installed by each worker. Raises RuntimeError without libseccomp."""

    def __init__(self) -> None:
        import pyseccomp as seccomp

        rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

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
        allow("prlimit64", (0, seccomp.EQ, 0), (2, seccomp.EQ, 0))
        allow("clone", (0, seccomp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
        # These answers send the C library and Python to the calls allowed above.
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
        rules.add_rule(seccomp.ERRNO(errno.ENOTTY), "ioctl")
        with tempfile.TemporaryFile() as file:
            rules.export_bpf(file)
            file.seek(0)
            code = file.read()
        self._program = _Program(len(code) // _INSTRUCTION_BYTES, code)

    def install(self) -> None:
        if prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(self._program), 0, 0):
            raise OSError(ctypes.get_errno(), "the kernel refused the seccomp filter")
