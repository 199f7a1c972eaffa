"""Read Moodle's offline grading worksheet, in any language.

Its headings are translated, and its columns keep their order: identifier, name, accounts, status,
group, grade, maximum, and later the times of the submission and of the grade.
"""

import re
from collections import Counter
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from grader.errors import UserError
from grader.gradebook.matching import squashed
from grader.integrations.dates import written_time
from grader.integrations.sheets import Columns, Sheet, cell, read_sheet

_IDENTIFIER = re.compile(r"\D+(\d+)")
_POINTS = re.compile(r"\d+([.,]\d+)?")
_TIME_OR_NONE = re.compile(r"-|.*\d{4}.*\d:\d\d.*")
_STATUS = ("Status", "Statut", "Estado", "Stato", "Статус", "状态", "狀態", "ステータス")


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


def columns(sheet: Sheet, grade_heading: str | None = None) -> Columns:
    """By the English headings, and else by their places and what they hold."""
    places = range(len(sheet.header))

    def fitting(pattern: re.Pattern[str]) -> list[int]:
        return [
            at for at in places if all(pattern.fullmatch(cell(row, at)) for _, row in sheet.rows)
        ]

    def either(heading: int | None, guess: int | None) -> int | None:
        return guess if heading is None and not english else heading

    english = sheet.has("Identifier") and sheet.has("Grade")
    same = [at for at in fitting(_POINTS) if len({cell(row, at) for _, row in sheet.rows}) == 1]
    grade = either(sheet.column(grade_heading or "Grade"), same[-1] - 1 if same else None)
    after = None if grade is None else grade + 1
    times = [at for at in fitting(_TIME_OR_NONE) if at > (after or 0)]
    emails = (at for at in places[:grade] if any("@" in row[at] for _, row in sheet.rows))
    return {
        "identifier": sheet.column("Identifier") or 0,
        # Blind marking leaves out the name, and the status comes second.
        "name": either(sheet.column("Full name"), 1 if (grade or 0) > 2 else None),
        "email": either(sheet.column("Email address"), next(emails, None)),
        "sis": sheet.column("ID number", "ID-Nummer", "Matrikelnummer", "学号"),
        "login": sheet.column("Username", "Anmeldename", "用户名"),
        "status": either(sheet.column(*_STATUS), grade and grade - 1),
        "group": sheet.column("Group", "Gruppe", "Groupe", "Grupo", "Gruppo", "Groep", "小组"),
        "grade": grade,
        "maximum": either(sheet.column("Maximum Grade"), after if after in same else None),
        "submitted": either(
            sheet.column("Last modified (submission)"), times[0] if times[1:] else None
        ),
        "comments": either(sheet.column("Feedback comments"), times[-1] + 1 if times else None),
    }


class Worksheet:
    """One assignment's worksheet. Its times are read in `zone`."""

    def __init__(self, path: Path, zone: tzinfo, grade_heading: str | None = None) -> None:
        self.sheet = sheet = read_sheet(
            path,
            lambda cells: "identifier" in cells or squashed(grade_heading or "identifier") in cells,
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
