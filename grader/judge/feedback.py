"""Put a failure into words: the claim, the call, what came back, and where."""

from typing import Any

from grader.checks.show import show
from grader.judge.answers import heard, request
from grader.judge.link import Flaw, Place
from grader.judge.verdict import Step, Verdict
from grader.results import Outcome
from grader.submission import CELL_PATTERN, Submission
from grader.text import shorten

_STEPS_SHOWN, _LINE = 8, 88
_ADVICE = {
    "raised PermissionError": "Submissions run in a sandbox, which denies the network, other "
    "programs and any file outside the working folder.",
    "raised ModuleNotFoundError": "That module is not installed for grading, or was not handed in.",
    "raised SystemExit": "sys.exit() ends the whole program. Use `return`.",
}


def where(submission: Submission, place: Place) -> str:
    origin = submission.origins.get(place.file, place.file)
    if origin.lower().endswith(".ipynb"):
        lines = _lines(submission, place.file)[: max(place.line, 0)]
        for back, line in enumerate(reversed(lines)):
            if cell := CELL_PATTERN.match(line):
                return f"{origin}, cell {cell[1]}, line {back}"
    return f"{origin}, line {place.line}"


def quote(submission: Submission, place: Place) -> str:
    """The place, with the student's own line."""
    lines = _lines(submission, place.file)
    code = lines[place.line - 1].strip() if 0 < place.line <= len(lines) else ""
    return f"{where(submission, place)}: {shorten(code, 120)}".removesuffix(": ")


def _lines(submission: Submission, file: str) -> list[str]:
    return submission.sources.get(file, "").split("\n")


def skipped(submission: Submission, flaw: Flaw) -> str:
    return f"Skipped {quote(submission, flaw.place)} ({flaw.cause})"


def failure(
    claim: str, verdict: Verdict, parameters: dict[str, tuple[str, ...]], trail: list[str]
) -> str:
    key = ("words", *(parameters.get(step.label) for step in verdict.steps[-1:]))
    if key not in verdict.cache:
        verdict.cache[key] = _account(verdict, parameters)
    advice = [text for start, text in _ADVICE.items() if verdict.message.startswith(start)]
    lines = [f"Failed: {claim}", verdict.cache[key], *(f"  at {place}" for place in trail)]
    return "\n".join(lines + advice)


def _account(verdict: Verdict, parameters: dict[str, tuple[str, ...]]) -> str:
    steps = verdict.decisive
    lines = ["  ..."] * (len(steps) > _STEPS_SHOWN)
    for index, step in list(enumerate(steps))[-_STEPS_SHOWN:]:
        kind, value = heard(step.reply)
        if kind == "object" and index < len(steps) - 1 and not step.label.endswith("()"):
            if not step.standalone:
                continue  # Fetching a method or a class: the call that follows says it all.
        lines.append(f"  {_call(step, verdict.handed, parameters.get(step.label, ()))}")
        if kind == "return" and (value is not None or len(steps) == 1):
            lines[-1] += f"{chr(10) + ' ' if len(steps) == 1 else ''} gave {show(value)}"
    if verdict.outcome is Outcome.WRONG:
        return "\n".join([*lines, verdict.message])
    return "\n".join([*lines, f"  {verdict.message}"])


def _call(step: Step, handed: list[Any], names: tuple[str, ...]) -> str:
    operation, args, kwargs = request(step, handed)
    if operation in ("get", "getattr"):
        return step.label
    values = [show(value).replace("< object>", "your object") for value in args]
    if operation != "call":
        return f"{operation}({', '.join(values)})"
    named = [f"{name}={value}" for name, value in zip(names, values[1:], strict=False)]
    named += values[1 + len(named) :] + [f"{key}={show(value)}" for key, value in kwargs.items()]
    opening = step.label.removesuffix("()") + "("
    long = len(opening) + sum(len(text) + 2 for text in named) > _LINE
    return opening + (",\n  " + " " * len(opening) if long else ", ").join(named) + ")"
