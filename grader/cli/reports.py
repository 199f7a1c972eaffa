"""`grade mark`, `grade feedback`, `grade report` and `grade similar`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from grader.cli.context import FILE, FOLDER, Context, jobs_option, no_sandbox_option, set_argument
from grader.cli.terminal import print_table, progress, warn
from grader.errors import UserError
from grader.text import counted

if TYPE_CHECKING:
    from grader.course import ProblemSet
    from grader.gradebook import Grade, Gradebook

_LISTED = 10
_out_file_option = click.option(
    "--out",
    type=FILE,
    help="The page to write.  [default: in reports/ in the state folder]",
)
no_causes_option = click.option(
    "--no-causes", is_flag=True, help="Do not run wrong answers again to find their causes."
)


@contextmanager
def _opened(context: Context, name: str) -> Iterator[tuple[Gradebook, ProblemSet]]:
    problem_set = context.staff_course.problem_set(name)
    with context.open_gradebook() as book:
        if not book.submitters(problem_set):
            raise click.ClickException(
                f"Nothing has been collected for {name}. Run `grade collect {name} SOURCE` or "
                f"`grade autograde {name} DIR` first."
            )
        yield book, problem_set


def class_grades(
    book: Gradebook, problem_set: ProblemSet, no_causes: bool, no_sandbox: bool, jobs: int | None
) -> list[Grade]:
    """With their causes. If those cannot be looked for, the pages are still worth having."""
    grades = list(book.class_grades(problem_set))
    if no_causes:
        return grades
    from grader.reports.causes import explained

    with ExitStack() as stack:
        bars: list[Callable[[int], None]] = []

        def advance(_: int, total: int) -> None:
            if not bars:
                bars.append(stack.enter_context(progress("Finding causes", total)))
            bars[0](1)

        try:
            return explained(book, problem_set, grades, not no_sandbox, jobs, advance)
        except UserError as error:
            warn(f"The causes of wrong answers are left out. {error}")
            return grades


def _write(path: Path, page: str) -> None:
    from grader.reports.pages import save

    save(path, page)
    click.echo(f"Wrote {click.format_filename(path)}")


def _first(students: list[str]) -> str:
    return ", ".join(students[:3] + ["..."] * (len(students) > 3))


@click.command()
@set_argument
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="[default: as last time, or any free one]",
)
@click.pass_obj
def mark(context: Context, name: str, port: int) -> None:
    """Mark written answers in your browser."""
    from grader.reports.marking.queue import MarkingQueue
    from grader.reports.marking.server import serve

    def announce(address: str) -> None:
        click.echo(f"Open {address}\nMarks are saved as you go. Press Ctrl-C to stop.")

    with _opened(context, name) as (book, problem_set):
        serve(MarkingQueue(book, problem_set), port, announce)


@click.command()
@set_argument
@click.option(
    "--out",
    type=FOLDER,
    help="The folder to write.  [default: feedback/SET in the state folder]",
)
@no_causes_option
@jobs_option
@no_sandbox_option
@click.pass_obj
def feedback(context: Context, /, name: str, out: Path | None, **causes: Any) -> None:
    """Write a page of feedback for each student."""
    from grader.gradebook.people import unmatched
    from grader.reports.feedback import write_feedback

    with _opened(context, name) as (book, problem_set):
        folder = out or context.state / "feedback" / name
        grades = class_grades(book, problem_set, **causes)
        pages, unfinished = write_feedback(book, problem_set, folder, grades)
        strangers = {it.id for it in unmatched(book)}.intersection(book.submitters(problem_set))
    click.echo(f"Wrote {counted(pages, 'page')} in {click.format_filename(folder)}")
    for reason, count in unfinished.most_common():
        warn(f"No final grade on {counted(count, 'page')}: {reason}.")
    if strangers:
        warn(f"No page for {_first(sorted(strangers))}: not on the roster. See `grade assign`.")


@click.command()
@set_argument
@_out_file_option
@no_causes_option
@jobs_option
@no_sandbox_option
@click.pass_obj
def report(context: Context, /, name: str, out: Path | None, **causes: Any) -> None:
    """Write a page on how the class did, and what to reteach."""
    from grader.reports.overview import report_page

    with _opened(context, name) as (book, problem_set):
        page = report_page(book, problem_set, class_grades(book, problem_set, **causes))
    _write(out or context.state / "reports" / f"{name}.html", page)


@click.command()
@set_argument
@_out_file_option
@click.pass_obj
def similar(context: Context, name: str, out: Path | None) -> None:
    """Rank submissions by shared structure. No grade changes."""
    from grader.reports.similarity.page import Comparison

    with _opened(context, name) as (book, problem_set):
        comparison = Comparison(book, problem_set)
        page = comparison.page()
    rows = [
        (rank, len(it.students), f"{int(100 * it.share + 1e-9)}%", it.strength, _first(it.students))
        for rank, it in enumerate(comparison.rings[:_LISTED], 1)
    ]
    if rows:
        print_table(("rank", "size", "shared", "evidence", "students"), rows)
    else:
        click.echo("No two submissions agree more than chance explains.")
    if len(comparison.rings) > _LISTED:
        click.echo(f"The page lists all {len(comparison.rings)} groups.")
    _write(out or context.state / "reports" / f"{name}-similar.html", page)
