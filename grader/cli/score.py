"""`grade score`."""

from pathlib import Path

import click

from grader.cli.context import (
    Context,
    json_option,
    no_sandbox_option,
    set_argument,
)


@click.command()
@set_argument
@click.argument("path", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@json_option
@no_sandbox_option
@click.pass_obj
def score(context: Context, name: str, path: Path, as_json: bool, no_sandbox: bool) -> None:
    """Run the hidden suites on one submission, storing nothing."""
    from grader.cli.terminal import print_json, print_result
    from grader.intake.selection import Intake
    from grader.judge.job import Job
    from grader.judge.pool import grade_one

    course = context.staff_course
    problem_set = course.problem_set(name)
    private = context.state, path
    job = Job(course, problem_set, sandbox=not no_sandbox, private=private, explain=True)
    result = grade_one(job, Intake(course, problem_set).read(path))
    if as_json:
        print_json(result.to_json())
    else:
        print_result(result)
    if result.faulty:
        raise click.ClickException("The grader failed, so this is no grade. See the notes.")
