"""Hand the work in, by one of three routes."""

import errno
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from grader import exchange
from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.intake import Files
from grader.intake.selection import Intake
from grader.results import Outcome, Result
from grader.saving import write_atomically, zip_bytes
from grader.student import git
from grader.student.bundle import bundle
from grader.student.check import public_judge
from grader.student.receipt import Receipt, hashes, keep_secret


@dataclass(frozen=True)
class Submitted:
    """What came of handing in."""

    receipt: Receipt
    result: Result | None
    """Of the public checks on the very files that went, if they could run."""
    warnings: list[str]


def submit(course: Course, problem_set: ProblemSet, state: Path, route: str) -> Submitted:
    """Unfinished work is handed in too: near a deadline, part is better than nothing."""
    try:
        files, whole = bundle(course, problem_set)
        if whole.problem:
            raise UserError(whole.problem)
        receipt = _send(course, problem_set, state, route, files)
    except (UserError, OSError) as error:
        raise UserError(
            f"Not handed in. {_cause(error)}\nYour files are as you left them."
        ) from None
    warnings = list(whole.notes)
    try:
        receipt.save(state)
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


def _send(course: Course, ours: ProblemSet, state: Path, route: str, files: Files) -> Receipt:
    folder, time = course.exercises_dir, datetime.now(UTC)
    if route == "exchange":
        place = exchange.location(course)
        # The file's own name is a secret, and a receipt gets passed around.
        hand_in = exchange.deposit(place, ours.name, zip_bytes(files.contents))
        with suppress(UserError, OSError):  # The work has gone, and `grade status` can ask again.
            keep_secret(state, ours.name, hand_in.secret)
        destination, time = f"{place}, as {hand_in.student}", hand_in.time
    elif route == "git":
        gone = [path for path in _sent_before(state, ours) if not (folder / path).exists()]
        message = f"Hand in {ours.name}\n\nContent hash: {files.digest}"
        destination = git.commit_and_push(folder, files.contents, gone, message)
        time = datetime.now(UTC)
    else:
        destination = str(_write_zip(folder, ours, state, zip_bytes(files.contents)))
    return Receipt(ours.name, route, destination, time, files.digest, hashes(files))


def _sent_before(state: Path, problem_set: ProblemSet) -> list[str]:
    with suppress(UserError):  # A damaged receipt is no reason to miss a deadline.
        if receipt := Receipt.load(state, problem_set.name):
            return list(receipt.files)
    return []


def _write_zip(folder: Path, problem_set: ProblemSet, state: Path, archive: bytes) -> Path:
    """Beside the folder. Inside it, an old zip would one day be graded as a rival of the work."""
    name = "-".join(dict.fromkeys((folder.name, problem_set.name, "handin.zip")))
    path = folder.parent / name
    try:
        write_atomically(path, archive)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        write_atomically(path := state / name, archive)
    return path
