"""What is known to depend on nothing but its arguments, and to change nothing but them."""

import bisect
import builtins
import copy
import dis
import heapq
import math
from collections import deque
from fractions import Fraction
from functools import cache
from types import BuiltinFunctionType, CodeType
from typing import Any, NamedTuple

import numpy as np

from grader.source import bytecode
from grader.worker.loops.bounds import Bag, Growing, Range

_BUILTINS = """
    abs all any bin bool chr complex dict divmod enumerate filter float format hex int isinstance
    iter list map max min next oct ord pow range repr reversed round slice sorted str sum tuple zip
""".split()
_MAKING_ARRAYS = "array asarray zeros ones full eye identity arange float32 float64 int64".split()
_NOT_PURE_IN_NUMPY = ("save", "empty", "shares_", "may_share")
# These lead to files, to addresses, or to the interpreter itself.
_OUTSIDE = frozenset("tofile dump ctypes data base flags resize setflags gi_frame mro".split())
# Handlers would hide a failure of the copy, and a set's order or a type may differ in it.
_UNCOPIED = ("PUSH_EXC_INFO", "IMPORT_", "BUILD_SET", "MATCH_", "LOAD_BUILD_CLASS", "DELETE_GLOBAL")


def _length(value: Any) -> Any:
    return value.length() if type(value) is Growing else len(value)


def _print(*values: Any, sep: Any = "", end: Any = "", flush: bool = False) -> None:
    str.join(sep, [str.__str__(end)])
    for value in values:
        if type(value) is Range:
            value.shown()
        elif type(value) is not np.ndarray:
            str(value)  # It may run the student's `__str__`, or raise.


def formatted(value: Any, style: str) -> Any:
    """A field of an f-string that is only printed."""
    return value.shown(style) if type(value) is Range else format(value, style)


def _functions() -> list[Any]:
    found = [vars(builtins)[name] for name in _BUILTINS] + [vars(np)[n] for n in _MAKING_ARRAYS]
    for module in (math, heapq, bisect):
        found += [it for it in vars(module).values() if type(it) is BuiltinFunctionType]
    for module in (np, np.linalg):
        found += [
            value
            for name, value in vars(module).items()
            if type(value) in (np.ufunc, type(np.sum)) and not name.startswith(_NOT_PURE_IN_NUMPY)
        ]
    return [*found, Fraction, deque, copy.copy, copy.deepcopy, _length, _print, Bag, formatted]


STAND_INS = {id(it): it for it in _functions()} | {id(len): _length, id(set): Bag}
"""For each pure function, by its id, what a copy calls in its place."""


def add_print(function: Any) -> None:
    """Name the worker's own `print`, whose output nothing can read back."""
    STAND_INS[id(function)] = _print


class Summary(NamedTuple):
    """What a piece of code does, with all the code inside it."""

    names: set[str]
    operations: set[str]
    can_be_copied: bool


@cache
def summary(code: CodeType) -> Summary:
    codes = bytecode.nested(code)
    names, operations = bytecode.names_used(codes), bytecode.operations(codes)
    plain = (
        not any("__" in name or name in _OUTSIDE for name in names)
        and not any(name.startswith(_UNCOPIED) for name in operations)
        and not ("IS_OP" in operations and any(map(_compares_identity, codes)))
    )
    return Summary(names, operations, plain)


def _compares_identity(code: CodeType) -> bool:
    """Equal numbers may or may not be one object, so only `is None` and its like are safe."""
    steps = list(dis.get_instructions(code))
    return any(
        step.is_jump_target or last.opname != "LOAD_CONST" or last.argrepr not in _SINGLE
        for last, step in zip(steps, steps[1:], strict=False)
        if step.opname == "IS_OP"
    )


_SINGLE = ("None", "True", "False")
