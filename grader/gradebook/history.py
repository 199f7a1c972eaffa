"""All that has happened to one student's work, in words."""

from grader.gradebook.book import Gradebook
from grader.gradebook.grades import Grade
from grader.gradebook.records import Attempt, Change
from grader.gradebook.times import show_time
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
    if days := grade.lateness.days:
        parts += f" - {grade.penalty} for {counted(days, 'day')} late"
    return f"{name}: {grade.total}/{grade.max_score} ({parts}){pending}"


def events(book: Gradebook, grade: Grade) -> list[tuple[str, str]]:
    """When each thing was recorded, and what it was; oldest first."""
    whose = grade.problem_set, grade.student.id
    found = [(it.collected, _attempt(book, grade, it)) for it in book.attempts(*whose)]
    found += [(it.time, it.in_words) for it in book.marks(*whose)]
    for change in book.changes(*whose):
        reason = f": {change.reason}" if change.reason else ""
        found.append((change.time, f"{_change(book, change)}, by {change.author}{reason}"))
    found.sort(key=lambda event: event[0])
    return [(show_time(time, book.course), words) for time, words in found]


def _attempt(book: Gradebook, grade: Grade, attempt: Attempt) -> str:
    if attempt.time is not None:
        verb = "handed in" if attempt.trusted else "claims"
        when = f"{verb} {show_time(attempt.time, book.course)}"
    elif attempt.flagged_late is not None:
        when = "flagged late" if attempt.flagged_late else "not flagged late"
    else:
        when = "time unknown"
    sender = f" from {attempt.sender}" if attempt.sender != grade.student.id else ""
    stored = book.results.find(next((it for it in grade.attempts if it.id == attempt.id), attempt))
    score = f"autograded {stored.score}" if stored else "not graded"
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
