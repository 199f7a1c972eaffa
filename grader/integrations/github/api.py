"""GitHub's REST API: repositories, and its record of pushes. The token goes to no other host."""

import base64
import json
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from http.client import HTTPException
from typing import Any, NamedTuple, Self
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from grader.errors import UserError

MAX_PAGES = 100
MAX_WAIT_SECONDS = 300
NOT_FOUND = "there is no such repository, or the token cannot see it"
_TRIES = 4
_ADDRESS = re.compile(
    r"(?:\w+://)?(?:[^/@]+@)?(?P<host>[^/:]+)(?::\d+)?[:/](?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)
_NEXT = re.compile(r'<([^>]+)>; *rel="next"')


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

    def git_url(self, name: str) -> str:
        return f"{self.server}/{name}.git"

    def git_settings(self) -> dict[str, str]:
        credentials = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        return {f"http.{self.server}/.extraHeader": f"Authorization: Basic {credentials}"}

    def is_private(self, name: str) -> bool:
        """Not even `internal`, which all the members of an enterprise can read."""
        about = self._get(f"{self.api}/repos/{name}")[0]
        if not isinstance(about, dict):
            raise Unavailable("GitHub's answer is not a repository")
        return about.get("private") is True and about.get("visibility") != "internal"

    def pushes(self, name: str) -> list[Push]:
        """To every branch, oldest first. Merges and new branches count, and deletions do not."""
        try:
            return [
                Push(it["ref"], it["after"], datetime.fromisoformat(it["timestamp"]))
                for it in self._pages(
                    f"{self.api}/repos/{name}/activity?direction=asc&per_page=100"
                )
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
