"""Moodle: its download of submissions, its grading worksheet both ways, and its feedback zip.

The worksheet may be in any language. Its headings are translated, and its columns keep their order:
identifier, name, accounts, status, group, grade, maximum, and later the times of the submission and
of the grade.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook import Grade, Gradebook, Handin
from grader.gradebook.decisions import grant
from grader.gradebook.ledger import Ledger
from grader.gradebook.matching import Matcher, squashed, with_namesakes
from grader.gradebook.people import identify, roster_matcher, senders_in
from grader.gradebook.records import Doubt
from grader.gradebook.teams import Authority, place
from grader.gradebook.times import written_time, zone
from grader.integrations import Service
from grader.integrations.returning import Parcel
from grader.integrations.sheets import Columns, Sheet, cell, inert, maximum_points, read_sheet
from grader.integrations.sources import Lms, SourceRequest, Upload, by_sender, uploaded
from grader.text import printable

# The number is a participant's or a group's. The default group has none.
UPLOAD = re.compile(
    r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)", re.DOTALL
)
_MARK = r"_assign(submission|feedback)"
_DEFAULT_GROUP = "default"
_NO_GROUP = re.compile(r"(not a )?member of ", re.IGNORECASE)
_IDENTIFIER = re.compile(r"\D+(\d+)")
_POINTS = re.compile(r"\d+([.,]\d+)?")
_TIME_OR_NONE = re.compile(r"-|.*\d{4}.*\d:\d\d.*")
_CLUES = ("name", "email", "sis", "login")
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


def _columns(sheet: Sheet, grade_heading: str | None = None) -> Columns:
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
        self.columns, self._zone = _columns(sheet, grade_heading), zone
        facts = [
            {it: text for it in _CLUES if (text := cell(row, self.columns[it]))}
            for _, row in sheet.rows
        ]
        self.participants = [
            Participant(self._number(line, row), clues, line, row)
            for (line, row), clues in zip(sheet.rows, with_namesakes(facts), strict=True)
        ]
        self._numbered = {it.number: it for it in self.participants}
        self._groups: dict[str, list[Participant]] = defaultdict(list)
        for each in self.participants:
            self._groups[squashed(self.text(each, "group"))].append(each)

    def _number(self, line: int, row: list[str]) -> str:
        if number := _IDENTIFIER.fullmatch(identifier := cell(row, self.columns["identifier"])):
            return number[1]
        raise UserError(
            f"{self.sheet.path}, line {line}: `{identifier}` is not an identifier such as "
            "`Participant 123`. Download the worksheet again."
        )

    def own(self, number: str, name: str) -> Participant | None:
        """Whose files bear this number and name. A team's number is not a person's."""
        if not (found := self._numbered.get(number)):
            return None
        ours, theirs = squashed(found.clues.get("name", "")), squashed(name)
        anonymous = theirs + number in map(squashed, found.row)
        return found if anonymous or theirs.endswith(ours) else None

    def behind(self, number: str, name: str) -> list[Participant]:
        """A sender's row, or the rows of its group's members."""
        if own := self.own(number, name):
            return [own]
        return self._groups.get(squashed(name), []) if squashed(name) else []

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


def _handins(uploads: list[Upload], request: SourceRequest) -> Iterator[Handin]:
    book, problem_set, senders = request.book, request.problem_set, by_sender(uploads)
    sent = [(group[0].name["id"] or _DEFAULT_GROUP, clues["name"]) for _, group, clues in senders]
    sheet = request.worksheet and Worksheet(request.worksheet, zone(book.course))
    if sheet:
        # All are read first, so that nothing is stored from a worksheet that is refused.
        times = {it.number: sheet.submitted(it) for each in sent for it in sheet.behind(*each)}
        if not times:
            raise UserError(
                f"{request.worksheet} has none of this download's participants. Download the "
                "worksheet of the same assignment."
            )
        _learn(book, problem_set, sheet, sent)
    if problem_set.due:
        request.tell(
            f"The worksheet's times were read in the course's zone, {book.course.timezone}."
            if sheet
            else "Moodle's download holds no times. Add them: grade collect --worksheet FILE"
        )
    for (sender, group, clues), (number, name) in zip(senders, sent, strict=True):
        doubt: Doubt = ""
        time = None
        if sheet and (rows := sheet.behind(number, name)):
            time = max(filter(None, (times[it.number] for it in rows)), default=None)
            clues |= own.clues if (own := sheet.own(number, name)) else {}
            if not time and problem_set.due and sheet.columns["submitted"] is not None:
                doubt = "worksheet"
            elif sheet.is_draft(rows[0]):
                doubt = "draft"
        yield Handin(
            sender,
            uploaded(group),
            time,
            trusted=True,
            clues=clues | {"moodle": number},
            timed_apart=True,
            doubt=doubt,
            reply_to="" if number == _DEFAULT_GROUP else f"{sender}_assignsubmission_file",
        )


def _learn(
    book: Gradebook, problem_set: ProblemSet, sheet: Worksheet, sent: list[tuple[str, str]]
) -> None:
    """Take the worksheet's extensions, and its groups if `sent` shows that groups hand in.

    `sent` gives each sender's number and name.
    """
    untils = {it.number: at.timestamp() for it in sheet.participants if (at := sheet.extension(it))}
    groups = {it.number: printable(sheet.text(it, "group")) for it in sheet.participants}
    groups = {number: it for number, it in groups.items() if it and not _NO_GROUP.match(it)}
    # Before version 4.1, each member had a folder: `GROUP-Full name`.
    names = {squashed(part) for _, it in sent for part in (it, it.rpartition("-")[0])}
    if names.isdisjoint(map(squashed, groups.values())):
        groups = {}
    fallback = {"defaultgroup", *(squashed(name) for id, name in sent if id == _DEFAULT_GROUP)}
    with book.db.transaction():
        matcher, students = roster_matcher(book), {}
        for it in sheet.participants:
            if it.number in groups or it.number in untils:
                clues = {field: printable(text) for field, text in it.clues.items()}
                sender = f"{clues.get('name', 'Participant')}_{it.number}"
                students[it.number] = identify(book, matcher, sender, clues | {"moodle": it.number})
        grant(book, problem_set, {students[k]: it for k, it in untils.items()}, "Moodle")
        for number, group in groups.items():
            authority = Authority.FALLBACK if squashed(group) in fallback else Authority.DOWNLOAD
            place(book.db, problem_set.name, {students[number]: group}, authority)


def roster(sheet: Sheet) -> Columns | None:
    """A worksheet's `Identifier` holds for one assignment only."""
    if not sheet.has("Last modified (grade)", *_HEADINGS["maximum"].split("|")):
        shaped = sheet.rows and all(is_participant(row) for _, row in sheet.rows)
        if not shaped or None in map(_columns(sheet).get, ("maximum", "submitted")):
            return None
    found = _columns(sheet)
    same = {it: found[it] for it in ("name", "email", "login")}
    return {"id": found["sis"], "team": found["group"]} | same


