"""Every small edit of a definition: those of `edits`, and those that depend on where a node is."""

import ast
import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

from grader.source.names import FUNCTIONS, bound_names
from grader.worker.edits import Change, Scope, call, called, changed, method, replacements, variable
from grader.worker.slips import SlipKind

_LOOPS = (ast.For, ast.While)
_IN_PLACE = ("append", "extend", "insert", "remove", "sort", "reverse", "add", "update", "clear")
_NEVER_EDITED = ("annotation", "returns", "decorator_list", "bases")
_ONE, _STEPS = ast.Constant(1), (ast.Add(), ast.Sub())


class Edit(NamedTuple):
    """Give one field of a node another value."""

    slip: SlipKind
    line: int
    node: ast.AST
    field: str
    value: Any

    def make(self) -> "Edit":
        """Change the tree, and return the edit that changes it back."""
        undo = self._replace(value=getattr(self.node, self.field))
        setattr(self.node, self.field, self.value)
        for new in self.value if isinstance(self.value, list) else [self.value]:
            _locate(new, self.line)
        return undo


def _locate(node: Any, line: int, new: bool = True) -> None:
    """Give new nodes a line. `ast.fix_missing_locations` would walk all the old ones too."""
    if not hasattr(node, "lineno"):
        vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    elif not new:
        return
    for child in ast.iter_child_nodes(node):
        if child._fields:
            _locate(child, line, new=isinstance(child, ast.stmt))


def edits(node: ast.AST, scope: Scope, in_loop: bool = False, line: int = 1) -> Iterator[Edit]:
    line = getattr(node, "lineno", line)
    if isinstance(node, (*FUNCTIONS, ast.Lambda)):
        parameters = bound_names(node.args)
        own = [] if isinstance(node, ast.Lambda) else bound_names(ast.Module(node.body, []))
        names = list(dict.fromkeys([*parameters, *own, *scope.variables]))
        scope, in_loop = scope._replace(parameters=parameters, variables=names), False
        if own:
            yield from _renamings(node, scope)
            yield from _beginnings(node)
    elif generators := getattr(node, "generators", None):
        own = [name for each in generators for name in bound_names(each.target)]
        scope = scope._replace(variables=list(dict.fromkeys([*own, *scope.variables])))
    for field, value in ast.iter_fields(node):
        if field in _NEVER_EDITED or not value:
            continue
        many = isinstance(value, list)
        inside = in_loop or (isinstance(node, _LOOPS) and field == "body")
        if many and isinstance(value[0], ast.stmt):
            for slip, at, block in _of_block(node, value, scope, inside):
                yield Edit(slip, at, node, field, block or [ast.Pass()])
        for index, child in enumerate(value if many else [value]):
            if not isinstance(child, ast.AST) or not child._fields or _is_inert(child):
                continue
            at = getattr(child, "lineno", line)
            changes = (*replacements(child, scope), *_in_role(node, field, child, scope))
            # What an earlier edit put in has no columns, and is no slip of the student's.
            for slip, new in changes if getattr(child, "end_col_offset", 1) else ():
                slip = _refined(slip, node, field)
                parts = new if isinstance(new, list) else [new]
                spliced = [*value[:index], *parts, *value[index + 1 :]] if many else new
                yield Edit(slip, at, node, field, spliced)
            yield from edits(child, scope, inside, at)


def _renamings(function: Any, scope: Scope) -> Iterator[Edit]:
    """A name that does not exist is one slip, however often it is used."""
    names = [it for it in ast.walk(function) if isinstance(it, ast.Name)]
    unknown = {it.id for it in names} - {*scope.variables, *scope.known}
    unknown -= {it.id for it in names if isinstance(it.ctx, ast.Store)}
    for old in sorted(unknown):
        lines = [it.lineno for it in names if it.id == old]
        for new in scope.variables if lines[1:] else ():
            body = copy.deepcopy(function.body)
            for each in ast.walk(ast.Module(body, [])):
                if isinstance(each, ast.Name) and each.id == old:
                    each.id = new
            yield Edit(SlipKind.SPELLING, min(lines), function, "body", body)


