"""A result as GitHub's Markdown. Whatever a student can influence goes in a code block."""

from collections.abc import Iterable

from grader.results import Outcome, Result
from grader.text import printable, shorten

# GitHub drops a job summary over 1 MiB, and refuses a Release's text over 125,000 characters.
_ROOM = 80_000
_WORDS = {
    Outcome.PASSED: "✅ passed",
    Outcome.WRONG: "❌ wrong",
    Outcome.NOT_IMPLEMENTED: "⬜ to do",
    Outcome.ERROR: "❌ error",
    Outcome.LIMIT: "❌ over a limit",
    Outcome.GRADER_FAULT: "⚠️ not graded",
}
NOT_THE_GRADE = "These are the public checks. Your grade comes from hidden ones, which staff run."


def public_summary(result: Result) -> str:
    total = "not graded" if result.faulty else f"{result.score}/{result.max_score}"
    return f"## {result.assignment}: {total}\n\n{NOT_THE_GRADE}\n\n{exercises(result)}"


def exercises(result: Result) -> str:
    rows = ["| Exercise | Outcome | Points |", "|---|---|--:|"]
    texts = []
    for it in result.exercises:
        score = "–" if it.outcome is Outcome.GRADER_FAULT else it.score
        rows.append(f"| `{it.name}` | {_WORDS[it.outcome]} | {score}/{it.max_score} |")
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
