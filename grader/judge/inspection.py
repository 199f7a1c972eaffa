"""Look through a suite's code and data, to learn which shortcuts are safe. In doubt, none is."""

import gc
import random
from collections import deque
from collections.abc import Callable, Iterable
from enum import Enum
from functools import partial
from inspect import Signature
from operator import is_
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from grader.judge.channel import Channel
from grader.judge.job import Job
from grader.protocol.codec import PLAIN, Handle
from grader.protocol.tables import is_table
from grader.source import bytecode

# Given the same arguments and seeds, these libraries do the same, but for the names below.
_STEADY = frozenset(
    "__future__ _abc _collections _decimal _functools _io _json _operator _pytest _random _sre abc "
    "base64 bisect builtins cmath collections contextlib copy dataclasses datetime decimal enum "
    "fractions functools grader heapq io itertools json math numbers numpy operator pandas pytest "
    "random re scipy statistics string textwrap types typing unicodedata unittest warnings".split()
)
_DOORS = frozenset(
    "open FileIO eval exec compile globals __import__ __builtins__ __file__ now today utcnow "
    "SystemRandom load save savez savetxt loadtxt genfromtxt fromfile tofile memmap seterr "
    "set_printoptions setcontext getcontext getfixturevalue importorskip config chdir setenv "
    "run_cell to_csv to_json to_excel to_pickle to_parquet plot hist".split()
)
_STEADY_FIXTURES = frozenset("student solution agree rng capsys monkeypatch subtests".split())
_WRAPPERS = (MethodType, BuiltinFunctionType, partial, property, classmethod, staticmethod)
_ATOMS = frozenset((type(None), bool, int, float, complex, str, bytes, range, slice, Signature))
_CONTAINERS = (list, tuple, set, frozenset, deque)
_RESEEDED = (vars(random)["_inst"], vars(np.random.mtrand)["_rand"])
_MOST_OBJECTS = 50_000


def _package(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0]
    named = isinstance(value, type | FunctionType | BuiltinFunctionType)
    module = getattr(value, "__module__", None) if named else None
    return str(module or type(value).__module__).partition(".")[0]


def _contents(value: Any) -> Iterable[Any]:
    """What a value refers to, short of a function's code and globals."""
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, _CONTAINERS):
        return value
    if isinstance(value, np.ndarray):
        return value.flat if value.dtype.kind == "O" else ()
    if isinstance(value, type):
        return [*value.__bases__, *vars(value).values()]
    own = getattr(value, "__dict__", None)  # A generic alias would give its class's.
    found = [*own.values()] if type(own) is dict else []
    if isinstance(value, FunctionType):
        found += [value.__defaults__, value.__kwdefaults__]
        for cell in value.__closure__ or ():
            found += _cell(cell)
    elif isinstance(value, _WRAPPERS):
        found += gc.get_referents(value)
    return found


def _cell(cell: Any) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _is_theirs(value: Any) -> bool:
    """It stands for something of the student's, and must not be touched."""
    kind = type(value)
    return issubclass(kind, Handle | Channel) or (
        kind is not ModuleType and issubclass(kind, ModuleType)
    )


class Steadiness:
    """Tells whether a check depends on nothing but the replies that it gets.

    It follows every name that the check's code uses, through fixtures, helpers and the solution.
    """

    def __init__(self, job: Job, solution: dict[str, Any]) -> None:
        self._job, self._solution = job, solution
        self._steady: dict[int, Any] = {}

    def holds_for(self, item: Any, hooks: list[Any]) -> bool:
        roots = [item.function, item.cls, *hooks]
        roots += getattr(getattr(item, "callspec", None), "params", {}).values()
        for name, definitions in item._fixtureinfo.name2fixturedefs.items():
            for function in (it.func for it in definitions):
                # pytest makes fixtures of its own for parameters and for `setUp` and its like.
                made = function.__module__ in ("_pytest.unittest", "_pytest.python")
                if self._job.defines(function):
                    roots.append(function)
                elif not made and name not in _STEADY_FIXTURES:
                    return False
            if name == "solution":
                roots += [it for it in self._solution.values() if not isinstance(it, ModuleType)]
        names = vars(item.module)
        roots += [
            it for name, it in names.items() if name.lower().startswith(("setup", "teardown"))
        ]
        seen: dict[int, Any] = {}
        while roots:
            value = roots.pop()
            if type(value) in _ATOMS or id(value) in seen or id(value) in self._steady:
                continue
            seen[id(value)] = value
            if (more := self._follow(value)) is None or len(seen) > _MOST_OBJECTS:
                return False
            roots += more
        self._steady |= seen
        return True

    def _follow(self, value: Any) -> Iterable[Any] | None:
        """What else a value makes a check depend on, or None if that is not steady."""
        if _is_theirs(value):
            return ()
        ours = self._job.defines(value)
        if isinstance(value, FunctionType):
            # A dataclass's or a named tuple's methods are made from text, and have no file.
            if ours or value.__code__.co_filename == "<string>":
                used = self._used(value.__code__, value.__globals__)
                return used if used is None else [*used, *_contents(value)]
            if _package(value) == "grader" or hasattr(value, "__wrapped__"):
                return None if value.__name__ in _DOORS else _contents(value)
        elif isinstance(value, ModuleType) and ours:
            return ()  # `_used` has picked the names that are asked of it.
        elif ours:
            return [type(value), *_contents(value)]
        package, name = _package(value), getattr(value, "__name__", "")
        if package not in _STEADY or (isinstance(name, str) and _is_a_door(name)):
            return None
        opaque = isinstance(value, ModuleType | type | FunctionType) or is_table(value)
        return () if opaque or package in ("_pytest", "typing") else _contents(value)

    def _used(self, code: CodeType, names: dict[str, Any]) -> list[Any] | None:
        words = bytecode.names_used(codes := bytecode.nested(code))
        if any(map(_is_a_door, words)) or not bytecode.packages_imported(codes) <= _STEADY:
            return None
        found = [names[word] for word in words & names.keys()]
        for value in found:
            if type(value) is ModuleType and self._job.defines(value):
                known = set(map(id, found))
                asked = (vars(value)[word] for word in words & vars(value).keys())
                found += [it for it in asked if id(it) not in known]
        return found


