"""Read a class list: a plain CSV, or an export of Canvas, Moodle or a GitHub classroom."""

import re
from pathlib import Path

from grader.errors import UserError
from grader.gradebook.matching import squashed
from grader.gradebook.records import Student
from grader.integrations import services
from grader.integrations.sheets import Sheet, cell, read_sheet
from grader.text import one_line

# Headings, without case, spaces or punctuation. The first that is there is used.
_HEADINGS = {
    "id": "studentid sid idnumber studentnumber 学号 id userid rosteridentifier identifier",
    "sis": "sisuserid",
    "login": "sisloginid loginid username login netid",
    "github": "githubusername github githublogin",
    "email": "email emailaddress studentemail mail 邮箱",
    "name": "name fullname studentname 姓名 student",
    "first": "firstname givenname forename first",
    "last": "lastname surname familyname last",
    "section": "section",
    "role": "role",
}
_IDENTIFYING = ("id", "sis", "login", "github", "email")
_STAFF = {"teacher", "ta", "hta", "instructor", "teachingassistant", "noneditingteacher"}
_NOT_PEOPLE = {"pointspossible", "studenttest", "teststudent"}


def read_roster(path: Path) -> list[Student]:
    known = {heading for field in _IDENTIFYING for heading in _HEADINGS[field].split()}
    sheet = read_sheet(
        path,
        lambda cells: bool(cells & known) or "student" in cells,
        "a heading such as `student_id`, `username` or `email`. Add a row of headings",
    )
    columns = _columns(sheet)
    students: dict[str, tuple[int, Student]] = {}
    for line, row in sheet.rows:
        fields = {name: text for name, at in columns.items() if (text := one_line(cell(row, at)))}
        if student := _student(fields, f"{path}, line {line}"):
            first, same = students.setdefault(student.id, (line, student))
            # Someone in two sections is listed twice.
            if (same.name, same.details.get("email")) != (student.name, fields.get("email")):
                raise UserError(
                    f"{path}: lines {first} and {line} give the id `{student.id}` to different "
                    "people. Correct one."
                )
    if not students:
        raise UserError(f"{path} lists no student below its headings.")
    return [student for _, student in students.values()]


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
    if not identity:
        raise UserError(
            f"{where}: `{name}` has no id, username or email. Give one, or remove the row."
        )
    if re.fullmatch(r"\d[.,]\d+E\+\d+", identity, re.IGNORECASE):
        raise UserError(
            f"{where}: a spreadsheet has rounded the id to `{identity}`. Download the list again, "
            "or format the column as text."
        )
    fields.pop("id", None)
    return Student(identity, name, True, fields)
