"""Read Moodle's offline grading worksheet, in any language.

Its headings are translated, and its columns keep their order: identifier, name, accounts, status,
group, grade, maximum, and later the times of the submission and of the grade.
"""

import re
from collections import Counter
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from grader.errors import UserError
from grader.gradebook.matching import squashed
from grader.gradebook.times import written_time
from grader.integrations.sheets import Columns, Sheet, cell, maximum_points, read_sheet

_IDENTIFIER = re.compile(r"\D+(\d+)")
_POINTS = re.compile(r"\d+([.,]\d+)?")
_TIME_OR_NONE = re.compile(r"-|.*\d{4}.*\d:\d\d.*")
# Where none of a column's headings is there, in a worksheet that is not English, its place is used.
_HEADINGS = {
    "identifier": "Identifier|Identifiant|Identificador|Kennzeichnung|ID",
    "name": "Full name|Vollständiger Name|Nom complet|Nombre completo",
    "email": "Email address|E-Mail-Adresse",
    "sis": "ID number|ID-Nummer|Matrikelnummer|学号",
    "login": "Username|Anmeldename|用户名",
    "status": "Status|Statut|Estado|Stato|Статус|状态|狀態|ステータス",
    "group": "Group|Gruppe|Groupe|Grupo|Gruppo|Groep|小组",
    "grade": "Grade|Bewertung",
    "maximum": "Maximum Grade|Bestwertung",
    "submitted": "Last modified (submission)|Zuletzt geändert (Abgabe)",
    "comments": "Feedback comments|Feedback als Kommentar",
}


class Participant(NamedTuple):
    """A row of the worksheet. `number` is in the names of the downloaded files too."""

    number: str
    clues: dict[str, str]
    line: int
    row: list[str]

    def goes_by(self, name: str) -> bool:
        """Whether files of this name and our number are ours: a team's number is not a person's."""
        ours, theirs = squashed(self.clues.get("name", "")), squashed(name)
        anonymous = theirs + self.number in map(squashed, self.row)
        return anonymous or theirs.endswith(ours)


def is_participant(row: list[str]) -> bool:
    """Whether a row is a worksheet's, whatever the language."""
    cells = [it.strip() for it in row]
    points = any(re.fullmatch(r"\d+[.,]\d\d", it) for it in cells)
    return (
        len(cells) > 5
        and points
        and bool(_IDENTIFIER.fullmatch(cells[0]))
        and any(map(_TIME_OR_NONE.fullmatch, cells[-4:]))
    )


def is_worksheet(sheet: Sheet) -> bool:
    if sheet.has("Last modified (grade)", *_HEADINGS["maximum"].split("|")):
        return True
    shaped = sheet.rows and all(is_participant(row) for _, row in sheet.rows)
    return bool(shaped) and None not in map(columns(sheet).get, ("maximum", "submitted"))


def columns(sheet: Sheet, grade_heading: str | None = None) -> Columns:
    named = {field: sheet.column(*names.split("|")) for field, names in _HEADINGS.items()}
    named |= {"grade": sheet.column(grade_heading)} if grade_heading else {}
    english = sheet.has("Identifier") and sheet.has("Grade")
    guessed = {"identifier": 0} | ({} if english else _by_place(sheet, named["grade"]))
    taken = set(named.values())
    free = {field: at for field, at in guessed.items() if at not in taken}
    return {field: free.get(field) if at is None else at for field, at in named.items()}


def _by_place(sheet: Sheet, grade: int | None) -> Columns:
    cells = [{cell(row, at) for _, row in sheet.rows} for at in range(len(sheet.header))]
    same = [at for at, it in enumerate(cells) if len(it) == 1 and _POINTS.fullmatch(min(it))]
    if grade is None and not same:
        return {}
    grade = same[-1] - 1 if grade is None else grade
    times = [
        at for at, it in enumerate(cells) if at > grade and all(map(_TIME_OR_NONE.fullmatch, it))
    ]
    email = next((at for at, it in enumerate(cells[:grade]) if "@" in "".join(it)), None)
    return {
        # Blind marking leaves out the name, and the status comes second.
        "name": 1 if grade > 2 and email != 1 else None,
        "email": email,
        "status": grade - 1 if grade > 1 else None,
        "grade": grade,
        "maximum": grade + 1 if grade + 1 in same else None,
        "submitted": times[0] if times[1:] else None,
        "comments": times[-1] + 1 if times and times[-1] + 1 < len(cells) else None,
    }


class Worksheet:
    """One assignment's worksheet. Its times are read in `zone`."""

    def __init__(self, path: Path, zone: tzinfo, grade_heading: str | None = None) -> None:
        known = set(map(squashed, ("Identifier", "Bestwertung", grade_heading or "Identifier")))
        self.sheet = sheet = read_sheet(
            path,
            lambda cells: bool(cells & known),
            'the heading `Identifier`. Use Moodle\'s "Download grading worksheet"',
            is_participant,
        )
        self.columns, self._zone = columns(sheet, grade_heading), zone
        self.participants = [self._participant(line, row) for line, row in sheet.rows]
        bearers = Counter(it.clues.get("name") for it in self.participants)
        for each in self.participants:
            each.clues.update({"namesake": "yes"} if bearers[each.clues.get("name")] > 1 else {})

    def _participant(self, line: int, row: list[str]) -> Participant:
        identifier = cell(row, self.columns["identifier"])
        if not (number := _IDENTIFIER.fullmatch(identifier)):
            raise UserError(
                f"{self.sheet.path}, line {line}: `{identifier}` is not an identifier such as "
                "`Participant 123`. Download the worksheet again."
            )
        fields = {it: cell(row, self.columns[it]) for it in ("name", "email", "sis", "login")}
        return Participant(
            number[1], {key: text for key, text in fields.items() if text}, line, row
        )

    @cached_property
    def maximum(self) -> str:
        """As it is written. It is the assignment's, so a row that lacks it has it too."""
        found = {self.text(it, "maximum") for it in self.participants} - {""}
        if len({maximum_points(it, self.sheet.path) for it in found}) > 1:
            raise UserError(f"{self.sheet.path} has several maximum grades. Download it again.")
        return min(found, default="")

    def text(self, participant: Participant, field: str) -> str:
        return cell(participant.row, self.columns[field])

    def submitted(self, participant: Participant) -> datetime | None:
        text = self.text(participant, "submitted")
        return None if text in ("", "-") else self._time(participant, text)

    def is_draft(self, participant: Participant) -> bool:
        """Of the statuses only `Draft (not submitted)` has brackets, as in its translations."""
        return bool(re.search("[(（]", self.text(participant, "status").partition(" - ")[0]))

    def extension(self, participant: Participant) -> datetime | None:
        """`Extension granted until: TIME` is the one part of a status that holds a time."""
        for part in self.text(participant, "status").split(" - "):
            if re.search(r"\d{4}|\d:\d\d", part) and re.search("[:：]", part):
                return self._time(participant, re.sub(r"^\D*[:：]", "", part))
        return None

    def _time(self, participant: Participant, text: str) -> datetime:
        if time := written_time(text, self._zone):
            return time
        raise UserError(
            f"{self.sheet.path}, line {participant.line}: the time `{text.strip()}` cannot be read "
            "for sure. Use the worksheet as Moodle gives it, or write 2027-03-01 17:00."
        )
