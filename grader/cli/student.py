"""The commands of a student in a class, from `grade check` to `grade update`."""

from __future__ import annotations

import sys
import textwrap
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli.context import Context, json_option, optional_set_argument
from grader.cli.terminal import (
    print_block,
    print_json,
    print_news,
    print_wrapped,
    status_line,
    warn,
)
from grader.errors import UserError
from grader.results import Outcome, Result
from grader.text import one_line, printable

if TYPE_CHECKING:
    from grader.course import Course, ProblemSet
    from grader.student.submit import Receipt

_MARKS = {Outcome.PASSED: "#", Outcome.NOT_IMPLEMENTED: "."}


@click.command()
@optional_set_argument
@click.option("--watch", is_flag=True, help="Check again each time you save.")
@click.option("--exercise", "-e", metavar="NAME", help="Explain this one, not the first to fix.")
@json_option
@click.pass_obj
def check(
    context: Context, name: str | None, watch: bool, exercise: str | None, as_json: bool
) -> None:
    """Run the public checks, and show the first thing to fix. Exits 0 only when all pass.

    An exercise's name in place of SET does the same as --exercise.
    """
    from grader.student.advice import all_well, find_exercise
    from grader.student.check import check_folder, watch_folder

    course = context.course
    if name and not exercise and name not in course.sets:
        if any(name in it.exercises for it in course.sets.values()):
            name, exercise = None, name
    problem_set = find_exercise(course, exercise, name)[0] if exercise else course.problem_set(name)

    def show(result: Result) -> None:
        if as_json:
            print_json(result.to_json())
        elif not watch:
            _print_check(course, problem_set, result, exercise, table=True)
        else:  # Without the table, so that the advice fits on one screen.
            click.clear()
            _print_check(course, problem_set, result, exercise, table=False)
            now = time.strftime("%X")
            click.secho(f"\nChecked at {now}. Save to check again; Ctrl-C ends.", dim=True)

    passed = False
    if watch:
        with suppress(KeyboardInterrupt), closing(watch_folder(course, problem_set)) as results:
            for result in results:
                passed = all_well(result)
                show(result)
    else:
        show(result := check_folder(course, problem_set))
        passed = all_well(result)
    raise SystemExit(0 if passed else 1)


def _print_progress(result: Result) -> None:
    marks = [it.outcome for it in result.exercises]
    bar = "".join(click.style(_MARKS.get(it, "x"), fg=it.look.colour) for it in marks)
    done = sum(it.outcome is Outcome.PASSED for it in result.exercises)
    files = sorted({it.file for it in result.exercises if it.file})
    where = one_line(f"in {', '.join(files)}") if files else ""
    name = click.style(result.assignment, bold=True)
    click.echo(f"{name} [{bar}] {done} of {len(marks)} exercises pass {where}".rstrip())


def _print_check(
    course: Course, problem_set: ProblemSet, result: Result, name: str | None, table: bool
) -> None:
    from grader.student.advice import all_well, explain, first_to_fix
    from grader.student.folder import select_work
    from grader.student.state import staff_course_path

    checked = {it.name for it in result.exercises}
    if not checked:
        print_wrapped(f"{problem_set.name} has no public checks, so your files were only loaded.")
    else:
        _print_progress(result)
    if table and checked:
        click.echo("\n" + "\n".join(map(status_line, result.exercises)))
        for other in problem_set.exercises:
            if other not in checked:
                click.secho(f"  no public check {other}", dim=True)
    focus = next((it for it in result.exercises if it.name == name), None) or first_to_fix(result)
    for note in result.notes:
        print_wrapped(f"\nNote: {note}")
    several = len(course.sets) > 1
    if focus:
        exercise = problem_set.exercises[focus.name]
        lead = "" if name else "Next: " if focus.outcome is Outcome.NOT_IMPLEMENTED else "Fix: "
        click.secho(f"\n{lead}{focus.name}", bold=True)
        advice = explain(exercise, result, lambda: select_work(course, problem_set))
        print_wrapped(textwrap.indent(advice, "  "))
        if exercise.hints and focus.checks and focus.outcome is not Outcome.PASSED:
            option = f" --set {problem_set.name}" if several else ""
            click.echo(f"\nFor a hint: grade hint {focus.name}{option}")
    if all_well(result):
        written = " Write your written answers too." if problem_set.written else ""
        if checked:
            print_wrapped(f"\nAll public checks pass. Grading uses other inputs as well.{written}")
        if staff_course_path(course):
            click.echo("For the hidden checks: grade verdict")
        else:
            click.echo(f"To hand in: grade submit{f' {problem_set.name}' if several else ''}")


@click.command()
@click.argument("exercise", required=False)
@click.option("--set", "name", metavar="SET", help="The problem set, if the course has several.")
@click.pass_obj
def hint(context: Context, exercise: str | None, name: str | None) -> None:
    """Show one more hint: by default, for the first thing to fix."""
    from grader.student.advice import find_exercise, first_to_fix, take_hint
    from grader.student.check import check_folder

    course = context.course
    if not exercise:
        if not name and len(course.sets) > 1:
            raise UserError("Name an exercise, or a problem set with --set.")
        failing = first_to_fix(check_folder(course, course.problem_set(name)))
        if not failing:
            click.echo("Every public check passes. For a hint anyway: grade hint EXERCISE")
            return
        exercise = failing.name
    print_wrapped(take_hint(context.state, *find_exercise(course, exercise, name)))


