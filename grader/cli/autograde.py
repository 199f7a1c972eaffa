"""`grade autograde`, and the table that it prints."""

from __future__ import annotations

import json
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from grader.cli.context import (
    Context,
    jobs_option,
    json_option,
    no_sandbox_option,
    plain_option,
    set_argument,
)
from grader.cli.terminal import print_hanging, print_notices, print_table, progress, warn
from grader.errors import UserError
from grader.results import tidy
from grader.text import counted, shorten

if TYPE_CHECKING:
    from grader.course import ProblemSet
    from grader.gradebook.autograde import Autograder, StudentScore
    from grader.gradebook.ledger import Notices

_TROUBLES_SHOWN = 3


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
@plain_option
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
    plain: bool,
) -> None:
    """Grade a class, and keep the results in the gradebook.

    Each folder, zip, .py or .ipynb in DIR is one student, named by it. DIR may also be an LMS's
    download. Without DIR, what was collected is graded. Only what has changed is run again.
    """
    from grader.gradebook.autograde import Autograder, Engine
    from grader.gradebook.ledger import roll_call
    from grader.integrations.sources import SourceRequest, open_source

    engine: Engine | None = None
    if scheduler:
        from grader.judge.cluster import grade_on_cluster

        engine = partial(grade_on_cluster, scheduler)
    problem_set = context.staff_course.problem_set(name)
    with context.open_gradebook() as book:
        run = Autograder(book, problem_set, not no_sandbox, (folder,) if folder else (), force)
        request = SourceRequest(book, problem_set, warn, plain=plain)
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
        faults = _print_run(run, problem_set, as_json)
        print_notices(roll_call(book, problem_set))
    if run.older:
        warn(
            f"{counted(len(run.older), 'result')} came from another version of `grade`, Python or "
            f"numpy, and still stand. To regrade and see what moves: grade autograde {name} --force"
        )
    if no_sandbox:
        warn("Unconfined: student code ran with no sandbox, and could do all that you can.")
    if faults:
        raise click.ClickException(
            f"The grader failed on {faults} of them, and those have no grade. "
            f"`grade verify {name}` shows what is wrong with a suite."
        )


def _print_run(run: Autograder, problem_set: ProblemSet, as_json: bool) -> int:
    """Returns how many students have no grade because the grader failed."""
    from grader.gradebook.ledger import Notices

    most = tidy(problem_set.code_points)
    rows, scores, faults = [], [], 0
    attention, changes = Notices(), Notices()
    for report in run.reports():
        _note_changes(report, changes)
        faults += report.score is None
        if as_json:
            sys.stdout.write(
                f'{{"student": {json.dumps(report.student)}, {report.stored.record[1:]}\n'
            )
            continue
        record = json.loads(report.stored.record)
        score = "FAULT" if report.score is None else f"{report.score}/{most}"
        rows.append((report.student, score, _in_brief(record["exercises"])))
        scores += [] if report.score is None else [report.score]
        for reason in record["attention"]:
            attention.add(reason, report.student)
    sys.stdout.flush()
    if not as_json:
        print_table(("student", "score", "what went wrong"), rows)
        mean = f", mean {tidy(sum(scores) / len(scores))}/{most}" if scores else ""
        ran = f"{counted(run.graded, 'submission')} run" if run.graded else "nothing had changed"
        click.secho(
            f"\n{problem_set.name}: {counted(len(rows), 'student')}{mean}; {ran}.", bold=True
        )
        if attention.groups:
            click.secho("\nFor staff to look at", bold=True)
            for reason, students in attention.groups.items():
                print_hanging(f"{', '.join(students)}: {reason}", "    ", err=False)
    print_notices(changes, err=as_json)
    return faults


def _note_changes(report: StudentScore, notices: Notices) -> None:
    for hold in report.holds:
        notices.add(f"Held back: {hold.in_words}", report.student)
    if None not in (report.before, report.score) and report.before != report.score:
        notices.add("Scores that moved", f"{report.student} {report.before} -> {report.score}")
    if report.superseded:
        notices.add("Another attempt counts (see `grade history STUDENT`)", report.student)


def _in_brief(exercises: list[dict[str, Any]]) -> str:
    failed = [it for it in exercises if it["outcome"] != "passed"]
    if any(it["outcome"] == "grader_fault" for it in failed):
        return "the grader failed"
    undone = sum(it["outcome"] == "not_implemented" for it in failed)
    if undone == len(exercises):
        return "nothing implemented"
    if len(failed) == len(exercises) > 1 and len({it["feedback"] for it in failed}) == 1:
        return shorten(failed[0]["feedback"], 80)
    troubles = [
        f"{it['name']}: {it['mistake'] or it['outcome']}"
        for it in sorted(failed, key=lambda it: not it["mistake"])
        if it["outcome"] != "not_implemented"
    ]
    if len(troubles) > _TROUBLES_SHOWN:
        troubles[_TROUBLES_SHOWN - 1 :] = [f"{len(troubles) - _TROUBLES_SHOWN + 1} more"]
    return "; ".join(troubles + [f"{undone} not implemented"] * bool(undone))
