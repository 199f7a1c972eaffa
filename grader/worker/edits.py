"""Small edits of an expression. One planted in right code is a fault; one made in wrong code may
be a mend. So `verify --mutate` and the search for a cause share them."""

import ast
import copy
import difflib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from grader.worker.slips import SlipKind

Change = tuple[SlipKind, Any]
"""A kind of slip, and the node or statements to put in place of another."""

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
# Any member of one of these may be written for any other.
_CONFUSED_OPERATORS: list[tuple[type[ast.AST], ...]] = [
    (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
    (ast.Is, ast.Eq),
    (ast.IsNot, ast.NotEq),
    (ast.Add, ast.Sub, ast.Mult),
    (ast.Div, ast.FloorDiv, ast.Mod, ast.Mult),
    (ast.Mult, ast.MatMult, ast.Pow),
    (ast.BitXor, ast.Pow),
]
_CONFUSED_NAMES = [
    group.split()
    for group in (
        "max min sum mean, max argmax, min argmin, maximum minimum, append extend add, pop remove, "
        "keys values items, zeros ones, ones eye, lower upper, std var, index count, list tuple, "
        "int float round, ceil floor round, sorted reversed, sort reverse, strip lstrip rstrip, "
        "startswith endswith, find rfind, dot outer, sum len"
    ).split(", ")
]
_METHODS = {name for kind in (list, dict, set, str, np.ndarray) for name in dir(kind)}
_MAKE_ARRAYS = ("array", "asarray", "zeros_like", "empty_like", "full", "full_like")
_REDUCE = ("sum", "max", "min", "mean", "argmax", "argmin", "any", "all", "std", "var")


class Scope(NamedTuple):
    """What an edit inside one function can use."""

    parameters: Sequence[str]
    variables: Sequence[str]
    """The parameters too."""
    known: Sequence[str]
    """Globals and builtins."""
    arrays: bool
    """Whether the code may work on numpy arrays."""


def changed(node: Any, **fields: object) -> Any:
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def variable(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def call(function: str | ast.expr, *args: ast.expr) -> ast.Call:
    return ast.Call(variable(function) if isinstance(function, str) else function, list(args), [])


def method(owner: ast.expr, name: str, *args: ast.expr) -> ast.Call:
    return call(ast.Attribute(owner, name, ast.Load()), *args)


def called(node: ast.AST) -> str:
    """The name of the function or method, if this is a call of one."""
    function = getattr(node, "func", None)
    return getattr(function, "attr", None) or getattr(function, "id", "")


def opposites(node: ast.AST) -> Iterator[Change]:
    """The plainest edits: one operator, number or name becomes its opposite or its neighbour."""
    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op) | ast.UnaryOp(op=op):
            slip = SlipKind.CONDITION if isinstance(node, ast.BoolOp) else SlipKind.OPERATOR
            yield from ((slip, changed(node, op=new())) for new in _OPERATORS.get(type(op), ()))
            if isinstance(node, ast.UnaryOp) and isinstance(op, ast.Not):
                yield SlipKind.CONDITION, node.operand
        case ast.Compare(ops=ops):
            for index, relation in enumerate(ops):
                for new in _OPERATORS[type(relation)]:
                    yield SlipKind.COMPARISON, changed(node, ops=_with(ops, index, new()))
        case ast.Constant(value=bool() as value):
            yield SlipKind.VALUE, changed(node, value=not value)
        case ast.Constant(value=int() | float() as value):
            yield SlipKind.NUMBER, changed(node, value=value + 1)
            if value == 1:
                # With the above, this moves an axis either way.
                yield SlipKind.NUMBER, changed(node, value=0)
        case ast.Attribute(attr="T", value=inner):
            yield SlipKind.AXES, inner
        case ast.Attribute(attr=name) if name in _OPPOSITES:
            yield SlipKind.FUNCTION, changed(node, attr=_OPPOSITES[name])
        case ast.Call(func=ast.Name(id="abs") | ast.Attribute(attr="abs"), args=[inner]):
            yield SlipKind.SIGN, inner
        case ast.Call(func=ast.Name(id=name)) if name in ("max", "min", "all", "any"):
            yield SlipKind.FUNCTION, changed(node, func=variable(_OPPOSITES[name]))


def replacements(node: ast.AST, scope: Scope) -> Iterator[Change]:
    """Every edit that looks at one node alone."""
    yield from opposites(node)
    match node:
        case ast.Compare(ops=ops):
            for index, relation in enumerate(ops):
                for new in _confused_with(relation):
                    yield SlipKind.COMPARISON, changed(node, ops=_with(ops, index, new))
            other = node.comparators[0]
            if isinstance(ops[0], ast.Eq | ast.Is | ast.NotEq) and _is_nothing(other):
                empty = ast.UnaryOp(ast.Not(), node.left)
                yield SlipKind.EMPTY, node.left if isinstance(ops[0], ast.NotEq) else empty
            if len(ops) == 2:
                first, (middle, last) = node.left, node.comparators
                yield SlipKind.CONDITION, ast.Compare(first, ops[:1], [middle])
                yield SlipKind.CONDITION, ast.Compare(middle, ops[1:], [last])
        case ast.BoolOp(op, values):
            for index in range(len(values)):
                rest = values[:index] + values[index + 1 :]
                yield SlipKind.CONDITION, ast.BoolOp(op, rest) if rest[1:] else rest[0]
            yield SlipKind.TEST_ORDER, ast.BoolOp(op, [*values[1:], values[0]])
        case ast.AugAssign(op=op):
            yield from ((SlipKind.OPERATOR, changed(node, op=new)) for new in _confused_with(op))
            if isinstance(node.target, ast.Name) and isinstance(node.value, ast.Name):
                target = ast.Name(node.value.id, ast.Store())
                yield SlipKind.ORDER, changed(node, target=target, value=variable(node.target.id))
        case ast.BinOp():
            yield from _of_arithmetic(node)
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            yield from _of_number(value, scope)
        case ast.Constant(value=str() as text) if 0 < len(text) < 3:
            yield from ((SlipKind.VALUE, ast.Constant(it)) for it in ("", " ") if it != text)
        case ast.Name(name, context):
            yield from _of_name(name, context, scope)
        case ast.Attribute(attr=name):
            near = [] if name in _METHODS else difflib.get_close_matches(name, _METHODS, 1, 0.75)
            yield from ((SlipKind.SPELLING, changed(node, attr=new)) for new in near)
            yield from ((SlipKind.FUNCTION, changed(node, attr=new)) for new in _named_like(name))
        case ast.Call():
            yield from _of_call(node, scope)
        case ast.Subscript(owner, index, ast.Load()):
            if isinstance(owner, ast.Attribute) or getattr(owner, "id", "") in scope.known:
                yield SlipKind.BRACKETS, call(owner, index)
            yield from ((SlipKind.INDEXING, variable(name)) for name in scope.variables)
            if isinstance(owner, ast.Subscript):
                yield SlipKind.EXTRA_TERM, owner
                yield (
                    SlipKind.ORDER,
                    changed(node, value=changed(owner, slice=index), slice=owner.slice),
                )
        case ast.Slice(lower, upper, step):
            yield SlipKind.BOUND, ast.Slice(upper, lower, step)
            yield SlipKind.BOUND, ast.Slice(None if lower else ast.Constant(1), upper, step)
            yield SlipKind.BOUND, ast.Slice(lower, None if upper else ast.Constant(-1), step)
        case ast.Tuple(items, ast.Load()) | ast.List(items, ast.Load()):
            kind = ast.List if isinstance(node, ast.Tuple) else ast.Tuple
            yield SlipKind.CONTAINER, kind(items, ast.Load())
            yield from ((SlipKind.CONTAINER, item) for item in items if len(items) == 1)
            yield from ((SlipKind.ORDER, changed(node, elts=it)) for it in _swaps(items))
        case ast.IfExp(test, body, orelse):
            yield SlipKind.CONDITION, ast.IfExp(test, orelse, body)


def _is_nothing(node: ast.expr) -> bool:
    return (
        any(getattr(node, "value", 0) is it for it in (None, False))
        or getattr(node, "elts", 0) == []
    )


def _of_arithmetic(node: ast.BinOp) -> Iterator[Change]:
    left, op, right = node.left, node.op, node.right
    if getattr(right, "value", None) != 1:
        yield from ((SlipKind.OPERATOR, changed(node, op=new)) for new in _confused_with(op))
    if not isinstance(op, ast.Mult):
        yield SlipKind.ORDER, ast.BinOp(right, op, left)
    for kept, dropped in (left, right), (right, left):
        by_one = isinstance(op, ast.Add | ast.Sub) and getattr(dropped, "value", None) == 1
        yield SlipKind.OFF_BY_ONE if by_one else SlipKind.EXTRA_TERM, kept
    if isinstance(left, ast.BinOp):
        yield SlipKind.GROUPING, ast.BinOp(left.left, left.op, ast.BinOp(left.right, op, right))
    if isinstance(right, ast.BinOp):
        yield SlipKind.GROUPING, ast.BinOp(ast.BinOp(left, op, right.left), right.op, right.right)
        if isinstance(op, ast.Mult) and isinstance(right.op, ast.Add | ast.Sub):
            yield SlipKind.GROUPING, changed(right, right=ast.BinOp(left, op, right.right))


def _of_number(value: float, scope: Scope) -> Iterator[Change]:
    others = [value - 1, -value, 0, 1]
    if abs(value) >= 10:
        others.append(value * 10**6)  # A cap on a loop, or a stand-in for infinity.
    elif 0 < abs(value) <= 0.01:
        others.append(1e-12)
    for new in dict.fromkeys(others):
        if new not in (value, value + 1) and (value, new) != (1, 0):
            yield SlipKind.NUMBER, ast.Constant(new)
    slip = SlipKind.FIXED_NUMBER if isinstance(value, float) and value % 1 else SlipKind.OTHER_VALUE
    yield from ((slip, variable(name)) for name in scope.parameters)


def _of_name(name: str, context: ast.expr_context, scope: Scope) -> Iterator[Change]:
    if name in scope.variables:
        slip = SlipKind.TARGET if isinstance(context, ast.Store) else SlipKind.VARIABLE
        yield from ((slip, ast.Name(it, context)) for it in scope.variables if it != name)
    elif name in scope.known:
        yield from ((SlipKind.FUNCTION, variable(new)) for new in _named_like(name))
    else:
        near = difflib.get_close_matches(name, scope.known, 2)
        yield from ((SlipKind.SPELLING, variable(new)) for new in (*scope.variables, *near))
        if "self" in scope.parameters:
            yield SlipKind.SPELLING, ast.Attribute(variable("self"), name, context)


def _of_call(node: ast.Call, scope: Scope) -> Iterator[Change]:
    function, args, name = node.func, node.args, called(node)
    given = {keyword.arg for keyword in node.keywords}

    def also(key: str, value: ast.expr) -> Any:
        kept = [keyword for keyword in node.keywords if keyword.arg != key]
        return changed(node, keywords=[*kept, ast.keyword(key, value)])

    yield from ((SlipKind.ORDER, changed(node, args=it)) for it in _swaps(args))
    if len(args) == 1:
        if isinstance(function, ast.Name) and name in scope.variables:
            yield SlipKind.BRACKETS, ast.Subscript(function, args[0], ast.Load())
        elif name != "print":
            yield SlipKind.EXTRA_CALL, args[0]
    for keyword in node.keywords:
        rest = [other for other in node.keywords if other is not keyword]
        yield SlipKind.OPTION, changed(node, keywords=rest)
    if name == "range" and args:
        yield (
            SlipKind.BOUND,
            changed(node, args=[ast.Constant(1), *args] if not args[1:] else args[1:]),
        )
        yield SlipKind.BOUND, changed(node, args=_with(args, len(args) > 1, call("len", args[-1])))
    if name == "pop" and not args:
        yield SlipKind.INDEXING, changed(node, args=[ast.Constant(0)])
    if name in ("sort", "sorted") and "reverse" not in given:
        yield SlipKind.DIRECTION, also("reverse", ast.Constant(True))
    if name in _MAKE_ARRAYS or "dtype" in given:
        yield SlipKind.INTEGERS, also("dtype", variable("float"))
    if name == "copy" and scope.arrays:
        yield SlipKind.INTEGERS, method(node, "astype", variable("float"))
    if name in ("std", "var"):
        yield SlipKind.OPTION, also("ddof", ast.Constant(1))
    if name in _REDUCE and isinstance(function, ast.Attribute):
        if "axis" in given:
            yield SlipKind.AXES, also("keepdims", ast.Constant(True))
        else:
            yield from ((SlipKind.AXES, also("axis", ast.Constant(axis))) for axis in (0, 1, -1))


def _confused_with(op: ast.AST) -> list[ast.AST]:
    kinds = (kind for group in _CONFUSED_OPERATORS if type(op) in group for kind in group)
    tried = (type(op), *_OPERATORS.get(type(op), ()))
    return [kind() for kind in dict.fromkeys(kinds) if kind not in tried]


def _named_like(name: str) -> list[str]:
    names = (other for group in _CONFUSED_NAMES if name in group for other in group)
    return [other for other in dict.fromkeys(names) if other not in (name, _OPPOSITES.get(name))]


def _with(items: list[Any], index: int, item: Any) -> list[Any]:
    return [*items[:index], item, *items[index + 1 :]]


def _swaps(items: list[Any]) -> Iterator[list[Any]]:
    for first in range(len(items) if len(items) <= 5 else 0):
        for second in range(first):
            yield _with(_with(items, first, items[second]), second, items[first])
