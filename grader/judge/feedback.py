"""From what happened in one exercise to its points and its feedback."""

import math
import re
from functools import lru_cache
from typing import Any

from grader.course import Exercise
from grader.errors import did_you_mean
from grader.judge.diagnosis import Mistake
from grader.judge.job import FAULT_FEEDBACK
from grader.judge.suite import Check
from grader.judge.transcript import transcript
from grader.judge.trial import FailedCheck, Trial
from grader.judge.verdict import Verdict
from grader.judge.worker_client import WorkerClient
from grader.protocol.messages import Flaw, Place
from grader.results import CheckResult, ExerciseResult, Outcome, tidy
from grader.submission import Submission
from grader.text import printable, shorten

_ADVICE = {
    "PermissionError": "Submissions run in a sandbox, which denies the network, other "
    "programs and any file outside the working folder.",
    "ModuleNotFoundError": "That module is not installed for grading, or was not handed in.",
    "SystemExit": "sys.exit() ends the whole program. Use `return`.",
}


def quote(submission: Submission, place: Place) -> str:
    """The place, with the student's own line."""
    lines = submission.sources.get(place.file, "").split("\n")
    code = lines[place.line - 1].strip() if 0 < place.line <= len(lines) else ""
    return f"{submission.where(place.file, place.line)}: {shorten(code, 120)}".removesuffix(": ")


def skipped(submission: Submission, flaw: Flaw) -> str:
    return f"Not run as written: {quote(submission, flaw.place)} ({flaw.cause})"


def _without_folder(text: str, folder: str) -> str:
    """A worker's folder has another name in each run, and means nothing to the student."""
    return text.replace(f"{folder}/", "").replace(folder, ".") if folder else text


@lru_cache(maxsize=256)
def _account(verdict: Verdict, parameters: tuple[tuple[str, tuple[str, ...]], ...]) -> str:
    """The calls, and what was wrong with them. Many students share one verdict."""
    lines = transcript(verdict, dict(parameters))
    indent = "" if verdict.outcome is Outcome.WRONG else "  "
    return "\n".join([*lines, indent + verdict.message])


class Scorer:
    """Makes the result of one exercise of one submission."""

    def __init__(self, worker: WorkerClient, exercise: Exercise) -> None:
        self._worker, self._submission, self._exercise = worker, worker.submission, exercise

    @property
    def _flaw(self) -> Flaw | None:
        flaws = reversed(self._worker.contents.flaws)
        return next((flaw for flaw in flaws if flaw.spoils == self._exercise.name), None)

    def fault(self) -> ExerciseResult:
        return self._result(Outcome.GRADER_FAULT, FAULT_FEEDBACK)

    def unusable(self, outcome: Outcome, cause: str) -> ExerciseResult:
        return self._result(outcome, f"Your code {cause}.")

    def breach(self, breach: Flaw) -> ExerciseResult:
        words = f"Your answer uses {breach.cause}, against this exercise's rule."
        return self._at(Outcome.WRONG, " ".join([words, *self._exercise.rules]), breach.place)

    def absent(self) -> ExerciseResult:
        if self._flaw:
            return self._at(Outcome.ERROR, self._flaw.cause, self._flaw.place)
        return self._undefined(self._exercise.name)

    def _undefined(self, name: str) -> ExerciseResult:
        near = did_you_mean(name, self._worker.contents.other_names, "Is it misspelt as")
        return self._result(Outcome.NOT_IMPLEMENTED, f"`{name}` is not defined.{near}")

    def tried(self, trial: Trial, checks: list[Check]) -> ExerciseResult:
        if breach := next(filter(None, (it.breach for it in trial.verdicts)), None):
            return self.breach(breach)
        if self._flaw and not trial.passed:
            return self.absent()  # What ran was an earlier version, or only its first half.
        shown = trial.shown if trial.failures else None
        if (
            shown
            and shown.verdict.undefined
            and not (trial.passed or self._flaws_about(shown.name))
        ):
            return self._undefined(shown.name)
        points = self._exercise.points
        if shown:
            # Rounded down, so that a failed check never shows as full marks.
            share = trial.weight / sum(check.weight for check in checks)
            points = tidy(math.floor(100 * points * share + 1e-6) / 100)
        defined = self._worker.contents.defined.get(self._exercise.name)
        return self._result(
            trial.outcome,
            self.words(trial, shown, trial.mistake),
            shown.places[-1] if shown and shown.places else defined and defined.place,
            points,
            mistake=trial.mistake and trial.mistake.name,
            checks=tuple(CheckResult(check.claim, check in trial.passed) for check in checks),
            output=printable(_without_folder(trial.output, trial.folder)),
            fingerprint=shown and shown.verdict.fingerprint,
            seconds=trial.seconds,
        )

    def words(self, trial: Trial, shown: FailedCheck | None, mistake: Mistake | None) -> str:
        """The feedback on a trial, with this failure as its example."""
        lines = self._failure(shown) if shown else []
        if mistake:
            lines.append(mistake.advice)
        if trial.stood_in and trial.outcome is not Outcome.NOT_IMPLEMENTED:
            names = ", ".join(f"`{name}`" for name in trial.stood_in)
            lines.append(f"Graded with a correct {names} standing in for yours.")
        return printable(_without_folder("\n".join(lines), trial.folder))

    def _failure(self, shown: FailedCheck) -> list[str]:
        submission, verdict = self._submission, shown.verdict
        defined = self._worker.contents.defined
        trail = [f"  at {quote(submission, place)}" for place in dict.fromkeys(shown.places)]
        if verdict.outcome is Outcome.NOT_IMPLEMENTED:
            culprit = f"`{shown.places[-1].function}` is not" if shown.places else "Not"
            return [f"{culprit} implemented yet.", *trail[-1:]]
        called = sorted(defined.keys() & {step.label for step in verdict.decisive})
        parameters = tuple((name, tuple(defined[name].parameters)) for name in called)
        lines = [f"Failed: {shown.check.claim}", _account(verdict, parameters), *trail]
        if verdict.raised in _ADVICE:
            lines.append(_ADVICE[verdict.raised])
        if verdict.raised and shown.name:
            lines += self._flaws_about(shown.name)[:1]
        return lines

    def _flaws_about(self, name: str) -> list[str]:
        """A name is often missing because a top-level import or definition could not run."""
        notes = ((it, skipped(self._submission, it)) for it in self._worker.contents.flaws)
        word = re.compile(rf"\b{re.escape(name)}\b")
        return [note for flaw, note in notes if flaw.spoils == name or word.search(note)]

    def _at(self, outcome: Outcome, words: str, place: Place) -> ExerciseResult:
        return self._result(outcome, f"{words}\n  at {quote(self._submission, place)}", place)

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
        rest |= {"feedback": printable(words), "bonus": self._exercise.bonus}
        return ExerciseResult(name, score, points, outcome, **rest)
