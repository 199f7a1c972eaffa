"""Canvas: its download of submissions, its gradebook both ways, and its re-upload of files."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from grader.gradebook import Grade, Handin, Student
from grader.gradebook.ledger import Ledger
from grader.gradebook.matching import squashed
from grader.gradebook.people import senders_in
from grader.integrations import Service
from grader.integrations.export import filled_table, grade_columns, new_table
from grader.integrations.returning import Parcel, feedback_text
from grader.integrations.sheets import Columns, Sheet, read_sheet
from grader.integrations.sources import (
    Lms,
    SourceRequest,
    Upload,
    by_sender,
    uploaded,
)
from grader.saving import zip_bytes
from grader.source.notebook import notebook_of

UPLOAD = re.compile(
    r"(?:(?P<early>LATE_)?(?P<anonymous>anon_[A-Za-z0-9]{5})"
    r"|(?P<name>[^\sA-Z]*?)(?P<late>_LATE|_late)?_(?P<id>\d+))"
    r"_(?:(?P<attachment>\d+)_(?P<file>.+)|(?P<page>text\.html|link\.html))",
    re.DOTALL,
)
# The import knows these columns, and the name before them, by their places.
_IDENTITY = ["ID", "SIS User ID", "SIS Login ID", "Section"]
_CAN_HOLD_FEEDBACK = (".html", ".zip", ".ipynb", ".md", ".py", ".txt")


def _handins(uploads: list[Upload], request: SourceRequest) -> Iterator[Handin]:
    for sender, group, clues in by_sender(uploads):
        names = [upload.name for upload in group]
        files = [it for it in names if it["attachment"]]
        fit = (it[0] for kind in _CAN_HOLD_FEEDBACK for it in files if it[0].lower().endswith(kind))
        yield Handin(
            sender,
            uploaded(group),
            flagged_late=any(name["late"] or name["early"] for name in names),
            reference="canvas " + " ".join(name["attachment"] or "page" for name in names),
            clues=clues | {"canvas": names[0]["id"] or ""},
            # Canvas numbers all its files in the order of their upload.
            sequence=max((int(it["attachment"][-18:]) for it in files), default=None),
            reply_to=next(fit, ""),
        )


def roster(sheet: Sheet) -> Columns | None:
    names = sheet.column("student") == 0 or sheet.column("lastname") == 0
    bare = names and sheet.column("id") in (1, 2) and sheet.has("section")
    if sheet.has("id") and (bare or sheet.has("sisloginid", "sisuserid")):
        return {"canvas": sheet.column("id"), "id": None}
    if sheet.has("canvasuserid"):  # The export of a set of groups.
        return {"canvas": sheet.column("canvasuserid"), "sis": sheet.column("userid"), "id": None}
    return None


def rows(ledger: Ledger) -> Iterator[list[object]]:
    the_class = {it.id for it in ledger.students}
    owners = {
        id: student
        for each in ledger.begun
        for id, (student, _) in senders_in(ledger.book, "canvas", each).items()
        if student in the_class
    }
    worksheet = ledger.options.worksheet
    return _filled_in(ledger, worksheet, owners) if worksheet else _from_scratch(ledger, owners)


def _from_scratch(ledger: Ledger, owners: dict[str, str]) -> Iterator[list[object]]:
    """It has no row of `Points Possible`, which Canvas would take as the new maximums."""
    canvas_ids = {student: id for id, student in owners.items()}

    def identity(student: Student) -> tuple[str, ...]:
        details = student.details
        canvas_id = details.get("canvas") or canvas_ids.get(student.id, "")
        return (
            student.name or student.id,
            canvas_id,
            details.get("sis", "" if canvas_id else student.id),
            details.get("login", "" if canvas_id else details.get("email", student.id)),
            details.get("section", ""),
        )

    return new_table(ledger, ["Student", *_IDENTITY], identity, can_excuse=True)


def _filled_in(ledger: Ledger, path: Path, owners: dict[str, str]) -> Iterator[list[object]]:
    sheet = read_sheet(
        path,
        lambda cells: {"id", "section"} <= cells,
        "the headings `ID` and `Section`. Use Export in Canvas's gradebook",
    )
    headings = [*(["LastName", "FirstName"] if sheet.has("LastName") else ["Student"]), *_IDENTITY]
    maximums = (row for _, row in sheet.rows if "pointspossible" in map(squashed, row))
    possible = next(maximums, [""] * len(sheet.header))
    # An assignment's heading is its title and its id: `Homework 1 (12345)`.
    found = grade_columns(ledger, sheet, r"(?P<title>.+) \(\d+\)")
    columns = [it._replace(maximum=possible[it.place]) for it in found]
    people = []
    for *name, id, sis, login, _ in sheet.cells(*headings):
        clues = {"canvas": id, "sis": sis, "login": login, "name": ", ".join(name)}
        people.append({"id": owners.get(id, "")} | clues if id else {})
    return filled_table(ledger, sheet, headings, columns, people, can_excuse=True)


def feedback(parcel: Parcel) -> Iterator[tuple[str, bytes]]:
    """Canvas takes the first two numbers in a name as the student's and one of their uploads'."""
    for reply_to, grade in parcel.replies(UPLOAD):
        sender = reply_to["anonymous"] or f"feedback_{reply_to['id']}"
        name = f"{sender}_{reply_to['attachment']}_{reply_to['file']}"
        yield name, _in_kind(PurePosixPath(name).suffix.lower(), parcel, grade)


def _in_kind(suffix: str, parcel: Parcel, grade: Grade) -> bytes:
    """Canvas gives the file the name of the student's upload, so it must be of that kind."""
    if suffix in (".html", ".zip"):
        page = parcel.page(grade).encode()
        return page if suffix == ".html" else zip_bytes({"feedback.html": page})
    lines = feedback_text(grade).splitlines(keepends=True)
    lead = {".py": "# ", ".txt": ""}.get(suffix, "    ")
    text = "".join(lead + line for line in lines)
    return notebook_of("markdown", [text]) if suffix == ".ipynb" else text.encode()


_DOWNLOAD = Lms("Canvas", UPLOAD, r"_\d{3,}_(question_\d+_)?\d{4,}_", _handins)
SERVICE = Service(_DOWNLOAD, roster, rows, feedback)
