"""Keep the gradebook on a branch of the course's private repository.

Each save is a commit, so nothing expires and any earlier state can be had back. A push is never
forced: whoever comes second merges what the first has saved, and tries again.
"""

import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from grader import git
from grader.course import Course
from grader.errors import UserError
from grader.gradebook.database import FILE, VERSION, Database
from grader.gradebook.merge import merge
from grader.integrations.github.client import GitHub, Mirror, Unavailable

BRANCH = "gradebook"
PART_BYTES = 16 * 2**20
"""GitHub refuses a file over 100 MB, so the database is kept in parts."""
_AGREED = "refs/agreed"
_TRIES = 5
_PATIENCE_SECONDS = 600
_README = f"""\
The gradebook, in format {VERSION}, as `grade ci sync` keeps it.
Do not edit, merge or publish this branch.

To open it without `grade`: `cat {FILE}.* > {FILE}`
"""


def sync(course: Course, state: Path, github: GitHub) -> bool:
    """Take in what is saved, and save what is new here. Says whether anything was."""
    name = _origin(course.root, github)
    try:
        if not github.is_private(name):
            raise UserError(
                f"{name} is not private, so grades, solutions and hidden suites would be open to "
                "others. Keep the course in a private repository."
            )
        with closing(Database(state)) as ours, _alone(state):
            mirror = Mirror(github, name, state / "gradebook.git")
            return _exchange(ours, course, mirror)
    except Unavailable as cause:
        refused = re.search(
            " 40[134]\\b|denied|[Aa]uthenticat|token|Username|not found", str(cause)
        )
        mend = "See that the token can write to it, and try again." if refused else "Try again."
        raise UserError(
            f"The gradebook was not synced with {name}: {cause}. Nothing that was saved is lost. "
            + mend
        ) from None


@contextmanager
def _alone(state: Path) -> Iterator[None]:
    """One sync at a time, so any lock of git's or half-made folder is from a killed one."""
    # SQLite's lock works on every system, and ends with its process.
    with closing(sqlite3.connect(state / "sync.lock", timeout=_PATIENCE_SECONDS)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise UserError("Another `grade ci sync` is at work here. Let it end.") from None
        for stale in (state / "gradebook.git").rglob("*.lock"):
            stale.unlink(missing_ok=True)
        for folder in state.glob("sync-*"):
            shutil.rmtree(folder)
        yield


def _origin(root: Path, github: GitHub) -> str:
    if name := github.repository_name(git.run(root, "config", "remote.origin.url").text):
        return name
    raise UserError(
        f"The course is no clone of a repository on {github.server}. Push it to a private one, "
        "as the remote `origin`."
    )


def _exchange(ours: Database, course: Course, mirror: Mirror) -> bool:
    head = mirror.fetch_branch(BRANCH)
    for _ in range(_TRIES):
        commit = _merged(ours, course, mirror, head)
        if commit is None:
            return False
        try:
            mirror.push(commit, BRANCH)
        except Unavailable:
            before, head = head, mirror.fetch_branch(BRANCH)
            if head == before:
                raise
        else:
            mirror.git("update-ref", _AGREED, commit)
            return True
    raise Unavailable("others kept saving first")


def _merged(ours: Database, course: Course, mirror: Mirror, head: str | None) -> str | None:
    """Take `head` into ours. Returns a commit of what it lacked, if anything."""
    base = None
    # If the branch was deleted or wound back, what it lost counts as new here, and is restored.
    with suppress(Unavailable):
        base = head and mirror.ask("merge-base", _AGREED, head)
    with TemporaryDirectory(dir=ours.path.parent, prefix="sync-") as folder:
        for role, commit in {"base": base, "theirs": head}.items():
            ours.run(f"ATTACH ? AS {role}", str(_unpacked(mirror, commit, Path(folder, role))))
        try:
            with ours.transaction():
                changed = merge(ours, course)
        finally:
            ours.run("DETACH base")
            ours.run("DETACH theirs")
        if head:
            mirror.git("update-ref", _AGREED, head)
        if not changed:
            return None
        return mirror.commit(head, _parts(Path(folder, "theirs", FILE)), "Save the gradebook")


def _unpacked(mirror: Mirror, commit: str | None, folder: Path) -> Path:
    folder.mkdir()
    if commit:
        names = [it.decode() for it in mirror.entries(commit) if it.startswith(FILE.encode())]
        if not names:
            raise UserError(f"The branch `{BRANCH}` holds something else. Rename that branch.")
        with (folder / FILE).open("wb") as file:
            file.writelines(mirror.git("cat-file", "blob", f"{commit}:{it}") for it in names)
    # Upgrades an older format, refuses a newer one, and makes an empty file where there is none.
    Database(folder).close()
    return folder / FILE


def _parts(path: Path) -> Iterator[tuple[str, bytes]]:
    """The file never shrinks, so each part of an earlier save is written over."""
    yield "README.md", _README.encode()
    with path.open("rb") as file:
        for index, part in enumerate(iter(lambda: file.read(PART_BYTES), b"")):
            yield f"{FILE}.{index:04}", part
