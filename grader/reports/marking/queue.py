"""A set's written answers in a shuffled order, which of them wait, and which markers have open."""

import hmac
import time
import unicodedata
from bisect import bisect_left, insort
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from grader.course import ProblemSet, load_course
from grader.course.stubs import written_questions
from grader.errors import UserError
from grader.gradebook import Answer, Gradebook, Student
from grader.gradebook.watcher import Watcher

# A page reports every 15 seconds, but a browser wakes a hidden tab only once a minute.
_SECONDS_PRESENT = 90


def _folded(text: str) -> str:
    """For search, in which `jose` finds `José`."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(it for it in letters if not unicodedata.combining(it))


class QueuedAnswer(NamedTuple):
    """One answer, of a student or a team."""

    student: str
    """The author, or of a team the member whose grade needs the mark."""
    authors: list[Student]
    answer: Answer
    waiting: bool
    names: str
    words: str
    """These two are what a search reads."""

    def is_by(self, search: str) -> bool:
        return bool(search.strip()) and all(it in self.names for it in _folded(search).split())


class Sieve(NamedTuple):
    """Which answers to list. An empty field lets all through."""

    search: str = ""
    show: str = ""
    """`unmarked`, `changed`, `marked`, `blank`, `item-N` from 1, or `comment-TEXT`."""
    by: str = ""

    def passes(self, queued: QueuedAnswer) -> bool:
        answer, (kind, _, which) = queued.answer, self.show.partition("-")
        mark, comment = answer.mark, answer.latest.comment if answer.latest else ""
        match kind:
            case "unmarked":
                shown = queued.waiting
            case "changed":
                shown = queued.waiting and answer.outdated
            case "marked":
                shown = bool(mark) and not answer.outdated
            case "blank":
                shown = not answer.text
            case "item":
                shown = mark is not None and which in [str(place + 1) for place in mark.items]
            case "comment":
                shown = which in map(str.strip, comment.split("\n"))
            case _:
                shown = True
        if not shown or (self.by and self.by != (mark and mark.marker)):
            return False
        return not self.search or queued.is_by(self.search) or _folded(self.search) in queued.words


@dataclass
class Pile:
    """One question's answers. Each goes by a ticket, which says nothing of whose it is."""

    answers: dict[str, QueuedAnswer] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)
    waiting: set[str] = field(default_factory=set)

    def put(self, ticket: str, queued: QueuedAnswer) -> None:
        if ticket not in self.answers:
            insort(self.order, ticket)
        self.answers[ticket] = queued
        (self.waiting.add if queued.waiting else self.waiting.discard)(ticket)

    def remove(self, ticket: str) -> None:
        if self.answers.pop(ticket, None) is not None:
            self.order.remove(ticket)
            self.waiting.discard(ticket)

    def place(self, ticket: str) -> int:
        return bisect_left(self.order, ticket)

    def next_waiting(self, after: str, taken: Container[str] = ()) -> str | None:
        """Round the pile, with `after` itself last."""
        free = (ticket for ticket in self.waiting if ticket not in taken)
        return min(free, key=lambda ticket: (ticket <= after, ticket), default=None)

    def sifted(self, sieve: Sieve) -> list[str]:
        return (
            [it for it in self.order if sieve.passes(self.answers[it])]
            if any(sieve)
            else self.order
        )

    @property
    def done(self) -> int:
        return len(self.order) - len(self.waiting)

    @property
    def changed(self) -> list[QueuedAnswer]:
        """Those whose mark needs another look."""
        return [it for ticket in self.waiting if (it := self.answers[ticket]).answer.outdated]


class MarkingQueue:
    """A pile for each question. It reads the class once, and then only those who have changed."""

    def __init__(self, book: Gradebook, problem_set: ProblemSet) -> None:
        self.book = self._first_book = book
        self._start(problem_set)

    def _start(self, problem_set: ProblemSet) -> None:
        self.problem_set = problem_set
        if not problem_set.written:
            raise UserError(f"{problem_set.name} has no written questions, so nothing to mark.")
        self.written = written_questions(self.book.course, problem_set)
        self.piles = {question: Pile() for question in problem_set.written}
        self._watcher = Watcher(self.book)
        self._loaded = self._course_texts()
        self.catch_up()

    def _course_texts(self) -> list[bytes]:
        course = self.book.course
        model = course.solution_dir(self.problem_set) / self.problem_set.written_file
        return [path.read_bytes() for path in (course.root / "course.toml", model) if path.exists()]

    def catch_up(self) -> None:
        """With what other programs have stored, and with edits of the rubric."""
        if self._course_texts() != self._loaded:
            self._loaded = []  # Until the course loads again, each request reports why it does not.
            course = load_course(self.book.course.root)
            problem_set = course.problem_set(self.problem_set.name)
            if self.book is not self._first_book:
                self.book.close()
            self.book = Gradebook(course, self.book.state)
            self._start(problem_set)
        elif changed := self._watcher.changed():
            submitters = set(self.book.submitters(self.problem_set))
            for student in changed - submitters:
                self._remove(student)
            for student in changed & submitters:
                self.review(student)

    def review(self, student: str) -> None:
        """Read again the answers of a student, or of their team."""
        members = self.book.teammates(self.problem_set, student)
        grades = [self.book.grade(self.problem_set, member) for member in members]
        authors, grades = [it.student for it in grades], [it for it in grades if it.attempt]
        for member in members[bool(grades) :]:
            self._remove(member)
        known = (f"{it.id} {it.name} {it.details.get('email', '')}" for it in authors)
        names = _folded(" ".join([*known, *{it.team.name for it in grades if it.team}]))
        for question, pile in self.piles.items() if grades else ():
            needy = [it for it in grades if it.missing and question in it.unmarked]
            grade = (needy or grades)[0]
            answer = grade.answers[question]
            words = _folded(f"{answer.text}\n{answer.latest.comment if answer.latest else ''}")
            queued = QueuedAnswer(grade.student.id, authors, answer, bool(needy), names, words)
            pile.put(self.ticket(question, members[0]), queued)

    def _remove(self, student: str) -> None:
        for question, pile in self.piles.items():
            pile.remove(self.ticket(question, student))

    def ticket(self, question: str, name: str) -> str:
        """The same for every marker and start, and different for each question."""
        subject = f"{self.problem_set.name}/{question}/{name}"
        return hmac.digest(self.book.course.seed.encode(), subject.encode(), "sha256").hex()[:16]


class Presence:
    """Which answer each marker has open, in a file for each browser, so that servers share it.

    It only steers markers apart, so a lost file does no harm.
    """

    def __init__(self, state: Path) -> None:
        self._folder = state / "marking"
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def note(self, browser: str, ticket: str, marker: str) -> None:
        with suppress(OSError):
            (self._folder / f"{browser}.here").write_text(f"{ticket} {marker}", encoding="utf-8")

    def others(self, browser: str) -> dict[str, str]:
        """The name of the marker at each ticket."""
        found = {}
        for path in self._folder.glob("*.here"):
            with suppress(OSError, ValueError):
                if time.time() - path.stat().st_mtime > _SECONDS_PRESENT:
                    path.unlink()
                elif path.stem != browser:
                    ticket, marker = path.read_text(encoding="utf-8").split(" ", 1)
                    found[ticket] = marker
        return found
