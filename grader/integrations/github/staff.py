"""The staff workflow's steps: collect, grade, and put feedback in each student's repository."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from grader.course import ProblemSet
from grader.gradebook import Grade, Gradebook, Student
from grader.gradebook.autograde import Autograder
from grader.gradebook.ledger import Ledger, Options, roll_call
from grader.gradebook.people import enrol
from grader.integrations.clones import AT_ONCE
from grader.integrations.export import export
from grader.integrations.github.actions import exercises
from grader.integrations.github.client import GitHub, Unavailable, scratch_mirror
from grader.integrations.github.pushes import Findings, collect_pushes, enrolled, repository_of
from grader.integrations.returning import Parcel, headline
from grader.integrations.roster import read_roster
from grader.parallel import parallel_map
from grader.reports.causes import explained
from grader.reports.feedback import write_feedback
from grader.text import counted

ROSTER = "roster.csv"
# Not `feedback`, which classroom tools use as the base of a pull request.
BRANCH = "grade-feedback"


def collect_sets(book: Gradebook, sets: list[ProblemSet], findings: Findings) -> None:
    """If the course has a roster.csv, that is the class."""
    if not book.course.submit.repository:
        return findings.done.append("Nothing, since course.toml sets no `submit.repository`.")
    github = GitHub.from_environment()
    if (roster := book.course.root / ROSTER).is_file():
        dropped = enrol(book, read_roster(roster)).dropped
        findings.notices.add_any(f"No longer in {ROSTER}; their work is kept", dropped)
    reached = 0
    # The set that is due about now goes first, or else the last, in case the API's hour runs out.
    for problem_set in sorted(sets, key=_nearness)[::-1]:
        found, new = collect_pushes(book, problem_set, github, findings)
        reached += found
        findings.done.append(f"{problem_set.name}: {found} reached, {counted(new, 'new attempt')}")
    if not reached:
        findings.failures.add(
            "No repository was reached. Check `submit.repository`, and that the token can read them"
        )


def _nearness(problem_set: ProblemSet) -> float:
    return -abs(time.time() - problem_set.due.timestamp()) if problem_set.due else 0


def grade_sets(
    book: Gradebook,
    sets: list[ProblemSet],
    out: Path,
    findings: Findings,
    sandbox: bool,
    jobs: int | None,
) -> None:
    """`out` gets grades.csv and a folder a set."""
    if not (begun := list(filter(book.submitters, sets))):
        return findings.done.append("Nothing, since nothing has been collected.")
    for problem_set in begun:
        name = problem_set.name
        run = Autograder(book, problem_set, sandbox, private=(out,))
        run.grade(jobs=jobs)
        students = 0
        for report in run.reports():
            students += 1
            if report.score is None:
                findings.failures.add(f"{name}, the grader failed, so no grade", report.student)
            for hold in report.holds:
                findings.notices.add(f"{name}, held back: {hold.in_words}", report.student)
            for reason in json.loads(report.stored.record)["attention"]:
                findings.notices.add(f"{name}, {reason}", report.student)
        for cause, whose in roll_call(book, problem_set).groups.items():
            findings.notices.add(cause if cause.startswith(name) else f"{name}, {cause}", *whose)
        if run.older:
            findings.notices.add(
                f"{name}, {counted(len(run.older), 'result')} from another version of the engine "
                f"still stand (`grade autograde {name} --force` regrades)"
            )
        grades = explained(book, problem_set, book.class_grades(problem_set), sandbox, jobs)
        write_feedback(book, problem_set, out / "feedback" / name, grades)
        findings.done.append(f"{name}: {counted(students, 'student')}, {run.graded} run anew")
    names = tuple(it.name for it in begun)
    export(Ledger(book, Options(names)), "csv", out / "grades.csv")
    so_far = Options(names, by_exercise=True, partial=True)
    export(Ledger(book, so_far), "csv", out / "points-so-far.csv")
    findings.done.append("grades.csv has the final grades; points-so-far.csv has the rest too.")


def return_feedback(
    book: Gradebook, problem_set: ProblemSet, findings: Findings, early: bool
) -> None:
    name, pattern = problem_set.name, book.course.submit.repository
    github = GitHub.from_environment()
    # This step holds a token, so it runs no student's code.
    grades = explained(book, problem_set, book.class_grades(problem_set), search=False)
    parcel = Parcel(book, problem_set, grades, early, findings.notices)
    students = {it.id: it for it in enrolled(book, problem_set, github)}

    def letters() -> Iterator[tuple[Student, dict[str, str]]]:
        done = set()
        for grade in parcel.grades():
            student = students[grade.student.id]
            if grade.team and "{team}" in (pattern or ""):
                if grade.team in done:
                    continue
                done.add(grade.team)
                grade = parcel.for_the_team(grade)
            texts = {f"{name}.md": _markdown(grade), f"{name}.html": parcel.page(grade)}
            yield student, texts

    def send(letter: tuple[Student, dict[str, str]]) -> tuple[str, bool | Unavailable]:
        student, texts = letter
        try:
            repository = repository_of(student, name, pattern, github)
            return student.id, _deliver(github, repository, texts, f"Feedback on {name}")
        except Unavailable as cause:
            return student.id, cause

    sent = 0
    for student, outcome in parallel_map(send, letters(), AT_ONCE):
        if isinstance(outcome, Unavailable):
            findings.failures.add(f"Not returned: {outcome}", student)
        else:
            sent += outcome
    findings.failures.add_any("Not returned, as it must be graded first", parcel.ungraded)
    findings.done.append(f"{name}: new feedback for {counted(sent, 'student')}, on `{BRANCH}`")


def _deliver(github: GitHub, repository: str, texts: dict[str, str], message: str) -> bool:
    if not github.is_private(repository):
        raise Unavailable("the repository is not private")
    with scratch_mirror(github, repository) as mirror:
        parent = mirror.fetch_branch(BRANCH, "--depth=1")
        commit = mirror.commit(parent, ((k, text.encode()) for k, text in texts.items()), message)
        if commit != parent:
            mirror.push(commit, BRANCH)
    return commit != parent


def _markdown(grade: Grade) -> str:
    """GitHub shows HTML only as source, so this is what a student reads there."""
    name, result, (total, *lines) = grade.problem_set.name, grade.result, headline(grade)
    assert result
    link = f"Download [{name}.html]({name}.html) for every check and any written marks."
    final = tuple(replace(it, score=grade.scores[it.name] or 0) for it in result.exercises)
    return "\n\n".join([f"## {total}", *lines, link, exercises(replace(result, exercises=final))])
