"""What a step says to GitHub Actions, and to Classroom's reporter. Off a runner, it says nothing.

In Markdown, whatever a student can influence goes in a code block.
"""

import base64
import json
import os
import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from dataclasses import replace
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.intake.selection import Intake
from grader.judge.job import Job
from grader.judge.pool import grade_one
from grader.results import Outcome, Result, tidy
from grader.student.folder import read_work
from grader.text import printable, shorten

_ANNOTATIONS_SHOWN = 10
_MESSAGE_LENGTH = 4000
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
# GitHub drops a job summary over 1 MiB, and refuses a Release's text over 125,000 characters.
_ROOM = 80_000
NOT_THE_GRADE = "These are the public checks. Your grade comes from hidden ones, which staff run."


def _on_a_runner() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


@contextmanager
def commands_suspended() -> Iterator[None]:
    """Inside, the runner obeys nothing that is printed, in either syntax of command."""
    if not _on_a_runner():
        yield
        return
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        # The runner reads the two streams apart, so a line of one could overtake the other.
        with redirect_stderr(sys.stdout):
            yield
    finally:
        print(f"::{token}::", flush=True)


def annotate(level: str, message: str, **properties: object) -> None:
    if _on_a_runner():
        listed = ",".join(
            f"{key}={printable(str(value)).translate(_IN_PROPERTY)}"
            for key, value in properties.items()
            if value
        )
        text = shorten(printable(message), _MESSAGE_LENGTH).translate(_IN_MESSAGE)
        print(f"::{f'{level} {listed}'.rstrip()}::{text}", flush=True)


def annotate_lines(result: Result) -> None:
    """Put the feedback on the student's lines. What is not begun needs no mark."""
    failures = (Outcome.WRONG, Outcome.ERROR, Outcome.LIMIT)
    for it in [it for it in result.exercises if it.outcome in failures][:_ANNOTATIONS_SHOWN]:
        title = f"{it.name}: {it.score}/{it.max_score}"
        annotate("error", it.feedback, file=it.file, line=it.line, title=title)


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def set_outputs(outputs: Mapping[str, str]) -> None:
    """Each value must be one line."""
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(text)


def public_summary(result: Result) -> str:
    total = "not graded" if result.faulty else f"{result.score}/{result.max_score}"
    return f"## {result.assignment}: {total}\n\n{NOT_THE_GRADE}\n\n{exercises(result)}"


def exercises(result: Result) -> str:
    rows = ["| Exercise | Outcome | Points |", "|---|---|--:|"]
    texts = []
    for it in result.exercises:
        score = "–" if it.outcome is Outcome.GRADER_FAULT else it.score
        look = it.outcome.look
        rows.append(f"| `{it.name}` | {look.emoji} {look.words} | {score}/{it.max_score} |")
        if it.outcome not in (Outcome.PASSED, Outcome.NOT_IMPLEMENTED):
            texts.append((f"`{it.name}`", with_output(it.feedback, it.output)))
    return "\n".join(rows) + "\n" + sections([*texts, ("Notes", "\n".join(result.notes))])


def with_output(feedback: str, output: str) -> str:
    return f"{feedback}\n\nYour code printed:\n{output}".strip() if output else feedback


def sections(titled: Iterable[tuple[str, str]]) -> str:
    """Each text under its trusted title. An indented block has no fence that a text could close."""
    filled = [(title, text) for title, text in titled if text.strip()]
    parts = []
    for title, text in filled:
        block = "\n".join(f"    {line}" for line in printable(text).strip("\n").split("\n"))
        parts.append(f"\n### {title}\n\n{shorten(block, _ROOM // len(filled))}\n")
    return "".join(parts)


def reporter_outputs(result: Result) -> dict[str, str]:
    """By runner. Nothing after a fault of the grader, since the reporter would show a zero.

    It reports the sum of the tests' scores, but displays each runner's share of passing tests times
    its maximum. The two agree under partial credit only if every runner is all or nothing. So the
    points earned are one runner, which passes, and those missed are another, which fails.
    """
    if result.faulty:
        return {}
    earned, most = result.score, max(result.score, result.max_score)  # A bonus may pass it.
    missed = tidy(most - earned)
    failures = [
        f"{it.name}: {it.score}/{it.max_score}"
        for it in result.exercises
        if it.outcome is not Outcome.PASSED
    ]
    return {
        "earned": _runner("pass", earned, {f"{earned} of {most} points": earned}),
        "missed": _runner(
            "fail" if failures else "pass",
            # The reporter adds the two maximums, and does not round.
            missed if earned + missed == most else most - earned,
            dict.fromkeys(failures or ["No point was missed"], 0),
        ),
    }


def _runner(status: str, most: float, scores: dict[str, float]) -> str:
    tests = [
        {"name": name, "status": status, "score": score, "test_code": "", "line_no": 0}
        for name, score in scores.items()
    ]
    record = {"version": 1, "status": status, "max_score": most, "tests": tests}
    return base64.b64encode(json.dumps(record).encode()).decode()


def check_checkout(course: Course, problem_set: ProblemSet, root: Path, sandbox: bool) -> Result:
    """Only the work is read from `root`. Confined, it cannot write to the runner's own files."""
    work = Intake(course, problem_set).select(read_work(replace(course, root=root), problem_set))
    return grade_one(Job(course, problem_set, public=True, sandbox=sandbox), work)
