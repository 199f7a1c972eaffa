"""The one way to run git."""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from grader.errors import UserError

_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


class GitReply(NamedTuple):
    """How a git command ended. `said` is its standard error, without any URL's password."""

    ok: bool
    output: bytes
    said: str

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").strip()


def run(
    folder: Path | None,
    *arguments: str,
    given: bytes = b"",
    variables: Mapping[str, str] = {},
    seconds: float | None = 300,
) -> GitReply:
    """With no limit of `seconds`, someone is at the terminal, and git may ask them to sign in."""
    settings = os.environ | {"LC_ALL": "C"} | (_NO_PROMPTS if seconds else {}) | dict(variables)
    # Files and not pipes, which an ssh that outlives git would hold open.
    with TemporaryFile() as out, TemporaryFile() as err:
        # In a session of its own, ssh has no terminal at which to ask for a password.
        options = {"stdout": out, "stderr": err, "start_new_session": bool(seconds)}
        with started(folder, *arguments, env=settings, seconds=None, **options) as git:
            try:
                git.communicate(given, seconds)
            except subprocess.TimeoutExpired:
                return GitReply(False, b"", f"it did not end in {seconds} s")
        out.seek(0)
        err.seek(0)
        said = re.sub(r"//[^/\s]*@", "//", err.read().decode(errors="replace").strip())
        return GitReply(not git.returncode, out.read(), said)


@contextmanager
def started(
    folder: Path | None, *arguments: str, seconds: float | None, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """A running git, for output that must be read a little at a time. It ends with the block."""
    if not (program := shutil.which("git")):
        raise UserError("git is not installed, or not on PATH. Install it, and try again.")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen(
        [program, *arguments], cwd=folder, stdin=subprocess.PIPE, **options
    ) as git:
        timer = threading.Timer(seconds or 0, git.kill)
        if seconds:
            timer.start()
        try:
            yield git
        finally:
            timer.cancel()
            git.kill()
