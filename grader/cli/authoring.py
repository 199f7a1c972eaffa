"""`grade init`, `grade add`, `grade import` and `grade stubs`."""

import os
from pathlib import Path
from typing import Any, Literal

import click

from grader.cli.context import FOLDER, Context, optional_set_argument

_EXISTING = click.Path(exists=True, path_type=Path)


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
@click.option(
    "--kind",
    type=click.Choice("function class variable script text code plot".split()),
    default="function",
    help="The last three are questions that staff mark by hand.  [default: function]",
)
@click.option("--class", "as_class", is_flag=True, help="Short for --kind class.")
@click.pass_obj
def add(
    context: Context,
    set_name: str,
    exercise: str,
    points: float,
    module: str | None,
    kind: Any,
    as_class: bool,
) -> None:
    """Add the skeleton of an exercise or a question, and its set if that is new."""
    from grader.authoring import add as adding

    course = context.staff_course
    gaps = adding.add(course, set_name, exercise, points, module, "class" if as_class else kind)
    where = set_name if set_name in course.sets else f"the new set {set_name}"
    click.echo(f"Added `{exercise}` to {where}. Fill in:")
    for gap in gaps:
        click.echo(f"  {gap.what:<16}{os.path.relpath(gap.path)}:{gap.line}")
    click.echo(f"Then run:\n  grade stubs {set_name}\n  grade verify {set_name}")


@click.command("import")
@click.argument("set_name", metavar="SET")
@click.option("--solution", type=_EXISTING, metavar="DIR", help="The model answer.")
@click.option("--starter", type=_EXISTING, metavar="DIR", help="What students start from.")
@click.option(
    "--tests", type=_EXISTING, multiple=True, help="A test file or folder. It may be repeated."
)
@click.option(
    "--public/--hidden",
    default=None,
    help="Whether students get the tests.  [default: those that the starter has]",
)
@click.option(
    "--group",
    type=click.Choice(["test", "class", "file"]),
    help="What makes one exercise. Each test is worth a point.  [default: test]",
)
@click.option(
    "--pair",
    multiple=True,
    metavar="OLD=NEW",
    help="The solution's file OLD answers the starter's file NEW.",
)
@click.option("--nbgrader", type=_EXISTING, metavar="DIR", help="An nbgrader source/SET folder.")
@click.option("--replace", is_flag=True, help="Import SET again. Its old files are kept aside.")
@click.pass_obj
def import_(
    context: Context,
    set_name: str,
    solution: Path | None,
    starter: Path | None,
    tests: tuple[Path, ...],
    public: bool | None,
    group: Literal["test", "class", "file"] | None,
    pair: tuple[str, ...],
    nbgrader: Path | None,
    replace: bool,
) -> None:
    """Make a set from your pytest, unittest or nbgrader files, as they are."""
    from grader.authoring.importing import Draft, import_set
    from grader.cli.terminal import print_block
    from grader.course import load_course
    from grader.text import counted

    of_tests = solution or starter or tests or group or pair or public is not None
    if bool(nbgrader) == bool(of_tests) or not (nbgrader or solution and starter and tests):
        raise click.UsageError("Give --solution, --starter and --tests, or else only --nbgrader.")
    if not all("=" in it for it in pair):
        raise click.UsageError("Write --pair as SOLUTION_FILE=STARTER_FILE.")

    def read() -> Draft:
        if nbgrader:
            from grader.authoring.from_nbgrader import from_nbgrader

            return from_nbgrader(set_name, nbgrader)
        from grader.authoring.from_tests import from_tests

        assert solution and starter
        pairs = dict(it.split("=", 1) for it in pair)
        return from_tests(
            set_name, solution, starter, tests, public=public, group=group or "test", pairs=pairs
        )

    draft = import_set(context.course_root, set_name, read, replace)
    made = load_course(context.course_root).sets[set_name]
    said = f"{counted(len(made.exercises), 'exercise')}, worth {made.code_points:g}"
    if made.written:
        points = made.written_points
        said += f", and {counted(len(made.written), 'question')} to mark by hand, worth {points:g}"
    click.echo(f"Imported {set_name}: {said}. The points are in course.toml.")
    for heading, lines in (("", draft.choices), ("Not carried over:\n", draft.losses)):
        click.echo(heading if lines else "", nl=False)
        for line in lines:
            print_block(f"- {line}", 2)
    click.echo(
        f"Next:\n  grade verify {set_name}\n  grade release {set_name} --out dist/{set_name}"
    )


@click.command()
@optional_set_argument
@click.pass_obj
def stubs(context: Context, name: str | None) -> None:
    """Regenerate the stubs in exercises/ from solutions/."""
    from grader.course.stubs import write

    course = context.staff_course
    changed = [file for problem_set in context.sets(name) for file in write(course, problem_set)]
    click.echo("\n".join(f"Wrote {file}" for file in changed) or "The stubs are current.")
