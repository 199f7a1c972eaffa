"""`grade ci`: the commands that workflows and autograder bundles call, and that write those."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from grader.cli.context import (
    FILE,
    FOLDER,
    Context,
    jobs_option,
    no_sandbox_option,
    optional_set_argument,
    set_argument,
)

if TYPE_CHECKING:
    from grader.ci.repositories import Findings
    from grader.results import Result

_visibility_option = click.option(
    "--visibility",
    type=click.Choice(["after_published", "after_due_date", "visible", "hidden"]),
    default="after_published",
    show_default=True,
    help="When students see the hidden checks' points and feedback.",
)


@click.group()
def ci() -> None:
    """Grade on GitHub Actions, Classroom 50, Gradescope or another CI."""


@contextmanager
def _log() -> Iterator[None]:
    """Print inside this whatever may quote a student. An error may, too."""
    from grader.ci.actions import annotate, commands_suspended
    from grader.errors import UserError
    from grader.text import printable

    with commands_suspended():
        try:
            yield
            return
        except (UserError, OSError) as error:
            message = printable(str(error))
            click.echo(f"Error: {message}", err=True)
    annotate("error", message)
    raise SystemExit(1)


def _show(result: Result) -> None:
    from grader.cli.terminal import print_result
    from grader.errors import UserError

    print_result(result)
    if result.faulty:
        raise UserError("The grader failed, so there is no score. Tell the course's staff.")


def _tell(title: str, lines: list[str], findings: Findings) -> None:
    """In the log and in the job's summary. Any failure fails the step."""
    from grader.ci.actions import add_summary
    from grader.ci.summary import sections
    from grader.cli.terminal import print_block
    from grader.errors import UserError

    texts = [(title, "\n".join(lines)), *findings.texts()]
    add_summary(sections(texts))
    for heading, text in texts:
        if text:
            click.secho(heading, bold=True)
            print_block(text, 2)
    if findings.failures.groups:
        raise UserError("Part of this failed, as listed. The rest is done; run it again to retry.")


@ci.command()
@optional_set_argument
@no_sandbox_option
@click.pass_obj
def check(context: Context, name: str | None, no_sandbox: bool) -> None:
    """Run the public checks, and report them to GitHub Actions.

    Exits 0 whatever the points, unless the grader failed.
    """
    from grader.ci import actions
    from grader.ci.public import check_checkout
    from grader.ci.reporter import reporter_outputs
    from grader.ci.summary import public_summary

    with _log():
        course = context.course
        result = check_checkout(course, course.problem_set(name), course.root, not no_sandbox)
        actions.add_summary(public_summary(result))
        actions.set_outputs(reporter_outputs(result))
        _show(result)
    actions.annotate_lines(result)


@ci.command()
@click.argument("results", type=click.File("rb"), default="-")
def junit(results: BinaryIO) -> None:
    """Print as JUnit XML what another command printed with --json."""
    from grader.ci.junit import junit_xml

    click.echo(junit_xml(results), nl=False)


@ci.command()
@click.pass_obj
def workflow(context: Context) -> None:
    """Write the staff workflow, and the engine that it installs, into .github/."""
    from grader.ci.scaffold import write_staff_files

    for path in write_staff_files(context.staff_course.root):
        click.echo(f"Wrote {path}")


@ci.command()
@click.pass_obj
def sync(context: Context) -> None:
    """Merge this gradebook with the one in the course's private repository."""
    from grader.ci import sync as syncing
    from grader.ci.github import GitHub

    with _log():
        saved = syncing.sync(context.staff_course.root, context.state, GitHub.from_environment())
        news = "What was new here is saved" if saved else "There was nothing new to save"
        click.echo(f"The gradebook is up to date. {news} on the branch `{syncing.BRANCH}`.")


