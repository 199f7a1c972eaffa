"""Keep the gradebook on a branch of the course's private repository.

Each save is a commit, so nothing expires and any earlier state can be had back. A push is never
forced: whoever comes second merges what the first has saved, and tries again.
"""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from grader import git
from grader.errors import UserError
from grader.gradebook.database import FILE, Database
from grader.gradebook.merge import merge
from grader.integrations.github.api import GitHub, Unavailable
from grader.integrations.github.mirror import Mirror

BRANCH = "gradebook"
PART_BYTES = 16 * 2**20
"""GitHub refuses a file over 100 MB, so the database is kept in parts."""
_AGREED = "refs/agreed"
_TRIES = 5
_README = f"""\
The gradebook, in format 1, as `grade ci sync` keeps it. Do not edit, merge or publish this branch.

To open it without `grade`: `cat {FILE}.* > {FILE}`
"""


def sync(root: Path, state: Path, github: GitHub) -> bool:
    """Take in what is saved, and save what is new here. Says whether anything was."""
    name = _origin(root, github)
    try:
        if not github.is_private(name):
            raise UserError(
                f"{name} is not private, so grades, solutions and hidden suites would be open to "
                "others. Keep the course in a private repository."
            )
        with closing(Database(state)) as ours:
            mirror = Mirror(github, name, state / "gradebook.git")
            return _exchange(ours, mirror)
    except Unavailable as cause:
        raise UserError(
            f"The gradebook was not synced with {name}: {cause}. Nothing that was saved is lost. "
            "See that the token can write to it, and try again."
        ) from None


def _origin(root: Path, github: GitHub) -> str:
    if name := github.repository_name(git.run(root, "config", "remote.origin.url").text):
        return name
    raise UserError(
        f"The course is no clone of a repository on {github.server}. Push it to a private one, "
        "as the remote `origin`."
    )


def _exchange(ours: Database, mirror: Mirror) -> bool:
    head = mirror.fetch_branch(BRANCH)
    for _ in range(_TRIES):
        commit = _merged(ours, mirror, head)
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


def _merged(ours: Database, mirror: Mirror, head: str | None) -> str | None:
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
                changed = merge(ours)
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
    Database(folder).close()  # Refuses a newer format, and makes an empty one where there is none.
    return folder / FILE


def _parts(path: Path) -> Iterator[tuple[str, bytes]]:
    """The file never shrinks, so each part of an earlier save is written over."""
    yield "README.md", _README.encode()
    with path.open("rb") as file:
        for index, part in enumerate(iter(lambda: file.read(PART_BYTES), b"")):
            yield f"{FILE}.{index:04}", part
