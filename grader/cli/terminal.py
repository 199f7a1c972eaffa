"""Results and tables, for a terminal."""

import json
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from grader.results import ExerciseResult, Outcome, Result
from grader.text import one_line, printable

if TYPE_CHECKING:
    from grader.gradebook.ledger import Notices


def print_json(record: dict[str, Any]) -> None:
    click.echo(json.dumps(record))


def warn(text: str) -> None:
    click.secho(printable(text), fg="yellow", err=True)


@contextmanager
def progress(label: str, count: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    with click.progressbar(length=count, label=label, show_pos=True, file=sys.stderr) as bar:
        yield lambda steps: bar.update(min(steps, count - bar.pos))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Aligned columns. Cells may hold untrusted text."""
    cells = [[one_line(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(
            cell + " " * (room - _width(cell)) for cell, room in zip(row, widths, strict=True)
        )
        for row in cells
    ]
    click.secho(lines[0].rstrip(), bold=True)
    click.echo("".join(line.rstrip() + "\n" for line in lines[1:]), nl=False)


def status_line(exercise: ExerciseResult) -> str:
    words, colour, _ = exercise.outcome.look
    points = f"{exercise.score}/{exercise.max_score}"
    return f"  {click.style(words.ljust(6), fg=colour)} {points:>7}  {exercise.name}"


def print_block(text: str, indent: int = 4) -> None:
    click.echo(textwrap.indent(printable(text).rstrip(), " " * indent))


def print_wrapped(text: str) -> None:
    width = min(shutil.get_terminal_size().columns - 1, 100) if sys.stdout.isatty() else 10**6
    for line in printable(text).split("\n"):
        hang = " " * (len(line) - len(line.lstrip("0123456789. ")))
        click.echo(
            textwrap.fill(
                line, width, subsequent_indent=hang, break_on_hyphens=False, break_long_words=False
            )
        )


def print_notices(notices: "Notices", err: bool = True) -> None:
    for cause, students in notices.groups.items():
        click.secho(one_line(cause) + (":" if students else ""), fg="yellow", err=err)
        if students:
            print_hanging(", ".join(students), "  ", err)


def print_hanging(text: str, hanging: str, err: bool) -> None:
    lines = textwrap.wrap(
        one_line(text), 100, initial_indent="  ", subsequent_indent=hanging, break_on_hyphens=False
    )
    click.echo("\n".join(lines), err=err)


def print_news(news: Sequence[str], warnings: Sequence[str]) -> None:
    for line in news:
        print_block(line, 0)
    for line in warnings:
        warn(line)


def print_result(result: Result) -> None:
    """Every exercise, with the feedback on those that did not pass."""
    for exercise in result.exercises:
        click.echo(status_line(exercise))
        if exercise.feedback and exercise.outcome is not Outcome.NOT_IMPLEMENTED:
            print_block(exercise.feedback, 18)
    for note in dict.fromkeys((*result.notes, *result.attention)):
        print_block(f"Note: {note}", 2)
    total = "not graded" if result.faulty else f"{result.score}/{result.max_score}"
    click.secho(f"{result.assignment}: {total}", bold=True)