@ci.command()
@optional_set_argument
@click.pass_obj
def collect(context: Context, name: str | None) -> None:
    """Fetch the roster's repositories, timed by GitHub's record of pushes."""
    from grader.ci.repositories import Findings
    from grader.ci.staff import collect_sets

    with _log(), context.open_gradebook() as book:
        findings = Findings()
        _tell("Collected", collect_sets(book, context.sets(name), findings), findings)


@ci.command()
@optional_set_argument
@click.option("--out", type=FOLDER, required=True, help="For grades.csv and the feedback pages.")
@jobs_option
@no_sandbox_option
@click.pass_obj
def autograde(
    context: Context, name: str | None, out: Path, jobs: int | None, no_sandbox: bool
) -> None:
    """Grade all that was collected, and write the grades and feedback."""
    from grader.ci.repositories import Findings
    from grader.ci.staff import grade_sets

    with _log(), context.open_gradebook() as book:
        findings, sets = Findings(), context.sets(name)
        _tell("Graded", grade_sets(book, sets, out, findings, not no_sandbox, jobs), findings)


@ci.command("return")
@optional_set_argument
@click.option("--early", is_flag=True, help="Also to those whose deadline has not passed.")
@click.pass_obj
def return_(context: Context, name: str | None, early: bool) -> None:
    """Push each student's feedback to a branch of their repository."""
    from grader.ci.github import GitHub
    from grader.ci.repositories import Findings
    from grader.ci.returning import BRANCH, return_feedback
    from grader.text import counted

    with _log(), context.open_gradebook() as book:
        findings, problem_set = Findings(), book.course.problem_set(name)
        sent = return_feedback(book, problem_set, GitHub.from_environment(), findings, early)
        line = f"{problem_set.name}: new feedback for {counted(sent, 'student')}, on `{BRANCH}`"
        _tell("Returned", [line], findings)


@ci.command()
@optional_set_argument
@click.option("--out", type=FOLDER, required=True, help="CLASSROOM/autograders/ASSIGNMENT")
@click.pass_obj
def classroom50(context: Context, name: str | None, out: Path) -> None:
    """Write a Classroom 50 autograder, with the public checks only."""
    from grader.ci.classroom50 import write_bundle

    write_bundle(context.staff_course, context.staff_course.problem_set(name), out)
    click.echo(f"Wrote {out}. It holds only what the release does. Commit all of it.")


@ci.command("classroom50-run", hidden=True)
@click.pass_obj
def classroom50_run(context: Context) -> None:
    import os

    from grader.ci.actions import annotate_lines
    from grader.ci.classroom50 import write_result
    from grader.ci.public import check_checkout

    with _log():
        result = check_checkout(context.course, context.course.problem_set(None), Path.cwd(), True)
        write_result(result, Path.cwd(), os.environ)
        _show(result)
    annotate_lines(result)


@ci.command()
@optional_set_argument
@click.option("--out", type=FILE, required=True, metavar="ZIP")
@_visibility_option
@click.pass_obj
def gradescope(context: Context, name: str | None, out: Path, visibility: str) -> None:
    """Write a Gradescope autograder, with the hidden suites."""
    from grader.ci.gradescope import CONTAINER_MB, GRADER_MB, autograder_zip
    from grader.cli.terminal import warn
    from grader.results import tidy
    from grader.saving import write_atomically

    course = context.staff_course
    problem_set = course.problem_set(name)
    write_atomically(out, autograder_zip(course, problem_set, visibility))
    points = tidy(problem_set.code_points)
    click.echo(f"Wrote {out}, for {points} autograder points. It holds solutions: keep it private.")
    if (needed := course.limits.memory_mb + GRADER_MB) > CONTAINER_MB:
        warn(f"With this `limits.memory_mb`, choose a container of at least {needed} MB.")


@ci.command("gradescope-run", hidden=True)
@set_argument
@click.argument("root", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@_visibility_option
@click.pass_obj
def gradescope_run(context: Context, name: str, root: Path, visibility: str) -> None:
    from grader.ci.gradescope import run

    _show(run(context.staff_course, context.staff_course.problem_set(name), root, visibility))
