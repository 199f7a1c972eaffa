"""From all that a kernel has run, the statements that make some names what they are now.

Scratch work is left out, however slow, unless an answer reads a variable that it sets.
"""

import __future__

import ast
import dis
import inspect
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from grader.source.names import bound_names
from grader.source.notebook import plain_python
from grader.source.scan import clean

_FLAGS = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
_REPLACING = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign)


class _Executed(NamedTuple):
    cell: int
    node: ast.stmt
    lines: dict[int, str]
    functions: list[CodeType]
    binds: set[str]
    alters: set[str]
    hands_over: set[str]
    """The arguments of a call that is made for its effect, as in `shuffle(cards)`."""
    reads_now: set[str]
    reads_later: set[str]
    """When a function that it defines is called."""


class History:
    def __init__(self, cells: Iterable[str], names: Mapping[str, Any]) -> None:
        """`cells` are in the order in which they ran, and `names` is the kernel's namespace."""
        self._names = names
        self._statements = [
            statement for number, cell in enumerate(cells) for statement in _parse(number, cell)
        ]

    def defines(self, name: str) -> bool:
        """Whether a cell made it, and not an import or a magic."""
        last = [it.node for it in self._statements if name in it.binds][-1:]
        return bool(last) and not isinstance(last[0], ast.Import | ast.ImportFrom)

    def cells_behind(self, names: Iterable[str]) -> dict[int, str]:
        """The cells that are needed, by number, with the lines that are not left empty."""
        end = len(self._statements)
        kept = {index for index, it in enumerate(self._statements) if _imports_all(it.node)}
        wanted = [(name, end) for name in names]
        while wanted:
            for index in set(self._makers(*wanted.pop())) - kept:
                kept.add(index)
                wanted += [(name, index) for name in self._statements[index].reads_now]
                wanted += [(name, end) for name in self._statements[index].reads_later]
        cells: dict[int, dict[int, str]] = {}
        for index in sorted(kept):
            cells.setdefault(self._statements[index].cell, {}).update(self._statements[index].lines)
        return {
            number: "\n".join(lines.get(line, "") for line in range(max(lines) + 1))
            for number, lines in cells.items()
        }

    def _makers(self, name: str, before: int) -> Iterator[int]:
        """The statements that made `name` what it was at some point, latest first."""
        never_ran: set[int] = set()
        if before == len(self._statements):
            if name not in self._names:
                return
            never_ran = self._never_ran(name)
        value = self._names.get(name)
        for index in reversed(range(before)):
            statement = self._statements[index]
            handed = name in statement.hands_over and not callable(value)
            if (handed or name in statement.alters) and not isinstance(value, ModuleType):
                yield index
            if name in statement.binds and index not in never_ran:
                yield index
                if isinstance(statement.node, _REPLACING):
                    return

    def _never_ran(self, name: str) -> set[int]:
        """A cell that failed is in the history too, so the last `def` may not be the live one."""
        if not inspect.isfunction(live := self._names[name]):
            return set()
        later: set[int] = set()
        for index, statement in reversed(list(enumerate(self._statements))):
            if name in statement.binds:
                if not isinstance(statement.node, ast.FunctionDef) or statement.node.decorator_list:
                    break
                if _essence(live.__code__) in map(_essence, statement.functions):
                    return later
                later.add(index)
        return set()


def _quietly(source: str | ast.Module, flags: int = 0) -> Any:
    """Compile what the kernel has already warned about."""
    with warnings.catch_warnings(action="ignore"):
        return compile(source, "<cell>", "exec", _FLAGS | flags, dont_inherit=True)


@cache
def _parse(number: int, cell: str) -> list[_Executed]:
    source = plain_python(clean(cell), ()) or ""
    lines = source.split("\n")
    try:
        return [_statement(number, it, lines) for it in _quietly(source, ast.PyCF_ONLY_AST).body]
    except (SyntaxError, ValueError, RecursionError):
        return []  # The kernel ran none of it either.


def _statement(cell: int, node: ast.stmt, lines: list[str]) -> _Executed:
    code = _quietly(ast.Module([node], []))
    first = min(it.lineno for it in (node, *getattr(node, "decorator_list", ())))
    inner = list(_inner_code(code))
    later = _names(inner, "LOAD_GLOBAL", "LOAD_NAME")
    is_function = isinstance(node, ast.FunctionDef)
    call = node.value if isinstance(node, ast.Expr) else None
    arguments = call.args if isinstance(call, ast.Call) else []
    return _Executed(
        cell,
        node,
        {line: lines[line] for line in range(first - 1, node.end_lineno or first)},
        inner,
        binds=set(bound_names(node)),
        alters=set(_altered(node)),
        hands_over={it.id for it in arguments if isinstance(it, ast.Name)},
        reads_now=_names([code], "LOAD_GLOBAL", "LOAD_NAME") | (set() if is_function else later),
        reads_later=later,
    )


def _inner_code(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _inner_code(constant)


def _essence(code: CodeType) -> object:
    """What two compilations of one text share, wherever in a cell it stood."""
    constants = [_essence(it) if isinstance(it, CodeType) else repr(it) for it in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, constants


def _names(codes: list[CodeType], *operations: str) -> set[str]:
    """Bytecode tells a global from a parameter of the same name, which the syntax tree does not."""
    steps = (step for code in codes for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname in operations}


def _altered(node: ast.AST) -> Iterator[str]:
    """The names in `name[key] = value`, `name.key = value` and `name.method()`."""
    target: ast.AST | None = None
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return
        case ast.Expr(ast.Call(ast.Attribute(owner))):
            target = owner
        case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            target = node
    while isinstance(target, ast.Subscript | ast.Attribute):
        target = target.value
    if isinstance(target, ast.Name):
        yield target.id
    for child in ast.iter_child_nodes(node):
        yield from _altered(child)


def _imports_all(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.names[0].name == "*"
