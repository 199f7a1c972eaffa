"""All that has happened to one student's work, in words."""

from collections.abc import Iterator

from grader.course import ProblemSet
from grader.gradebook.book import Gradebook
from grader.gradebook.grades import Grade
from grader.gradebook.records import Attempt, Change
from grader.gradebook.times import show_time
from grader.results import tidy
from grader.text import counted


def summary(grade: Grade) -> str:
    """The grade, and how it comes about."""
    name = grade.problem_set.name
    if grade.excused:
        return f"{name}: excused"
    pending = f"; not final: {', '.join(grade.missing)}" if grade.missing else ""
    if grade.total_is_set:
        return f"{name}: {grade.total}/{grade.max_score}, by override{pending}"
    if not grade.stored:
        return f"{name}: {', '.join(grade.missing)}"
    parts = f"{grade.autograded} autograded"
    parts += f" + {grade.written} written" if grade.problem_set.written else ""
    parts += (
        f" - {grade.penalty} for {counted(grade.lateness.days, 'day')} late"
        if grade.lateness.days
        else ""
    )
    return f"{name}: {grade.total}/{grade.max_score} ({parts}){pending}"


def events(book: Gradebook, grade: Grade) -> list[tuple[str, str]]:
    """When each thing was recorded, and what it was; oldest first."""
    found = sorted(_events(book, grade, grade.problem_set), key=lambda event: event[0])
    return [(show_time(time, book.course), words) for time, words in found]


def _events(book: Gradebook, grade: Grade, problem_set: ProblemSet) -> Iterator[tuple[float, str]]:
    student = grade.student.id
    for attempt in book.attempts(problem_set, student):
        yield attempt.collected, _attempt(book, grade, attempt)
    for mark in book.marks(problem_set, student):
        yield mark.time, mark.in_words
    for change in book.changes(problem_set, student):
        reason = f": {change.reason}" if change.reason else ""
        yield change.time, f"{_change(book, change)}, by {change.author}{reason}"


def _attempt(book: Gradebook, grade: Grade, attempt: Attempt) -> str:
    if attempt.time is not None:
        when = (
            f"{'handed in' if attempt.trusted else 'claims'} {show_time(attempt.time, book.course)}"
        )
    elif attempt.flagged_late is not None:
        when = "flagged late" if attempt.flagged_late else "not flagged late"
    else:
        when = "time unknown"
    sender = f" from {attempt.sender}" if attempt.sender != grade.student.id else ""
    stored = book.results.find(next((it for it in grade.attempts if it.id == attempt.id), attempt))
    score = f"autograded {tidy(sum(stored.scores.values()))}" if stored else "not graded"
    stale = " (stale)" if stored and stored.stale else ""
    counts = ", counts" if grade.attempt and grade.attempt.id == attempt.id else ""
    return f"attempt {attempt.id}{sender}, {when}, {score}{stale}{counts}"


def _change(book: Gradebook, change: Change) -> str:
    kind, item, value = change.kind, change.item, change.value
    subject = {
        "override": f"override of {item or 'the total'}",
        "time": f"time of attempt {item}",
        "discard": f"discard of attempt {item}",
        "acceptance": f"acceptance of attempt {item} without its libraries",
    }.get(kind, kind)
    if value is None:
        return f"{subject} undone"
    if kind == "time" or (kind, item) == ("extension", "until"):
        return f"{subject} set to {show_time(value, book.course)}"
    if kind == "extension":
        return f"extension of {counted(value, 'day')}"
    return f"{subject} to {value}" if kind == "override" else subject
