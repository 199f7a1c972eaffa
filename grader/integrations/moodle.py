"""Moodle: its download of submissions, and its offline grading worksheet, both ways."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook import Handin
from grader.gradebook.ledger import Ledger
from grader.gradebook.matching import Matcher, squashed
from grader.gradebook.times import zone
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

UPLOAD = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)", re.DOTALL)
_ENGLISH_TIMES = ("%A %d %B %Y %I:%M %p", "%A %B %d %Y %I:%M %p", "%A %d %B %Y %H:%M")
_YEAR_FIRST = re.compile(r"(\d{4})\D{1,2}(\d\d?)\D{1,2}(\d\d?)[^\d午]+(\d\d?):(\d\d)(?::(\d\d))?")


class Participant(NamedTuple):
    """A row of the worksheet."""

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


def download(folder: Path | None, items: list[Item], request: Request) -> Source | None:
    return lms_download("Moodle", lambda it: UPLOAD.fullmatch(it.name), _handins, items, request)


def _handins(uploads: list[Upload], request: Request) -> Iterator[Handin]:
    facts = _worksheet_facts(uploads, request)
    for sender, group, clues in by_sender(uploads):
        number = group[0].name["id"]
        time, known = facts.get(number, (None, {}))
        clues |= known | {"moodle": number}
        yield Handin(sender, from_entries(uploaded(group)), time, trusted=True, clues=clues)


def _worksheet_facts(
    uploads: list[Upload], request: Request
) -> dict[str, tuple[datetime | None, dict[str, str]]]:
    if not request.worksheet:
        if request.problem_set.due:
            request.tell(
                "Moodle's download holds no times. Add them: grade collect --worksheet FILE"
            )
        return {}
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


def roster(sheet: Sheet) -> Columns | None:
    """A worksheet's `Identifier` holds for one assignment only."""
    is_worksheet = sheet.has("maximumgrade", "lastmodifiedgrade")
    return {"id": sheet.column("idnumber")} if is_worksheet else None


def rows(ledger: Ledger) -> Iterator[list[object]]:
    path, heading = ledger.options.worksheet, ledger.options.column or "Grade"
    if path is None:
        raise UserError(
            'Moodle takes back only its own worksheet. In the assignment, choose "Download grading '
            'worksheet", and pass that file as --worksheet FILE.'
        )
    sheet, participants = read_worksheet(path, ledger.options.column)
    column = sheet.column(heading)
    if column is None:
        raise UserError(f"{path} has no column `{heading}`. Name the grades' column with --column.")
    maximum = sheet.column("Maximum Grade")
    problem_set = _problem_set(ledger, participants)
    students = _students(ledger, problem_set, participants)
    # Moodle would store a changed comment, and these are staff's own words.
    comments = sheet.column("Feedback comments")
    yield list(sheet.header)
    for participant in participants:
        row = [it if at == comments else inert(it) for at, it in enumerate(participant.row)]
        if student := students.get(participant.number):
            grade = ledger.book.grade(problem_set, student)
            if (points := ledger.points(grade)) is not None:
                most = cell(row, maximum)
                text = f"{ledger.scaled(grade, points, maximum_points(most, path)):.2f}"
                row[column] = text.replace(".", ",") if "," in most else text
            elif grade.excused:
                ledger.notices.add(
                    "Excused, which a worksheet cannot say; exclude in Moodle", student
                )
        else:
            name = participant.clues.get("name", participant.number)
            ledger.notices.add(f"In {path.name} with no work here; no grade given", name)
        yield list(row)
    if absent := set(ledger.book.submitters(problem_set)) - set(students.values()):
        ledger.notices.add(f"Not found in {path.name}, so left out", *sorted(absent))


def _problem_set(ledger: Ledger, participants: list[Participant]) -> ProblemSet:
    numbers = {participant.number for participant in participants}
    theirs = [it for it in ledger.begun if numbers & ledger.accounts("moodle", it).keys()]
    sets = theirs or ledger.begun
    if len(sets) > 1:
        raise UserError("A worksheet is for one problem set. Say which with --set.")
    return sets[0]


def _students(
    ledger: Ledger, problem_set: ProblemSet, participants: list[Participant]
) -> dict[str, str]:
    """By participant number."""
    owners = ledger.accounts("moodle", problem_set)
    found = {
        it.number: owner[0]
        for it in participants
        if (owner := owners.get(it.number)) and it.goes_by(owner[1])
    }
    taken, submitters = set(found.values()), set(ledger.book.submitters(problem_set))
    matcher = Matcher(it for it in ledger.students if it.enrolled or it.id in submitters)
    bearers = Counter(it.clues.get("name") for it in participants)
    for participant in participants:
        namesake = {"namesake": "yes"} if bearers[participant.clues.get("name")] > 1 else {}
        student = matcher.match("", participant.clues | namesake)
        if student and student not in taken:
            found.setdefault(participant.number, student)
    return found


SERVICE = Service(download, roster, rows)
