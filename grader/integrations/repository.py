"""Read the commits of a git repository that a student controls, running nothing of theirs.

Git is never pointed at the student's repository. It is given an empty one of ours, into which
only their object folders are linked. So it never sees their config, hooks, attributes,
alternates, replacement refs or promisor remotes.
"""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from grader.git import run, started
from grader.intake import Files, from_entries
from grader.intake.files import MAX_ZIP_INDEX, Entry, Unreadable, disk_entry, refused

MAX_COMMITS = 10_000
_READ_SECONDS = 60
_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_LAST_SECOND = 2**37
_CLONE = (
    "-c protocol.ext.allow=never -c init.defaultRefFormat=files "
    "clone --quiet --bare --single-branch --no-tags --template="
).split()


class Commit(NamedTuple):
    """A commit, with its committer's date: whatever the student says it is."""

    id: str
    time: datetime


class Repository:
    """Made by `open_repository` or `fetch`. Its methods raise Unreadable, with the cause."""

    def __init__(self, ours: Path, head: str) -> None:
        self._ours, self.head = ours, head

    def history(self) -> list[Commit]:
        """The commits that were the branch's tip, newest first."""
        listing = self._read(
            "rev-list", "--first-parent", "--timestamp", f"-{MAX_COMMITS}", self.head
        )
        pairs = (line.split() for line in listing.decode().splitlines())
        commits = [
            Commit(id, datetime.fromtimestamp(min(int(time), _LAST_SECOND), UTC))
            for time, id in pairs
        ]
        if not commits:
            raise Unreadable("it has no commit.")
        return commits

    def files(self, commit: str) -> Files:
        """The files of a commit, given by its full id."""
        if not _OBJECT_ID.fullmatch(commit):
            raise Unreadable(f"`{commit}` is not a commit's id.")
        listing = self._read("ls-tree", "-r", "-l", "-z", commit)
        with self._git("cat-file", "--batch") as git:
            return from_entries(_entry(line, git) for line in listing.split(b"\0")[:-1])

    def _read(self, *arguments: str) -> bytes:
        with self._git(*arguments) as git:
            assert git.stdout
            output: bytes = git.stdout.read(MAX_ZIP_INDEX + 1)
            if len(output) > MAX_ZIP_INDEX:
                raise Unreadable("it lists too many files.")
            if git.wait():
                raise Unreadable("it is damaged, or lacks some of its objects.")
        return output

    def _git(self, *arguments: str) -> AbstractContextManager[subprocess.Popen[bytes]]:
        bare = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_DIR": "."}
        return started(self._ours, *arguments, seconds=_READ_SECONDS, env=bare)


def _entry(line: bytes, git: subprocess.Popen[bytes]) -> Entry:
    about, _, name = line.partition(b"\t")
    mode, _, blob, size = about.split()
    path = name.decode(errors="replace")
    if not mode.startswith(b"100"):
        return refused(path, "it is a link or a submodule. Commit the files themselves.")
    if not size.isdigit():
        return refused(path, "the repository lacks its contents.")
    return Entry(path, int(size), partial(_blob, git, blob, int(size)))


def _blob(git: subprocess.Popen[bytes], blob: bytes, size: int) -> IO[bytes]:
    assert git.stdin and git.stdout
    os.write(git.stdin.fileno(), blob + b"\n")
    if git.stdout.readline().split() == [blob, b"blob", b"%d" % size]:
        if len(content := git.stdout.read(size + 1)) > size:
            return BytesIO(content[:size])
    raise Unreadable("it is damaged in the repository.")


def git_folder(path: Path) -> Path | None:
    """Of a clone or a bare repository. A `.git` that points elsewhere is not followed."""
    for folder in (path / ".git", path):
        parts = folder, folder / "objects"
        if os.path.isfile(folder / "HEAD") and all(
            os.path.isdir(it) and not it.is_symlink() for it in parts
        ):
            return folder
    return None


@contextmanager
def open_repository(path: Path) -> Iterator[Repository]:
    theirs = git_folder(path.absolute())
    if theirs is None:
        raise Unreadable("it is not a git repository.")
    head = _head(theirs)
    with TemporaryDirectory(prefix="grade-git-") as name:
        ours = Path(name)
        (ours / "refs").mkdir()
        (ours / "objects").mkdir()
        (ours / "HEAD").write_text(head)
        if len(head) == 64:
            (ours / "config").write_text(
                "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
            )
        if shallow := _OBJECT_ID.findall(_small_text(theirs / "shallow")):
            (ours / "shallow").write_text("\n".join(shallow) + "\n")
        for folder in _object_folders(theirs):
            (ours / "objects" / folder.name).symlink_to(folder)
        yield Repository(ours, head)


def _object_folders(theirs: Path) -> list[Path]:
    try:
        folders = [
            it for it in (theirs / "objects").iterdir() if re.fullmatch("pack|[0-9a-f]{2}", it.name)
        ]
        for folder in folders:
            with os.scandir(folder) as scan:
                if folder.is_symlink() or not all(it.is_file(follow_symlinks=False) for it in scan):
                    raise Unreadable("its objects include links or special files.")
    except OSError as error:
        raise Unreadable(f"its objects cannot be read ({error.strerror}).") from None
    return folders


def _head(theirs: Path) -> str:
    head = _small_text(theirs / "HEAD").strip()
    if head.startswith("ref: refs/") and ".." not in head and "\0" not in head:
        ref = head.removeprefix("ref: ")
        packed = re.search(rf"^(\w+) {re.escape(ref)}$", _small_text(theirs / "packed-refs"), re.M)
        head = _small_text(theirs / ref).strip() or (packed[1] if packed else "")
    if not _OBJECT_ID.fullmatch(head):
        raise Unreadable("its current branch has no commit that can be found.")
    return head


def _small_text(path: Path) -> str:
    with suppress(Unreadable, OSError), disk_entry(path.name, path).open() as file:
        return file.read(MAX_ZIP_INDEX).decode(errors="surrogateescape")
    return ""


@contextmanager
def fetch(url: str) -> Iterator[Repository]:
    """The default branch of a repository, with the user's own git credentials."""
    if url.startswith("file://") or ":" not in url.partition("/")[0]:
        # Cloning from this machine would run `git upload-pack` under the student's config.
        with open_repository(Path(url.removeprefix("file://")).expanduser()) as repository:
            yield repository
        return
    with TemporaryDirectory(prefix="grade-clone-") as folder:
        # A helper that the user has set up may still give the password.
        askpass = {"GIT_ASKPASS": os.environ.get("GIT_ASKPASS", "")}
        if not (done := run(None, *_CLONE, "--", url, folder, variables=askpass)).ok:
            raise Unreadable("git said: " + done.said.partition("\n")[0][:200])
        with open_repository(Path(folder)) as repository:
            yield repository
