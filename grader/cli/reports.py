"""`grade mark`, `grade feedback`, `grade report` and `grade similar`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli.context import FILE, FOLDER, Context, set_argument

if TYPE_CHECKING:
    from grader.course import ProblemSet
    from grader.gradebook import Gradebook

_LISTED = 10
_out_file_option = click.option(
    "--out",
    type=FILE,
    help="The page to write.  [default: in reports/ in the state folder]",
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


def _write(path: Path, page: str) -> None:
    from grader.reports.pages import save

    save(path, page)
    click.echo(f"Wrote {click.format_filename(path)}")


@click.command()
@set_argument
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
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
@click.pass_obj
def feedback(context: Context, name: str, out: Path | None) -> None:
    """Write a page of feedback for each student."""
    from grader.cli.terminal import warn
    from grader.reports.feedback import write_feedback
    from grader.text import counted

    with _opened(context, name) as (book, problem_set):
        folder = out or context.state / "feedback" / name
        pages, unfinished = write_feedback(book, problem_set, folder)
    click.echo(f"Wrote {counted(pages, 'page')} in {click.format_filename(folder)}")
    for reason, count in unfinished.most_common():
        warn(f"No final grade on {counted(count, 'page')}: {reason}.")


@click.command()
@set_argument
@_out_file_option
@click.pass_obj
def report(context: Context, name: str, out: Path | None) -> None:
    """Write a page on how the class did, and what to reteach."""
    from grader.reports.overview import report_page

    with _opened(context, name) as (book, problem_set):
        _write(out or context.state / "reports" / f"{name}.html", report_page(book, problem_set))


@click.command()
@set_argument
@_out_file_option
@click.pass_obj
def similar(context: Context, name: str, out: Path | None) -> None:
    """Rank submissions by shared structure. No grade changes."""
    from grader.cli.terminal import print_table
    from grader.reports.similarity.page import Comparison

    with _opened(context, name) as (book, problem_set):
        comparison = Comparison(book, problem_set)
        page = comparison.page()
    rows = [
        (rank, it.pairs[0].left, it.pairs[0].right, f"{it.pairs[0].share:.0%}")
        + (it.pairs[0].strength, len(it.students))
        for rank, it in enumerate(comparison.clusters[:_LISTED], 1)
    ]
    if rows:
        print_table(("rank", "student", "student", "shared", "evidence", "in the group"), rows)
    else:
        click.echo("No two submissions agree more than chance explains.")
    if len(comparison.clusters) > _LISTED:
        click.echo(f"The page lists all {len(comparison.clusters)} groups.")
    _write(out or context.state / "reports" / f"{name}-similar.html", page)
