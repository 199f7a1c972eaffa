"""What the student's commands print."""

from __future__ import annotations

import shutil
import sys
import textwrap
import time
from typing import TYPE_CHECKING

import click

from grader.cli.terminal import status_line
from grader.course import Course, ProblemSet
from grader.results import Outcome, Result
from grader.student.advice import all_well, explain, first_to_fix
from grader.student.folder import select_work
from grader.student.state import staff_course_path
from grader.text import one_line, printable

if TYPE_CHECKING:
    from grader.student.receipt import Receipt
    from grader.student.submit import Submitted

_MARKS = {Outcome.PASSED: "#", Outcome.NOT_IMPLEMENTED: "."}


def print_wrapped(text: str) -> None:
    width = min(shutil.get_terminal_size().columns - 1, 100) if sys.stdout.isatty() else 10**6
    for line in printable(text).split("\n"):
        hang = " " * (len(line) - len(line.lstrip("0123456789. ")))
        click.echo(
            textwrap.fill(
                line, width, subsequent_indent=hang, break_on_hyphens=False, break_long_words=False
            )
        )


def _print_progress(problem_set: ProblemSet, result: Result) -> None:
    marks = [it.outcome for it in result.exercises]
    bar = "".join(click.style(_MARKS.get(it, "x"), fg=it.look.colour) for it in marks)
    done = sum(it.outcome is Outcome.PASSED for it in result.exercises)
    files = sorted({it.file for it in result.exercises if it.file})
    where = one_line(f"in {', '.join(files)}") if files else ""
    name = click.style(problem_set.name, bold=True)
    click.echo(f"{name} [{bar}] {done} of {len(marks)} exercises pass {where}".rstrip())


def print_check(
    course: Course, problem_set: ProblemSet, result: Result, name: str | None, table: bool = True
) -> None:
    checked = {it.name for it in result.exercises}
    if not checked:
        print_wrapped(f"{problem_set.name} has no public checks, so your files were only loaded.")
    else:
        _print_progress(problem_set, result)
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


def print_watch(course: Course, problem_set: ProblemSet, result: Result, name: str | None) -> None:
    """Without the table, so that the advice fits on one screen."""
    click.clear()
    print_check(course, problem_set, result, name, table=False)
    click.secho(f"\nChecked at {time.strftime('%X')}. Save to check again; Ctrl-C ends.", dim=True)


def _print_receipt(receipt: Receipt) -> None:
    rows = {
        "when": f"{receipt.time.astimezone():%Y-%m-%d %H:%M:%S %z}",
        receipt.route: receipt.destination,
        "files": ", ".join(receipt.files),
        "hash": receipt.digest,
    }
    for label, text in rows.items():
        click.echo(printable(f"  {label:<9}{text}"))


def print_submitted(course: Course, submitted: Submitted) -> None:
    receipt = submitted.receipt
    if submitted.result:
        _print_progress(course.problem_set(receipt.problem_set), submitted.result)
    for warning in submitted.warnings:
        print_wrapped(warning)
    done = "is packed" if receipt.route == "zip" else "is handed in"
    click.secho(f"\n{receipt.problem_set} {done}. Your receipt:", bold=True)
    _print_receipt(receipt)
    if receipt.route == "zip":
        click.secho("\nIt is not handed in until you upload that zip.", bold=True)


def print_status(problem_set: ProblemSet, receipt: Receipt | None, changes: dict[str, str]) -> None:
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
