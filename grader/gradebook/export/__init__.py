"""Grades for other programs. A grade that is not final is left empty, and staff are told."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from grader.errors import UserError
from grader.gradebook.export import canvas, moodle, table
from grader.gradebook.export.ledger import Ledger, Options
from grader.gradebook.sheets import csv_text
from grader.saving import replacing

__all__ = ["Ledger", "Options", "export"]

_TABLES = {"csv": table.rows, "canvas": canvas.rows, "moodle": moodle.rows}


def export(ledger: Ledger, form: str, out: Path | None) -> str:
    """Write the grades to `out`, or else return them."""
    options = ledger.options
    if options.worksheet and form not in ("canvas", "moodle"):
        raise UserError("--worksheet goes with --format moodle or --format canvas.")
    if options.by_exercise and form != "csv":
        raise UserError("--by-exercise goes with --format csv.")
    if options.column and len(options.sets) > 1:
        raise UserError("--column names one set's column. Give one --set.")
    if out and out.resolve() == ledger.book.db.path.resolve():
        raise UserError(f"{out} is the gradebook itself. Give --out another file.")
    if form == "nbgrader":
        from grader.gradebook.export import nbgrader

        out = out or Path("gradebook.db")
        nbgrader.refuse_to_overwrite(out)
        with _draft(out) as draft:
            nbgrader.write(ledger, draft)
        return ""
    # A slip of the keyboard must not replace course.toml or a solution with a table of grades.
    if out and not out.is_char_device() and out.suffix.lower() not in (".csv", ".txt", ""):
        raise UserError(f"The grades are CSV, and {out.name} is not. Give --out a .csv file.")
    text = csv_text(_TABLES[form](ledger))
    if out is None:
        return text
    with _draft(out) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
    return ""


def _draft(path: Path) -> AbstractContextManager[Path]:
    if path.exists() and not path.is_file():
        return nullcontext(path)  # Such as /dev/stdout.
    return replacing(path.resolve(), mode=0o600)
