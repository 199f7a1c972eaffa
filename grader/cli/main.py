"""The root of the `grade` command."""

import atexit
import gc
import io
import os
import sys
from pathlib import Path
from typing import Any

import click

from grader.cli import authoring, autograde, ci, gradebook, learn, reports, score, student
from grader.cli import gradebook_changes as changes
from grader.cli.context import FOLDER, Context
from grader.errors import UserError
from grader.text import printable

# What an optional import belongs to, where it is not the `staff` extra.
_EXTRAS = {"distributed": "dask", "dask": "dask", "matplotlib": "plots"}
_BY_READER: dict[str, list[click.Command]] = {
    "Students": [
        *(student.check, student.hint, student.pictures, student.reuse, student.submit),
        *(student.status, student.update),
    ],
    "Studying alone": [learn.learn, learn.progress, learn.verdict, learn.answer],
    "Running a term": [
        *(authoring.release, authoring.exchange, gradebook.roster, gradebook.teams),
        *(gradebook.collect, autograde.autograde, score.score, reports.mark, reports.feedback),
        *(reports.report, reports.similar, gradebook.export, gradebook.return_, gradebook.rename),
        *(gradebook.new_term, ci.ci),
    ],
    "Decisions about one student": [
        *(gradebook.history, gradebook.assign, changes.extend, changes.excuse, changes.override),
        *(changes.handed_in, changes.discard, changes.accept),
    ],
    "Writing a course": [
        authoring.init,
        authoring.add,
        authoring.import_,
        authoring.stubs,
        authoring.verify,
    ],
}


class _Grade(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for reader, commands in _BY_READER.items():
            with formatter.section(reader):
                formatter.write_dl(
                    [(f"{it.name:9}", it.get_short_help_str(200)) for it in commands]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(printable(str(error))) from None
        except ModuleNotFoundError as error:
            extra = _EXTRAS.get(error.name or "", "staff")
            raise click.ClickException(
                f"This command needs `{error.name}`, which is not installed. Install the grader "
                f"again with its `{extra}` extra: pip install 'PATH_OR_WHEEL[{extra}]'"
            ) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f": {error.filename}" if error.filename else ""
            raise click.ClickException(printable(f"{error.strerror or error}{where}")) from None


@click.group(cls=_Grade, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--course", type=FOLDER, help="The course.  [default: nearest course.toml above]")
@click.option("--state", type=FOLDER, help="Stored data.  [default: .grade in the course]")
@click.version_option(package_name="bellman-grader")
@click.pass_context
def main(ctx: click.Context, course: Path | None, state: Path | None) -> None:
    """Check, hand in and grade Python problem sets."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows a pipe or file gets a code page, which lacks most of the world's letters.
            utf8 = os.name == "nt" and "PYTHONIOENCODING" not in os.environ
            stream.reconfigure(encoding="utf-8" if utf8 else None, errors="backslashreplace")
    atexit.register(gc.freeze)  # Or Python searches all its memory for garbage as it exits.
    ctx.obj = Context(course, state)


for _commands in _BY_READER.values():
    for _command in _commands:
        main.add_command(_command)
