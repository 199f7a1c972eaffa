"""`grade extend`, `excuse`, `override`, `handed-in`, `discard` and `accept`."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from grader.cli.context import Context, set_argument
from grader.text import counted, one_line

if TYPE_CHECKING:
    from grader.gradebook.decisions import StudentFile

_reason_option = click.option("--reason", default="", help="Why. It is kept in the history.")
_undo_option = click.option("--undo", is_flag=True, help="Withdraw it.")


def _decision(decide: Callable[..., None]) -> click.Command:
    """A command about one student in one set. It ends by printing the grade as it then stands."""

    def command(context: Context, /, name: str, student: str, reason: str, **given: Any) -> None:
        from grader.gradebook.decisions import StudentFile
        from grader.gradebook.history import summary
        from grader.gradebook.times import show_time

        with context.open_gradebook() as book:
            file = StudentFile(book, book.course.problem_set(name), student, reason)
            decide(file, **given)
            grade = file.grade
        extended = grade.decisions.extension and grade.deadline
        due = f"; due {show_time(extended, book.course)}" if extended else ""
        click.echo(one_line(f"{file.student}, {summary(grade)}{due}"))

    whole = _reason_option(_undo_option(click.pass_obj(wraps(decide)(command))))
    return click.command()(set_argument(click.argument("student")(whole)))


def _one_of(usage: str, *given: bool) -> None:
    if sum(given) != 1:
        raise click.UsageError(f"Give one of {usage}.")


@_decision
@click.option("--days", type=float, help="After the set's deadline, wherever that moves.")
@click.option("--until", metavar="TIME", help="Such as 2027-03-05 or 2027-03-05T17:00.")
def extend(file: StudentFile, days: float | None, until: str | None, undo: bool) -> None:
    """Give a student a later deadline."""
    _one_of("--days, --until and --undo", days is not None, until is not None, undo)
    file.extend(days, until)


@_decision
def excuse(file: StudentFile, undo: bool) -> None:
    """Excuse a student from a problem set."""
    file.excuse(not undo)


@_decision
@click.argument("points", type=float, required=False)
@click.option(
    "--exercise", "--question", "item", default="", metavar="NAME", help="Only this part."
)
def override(file: StudentFile, points: float | None, item: str, undo: bool) -> None:
    """Set a student's points, with a reason.

    An override outlasts regrades and resubmissions. One of the total takes no late penalty.
    """
    _one_of("POINTS and --undo", points is not None, undo)
    file.override(item, points)


@_decision
@click.argument("time", required=False)
@click.option(
    "--attempt", type=int, help="Its number in `grade history`.  [default: the one in doubt]"
)
def handed_in(file: StudentFile, time: str | None, attempt: int | None, undo: bool) -> None:
    """Say when a student's work really came in."""
    _one_of("TIME and --undo", time is not None, undo)
    file.set_time(time, attempt)


@click.command()
@set_argument
@click.argument("attempts")
@_reason_option
@_undo_option
@click.pass_obj
def discard(context: Context, name: str, attempts: str, reason: str, undo: bool) -> None:
    """Keep attempts from counting, as after collecting the wrong download.

    ATTEMPTS is a number or a range, such as 7-40, from `grade collect` or `grade history`.
    """
    from grader.gradebook import decisions

    course = context.staff_course
    with context.open_gradebook() as book:
        count = decisions.discard(book, course.problem_set(name), attempts, reason, undo)
    click.echo(f"{'Restored' if undo else 'Discarded'} {counted(count, 'attempt')}.")


@click.command()
@set_argument
@click.argument("students", metavar="STUDENT...", nargs=-1, required=True)
@_reason_option
@_undo_option
@click.pass_obj
def accept(context: Context, name: str, students: tuple[str, ...], reason: str, undo: bool) -> None:
    """Make a score final, though the work imports a library that is not installed."""
    from grader.gradebook.decisions import StudentFile

    with context.open_gradebook() as book, book.db.transaction():
        ours = book.course.problem_set(name)
        files = [StudentFile(book, ours, student, reason) for student in students]
        # Teammates share one hand-in, and so one decision.
        for file in {book.teammates(ours, it.student): it for it in files}.values():
            file.accept(not undo)
    click.echo(f"{'Held back' if undo else 'Accepted'} {counted(len(files), 'score')}.")
