"""nbgrader: work comes in from its exchange or its `submitted/`. Grades go out by `database.py`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from grader.errors import UserError
from grader.exchange import login
from grader.gradebook import Handin
from grader.gradebook.times import in_zone, iso_time
from grader.intake import Files, read_files
from grader.intake.files import folder_entries
from grader.intake.names import listed
from grader.integrations import Service
from grader.integrations.exchange import names_of, senders_of, this_term
from grader.integrations.sources import Item, Source, SourceRequest, folder_items, mostly

_BOOKKEEPING = ("timestamp.txt", "submission_secret.txt")
_INBOUND_NAME = re.compile(r"(.+)\+([^+]+)\+(\d{4}-\d\d-\d\d[^+]*)(?:\+[^+]*)?")
_COPYING_SECONDS = 120


class _Inbound(NamedTuple):
    path: Path
    student: str
    claimed: datetime | None
    changed: datetime

    @property
    def is_honest(self) -> bool:
        if self.claimed is None:
            return False
        return abs((self.changed - self.claimed).total_seconds()) < _COPYING_SECONDS


def download(folder: Path | None, items: list[Item], request: SourceRequest) -> Source | None:
    if folder and (inbound := _inbound(folder, items)):
        return _exchange(inbound, request)
    if folder and _is_submitted(folder, items, request):
        return _submitted(folder, items, request)
    return None


def _inbound(folder: Path, items: list[Item]) -> Path | None:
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


def _exchange(inbound: Path, request: SourceRequest) -> Source:
    found, ours = [], names_of(request)
    for item in folder_items(inbound):
        name = _INBOUND_NAME.fullmatch(item.name)
        if not name:
            request.tell(f"Passed over `{item.name}`: it is not named as nbgrader names a hand-in.")
        elif name[2] in ours:
            path = inbound / item.name
            found.append(_Inbound(path, name[1], _timestamp(name[3], request), _last_change(path)))
    senders = senders_of([(it.student, login(it.path.lstat().st_uid)) for it in found], request)
    sent = list(zip(found, senders, strict=True))
    # In a copy of the exchange, the file system knows only when the copy was made.
    if original := mostly(it.is_honest for it in found):
        sent = this_term(request, sent, lambda pair: pair[0].changed)

    def handins() -> Iterator[Handin]:
        for it, sender in sent:
            if original and not it.is_honest:
                request.tell(f"`{it.path.name}` was last changed at another time, which is used.")
            files, time = _work(read_files(it.path)), it.changed if original else it.claimed
            yield Handin(sender, files, time, original, reference=_reference(it.claimed))

    return Source("nbgrader's exchange", len(sent), handins())


def _is_submitted(folder: Path, items: list[Item], request: SourceRequest) -> bool:
    """Whether this is nbgrader's `submitted/`, which holds STUDENT/SET/."""
    sample = [folder / item.name for item in items[:25] if item.is_folder]
    if folder.resolve().name == "submitted":
        sets = request.book.course.sets
        if mostly(any(os.path.isdir(student / name) for name in sets) for student in sample):
            return True
    return mostly(any(student.glob("*/timestamp.txt")) for student in sample)


def _submitted(folder: Path, items: list[Item], request: SourceRequest) -> Source:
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


def _timestamp(text: str, request: SourceRequest) -> datetime | None:
    """`2027-01-02 17:00:30.123456 UTC`. Like nbgrader, take a time with no zone as UTC."""
    found = re.fullmatch(
        r"(.*?\d:\d\d[\d:.+-]*|[\d-]+)(?: ?([A-Za-z][\w/+-]*))?", text.strip()[:100]
    )
    if found and (time := iso_time(found[1])):
        # nbgrader writes its `timezone` setting as it is given.
        if time := time if time.tzinfo else in_zone(time, found[2] or "UTC", request.book.course):
            return time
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


SERVICE = Service(download)
