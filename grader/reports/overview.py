"""The class report: how a set went, and what to teach again."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import NamedTuple

from grader.course import ProblemSet
from grader.course.variants import variants
from grader.gradebook import Grade, Gradebook, Student
from grader.reports.pages import render
from grader.results import ExerciseResult, Outcome

_BANDS = 10
_MISTAKES, _CLUSTERS, _NAMED = 15, 15, 12


class Distribution(NamedTuple):
    """How a class's scores are spread."""

    size: int
    mean: float
    median: float
    most: float
    bands: list[int]
    """Students in each tenth of `most`. Full marks fall in the last."""


def distribution(scores: list[float], most: float) -> Distribution | None:
    if not scores or not most:
        return None
    bands = Counter(min(int(_BANDS * score / most + 1e-9), _BANDS - 1) for score in scores)
    counts = [bands[band] for band in range(_BANDS)]
    return Distribution(len(scores), fmean(scores), median(scores), most, counts)


@dataclass
class Tally:
    """How the class did on one exercise or question."""

    scores: list[float] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)
    ticks: Counter[int] = field(default_factory=Counter)


@dataclass
class Census:
    """How the class did on a set, gathered one grade at a time."""

    autograded: list[float] = field(default_factory=list)
    totals: list[float] = field(default_factory=list)
    unfinished: Counter[str] = field(default_factory=Counter)
    tallies: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    mistakes: Counter[tuple[str, str]] = field(default_factory=Counter)
    unexplained: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, grade: Grade) -> None:
        if grade.excused:
            self.unfinished["excused"] += 1
            return
        self.unfinished.update(grade.missing)
        if not grade.missing:
            self.totals.append(grade.total)
        for name, score in grade.scores.items():
            if score is not None:
                self.tallies[name].scores.append(score)
        for name, answer in grade.answers.items():
            if answer.mark and not answer.outdated:
                self.tallies[name].ticks.update(answer.mark.items)
        if grade.result:
            self.autograded.append(grade.autograded)
            for exercise in grade.result.exercises:
                if exercise.name in grade.problem_set.exercises:
                    self._add_exercise(grade.student.id, exercise)

    def _add_exercise(self, student: str, exercise: ExerciseResult) -> None:
        self.tallies[exercise.name].outcomes[exercise.outcome] += 1
        if exercise.mistake:
            self.mistakes[exercise.name, exercise.mistake] += 1
        elif exercise.outcome is Outcome.WRONG and exercise.fingerprint:
            self.unexplained[exercise.name, exercise.fingerprint].append(student)


class WrongAlike(NamedTuple):
    """Students who gave the same wrong answer."""

    size: int
    students: list[Student]
    """The first few."""
    example: ExerciseResult


def _clusters(book: Gradebook, problem_set: ProblemSet, census: Census) -> list[WrongAlike]:
    largest = sorted(census.unexplained.items(), key=lambda item: -len(item[1]))[:_CLUSTERS]
    return [
        WrongAlike(len(students), list(map(book.student, students[:_NAMED])), exercise)
        for (name, _), students in largest
        if len(students) > 1 and (result := book.grade(problem_set, students[0]).result)
        for exercise in result.exercises
        if exercise.name == name
    ]


def report_page(book: Gradebook, problem_set: ProblemSet) -> str:
    census, max_score = Census(), 0.0
    for grade in book.grades(problem_set):
        census.add(grade)
        max_score = grade.max_score
    known = variants(book.course, problem_set, "mistakes")
    code_points = problem_set.code_points
    return render(
        "report",
        course=book.course.name,
        problem_set=problem_set,
        census=census,
        failures=(Outcome.WRONG, Outcome.ERROR, Outcome.LIMIT, Outcome.NOT_IMPLEMENTED),
        autograded=distribution(census.autograded, code_points),
        totals=distribution(census.totals, max_score),
        mistakes=census.mistakes.most_common(_MISTAKES),
        advice={(it.exercise, it.name): it.advice for it in reversed(known)},
        clusters=_clusters(book, problem_set, census),
    )
