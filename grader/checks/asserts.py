"""Words for a bare `assert a == b`. The judge runs without pytest's rewriting of asserts."""

import ast
import linecache
import traceback
from functools import cache
from typing import Any

from grader.checks.show import show
from grader.protocol.handles import Remote

# Working these out again changes nothing, and asks nothing of the student's code.
_HARMLESS = (
    *(ast.Constant, ast.Name, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.Subscript, ast.Slice),
    *(ast.UnaryOp, ast.BinOp, ast.keyword, ast.operator, ast.unaryop, ast.expr_context),
    *(ast.JoinedStr, ast.FormattedValue),
)
_HARMLESS_NAMES = ("approx", "pytest.approx", "len", "sorted", "sum", "min", "max", "abs")
_RELATIONS: dict[type[ast.cmpop], str] = {
    ast.Eq: "",
    ast.Is: "",
    ast.Lt: "less than ",
    ast.LtE: "at most ",
    ast.Gt: "more than ",
    ast.GtE: "at least ",
}


def explain(error: AssertionError) -> str | None:
    """What was expected, and if the check kept it, what it got. The check's code is not quoted."""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    test = _comparisons(frame.f_code.co_filename).get(line)
    if test is None or (relation := _RELATIONS.get(type(test.ops[0]))) is None:
        return None
    names = {**frame.f_globals, **frame.f_locals}
    got, expected = (_shown(side, names) for side in (test.left, test.comparators[0]))
    if got and expected:
        return f"Got {got}; expected {relation}{expected}."
    return f"Expected {relation}{expected}." if expected else None


@cache
def _comparisons(file: str) -> dict[int, ast.Compare]:
    """The asserts that make one comparison, by each of their lines."""
    return {
        line: node.test
        for node in ast.walk(ast.parse("".join(linecache.getlines(file))))
        if isinstance(node, ast.Assert)
        and isinstance(node.test, ast.Compare)
        and len(node.test.ops) == 1
        for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)
    }


def _shown(side: ast.expr, names: dict[str, Any]) -> str | None:
    for node in ast.walk(side):
        if isinstance(node, ast.Call | ast.Attribute):
            if ast.unparse(getattr(node, "func", node)) not in _HARMLESS_NAMES:
                return None
        elif not isinstance(node, _HARMLESS):
            return None
        elif isinstance(node, ast.Name) and _holds_handle(names.get(node.id)):
            return None
    try:
        return show(eval(compile(ast.Expression(side), "<assert>", "eval"), names))
    except Exception:
        return None


def _holds_handle(value: Any, depth: int = 0) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple | set | frozenset):
        return depth > 20 or any(_holds_handle(item, depth + 1) for item in value)
    return isinstance(value, Remote)
