"""Marks for written answers, read against today's answer and today's rubric."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from grader.course import Question
from grader.errors import UserError
from grader.results import tidy


class MarkConflict(UserError):
    """The mark or the answer has changed since the marker saw it."""


class Mark(NamedTuple):
    """What a marker gave one answer, as it was saved."""

    id: int
    question: str
    answer: str
    """The text that was marked."""
    rubric: tuple[str, ...]
    """The text of each of the rubric's items."""
    items: tuple[int, ...]
    """The chosen ones, as places in `rubric`, from 0."""
    points: float | None
    """Given in place of the sum of the items."""
    comment: str
    marker: str
    time: float


class Answer(NamedTuple):
    """A written answer, with the mark that is in force."""

    question: Question
    text: str
    """Empty if the question was not answered."""
    mark: Mark | None
    """Its items are places in today's rubric."""
    outdated: bool
    """`mark` is kept only to be seen: the answer has changed, or a chosen item cannot be traced."""
    version: str
    """Changes with each mark and each new answer. Pass it to `save_mark` as `seen`."""

    @property
    def points(self) -> float | None:
        """None while it waits for a marker."""
        if self.mark is None or self.outdated:
            return None if self.text else 0
        if self.mark.points is not None:
            return self.mark.points
        return tidy(sum(self.question.rubric[place].points for place in self.mark.items))


def marked_answer(question: Question, text: str, marks: Sequence[Mark]) -> Answer:
    """`marks` are all of one student's in a set, oldest first."""
    marks = [mark for mark in marks if mark.question == question.name]
    rubric = tuple(item.text for item in question.rubric)
    words = text.split()
    seen = hashlib.sha256(repr((words, rubric)).encode()).hexdigest()[:12]
    if not marks:
        return Answer(question, text, None, False, f"0-{seen}")
    fitting = [mark for mark in marks if mark.answer.split() == words]
    mark = (fitting or marks)[-1]
    places = _new_places(mark.rubric, rubric)
    lost = mark.points is None and any(place not in places for place in mark.items)
    items = sorted(new for place in mark.items if (new := places.get(place)) is not None)
    mark = mark._replace(rubric=rubric, items=tuple(items))
    return Answer(question, text, mark, lost or not fitting, f"{marks[-1].id}-{seen}")


def _new_places(old: tuple[str, ...], new: tuple[str, ...]) -> dict[int, int | None]:
    """Where each item went: None if it was deleted, and left out if that cannot be told."""
    fresh = list(range(len(new)))
    places: dict[int, int | None] = {}
    for place, text in enumerate(old):
        if (same := next((it for it in fresh if new[it] == text), None)) is not None:
            places[place] = same
            fresh.remove(same)
    gone = [place for place in range(len(old)) if place not in places]
    if not fresh:
        return places | dict.fromkeys(gone)
    # New words in the same places are the same items, reworded.
    return places | {place: place for place in gone} if gone == fresh else places
