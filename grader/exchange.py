"""The exchange: a folder, on a machine that the class shares, into which students hand in.

    EXCHANGE/inbound/                             mode 3733: all may add, only its owner list
    EXCHANGE/inbound/STUDENT+SET+RANDOM.v1.zip    mode 0640, in the group of `inbound`
    EXCHANGE/inbound/STUDENT+SET+RANDOM.v1.ask    empty: it only asks for feedback
    EXCHANGE/feedback/                            mode 0711: only its owner may list or add
    EXCHANGE/feedback/HASH.v1.txt and .html       mode 0644; HASH is the SHA-256 of RANDOM

A hand-in is one file, so the kernel's record of its owner and of its last change covers all that
it holds. A student can set neither. The name is only the student's claim. RANDOM is known to
that student and to staff, so nobody else can find the hand-in or its feedback.
"""

import hashlib
import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote

from grader.course import Course
from grader.errors import UserError
from grader.intake import Files, read_files
from grader.saving import replacing

_INBOUND, _FEEDBACK = "inbound", "feedback"
_MODE = stat.S_ISGID | stat.S_ISVTX | 0o733
_NAME = re.compile(r"([^+.][^+]*)\+([\w-]+)\+([0-9a-f]{32})\.v1\.(zip|ask)")


@dataclass(frozen=True)
class Deposit:
    """One hand-in in the exchange."""

    path: Path
    student: str
    """Whose work it claims to be. Where each student has an account, `owner` is the same."""
    owner: str
    """The login name of the account that wrote it, or its number if it has no name."""
    time: datetime
    """When it last changed. `chmod`, `chown` and copying the exchange all count as changes."""

    @property
    def secret(self) -> str:
        return self.path.name.rpartition("+")[2].partition(".")[0]

    def read(self) -> Files:
        """Its files, as they were at `time`."""
        files = read_files(self.path)
        with suppress(OSError):
            if _changed(self.path.lstat()) == self.time:
                return files
        return Files(refusal="The hand-in changed while it was being collected. Collect again.")


def location(course: Course) -> Path:
    if not course.submit.exchange:
        raise UserError(
            "This course has no exchange folder: course.toml sets no `submit.exchange`. "
            "Staff set it to the folder's full path. Until then, use another route."
        )
    return course.root / os.path.expanduser(course.submit.exchange)


def is_exchange(folder: Path) -> bool:
    """Whether `create` made it. nbgrader's exchange has an `inbound` too, without a sticky bit."""
    inbound = folder / _INBOUND
    return inbound.is_dir() and bool(inbound.stat().st_mode & stat.S_ISVTX)


def create(folder: Path) -> None:
    """Make the exchange, or put its permissions right. Run it as the account that will collect."""
    for path in (*reversed(folder.parents), folder):
        if not path.exists():
            path.mkdir()
            path.chmod(0o755)
    (folder / _INBOUND).mkdir(0o700, exist_ok=True)
    (folder / _INBOUND).chmod(_MODE)
    _private_inbound(folder)


def deposit(folder: Path, set_name: str, archive: bytes | None) -> Deposit:
    """Hand in a zip, or with None only ask for feedback. It appears whole or not at all."""
    inbound = _private_inbound(folder)
    secret = os.urandom(16).hex()
    partial = inbound / f".{secret}"
    try:
        with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(archive or b"")
            file.flush()
            os.fsync(file.fileno())
        status = partial.stat()
        # Where the file system does not pass the group on, the secret name alone hides it.
        partial.chmod(0o640 if status.st_gid == inbound.stat().st_gid else 0o644)
        # A hub may run every student under one account.
        student = os.environ.get("JUPYTERHUB_USER") or login(status.st_uid)
        claim = quote(student, safe="@").replace(".", "%2E")
        kind = "ask" if archive is None else "zip"
        path = partial.rename(inbound / f"{claim}+{set_name}+{secret}.v1.{kind}")
    finally:
        with suppress(OSError):
            partial.unlink()
    return Deposit(path, student, login(status.st_uid), _changed(path.lstat()))


def hand_ins(folder: Path, *set_names: str, asks: bool = False) -> list[Deposit]:
    """Every hand-in for a set, oldest first. Links, folders and other names are passed over."""
    try:
        paths = list((folder / _INBOUND).iterdir())
    except PermissionError:
        raise UserError(f"Only the account that made {folder} can collect from it.") from None
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(f"{folder} is not an exchange: it has no `{_INBOUND}` folder.") from None
    found = []
    for path in paths:
        name = _NAME.fullmatch(path.name)
        if name and name[2] in set_names and (asks or name[4] == "zip"):
            with suppress(FileNotFoundError):
                status = path.lstat()
                if stat.S_ISREG(status.st_mode):
                    owner = login(status.st_uid)
                    found.append(Deposit(path, unquote(name[1]), owner, _changed(status)))
    return sorted(found, key=lambda it: (it.time, it.path))


def feedback_path(folder: Path, secret: str, suffix: str) -> Path:
    return folder / _FEEDBACK / f"{hashlib.sha256(secret.encode()).hexdigest()}.v1{suffix}"


def leave_feedback(folder: Path, secrets: list[str], texts: dict[str, str]) -> None:
    """`texts` are by suffix. Each is written once, and linked under each of the secrets."""
    (folder / _FEEDBACK).mkdir(0o711, exist_ok=True)
    (folder / _FEEDBACK).chmod(0o711)
    if (status := (folder / _FEEDBACK).lstat()).st_mode & 0o066 or status.st_uid != os.getuid():
        raise UserError(f"{folder / _FEEDBACK} would let classmates read feedback. Delete it.")
    for suffix, text in texts.items():
        first, *others = (feedback_path(folder, secret, suffix) for secret in set(secrets))
        with replacing(first) as draft:
            draft.write_text(text, encoding="utf-8")
            draft.chmod(0o644)
        for other in others:
            other.unlink(missing_ok=True)
            other.hardlink_to(first)


def _private_inbound(folder: Path) -> Path:
    inbound = folder / _INBOUND
    if not inbound.is_dir():
        raise UserError(
            f"There is no exchange at {folder}. Work on the machine that the course names, "
            "or ask the staff to run `grade exchange`."
        )
    mode = inbound.stat().st_mode
    if mode & (stat.S_IROTH | stat.S_IRGRP) or not mode & stat.S_ISVTX:
        raise UserError(
            f"{inbound} would let classmates see or remove a hand-in. Staff must run "
            "`grade exchange`, on a file system with Unix permissions."
        )
    return inbound


def _changed(status: os.stat_result) -> datetime:
    return datetime.fromtimestamp(status.st_ctime, UTC)


def login(uid: int) -> str:
    try:
        import pwd  # Windows has none.

        return pwd.getpwuid(uid).pw_name
    except (ImportError, KeyError):
        return str(uid)
