"""Which exercise a student should look at next, and what to say about it."""

from grader.course import Exercise
from grader.results import ExerciseResult, Outcome, Result
from grader.text import shorten

_PRINTED_LINES, _PRINTED_WIDTH = 20, 300


def first_to_fix(result: Result) -> ExerciseResult | None:
    """The first answer that fails; if none does, the first exercise that is not begun."""
    failing = [it for it in result.exercises if it.outcome is not Outcome.PASSED]
    return min(failing, key=lambda it: it.outcome is Outcome.NOT_IMPLEMENTED, default=None)


def explain(exercise: Exercise, result: Result) -> str:
    """Paragraphs of plain text on how one exercise went."""
    by_name = {it.name: it for it in result.exercises}
    own = by_name[exercise.name]
    paragraphs = [own.feedback, _printed(own.output)]
    if own.outcome is Outcome.PASSED:
        paragraphs[0] = "\n".join(f"Passed: {check.claim}" for check in own.checks)
    elif own.outcome is Outcome.GRADER_FAULT:
        paragraphs += [*result.attention, "If you have not edited the checks, tell the staff."]
    elif weak := [
        f"`{name}`"
        for name in exercise.builds_on
        if name in by_name and by_name[name].outcome is not Outcome.PASSED
    ]:
        verb = "does" if len(weak) == 1 else "do"
        paragraphs.append(
            f"This builds on {' and '.join(weak)}, which {verb} not pass yet. "
            "If your answer uses that, start there."
        )
    return "\n\n".join(filter(None, paragraphs))


def _printed(output: str) -> str:
    lines = [shorten(line, _PRINTED_WIDTH) for line in output.rstrip().splitlines()]
    if len(lines) > _PRINTED_LINES:
        lines[_PRINTED_LINES:] = ["... (`pytest -s` shows it all)"]
    quoted = [f"  | {line}" for line in lines]
    return "\n".join(["Over these checks, your code printed:", *quoted]) if lines else ""
