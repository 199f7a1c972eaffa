"""`grade extend`, `excuse`, `override`, `handed-in` and `discard`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from grader.cli.context import Context, set_argument

if TYPE_CHECKING:
    from grader.gradebook.decisions import Case

_reason_option = click.option("--reason", default="", help="Why. It is kept in the history.")
_undo_option = click.option("--undo", is_flag=True, help="Withdraw it.")


@contextmanager
def _case(context: Context, name: str, student: str, reason: str) -> Iterator[Case]:
    """Ends by printing the grade as it then stands."""
    from grader.gradebook.decisions import Case
    from grader.gradebook.history import summary
    from grader.gradebook.times import show_time
    from grader.text import one_line

    course = context.staff_course
    problem_set = course.problem_set(name)
    with context.open_gradebook() as book:
        case = Case(book, problem_set, student, reason)
        yield case
        grade = case.grade
    extended = grade.decisions.extension and grade.deadline
    due = f"; due {show_time(extended, course)}" if extended else ""
    click.echo(one_line(f"{case.student}, {summary(grade)}{due}"))


def _one_of(usage: str, *given: bool) -> None:
    if sum(given) != 1:
        raise click.UsageError(f"Give one of {usage}.")


@click.command()
@set_argument
@click.argument("student")
@click.option("--days", type=float, help="After the set's deadline, wherever that moves.")
@click.option("--until", metavar="TIME", help="Such as 2027-03-05 or 2027-03-05T17:00.")
@_reason_option
@_undo_option
@click.pass_obj
def extend(
    context: Context,
    name: str,
    student: str,
    days: float | None,
    until: str | None,
    reason: str,
    undo: bool,
) -> None:
    """Give a student a later deadline."""
    _one_of("--days, --until and --undo", days is not None, until is not None, undo)
    with _case(context, name, student, reason) as case:
        case.extend(days, until)


@click.command()
@set_argument
@click.argument("student")
@_reason_option
@_undo_option
@click.pass_obj
def excuse(context: Context, name: str, student: str, reason: str, undo: bool) -> None:
    """Excuse a student from a problem set."""
    with _case(context, name, student, reason) as case:
        case.excuse(not undo)


@click.command()
@set_argument
@click.argument("student")
@click.argument("points", type=float, required=False)
@click.option(
    "--exercise", "--question", "item", default="", metavar="NAME", help="Only this part."
)
@_reason_option
@_undo_option
@click.pass_obj
def override(
    context: Context,
    name: str,
    student: str,
    points: float | None,
    item: str,
    reason: str,
    undo: bool,
) -> None:
    """Set a student's points, with a reason.

    An override outlasts regrades and resubmissions. One of the total takes no late penalty.
    """
    _one_of("POINTS and --undo", points is not None, undo)
    with _case(context, name, student, reason) as case:
        case.override(item, points)


@click.command("handed-in")
@set_argument
@click.argument("student")
@click.argument("time", required=False)
@click.option("--attempt", type=int, help="Its number in `grade history`.  [default: the newest]")
@_reason_option
@_undo_option
@click.pass_obj
def handed_in(
    context: Context,
    name: str,
    student: str,
    time: str | None,
    attempt: int | None,
    reason: str,
    undo: bool,
) -> None:
    """Say when a student's work really came in."""
    _one_of("TIME and --undo", time is not None, undo)
    with _case(context, name, student, reason) as case:
        case.set_time(time, attempt)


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
    from grader.text import counted

    course = context.staff_course
    with context.open_gradebook() as book:
        count = decisions.discard(book, course.problem_set(name), attempts, reason, undo)
    click.echo(f"{'Restored' if undo else 'Discarded'} {counted(count, 'attempt')}.")
