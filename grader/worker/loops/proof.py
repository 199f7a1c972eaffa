"""Prove that a loop cannot finish, by running a copy of it until the copy's state repeats.

A counter or a list that grows would never repeat. So each is first replaced by a value that stands
for all it may become, and is made exact again only if the loop turns out to depend on it.
"""

import ast
import gc
import itertools
import math
import reprlib
import sys
import time
from collections import deque
from collections.abc import Iterator
from operator import length_hint
from types import CellType, CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from grader.source import bytecode
from grader.source.names import bound_names
from grader.worker.loops.bounds import NUMBERS, SEQUENCES, Growing, Origin, Range, Undecided
from grader.worker.loops.copies import Copy
from grader.worker.loops.pure import formatted, summary

Loop = ast.While | ast.For
_AGAIN = object()
_FEW_ROUNDS = 4
_LIST_ITERATOR: type = type(iter([]))
_HELPERS = ("<again>", "<next>", "<format>")
_SHOWN = (int, float, bool, str, list, tuple, np.float64, np.float32, np.int64)


class Proof(NamedTuple):
    """What stays the same each time round, as `i = 0`, and the variables that only drift."""

    same: list[str]
    drifting: list[str]


def growing_names(loop: Loop) -> set[str]:
    """The variables that the loop's text adds to."""
    names = set()
    for node in ast.walk(loop):
        match node:
            case ast.AugAssign(ast.Name(name)):
                names.add(name)
            case ast.Assign([ast.Name(name)], ast.BinOp() as value):
                names.update({name} & set(_names(value)))
            case ast.Attribute(ast.Name(name), "append" | "extend" | "insert"):
                names.add(name)
    return names


def may_be_endless(loop: Loop) -> bool:
    """A `for` loop ends, unless it counts for ever or adds to the list that it walks."""
    match loop:
        case ast.For(iter=ast.Name(name)):
            return name in growing_names(loop)
        case ast.For(iter=ast.Call(ast.Name("count") | ast.Attribute(attr="count"))):
            return True
    return isinstance(loop, ast.While)


def _names(node: ast.AST) -> list[str]:
    return [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]


def prove(loop: Loop, frame: FrameType, values: dict[str, Any], seconds: float) -> Proof | None:
    """`frame` is about to begin the loop's body, and has these variables. It is left untouched."""
    try:
        rehearsal = _Rehearsal(loop, frame, values)
        deadline = time.process_time() + seconds
        guesses = {name: list(_guesses(rehearsal.real[name])) for name in rehearsal.growing}
        while True:
            try:
                return rehearsal.run({n: left[0] for n, left in guesses.items() if left}, deadline)
            except Undecided as stop:
                guesses[stop.blame].pop(0)
    except (Undecided, Exception):
        return None


def _guesses(value: Any) -> Iterator[tuple[float, float]]:
    """Bounds that the value, or its length, may keep to for ever."""
    if type(value) in SEQUENCES:
        yield len(value), math.inf
    elif type(value) in NUMBERS:
        yield from ((value, value), (-math.inf, math.inf), (value, math.inf), (-math.inf, value))


