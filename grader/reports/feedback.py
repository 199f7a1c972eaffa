"""One page a student: their grade, how it came about, and what to learn from it."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.gradebook import Grade, Gradebook
from grader.gradebook.grades import TOTAL
from grader.gradebook.times import show_time
from grader.reports.pages import render, save

_UNSAFE = re.compile(r"[^\w@.-]+|^[.-]+|\.{2,}")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)\w)(\.|$)", re.IGNORECASE)
_MAX_STEM = 50


def feedback_page(course: Course, grade: Grade) -> str:
    """Reasons for staff changes stay off it, as they may name other people."""
    result = grade.result
    return render(
        "feedback",
        course=course.name,
        grade=grade,
        problem_set=grade.problem_set,
        scores=grade.scores,
        results={exercise.name: exercise for exercise in result.exercises} if result else {},
        notes=result.notes if result else (),
        total_is_set=TOTAL in grade.overrides,
        when=partial(show_time, course=course),
    )


def file_names(students: Sequence[str]) -> dict[str, str]:
    """`ID.html` where that is safe and distinct on any file system; else with a digest added."""

    def folded(student: str) -> str:
        return unicodedata.normalize("NFKD", student.upper()).casefold()

    uses = Counter(map(folded, students))
    names = {}
    for student in students:
        stem = _UNSAFE.sub("_", student)[:_MAX_STEM]
        if not stem or stem != student or uses[folded(student)] > 1 or _WINDOWS_DEVICE.match(stem):
            digest = hashlib.sha256(student.encode()).hexdigest()[:20]
            stem = f"{stem.replace('.', '_')}+{digest}"
        names[student] = f"{stem}.html"
    return names


def write_feedback(
    book: Gradebook, problem_set: ProblemSet, folder: Path
) -> tuple[int, Counter[str]]:
    """Returns how many pages were written, and how many are not final, by reason."""
    names = file_names([student.id for student in book.students()])
    unfinished: Counter[str] = Counter()
    for student, name in names.items():
        grade = book.grade(problem_set, student)
        save(folder / name, feedback_page(book.course, grade))
        unfinished.update(grade.missing)
    return len(names), unfinished
