"""Moodle's offline grading worksheet."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from grader.errors import UserError
from grader.gradebook.matching import squashed
from grader.gradebook.sheets import Sheet, cell, read_sheet

_ENGLISH_TIMES = ("%A %d %B %Y %I:%M %p", "%A %B %d %Y %I:%M %p", "%A %d %B %Y %H:%M")
_YEAR_FIRST = re.compile(r"(\d{4})\D{1,2}(\d\d?)\D{1,2}(\d\d?)[^\d午]+(\d\d?):(\d\d)(?::(\d\d))?")


class Participant(NamedTuple):
    number: str
    """Moodle's, for this assignment only. It is in the names of the downloaded files too."""
    clues: dict[str, str]
    submitted: str
    line: int
    row: list[str]

    def goes_by(self, name: str) -> bool:
        """Whether files of this name and our number are ours: a team's number is not a person's."""
        ours, theirs = squashed(self.clues.get("name", "")), squashed(name)
        anonymous = theirs + self.number in map(squashed, self.row)
        return anonymous or theirs.endswith(ours)


def read_worksheet(path: Path, grade_heading: str | None = None) -> tuple[Sheet, list[Participant]]:
    sheet = read_sheet(
        path,
        lambda cells: "identifier" in cells or squashed(grade_heading or "identifier") in cells,
        'the heading `Identifier`. Use Moodle\'s "Download grading worksheet". If its headings '
        "are in another language, download it in English, or export with --column",
    )
    identifier = sheet.column("Identifier") or 0
    submitted = sheet.column("Last modified (submission)")
    columns = {
        "name": sheet.column("Full name"),
        "email": sheet.column("Email address"),
        "sis": sheet.column("ID number"),
        "login": sheet.column("Username"),
    }
    participants = []
    for line, row in sheet.rows:
        number = re.fullmatch(r"\D+(\d+)", cell(row, identifier))
        if not number:
            raise UserError(
                f"{path}, line {line}: `{cell(row, identifier)}` is not an identifier such as "
                "`Participant 123`. Download the worksheet again."
            )
        clues = {field: text for field, at in columns.items() if (text := cell(row, at))}
        participants.append(Participant(number[1], clues, cell(row, submitted), line, row))
    return sheet, participants


def submission_time(sheet: Sheet, participant: Participant, zone: tzinfo) -> datetime | None:
    text = " ".join(unicodedata.normalize("NFKC", participant.submitted).replace(",", " ").split())
    if text in ("", "-"):
        return None
    for form in _ENGLISH_TIMES:
        with suppress(ValueError):
            return datetime.strptime(text, form).replace(tzinfo=zone)
    with suppress(ValueError):
        if found := _YEAR_FIRST.fullmatch(text):
            year, month, day, hour, minute, second = (int(it or 0) for it in found.groups())
            return datetime(year, month, day, hour, minute, second, tzinfo=zone)
    raise UserError(
        f"{sheet.path}, line {participant.line}: the time `{participant.submitted}` cannot be read "
        "for sure. Use the worksheet as Moodle gives it in English, or write 2027-03-01 17:00."
    )
