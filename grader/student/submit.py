"""Hand the work in by one of three routes, keep the receipt, and fetch what staff return."""

import errno
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Self

from grader import exchange
from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.intake import Files
from grader.intake.selection import Intake
from grader.release.manifest import sha256
from grader.results import Outcome, Result
from grader.saving import write_atomically, zip_bytes
from grader.student import git, state
from grader.student.check import public_judge
from grader.student.folder import bundle

# In the state folder, which is called `records` here.
_RECEIPT, _SECRETS, _PAGE = "receipts/{}.json", "feedback/{}.json", "feedback/{}.html"


@dataclass(frozen=True)
class Receipt:
    """A student's own record of one hand-in."""

    problem_set: str
    route: str
    destination: str
    time: datetime
    digest: str
    """`Files.digest` of what was handed in."""
    files: dict[str, str]
    """The SHA-256 of each."""

    def changes(self, now: Files) -> dict[str, str]:
        """For each file that differs from what was handed in, a word on how."""
        current = _hashes(now)
        return {
            path: "new" if path not in self.files else "changed" if path in current else "removed"
            for path in sorted(current.keys() | self.files.keys())
            if current.get(path) != self.files.get(path)
        }

    def save(self, records: Path) -> None:
        record = asdict(self) | {"time": self.time.isoformat()}
        state.save(records / _RECEIPT.format(self.problem_set), record)

    @classmethod
    def load(cls, records: Path, set_name: str) -> Self | None:
        path = records / _RECEIPT.format(set_name)
        if (record := state.load(path)) is None:
            return None
        try:
            record.update(time=datetime.fromisoformat(record["time"]), files=dict(record["files"]))
            return cls(**record)
        except (KeyError, TypeError, ValueError):
            raise state.damaged(path) from None


@dataclass(frozen=True)
class Submitted:
    """What came of handing in."""

    receipt: Receipt
    result: Result | None
    """Of the public checks on the very files that went, if they could run."""
    warnings: list[str]


def submit(course: Course, problem_set: ProblemSet, records: Path, route: str) -> Submitted:
    """Unfinished work is handed in too: near a deadline, part is better than nothing."""
    try:
        files, whole = bundle(course, problem_set)
        if whole.problem:
            raise UserError(whole.problem)
        receipt = _send(course, problem_set, records, route, files)
    except (UserError, OSError) as error:
        raise UserError(
            f"Not handed in. {_cause(error)}\nYour files are as you left them."
        ) from None
    warnings = list(whole.notes)
    try:
        receipt.save(records)
    except OSError as error:
        warnings.append(f"The receipt could not be stored ({error.strerror}), so keep a copy.")
    if problem_set.due and receipt.time > problem_set.due:
        warnings.append(f"It was due at {problem_set.due:%Y-%m-%d %H:%M %Z}.")
    # Only now, so that neither a slow answer nor a broken check can make the work late.
    sent, result = Intake(course, problem_set).select(files), None
    try:
        with public_judge(course, problem_set) as judge:
            result = judge.grade(sent)
        if failing := [it.name for it in result.exercises if it.outcome is not Outcome.PASSED]:
            warnings.append(f"Not passing yet: {', '.join(failing)}.")
    except (UserError, OSError) as error:
        warnings.append(f"The work was not checked. {error}")
    except KeyboardInterrupt:
        warnings.append("The checks were interrupted, after the work had gone.")
    if unanswered := [name for name in problem_set.written if name not in sent.written]:
        warnings.append(f"No written answer yet: {', '.join(unanswered)}.")
    return Submitted(receipt, result, warnings)


def _cause(error: UserError | OSError) -> str:
    if isinstance(error, UserError):
        return str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space, then run `grade submit` again."
    return f"{error.strerror or error}: {error.filename or 'the hand-in could not be written'}."


def _send(course: Course, ours: ProblemSet, records: Path, route: str, files: Files) -> Receipt:
    folder, time = course.exercises_dir, datetime.now(UTC)
    if route == "exchange":
        place = exchange.location(course)
        # The file's own name is a secret, and a receipt gets passed around.
        hand_in = exchange.deposit(place, ours.name, zip_bytes(files.contents))
        with suppress(UserError, OSError):  # The work has gone, and `grade status` can ask again.
            keep_secret(records, ours.name, hand_in.secret)
        destination, time = f"{place}, as {hand_in.student}", hand_in.time
    elif route == "git":
        gone = [path for path in _sent_before(records, ours) if not (folder / path).exists()]
        message = f"Hand in {ours.name}\n\nContent hash: {files.digest}"
        destination = git.commit_and_push(folder, files.contents, gone, message)
        time = datetime.now(UTC)
    else:
        destination = str(_write_zip(folder, ours, records, zip_bytes(files.contents)))
    return Receipt(ours.name, route, destination, time, files.digest, _hashes(files))


def _hashes(files: Files) -> dict[str, str]:
    return {path: sha256(data) for path, data in files.contents.items()}


def _sent_before(records: Path, problem_set: ProblemSet) -> list[str]:
    with suppress(UserError):  # A damaged receipt is no reason to miss a deadline.
        if receipt := Receipt.load(records, problem_set.name):
            return list(receipt.files)
    return []


def _write_zip(folder: Path, problem_set: ProblemSet, records: Path, archive: bytes) -> Path:
    """Beside the folder. Inside it, an old zip would one day be graded as a rival of the work."""
    name = "-".join(dict.fromkeys((folder.name, problem_set.name, "handin.zip")))
    path = folder.parent / name
    try:
        write_atomically(path, archive)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        write_atomically(path := records / name, archive)
    return path


class ReturnedFeedback(NamedTuple):
    """Feedback that staff have left in the exchange, as text and as the student's own page."""

    text: str
    page: Path


def keep_secret(records: Path, set_name: str, secret: str) -> None:
    """It finds the feedback on a hand-in. A receipt gets passed around, so it is kept apart."""
    path = records / _SECRETS.format(set_name)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    state.save(path, {"secrets": [*_secrets(records, set_name), secret]})


def _secrets(records: Path, set_name: str) -> list[str]:
    record = state.load(records / _SECRETS.format(set_name)) or {}
    return [str(it) for it in record.get("secrets", ())]


def returned(course: Course, set_name: str, records: Path) -> ReturnedFeedback | None:
    """With no hand-in from this folder, as for a teammate, it asks for feedback the first time."""
    if not course.submit.exchange or not exchange.is_exchange(place := exchange.location(course)):
        return None
    if not (secrets := _secrets(records, set_name)):
        keep_secret(records, set_name, exchange.deposit(place, set_name, None).secret)
    texts = [
        it for secret in secrets if (it := exchange.feedback_path(place, secret, ".txt")).is_file()
    ]
    if not texts:
        return None
    newest = max(texts, key=lambda it: it.stat().st_mtime)
    page = records / _PAGE.format(set_name)
    write_atomically(page, newest.with_suffix(".html").read_bytes())
    return ReturnedFeedback(newest.read_text(encoding="utf-8"), page)
