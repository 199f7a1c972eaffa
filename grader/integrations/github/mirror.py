"""A bare repository of ours, through which one on GitHub is read and written.

Nothing is checked out, so nothing of a student's runs. The token reaches git only in its
environment: never in an argument, an address or a file.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.git import run
from grader.intake import Files
from grader.intake.files import Unreadable
from grader.integrations.github.api import GitHub, Unavailable
from grader.integrations.repository import open_repository
from grader.text import one_line, shorten

_SETTINGS = {
    "credential.helper": "",
    "core.hooksPath": os.devnull,
    "init.defaultRefFormat": "files",
    "maintenance.auto": "false",
    "user.name": "grade",
    "user.email": "grade@example.invalid",
}


class Mirror:
    """Its methods raise Unavailable, with what git said."""

    def __init__(self, github: GitHub, name: str, folder: Path) -> None:
        self._url, self._folder = github.git_url(name), folder
        settings = _SETTINGS | github.git_settings()
        self._environment = {"GIT_DIR": str(folder), "GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings.items()):
            self._environment[f"GIT_CONFIG_KEY_{index}"] = key
            self._environment[f"GIT_CONFIG_VALUE_{index}"] = value
        self.git("init", "--bare", "--template=", "--initial-branch=fetched")

    def git(self, *arguments: str, given: bytes = b"") -> bytes:
        done = run(None, *arguments, given=given, variables=self._environment)
        if not done.ok:
            raise Unavailable(f"git {arguments[0]} said: {shorten(one_line(done.said), 300)}")
        return done.output

    def ask(self, *arguments: str, given: bytes = b"") -> str:
        return self.git(*arguments, given=given).decode(errors="replace").strip()

    def default_branch(self) -> tuple[str, str] | None:
        """Its full name and its commit, or None if the repository is empty."""
        listing = self.ask("ls-remote", "--symref", self._url, "HEAD")
        found = [it.removesuffix("\tHEAD") for it in listing.split("\n") if it.endswith("\tHEAD")]
        return (found[0].removeprefix("ref: "), found[1]) if len(found) == 2 else None

    def fetch_branch(self, branch: str, *options: str) -> str | None:
        """Its commit, or None if there is no such branch."""
        ref = f"refs/heads/{branch}"
        if ref not in self.ask("ls-remote", self._url, ref).split():
            return None
        self._fetch(ref, *options)
        return self.ask("rev-parse", "HEAD")

    def fetch_files(self, commit: str) -> Files:
        """By its id, a commit can be had even after a force push has left it on no branch."""
        self._fetch(commit, "--depth=1")
        try:
            with open_repository(self._folder) as repository:
                return repository.files(commit)
        except Unreadable as cause:
            raise Unavailable(str(cause)) from None

    def _fetch(self, source: str, *options: str) -> None:
        self.git("fetch", "-q", "--no-tags", *options, self._url, f"+{source}:refs/heads/fetched")

    def entries(self, commit: str) -> dict[bytes, bytes]:
        """The top folder, as git lists it, by name."""
        lines = self.git("ls-tree", "-z", commit).split(b"\0")[:-1]
        return {line.partition(b"\t")[2]: line for line in lines}

    def commit(self, parent: str | None, files: Iterable[tuple[str, bytes]], message: str) -> str:
        """`parent` with these files written over it. If that changes nothing, `parent` itself."""
        before = self.entries(parent) if parent else {}
        entries = dict(before)
        for name, data in files:
            blob = self.ask("hash-object", "-w", "--stdin", given=data)
            entries[name.encode()] = f"100644 blob {blob}\t{name}".encode()
        if parent and entries == before:
            return parent
        tree = self.ask("mktree", "-z", given=b"".join(it + b"\0" for it in entries.values()))
        return self.ask("commit-tree", tree, "-m", message, *(["-p", parent] if parent else []))

    def push(self, commit: str, branch: str) -> None:
        """Never forced, so it fails if the branch has moved since it was fetched."""
        self.git("push", "-q", self._url, f"{commit}:refs/heads/{branch}")


@contextmanager
def scratch_mirror(github: GitHub, name: str) -> Iterator[Mirror]:
    with TemporaryDirectory(prefix="grade-mirror-") as folder:
        yield Mirror(github, name, Path(folder))
