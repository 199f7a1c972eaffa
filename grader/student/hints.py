"""Hints, one more each time."""

from pathlib import Path

from grader.course import Course, Exercise, ProblemSet
from grader.errors import UserError, did_you_mean
from grader.student import state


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
        return f"`{exercise.name}` has no hints. Its docstring says all that the checks rely on."
    path = folder / "hints" / f"{problem_set.name}.json"
    taken = (state.load(path) or {}).get("taken", {})
    if not isinstance(taken, dict) or not all(isinstance(it, int) for it in taken.values()):
        raise state.damaged(path)
    count = min(taken.get(exercise.name, 0) + 1, total)
    state.save(path, {"taken": taken | {exercise.name: count}})
    lines = [f"{number}. {hint}" for number, hint in enumerate(exercise.hints[:count], 1)]
    ending = "Ask again for the next." if count < total else "That is the last one."
    return "\n".join([f"Hint {count} of {total} for `{exercise.name}`", "", *lines, "", ending])
