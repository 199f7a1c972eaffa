"""One page a student: their grade, what to fix, and how each number came about."""

import hashlib
import re
import time
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from html import unescape
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.gradebook import Answer, Grade, Gradebook
from grader.gradebook.times import show_time
from grader.reports.markdown import AnswerFiles
from grader.reports.pages import attached, render, save
from grader.results import ExerciseResult, Outcome, tidy
from grader.text import printable

_RAISED = re.compile(r"^ *raised (.*)", re.MULTILINE)
_PLACE = re.compile(r"^ +at (.*)", re.MULTILINE)
_UNSAFE = re.compile(r"[^\w@.-]+|^[.-]+|\.{2,}")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)\w)(\.|$)", re.IGNORECASE)
_MAX_STEM = 50
_OUR_PAGE = re.compile(
    r"<!doctype html>.*?<title>[\w-]+: feedback for .*?<p>Feedback for <bdi>([^<]*)</bdi>",
    re.DOTALL,
)
_HEAD_BYTES = 2**15


@dataclass
class Fix:
    """One thing to put right, with the exercises or the question in which it cost points."""

    advice: str
    parts: list[str] = field(default_factory=list)
    lost: float = 0


def crash(result: ExerciseResult) -> str:
    """The line of its feedback that names the error, if it ended in one."""
    if result.outcome is not Outcome.ERROR:
        return ""
    if raised := _RAISED.findall(result.feedback):
        return str(raised[-1])
    return result.feedback.partition("\n")[0]


def _crash_place(result: ExerciseResult) -> str:
    return "".join(_PLACE.findall(result.feedback)[-1:]) if crash(result) else ""


def _advice(result: ExerciseResult) -> str:
    """The part of a failure's feedback that helps most."""
    if result.outcome is Outcome.NOT_IMPLEMENTED:
        return "No answer was found."
    if (error := crash(result)) and not result.mistake:
        return f"{error} (at {place})" if (place := _crash_place(result)) else error
    if result.cause:
        return result.cause.text
    lines = result.feedback.split("\n")
    told = [it for it in lines if not it.startswith((" ", "Graded with "))] or lines
    return told[-1] if result.mistake else told[0]


def _written_advice(answer: Answer) -> str:
    if not answer.text:
        return "No answer was found."
    mark, rubric = answer.mark, answer.question.rubric
    if mark and (mark.items or mark.points is None):
        costly = [it for at, it in enumerate(rubric) if (at in mark.items) == (it.points < 0)]
        if item := max(costly, key=lambda it: abs(it.points), default=None):
            return f"{'Missing' if item.points > 0 else 'Deducted'}: {item.text}"
    return "See the marker's comment." if mark and mark.comment else "See the mark below."


def _fixes(grade: Grade, results: dict[str, ExerciseResult]) -> list[Fix]:
    """The costliest first. What is wrong in several places is said once."""
    advice = {name: _advice(it) for name, it in results.items() if it.outcome != Outcome.PASSED}
    for name, answer in grade.answers.items():
        if name not in grade.overrides:
            advice[name] = _written_advice(answer)
    fixes: dict[str, Fix] = {}
    for name, words in advice.items():
        score, most = grade.scores.get(name), grade.most(name)
        if score is not None and most is not None and score < most:
            fix = fixes.setdefault(words, Fix(words))
            fix.parts.append(name)
            fix.lost = tidy(fix.lost + most - score)
    return sorted(fixes.values(), key=lambda it: -it.lost)


def _repeats(results: dict[str, ExerciseResult]) -> dict[str, str]:
    """For each exercise that ended in an error already shown, the one that shows it."""
    first: dict[object, str] = {}
    repeats = {}
    for name, result in results.items():
        key = (crash(result), place) if (place := _crash_place(result)) else result.feedback
        if result.outcome not in (Outcome.PASSED, Outcome.WRONG) and result.feedback:
            if first.setdefault(key, name) != name:
                repeats[name] = first[key]
    return repeats


def feedback_page(
    course: Course, grade: Grade, book: Gradebook | None = None, date: float | None = None
) -> str:
    """With `book`, it shows the pictures in answers. It never gives reasons for staff changes."""
    result = grade.result
    results = {exercise.name: exercise for exercise in result.exercises} if result else {}
    results = {name: results[name] for name in grade.problem_set.exercises if name in results}
    return render(
        "feedback",
        course=course,
        grade=grade,
        problem_set=grade.problem_set,
        results=results,
        fixes=[] if grade.excused else _fixes(grade, results),
        repeats=_repeats(results),
        notes=list(dict.fromkeys(result.notes if result else ())),
        files=AnswerFiles(attached(book, grade) if book else {}),
        date=date,
        when=partial(show_time, course=course),
    )


def _file_name(student: str, clashes: bool) -> str:
    stem = _UNSAFE.sub("_", student)[:_MAX_STEM]
    if not stem or stem != student or clashes or _WINDOWS_DEVICE.match(stem):
        digest = hashlib.sha256(student.encode()).hexdigest()[:20]
        stem = f"{stem.replace('.', '_')}+{digest}"
    return f"{stem}.html"


def file_names(students: Sequence[str]) -> dict[str, str]:
    """`ID.html` where that is safe and distinct on any file system; else with a digest added."""

    def folded(student: str) -> str:
        return unicodedata.normalize("NFKD", student.upper()).casefold()

    uses = Counter(map(folded, students))
    return {student: _file_name(student, uses[folded(student)] > 1) for student in students}


def _is_ours(path: Path) -> bool:
    """A feedback page under the name that we gave it. A copy under another name is not ours."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        found = _OUR_PAGE.match(file.read(_HEAD_BYTES).decode(errors="replace"))
    if not found:
        return False
    names = (_file_name(unescape(found[1]), clashes) for clashes in (False, True))
    return unicodedata.normalize("NFC", path.name) in (
        unicodedata.normalize("NFC", it) for it in names
    )


def write_feedback(
    book: Gradebook, problem_set: ProblemSet, folder: Path, grades: Iterable[Grade] | None = None
) -> tuple[int, Counter[str]]:
    """One for each student of the export. Returns how many, and how many are not final, by reason.

    Our earlier pages go, and other files stay. `grades` are the class's, if they are at hand.
    """
    names = file_names([student.id for student in book.the_class()])
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    earlier = {path for path in folder.glob("*.html") if _is_ours(path)}
    for name in names.values():
        if (path := folder / name).exists() and not (path in earlier or _is_ours(path)):
            raise UserError(
                f"{printable(str(path))} is not a page of feedback, and would be written over. "
                "Move it, or choose another folder with --out."
            )
    for path in earlier - {folder / name for name in names.values()}:
        path.unlink()
    unfinished: Counter[str] = Counter()
    now = time.time()
    for grade in book.class_grades(problem_set) if grades is None else grades:
        save(folder / names[grade.student.id], feedback_page(book.course, grade, book, now))
        unfinished.update(grade.missing)
    return len(names), unfinished
