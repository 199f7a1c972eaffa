"""The root of the `grade` command."""

import io
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from grader.cli.context import Context
from grader.errors import UserError
from grader.text import printable

# What an optional import belongs to, where it is not the `staff` extra.
_EXTRAS = {"distributed": "dask", "dask": "dask", "matplotlib": "plots"}


class _Grade(click.Group):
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


_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group(cls=_Grade, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--course", type=_FOLDER, help="The course.  [default: nearest course.toml above]")
@click.option("--state", type=_FOLDER, help="Stored data.  [default: .grade in the course]")
@click.version_option(package_name="bellman-grader")
@click.pass_context
def main(ctx: click.Context, course: Path | None, state: Path | None) -> None:
    """Check, hand in and grade Python problem sets."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    ctx.obj = Context(course, state)


for _path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
    if _path.stem != "main":
        for _command in getattr(import_module(f"grader.cli.{_path.stem}"), "COMMANDS", ()):
            main.add_command(_command)
