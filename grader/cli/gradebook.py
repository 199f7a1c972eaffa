"""The commands that run a term, from `grade roster` to `grade export` and `grade new-term`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from grader.cli.autograde import autograde
from grader.cli.context import (
    FILE,
    Context,
    no_sandbox_option,
    optional_set_argument,
    plain_option,
    set_argument,
)
from grader.cli.reports import class_grades, no_causes_option
from grader.cli.terminal import print_notices, print_table, progress, warn
from grader.errors import UserError
from grader.integrations import TAKE_FEEDBACK, TAKE_GRADES
from grader.text import counted, one_line

_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=_EXISTING_FILE, required=False)
@click.option("--add", is_flag=True, help="Keep those who are enrolled and not in FILE.")
@click.option(
    "--same", metavar="ID", multiple=True, help="One person, though name and email changed."
)
@click.pass_obj
def roster(context: Context, file: Path | None, add: bool, same: tuple[str, ...]) -> None:
    """Say who is enrolled, or list them.

    FILE is a CSV with a `student_id` column, or an export of an LMS or a GitHub classroom.
    Work that was collected before is matched afresh.
    """
    from grader.gradebook.ledger import NOT_ON_ROSTER, Notices
    from grader.gradebook.people import enrol, unmatched
    from grader.integrations.roster import read_roster

    notices = Notices()
    with context.open_gradebook() as book:
        listed = read_roster(file) if file else []
        added, dropped = enrol(book, listed, add, same) if file else ([], [])
        enrolled = [student for student in book.students() if student.enrolled]
        if enrolled and not file:
            rows = [(it.id, it.name, it.details.get("email", "")) for it in enrolled]
            print_table(("student", "name", "email"), rows)
        new = f", {len(added)} new" if file else ""
        click.echo(f"{counted(len(enrolled), 'student')} enrolled{new}.")
        notices.add_any(
            "No longer enrolled; their work is kept (--add keeps them enrolled)", dropped
        )
        notices.add_any(NOT_ON_ROSTER, sorted({it.id for it in unmatched(book)} - set(dropped)))
        if len(dropped) > len(enrolled) - len(added) and added:
            notices.add(
                "If this is a new term, load the old roster again and run `grade new-term`."
            )
        if any("team" in it.details for it in listed):
            notices.add("Teams are by set. To use this file's, run `grade teams SET FILE`.")
    print_notices(notices, err=False)


@click.command()
@set_argument
@click.argument("where", metavar="[SOURCE]", required=False)
@click.option(
    "--worksheet", type=_EXISTING_FILE, help="Moodle's grading worksheet, for times and emails."
)
@plain_option
@click.pass_obj
def collect(
    context: Context, name: str, where: str | None, worksheet: Path | None, plain: bool
) -> None:
    """Take submissions into the gradebook.

    SOURCE is a folder or zip of students, a download from Canvas, Moodle, Blackboard or
    Brightspace, the exchange, nbgrader's submitted/ or exchange, a folder of git clones, or a
    pattern such as https://github.com/ORG/{set}-{username}.
    By default it is what course.toml names.
    """
    from grader.gradebook.collect import collecting
    from grader.gradebook.ledger import roll_call
    from grader.integrations.sources import SourceRequest, open_source

    problem_set = context.staff_course.problem_set(name)
    students, new, outdated = set(), [], []
    with context.open_gradebook() as book:
        request = SourceRequest(book, problem_set, warn, worksheet, plain)
        with open_source(where, request) as source, progress("Collecting", source.size) as advance:
            for taken in collecting(book, problem_set, source.handins):
                students.add(taken.student)
                outdated += [taken.student] * taken.outdated
                new += [taken.attempt.id] * taken.new
                advance(1)
        students = {it for sender in students for it in book.teammates(problem_set, sender)}
        numbers = "-".join(map(str, sorted({new[0], new[-1]}))) if new else ""
        news = f"{counted(len(new), 'new attempt')} ({numbers})" if new else "nothing new"
        click.echo(f"Read as {source.kind}: {counted(len(students), 'student')}, {news}.")
        notices = roll_call(book, problem_set)
        cause = "Seen before, so their newer work stands (if they went back, `grade discard` that)"
        notices.add_any(cause, outdated)
        print_notices(notices, err=False)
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
            if grade.team:
                click.echo("  " + one_line(f"{grade.team.name}: {', '.join(grade.team.members)}"))
            for hold in grade.holds:
                if hold.conflict:
                    click.secho(f"  Held back: {one_line(hold.in_words)}.", fg="yellow")
            if grade.lateness.doubt:
                click.secho(f"  Note: {grade.lateness.doubt}.", fg="yellow")


@click.command()
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", *TAKE_GRADES, "nbgrader"]),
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
@click.option("--worksheet", type=_EXISTING_FILE, help="The LMS's own table of grades, to fill in.")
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


@click.command()
@set_argument
@click.argument("file", type=_EXISTING_FILE, required=False)
@click.pass_obj
def teams(context: Context, name: str, file: Path | None) -> None:
    """Say who hands in a set together, or list the teams.

    FILE is a class list with a `team` column. It replaces the last one for this set. Moodle's
    groups need no file: they come with `grade collect --worksheet`.
    """
    from grader.gradebook.people import set_teams
    from grader.integrations.roster import read_roster

    problem_set = context.staff_course.problem_set(name)
    with context.open_gradebook() as book:
        if file:
            set_teams(book, problem_set, read_roster(file))
        placed = book.situation(problem_set).teams.of
        alone = [it.id for it in book.the_class() if it.id not in placed]
    if found := sorted(set(placed.values())):
        print_table(("team", "members"), [(it.name, ", ".join(it.members)) for it in found])
    click.echo(
        f"{name}: {counted(len(found), 'team')}, and {counted(len(alone), 'student')} alone."
    )


@click.command("return")
@set_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(list(TAKE_FEEDBACK)),
    help="[default: exchange, if the course has one]",
)
@click.option("--out", type=FILE, metavar="ZIP", help="For an LMS.  [default: SET-feedback.zip]")
@click.option("--early", is_flag=True, help="Also to those whose deadline has not passed.")
@no_causes_option
@no_sandbox_option
@click.pass_obj
def return_(
    context: Context,
    name: str,
    form: str | None,
    out: Path | None,
    early: bool,
    no_causes: bool,
    no_sandbox: bool,
) -> None:
    """Give students their feedback, through an LMS or the exchange."""
    from grader.gradebook.ledger import Notices
    from grader.integrations.returning import Parcel, send

    course = context.staff_course
    if not (form or course.submit.exchange):
        raise UserError("Say where it goes: --format moodle or canvas. For GitHub: grade ci return")
    if (form := form or "exchange") == "exchange" and out:
        raise UserError("--out goes with --format moodle or --format canvas.")
    out = None if form == "exchange" else out or Path(f"{name}-feedback.zip")
    with context.open_gradebook() as book:
        problem_set = course.problem_set(name)
        grades = class_grades(book, problem_set, no_causes, no_sandbox, None)
        parcel = Parcel(book, problem_set, grades, early, Notices())
        send(parcel, form, out)
    print_notices(parcel.notices)
    where = TAKE_FEEDBACK[form].format(out=out)
    click.echo(f"Feedback for {counted(len(parcel.reached), 'student')}. {where}")


@click.command()
@click.argument("old", metavar="[SET.]OLD")
@click.argument("new", required=False)
@click.option("--removed", is_flag=True, help="It has no new name: it was taken out on purpose.")
@no_sandbox_option
@click.pass_context
def rename(ctx: click.Context, old: str, new: str | None, removed: bool, no_sandbox: bool) -> None:
    """Carry work over to the new name of a set, an exercise or a question.

    Change the name in course.toml and the course's files first. Work is then graded again if it
    must be.
    """
    from grader.gradebook import renames

    if removed == bool(new):
        raise click.UsageError("Give one of NEW and --removed.")
    course, (within, _, old) = ctx.obj.staff_course, old.rpartition(".")
    new = (new or "").rpartition(".")[2]
    with ctx.obj.open_gradebook() as book:
        renames.rename(book.db, course, within and course.problem_set(within).name, old, new)
        book.results.adopt_upgraded()
        ours = course.sets.get(within or new)
        settled = ours and not book.situation(ours).conflicts
        stale = settled and any(it.stale for it in book.grades(ours))
    click.echo(
        f"`{old}` is now `{new}`." if new else f"`{old}` no longer counts. Its work is kept."
    )
    if stale:
        ctx.invoke(autograde, name=ours.name, no_sandbox=no_sandbox)


@click.command("new-term")
@click.argument("name", metavar="OLD_TERM")
@click.pass_obj
def new_term(context: Context, name: str) -> None:
    """Put this term away whole, under the name OLD_TERM, and start an empty one.

    Run it before you change the roster, the deadlines or the checks.
    """
    import shlex

    from grader.gradebook.terms import end_term

    with context.open_gradebook() as book:
        folder = end_term(book.db, book.course, name)
    click.echo(f"The term is kept. To open it: grade --course {shlex.quote(str(folder))} export")
    click.echo("Next, set the new deadlines in course.toml, and run `grade roster FILE`.")
