"""For a learner with no class: `grade learn`, `progress`, `verdict` and `answer`."""

import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import click

from grader.cli.context import FOLDER, Context, optional_set_argument
from grader.cli.terminal import print_block, print_result, print_table, warn
from grader.errors import UserError


@click.command()
@optional_set_argument
@click.option("--folder", type=FOLDER, help="Where your work goes.  [default: my-work]")
@click.option("--open/--no-open", "show", default=True, help="Open the lesson in JupyterLab.")
@click.pass_obj
def learn(context: Context, name: str | None, folder: Path | None, show: bool) -> None:
    """Study the course alone: make your own folder, and open the next lesson."""
    from grader.course import load_course
    from grader.student import learning, state

    course = context.course
    if path := state.staff_course_path(course):
        course, folder = load_course(path), folder or course.root.parent
    else:
        course = context.staff_course
    wanted = course.problem_set(name) if name else None
    home = (folder or course.root / learning.FOLDER).absolute()
    fresh = set()
    for problem_set in course.sets.values():
        if learning.prepare(course, problem_set, home, refresh=False):
            fresh.add(problem_set.name)
            click.echo(f"Made {home / problem_set.name}")
    unfinished = [it for it in _print_progress(home) if it in course.sets]
    wanted = wanted or course.sets[unfinished[0] if unfinished else next(iter(course.sets))]
    if wanted.name not in fresh and (done := learning.prepare(course, wanted, home, refresh=True)):
        for line in (*done.news, *done.warnings):
            warn(line)
    first = wanted.notebook_file if wanted.gets_notebook else (*wanted.notebooks, "README.md")[0]
    lesson = home / wanted.name / first
    click.echo(f"\nYour lesson is {lesson}")
    if not show:
        return
    if not find_spec("jupyterlab"):
        raise UserError("JupyterLab is not installed: pip install jupyterlab. Or use any editor.")
    click.echo("It opens in your browser. Leave this window open while you work; Ctrl-C ends it.")
    command = [
        sys.executable,
        "-P",
        "-m",
        "jupyterlab",
        "-y",
        f"--notebook-dir={home}",
        str(lesson),
    ]
    process = subprocess.Popen(command, cwd=home)
    while process.returncode is None:
        with suppress(KeyboardInterrupt):  # JupyterLab gets it too, and then ends its kernels.
            process.wait()
    raise SystemExit(process.returncode)


@click.command()
@click.pass_obj
def progress(context: Context) -> None:
    """Show how far you are in each set whose folder lies beside this one."""
    from grader.student import learning

    here = Path.cwd()
    if not any(here.glob("*/.release")):
        root = context.course.root
        here = root.parent if context.course.student_copy else root / learning.FOLDER
    if not any(learning.released_sets(here)):
        raise UserError(f"{here} holds no problem set. To begin: grade learn")
    unfinished = _print_progress(here)
    click.echo(
        f"\nNext: {unfinished[0]}" if unfinished else "\nYou have done the core of every set."
    )


def _print_progress(home: Path) -> list[str]:
    """Returns the sets that are not finished."""
    from grader.student import learning

    found, rows = list(learning.progress(home)), []
    for ours, done, verdict in found:
        shares = [
            f"{len(done.intersection(names))}/{len(names)}" if names else "-"
            for names in (ours.core, ours.exercises, ours.written)
        ]
        hours = f"{ours.hours:g}" if ours.hours else "-"
        rows.append([ours.name, ours.title, hours, *shares, verdict or "-"])
    print_table(["set", "title", "hours", "core", "exercises", "written", "last verdict"], rows)
    return [it.problem_set.name for it in found if not it.finished]


@click.command()
@click.pass_obj
def verdict(context: Context) -> None:
    """Run the hidden checks on your saved work, when you study alone."""
    from grader.student import learning

    print_result(learning.verdict(context.course))
    click.echo("For a model answer: grade answer NAME")


@click.command()
@click.argument("name")
@click.pass_obj
def answer(context: Context, name: str) -> None:
    """Show a model answer, after you have asked for the verdict."""
    from grader.student import learning

    print_block(learning.model_answer(context.course, name), 0)
