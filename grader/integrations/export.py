"""Grades for other programs. A grade that is not final is left empty, and staff are told."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from grader.errors import UserError
from grader.gradebook import Student
from grader.gradebook.grades import Grade, max_score, maximums
from grader.gradebook.ledger import Ledger
from grader.gradebook.matching import Matcher, squashed, with_namesakes
from grader.integrations import service
from grader.integrations.sheets import Sheet, csv_text, inert, maximum_points
from grader.saving import replacing


class GradeColumn(NamedTuple):
    """One assignment in an LMS's table."""

    place: int
    heading: re.Match[str]
    maximum: str


def export(ledger: Ledger, form: str, out: Path | None) -> str:
    """Write the grades to `out`, or else return them."""
    options = ledger.options
    if options.worksheet and form in ("csv", "nbgrader"):
        raise UserError("--worksheet goes with an LMS's format, such as --format moodle.")
    if options.by_exercise and form != "csv":
        raise UserError("--by-exercise goes with --format csv.")
    # Moodle's worksheet shows which set it is for.
    if options.column and len(options.sets if form == "moodle" else ledger.begun) > 1:
        raise UserError("--column names one set's column. Give one --set.")
    if out and out.resolve() == ledger.book.db.path.resolve():
        raise UserError(f"{out} is the gradebook itself. Give --out another file.")
    if form == "nbgrader":
        from grader.integrations.nbgrader.database import refuse_to_overwrite, write_database

        out = out or Path("gradebook.db")
        course_id = refuse_to_overwrite(out)
        with _draft(out) as draft:
            write_database(ledger, draft, course_id)
        return ""
    # A slip of the keyboard must not replace course.toml or a solution with a table of grades.
    if out and not out.is_char_device() and out.suffix.lower() not in (".csv", ".txt", ""):
        raise UserError(f"The grades are CSV, and {out.name} is not. Give --out a .csv file.")
    table = _plain_table if form == "csv" else service(form).grades
    assert table
    text = csv_text(table(ledger))
    if out is None:
        return text
    with _draft(out) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
    return ""


def _draft(path: Path) -> AbstractContextManager[Path]:
    if path.exists() and not path.is_file():
        return nullcontext(path)  # Such as /dev/stdout.
    return replacing(path.resolve(), mode=0o600)


def _plain_table(ledger: Ledger) -> Iterator[list[object]]:
    """A row a student, and a column a set."""
    detailed = ledger.options.by_exercise
    header: list[object] = ["student_id", "name"]
    for problem_set in ledger.asked:
        parts = [*maximums(problem_set), "late_penalty"] if detailed else []
        header += [*(f"{problem_set.name}.{part}" for part in parts), problem_set.name]
    yield header
    for student in ledger.students:
        row: list[object] = [inert(student.id), inert(student.name)]
        for problem_set in ledger.asked:
            grade = ledger.book.grade(problem_set, student.id)
            total = ledger.cell(grade)
            row += [*(_parts(grade, total != "") if detailed else ()), total]
        yield row


def _parts(grade: Grade, has_total: bool) -> list[float | None]:
    scores = list(grade.scores.values())
    unsure = grade.stale or any(hold.conflict for hold in grade.holds)
    if grade.excused or (unsure and not has_total):
        return [None] * (len(scores) + 1)
    return [*scores, grade.penalty if has_total else None]


def new_table(
    ledger: Ledger,
    headings: Iterable[str],
    identity: Callable[[Student], Iterable[str]],
    title: str = "{}",
    can_excuse: bool = False,
) -> Iterator[list[object]]:
    """An LMS's, with a row for each student who has any grade to give.

    An empty cell is a change, and an absent row is none.
    """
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
    """An LMS's own, cut down to our students, `headings` and `columns`. A held grade's cell stays.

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
