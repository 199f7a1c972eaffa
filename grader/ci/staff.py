"""The staff workflow's two long steps, each over several problem sets."""

import json
from pathlib import Path

from grader.ci.github import GitHub
from grader.ci.pushes import collect_pushes
from grader.ci.repositories import Findings
from grader.course import ProblemSet
from grader.gradebook import Gradebook
from grader.gradebook.autograde import Autograder
from grader.gradebook.export import Ledger, Options, export
from grader.gradebook.notices import roll_call
from grader.gradebook.people import enrol
from grader.gradebook.roster import read_roster
from grader.reports.feedback import write_feedback
from grader.text import counted

ROSTER = "roster.csv"


def collect_sets(book: Gradebook, sets: list[ProblemSet], findings: Findings) -> list[str]:
    """Returns a line on each set. If the course has a roster.csv, that is the class."""
    if not book.course.submit.repository:
        return ["Nothing, since course.toml sets no `submit.repository`."]
    github = GitHub.from_environment()
    if (roster := book.course.root / ROSTER).is_file():
        dropped = enrol(book, read_roster(roster)).dropped
        findings.notices.add_any(f"No longer in {ROSTER}; their work is kept", dropped)
    lines, reached = [], 0
    for problem_set in sets:
        found, new = collect_pushes(book, problem_set, github, findings)
        reached += found
        lines.append(f"{problem_set.name}: {found} reached, {counted(new, 'new attempt')}")
    if not reached:
        findings.failures.add(
            "No repository was reached. Check `submit.repository`, and that the token can read them"
        )
    return lines


def grade_sets(
    book: Gradebook,
    sets: list[ProblemSet],
    out: Path,
    findings: Findings,
    sandbox: bool,
    jobs: int | None,
) -> list[str]:
    """Returns a line on each set that has work. `out` gets grades.csv and a folder a set."""
    begun, lines = list(filter(book.submitters, sets)), []
    if not begun:
        return ["Nothing, since nothing has been collected."]
    for problem_set in begun:
        name = problem_set.name
        run = Autograder(book, problem_set, sandbox, private=(out,))
        run.grade(jobs=jobs)
        students = 0
        for report in run.reports():
            students += 1
            if report.score is None:
                findings.failures.add(f"{name}, the grader failed, so no grade", report.student)
            for reason in json.loads(report.stored.record)["attention"]:
                findings.notices.add(f"{name}, {reason}", report.student)
        for cause, whose in roll_call(book, problem_set).groups.items():
            findings.notices.add(cause if cause.startswith(name) else f"{name}, {cause}", *whose)
        write_feedback(book, problem_set, out / "feedback" / name)
        lines.append(f"{name}: {counted(students, 'student')}, {run.graded} run anew")
    names = tuple(it.name for it in begun)
    export(Ledger(book, Options(names)), "csv", out / "grades.csv")
    so_far = Options(names, by_exercise=True, partial=True)
    export(Ledger(book, so_far), "csv", out / "points-so-far.csv")
    return [*lines, "grades.csv has the final grades, and points-so-far.csv the unfinished too."]