def rows(ledger: Ledger) -> Iterator[list[object]]:
    """Its participant numbers cannot be made up, so only a worksheet can be filled in."""
    book, path, heading = ledger.book, ledger.options.worksheet, ledger.options.column
    if path is None:
        raise UserError(
            'Moodle takes back only its own worksheet. In the assignment, choose "Download grading '
            'worksheet", and pass that file as --worksheet FILE.'
        )
    sheet = Worksheet(path, zone(book.course), heading)
    column = sheet.columns["grade"]
    if column is None or (heading and not sheet.sheet.has(heading)):
        raise UserError(
            f"{path} has no column `{heading or 'Grade'}`. Name the grades' column with --column."
        )
    if sheet.sheet.has("Scale"):
        raise UserError(f"{path} grades on a scale. In the assignment's settings, choose Point.")
    problem_set = _problem_set(ledger, sheet)
    sent = _sent(book, problem_set)
    if sent and not any(sheet.behind(*it) for it in sent):
        raise UserError(
            f"{path} has none of the participants who handed in {problem_set.name}. Download the "
            "worksheet of the same assignment, or name the set with --set."
        )
    known = book.situation(problem_set)
    before = known.changes, known.teams.of
    _learn(book, problem_set, sheet, sent)
    if before != ((known := book.situation(problem_set)).changes, known.teams.of):
        ledger.notices.add(f"New extensions or group members in {path.name} were recorded.")
    students = _students(book, problem_set, sheet)
    yield list(sheet.sheet.header)
    for participant in sheet.participants:
        # Moodle would store a changed comment, and these are staff's own words.
        row = [
            it if at == sheet.columns["comments"] else inert(it)
            for at, it in enumerate(participant.row)
        ]
        if student := students.get(participant.number):
            grade = book.grade(problem_set, student)
            row[column] = _text(ledger, grade, sheet, participant) or row[column]
        else:
            name = participant.clues.get("name", participant.number)
            ledger.notices.add(f"In {path.name} with no work here; no grade given", name)
        yield list(row)
    absent = set(book.submitters(problem_set)) - set(students.values())
    ledger.notices.add_any(f"Not found in {path.name}, so left out", sorted(absent))


