"""Put a failure into words: the claim, the call, what came back, and where."""

from grader.judge.link import Flaw, Place
from grader.judge.transcript import transcript
from grader.judge.verdict import Verdict
from grader.results import Outcome
from grader.submission import CELL_PATTERN, Submission
from grader.text import shorten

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
    return f"Not run as written: {quote(submission, flaw.place)} ({flaw.cause})"


def failure(
    claim: str, verdict: Verdict, parameters: dict[str, tuple[str, ...]], trail: list[str]
) -> str:
    key = ("words", *(parameters.get(step.label) for step in verdict.decisive))
    if key not in verdict.cache:
        verdict.cache[key] = _account(verdict, parameters)
    advice = [text for start, text in _ADVICE.items() if verdict.message.startswith(start)]
    lines = [f"Failed: {claim}", verdict.cache[key], *(f"  at {place}" for place in trail)]
    return "\n".join(lines + advice)


def _account(verdict: Verdict, parameters: dict[str, tuple[str, ...]]) -> str:
    lines = transcript(verdict.decisive, verdict.handed, parameters)
    if verdict.outcome is Outcome.WRONG:
        return "\n".join([*lines, verdict.message])
    return "\n".join([*lines, f"  {verdict.message}"])
