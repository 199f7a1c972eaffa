"""The class report: how a set went, and what to teach again. Each figure keeps its students."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Literal, NamedTuple

from grader.course import ProblemSet
from grader.course.variants import variants
from grader.gradebook import Grade, Gradebook
from grader.gradebook.grades import max_score
from grader.reports.feedback import crash
from grader.reports.pages import render
from grader.results import ExerciseResult, Outcome

_BANDS, _LESSONS = 10, 20
_NUMBER = re.compile(r"\b\d[\d.]*")

Scores = dict[str, float]
"""By student."""


class Distribution(NamedTuple):
    """How a class's scores are spread."""

    size: int
    mean: float
    median: float
    most: float
    bands: list[Scores]
    """For each tenth of `most`, lowest first. Full marks and more fall in the last."""


def distribution(scores: Scores, most: float) -> Distribution | None:
    if not scores or not most:
        return None
    bands: list[Scores] = [{} for _ in range(_BANDS)]
    for student, score in sorted(scores.items(), key=lambda pair: pair[1]):
        bands[min(int(_BANDS * score / most + 1e-9), _BANDS - 1)][student] = score
    return Distribution(len(scores), fmean(scores.values()), median(scores.values()), most, bands)


@dataclass
class Tally:
    """How the class did on one exercise or question."""

    scores: Scores = field(default_factory=dict)
    groups: dict[str | int, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Students by outcome; or by how their answer was marked, and by each item ticked."""

    @property
    def mean(self) -> float | None:
        return fmean(self.scores.values()) if self.scores else None


class Trouble(NamedTuple):
    """Results that have an equal trouble went wrong in the same way."""

    kind: Literal["mistake", "crash", "cause", "limit", "answer"]
    key: str


def _troubles(result: ExerciseResult) -> Iterator[Trouble]:
    """Each way to tell what went wrong, the most telling first."""
    if result.mistake:
        yield Trouble("mistake", result.mistake)
    if error := crash(result):
        # The sizes and indices in a message differ from one check to the next.
        yield Trouble("crash", _NUMBER.sub("0", error))
    if result.cause:
        yield Trouble("cause", result.cause.text)
    if result.outcome is Outcome.LIMIT:
        yield Trouble("limit", result.name)
    if result.outcome is Outcome.WRONG and result.fingerprint:
        yield Trouble("answer", f"{result.name} {result.fingerprint}")


@dataclass
class Lesson:
    """Something that went wrong in the same way for some students."""

    trouble: Trouble
    example: ExerciseResult
    students: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The exercises in which each has it."""
    lost: float = 0

    @property
    def exercises(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.students.values() for name in names))


class Census:
    """How the class did on a set."""

    def __init__(self, grades: Iterable[Grade]) -> None:
        self.names: dict[str, str] = {}
        self.autograded: Scores = {}
        self.totals: Scores = {}
        self.unfinished: dict[tuple[str, str], list[str]] = defaultdict(list)
        """Those with no final total, by the reason and its mend."""
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self._failures: list[tuple[str, ExerciseResult]] = []
        for grade in grades:
            self._add(grade.student.id, grade)

    def _add(self, student: str, grade: Grade) -> None:
        self.names[student] = grade.student.name
        if grade.excused:
            self.unfinished["excused", ""].append(student)
            return
        for hold in grade.holds:
            self.unfinished[hold.cause, hold.mend].append(student)
        if grade.final is not None:
            self.totals[student] = grade.final
        for name, score in grade.scores.items():
            if score is not None:
                self.tallies[name].scores[student] = score
        for name in grade.answers:
            for group in _marked_as(grade, name):
                self.tallies[name].groups[group].append(student)
        if grade.result:
            self.autograded[student] = grade.autograded
            for result in grade.result.exercises:
                if result.name in grade.problem_set.exercises:
                    self.tallies[result.name].groups[result.outcome].append(student)
                    if any(_troubles(result)):
                        self._failures.append((student, result))

    def lessons(self) -> list[Lesson]:
        """The most students first. A failure counts once, by the first trouble that is shared."""
        sufferers = defaultdict(set)
        for student, result in self._failures:
            for trouble in _troubles(result):
                sufferers[trouble].add(student)
        found: dict[Trouble, Lesson] = {}
        for student, result in self._failures:
            for trouble in _troubles(result):
                if trouble.kind == "mistake" or len(sufferers[trouble]) > 1:
                    lesson = found.setdefault(trouble, Lesson(trouble, result))
                    lesson.students[student].append(result.name)
                    lesson.lost += result.max_score - result.score
                    break
        shared = (
            it for it in found.values() if it.trouble.kind == "mistake" or len(it.students) > 1
        )
        return sorted(shared, key=lambda it: (-len(it.students), -it.lost))


def _marked_as(grade: Grade, question: str) -> list[str | int]:
    """Only an answer that was marked by its ticks says which items it met."""
    answer = grade.answers[question]
    if question in grade.overrides or (answer.mark and answer.mark.points is not None):
        return ["unmarked" if question in grade.unmarked else "typed"]
    if answer.points is None:
        return ["unmarked"]
    return ["ticked", *answer.mark.items] if answer.mark and not answer.outdated else ["blank"]


def report_page(book: Gradebook, problem_set: ProblemSet, grades: Iterable[Grade]) -> str:
    """`grades` are the export's: `Gradebook.class_grades`, perhaps with their causes."""
    census = Census(grades)
    known = variants(book.course, problem_set, "mistakes")
    advice = {(it.exercise, it.name): it.advice for it in known[::-1]}
    left_out = set(book.submitters(problem_set)) - census.names.keys()
    return render(
        "report",
        course=book.course.name,
        problem_set=problem_set,
        census=census,
        labels={it: f"{it} ({name})" if name else it for it, name in census.names.items()},
        left_out=[it.id for it in book.people() if it.id in left_out],
        outcomes=[it for it in Outcome if it is not Outcome.GRADER_FAULT],
        autograded=distribution(census.autograded, problem_set.code_points),
        totals=distribution(census.totals, max_score(problem_set)),
        lessons=census.lessons(),
        shown=_LESSONS,
        advice=advice,
        crash=crash,
    )
