"""Hand in by git: commit the set's files and no others, and push."""

import re
import sys
from collections.abc import Collection
from pathlib import Path

from grader.errors import UserError
from grader.git import GitReply, run
from grader.text import shorten

_PATIENCE_SECONDS = 120
_AGAIN = "then run `grade submit` again."
# What git says, and the cause with its mend. The first match counts.
_CAUSES = {
    r"No space left|quota exceeded|Out of diskspace": f"A disk is full. Free some space, {_AGAIN}",
    r"\[rejected\]": "The push was rejected: the remote has commits that you do not. "
    f"Run `git pull --no-rebase`, {_AGAIN}",
    r"\[remote rejected\]": "The remote refused the push, by a rule of its own. "
    "Show the staff what it said.",
    r"Authentication failed|could not read (Username|Password)|Permission denied \(|error: 40[13]"
    r"|Host key verification": "The remote did not let you in. "
    f"Sign in by running `git push` in a terminal, {_AGAIN}",
    r"unable to access|Could not read from remote|unable to connect|[Rr]epository .*not found": (
        "The remote cannot be reached. "
        f"Check your network, and the address in `git remote -v`, {_AGAIN}"
    ),
    r"^it did not end in": f"git took too long. Check your network, {_AGAIN}",
    r"index\.lock": f"Another git command is at work in this repository. Let it end, {_AGAIN}",
}


def commit_and_push(folder: Path, paths: Collection[str], gone: list[str], message: str) -> str:
    """Say where the commit now is. `gone` was handed in before, and has since been deleted."""
    remote, target = _upstream(folder)
    _require_ready(folder)
    tracked = _must(folder, "ls-files", "-z", "--", *gone).split("\0") if gone else []
    named = ["--", *paths, *filter(None, tracked)]
    _must(folder, "add", "--force", *named)
    if not _git(folder, "diff", "--cached", "--quiet", *named).ok:
        _must(folder, "commit", "--only", "--message", message, *named)
    commit = _must(folder, "rev-parse", "HEAD")
    _must(folder, "push", "--no-follow-tags", "--", remote, f"{commit}:{target}")
    return f"commit {commit} on {remote}/{target.removeprefix('refs/heads/')}"


def _upstream(folder: Path) -> tuple[str, str]:
    """The remote, and the full name of the branch there."""
    inside = _git(folder, "rev-parse", "--show-toplevel")
    if not inside.ok and "not a git repository" not in inside.said:
        raise _failure("rev-parse", inside)
    if not inside.ok or _git(folder, "check-ignore", "course.toml", literal=False).ok:
        raise UserError(
            f"{folder} is not part of a git repository. Clone the repository that the course "
            "gave you, copy your work into it, and submit from there."
        )
    head = _git(folder, "symbolic-ref", "--quiet", "HEAD")
    if not head.ok:
        raise UserError(
            "HEAD is detached, so a commit would be on no branch. Finish any rebase, or go back "
            f"to your branch with `git switch BRANCH`, {_AGAIN}"
        )
    branch = head.text.removeprefix("refs/heads/")
    remote, target = (
        _git(folder, "config", f"branch.{branch}.{key}").text for key in ("remote", "merge")
    )
    if remote in ("", ".") or not target:
        raise UserError(
            f"The branch `{branch}` has no upstream to push to. "
            f"Run `git push --set-upstream origin {branch}`, {_AGAIN}"
        )
    default = _git(folder, "symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD").text
    main = default.removeprefix(f"refs/remotes/{remote}/")
    if main and target != f"refs/heads/{main}":
        raise UserError(
            f"You are on the branch `{branch}`, and work is collected from `{main}`. "
            f"Run `git switch {main}` and `git merge {branch}`, {_AGAIN}"
        )
    return remote, target


def _require_ready(folder: Path) -> None:
    merging = _git(folder, "rev-parse", "--quiet", "--verify", "MERGE_HEAD").ok
    if merging or _must(folder, "ls-files", "--unmerged"):
        raise UserError(
            "A merge is unfinished. Settle the conflicts that `git status` lists and commit, "
            + _AGAIN
        )
    if not all(_git(folder, "var", f"GIT_{who}_IDENT").ok for who in ("AUTHOR", "COMMITTER")):
        raise UserError(
            'git does not know who you are. Run `git config --global user.name "YOUR NAME"` and '
            f"`git config --global user.email YOUR_ADDRESS`, {_AGAIN}"
        )


def _must(folder: Path, command: str, *arguments: str) -> str:
    reply = _git(folder, command, *arguments)
    if not reply.ok:
        raise _failure(command, reply)
    return reply.text


def _failure(command: str, reply: GitReply) -> UserError:
    said = [
        it for it in (reply.said or reply.text).splitlines() if it and not it.startswith("hint:")
    ]
    causes = (cause for sign, cause in _CAUSES.items() if re.search(sign, reply.said))
    cause = next(causes, f"`git {command}` failed. Mend what it reports, {_AGAIN}")
    return UserError("\n".join([cause, *(f"  git: {shorten(it, 300)}" for it in said[-8:])]))


def _git(folder: Path, *arguments: str, literal: bool = True) -> GitReply:
    seconds = None if sys.stdin and sys.stdin.isatty() else _PATIENCE_SECONDS
    variables = {"GIT_LITERAL_PATHSPECS": str(int(literal))}
    return run(folder, *arguments, variables=variables, seconds=seconds)
