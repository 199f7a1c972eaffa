"""D2L Brightspace: its download of an assignment's submissions, and its grades, both ways."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from grader.errors import UserError
from grader.gradebook import Handin
from grader.gradebook.ledger import Ledger
from grader.gradebook.times import written_time, zone
from grader.integrations import Service
from grader.integrations.export import filled_table, grade_columns, new_table
from grader.integrations.sheets import Columns, Sheet, read_sheet
from grader.integrations.sources import (
    Lms,
    SourceRequest,
    Upload,
    by_sender,
    uploaded,
)

# A folder for each submission, or each file with this before its own name.
UPLOAD = re.compile(
    r"(?P<id>\d+)-(?P<folder>\d+) - (?P<name>.+?) ?- "
    r"(?P<time>(?:(?! - ).){0,30}\b\d{4}\b(?:(?! - ).){3,30}?)(?: - (?P<file>.+))?",
    re.DOTALL,
)
_COLUMN = r"(?i)(?P<title>.+) Points Grade(?: *<(?:.*Max ?Points: *(?P<maximum>[\d.,]+))?.*>)?"
_KEYS = ("OrgDefinedId", "Username")


def _handins(uploads: list[Upload], request: SourceRequest) -> Iterator[Handin]:
    if len(folders := sorted({it.name["folder"] for it in uploads})) > 1:
        raise UserError(
            f"That is a Brightspace download of several assignments ({', '.join(folders[:5])}). "
            "Collect one assignment's download at a time."
        )
    times = {it.name["time"]: _time(it, request) for it in uploads}
    if request.problem_set.due:
        request.tell(
            f"Brightspace's times were read in the course's zone, {request.book.course.timezone}."
        )
    for sender, group, clues in by_sender(uploads):
        # A group's name comes before that of the member who uploaded.
        clues["name"] = clues["name"].partition(" - ")[0]
        attempts: dict[datetime, list[Upload]] = defaultdict(list)
        for upload in group:
            attempts[times[upload.name["time"]]].append(upload)
        for time in sorted(attempts):
            yield Handin(sender, uploaded(attempts[time]), time, trusted=True, clues=clues)


def _time(upload: Upload, request: SourceRequest) -> datetime:
    if time := written_time(upload.name["time"], zone(request.book.course)):
        return time
    raise UserError(
        f"`{upload.item.name}` is named as by Brightspace, but its time cannot be read for sure. "
        "In your account's settings, choose a date format that names the month, and download again."
    )


def roster(sheet: Sheet) -> Columns | None:
    return {"id": sheet.column("OrgDefinedId")} if sheet.has("OrgDefinedId") else None


def rows(ledger: Ledger) -> list[list[object]]:
    """The import takes the two keys, `TITLE Points Grade` for each item, and a `#` to end a row."""
    path = ledger.options.worksheet
    header, *body = _filled_in(ledger, path) if path else _from_scratch(ledger)
    return [[*header, "End-of-Line Indicator"], *([*row, "#"] for row in body)]


def _from_scratch(ledger: Ledger) -> Iterator[list[object]]:
    # Only a roster from Brightspace gives both. An id alone is most often its OrgDefinedId.
    if all("login" in it.details for it in ledger.students):
        return new_table(ledger, ["Username"], lambda it: [it.details["login"]], "{} Points Grade")
    return new_table(ledger, ["OrgDefinedId"], lambda it: [it.id], "{} Points Grade")


def _filled_in(ledger: Ledger, path: Path) -> Iterator[list[object]]:
    sheet = read_sheet(
        path,
        lambda cells: bool(cells & {"orgdefinedid", "username"}),
        "the heading `OrgDefinedId` or `Username`. In Grades choose Export, with Points grade",
    )
    people = [
        {"id": sis.removeprefix("#"), "login": login.removeprefix("#"), "name": f"{first} {last}"}
        for sis, login, first, last in sheet.cells(*_KEYS, "First Name", "Last Name")
    ]
    columns = grade_columns(ledger, sheet, _COLUMN)
    return filled_table(ledger, sheet, list(filter(sheet.has, _KEYS)), columns, people)


_DOWNLOAD = Lms("Brightspace", UPLOAD, r"^\d+-\d+ - ", _handins, has_folders=True)
SERVICE = Service(_DOWNLOAD, roster, rows)
