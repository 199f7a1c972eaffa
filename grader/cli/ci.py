"""`grade ci`: the commands that workflows and autograder bundles call, and that write those."""

from __future__ import annotations

import os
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
from grader.cli.terminal import print_block, print_result, warn
from grader.errors import UserError
from grader.results import Result, tidy
from grader.text import printable

if TYPE_CHECKING:
    from grader.gradebook import Gradebook
    from grader.integrations.github.pushes import Findings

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
    from grader.integrations.github.actions import annotate, commands_suspended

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
    print_result(result)
    if result.faulty:
        raise UserError("The grader failed, so there is no score. Tell the course's staff.")


@contextmanager
def _staff_step(context: Context, title: str) -> Iterator[tuple[Gradebook, Findings]]:
    """Ends by telling what was found, in the log and the job's summary. A failure fails it."""
    from grader.integrations.github.actions import add_summary, sections
    from grader.integrations.github.pushes import Findings

    with _log(), context.open_gradebook() as book:
        yield book, (findings := Findings())
        texts = [(title, "\n".join(findings.done)), *findings.texts()]
        add_summary(sections(texts))
        for heading, text in texts:
            if text:
                click.secho(heading, bold=True)
                print_block(text, 2)
        if findings.failures.groups:
            raise UserError("Part of this failed, as listed. The rest is done; run it again.")


@ci.command()
@optional_set_argument
@no_sandbox_option
@click.pass_obj
def check(context: Context, name: str | None, no_sandbox: bool) -> None:
    """Run the public checks, and report them to GitHub Actions.

    Exits 0 whatever the points, unless the grader failed.
    """
    from grader.integrations.github import actions

    with _log():
        course = context.course
        result = actions.check_checkout(
            course, course.problem_set(name), course.root, not no_sandbox
        )
        actions.add_summary(actions.public_summary(result))
        actions.set_outputs(actions.reporter_outputs(result))
        _show(result)
    actions.annotate_lines(result)


@ci.command()
@click.argument("results", type=click.File("rb"), default="-")
def junit(results: BinaryIO) -> None:
    """Print as JUnit XML what another command printed with --json."""
    from grader.integrations.junit import junit_xml

    click.echo(junit_xml(results), nl=False)


@ci.command()
@click.pass_obj
def workflow(context: Context) -> None:
    """Write the staff workflow, and the engine that it installs, into .github/."""
    from grader.integrations.github.scaffold import write_staff_files

    for path in write_staff_files(context.staff_course.root):
        click.echo(f"Wrote {path}")


@ci.command()
@click.pass_obj
def sync(context: Context) -> None:
    """Merge this gradebook with the one in the course's private repository."""
    from grader.integrations.github import sync as syncing
    from grader.integrations.github.client import GitHub

    with _log():
        saved = syncing.sync(context.staff_course, context.state, GitHub.from_environment())
        news = "What was new here is saved" if saved else "There was nothing new to save"
        click.echo(f"The gradebook is up to date. {news} on the branch `{syncing.BRANCH}`.")


@ci.command()
@optional_set_argument
@click.pass_obj
def collect(context: Context, name: str | None) -> None:
    """Fetch the roster's repositories, timed by GitHub's record of pushes."""
    from grader.integrations.github.staff import collect_sets

    with _staff_step(context, "Collected") as (book, findings):
        collect_sets(book, context.sets(name), findings)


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
    from grader.integrations.github.staff import grade_sets

    with _staff_step(context, "Graded") as (book, findings):
        grade_sets(book, context.sets(name), out, findings, not no_sandbox, jobs)


@ci.command("return")
@optional_set_argument
@click.option("--early", is_flag=True, help="Also to those whose deadline has not passed.")
@click.pass_obj
def return_(context: Context, name: str | None, early: bool) -> None:
    """Push each student's feedback to a branch of their repository."""
    from grader.integrations.github.staff import return_feedback

    with _staff_step(context, "Returned") as (book, findings):
        return_feedback(book, book.course.problem_set(name), findings, early)


@ci.command()
@optional_set_argument
@click.option("--out", type=FOLDER, required=True, help="CLASSROOM/autograders/ASSIGNMENT")
@click.pass_obj
def classroom50(context: Context, name: str | None, out: Path) -> None:
    """Write a Classroom 50 autograder, with the public checks only."""
    from grader.integrations.classroom50 import write_bundle

    write_bundle(context.staff_course, context.staff_course.problem_set(name), out)
    click.echo(f"Wrote {out}. It holds only what the release does. Commit all of it.")


@ci.command("classroom50-run", hidden=True)
@click.pass_obj
def classroom50_run(context: Context) -> None:
    from grader.integrations.classroom50 import write_result
    from grader.integrations.github.actions import annotate_lines, check_checkout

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
    from grader.integrations.gradescope import CONTAINER_MB, GRADER_MB, autograder_zip
    from grader.saving import replacing

    course = context.staff_course
    problem_set = course.problem_set(name)
    with replacing(out, mode=0o600) as draft:
        draft.write_bytes(autograder_zip(course, problem_set, visibility))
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
    from grader.integrations.gradescope import run

    _show(run(context.staff_course, context.staff_course.problem_set(name), root, visibility))