def _beginnings(function: Any) -> Iterator[Edit]:
    """A first value, for a variable that is first met as it is added to."""
    met = set(bound_names(function.args))
    for node in sorted(ast.walk(function), key=lambda it: getattr(it, "lineno", 0)):
        target = getattr(node, "target", None)
        if (
            isinstance(node, ast.AugAssign)
            and isinstance(target, ast.Name)
            and target.id not in met
        ):
            for value in ast.Constant(0), ast.Constant(1), ast.List([], ast.Load()):
                body = [ast.Assign([target], value), *function.body]
                yield Edit(SlipKind.NOT_STARTED, node.lineno, function, "body", body)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            met.add(node.id)


def _is_inert(node: ast.AST) -> bool:
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return docstring or isinstance(node, ast.Pass)


def _refined(slip: SlipKind, parent: ast.AST, field: str) -> SlipKind:
    """A number is better named by what it is for."""
    if slip in (SlipKind.NUMBER, SlipKind.OFF_BY_ONE):
        if called(parent) == "range" or isinstance(parent, ast.Slice):
            return SlipKind.BOUND
        if field == "slice":
            return SlipKind.INDEX
        if getattr(parent, "arg", None) == "axis":
            return SlipKind.AXES
    return slip


def _in_role(parent: ast.AST, field: str, node: ast.AST, scope: Scope) -> Iterator[Change]:
    if isinstance(node, ast.stmt):
        yield from _of_statement(node, scope)
    if not isinstance(node, ast.expr) or isinstance(getattr(node, "ctx", None), ast.Store):
        return
    if field == "func":
        return
    counts = isinstance(node, ast.Name | ast.Subscript | ast.Call | ast.BinOp | ast.Attribute)
    is_value = field == "value" and isinstance(parent, ast.Assign | ast.AugAssign | ast.Return)
    is_bound = field == "slice" or isinstance(parent, ast.Slice)
    is_bound |= field == "args" and called(parent) in ("range", "pop", "insert")
    is_bound |= field == "right" and isinstance(getattr(parent, "op", None), ast.Pow)
    is_operand = isinstance(parent, ast.BinOp)
    if counts and (is_bound or is_value or isinstance(parent, ast.Compare) or _is_size(node)):
        slip = SlipKind.OFF_BY_ONE if is_bound or _is_size(node) else SlipKind.RESULT_OFF
        yield from ((slip, ast.BinOp(node, op, _ONE)) for op in _STEPS)
    if isinstance(node, ast.Attribute) and field != "value" or _is_bare_method(parent, node):
        yield SlipKind.NOT_CALLED, call(node)
    if field == "test" and not isinstance(node, ast.Compare):
        yield SlipKind.CONDITION, ast.UnaryOp(ast.Not(), node)
    if field == "iter":
        yield SlipKind.DIRECTION, call("reversed", call("list", node))
        if called(node) != "range":
            yield SlipKind.CHANGED_IN_LOOP, call("list", node)
            yield SlipKind.LOOPS_OVER, call("range", node)
            yield SlipKind.LOOPS_OVER, call("range", call("len", node))
            yield SlipKind.LOOPS_OVER, call("enumerate", node)
    if counts and (is_operand or (is_value and _may_lack_brackets(parent, node))):
        if isinstance(getattr(parent, "op", ast.Add()), ast.Add):
            yield SlipKind.CONTAINER, ast.List([node], ast.Load())
            yield SlipKind.CONTAINER, ast.Tuple([node], ast.Load())
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub) and not is_bound:
        yield SlipKind.SIGN, call("abs", node)
    if isinstance(parent, ast.Assign) and is_value:
        yield from _of_start(node, scope)
    if isinstance(parent, ast.Return):
        yield SlipKind.CONTAINER, call("list", node)
        yield SlipKind.CONTAINER, call("tuple", node)
        yield SlipKind.DIRECTION, ast.Subscript(node, ast.Slice(step=ast.Constant(-1)), ast.Load())
        for name in scope.parameters:
            yield (
                SlipKind.INDEXING,
                ast.Subscript(node, ast.Slice(upper=variable(name)), ast.Load()),
            )
        if not counts or isinstance(node, ast.Name):
            yield from ((SlipKind.OTHER_VALUE, call("len", variable(n))) for n in scope.parameters)
        if isinstance(node, ast.Constant) and not isinstance(node.value, int):
            yield from ((SlipKind.VALUE, value) for value in _results(scope))
    if isinstance(node, ast.Name) and called(parent) == "append" and field == "args":
        yield SlipKind.ALIAS, method(node, "copy")
    if isinstance(node, ast.Name) and node.id in set(scope.variables) - set(scope.parameters):
        if is_value or field in ("args", "elts") or isinstance(parent, ast.Compare):
            for name in scope.parameters:
                yield SlipKind.POSITION, ast.Subscript(variable(name), node, ast.Load())
    if scope.arrays and counts and (is_operand or is_value or field == "args"):
        if isinstance(node, ast.Name) or is_value:
            yield SlipKind.AXES, ast.Attribute(node, "T", ast.Load())
        if is_operand and isinstance(node, ast.Name):
            column = ast.Tuple([ast.Constant(...), ast.Constant(None)], ast.Load())
            yield SlipKind.AXES, ast.Subscript(node, column, ast.Load())
    if counts and (is_value or isinstance(getattr(parent, "op", None), ast.Add | ast.Sub)):
        for name in scope.parameters if not is_bound else ():
            yield SlipKind.MISSING_FACTOR, ast.BinOp(variable(name), ast.Mult(), node)


