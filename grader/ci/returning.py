"""Put each student's feedback in their repository, on a branch that holds none of their work."""

import time
from collections.abc import Iterator
from dataclasses import replace

from grader.ci.github import GitHub, Unavailable
from grader.ci.mirror import scratch_mirror
from grader.ci.repositories import Findings, enrolled, repository_of, several_at_once
from grader.ci.summary import exercises
from grader.course import ProblemSet
from grader.gradebook import Grade, Gradebook
from grader.reports.feedback import feedback_page
from grader.results import Result

# Not `feedback`, which classroom tools use as the base of a pull request.
BRANCH = "grade-feedback"


def return_feedback(
    book: Gradebook, problem_set: ProblemSet, github: GitHub, findings: Findings, early: bool
) -> int:
    """Returns how many students got something new."""
    name, pattern = problem_set.name, book.course.submit.repository

    def letters() -> Iterator[tuple[Grade, dict[str, str]]]:
        for student in enrolled(book, github):
            grade = book.grade(problem_set, student.id)
            if not grade.attempt:
                findings.notices.add("Nothing to return, as nothing was handed in", student.id)
            elif grade.result is None or grade.ungraded or grade.stale:
                findings.failures.add("Not returned, as it must be graded first", student.id)
            elif not early and time.time() < (grade.deadline or 0):
                findings.notices.add("Held back until their deadline (see --early)", student.id)
            else:
                page = feedback_page(book.course, grade)
                yield grade, {f"{name}.md": _markdown(grade, grade.result), f"{name}.html": page}

    def send(letter: tuple[Grade, dict[str, str]]) -> tuple[str, bool | Unavailable]:
        grade, texts = letter
        try:
            repository = repository_of(grade.student, name, pattern, github)
            return grade.student.id, _deliver(github, repository, texts, f"Feedback on {name}")
        except Unavailable as cause:
            return grade.student.id, cause

    sent = 0
    for student, outcome in several_at_once(send, letters()):
        if isinstance(outcome, Unavailable):
            findings.failures.add(f"Not returned: {outcome}", student)
        else:
            sent += outcome
    return sent


def _deliver(github: GitHub, repository: str, texts: dict[str, str], message: str) -> bool:
    if not github.is_private(repository):
        raise Unavailable("the repository is not private")
    with scratch_mirror(github, repository) as mirror:
        parent = mirror.fetch_branch(BRANCH, "--depth=1")
        commit = mirror.commit(parent, ((k, text.encode()) for k, text in texts.items()), message)
        if commit != parent:
            mirror.push(commit, BRANCH)
    return commit != parent


def _markdown(grade: Grade, result: Result) -> str:
    """GitHub shows HTML only as source, so this is what a student reads there."""
    name, scores = grade.problem_set.name, grade.scores
    total = "excused" if grade.excused else f"{grade.total}/{grade.max_score}"
    lines = [f"## {name}: {total}"]
    if grade.missing:
        lines.append(f"This is not your final grade: {', '.join(grade.missing)}.")
    if grade.penalty:
        lines.append(f"Lateness cost {grade.penalty} points ({grade.lateness.percent:g}%).")
    lines.append(f"Download [{name}.html]({name}.html) for every check and any written marks.")
    final = tuple(replace(it, score=scores[it.name] or 0) for it in result.exercises)
    return "\n\n".join([*lines, exercises(replace(result, exercises=final))])
