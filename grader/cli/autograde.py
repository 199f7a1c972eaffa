"""`grade autograde`."""

from functools import partial
from pathlib import Path

import click

from grader.cli.context import (
    Context,
    jobs_option,
    json_option,
    no_sandbox_option,
    set_argument,
)


@click.command()
@set_argument
@click.argument(
    "folder", metavar="[DIR]", required=False, type=click.Path(exists=True, path_type=Path)
)
@jobs_option
@json_option
@no_sandbox_option
@click.option("--force", is_flag=True, help="Grade again even where nothing has changed.")
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
@click.pass_obj
def autograde(
    context: Context,
    name: str,
    folder: Path | None,
    jobs: int | None,
    as_json: bool,
    no_sandbox: bool,
    force: bool,
    scheduler: str | None,
) -> None:
    """Grade a class, and keep the results in the gradebook.

    Each folder, zip, .py or .ipynb in DIR is one student, named by it. DIR may also be a Canvas or
    Moodle download. Without DIR, what was collected is graded. Only what has changed is run again.
    """
    from contextlib import nullcontext

    from grader.cli.gradebook_output import print_notices, print_run, progress
    from grader.cli.terminal import warn
    from grader.errors import UserError
    from grader.gradebook.autograde import Autograder, Engine
    from grader.gradebook.notices import roll_call
    from grader.gradebook.sources import Request, open_source

    engine: Engine | None = None
    if scheduler:
        from grader.judge.cluster import grade_on_cluster

        engine = partial(grade_on_cluster, scheduler)
    problem_set = context.staff_course.problem_set(name)
    with context.open_gradebook() as book:
        run = Autograder(book, problem_set, not no_sandbox, (folder,) if folder else (), force)
        request = Request(book, problem_set, warn, commits=False)
        with open_source(folder, request) if folder else nullcontext() as source:
            count = source.size if source else len(book.submitters(problem_set))
            if not count:
                raise UserError(
                    f"{folder} holds no submission. Each student's work is one entry of it."
                    if folder
                    else f"Nothing was collected for {name}. Give DIR, or run `grade collect`."
                )
            with progress(f"Grading {name}", count) as advance:
                run.grade(source.handins if source else None, jobs, engine, advance)
        faults = print_run(run, problem_set, as_json)
        if problem_set.due or book.has_roster:
            print_notices(roll_call(book, problem_set))
    if no_sandbox:
        warn("Unconfined: student code ran with no sandbox, and could do all that you can.")
    if faults:
        raise click.ClickException(
            f"The grader failed on {faults} of them, and those have no grade. "
            f"`grade verify {name}` shows what is wrong with a suite."
        )
