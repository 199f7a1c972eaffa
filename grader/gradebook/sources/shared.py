"""Folders on a machine that the class shares: our exchange, and nbgrader's."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from grader import exchange
from grader.errors import UserError
from grader.gradebook.people import roster_matcher
from grader.gradebook.records import Handin
from grader.gradebook.sources.folder import Item, folder_items
from grader.gradebook.sources.source import Request, Source, mostly
from grader.gradebook.times import zone
from grader.intake import Files, read_files
from grader.intake.entries import folder_entries
from grader.intake.names import listed

_BOOKKEEPING = ("timestamp.txt", "submission_secret.txt")
_INBOUND_NAME = re.compile(r"(.+)\+([^+]+)\+(\d{4}-\d\d-\d\d[^+]*)(?:\+[^+]*)?")
_COPYING_SECONDS = 120


def own_exchange(folder: Path, request: Request) -> Source:
    found = exchange.hand_ins(folder, request.problem_set.name)
    senders = _senders([(it.student, it.owner) for it in found], request)
    handins = (
        Handin(sender, it.read(), it.time, trusted=True, reference=it.path.name[-20:])
        for sender, it in zip(senders, found, strict=True)
    )
    return Source("the exchange", len(found), handins)


def _senders(claims: list[tuple[str, str]], request: Request) -> list[str]:
    """From each (claimed name, owning account). Nobody may hand in under a classmate's name."""
    # The Littlest JupyterHub names its accounts `jupyter-NAME`.
    genuine = {(name, owner) for name, owner in claims if owner in (name, f"jupyter-{name}")}
    with_account, personal = {name for name, _ in genuine}, {owner for _, owner in genuine}
    matcher = roster_matcher(request.book)
    senders, shared = [], set()
    for name, owner in claims:
        if (name, owner) in genuine:
            senders.append(name)
        elif name in with_account or owner in personal or matcher.match(owner, {}):
            senders.append(f"{name} (sent by {owner})")
            request.tell(f"The account `{owner}` handed in as `{name}`. That work is kept apart.")
        else:
            senders.append(name)
            shared.add(owner)
    if shared:
        accounts = listed(sorted(shared))
        request.tell(f"Hand-ins made by the account {accounts} go by the names that they claim.")
    return senders


def nbgrader_inbound(folder: Path, items: list[Item]) -> Path | None:
    """The `inbound` folder, given itself, its course's folder or the exchange's root."""
    if mostly(_INBOUND_NAME.fullmatch(item.name) for item in items):
        return folder
    names = {item.name for item in items}
    if "inbound" in names and names <= {"inbound", "outbound", "feedback"}:
        return folder / "inbound"
    courses = [it.name for it in items[:50] if os.path.isdir(folder / it.name / "inbound")]
    if len(courses) < len(items) or not courses:
        return None
    if len(courses) > 1:
        raise UserError(f"{folder} is the exchange of {listed(courses)}. Give one course's folder.")
    return folder / courses[0] / "inbound"


def nbgrader_exchange(inbound: Path, request: Request) -> Source:
    found = []
    for item in folder_items(inbound):
        name = _INBOUND_NAME.fullmatch(item.name)
        if not name:
            request.tell(f"Passed over `{item.name}`: it is not named as nbgrader names a hand-in.")
        elif name[2] == request.problem_set.name:
            path = inbound / item.name
            found.append((path, name[1], _timestamp(name[3], request), _last_change(path)))
    senders = _senders([(student, _owner(path)) for path, student, _, _ in found], request)
    agrees = [
        claimed is not None and abs((changed - claimed).total_seconds()) < _COPYING_SECONDS
        for _, _, claimed, changed in found
    ]
    # In a copy of the exchange, the file system knows only when the copy was made.
    original = mostly(agrees)

    def handins() -> Iterator[Handin]:
        for (path, _, claimed, changed), sender, honest in zip(found, senders, agrees, strict=True):
            if original and not honest:
                request.tell(f"`{path.name}` was last changed at another time, which is used.")
            time = changed if original else claimed
            yield Handin(
                sender, _work(read_files(path)), time, original, reference=_reference(claimed)
            )

    return Source("nbgrader's exchange", len(found), handins())


def is_submitted(folder: Path, items: list[Item], request: Request) -> bool:
    """Whether this is nbgrader's `submitted/`, which holds STUDENT/SET/."""
    sample = [folder / item.name for item in items[:25] if item.is_folder]
    if folder.resolve().name == "submitted":
        sets = request.book.course.sets
        if mostly(any(os.path.isdir(student / name) for name in sets) for student in sample):
            return True
    return mostly(any(student.glob("*/timestamp.txt")) for student in sample)


def nbgrader_submitted(folder: Path, items: list[Item], request: Request) -> Source:
    name = request.problem_set.name
    students = [
        it.name for it in items if it.is_folder and os.path.lexists(folder / it.name / name)
    ]
    if others := sorted({item.name for item in items}.difference(students)):
        request.tell(f"No folder `{name}` in {listed(others)}.")

    def handin(student: str) -> Handin:
        files = read_files(folder / student / name)
        text = files.contents.get("timestamp.txt", b"").decode(errors="replace")
        time = _timestamp(text, request)
        return Handin(student, _work(files), time, reference=_reference(time))

    return Source("nbgrader's submitted/", len(students), map(handin, students))


def _reference(claimed: datetime | None) -> str:
    return f"nbgrader {claimed.isoformat()}" if claimed else ""


def _work(files: Files) -> Files:
    kept = {path: data for path, data in files.contents.items() if path not in _BOOKKEEPING}
    return replace(files, contents=kept)


def _timestamp(text: str, request: Request) -> datetime | None:
    """`2027-01-02 17:00:30.123456 UTC`. Like nbgrader, take a time with no zone as UTC."""
    found = re.fullmatch(r"(.*\d)(?: ?([A-Za-z]+))?", text.strip()[:100])
    with suppress(ValueError):
        time = datetime.fromisoformat(found[1] if found else "")
        if found and 1970 < time.year < 9000:
            if found[2] in (None, "UTC", "GMT", "Z"):
                return time if time.tzinfo else time.replace(tzinfo=UTC)
            if (local := time.replace(tzinfo=zone(request.book.course))).tzname() == found[2]:
                return local
    if text.strip():
        request.tell(
            f"The timestamp `{text.strip()[:60]}` cannot be read, so that time is unknown."
        )
    return None


def _last_change(folder: Path) -> datetime:
    """The kernel's record, which a student cannot set. The files stay writable after hand-in."""
    changed = folder.lstat().st_ctime
    for entry in folder_entries(folder):
        # Moving an old file or folder in shows only on the folder that receives it.
        for part in (Path(entry.path), *Path(entry.path).parents[:-1]):
            with suppress(OSError):
                changed = max(changed, (folder / part).lstat().st_ctime)
    return datetime.fromtimestamp(changed, UTC)


def _owner(path: Path) -> str:
    try:
        return path.owner()
    except (KeyError, OSError, NotImplementedError):
        return str(path.lstat().st_uid)
