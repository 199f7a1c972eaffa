"""Read a class list or a list of teams: a plain CSV, or the export of an LMS or a classroom."""

import re
from pathlib import Path

from grader.errors import UserError
from grader.gradebook.matching import squashed
from grader.gradebook.records import Student
from grader.integrations import services
from grader.integrations.moodle import is_participant
from grader.integrations.sheets import Sheet, cell, read_sheet
from grader.text import one_line

# Headings, without case, spaces or punctuation. The first that is there is used.
_HEADINGS = {
    "id": "studentid sid idnumber studentnumber 学号 matrikelnummer idnummer orgdefinedid "
    "id userid rosteridentifier identifier",
    "sis": "sisuserid",
    "login": "sisloginid loginid username login netid",
    "github": "githubusername github githublogin",
    "email": "email emailaddress studentemail mail 邮箱 emailadresse 电子邮件地址",
    "name": "name fullname studentname 姓名 student",
    "first": "firstname givenname forename first vorname",
    "last": "lastname surname familyname last nachname",
    "section": "section",
    "role": "role",
    "team": "team teamname group groupname",
}
_IDENTIFYING = ("id", "sis", "login", "github", "email")
_STAFF = {"teacher", "ta", "hta", "instructor", "teachingassistant", "noneditingteacher"}
_SUMS = {"total", "totals", "sum", "average", "mean", "合计", "总计"}
_NOT_PEOPLE = {"pointspossible", "studenttest", "teststudent"}


def read_roster(path: Path) -> list[Student]:
    """A student's team, if the list gives one, is among their `details`."""
    known = {heading for field in _IDENTIFYING for heading in _HEADINGS[field].split()}
    sheet = read_sheet(
        path,
        lambda cells: bool(cells & known) or "student" in cells,
        "a heading such as `student_id`, `username` or `email`. Add a row of headings",
        is_participant,
    )
    columns = _columns(sheet)
    # Brightspace puts a `#` before each key, so that a spreadsheet leaves it alone.
    marked = sheet.has("OrgDefinedId", "End-of-Line Indicator")
    students: dict[str, tuple[int, Student]] = {}
    for line, row in sheet.rows:
        cells = {name: _plain(cell(row, at), marked) for name, at in columns.items()}
        if student := _student(
            {k: text for k, text in cells.items() if text}, f"{path}, line {line}"
        ):
            first, same = students.setdefault(student.id, (line, student))
            # Someone in two sections is listed twice.
            if _facts(same) != _facts(student):
                what = (
                    "different people" if _facts(same)[:2] != _facts(student)[:2] else "two teams"
                )
                raise UserError(
                    f"{path}: lines {first} and {line} give the id `{student.id}` to {what}. "
                    "Correct one."
                )
    if not students:
        raise UserError(f"{path} lists no student below its headings.")
    return [student for _, student in students.values()]


def _plain(text: str, marked: bool) -> str:
    """`="007"` is how a spreadsheet is told to keep the zeros."""
    text = re.sub(r'^="(.*)"$', r"\1", one_line(text))
    return text.removeprefix("#") if marked else text


def _facts(student: Student) -> tuple[str | None, ...]:
    return student.name, student.details.get("email"), student.details.get("team")


def _columns(sheet: Sheet) -> dict[str, int | None]:
    columns = {field: sheet.column(*names.split()) for field, names in _HEADINGS.items()}
    if own := next(filter(None, (it.roster(sheet) for it in services())), None):
        columns |= own
    elif all(columns[field] is None for field in _IDENTIFYING):
        columns["id"] = sheet.column("student")
    return columns


def _student(fields: dict[str, str], where: str) -> Student | None:
    name = fields.pop("name", "") or " ".join(
        fields[it] for it in ("first", "last") if it in fields
    )
    role = squashed(fields.pop("role", ""))
    identity = next((fields[it] for it in (*_IDENTIFYING, "canvas") if it in fields), None)
    placeholder = squashed(name) in _NOT_PEOPLE and ("canvas" in fields or not identity)
    if role in _STAFF or placeholder or not (identity or name):
        return None
    if not name and squashed(identity or "") in _SUMS:
        raise UserError(
            f"{where}: `{identity}` looks like a sum, and not a student. Remove the row."
        )
    if not identity:
        raise UserError(
            f"{where}: `{name}` has no id, username or email. Give one, or remove the row."
        )
    for field in fields.keys() & {"id", "sis", "login", "canvas"}:
        if re.fullmatch(
            r"\d([.,]\d+)?E\+\d+|\d+[.,]00?|\d{1,3}(,\d{3})+", fields[field], re.IGNORECASE
        ):
            raise UserError(
                f"{where}: a spreadsheet has taken an id for a number, and rounded it or written "
                f"it as `{fields[field]}`. Download the list again, or format the column as text."
            )
    fields.pop("id", None)
    return Student(identity, name, True, fields)
