"""Reach a repository on GitHub: through the REST API, and through git.

The token goes to no other host. It reaches git only in its environment: never in an argument, an
address or a file.
"""

import base64
import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from grader.errors import UserError
from grader.git import run
from grader.intake import Files
from grader.intake.files import Unreadable
from grader.integrations.repository import open_repository
from grader.text import one_line, shorten

MAX_PAGES = 100
MAX_WAIT_SECONDS = 300
NOT_FOUND = "there is no such repository, or the token cannot see it"
_TRIES = 4
_ADDRESS = re.compile(
    r"(?:\w+://)?(?:[^/@]+@)?(?P<host>[^/:]+)(?::\d+)?[:/](?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)
_NEXT = re.compile(r'<([^>]+)>; *rel="next"')
_GIT_SETTINGS = {
    "credential.helper": "",
    "core.hooksPath": os.devnull,
    "init.defaultRefFormat": "files",
    "maintenance.auto": "false",
    "user.name": "grade",
    "user.email": "grade@example.invalid",
}


class Unavailable(Exception):
    """GitHub did not give what was asked for. The message says why."""


class Missing(Unavailable):
    """GitHub answers alike for what does not exist and what the token may not see."""


class Push(NamedTuple):
    """One entry of GitHub's record."""

    ref: str
    commit: str
    time: datetime


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """urllib would take the token along to any host."""


@dataclass
class GitHub:
    """One GitHub server, and the token for it."""

    server: str
    api: str
    token: str = field(repr=False)
    _resume: float = 0
    """When the rate limit ends. All threads wait for it."""

    @classmethod
    def from_environment(cls) -> Self:
        token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise UserError(
                "GH_TOKEN holds no GitHub token. For the workflow, add the repository secret "
                "STUDENT_REPOS_TOKEN. On your own machine: export GH_TOKEN=$(gh auth token)"
            )
        server = os.environ.get("GITHUB_SERVER_URL") or "https://github.com"
        api = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        return cls(server.rstrip("/"), api.rstrip("/"), token)

    def repository_name(self, url: str) -> str | None:
        """`owner/name`, if this HTTPS or SSH address is of a repository on this server."""
        found = _ADDRESS.fullmatch(url)
        here = found and found["host"].lower() == urlsplit(self.server).hostname
        return found["name"] if found and here else None

    def is_private(self, name: str) -> bool:
        """Not even `internal`, which all the members of an enterprise can read."""
        about = self._get(f"{self.api}/repos/{name}")[0]
        if not isinstance(about, dict):
            raise Unavailable("GitHub's answer is not a repository")
        return about.get("private") is True and about.get("visibility") != "internal"

    def pushes(self, name: str) -> list[Push]:
        """To every branch, oldest first. Merges and new branches count, and deletions do not."""
        record = self._pages(f"{self.api}/repos/{name}/activity?direction=asc&per_page=100")
        try:
            return [
                Push(it["ref"], it["after"], datetime.fromisoformat(it["timestamp"]))
                for it in record
                if it["after"].strip("0")
            ]
        except (KeyError, TypeError, ValueError, AttributeError):
            raise Unavailable("GitHub's answer is not a record of pushes") from None

    def _pages(self, url: str) -> Iterator[Any]:
        for _ in range(MAX_PAGES):
            page, links = self._get(url)
            yield from page
            if not (following := _NEXT.search(links)):
                return
            url = following[1]
        raise Unavailable(f"its record has over {MAX_PAGES} pages")

    def _get(self, url: str) -> tuple[Any, str]:
        """The answer, and its `Link` header."""
        for attempt in range(_TRIES):
            if not url.startswith(f"{self.api}/"):
                raise Unavailable("GitHub's answer points to another host")
            wait = self._resume - time.time()
            if wait > MAX_WAIT_SECONDS:
                raise Unavailable("GitHub's rate limit is used up for now")
            time.sleep(max(wait, 0))
            try:
                with build_opener(_NoRedirects).open(self._request(url), timeout=30) as reply:
                    return json.load(reply), reply.headers.get("Link", "")
            except HTTPError as refusal:
                with refusal:
                    cause = f"GitHub answered {refusal.code}"
                    if refusal.code in (301, 302, 307):
                        url = urljoin(url, refusal.headers.get("Location", ""))
                        continue
                    self._heed(refusal)
            except (OSError, HTTPException, ValueError) as error:
                cause = f"GitHub's API gave no answer ({type(error).__name__})"
            time.sleep(0.25 * attempt)
        raise Unavailable(cause)

    def _request(self, url: str) -> Request:
        headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {self.token}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        return Request(url, headers=headers)

    def _heed(self, refusal: HTTPError) -> None:
        """Returns if the request is worth making again."""
        code, headers = refusal.code, refusal.headers
        if code == 401:
            raise UserError("GitHub refused the token in GH_TOKEN. It may have expired: renew it.")
        if code == 404:
            raise Missing(NOT_FOUND)
        if code >= 500:
            return
        after, reset = headers.get("Retry-After", ""), headers.get("X-RateLimit-Reset", "")
        if after.isdigit():
            self._resume = time.time() + int(after)
        elif headers.get("X-RateLimit-Remaining") == "0" and reset.isdigit():
            self._resume = int(reset) + 1
        elif code == 429 or b"rate limit" in refusal.read(2000):
            self._resume = time.time() + 60
        else:
            raise Unavailable(f"GitHub answered {code}; the token may lack a permission")


class Mirror:
    """A bare repository of ours, through which one on GitHub is read and written.

    Nothing is checked out, so nothing of a student's runs. Its methods raise Unavailable, with what
    git said.
    """

    def __init__(self, github: GitHub, name: str, folder: Path) -> None:
        self._url, self._folder = f"{github.server}/{name}.git", folder
        credentials = base64.b64encode(f"x-access-token:{github.token}".encode()).decode()
        settings = _GIT_SETTINGS | {
            f"http.{github.server}/.extraHeader": f"Authorization: Basic {credentials}"
        }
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
