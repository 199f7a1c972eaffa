"""D2L Brightspace: its download of an assignment's submissions, and its grades, both ways."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime

from grader.errors import UserError
from grader.gradebook import Handin
from grader.gradebook.ledger import Ledger
from grader.gradebook.matching import Matcher
from grader.gradebook.times import written_time, zone
from grader.integrations import Service, lms
from grader.integrations.sheets import Columns, Sheet, cell, inert, read_sheet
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
_COLUMN = re.compile(r"(.+) Points Grade(?: *<(?:.*Max ?Points: *([\d.,]+))?.*>)?", re.IGNORECASE)
_END = "End-of-Line Indicator"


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


def rows(ledger: Ledger) -> Iterator[list[object]]:
    """The import takes the two keys, `TITLE Points Grade` for each item, and a `#` to end a row."""
    if not (path := ledger.options.worksheet):
        # Only a roster from Brightspace gives both. An id alone is most often its OrgDefinedId.
        logins = all("login" in it.details for it in ledger.students)
        headings = (inert(f"{title} Points Grade") for title in lms.titles(ledger))
        yield ["Username" if logins else "OrgDefinedId", *headings, _END]
        for student, cells in lms.new_rows(ledger, can_excuse=False):
            yield [inert(student.details["login"] if logins else student.id), *cells, "#"]
        return
    sheet = read_sheet(
        path,
        lambda cells: bool(cells & {"orgdefinedid", "username"}),
        "the heading `OrgDefinedId` or `Username`. In Grades choose Export, with Points grade",
    )
    offered = [
        lms.GradeColumn(at, found[1], found[2] or "")
        for at, heading in enumerate(sheet.header)
        if (found := _COLUMN.fullmatch(heading.strip()))
    ]
    columns, matcher = lms.choose_columns(ledger, sheet, offered), Matcher(ledger.students)
    identity = [sheet.column(it) for it in ("OrgDefinedId", "Username", "First Name", "Last Name")]
    keys = [at for at in identity[:2] if at is not None]
    bearers = Counter((cell(row, identity[2]), cell(row, identity[3])) for _, row in sheet.rows)

    def whose(row: list[str]) -> str | None:
        sis, login, first, last = (cell(row, at).removeprefix("#") for at in identity)
        namesake = {"namesake": "yes"} if bearers[first, last] > 1 else {}
        return matcher.match(sis, {"login": login, "name": f"{first} {last}"} | namesake)

    yield [*(inert(sheet.header[at]) for at in (*keys, *(it.place for it in columns))), _END]
    for row, cells in lms.filled_rows(ledger, sheet, columns, whose, can_excuse=False):
        yield [*(inert(row[at]) for at in keys), *cells, "#"]


_DOWNLOAD = Lms("Brightspace", UPLOAD, r"^\d+-\d+ - ", _handins, has_folders=True)
SERVICE = Service(_DOWNLOAD, roster, rows)
