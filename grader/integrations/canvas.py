"""Canvas: its download of submissions, its gradebook's export, and the file that it imports."""

import re
from collections.abc import Iterator
from pathlib import Path

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook import Handin
from grader.gradebook.grades import maximums
from grader.gradebook.ledger import Ledger
from grader.gradebook.matching import Matcher, squashed
from grader.intake import from_entries
from grader.integrations import Service
from grader.integrations.folder import (
    Item,
    Request,
    Source,
    Upload,
    by_sender,
    lms_download,
    uploaded,
)
from grader.integrations.sheets import Columns, Sheet, cell, inert, maximum_points, read_sheet
from grader.results import tidy

_UPLOAD = re.compile(
    r"(?:(?P<early>LATE_)?(?P<anonymous>anon_[A-Za-z0-9]{5})"
    r"|(?P<name>[^\sA-Z]*?)(?P<late>_LATE|_late)?_(?P<id>\d+))"
    r"_(?:(?P<attachment>\d+)_(?P<file>.+)|(?P<page>text\.html|link\.html))",
    re.DOTALL,
)
# The import knows these columns by their places.
_IDENTITY = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
_POSSIBLE = ["    Points Possible", "", "", "", ""]


def download(folder: Path | None, items: list[Item], request: Request) -> Source | None:
    def parse(item: Item) -> re.Match[str] | None:
        return None if item.is_folder else _UPLOAD.fullmatch(item.name)

    return None if request.worksheet else lms_download("Canvas", parse, _handins, items, request)


def _handins(uploads: list[Upload], request: Request) -> Iterator[Handin]:
    for sender, group, clues in by_sender(uploads):
        names = [upload.name for upload in group]
        yield Handin(
            sender,
            from_entries(uploaded(group)),
            flagged_late=any(name["late"] or name["early"] for name in names),
            reference="canvas " + " ".join(name["attachment"] or "page" for name in names),
            clues=clues | {"canvas": names[0]["id"] or ""},
        )


def roster(sheet: Sheet) -> Columns | None:
    bare = (sheet.column("student"), sheet.column("id")) == (0, 1) and sheet.has("section")
    if sheet.has("id") and (bare or sheet.has("sisloginid", "sisuserid")):
        return {"canvas": sheet.column("id"), "id": None}
    return None


def rows(ledger: Ledger) -> Iterator[list[object]]:
    if ledger.options.column and len(ledger.begun) > 1:
        raise UserError("--column names one set's column. Say which with --set.")
    owners = {
        id: student
        for each in ledger.begun
        for id, (student, _) in ledger.accounts("canvas", each).items()
    }
    worksheet = ledger.options.worksheet
    return _filled_in(ledger, worksheet, owners) if worksheet else _from_scratch(ledger, owners)


def _from_scratch(ledger: Ledger, owners: dict[str, str]) -> Iterator[list[object]]:
    sets, canvas_ids = ledger.begun, {student: id for id, student in owners.items()}
    yield [*_IDENTITY, *(ledger.options.column or it.name for it in sets)]
    yield [*_POSSIBLE, *(tidy(sum(maximums(it).values())) for it in sets)]
    for student in ledger.students:
        cells = [ledger.cell(ledger.book.grade(it, student.id)) for it in sets]
        # To Canvas an empty cell is a change, and only an absent row is none.
        if all(it == "" for it in cells):
            continue
        if "" in cells:
            cause = "An empty cell clears a grade in Canvas (avoid that with --set or --worksheet)"
            ledger.notices.add(cause, student.id)
        details = student.details
        canvas_id = details.get("canvas") or canvas_ids.get(student.id, "")
        identity = (
            student.name or student.id,
            canvas_id,
            details.get("sis", "" if canvas_id else student.id),
            details.get("login", "" if canvas_id else details.get("email", student.id)),
            details.get("section", ""),
        )
        yield [*map(inert, identity), *cells]


def _filled_in(ledger: Ledger, path: Path, owners: dict[str, str]) -> Iterator[list[object]]:
    sheet = read_sheet(
        path,
        lambda cells: {"id", "section"} <= cells,
        "the headings `ID` and `Section`. Use Export in Canvas's gradebook",
    )
    identity = [sheet.column(name) for name in _IDENTITY]
    columns = [(it, _column(sheet, it, ledger.options.column)) for it in ledger.begun]
    yield [*_IDENTITY, *(inert(sheet.header[at]) for _, at in columns)]
    matcher, waiting = Matcher(ledger.students), {student.id for student in ledger.students}
    possible = [""] * len(sheet.header)
    for _, row in sheet.rows:
        name, canvas_id, sis, login, _ = known = [cell(row, at) for at in identity]
        if squashed(row[0]) == "pointspossible":
            possible = row
        clues = {"canvas": canvas_id, "sis": sis, "login": login, "name": name}
        student = canvas_id and (owners.get(canvas_id) or matcher.match("", clues))
        if not student or student not in waiting:
            continue
        waiting.remove(student)
        cells: list[object] = []
        for problem_set, at in columns:
            grade = ledger.book.grade(problem_set, student)
            given = ledger.cell(grade)
            if isinstance(given, str):
                cells.append(given or inert(row[at]))
            else:
                cells.append(ledger.scaled(grade, given, maximum_points(possible[at], path)))
        yield [*map(inert, known), *cells]
    if waiting:
        ledger.notices.add(f"Not found in {path.name}, so left out", *sorted(waiting))


def _column(sheet: Sheet, problem_set: ProblemSet, chosen: str | None) -> int:
    """An assignment's heading is its title and its id: `Homework 1 (12345)`."""
    wanted = {
        squashed(it) for it in ([chosen] if chosen else [problem_set.name, problem_set.title])
    }
    assignments = {
        at: found[1]
        for at, heading in enumerate(sheet.header)
        if (found := re.fullmatch(r"(.+) \(\d+\)", heading.strip()))
    }
    fitting = [
        at for at, it in assignments.items() if {squashed(it), squashed(sheet.header[at])} & wanted
    ]
    if len(fitting) != 1:
        raise UserError(
            f"{sheet.path} has no one column for {problem_set.name}. Choose among "
            f"{', '.join(sheet.header[at] for at in assignments) or 'its assignments'}: "
            f"--set {problem_set.name} --column TITLE"
        )
    return fitting[0]


SERVICE = Service(download, roster, rows)