def _is_a_door(name: str) -> bool:
    return name in _DOORS or name.startswith("read_")


class Snapshot:
    """All that a suite could keep from one check to the next, as it was to begin with."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._seen: dict[int, Any] = {}
        self._tests: list[Callable[[], bool]] = []
        self.caches: list[Any] = []
        """Memoised functions. They are emptied before each case."""

    @property
    def holds(self) -> bool:
        return all(test() for test in self._tests)

    def add(self, roots: Iterable[Any]) -> None:
        pending = list(roots)
        while pending:
            value = pending.pop()
            if type(value) in _ATOMS or id(value) in self._seen or _is_theirs(value):
                continue
            self._seen[id(value)] = value
            if len(self._seen) > _MOST_OBJECTS:
                self._tests.append(lambda: False)
                return
            pending += self._watch(value)

    def _watch(self, value: Any) -> Iterable[Any]:
        ours = self._job.defines(value)
        if isinstance(value, ModuleType | type):
            if not ours or (isinstance(value, type) and issubclass(value, Enum)):
                return ()
            self._compare(lambda: _stated(vars(value)), vars(value).values)
            return _stated(vars(value))
        if hasattr(type(value), "cache_clear"):
            self.caches += [value] * self._job.defines(getattr(value, "__wrapped__", None))
        elif isinstance(value, dict):
            self._compare(lambda: [*value, *value.values()])
        elif isinstance(value, list | set | deque):
            self._compare(lambda: list(value))
        elif isinstance(value, np.ndarray | np.random.Generator | bytearray) or is_table(value):
            return self._compare_bytes(value)
        elif hasattr(type(value), "__next__") or "random" in type(value).__module__.split("."):
            if not callable(value) and not any(value is it for it in _RESEEDED):
                self._tests.append(lambda: False)  # What it holds cannot be seen.
        elif isinstance(value, FunctionType):
            if not (ours or hasattr(value, "__wrapped__")):
                return ()
            if ours and (value.__closure__ or vars(value)):
                self._compare(lambda: list(_contents(value)))
        elif _package(value) in ("_pytest", "typing", "logging", "grader") or _is_patcher(value):
            return ()
        elif hasattr(value, "__dict__"):
            return [vars(value), type(value), *_contents(value)]
        return _contents(value)

    def _compare(
        self, items: Callable[[], list[Any]], quick: Callable[[], Iterable[Any]] | None = None
    ) -> None:
        """Watch that the same objects stay in place. If `quick` is unchanged, so are `items`."""
        was, quickly = items(), list(quick()) if quick else []
        self._tests.append(
            lambda: bool(quick and _same(list(quick()), quickly)) or _same(items(), was)
        )

    def _compare_bytes(self, value: Any) -> Iterable[Any]:
        try:
            was = PLAIN.encode(value)
            self._tests.append(lambda: PLAIN.encode(value) == was)
        except Exception:
            self._tests.append(lambda: False)
        return ()


def _same(now: list[Any], was: list[Any]) -> bool:
    return len(now) == len(was) and all(map(is_, now, was))


def _stated(names: Any) -> list[Any]:
    """The values in a namespace, but for the notes that Python, pytest and unittest keep there."""
    notes = ("__", "_abc_", "_class", "tearDown_exceptions", "pytestmark", "@py")
    return [value for name, value in names.items() if not name.startswith(notes)]


def _is_patcher(value: Any) -> bool:
    return type(value).__module__ == "unittest.mock" and type(value).__name__.startswith("_patch")
