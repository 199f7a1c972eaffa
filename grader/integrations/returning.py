"""Get feedback back to students: who may have it yet, and what it says."""

import re
import textwrap
import time
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook import Grade, Gradebook, Student
from grader.gradebook.grades import best
from grader.gradebook.ledger import Notices
from grader.integrations import service
from grader.saving import replacing
from grader.text import counted, printable

_OURS = b"Feedback, from `grade return`."


class Parcel:
    """One set's feedback on its way out. `notices` says who is left out, and why."""

    def __init__(
        self,
        book: Gradebook,
        problem_set: ProblemSet,
        grades: list[Grade],
        early: bool,
        notices: Notices,
    ) -> None:
        self.book, self.problem_set, self._early, self.notices = book, problem_set, early, notices
        self._grades = grades
        self.ungraded: list[str] = []
        self.reached: set[str] = set()

    def grades(self) -> Iterator[Grade]:
        """Of those whose work is graded, and whose own deadline has passed."""
        for grade in self._grades:
            student = grade.student.id
            if not grade.attempt:
                self.notices.add("Nothing to return, as nothing was handed in", student)
            elif grade.ungraded or grade.stale:
                self.ungraded.append(student)
            elif not self._early and time.time() < (grade.deadline or 0):
                self.notices.add("Held back until their deadline (see --early)", student)
            else:
                if grade.holds:
                    self.notices.add("Their feedback says that the grade is not final", student)
                yield grade

    def page(self, grade: Grade) -> str:
        from grader.reports.feedback import feedback_page

        return feedback_page(self.book.course, grade, self.book)

    def replies(self, pattern: re.Pattern[str]) -> Iterator[tuple[re.Match[str], Grade]]:
        """One for each sender of an LMS, whose newest upload had a name that fits `pattern`."""
        done: set[str] = set()
        for grade in self.grades():
            attempts = self.book.attempts(self.problem_set, grade.student.id)
            newest = {
                it.sender: name for it in attempts if (name := pattern.fullmatch(it.reply_to))
            }
            if newest:
                self.reached.add(grade.student.id)
            else:
                self.notices.add(
                    "Not returned: no upload of theirs can take feedback", grade.student.id
                )
            for sender in sorted(newest.keys() - done):
                done.add(sender)
                yield newest[sender], self.for_the_team(grade)

    def for_the_team(self, grade: Grade) -> Grade:
        """An LMS shows a group's file to every member, so it says nothing that is one's alone."""
        if not grade.team:
            return grade
        everyone = [self.book.grade(self.problem_set, it).overrides for it in grade.team.members]
        shared = {
            item: change
            for item, change in grade.overrides.items()
            if all(item in own and own[item].value == change.value for own in everyone)
        }
        decisions = replace(grade.decisions, overrides=shared, excusal=None)
        team = Student(grade.team.name, "", True, {})
        # `grade` has its causes. An override may also have decided which attempt counts.
        options = (grade if it.attempt == grade.attempt else it for it in grade.candidates)
        return best([replace(it, student=team, decisions=decisions, rivals=()) for it in options])


def send(parcel: Parcel, form: str, out: Path | None) -> None:
    """An LMS's feedback goes into the zip `out`. The exchange's goes straight to it."""
    pack = service(form).feedback
    assert pack
    if out is None:
        list(pack(parcel))
    elif out.suffix.lower() != ".zip" or (out.is_file() and not _is_ours(out)):
        raise UserError(f"Give --out a new .zip file. {out} is not one, nor earlier feedback.")
    else:
        with (
            replacing(out, 0o600) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            archive.comment = _OURS
            for name, data in pack(parcel):
                archive.writestr(name, data)
    mend = f"run `grade autograde {parcel.problem_set.name}`"
    parcel.notices.add_any(f"Not returned, as it must be graded first ({mend})", parcel.ungraded)


def _is_ours(path: Path) -> bool:
    """The download of the class's work must never be written over."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return archive.comment == _OURS


def headline(grade: Grade) -> list[str]:
    """The total, and a sentence on each thing that bears on it."""
    total = "excused" if grade.excused else f"{grade.total}/{grade.max_score}"
    lines = [f"{grade.problem_set.name}: {total}"]
    if grade.missing:
        lines.append(f"This is not your final grade: {', '.join(grade.missing)}.")
    if grade.total_is_set:
        lines.append("Staff set this total.")
    if grade.penalty:
        days, percent = counted(grade.lateness.days, "day"), grade.lateness.percent
        lines.append(f"Lateness cost {counted(grade.penalty, 'point')} ({percent:g}%, for {days}).")
    return lines


def feedback_text(grade: Grade) -> str:
    """For where a page cannot be shown."""
    results = {it.name: it.feedback for it in grade.result.exercises} if grade.result else {}
    lines = [*headline(grade), ""]
    for name, score in grade.scores.items():
        said = ["Staff set these points."] if name in grade.overrides else []
        if (answer := grade.answers.get(name)) and answer.mark and not answer.outdated:
            ticked = (answer.question.rubric[place] for place in answer.mark.items)
            said += [*(f"{it.points:+g} {it.text}" for it in ticked), answer.mark.comment]
        points = "not marked yet" if score is None else f"{score}/{grade.most(name)}"
        details = "\n".join(filter(None, [results.get(name), *said]))
        lines += filter(None, [f"{name}: {points}", textwrap.indent(details, "    ")])
    notes = grade.result.notes if grade.result else ()
    return printable("\n".join([*lines, *(f"Note: {note}" for note in notes)])) + "\n"
