"""`grade init`, `grade add` and `grade stubs`."""

import os
from pathlib import Path

import click

from grader.cli.context import FOLDER, Context, optional_set_argument


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
def init(folder: Path) -> None:
    """Start a course in DIR, with one working problem set. Nothing is overwritten."""
    import shlex

    from grader.authoring.init import create
    from grader.text import printable

    kept = create(folder)
    click.echo(printable(f"Made a course in {folder}. It holds solutions: keep it private."))
    for name in kept:
        click.echo(f"Kept your own {name}.")
    click.echo(printable(f"Next:\n  cd {shlex.quote(str(folder))}"))
    click.echo("  grade verify\n  grade add ps1 NAME_OF_A_FUNCTION")


@click.command()
@click.argument("set_name", metavar="SET")
@click.argument("exercise")
@click.option("--points", type=float, default=1, metavar="N", help="Its worth.  [default: 1]")
@click.option("--module", metavar="M", help="Its file in solutions/.  [default: the set's own]")
@click.option("--class", "as_class", is_flag=True, help="Start a class, not a function.")
@click.pass_obj
def add(
    context: Context,
    set_name: str,
    exercise: str,
    points: float,
    module: str | None,
    as_class: bool,
) -> None:
    """Add the skeleton of an exercise, and its set if that is new."""
    from grader.authoring import add as adding

    course = context.staff_course
    gaps = adding.add(course, set_name, exercise, points, module, as_class)
    where = set_name if set_name in course.sets else f"the new set {set_name}"
    click.echo(f"Added `{exercise}` to {where}. Fill in:")
    for gap in gaps:
        click.echo(f"  {gap.what:<16}{os.path.relpath(gap.path)}:{gap.line}")
    click.echo(f"Then run:\n  grade stubs {set_name}\n  grade verify {set_name}")


@click.command()
@optional_set_argument
@click.pass_obj
def stubs(context: Context, name: str | None) -> None:
    """Regenerate the stubs in exercises/ from solutions/."""
    from grader.course.stubs import write

    course = context.staff_course
    changed = [file for problem_set in context.sets(name) for file in write(course, problem_set)]
    click.echo("\n".join(f"Wrote exercises/{file}" for file in changed) or "The stubs are current.")
