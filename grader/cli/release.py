"""`grade release` and `grade update`."""

from pathlib import Path

import click

from grader.cli.context import Context, optional_set_argument
from grader.cli.terminal import print_block, warn


@click.command()
@optional_set_argument
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder to write, or a name that ends in .zip. Work that is in it is kept.",
)
@click.option("--nbgrader", is_flag=True, help="Write DIR/source/SET and DIR/release/SET.")
@click.pass_obj
def release(context: Context, name: str | None, out: Path, nbgrader: bool) -> None:
    """Write the students' folder for a problem set, unless it would leak a secret."""
    course = context.staff_course
    problem_set = course.problem_set(name)

    from grader.course.stubs import stale
    from grader.release.folder import publish

    done = publish(course, problem_set, out, nbgrader)
    _report(done.news, done.warnings)
    where = out / "release" / problem_set.name if nbgrader else out
    click.echo(f"Released {problem_set.name} to {where}. The search for secrets found none.")
    if nbgrader:
        click.echo(f"{out / 'source' / problem_set.name} holds the solutions: keep it to staff.")
    if outdated := stale(course, problem_set):
        warn(f"The release is newer than {', '.join(outdated)}. Run `grade stubs`.")


@click.command()
@click.argument(
    "source",
    metavar="[NEW_FOLDER_OR_ZIP]",
    required=False,
    type=click.Path(exists=True, path_type=Path),
)
@click.pass_obj
def update(context: Context, source: Path | None) -> None:
    """Take a corrected release into this folder, keeping your answers.

    With no argument, make the last update again in a file that an editor has saved over it.
    """
    from grader.release.update import update_from

    done = update_from(source, context.course.root)
    _report(done.news, done.warnings)
    if not (done.news or done.warnings):
        advice = "" if source else " To take in a newer release, name its folder or zip."
        click.echo(f"This folder is up to date.{advice}")


def _report(news: list[str], warnings: list[str]) -> None:
    for line in news:
        print_block(line, 0)
    for line in warnings:
        warn(line)
