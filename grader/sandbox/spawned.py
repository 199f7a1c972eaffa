"""Workers where there is no `fork`: unconfined, and timed by the clock on the wall."""

import os
import pickle
import queue
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from typing import NoReturn

from grader.errors import UserError
from grader.protocol import frames
from grader.protocol.failures import Stopped
from grader.sandbox.process import Process
from grader.sandbox.settings import Settings, clean_environment, python_command


class SpawningLauncher:
    """Starts a new Python for each worker."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._next: SpawnedProcess | None = SpawnedProcess(settings)

    def protections(self) -> tuple[str, ...]:
        return ()

    def warm(self) -> None:
        self._next = self._next or SpawnedProcess(self._settings)

    def launch(self) -> "SpawnedProcess":
        process, self._next = self._next or SpawnedProcess(self._settings), None
        process.allow(120)
        try:
            process.receive()
        except Stopped:
            process.close()
            raise UserError(
                "A worker could not start. See that the libraries named by `preload` in "
                "course.toml are installed."
            ) from None
        return process

    def close(self) -> None:
        if self._next:
            self._next.close()


def _environment(folder: str) -> dict[str, str]:
    # Windows finds libraries by PATH, and has no home or temporary folder unless it is told.
    places = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), folder)
    return clean_environment() | places | {"PATH": os.environ.get("PATH", os.defpath)}


class SpawnedProcess(Process):
    """A worker that is a program of its own."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folder = tempfile.TemporaryDirectory(prefix="grade-", ignore_cleanup_errors=True)
        self.folder = self._folder.name
        self._child = subprocess.Popen(
            python_command("grader.worker"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.folder,
            env=_environment(self.folder),
        )
        assert self._child.stdin and self._child.stdout
        self._requests, self._replies = self._child.stdin, self._child.stdout
        self._arrived: queue.Queue[frames.Frame | Exception] = queue.Queue(64)
        threading.Thread(target=self._listen, daemon=True).start()
        self.send(pickle.dumps(settings))

    def _listen(self) -> None:
        reader = frames.FrameReader(self._replies.fileno(), 2 * self._settings.reply_bytes)
        with self._replies:
            try:
                while True:
                    self._arrived.put(reader.read())
            except (EOFError, OSError, frames.Oversized) as error:
                self._arrived.put(error)

    def allow_files(self, size: int, entries: int) -> None:
        """Its folder has no limit."""

    def allow(self, seconds: float) -> None:
        self._seconds, self._began = seconds, time.monotonic()

    def send(self, body: bytes, side: bytes = b"") -> None:
        with suppress(OSError):  # If the worker has ended, `receive` says how.
            frames.write(self._requests.fileno(), frames.pack(body, side))

    def _next_frame(self) -> frames.Frame:
        # Twice the limit, since a laptop's clock also counts what else it is doing.
        left = 2 * self._seconds - self.elapsed()
        try:
            arrived = self._arrived.get(timeout=left) if left > 0 else self._out_of_time()
        except queue.Empty:
            self._out_of_time()
        if not isinstance(arrived, Exception):
            return arrived
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(0.5)
        self.close()
        if isinstance(arrived, frames.Oversized):
            raise Stopped.oversized(self._settings.reply_bytes)
        raise Stopped.ended(self._child.returncode)

    def _out_of_time(self) -> NoReturn:
        self._requests.close()
        side = b""
        with suppress(queue.Empty):
            while isinstance(arrived := self._arrived.get(timeout=0.5), tuple):
                side = arrived[1]
        self._stop(Stopped.out_of_time(self._seconds, False, side))

    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def close(self) -> None:
        self._child.kill()
        self._child.wait()
        self._requests.close()
        self._folder.cleanup()
