"""Make small faults in the solutions, and see which of them the suites let through."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace

from grader.authoring.handing_in import SHARE_OF_LIMIT
from grader.authoring.splice import Splicer
from grader.course.stubs import regions
from grader.errors import UserError
from grader.judge.job import Job
from grader.judge.pool import grade_all
from grader.worker.edits import opposites


@dataclass(frozen=True)
class Mutant:
    """A solution's definition with one small fault in it."""

    definition: str
    place: str
    before: str
    after: str
    code: str


class _Swap(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self._old, self._new = old, new

    def visit(self, node: ast.AST) -> ast.AST:
        return self._new if node is self._old else self.generic_visit(node)


def mutants(job: Job, splicer: Splicer) -> Iterator[Mutant]:
    """Faults inside the solution markers: students do not write the rest."""
    sources = job.solution().sources
    marked = {m: {i + 1 for r in regions(text, m) for i in r} for m, text in sources.items()}
    for name, (module, definition) in splicer.definitions.items():
        annotations = (getattr(node, "annotation", None) for node in ast.walk(definition))
        unevaluated = {inner for outer in annotations if outer for inner in ast.walk(outer)}
        for index, node in enumerate(ast.walk(definition)):
            line = getattr(node, "lineno", 0)
            for _, change in (
                opposites(node) if line in marked[module] and node not in unevaluated else ()
            ):
                tree = copy.deepcopy(definition)
                code = ast.unparse(_Swap(list(ast.walk(tree))[index], change).visit(tree))
                place = f"solutions/{module}, line {line}"
                yield Mutant(name, place, ast.unparse(node), ast.unparse(change), code)


def survivors(job: Job, jobs: int | None) -> tuple[list[Mutant], int]:
    """The mutants that earn full marks, and how many were tried."""
    splicer = Splicer(job.course, job.problem_set)
    made = list(mutants(job, splicer))
    # Many mutants never end, and verify holds right answers to this share of the limit.
    exercises = {
        name: replace(exercise, cpu_seconds=job.seconds(exercise) * SHARE_OF_LIMIT)
        for name, exercise in job.problem_set.exercises.items()
    }
    job = replace(job, problem_set=replace(job.problem_set, exercises=exercises))
    work = ((mutant, splicer.submission({mutant.definition: mutant.code})) for mutant in made)
    alive = set()
    for mutant, result in grade_all(
        job, work, jobs, lambda each: [each.definition] if each.definition in exercises else None
    ):
        if result.faulty:
            raise UserError(" ".join(result.attention))
        if result.passed:
            alive.add(mutant)
    return [mutant for mutant in made if mutant in alive], len(made)