def _text(ledger: Ledger, grade: Grade, sheet: Worksheet, participant: Participant) -> str:
    """Empty if there is no grade to give."""
    student, name = grade.student.id, grade.problem_set.name
    if grade.excused:
        ledger.notices.add("Excused, which a worksheet cannot say; exclude in Moodle", student)
        return ""
    times = [it.time for it in ledger.book.attempts(grade.problem_set, student)]
    if not grade.total_is_set and None not in times and (newest := sheet.submitted(participant)):
        # The worksheet's times are to the minute.
        if all(newest.timestamp() > (it or 0) + 60 for it in times):
            mend = f"download the work again for `grade collect {name} ZIP --worksheet FILE`"
            ledger.notices.add(f"Moodle has newer work; no grade given ({mend})", student)
            return ""
    if (points := ledger.points(grade)) is None:
        return ""
    maximum = maximum_points(sheet.maximum, sheet.sheet.path)
    points = ledger.scaled(grade, points, maximum)
    if maximum and points > maximum:
        ledger.notices.add(
            "Moodle skips a grade above its maximum, so a bonus was cut off", student
        )
    text = f"{min(points, maximum or points):.2f}"
    return text.replace(".", ",") if "," in sheet.maximum else text


def _sent(book: Gradebook, problem_set: ProblemSet) -> list[tuple[str, str]]:
    return [(id, name) for id, (_, name) in senders_in(book, "moodle", problem_set).items()]


def _problem_set(ledger: Ledger, sheet: Worksheet) -> ProblemSet:
    def is_theirs(problem_set: ProblemSet) -> bool:
        return any(sheet.own(*it) for it in _sent(ledger.book, problem_set))

    sets = list(filter(is_theirs, ledger.begun)) or ledger.begun
    if len(sets) > 1:
        raise UserError("A worksheet is for one problem set. Say which with --set.")
    return sets[0]


def _students(book: Gradebook, problem_set: ProblemSet, sheet: Worksheet) -> dict[str, str]:
    """By participant number. One who fits two is neither, unless their work shows which."""
    owners, submitters = senders_in(book, "moodle", problem_set), set(book.submitters(problem_set))
    matcher = Matcher(it for it in book.the_class() if it.enrolled or it.id in submitters)
    found = {id: student for id, (student, name) in owners.items() if sheet.own(id, name)}
    guessed = {
        it.number: matcher.match(f"{it.clues.get('name')}_{it.number}", it.clues)
        for it in sheet.participants
        if it.number not in found
    }
    claims = Counter([*found.values(), *guessed.values()])
    return found | {number: it for number, it in guessed.items() if it and claims[it] == 1}


def feedback(parcel: Parcel) -> Iterator[tuple[str, bytes]]:
    """Moodle takes each new file in a folder that is named as in its download."""
    for reply_to, grade in parcel.replies(UPLOAD):
        yield f"{reply_to[0]}/{parcel.problem_set.name}-feedback.html", parcel.page(grade).encode()


_DOWNLOAD = Lms("Moodle", UPLOAD, _MARK, _handins, has_folders=True, takes_worksheet=True)
SERVICE = Service(_DOWNLOAD, roster, rows, feedback)
