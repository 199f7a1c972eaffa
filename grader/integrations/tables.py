"""An LMS's table of grades: made new, or its own filled in."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from grader.errors import UserError
from grader.gradebook import Grade, Student
from grader.gradebook.grades import max_score
from grader.gradebook.ledger import Ledger
from grader.gradebook.matching import Matcher, squashed, with_namesakes
from grader.integrations.sheets import Sheet, inert, maximum_points


class GradeColumn(NamedTuple):
    """One assignment in an LMS's table."""

    place: int
    heading: re.Match[str]
    maximum: str


def new_table(
    ledger: Ledger,
    headings: Iterable[str],
    identity: Callable[[Student], Iterable[str]],
    title: str = "{}",
    can_excuse: bool = False,
) -> Iterator[list[object]]:
    """Each student who has any grade to give. An empty cell is a change, and an absent row none."""
    for each in ledger.begun:
        ledger.notices.add(
            f"{each.name} is out of {max_score(each)}. --worksheet scales it to the LMS's maximum."
        )
    titles = (title.format(ledger.options.column or it.name) for it in ledger.begun)
    yield [*headings, *map(inert, titles)]
    for student in ledger.students:
        grades = (ledger.book.grade(it, student.id) for it in ledger.begun)
        cells = [_cell(ledger, grade, can_excuse) for grade in grades]
        if any(it != "" for it in cells):
            if "" in cells:
                cause = "An empty cell may clear a grade (avoid that with --set or --worksheet)"
                ledger.notices.add(cause, student.id)
            yield [*map(inert, identity(student)), *cells]


def grade_columns(ledger: Ledger, sheet: Sheet, pattern: str) -> list[GradeColumn]:
    """One for each set, by its name or title. `pattern` finds `title`, and may find `maximum`."""
    offered = [
        GradeColumn(at, found, found.groupdict().get("maximum") or "")
        for at, heading in enumerate(sheet.header)
        if (found := re.fullmatch(pattern, heading.strip()))
    ]
    columns, chosen = [], ledger.options.column
    for each in ledger.begun:
        wanted = set(map(squashed, [chosen] if chosen else [each.name, each.title])) - {""}
        fitting = [it for it in offered if wanted & {*map(squashed, it.heading.group(0, "title"))}]
        if len(fitting) != 1:
            raise UserError(
                f"{sheet.path} has no one column for {each.name}. Choose among "
                f"{', '.join(it.heading[0] for it in offered) or 'its assignments'}: "
                f"--set {each.name} --column TITLE"
            )
        columns += fitting
    return columns


def filled_table(
    ledger: Ledger,
    sheet: Sheet,
    headings: Sequence[str],
    columns: list[GradeColumn],
    people: list[dict[str, str]],
    can_excuse: bool = False,
) -> Iterator[list[object]]:
    """The rows that are a student's, under `headings` and `columns`. A held grade keeps the LMS's.

    `people` has each row's clues, with the one that names it best as `id`.
    """
    yield [*headings, *(inert(sheet.header[it.place]) for it in columns)]
    owners = _owners(ledger, people)
    for at, ((_, row), identity) in enumerate(zip(sheet.rows, sheet.cells(*headings), strict=True)):
        if student := owners.get(at):
            cells: list[object] = []
            for problem_set, column in zip(ledger.begun, columns, strict=True):
                grade = ledger.book.grade(problem_set, student)
                if isinstance(given := _cell(ledger, grade, can_excuse), str):
                    cells.append(given or inert(row[column.place]))
                else:
                    most = maximum_points(column.maximum, sheet.path)
                    cells.append(ledger.scaled(grade, given, most))
            yield [*map(inert, identity), *cells]
    left_out = sorted({it.id for it in ledger.students}.difference(owners.values()))
    ledger.notices.add_any(f"Not in just one row of {sheet.path.name}, so left out", left_out)


def _owners(ledger: Ledger, people: list[dict[str, str]]) -> dict[int, str | None]:
    """Students by row. Someone listed twice has the first, and one who fits two people has none."""
    first: dict[tuple[str, ...], int] = {}
    for at, clues in enumerate(people):
        first.setdefault(tuple(clues.values()), at)
    matcher, distinct = Matcher(ledger.students), [people[at] for at in first.values()]
    found = [matcher.match(clues.get("id", ""), clues) for clues in with_namesakes(distinct)]
    claims = Counter(found)
    return {at: it for at, it in zip(first.values(), found, strict=True) if claims[it] == 1}


def _cell(ledger: Ledger, grade: Grade, can_excuse: bool) -> float | str:
    if grade.excused and not can_excuse:
        ledger.notices.add(
            "Excused, which this file cannot say; do it in the LMS", grade.student.id
        )
        return ""
    return ledger.cell(grade)
