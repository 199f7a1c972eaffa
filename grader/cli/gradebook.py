"""`grade roster`, `collect`, `assign`, `history` and `export`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from grader.cli.context import FILE, Context, optional_set_argument, set_argument
from grader.text import counted, one_line

if TYPE_CHECKING:
    from grader.gradebook.ledger import Notices

_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@contextmanager
def progress(label: str, count: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    with click.progressbar(length=count, label=label, show_pos=True, file=sys.stderr) as bar:
        yield lambda steps: bar.update(min(steps, count - bar.pos))


def print_notices(notices: Notices, err: bool = True) -> None:

    for cause, students in notices.groups.items():
        click.secho(one_line(cause) + (":" if students else ""), fg="yellow", err=err)
        if students:
            print_wrapped(", ".join(students), "  ", err)


def print_wrapped(text: str, hanging: str, err: bool) -> None:
    import textwrap

    lines = textwrap.wrap(
        one_line(text), 100, initial_indent="  ", subsequent_indent=hanging, break_on_hyphens=False
    )
    click.echo("\n".join(lines), err=err)


@click.command()
@click.argument("file", type=_EXISTING_FILE, required=False)
@click.option("--add", is_flag=True, help="Keep those who are enrolled and not in FILE.")
@click.pass_obj
def roster(context: Context, file: Path | None, add: bool) -> None:
    """Say who is enrolled, or list them.

    FILE is a CSV with a `student_id` column, or an export of Canvas, Moodle, GitHub Classroom or
    Classroom 50. Work that was collected before is matched afresh.
    """
    from grader.cli.terminal import print_table
    from grader.gradebook.ledger import NOT_ON_ROSTER, Notices
    from grader.gradebook.people import enrol, unmatched
    from grader.integrations.roster import read_roster

    notices = Notices()
    with context.open_gradebook() as book:
        added, dropped = enrol(book, read_roster(file), add) if file else ([], [])
        enrolled = [student for student in book.students() if student.enrolled]
        if enrolled and not file:
            rows = [(it.id, it.name, it.details.get("email", "")) for it in enrolled]
            print_table(("student", "name", "email"), rows)
        click.echo(
            f"{counted(len(enrolled), 'student')} enrolled"
            + (f", {len(added)} new." if file else ".")
        )
        notices.add_any(
            "No longer enrolled; their work is kept (--add keeps them enrolled)", dropped
        )
        notices.add_any(NOT_ON_ROSTER, sorted({it.id for it in unmatched(book)} - set(dropped)))
    print_notices(notices, err=False)


@click.command()
@set_argument
@click.argument("where", metavar="[SOURCE]", required=False)
@click.option(
    "--worksheet", type=_EXISTING_FILE, help="Moodle's grading worksheet, for times and emails."
)
@click.option("--plain", is_flag=True, help="Take each entry as one student, detecting nothing.")
@click.pass_obj
def collect(
    context: Context, name: str, where: str | None, worksheet: Path | None, plain: bool
) -> None:
    """Take submissions into the gradebook.

    SOURCE is a folder or zip of students, a Canvas or Moodle download, the exchange, nbgrader's
    submitted/ or exchange, a folder of git clones, or a pattern such as
    https://github.com/ORG/{set}-{username}. By default it is what course.toml names.
    """
    from grader.cli.terminal import warn
    from grader.gradebook.collect import collecting
    from grader.gradebook.ledger import roll_call
    from grader.integrations.folder import Request
    from grader.integrations.sources import open_source

    problem_set = context.staff_course.problem_set(name)
    students, new = set(), []
    with context.open_gradebook() as book:
        request = Request(book, problem_set, warn, worksheet, plain)
        with open_source(where, request) as source, progress("Collecting", source.size) as advance:
            for taken in collecting(book, problem_set, source.handins):
                students.add(taken.student)
                new += [taken.attempt.id] * taken.new
                advance(1)
        numbers = "-".join(map(str, sorted({new[0], new[-1]}))) if new else ""
        news = f"{counted(len(new), 'new attempt')} ({numbers})" if new else "nothing new"
        click.echo(f"Read as {source.kind}: {counted(len(students), 'student')}, {news}.")
        print_notices(roll_call(book, problem_set), err=False)
    if source.size and not students:
        raise click.ClickException("None of them could be read. The causes are above.")


@click.command()
@click.argument("sender", metavar="NAME")
@click.argument("student")
@click.pass_obj
def assign(context: Context, sender: str, student: str) -> None:
    """Say that the work which comes under NAME is STUDENT's."""
    from grader.gradebook import people

    with context.open_gradebook() as book:
        found = people.assign(book, sender, student)
    click.echo(one_line(f"Work under the name `{sender}` belongs to {found.id} {found.name}"))


@click.command()
@click.argument("student")
@optional_set_argument
@click.pass_obj
def history(context: Context, student: str, name: str | None) -> None:
    """Show a student's grades, attempts, marks and staff changes."""
    from grader.gradebook.history import events, summary
    from grader.gradebook.people import find_student

    with context.open_gradebook() as book:
        found = find_student(book, student)
        click.echo(one_line(f"{found.id} {found.name}"))
        for problem_set in context.sets(name):
            grade = book.grade(problem_set, found.id)
            click.secho(summary(grade), bold=True)
            for time, words in events(book, grade):
                click.echo(f"  {time}  {one_line(words)}")
            if grade.lateness.doubt:
                click.secho(f"  Note: {grade.lateness.doubt}.", fg="yellow")


@click.command()
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "canvas", "moodle", "nbgrader"]),
    default="csv",
    show_default=True,
)
@click.option(
    "--out",
    type=FILE,
    help="[default: standard output; for nbgrader, gradebook.db]",
)
@click.option("--set", "sets", metavar="SET", multiple=True, help="Only this set. May be repeated.")
@click.option(
    "--by-exercise", is_flag=True, help="csv: add a column for each exercise and question."
)
@click.option(
    "--worksheet", type=_EXISTING_FILE, help="Moodle's worksheet or Canvas's export, to fill in."
)
@click.option("--column", metavar="TITLE", help="The LMS's name for the column of grades.")
@click.option("--partial", is_flag=True, help="Give the points so far for unmarked or stale work.")
@click.option("--missing-zero", is_flag=True, help="Give 0 to those who handed in nothing.")
@click.pass_obj
def export(context: Context, /, form: str, out: Path | None, **options: Any) -> None:
    """Write the grades for a spreadsheet, an LMS or nbgrader.

    A grade that is not final is left empty, and listed with the cause.
    """
    from grader.gradebook.ledger import Ledger, Options
    from grader.integrations import export as formats

    with context.open_gradebook() as book:
        ledger = Ledger(book, Options(**options))
        text = formats.export(ledger, form, out)
    # Bytes, so that the file is UTF-8 whatever the locale.
    click.echo(text.encode(), nl=False)
    print_notices(ledger.notices)
    if not text:
        click.echo(f"Wrote {out or 'gradebook.db'}.", err=True)
