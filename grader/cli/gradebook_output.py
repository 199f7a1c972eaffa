"""What the gradebook's commands print."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from grader.course import ProblemSet
    from grader.gradebook.autograde import Autograder, Report
    from grader.gradebook.notices import Notices

_TROUBLES = {"wrong": "wrong", "error": "error", "limit": "over a limit"}
_TROUBLES_SHOWN = 3


@contextmanager
def progress(label: str, count: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    with click.progressbar(length=count, label=label, show_pos=True, file=sys.stderr) as bar:
        yield lambda steps: bar.update(min(steps, count - bar.pos))


def print_notices(notices: Notices, err: bool = True) -> None:
    from grader.text import one_line

    for cause, students in notices.groups.items():
        click.secho(one_line(cause) + (":" if students else ""), fg="yellow", err=err)
        if students:
            _print_wrapped(", ".join(students), "  ", err)


def _print_wrapped(text: str, hanging: str, err: bool) -> None:
    import textwrap

    from grader.text import one_line

    lines = textwrap.wrap(
        one_line(text), 100, initial_indent="  ", subsequent_indent=hanging, break_on_hyphens=False
    )
    click.echo("\n".join(lines), err=err)


def print_run(run: Autograder, problem_set: ProblemSet, as_json: bool) -> int:
    """Returns how many students have no grade because the grader failed."""
    import json

    from grader.cli.terminal import print_table
    from grader.gradebook.notices import Notices
    from grader.results import tidy
    from grader.text import counted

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
                _print_wrapped(f"{', '.join(students)}: {reason}", "    ", err=False)
    print_notices(changes, err=as_json)
    return faults


def _note_changes(report: Report, notices: Notices) -> None:
    if None not in (report.before, report.score) and report.before != report.score:
        notices.add("Scores that moved", f"{report.student} {report.before} -> {report.score}")
    if report.superseded:
        notices.add("Another attempt counts (see `grade history STUDENT`)", report.student)


def _in_brief(exercises: list[dict[str, Any]]) -> str:
    from grader.text import shorten

    failed = [it for it in exercises if it["outcome"] != "passed"]
    if any(it["outcome"] == "grader_fault" for it in failed):
        return "the grader failed"
    undone = sum(it["outcome"] == "not_implemented" for it in failed)
    if undone == len(exercises):
        return "nothing implemented"
    if len(failed) == len(exercises) > 1 and len({it["feedback"] for it in failed}) == 1:
        return shorten(failed[0]["feedback"], 80)
    troubles = [
        f"{it['name']}: {it['mistake'] or _TROUBLES[it['outcome']]}"
        for it in sorted(failed, key=lambda it: not it["mistake"])
        if it["outcome"] in _TROUBLES
    ]
    if len(troubles) > _TROUBLES_SHOWN:
        troubles[_TROUBLES_SHOWN - 1 :] = [f"{len(troubles) - _TROUBLES_SHOWN + 1} more"]
    return "; ".join(troubles + [f"{undone} not implemented"] * bool(undone))