@click.command()
@optional_set_argument
@click.option("--open/--no-open", "show", default=True, help="Open the page in your browser.")
@click.pass_obj
def pictures(context: Context, name: str | None, show: bool) -> None:
    """Draw the lesson's pictures with your own functions, on one web page."""
    import webbrowser

    from grader.saving import write_atomically
    from grader.student.pictures import pictures_page

    problem_set = context.course.problem_set(name)
    page, drawings = pictures_page(context.course, problem_set)
    # Not beside the work, or it would be handed in with it.
    path = context.state / f"{problem_set.name}-pictures.html"
    write_atomically(path, page.encode(errors="backslashreplace"))
    for note in dict.fromkeys(it.note for it in drawings if it.note):
        print_wrapped(note)
    click.echo(f"Drew {sum(not it.note for it in drawings)} of {len(drawings)} pictures: {path}")
    if show and sys.stdout.isatty():
        webbrowser.open(path.as_uri())


@click.command()
@click.argument("names", metavar="EXERCISE...", nargs=-1, required=True)
@click.pass_obj
def reuse(context: Context, names: tuple[str, ...]) -> None:
    """Print your own answers from earlier sets, with their helpers, to paste into this one."""
    from grader.student.learning import earlier_work

    print_block(earlier_work(context.course, list(names)), 0)


@click.command()
@optional_set_argument
@click.option(
    "--route", type=click.Choice(["git", "exchange", "zip"]), help="[default: the course's]"
)
@click.pass_obj
def submit(context: Context, name: str | None, route: str | None) -> None:
    """Hand in your work, finished or not, and print a receipt."""
    from grader.student import submit as submitting

    course = context.course
    route = route or course.submit.route
    submitted = submitting.submit(course, course.problem_set(name), context.state, route)
    receipt = submitted.receipt
    if submitted.result:
        _print_progress(submitted.result)
    for warning in submitted.warnings:
        print_wrapped(warning)
    done = "is packed" if receipt.route == "zip" else "is handed in"
    click.secho(f"\n{receipt.problem_set} {done}. Your receipt:", bold=True)
    _print_receipt(receipt)
    if receipt.route == "zip":
        click.secho("\nIt is not handed in until you upload that zip.", bold=True)


def _print_receipt(receipt: Receipt) -> None:
    rows = {
        "when": f"{receipt.time.astimezone():%Y-%m-%d %H:%M:%S %z}",
        receipt.route: receipt.destination,
        "files": ", ".join(receipt.files),
        "hash": receipt.digest,
    }
    for label, text in rows.items():
        click.echo(printable(f"  {label:<9}{text}"))


@click.command()
@optional_set_argument
@click.pass_obj
def status(context: Context, name: str | None) -> None:
    """Show your last receipt, what has changed since, and any returned feedback."""
    from grader.student.folder import bundle
    from grader.student.submit import Receipt, returned

    course = context.course
    for problem_set in context.sets(name):
        receipt = Receipt.load(context.state, problem_set.name)
        changes = receipt.changes(bundle(course, problem_set)[0]) if receipt else {}
        _print_status(problem_set, receipt, changes)
        try:
            if feedback := returned(course, problem_set.name, context.state):
                print_wrapped(f"\n{feedback.text.rstrip()}\n\nThe whole page: {feedback.page}")
        except (UserError, OSError) as error:
            warn(f"Your feedback could not be read. {error}")


def _print_status(
    problem_set: ProblemSet, receipt: Receipt | None, changes: dict[str, str]
) -> None:
    due = f" It is due at {problem_set.due:%Y-%m-%d %H:%M %Z}." if problem_set.due else ""
    if not receipt:
        click.echo(f"{problem_set.name} has not been handed in from this folder.{due}")
        return
    done = "was packed for you to upload" if receipt.route == "zip" else "was handed in"
    click.secho(f"{problem_set.name} {done}.{due}", bold=True)
    _print_receipt(receipt)
    if not changes:
        click.secho("Your work has not changed since.", fg="green")
        return
    click.secho("Your work has changed since. To hand it in again: grade submit", fg="yellow")
    for path, how in changes.items():
        click.echo(printable(f"  {how:<9}{path}"))


@click.command()
@click.argument(
    "source",
    metavar="[NEW_FOLDER_OR_ZIP]",
    required=False,
    type=click.Path(exists=True, path_type=Path),
)
@click.pass_obj
def update(context: Context, source: Path | None) -> None:
    """Take a corrected release into this folder, keeping your answers.

    With no argument, make the last update again in a file that an editor has saved over it.
    """
    from grader.release.update import update_from

    done = update_from(source, context.course.root)
    print_news(done.news, done.warnings)
    if not (done.news or done.warnings):
        advice = "" if source else " To take in a newer release, name its folder or zip."
        click.echo(f"This folder is up to date.{advice}")
