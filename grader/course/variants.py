"""Known mistakes and valid alternatives: definitions named `EXERCISE__name` beside a suite."""

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from grader.course.model import Course, ProblemSet
from grader.course.stubs import definitions
from grader.errors import UserError, did_you_mean


@dataclass(frozen=True)
class Variant:
    """One known mistake, or one valid alternative."""

    path: Path
    identifier: str
    exercise: str
    name: str
    advice: str


def variants(
    course: Course, problem_set: ProblemSet, kind: Literal["mistakes", "alternatives"]
) -> list[Variant]:
    found = []
    advice: dict[tuple[str, str], str] = {}
    for path in sorted(course.suite(problem_set).glob(f"{kind}*.py")):
        for identifier, node in definitions(course.read(path), str(path)).items():
            exercise, _, rest = identifier.partition("__")
            if not exercise or not rest:
                continue
            where = f"{path}, line {node.lineno}: `{identifier}`"
            if exercise not in problem_set.exercises:
                hint = did_you_mean(exercise, problem_set.exercises)
                raise UserError(f"{where} names no exercise of {problem_set.name}.{hint}")
            name = rest.partition("__")[0]
            own = " ".join((ast.get_docstring(node) or "").split())
            shared = advice.setdefault((exercise, name), own)
            if kind == "mistakes" and not (own or shared):
                raise UserError(f"{where} needs a docstring: the advice that students will read.")
            found.append(Variant(path, identifier, exercise, name, own or shared))
    return found