def _may_lack_brackets(parent: ast.AST, node: ast.AST) -> bool:
    first_item = isinstance(parent, ast.Assign) and isinstance(node, ast.Subscript)
    return first_item or isinstance(parent, ast.AugAssign)


def _is_size(node: ast.AST) -> bool:
    return called(node) == "len"


def _is_bare_method(parent: ast.AST, node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and isinstance(parent, ast.stmt)


def _of_start(node: ast.expr, scope: Scope) -> Iterator[Change]:
    """The right-hand side of an assignment."""
    if isinstance(node, ast.Name):
        yield SlipKind.ALIAS, method(node, "copy")
    if isinstance(node, ast.Constant | ast.UnaryOp):
        yield from ((SlipKind.START, ast.Constant(float(it))) for it in ("-inf", "inf"))
    if isinstance(node, ast.Name | ast.Subscript | ast.Constant | ast.Dict):
        yield SlipKind.START, ast.List([], ast.Load())
    if isinstance(node, ast.Name | ast.Subscript):
        yield SlipKind.START, ast.Constant(0)


def _results(scope: Scope) -> Iterator[ast.expr]:
    yield from map(variable, scope.variables)
    yield from (ast.Constant(value) for value in (0, True, False))
    yield ast.List([], ast.Load())


def _stored(node: Any) -> Any:
    return changed(node, ctx=ast.Store())


def _of_statement(node: ast.stmt, scope: Scope) -> Iterator[Change]:
    match node:
        case ast.Expr(ast.Call(ast.Name("print"), [*_, last] as args)):
            yield SlipKind.PRINTS, ast.Return(last)
            if args[1:]:
                yield SlipKind.PRINTS, ast.Return(ast.Tuple(args, ast.Load()))
        case ast.Return(ast.Call(ast.Name("print"), [value])):
            yield SlipKind.PRINTS, ast.Return(value)
        case ast.Expr(value) if called(value) not in _IN_PLACE:
            yield SlipKind.DISCARDED, ast.Return(value)
            named = dict.fromkeys(it.id for it in ast.walk(value) if isinstance(it, ast.Name))
            for name in filter(scope.variables.__contains__, named):
                yield SlipKind.DISCARDED, ast.Assign([_stored(variable(name))], value)
            match value:
                case ast.Compare(ast.Name() | ast.Subscript() as target, [ast.Eq()], [right]):
                    yield SlipKind.DISCARDED, ast.Assign([_stored(target)], right)
        case (
            ast.Assign(value=ast.Call(ast.Attribute(owner, name)) as value)
            | ast.Return(ast.Call(ast.Attribute(owner, name)) as value)
            | ast.AugAssign(value=ast.Call(ast.Attribute(owner, name)) as value)
        ) if name in _IN_PLACE:
            yield SlipKind.GIVES_NONE, [ast.Expr(value), changed(node, value=owner)]
            yield SlipKind.GIVES_NONE, ast.Expr(value)
        case ast.Assign([ast.Name() | ast.Subscript() | ast.Attribute() as target], value):
            yield from ((SlipKind.ACCUMULATE, ast.AugAssign(target, op, value)) for op in _STEPS)
        case ast.AugAssign(target, _, value):
            yield SlipKind.ACCUMULATE, ast.Assign([target], value)
        case ast.Return(None):
            yield from ((SlipKind.VALUE, ast.Return(value)) for value in _results(scope))
            yield SlipKind.LOOP_CONTROL, ast.Break()
        case ast.Break():
            yield SlipKind.LOOP_CONTROL, ast.Continue()
        case ast.Continue():
            yield SlipKind.LOOP_CONTROL, ast.Break()
        case ast.If(test, [*_, ast.Assign() | ast.AugAssign() | ast.Expr()] as body, []):
            yield SlipKind.REPEAT, ast.While(test, body, [])
        case ast.While(test, body, orelse):
            yield SlipKind.REPEAT, ast.If(test, body, orelse)
            named = dict.fromkeys(it.id for it in ast.walk(test) if isinstance(it, ast.Name))
            for name in filter(scope.variables.__contains__, named):
                for op in _STEPS:
                    step = ast.AugAssign(_stored(variable(name)), op, _ONE)
                    yield SlipKind.NO_PROGRESS, changed(node, body=[*body, step])


def _of_block(
    owner: ast.AST, block: list[ast.stmt], scope: Scope, in_loop: bool
) -> Iterator[tuple[SlipKind, int, list[ast.stmt]]]:
    """Edits that add, drop or move a statement: the slip, its line, and the new block."""
    if isinstance(owner, ast.Module | ast.ClassDef):
        return
    for index, node in enumerate(block):
        before, after = block[:index], block[index + 1 :]
        if _is_inert(node):
            continue
        yield SlipKind.EXTRA_STATEMENT, node.lineno, before + after
        if after:
            yield SlipKind.STATEMENT_ORDER, node.lineno, [*before, after[0], node, *after[1:]]
        if not isinstance(node, ast.For | ast.While | ast.If):
            continue
        for rest, tail in _tails(node, 5):
            early = isinstance(tail[0], ast.Return) and isinstance(node, _LOOPS)
            slip = SlipKind.RETURN_IN_LOOP if early else SlipKind.INDENT
            yield slip, tail[0].lineno, [*before, rest, *tail, *after]
        if after:
            taken = changed(node, body=[*node.body, after[0]])
            yield SlipKind.INDENT, after[0].lineno, [*before, taken, *after[1:]]
        if isinstance(node, _LOOPS):
            for place, inner in enumerate(node.body if node.body[1:] else ()):
                if isinstance(inner, ast.Assign):
                    rest = changed(node, body=node.body[:place] + node.body[place + 1 :])
                    yield SlipKind.INDENT, inner.lineno, [*before, inner, rest, *after]
            for place, outer in enumerate(before):
                if isinstance(outer, ast.Assign):
                    taken = changed(node, body=[outer, *node.body])
                    yield (
                        SlipKind.INDENT,
                        outer.lineno,
                        [*before[:place], *before[place + 1 :], taken, *after],
                    )
    last = next((it for it in reversed(block) if not _is_inert(it)), block[-1])
    if isinstance(last, ast.Return | ast.Break | ast.Continue | ast.Raise):
        return
    if isinstance(owner, FUNCTIONS):
        sizes = (call("len", variable(name)) for name in scope.parameters)
        for value in (*_results(scope), *sizes):
            yield SlipKind.NO_RETURN, last.end_lineno or last.lineno, [*block, ast.Return(value)]
    elif in_loop and isinstance(owner, ast.If) and not isinstance(last, ast.If):
        yield SlipKind.LOOP_CONTROL, last.lineno, [*block, ast.Break()]


def _tails(node: Any, depth: int) -> Iterator[tuple[ast.stmt, list[ast.stmt]]]:
    """A compound statement less the statements that end it, and those, from each depth."""
    field = "orelse" if node.orelse else "body"
    block, last = getattr(node, field), getattr(node, field)[-1]
    if field == "body" or not isinstance(last, ast.If):
        for kept in range(max(len(block) - 3, field == "body"), len(block)):
            yield changed(node, **{field: block[:kept]}), block[kept:]
    if depth > 1 and isinstance(last, ast.If | ast.For | ast.While):
        for rest, tail in _tails(last, depth - 1):
            yield changed(node, **{field: [*block[:-1], rest]}), tail
