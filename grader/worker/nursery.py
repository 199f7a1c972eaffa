"""The warm parent of the workers. It never sees a submission, a solution, a suite or the seed.

It reads its settings from standard input, then obeys one-byte orders on a socket: `F` with two
pipes forks a worker and answers its process id, and `W` answers how the last worker ended.
"""

import ast
import errno
import gc
import os
import pickle
import shutil
import signal
import socket
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NoReturn

import numpy as np

from grader.errors import UserError
from grader.protocol import frames
from grader.protocol.codec import PLAIN
from grader.sandbox import scratch
from grader.sandbox.confine import Confinement
from grader.sandbox.settings import WORKER_ENVIRONMENT, Settings
from grader.worker.loops import stack_of
from grader.worker.serve import Worker
from grader.worker.statements import parse


class Nursery:
    """Forks workers, and clears up after each."""

    def __init__(self, settings: Settings, home: Path, orders: socket.socket) -> None:
        self._orders, self._child = orders, 0
        self.folder = str(home / "scratch")
        os.mkdir(self.folder)
        os.chdir(self.folder)
        self._worker = Worker(settings)
        _warm_up()
        self.confinement = Confinement(settings, Path(self.folder))
        os.environ.clear()
        os.environ.update(WORKER_ENVIRONMENT, HOME=self.folder, TMPDIR=self.folder)
        tempfile.tempdir = self.folder
        sys.dont_write_bytecode = True
        signal.signal(
            signal.SIGUSR1, lambda _, frame: self._worker.report_and_exit(stack_of(frame))
        )
        frames.silence(0, 1, 2)
        # The collector would otherwise touch, and so copy, every page in every worker.
        gc.freeze()

    def obey(self) -> None:
        while True:
            order, pipes, _, _ = socket.recv_fds(self._orders, 1, 2)
            answer = self.reap()
            if not order:
                return
            if order == b"F":
                scratch.empty(self.folder)
                answer = self._child = os.fork() or self._become_worker(*pipes)
                for pipe in pipes:
                    os.close(pipe)
            self._orders.send(b"%d" % answer)

    def reap(self) -> int:
        if not self._child:
            return 0
        os.kill(self._child, signal.SIGKILL)
        status = os.waitpid(self._child, 0)[1]
        self._child = 0
        return os.waitstatus_to_exitcode(status)

    def _become_worker(self, requests: int, replies: int) -> NoReturn:
        try:
            os.close(self._orders.detach())
            self.confinement.enter()
            loops = self._worker.loops
            loops.start()
            self._worker.serve(partial(loops.resting, frames.FrameReader(requests).read), replies)
        finally:
            os._exit(1)


def _warm_up() -> None:
    """Pay here, once, for what Python and numpy set up on first use."""
    parse("def f(x):\n    return x\n", "")
    ast.parse("x")
    square = PLAIN.decode(PLAIN.encode(np.eye(2)))
    str(np.linalg.solve(square, square @ square).max())


def main() -> None:
    orders = socket.socket(fileno=int(sys.argv.pop()))
    settings = pickle.load(sys.stdin.buffer)
    home = ""
    try:
        try:
            home = tempfile.mkdtemp(prefix="grade-", dir=os.environ["TMPDIR"])
            nursery = Nursery(settings, Path(home), orders)
        except (UserError, OSError, ImportError, SyntaxError) as error:
            orders.send(pickle.dumps(_explained(error)))
        else:
            orders.send(pickle.dumps((nursery.folder, tuple(nursery.confinement.protections))))
            try:
                nursery.obey()
            finally:
                nursery.reap()
    except ConnectionError:
        pass  # The judge has gone, and nobody is left to tell.
    finally:
        shutil.rmtree(home, ignore_errors=True)
        os._exit(0)


def _explained(error: Exception) -> Exception:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return scratch.full_disk(os.environ["TMPDIR"])
    lead = "" if isinstance(error, UserError) else "A worker could not be prepared: "
    return UserError(f"{lead}{error}")


if __name__ == "__main__":
    main()
