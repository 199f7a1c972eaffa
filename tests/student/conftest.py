"""A released problem set to work in."""

import pytest
from support import grade, write_files
from support_student import TINY_RELEASE


@pytest.fixture
def folder(tmp_path):
    """A small student's folder, untouched."""
    path = write_files(tmp_path / "work", TINY_RELEASE)
    for name in ("shapes.py", "geo_written.md"):
        write_files(path / ".release/starter", {name: (path / name).read_bytes()})
    return path


@pytest.fixture
def run(folder):
    """`grade` in that folder."""
    return lambda *arguments, **options: grade(*arguments, cwd=folder, **options)


@pytest.fixture
def portable(tmp_path):
    """Variables under which no Python process has what Windows lacks."""
    code = """
        import os, signal, sys
        sys.modules.update(dict.fromkeys(["resource", "fcntl", "pwd", "grp", "termios"]))
        for name in "fork forkpty getuid geteuid killpg setsid O_NOFOLLOW".split():
            delattr(os, name)
        for name in "setitimer alarm SIGUSR1 SIGPROF SIGALRM SIGHUP".split():
            delattr(signal, name)
        """
    return {"PYTHONPATH": str(write_files(tmp_path / "site", {"sitecustomize.py": code}))}
