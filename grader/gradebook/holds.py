"""The one rule for what leaves the gradebook: a grade is final only while nothing holds it back.

A hold is work that is not done yet, or evidence that conflicts. Each names what settles it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from grader.gradebook.lateness import FLAGGED_BEFORE

if TYPE_CHECKING:
    from grader.gradebook.grades import Grade
    from grader.gradebook.renames import Names

NO_SUBMISSION = "no submission"
NOT_GRADED = "not graded"
DRAFT = "the LMS calls the work a draft that was not submitted; it is graded all the same"

_SAY_WHEN = "`grade handed-in {set} STUDENT TIME`"
_CHOOSE = (
    "see `grade history STUDENT {set}`, and run `grade discard {set} ATTEMPT` on the wrong one"
)
_DOUBTS = {
    "worksheet": (
        "the files and the worksheet are from different downloads",
        f"download both again for `grade collect {{set}} ZIP --worksheet FILE`, or run {_SAY_WHEN}",
    ),
    "repeated": ("worksheets give the same files two times, and one is late", _CHOOSE),
    "zone": ("its time is in a zone that is not the course's", f"run {_SAY_WHEN}"),
    "rival": ("teammates handed in different code, with no times", _CHOOSE),
}


class Hold(NamedTuple):
    """Why a grade is not final. `cause` is fit for the student, and `mend` is for staff."""

    cause: str
    mend: str
    waiting: bool = False
    """Only work is outstanding, so the points so far mean something."""

    @property
    def conflict(self) -> bool:
        """It takes a decision by staff, and will not go away as the term's work is done."""
        return not self.waiting and self.cause not in (NO_SUBMISSION, NOT_GRADED)


def holds(grade: Grade) -> Iterator[Hold]:
    if grade.excused:
        return
    name = grade.problem_set.name
    for found in _overrides(grade) if grade.total_is_set else _everything(grade):
        yield found._replace(mend=found.mend.replace("{set}", name))


def _everything(grade: Grade) -> Iterator[Hold]:
    if grade.conflicts:
        # Until these are settled, any other advice could be wrong.
        yield from grade.conflicts
        return
    if not grade.attempt:
        yield Hold(NO_SUBMISSION, "--missing-zero gives 0")
        return
    yield from _overrides(grade)
    yield from _times(grade)
    yield from _libraries(grade)
    if grade.ungraded:
        yield Hold(NOT_GRADED, "run `grade autograde {set}`")
    if grade.stale:
        yield Hold("graded before the checks changed", "run `grade autograde {set}`", True)
    if grade.unmarked:
        yield Hold("written answers not marked", "run `grade mark {set}`", True)


def _overrides(grade: Grade) -> Iterator[Hold]:
    for item, change in grade.overrides.items():
        if (most := grade.most(item)) is None or not change.value or (item and grade.total_is_set):
            continue
        if change.value > most or change.out_of not in (None, most):
            part, option = (f"`{item}`", f" --exercise {item}") if item else ("the set", "")
            yield Hold(
                f"the maximum of {part} has changed since staff set its points",
                f"run `grade override {{set}} STUDENT POINTS{option} --reason TEXT` again",
            )


def _times(grade: Grade) -> Iterator[Hold]:
    rivals = [(it.attempt, it.lateness) for it in grade.candidates if it.attempt]
    # Even one that loses now would, if it was on time, replace the work before it.
    if any(late.doubt == FLAGGED_BEFORE for _, late in rivals):
        yield Hold(FLAGGED_BEFORE, f"run {_SAY_WHEN}")
    doubts = {attempt.doubt for attempt, _ in rivals}
    counted = grade.attempt and grade.attempt.files
    if len({late.percent for it, late in rivals if it.files == counted}) < 2:
        doubts.discard("repeated")
    yield from (Hold(*words) for doubt, words in _DOUBTS.items() if doubt in doubts)


def _libraries(grade: Grade) -> Iterator[Hold]:
    needed = {name for it in grade.candidates for name in it.missing_libraries}
    return (library_hold(it, grade.problem_set.name) for it in sorted(needed))


def library_hold(library: str, set_name: str) -> Hold:
    return Hold(
        f"it imports `{library}`, which was not installed",
        f"install that and run `grade autograde {set_name}`, "
        f"or run `grade accept {set_name} STUDENT...`",
    )


def renamed(names: Names, prefix: str = "") -> Iterator[Hold]:
    """For each name that has gone while another is new."""
    new = names.new[0] if len(names.new) == 1 else "NEW"
    for old in names.gone:
        command = f"grade rename {prefix}{old}"
        yield Hold(
            f"`{old}` has left course.toml and may have a new name",
            f"run `{command} {new}`, or `{command} --removed`",
        )


TORN = Hold("in more than one team", "run `grade teams {set} FILE` with the right teams")
SAY_WHOSE = "run `grade assign`, `grade teams` or `grade discard` on the work that matches nobody"
CODE_ELSEWHERE = Hold("it holds no code, and some other work has no owner yet", SAY_WHOSE)
