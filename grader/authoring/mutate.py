"""Make small faults in the solutions, and see which of them the suites let through."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace

from grader.authoring.splice import Splicer
from grader.authoring.verify import SHARE_OF_LIMIT
from grader.course.stubs import regions
from grader.errors import UserError
from grader.judge.job import Job
from grader.judge.pool import grade_all

_OPERATORS: dict[type[ast.AST], tuple[type[ast.AST], ...]] = {
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div, ast.Add),
    ast.Div: (ast.Mult,),
    ast.FloorDiv: (ast.Mult,),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.MatMult: (ast.Mult,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.USub: (ast.UAdd,),
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
}
_PAIRS = {"max": "min", "argmax": "argmin", "all": "any", "ceil": "floor"}
_OPPOSITES = _PAIRS | {new: old for old, new in _PAIRS.items()} | {"sum": "max"}


@dataclass(frozen=True)
class Mutant:
    definition: str
    place: str
    before: str
    after: str
    code: str


def _changes(node: ast.AST) -> Iterator[ast.AST]:
    """Copies of `node`, each with one fault."""

    def changed(**fields: object) -> ast.AST:
        other = copy.copy(node)
        vars(other).update(fields)
        return other

    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op) | ast.UnaryOp(op=op):
            yield from (changed(op=other()) for other in _OPERATORS.get(type(op), ()))
            if isinstance(node, ast.UnaryOp) and isinstance(op, ast.Not):
                yield node.operand
        case ast.Compare(ops=ops):
            for index, relation in enumerate(ops):
                for other in _OPERATORS[type(relation)]:
                    yield changed(ops=[*ops[:index], other(), *ops[index + 1 :]])
        case ast.Constant(value=bool() as value):
            yield changed(value=not value)
        case ast.Constant(value=int() | float() as value):
            yield changed(value=value + 1)
            if value == 1:
                yield changed(value=0)  # With the above, this moves an axis either way.
        case ast.Attribute(attr="T", value=inner):
            yield inner
        case ast.Attribute(attr=name) if name in _OPPOSITES:
            yield changed(attr=_OPPOSITES[name])
        case ast.Call(func=ast.Name(id="abs") | ast.Attribute(attr="abs"), args=[inner]):
            yield inner
        case ast.Call(func=ast.Name(id=name)) if name in ("max", "min", "all", "any"):
            yield changed(func=ast.Name(_OPPOSITES[name]))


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
            for change in (
                _changes(node) if line in marked[module] and node not in unevaluated else ()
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
