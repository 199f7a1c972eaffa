"""GitHub on loopback: real git over HTTP, and the two API endpoints as they are documented."""

import base64
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from support import write_files
from support_student import GIT_ENV, git

COURSE_TOKEN, STUDENTS_TOKEN = "token-of-the-course", "token-for-the-students"
COURSE = "school/course"
PAGE = 2


class FakeGitHub(ThreadingHTTPServer):
    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.url = root, f"http://127.0.0.1:{self.server_port}"
        self.activity, self.visibility, self.renamed = {}, {}, {}
        self.refusals = []
        """(status, headers) with which to answer the next requests for activity."""
        self.requests = []
        self.before_push = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def environment(self, token=""):
        return GIT_ENV | {
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": f"{self.url}/api",
            "GH_TOKEN": token,
            "GITHUB_TOKEN": "",
            "no_proxy": "127.0.0.1",
        }

    def path(self, name):
        return self.root / f"{name}.git"

    def create(self, name):
        self.path(name).mkdir(parents=True)
        git(self.path(name), "init", "-q", "--bare", "--template=", "-b", "main")
        git(self.path(name), "config", "http.receivepack", "true")
        git(self.path(name), "config", "uploadpack.allowAnySHA1InWant", "true")
        self.activity[name] = []

    def push(self, name, files, at, dated="2020-01-01T00:00:00Z", force=False, branch="main"):
        """Commit and push. GitHub records the push as made `at`, or with None not at all."""
        if name not in self.activity:
            self.create(name)
        work = write_files(self.root / "work" / name, files)
        settings = {"GIT_AUTHOR_DATE": dated, "GIT_COMMITTER_DATE": dated}
        script = (
            "git init -q --template= -b main && git add -A && git -c user.name=Test "
            f"-c user.email=test@example.org commit -q --allow-empty -m Work {'--amend' * force} "
            f'&& git push -qf "$0" HEAD:refs/heads/{branch} && git rev-parse HEAD'
        )
        commit = subprocess.check_output(
            ["sh", "-c", script, self.path(name)], cwd=work, env=os.environ | GIT_ENV | settings
        )
        commit = commit.decode().strip()
        if at:
            self.record(name, commit, at, branch, "force_push" if force else "push")
        return commit

    def record(self, name, commit, at, branch="main", kind="push"):
        log, ref = self.activity[name], f"refs/heads/{branch}"
        earlier = [it["after"] for it in log if it["ref"] == ref]
        log.append(
            {
                "id": len(log) + 1,
                "before": earlier[-1] if earlier else "0" * 40,
                "after": commit,
                "ref": ref,
                "timestamp": at,
                "activity_type": kind if earlier else "branch_creation",
                "actor": None,
            }
        )


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append(self.path)
        url = urlsplit(self.path)
        is_api = url.path.startswith("/api/")
        name = "/".join(url.path.removeprefix("/api/repos").split("/")[1:3]).removesuffix(".git")
        token = self.headers.get("Authorization", " ").split(" ")[1]
        token = token if is_api else base64.b64decode(token).decode().partition(":")[2]
        if token not in (COURSE_TOKEN, STUDENTS_TOKEN):
            return self.answer(401, {"message": "Bad credentials"})
        if new := self.server.renamed.get(name):
            return self.answer(
                301, {}, {"Location": self.server.url + self.path.replace(name, new)}
            )
        if name not in self.server.activity or (name == COURSE) != (token == COURSE_TOKEN):
            return self.answer(404, {"message": "Not Found"})
        if not is_api:
            return self.serve_git(url)
        if url.path.endswith("/activity"):
            return self.list_activity(name, url)
        visibility = self.server.visibility.get(name, "private")
        self.answer(200, {"private": visibility != "public", "visibility": visibility})

    do_POST = do_GET

    def list_activity(self, name, url):
        if self.server.refusals:
            status, headers = self.server.refusals.pop(0)
            return self.answer(status, {"message": "Refused"}, headers)
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        direction, start = query.get("direction", "desc"), int(query.get("after", 0))
        log = self.server.activity[name][:: 1 if direction == "asc" else -1]
        following = f"{self.server.url}{url.path}?direction={direction}&after={start + PAGE}"
        link = {"Link": f'<{following}>; rel="next"'} if start + PAGE < len(log) else {}
        self.answer(200, log[start : start + PAGE], link)

    def serve_git(self, url):
        if "git-receive-pack" in url.query and self.server.before_push:
            self.server.before_push.pop()()
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        output = subprocess.run(
            ["git", "http-backend"],
            input=self.body(),
            env=os.environ | GIT_ENV | variables,
            capture_output=True,
        ).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(int(headers.pop("Status", "200")[:3]), body, headers)

    def body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def answer(self, status, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for key, value in {**(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body)
