"""The judge's hold on forked workers: it meters each one, and ends it at a limit."""

import os
import pickle
import select
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import islice
from typing import NoReturn

from grader.errors import UserError
from grader.protocol import frames
from grader.protocol.failures import FailureKind, SandboxFault, Stopped
from grader.sandbox import scratch
from grader.sandbox.process import PROVING_SHARE, Process
from grader.sandbox.settings import NO_SANDBOX, Settings, clean_environment, python_command

_PATROL_SECONDS = 0.02
_MOST_THREADS = 64
_OWN_FILES = 5  # Three standard streams, and two pipes to the judge.
_IDLE = b"STtZ"


def _status(task: str) -> list[bytes]:
    """The fields of proc_pid_stat(5), from the state on."""
    with open(f"{task}/stat", "rb", buffering=0) as file:
        return file.read(1024).rpartition(b")")[2].split()


class ForkingLauncher:
    """Has each worker forked from a warm parent, the nursery."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.folder = settings, ""
        self._greeting: tuple[str, tuple[str, ...]] | Exception | None = None
        self._orders, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._nursery = subprocess.Popen(
                [*python_command("grader.worker.nursery"), str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=clean_environment() | {"TMPDIR": tempfile.gettempdir()},
                start_new_session=True,
            )
        assert self._nursery.stdin
        with self._nursery.stdin as pipe:
            pickle.dump(settings, pipe)

    def protections(self) -> tuple[str, ...]:
        self._greeting = self._greeting or pickle.loads(self._answer())
        if isinstance(self._greeting, Exception):
            raise self._greeting
        self.folder, protections = self._greeting
        return protections

    def warm(self) -> None:
        """A fork needs no head start."""

    def launch(self) -> "ForkedProcess":
        self.protections()
        their_requests, requests = os.pipe()
        replies, their_replies = os.pipe()
        try:
            pid = self.order(b"F", their_requests, their_replies)
        finally:
            os.close(their_requests)
            os.close(their_replies)
        process = ForkedProcess(self, pid, requests, replies)
        try:
            process.receive()
        except Stopped:
            raise UserError(
                "A worker could not confine itself: this kernel or container refuses seccomp "
                f"filters or a change of user. Use one that allows them. {NO_SANDBOX}"
            ) from None
        return process

    def order(self, order: bytes, *pipes: int) -> int:
        with suppress(OSError):
            socket.send_fds(self._orders, [order], pipes)
        return int(self._answer())

    def _answer(self) -> bytes:
        with suppress(OSError):
            if answer := self._orders.recv(65536):
                return answer
        raise SandboxFault("the workers' parent process ended")

    def close(self) -> None:
        """The nursery then clears up and ends by itself."""
        self._orders.close()


class ForkedProcess(Process):
    """A forked worker. Time is CPU time plus time asleep, so a busy machine changes no grade."""

    def __init__(self, launcher: ForkingLauncher, pid: int, requests: int, replies: int) -> None:
        self._launcher, self._pid, self.folder = launcher, pid, launcher.folder
        self._requests, self._replies, self._open = requests, replies, True
        settings = launcher.settings
        self._reader = frames.FrameReader(replies, settings.reply_bytes + 4 * settings.output_bytes)
        os.set_blocking(requests, False)
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(replies, select.POLLIN)
        self._writable.register(requests, select.POLLOUT)
        self._clock = (~pid << 3) | 2  # What clock_getcpuclockid(3) returns for this process.
        self.allow_files(0, 0)
        self.allow(60)

    def allow_files(self, size: int, entries: int) -> None:
        settings = self._launcher.settings
        given = settings.given
        self._most_bytes = settings.scratch_bytes + size + sum(map(len, given.values()))
        self._most_entries = scratch.MOST_ENTRIES + entries + sum(n.count("/") + 1 for n in given)

    def allow(self, seconds: float) -> None:
        now = time.monotonic()
        self._seconds, self._asleep, self._began = seconds, 0.0, time.clock_gettime(self._clock)
        self._patrol_at, self._backstop = now + _PATROL_SECONDS, now + 60 + 50 * seconds

    def send(self, body: bytes, side: bytes = b"") -> None:
        data = memoryview(frames.pack(body, side))
        while data:
            try:
                data = data[os.write(self._requests, data) :]
            except BlockingIOError:
                self._wait(self._writable)
            except BrokenPipeError:
                self._ended()

    def _next_frame(self) -> frames.Frame:
        try:
            while (frame := self._reader.take()) is None:
                self._wait(self._readable)
                self._reader.fill()
        except EOFError:
            self._ended()
        except frames.Oversized:
            self._stop(Stopped.oversized(self._launcher.settings.reply_bytes))
        return frame

    def audit(self) -> float:
        self._check_files(thorough=False)
        return self.elapsed()

    def elapsed(self) -> float:
        return time.clock_gettime(self._clock) - self._began + self._asleep

    def _check_files(self, thorough: bool = True) -> None:
        """The kernel caps only single files."""
        limit = self._launcher.settings.scratch_bytes
        try:
            sizes = list(islice(scratch.sizes(self.folder), self._most_entries + 1))
        except OSError:
            sizes = [self._most_bytes + 1]
        with suppress(OSError):  # It has ended, or is about to.
            # Since Linux 6.2, this size is the number of open files.
            if thorough or os.stat(f"/proc/{self._pid}/fd").st_size != _OWN_FILES:
                sizes += scratch.unnamed_sizes(self._pid)
        if sum(sizes) > self._most_bytes or len(sizes) > self._most_entries:
            cause = (
                f"wrote files past the limit of {limit >> 20} MB or {scratch.MOST_ENTRIES} files"
            )
            self._stop(Stopped(FailureKind.OTHER_LIMIT, cause))
        try:
            scratch.require_room(self.folder, self._most_bytes - sum(sizes))
        except SandboxFault:
            self.close()
            raise

    def close(self) -> None:
        """The nursery reaps the worker, so until its next order this id is nobody else's."""
        if self._open:
            self._open = False
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
            os.close(self._requests)
            os.close(self._replies)

    def _wait(self, poller: select.poll) -> None:
        while True:
            left = self._patrol_at - time.monotonic()
            if left <= 0:
                self._patrol(poller)
            elif poller.poll(left * 1000):
                return

    def _patrol(self, poller: select.poll) -> None:
        status = _status(f"/proc/{self._pid}")
        # A worker that has already answered is waiting for us, and that is not charged.
        if status[0] in _IDLE and not poller.poll(0) and not self._a_thread_is_busy():
            self._asleep += _PATROL_SECONDS
        if int(status[17]) > _MOST_THREADS:
            self._stop(
                Stopped(FailureKind.OTHER_LIMIT, f"started more than {_MOST_THREADS} threads")
            )
        self._check_files()
        if (used := self.elapsed()) > self._seconds * (1 + PROVING_SHARE) + _PATROL_SECONDS:
            waiting = self._asleep > used / 2
            self._stop(Stopped.out_of_time(self._seconds, waiting, self._last_words()))
        if time.monotonic() > self._backstop:
            self.close()
            raise SandboxFault("the machine is too busy to give the code its time")
        self._patrol_at = time.monotonic() + _PATROL_SECONDS

    def _a_thread_is_busy(self) -> bool:
        """Waiting for one's own threads is paid for by their CPU time."""
        with suppress(OSError), os.scandir(f"/proc/{self._pid}/task") as threads:
            return any(_status(thread.path)[0] not in _IDLE for thread in threads)
        return True

    def _last_words(self) -> bytes:
        """Ask where the code is. It may be too deep in C to say."""
        os.kill(self._pid, signal.SIGUSR1)
        side, deadline = b"", time.monotonic() + 0.3
        with suppress(EOFError, frames.Oversized):
            while (left := deadline - time.monotonic()) > 0 and self._readable.poll(left * 1000):
                self._reader.fill()
                while frame := self._reader.take():
                    side = frame[1]
        return side

    def _ended(self) -> NoReturn:
        self._check_files()
        # A process that is exiting keeps its own status; one that only closed its pipe is killed.
        exiting = int(_status(f"/proc/{self._pid}")[6]) & 0x4  # PF_EXITING
        self.close()
        status = self._launcher.order(b"W")
        if status != -signal.SIGKILL:
            raise Stopped.ended(status)
        if exiting and self._launcher.settings.confined:
            raise SandboxFault("the worker was killed from outside, perhaps for lack of memory")
        raise Stopped(FailureKind.CRASHED, "closed its connection to the grader")
