"""Causes for results that are graded already: found once for each distinct wrong answer, and kept.

Two students with the same code have it on different lines. So what is kept names each place by its
number within the code, and gets its file and line again for each student.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, TypeVar

from grader.judge.causes.excerpt import excerpt
from grader.judge.job import Job
from grader.judge.pool import grade_all
from grader.judge.sources import engine_digest
from grader.results import Cause, ExerciseResult, Outcome, Result
from grader.submission import Submission

Key = TypeVar("Key")
FORMAT = 1


class CauseStore(Protocol):
    """Where causes are kept. It may forget them at any time."""

    def kept_cause(self, key: str) -> str | None: ...

    def keep_cause(self, key: str, found: str) -> None: ...


class _WrongAnswer(NamedTuple):
    key: str
    places: list[str]
    """Each line of its code, as feedback names it."""
    lines: list[int]


def with_causes(
    job: Job,
    results: Mapping[Key, Result],
    submission_of: Callable[[Key], Submission],
    store: CauseStore,
    course_key: str,
    jobs: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    search: bool = True,
) -> dict[Key, Result]:
    """The same results, with causes and plainer examples. No score is changed.

    `progress` hears how many of the submissions that need a search are done. Without `search`,
    only the causes that are kept already are given.
    """
    answers: dict[Key, dict[str, _WrongAnswer]] = {}
    kept: dict[str, str | None] = {}
    wanted: dict[Key, list[str]] = {}
    salt = f"{FORMAT}{course_key}{engine_digest()}"
    for student, result in results.items():
        failed = [it for it in result.exercises if it.outcome.failed and it.checks]
        failed = [it for it in failed if it.name in job.problem_set.exercises]
        submission = submission_of(student) if failed else Submission()
        answers[student] = {it.name: _identify(submission, it, salt) for it in failed}
        for name, answer in answers[student].items():
            if answer.key not in kept:
                kept[answer.key] = store.kept_cause(answer.key)
                if search and kept[answer.key] is None:
                    wanted.setdefault(student, []).append(name)
    work = ((student, submission_of(student)) for student in wanted)
    explained = grade_all(replace(job, explain=True), work, jobs, _with_helpers(job, wanted))
    for done, (student, again) in enumerate(explained, 1):
        before = {it.name: it for it in results[student].exercises}
        for found in again.exercises:
            if found.name in wanted[student] and found.outcome is not Outcome.GRADER_FAULT:
                answer = answers[student][found.name]
                # A stored grade stands even if the course has changed. Its words must fit it.
                stored = before[found.name]
                same = (found.score, found.checks) == (stored.score, stored.checks)
                kept[answer.key] = text = json.dumps(_packed(found, answer) if same else {})
                store.keep_cause(answer.key, text)
        progress(done, len(wanted))

    def explain(student: Key, result: ExerciseResult) -> ExerciseResult:
        answer = answers[student].get(result.name)
        found = answer and json.loads(kept[answer.key] or "{}")
        return _unpacked(found, result, answer) if answer and found else result

    return {
        student: replace(result, exercises=tuple(explain(student, it) for it in result.exercises))
        for student, result in results.items()
    }


def _with_helpers(job: Job, wanted: dict[Key, list[str]]) -> Callable[[Key], list[str] | None]:
    """An exercise is graded as before only beside those that it builds on, or shares code with."""
    exercises = job.problem_set.exercises

    def only(student: Key) -> list[str] | None:
        names = list(wanted[student])
        for name in names:
            names += [it for it in exercises[name].builds_on if it not in names]
        return None if any(exercises[name].tests for name in names) else names

    return only


def _identify(submission: Submission, result: ExerciseResult, salt: str) -> _WrongAnswer:
    passages = excerpt(submission, [result.name], ())
    spots = [(it.file, it.line + n) for it in passages for n in range(it.text.count("\n") + 1)]
    places = [submission.where(*spot) for spot in spots]
    code = [passage.text for passage in passages] or submission.sources
    numbered = result.line is not None
    told = [salt, result.name, result.score, numbered, code, _numbered(result.feedback, places)]
    key = hashlib.sha256(json.dumps(told).encode()).hexdigest()
    return _WrongAnswer(key, places, [line for _, line in spots])


def _numbered(text: str, places: Iterable[str]) -> str:
    """Feedback holds no control characters, so one can mark the numbers."""
    numbers = {place: number for number, place in enumerate(places)}
    if not numbers:
        return text
    pattern = "|".join(re.escape(place) for place in numbers if place in text) or "(?!)"
    return re.sub(rf"(?:{pattern})(?!\d)", lambda found: f"\0{numbers[found[0]]}\0", text)


def _packed(found: ExerciseResult, answer: _WrongAnswer) -> dict[str, Any]:
    packed: dict[str, Any] = {
        "feedback": _numbered(found.feedback, answer.places),
        "mistake": found.mistake,
    }
    if cause := found.cause:
        own = [answer.lines.index(it) for it in cause.lines if it in answer.lines]
        lines = own if answer.lines else cause.lines
        packed["cause"] = [cause.kind, lines, _numbered(cause.text, answer.places)]
    return packed


def _unpacked(
    found: dict[str, Any], result: ExerciseResult, answer: _WrongAnswer
) -> ExerciseResult:
    def placed(text: str) -> str:
        return re.sub(r"\0(\d+)\0", lambda number: answer.places[int(number[1])], text)

    cause = None
    if "cause" in found:
        kind, lines, text = found["cause"]
        own = [answer.lines[number] for number in lines] if answer.lines else lines
        cause = Cause(kind, tuple(own), placed(text))
    return replace(
        result, feedback=placed(found["feedback"]), mistake=found["mistake"], cause=cause
    )