class _Rehearsal:
    """One loop, as a function that goes round once."""

    def __init__(self, loop: Loop, frame: FrameType, values: dict[str, Any]) -> None:
        self._loop, self._frame, code = loop, frame, frame.f_code
        self._shared = (*code.co_cellvars, *code.co_freevars)
        self._locals = {*code.co_varnames, *self._shared}
        self._assigned = [name for part in loop.body for name in bound_names(part)]
        self._assigned += bound_names(loop.target if isinstance(loop, ast.For) else loop.test)
        self.real = frame.f_globals | values
        self._values = values
        self._code = self._compile()
        growing = growing_names(loop)
        if isinstance(loop, ast.For) and isinstance(loop.iter, ast.Call):
            growing.update(_names(loop.target))
        self.growing = sorted(growing & self.real.keys() - (self._locals - values.keys()))

    def _compile(self) -> CodeType:
        loop = self._loop
        assigned = set(self._assigned)
        own = ", ".join(sorted(self._locals | {"_never_empty"}))
        text = (
            f"def outer({own}):\n def once():\n  nonlocal {own}\n"
            f"  {'global ' * bool(assigned - self._locals)}{', '.join(assigned - self._locals)}\n"
            "  for () in [()]:\n   pass\n  else:\n   pass\n"
        )
        module: Any = ast.parse(text)
        outer = module.body[0]
        outer.args.args += map(ast.arg, _HELPERS)
        again, step, _ = (ast.Name(name, ast.Load()) for name in _HELPERS)
        # `continue` leads to this loop's `else`, and `break` leads past it.
        once = outer.body[0].body[-1]
        copied: Any = ast.parse(ast.unparse(loop)).body[0]
        once.body = [_PrintedFields().visit(part) for part in copied.body]
        if isinstance(loop, ast.While):
            once.orelse = [ast.If(loop.test, [ast.Return(again)], [])]
        elif isinstance(loop.iter, ast.Name):
            once.orelse = [ast.Assign([loop.target], ast.Call(step, [], [])), ast.Return(again)]
        else:
            once.orelse = [self._counting(loop), ast.Return(again)]
        code = compile(ast.fix_missing_locations(module), "<copy>", "exec", dont_inherit=True)
        code = next(it for it in bytecode.nested(code) if it.co_name == "once")
        if not summary(code).can_be_copied:
            raise Undecided
        return code

    def _counting(self, loop: ast.For) -> ast.stmt:
        match loop:
            case ast.For(ast.Name(name) as target, ast.Call(function, [] | [_], [])):
                counter = self.real.get(_names(function)[0])
                if counter is itertools and isinstance(function, ast.Attribute):
                    counter = itertools.count
                if counter is itertools.count and self._assigned.count(name) == 1:
                    return ast.AugAssign(target, ast.Add(), ast.Constant(1))
        raise Undecided

    def run(self, bounds: dict[str, tuple[float, float]], deadline: float) -> Proof | None:
        origins = self._begin(bounds)
        # Brent's method: compare each state with the one at the last power of two.
        kept = None
        for rounds in itertools.count(1):
            if (rounds > _FEW_ROUNDS and time.process_time() > deadline) or not self._go_round():
                return None
            state = self._copy.fingerprint(self._cells.values())
            if state == kept:
                break
            if rounds & (rounds - 1) == 0:
                kept, since = state, rounds
        if any(it.printed for it in origins) and any(it.soars for it in origins):
            return None
        drifting = [it.name for it in origins if it.changed]
        same = self._shown(drifting)
        for _ in range(rounds - since):
            self._go_round()
            same = {
                name: text for name, text in self._shown(drifting).items() if same.get(name) == text
            }
        return Proof([f"{name} = {text}" for name, text in same.items()][:3], drifting)

    def _begin(self, bounds: dict[str, tuple[float, float]]) -> list[Origin]:
        frame, code, real = self._frame, self._code, self.real
        self._copy = copy = Copy(self._shared, self._assigned)
        origins = {name: Origin(name) for name in bounds}
        vague: dict[str, Any] = {}
        self._ranges: dict[str, tuple[Origin, type, float, float]] = {}
        for name, (low, high) in bounds.items():
            kind = type(real[name])
            if kind in NUMBERS:
                self._ranges[name] = origins[name], kind, low, high
                origins[name].soars = kind is int and real[name].bit_length() > 1000
            elif kind is list:
                copy.replace(real[name], Growing(origins[name], list, int(low)))
            else:
                vague[name] = Growing(origins[name], kind, int(low))
        used = {name: it for name, it in self._values.items() if name in code.co_freevars}
        used = {name: it for name, it in used.items() if name in _names(self._loop)}
        values = copy.variables(used)
        self._globals = copy.namespace(frame.f_globals, frame.f_builtins, summary(code).names)
        self._cells = {name: CellType() for name in code.co_freevars if name not in _HELPERS}
        for name, value in (values | vague).items():
            self._set(name, value)
        self._widen()
        helpers = dict(zip(_HELPERS, (_AGAIN, self._walker(), formatted), strict=True))
        cells = self._cells | {name: CellType(value) for name, value in helpers.items()}
        self._once = FunctionType(
            code, self._globals, None, None, tuple(map(cells.__getitem__, code.co_freevars))
        )
        return list(origins.values())

    def _walker(self) -> Any:
        """What gives a `for` loop the next item of the list that it walks."""
        if not (isinstance(self._loop, ast.For) and isinstance(self._loop.iter, ast.Name)):
            return None
        name = self._loop.iter.id
        real, walked = self.real[name], self._copy.of(self.real[name])
        if name not in self._locals or name in self._shared or type(walked) is not Growing:
            raise Undecided
        if any(name in bound_names(it) for it in ast.walk(self._loop) if _rebinds(it)):
            raise Undecided
        if sys.version_info >= (3, 15):  # The loop has no iterator, so one found is not its own.
            raise Undecided
        iterators = (it for it in gc.get_objects() if type(it) is _LIST_ITERATOR)
        (left,) = (
            length_hint(it) for it in iterators if any(real is x for x in gc.get_referents(it))
        )
        walked.unvisited = deque(map(self._copy.of, real[len(real) - left :]))
        return walked.unvisited.popleft

    def _go_round(self) -> bool:
        if self._once() is not _AGAIN:
            return False
        for name, (origin, _, low, high) in self._ranges.items():
            origin.changed |= low != high and self._get(name) is not self._widened[name]
            if not self._widened[name].holds(self._get(name)):
                raise Undecided(name)
        self._widen()
        return True

    def _widen(self) -> None:
        self._widened = {name: Range(*bounds) for name, bounds in self._ranges.items()}
        for name, value in self._widened.items():
            self._set(name, value)

    def _set(self, name: str, value: Any) -> None:
        if name in self._cells:
            self._cells[name].cell_contents = value
        else:
            self._globals[name] = value

    def _get(self, name: str) -> Any:
        try:
            return self._cells[name].cell_contents if name in self._cells else self._globals[name]
        except (KeyError, ValueError):
            return None

    def _shown(self, drifting: list[str]) -> dict[str, str]:
        """The variables that decide whether the loop goes on, as far as they are short."""
        tests = [it.test for it in ast.walk(self._loop) if isinstance(it, ast.While | ast.If)]
        shown = {}
        for name in (name for test in tests for name in _names(test) if name not in drifting):
            value = self._get(name)
            if type(value) in (Range, Growing) and name in self.growing:
                value = self.real[name]
            if type(value) in _SHOWN and _is_plain(value):
                shown[name] = reprlib.repr(value.item() if isinstance(value, np.generic) else value)
        return shown


def _is_plain(value: Any) -> bool:
    return type(value) in _SHOWN and (
        type(value) not in (list, tuple) or all(type(it) in _SHOWN for it in value[:7])
    )


def _rebinds(node: ast.AST) -> bool:
    """Whether it is a statement that can give a name another list. `+=` keeps the list."""
    simple = isinstance(node, ast.stmt) and not isinstance(node, ast.If | ast.While | ast.For)
    return (simple and not isinstance(node, ast.AugAssign)) or isinstance(node, ast.NamedExpr)


class _PrintedFields(ast.NodeTransformer):
    """Lets `print(f"round {k}")` take a vague `k`, which no other string can hold."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id == "print":
            node.args = [field for argument in node.args for field in self._fields(argument)]
        return node

    def _fields(self, node: ast.expr) -> Iterator[ast.expr]:
        for part in node.values if isinstance(node, ast.JoinedStr) else [node]:
            if not isinstance(part, ast.FormattedValue):
                yield part
            elif part.conversion != -1:
                yield ast.JoinedStr([part])
            else:
                style = part.format_spec or ast.Constant("")
                yield ast.Call(ast.Name(_HELPERS[2], ast.Load()), [part.value, style], [])
