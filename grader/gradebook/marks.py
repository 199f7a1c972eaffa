"""Marks for written answers, read against today's answer and today's rubric."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple, Self

from grader.course import Question, RubricItem
from grader.errors import UserError
from grader.results import tidy
from grader.text import printable

MARK_COLUMNS = "id, question, answer, rubric, items, points, comment, marker, time, out_of, seen"
_ALIKE = 0.6


def login_name() -> str:
    """Whom the history names, when no other name is given."""
    return printable(os.environ.get("USER") or os.environ.get("USERNAME") or "staff")


class MarkConflict(UserError):
    """The mark, the answer or the rubric has changed since the marker saw it."""


class Doubt(StrEnum):
    """Why a mark does not count until a marker has looked again."""

    NEW_ANSWER = "the answer has changed"
    DISPUTED = "two markers gave different marks"
    LOST_TICK = "a ticked item was replaced"
    NEW_MAXIMUM = "points were typed, and the maximum has changed"
    NEW_RUBRIC = "the rubric has a new or reworded item"


class Mark(NamedTuple):
    """What a marker gave one answer, as it was saved."""

    id: int
    question: str
    answer: str
    """The text that was marked."""
    rubric: tuple[str, ...]
    """The text of each of the rubric's items."""
    items: tuple[int, ...]
    """The ticked ones, as places in `rubric`, from 0."""
    points: float | None
    """Given in place of the sum of the items."""
    comment: str
    marker: str
    time: float
    out_of: float | None = None
    seen: int | None = None
    """How many marks this answer had for its marker. After a sync, more may lie before it."""
    given: bool = True
    """False leaves the answer unmarked, with the comment as a draft."""

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        """`row` holds the `MARK_COLUMNS`. An unmarked answer's items are stored as null."""
        stored = dict(zip(MARK_COLUMNS.split(", "), row, strict=True))
        answer, rubric, items = (json.loads(stored.pop(it)) for it in ("answer", "rubric", "items"))
        ticks, given = tuple(items or ()), items is not None
        return cls(**stored, answer=answer, rubric=tuple(rubric), items=ticks, given=given)

    @property
    def in_words(self) -> str:
        if not self.given:
            return f"{self.question} left unmarked by {self.marker}. {self.comment}"
        items = ", ".join(str(place + 1) for place in self.items) or "none"
        given = f"rubric items {items}" if self.points is None else f"points {self.points}"
        return f"{self.question} marked by {self.marker}: {given}. {self.comment}"

    def worth(self, question: Question) -> float:
        """Its items must be places in the question's rubric."""
        if self.points is not None:
            return self.points
        ticked = sum(question.rubric[place].points for place in self.items)
        return tidy(max(question.start + ticked, 0))

    def under(self, question: Question) -> "Mark":
        """With each tick moved to where its item is today."""
        places = _trace(self.rubric, question.rubric).places
        items = sorted(places[place] for place in self.items if place in places)
        return self._replace(rubric=tuple(it.text for it in question.rubric), items=tuple(items))


class Answer(NamedTuple):
    """A written answer, with the mark that is in force."""

    question: Question
    text: str
    """Empty if the question was not answered."""
    version: str
    """Changes with each mark, answer and rubric. Pass it to `save_mark` as `seen`."""
    history: tuple[Mark, ...] = ()
    """The marks of this very text as they were saved, oldest first."""
    latest: Mark | None = None
    """The last that was saved, under today's rubric. It may be a draft, or in doubt."""
    doubt: Doubt | None = None

    @property
    def mark(self) -> Mark | None:
        return self.latest if self.latest and self.latest.given else None

    @property
    def outdated(self) -> bool:
        """`mark` is kept only to be seen."""
        return self.doubt is not None

    @property
    def lost_ticks(self) -> list[str]:
        """The items that were ticked, and that today's rubric lacks."""
        if not self.history:
            return []
        saved = self.history[-1]
        places = _trace(saved.rubric, self.question.rubric).places
        return [saved.rubric[place] for place in saved.items if place not in places]

    @property
    def points(self) -> float | None:
        """None while it waits for a marker."""
        if self.mark and not self.doubt:
            return self.mark.worth(self.question)
        return None if self.text or self.doubt not in (None, Doubt.NEW_ANSWER) else 0


def marked_answer(question: Question, text: str, marks: Sequence[Mark]) -> Answer:
    """`marks` are all of one student's in a set, oldest first."""
    marks = [mark for mark in marks if mark.question == question.name]
    words = text.split()
    shown = hashlib.sha256(repr((words, question)).encode()).hexdigest()[:12]
    if not marks:
        return Answer(question, text, f"0-{shown}")
    history = tuple(mark for mark in marks if mark.answer.split() == words)
    last = (history or marks)[-1]
    doubt = _doubt(question, history) if last.given else None
    return Answer(question, text, f"{marks[-1].id}-{shown}", history, last.under(question), doubt)


def _doubt(question: Question, history: tuple[Mark, ...]) -> Doubt | None:
    if not history:
        return Doubt.NEW_ANSWER
    mark = history[-1]
    rival = _unseen_rival(history)
    if rival and len({it.under(question).worth(question) for it in (rival, mark)}) > 1:
        return Doubt.DISPUTED
    if mark.points is not None:
        most = tidy(question.points)
        if mark.points > most or mark.out_of not in (None, most):
            return Doubt.NEW_MAXIMUM
    trace = _trace(mark.rubric, question.rubric)
    if trace.certain:
        return None
    lost = mark.points is None and not trace.places.keys() >= set(mark.items)
    return Doubt.LOST_TICK if lost else Doubt.NEW_RUBRIC


def _unseen_rival(history: tuple[Mark, ...]) -> Mark | None:
    """The mark from another machine that the last marker did not know of."""
    at = len(history) - 1
    while (seen := history[at].seen) is not None and seen < at:
        at -= 1
    return history[at] if at < len(history) - 1 and history[at].given else None


class _Trace(NamedTuple):
    places: dict[int, int]
    """Where each item of the old rubric is in the new one, if it is."""
    certain: bool
    """Every item of the new rubric is known to be an old one."""


@lru_cache(maxsize=256)
def _trace(old: tuple[str, ...], new: tuple[RubricItem, ...]) -> _Trace:
    """An item is known by its words, or by those in `was`. Like words are only a guess."""
    pairs = sorted(
        (-_likeness(text, item), abs(before - after), before, after)
        for before, text in enumerate(old)
        for after, item in enumerate(new)
    )
    places: dict[int, int] = {}
    known = 0
    for unlikeness, _, before, after in pairs:
        if -unlikeness >= _ALIKE and before not in places and after not in places.values():
            places[before] = after
            known += -unlikeness > 1
    return _Trace(places, known == len(new))


def _likeness(text: str, item: RubricItem) -> float:
    """Up to 1 for a guess, and more where it is certain."""
    if text == item.text:
        return 3
    if _plain(text) in map(_plain, (item.text, *item.was)):
        return 2
    return SequenceMatcher(None, _plain(text), _plain(item.text), autojunk=False).ratio()


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[.,;:](?=\s|$)", "", text.casefold()).split())
