"""What the LMSs share: entries named after their senders, and a table of grades to fill in."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook import Grade, Student
from grader.gradebook.grades import max_score
from grader.gradebook.ledger import Ledger
from grader.gradebook.matching import squashed
from grader.integrations.sheets import Sheet, inert, maximum_points


class GradeColumn(NamedTuple):
    """One assignment in an LMS's table."""

    place: int
    title: str
    maximum: str


def titles(ledger: Ledger) -> list[str]:
    """For a table that is made with no worksheet, and so with no maximum to scale to."""
    for each in ledger.begun:
        ledger.notices.add(
            f"{each.name} is out of {max_score(each)}. --worksheet scales it to the LMS's maximum."
        )
    return [ledger.options.column or it.name for it in ledger.begun]


def new_rows(ledger: Ledger, can_excuse: bool) -> Iterator[tuple[Student, list[object]]]:
    """Each student who has any grade to give. An empty cell is a change, and an absent row none."""
    for student in ledger.students:
        cells = [
            _cell(ledger, ledger.book.grade(it, student.id), can_excuse) for it in ledger.begun
        ]
        if any(it != "" for it in cells):
            if "" in cells:
                cause = "An empty cell may clear a grade (avoid that with --set or --worksheet)"
                ledger.notices.add(cause, student.id)
            yield student, list(cells)


def choose_columns(ledger: Ledger, sheet: Sheet, offered: list[GradeColumn]) -> list[GradeColumn]:
    """One for each set, by its name or title."""
    return [_column(sheet, offered, it, ledger.options.column) for it in ledger.begun]


def _column(
    sheet: Sheet, offered: list[GradeColumn], problem_set: ProblemSet, chosen: str | None
) -> GradeColumn:
    wanted = set(map(squashed, [chosen] if chosen else [problem_set.name, problem_set.title])) - {
        ""
    }
    fitting = [
        it for it in offered if {squashed(it.title), squashed(sheet.header[it.place])} & wanted
    ]
    if len(fitting) != 1:
        raise UserError(
            f"{sheet.path} has no one column for {problem_set.name}. Choose among "
            f"{', '.join(sheet.header[it.place] for it in offered) or 'its assignments'}: "
            f"--set {problem_set.name} --column TITLE"
        )
    return fitting[0]


def filled_rows(
    ledger: Ledger,
    sheet: Sheet,
    columns: list[GradeColumn],
    whose: Callable[[list[str]], str | None],
    can_excuse: bool,
) -> Iterator[tuple[list[str], list[object]]]:
    """Each of the sheet's rows that is a student's, with its grades. A held one keeps the LMS's."""
    known, found = {student.id for student in ledger.students}, set()
    owners = [(row, student) for _, row in sheet.rows if (student := whose(row)) in known]
    keys = {(student, *map(str.strip, row[:2])) for row, student in owners}
    claims = Counter(key[0] for key in keys)
    for row, student in owners:
        if student is None or student in found or claims[student] > 1:
            continue
        found.add(student)
        cells: list[object] = []
        for problem_set, column in zip(ledger.begun, columns, strict=True):
            grade = ledger.book.grade(problem_set, student)
            given = _cell(ledger, grade, can_excuse)
            if isinstance(given, str):
                cells.append(given or inert(row[column.place]))
            else:
                most = maximum_points(column.maximum, sheet.path)
                cells.append(ledger.scaled(grade, given, most))
        yield row, cells
    ledger.notices.add_any(
        f"Not in just one row of {sheet.path.name}, so left out", sorted(known - found)
    )


def _cell(ledger: Ledger, grade: Grade, can_excuse: bool) -> float | str:
    if grade.excused and not can_excuse:
        ledger.notices.add(
            "Excused, which this file cannot say; do it in the LMS", grade.student.id
        )
        return ""
    return ledger.cell(grade)
