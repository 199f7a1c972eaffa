"""Canvas's and Moodle's downloads, zipped or unzipped. Their file names say whose work is whose."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from grader.errors import UserError
from grader.gradebook.records import Handin
from grader.gradebook.sources.folder import Item
from grader.gradebook.sources.source import Request
from grader.gradebook.times import zone
from grader.intake import from_entries
from grader.intake.entries import Entry

_CANVAS = re.compile(
    r"(?:(?P<early>LATE_)?(?P<anonymous>anon_[A-Za-z0-9]{5})"
    r"|(?P<name>[^\sA-Z]*?)(?P<late>_LATE|_late)?_(?P<id>\d+))"
    r"_(?:(?P<attachment>\d+)_(?P<file>.+)|(?P<page>text\.html|link\.html))",
    re.DOTALL,
)
_MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)", re.DOTALL)


class Upload(NamedTuple):
    item: Item
    name: re.Match[str]


def canvas_name(item: Item) -> re.Match[str] | None:
    return None if item.is_folder else _CANVAS.fullmatch(item.name)


def moodle_name(item: Item) -> re.Match[str] | None:
    return _MOODLE.fullmatch(item.name)


def canvas(uploads: list[Upload], request: Request) -> Iterator[Handin]:
    for sender, group, clues in _by_sender(uploads):
        names = [upload.name for upload in group]
        yield Handin(
            sender,
            from_entries(_entries(group)),
            flagged_late=any(name["late"] or name["early"] for name in names),
            reference="canvas " + " ".join(name["attachment"] or "page" for name in names),
            clues=clues | {"canvas": names[0]["id"] or ""},
        )


def moodle(uploads: list[Upload], request: Request) -> Iterator[Handin]:
    facts = _worksheet_facts(uploads, request)
    for sender, group, clues in _by_sender(uploads):
        number = group[0].name["id"]
        time, known = facts.get(number, (None, {}))
        clues |= known | {"moodle": number}
        yield Handin(sender, from_entries(_entries(group)), time, trusted=True, clues=clues)


def _worksheet_facts(
    uploads: list[Upload], request: Request
) -> dict[str, tuple[datetime | None, dict[str, str]]]:
    if not request.worksheet:
        if request.problem_set.due:
            request.tell(
                "Moodle's download holds no times. Add them: grade collect --worksheet FILE"
            )
        return {}
    from grader.gradebook.worksheet import read_worksheet, submission_time

    sheet, participants = read_worksheet(request.worksheet)
    course = request.book.course
    names = {upload.name["id"]: upload.name["name"] for upload in uploads}
    facts = {
        it.number: (submission_time(sheet, it, zone(course)), it.clues)
        for it in participants
        if it.number in names and it.goes_by(names[it.number])
    }
    if not facts:
        raise UserError(
            f"{request.worksheet} has none of this download's participants. Download the "
            "worksheet of the same assignment."
        )
    if request.problem_set.due:
        request.tell(f"The worksheet's times were read in the course's zone, {course.timezone}.")
    return facts


def _by_sender(uploads: list[Upload]) -> Iterator[tuple[str, list[Upload], dict[str, str]]]:
    groups: dict[str, list[Upload]] = defaultdict(list)
    for upload in uploads:
        name = upload.name
        groups[f"{name['name']}_{name['id']}" if name["id"] else name["anonymous"]].append(upload)
    bearers = Counter(group[0].name["name"] for group in groups.values())
    for sender, group in groups.items():
        person = group[0].name["name"] or ""
        namesake = {"namesake": "yes"} if bearers[person] > 1 else {}
        yield sender, group, {"name": person} | namesake


def _entries(group: list[Upload]) -> Iterator[Entry]:
    """Under the names that the student gave them."""
    taken = set()
    for item, name in group:
        for entry in item.entries():
            own = name["file"] or name.groupdict().get("page") or ""
            path = f"{own}/{entry.path}".lstrip("/") if item.is_folder else own or item.name
            yield entry._replace(path=f"{item.name}/{path}" if path in taken else path)
            taken.add(path)
