"""Which exercise a student should look at next, what to say about it, and its hints."""

import re
from collections.abc import Callable
from pathlib import Path

from grader.course import Course, Exercise, ProblemSet
from grader.errors import UserError, did_you_mean
from grader.results import ExerciseResult, Outcome, Result
from grader.source.scan import mask
from grader.student import state
from grader.submission import Submission
from grader.text import shorten

_PRINTED_LINES, _PRINTED_WIDTH = 20, 300


def all_well(result: Result) -> bool:
    """Whether the public checks pass. With none, whether the files load without remark."""
    return result.passed if result.exercises else not result.notes


def first_to_fix(result: Result) -> ExerciseResult | None:
    """The first answer that fails; if none does, the first exercise that is not begun."""
    failing = [it for it in result.exercises if it.outcome is not Outcome.PASSED]
    return min(failing, key=lambda it: it.outcome is Outcome.NOT_IMPLEMENTED, default=None)


def explain(exercise: Exercise, result: Result, work: Callable[[], Submission]) -> str:
    """Paragraphs of plain text on how one exercise went. `work` is read only if it is needed."""
    by_name = {it.name: it for it in result.exercises}
    own = by_name[exercise.name]
    paragraphs = [own.feedback, _printed(own.output)]
    if own.outcome is Outcome.PASSED:
        paragraphs[0] = "\n".join(f"Passed: {check.claim}" for check in own.checks)
    elif own.outcome is Outcome.GRADER_FAULT:
        paragraphs += [*result.attention, "If you have not edited the checks, tell the staff."]
    elif weak := [
        name
        for name in exercise.builds_on
        if name in by_name and by_name[name].outcome is not Outcome.PASSED
    ]:
        paragraphs.append(_foundations(exercise.name, weak, work()))
    return "\n\n".join(filter(None, paragraphs))


def _foundations(name: str, failing: list[str], work: Submission) -> str:
    from grader.student.folder import code_cells
    from grader.student.history import History

    cells = [cell for text in work.sources.values() for cell in code_cells(text)]
    code = History(cells).code_behind([name])
    if not (used := [f"`{it}`" for it in failing if re.search(rf"\b{it}\b", mask(code))]):
        return ""
    verb = "does" if len(used) == 1 else "do"
    return f"Your answer builds on {' and '.join(used)}, which {verb} not pass yet. Start there."


def _printed(output: str) -> str:
    lines = [shorten(line, _PRINTED_WIDTH) for line in output.rstrip().splitlines()]
    if len(lines) > _PRINTED_LINES:
        lines[_PRINTED_LINES:] = ["... (`pytest -s` shows it all)"]
    quoted = [f"  | {line}" for line in lines]
    return "\n".join(["Over these checks, your code printed:", *quoted]) if lines else ""


def find_exercise(course: Course, name: str, set_name: str | None) -> tuple[ProblemSet, Exercise]:
    sets = [course.problem_set(set_name)] if set_name else list(course.sets.values())
    homes = [it for it in sets if name in it.exercises]
    if len(homes) > 1:
        raise UserError(f"`{name}` is in {' and '.join(it.name for it in homes)}. Name the set.")
    if homes:
        return homes[0], homes[0].exercises[name]
    if any(name in it.written for it in sets):
        raise UserError(f"`{name}` is a written question. It has no checks or hints.")
    known = [exercise for it in sets for exercise in it.exercises]
    advice = did_you_mean(name, known) or " `grade check` lists the exercises."
    raise UserError(f"There is no exercise `{name}`.{advice}")


def take_hint(folder: Path, problem_set: ProblemSet, exercise: Exercise) -> str:
    """The hints so far and one more, as text. `folder` is the state folder."""
    total = len(exercise.hints)
    if not total:
        return f"`{exercise.name}` has no hints. For its checks: grade check -e {exercise.name}"
    path = folder / "hints" / f"{problem_set.name}.json"
    taken = (state.load(path) or {}).get("taken", {})
    if not isinstance(taken, dict) or not all(isinstance(it, int) for it in taken.values()):
        raise state.damaged(path)
    count = min(taken.get(exercise.name, 0) + 1, total)
    state.save(path, {"taken": taken | {exercise.name: count}})
    lines = [f"{number}. {hint}" for number, hint in enumerate(exercise.hints[:count], 1)]
    ending = "Ask again for the next." if count < total else "That is the last one."
    return "\n".join([f"Hint {count} of {total} for `{exercise.name}`", "", *lines, "", ending])
