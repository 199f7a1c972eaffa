"""Grades for other programs. A grade that is not final is left empty, and staff are told."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from grader.errors import UserError
from grader.gradebook.grades import Grade, maximums
from grader.gradebook.ledger import Ledger
from grader.integrations import service
from grader.integrations.nbgrader import database as nbgrader
from grader.integrations.sheets import csv_text, inert
from grader.saving import replacing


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
        out = out or Path("gradebook.db")
        course_id = nbgrader.refuse_to_overwrite(out)
        with _draft(out) as draft:
            nbgrader.write(ledger, draft, course_id)
        return ""
    # A slip of the keyboard must not replace course.toml or a solution with a table of grades.
    if out and not out.is_char_device() and out.suffix.lower() not in (".csv", ".txt", ""):
        raise UserError(f"The grades are CSV, and {out.name} is not. Give --out a .csv file.")
    text = csv_text((form != "csv" and service(form).grades or _plain_table)(ledger))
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
