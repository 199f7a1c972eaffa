"""From what happened in one exercise to its points and its feedback."""

import math
import re
from typing import Any

from grader.course import Exercise
from grader.errors import did_you_mean
from grader.judge import feedback
from grader.judge.answers import digest, students_answers
from grader.judge.attempt import Attempt, Failure
from grader.judge.job import FAULT_FEEDBACK
from grader.judge.link import Flaw, Link, Place
from grader.judge.suite import Check
from grader.results import CheckResult, ExerciseResult, Outcome, tidy
from grader.text import printable

_UNDEFINED_NAME = re.compile(r"raised NameError: name '(\w+)'")


class Scorer:
    def __init__(self, link: Link, exercise: Exercise) -> None:
        self._submission, self._contents, self._exercise = link.submission, link.contents, exercise
        flaws = reversed(link.contents.flaws)
        self._flaw = next((flaw for flaw in flaws if flaw.spoils == exercise.name), None)

    def fault(self) -> ExerciseResult:
        return self._result(Outcome.GRADER_FAULT, FAULT_FEEDBACK)

    def breach(self, breach: Flaw) -> ExerciseResult:
        words = f"Your answer uses {breach.cause}, against this exercise's rule."
        return self._at(Outcome.WRONG, " ".join([words, *self._exercise.rules]), breach.place)

    def absent(self) -> ExerciseResult:
        if self._flaw:
            return self._at(Outcome.ERROR, self._flaw.cause, self._flaw.place)
        name = self._exercise.name
        near = did_you_mean(name, self._contents.other_names, "Is it misspelt as")
        return self._result(Outcome.NOT_IMPLEMENTED, f"`{name}` is not defined.{near}")

    def attempted(self, attempt: Attempt, checks: list[Check]) -> ExerciseResult:
        if self._flaw and not attempt.passed:
            return self.absent()  # What ran was an earlier version, or only its first half.
        shown = attempt.shown if attempt.failures else None
        lines = self._failure(shown) if shown else []
        if attempt.mistake:
            lines.append(attempt.mistake.advice)
        if attempt.stood_in and attempt.outcome is not Outcome.NOT_IMPLEMENTED:
            names = ", ".join(f"`{name}`" for name in attempt.stood_in)
            lines.append(f"Graded with a correct {names} standing in for yours.")
        points = self._exercise.points
        if shown:
            # Rounded down, so that a failed check never shows as full marks.
            share = attempt.weight / sum(check.weight for check in checks)
            points = tidy(math.floor(100 * points * share + 1e-6) / 100)
        return self._result(
            attempt.outcome,
            "\n".join(lines),
            shown.places[-1]
            if shown and shown.places
            else self._contents.defined[self._exercise.name],
            points,
            mistake=attempt.mistake and attempt.mistake.name,
            checks=tuple(CheckResult(check.claim, check in attempt.passed) for check in checks),
            output=printable(attempt.output),
            fingerprint=_fingerprint(shown) if shown else None,
            seconds=attempt.seconds,
        )

    def _failure(self, shown: Failure) -> list[str]:
        submission, verdict = self._submission, shown.verdict
        trail = [feedback.quote(submission, place) for place in dict.fromkeys(shown.places)]
        if verdict.outcome is Outcome.NOT_IMPLEMENTED:
            culprit = f"`{shown.places[-1].function}` is not" if shown.places else "Not"
            return ["\n  at ".join([f"{culprit} implemented yet.", *trail[-1:]])]
        lines = [feedback.failure(shown.check.claim, verdict, self._contents.parameters, trail)]
        if undefined := _UNDEFINED_NAME.match(verdict.message):
            # The real cause is often a top-level import or definition that could not run.
            skipped = (feedback.skipped(submission, flaw) for flaw in self._contents.flaws)
            lines += [line for line in skipped if re.search(rf"\b{undefined[1]}\b", line)][:1]
        return lines

    def _at(self, outcome: Outcome, words: str, place: Place) -> ExerciseResult:
        return self._result(
            outcome, f"{words}\n  at {feedback.quote(self._submission, place)}", place
        )

    def _result(
        self,
        outcome: Outcome,
        words: str,
        place: Place | None = None,
        score: float = 0,
        **rest: Any,
    ) -> ExerciseResult:
        if place and place.file in self._submission.sources:
            file = self._submission.origins.get(place.file, place.file)
            rest |= {"file": file, "line": None if file.endswith(".ipynb") else place.line}
        name, points = self._exercise.name, self._exercise.points
        return ExerciseResult(name, score, points, outcome, feedback=printable(words), **rest)


def _fingerprint(failure: Failure) -> str | None:
    verdict = failure.verdict
    if verdict.outcome is Outcome.WRONG and "digest" not in verdict.cache:
        verdict.cache["digest"] = digest([(verdict.check, None), *students_answers(verdict)])
    return verdict.cache.get("digest")
