"""A closed copy of all that a loop can reach, and a fingerprint of that copy's state.

Whatever is not known to be plain data or pure code is left out, so a copy that needs it stops.
"""

import builtins
from collections import deque
from collections.abc import Iterable
from fractions import Fraction
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NoReturn

import numpy as np

from grader.worker.loops.bounds import Bag, Growing, Range, Undecided
from grader.worker.loops.pure import STAND_INS, summary
from grader.worker.twin import Twin

_EXACT = {int, bool, str, bytes, type(None), Fraction, np.int64, np.int32, np.bool_}
_INEXACT = {float, complex, np.float64, np.float32, range}  # 0.0 == -0.0, but they differ.
_CONTAINERS = {list, tuple, dict, deque, set, np.ndarray, FunctionType, CellType}
_WRAPPERS = (staticmethod, classmethod, property)
_HOOKS = {"__del__", "__slots__", "__init_subclass__", "__set_name__"}
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
_MOST_ITEMS, _MOST_BYTES = 20_000, 2 << 20


def _undecided(*args: Any, **kwargs: Any) -> NoReturn:
    raise Undecided


def _plain_class(kind: Any) -> bool:
    return (
        type(kind) is type
        and kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE
        and _HOOKS.isdisjoint(vars(kind))
        and isinstance(vars(kind).get("__new__", staticmethod(len)), staticmethod)
        and all(base is object or _plain_class(base) for base in kind.__bases__)
    )


def _known(value: Any) -> bool:
    kind = type(value)
    return (
        kind in _EXACT
        or kind in _INEXACT
        or kind in _CONTAINERS
        or id(value) in STAND_INS
        or issubclass(kind, ModuleType)
        or (_known(value.__self__) if kind is MethodType else _plain_class(kind))
        or _plain_class(value)
    )


def _view(array: Any) -> tuple[Any, int]:
    """The array that owns the memory, and where in it this one starts."""
    owner = array if array.base is None else array.base
    if type(owner) is not np.ndarray or owner.base is not None or not owner.flags.forc:
        raise Undecided
    if owner.dtype.kind not in "biufc" or owner.nbytes > _MOST_BYTES:
        raise Undecided
    return owner, 0 if owner is array else array.ctypes.data - owner.ctypes.data


class _Module:
    """A module, of which a name is copied when it is first asked for."""

    __slots__ = ("__copy", "__names")

    def __init__(self, copy: "Copy", names: dict[str, Any]) -> None:
        self.__copy, self.__names = copy, names

    def __getattr__(self, name: str) -> Any:
        names = self.__copy.namespace(self.__names, {}, [name] if name in self.__names else [])
        return names[name] if name in names else _undecided()


class Copy:
    """Copies values so that two names for one thing remain so."""

    def __init__(self, shared: Iterable[str], assigned: Iterable[str]) -> None:
        """The loop's function may share variables with closures, and it assigns some."""
        self._shared, self._assigned = set(shared), set(assigned)
        self._made: dict[int, Any] = {}
        self._namespaces: dict[int, dict[str, Any]] = {}
        self._looked_up: set[tuple[int, str]] = set()
        self._room = _MOST_ITEMS

    def replace(self, value: Any, vague: Any) -> None:
        self._made[id(value)] = vague

    def variables(self, values: dict[str, Any]) -> dict[str, Any]:
        values = {name: Twin.real(value) for name, value in values.items()}
        return {name: self.of(value) for name, value in values.items() if _known(value)}

    def namespace(
        self, names: dict[str, Any], built_in: dict[str, Any], needed: Iterable[str]
    ) -> dict[str, Any]:
        # C code imports through the `__builtins__` of whoever calls it.
        bare = {"__builtins__": {"__import__": builtins.__import__}}
        copy = self._namespaces.setdefault(id(names), bare)
        for name in sorted(needed):
            if (id(names), name) not in self._looked_up:
                self._looked_up.add((id(names), name))
                if name in names or name in built_in:
                    copy.update(self.variables({name: names.get(name, built_in.get(name))}))
        return copy

    def of(self, value: Any) -> Any:
        kind = type(value)
        if id(value) in self._made:
            return self._made[id(value)]
        if kind in _EXACT or kind in _INEXACT:
            return value
        if id(value) in STAND_INS:
            return STAND_INS[id(value)]
        self._room -= len(value) if kind in (list, tuple, dict, deque, set) else 1
        if self._room < 0:
            raise Undecided
        if kind in (list, deque, dict):
            copy: Any = deque((), value.maxlen) if kind is deque else kind()
            self._made[id(value)] = copy
            if kind is dict:
                copy.update((self.of(key), self.of(item)) for key, item in value.items())
            else:
                copy.extend(map(self.of, value))
            return copy
        return self._made.setdefault(id(value), self._other(value, kind))

    def _other(self, value: Any, kind: type) -> Any:
        if kind is tuple:
            return tuple(map(self.of, value))
        if kind is set:
            return Bag(value)
        if kind is np.ndarray:
            owner, start = _view(value)
            if owner is value:
                copy = value.copy("K")
            else:
                memory = self.of(owner).ravel("K")
                copy = np.ndarray(value.shape, value.dtype, memory, start, value.strides)
            copy.flags.writeable = value.flags.writeable
            return copy
        if kind is FunctionType:
            return self._function(value)
        if kind is MethodType:
            return MethodType(self.of(value.__func__), self.of(value.__self__))
        if kind is property:
            return property(self.of(value.fget), self.of(value.fset), self.of(value.fdel))
        if kind in _WRAPPERS:
            return kind(self.of(value.__func__))
        if issubclass(kind, ModuleType):
            return _Module(self, vars(value))
        if _plain_class(value):
            bases = tuple(base if base is object else self.of(base) for base in value.__bases__)
            if id(value) in self._made:  # A method of its base has named it.
                return self._made[id(value)]
            copy = self._made[id(value)] = type(value.__name__, bases, {})
            for name, member in _members(value):
                setattr(copy, name, self.of(member))
            return copy
        if _plain_class(kind):
            copy = self._made.setdefault(id(value), object.__new__(self.of(kind)))
            object.__setattr__(copy, "__dict__", self.of(_attributes(value)))
            return copy
        raise Undecided

    def _function(self, real: FunctionType) -> Any:
        code = real.__code__
        names, operations, can_be_copied = summary(code)
        # A variable that it shares with the loop would be two variables in the copy.
        changing = self._shared if "STORE_DEREF" in operations else self._shared & self._assigned
        if not can_be_copied or changing.intersection(code.co_freevars):
            return _undecided
        fresh = [cell for cell in real.__closure__ or () if id(cell) not in self._made]
        cells = tuple(self._made.setdefault(id(it), CellType()) for it in real.__closure__ or ())
        space = self.namespace(real.__globals__, {}, ())
        copy = self._made[id(real)] = FunctionType(code, space, None, None, cells)
        for cell in fresh:
            self._made[id(cell)].cell_contents = self.of(cell.cell_contents)
        copy.__defaults__, copy.__dict__ = self.of(real.__defaults__), self.of(vars(real))
        copy.__kwdefaults__ = real.__kwdefaults__ and self.of(real.__kwdefaults__)
        self.namespace(real.__globals__, real.__builtins__, names)  # type: ignore[attr-defined, unused-ignore]
        return copy

    def fingerprint(self, values: Iterable[Any]) -> list[Any]:
        """Equal for two states only if nothing that the copy can do tells them apart."""
        marks: list[Any] = []
        seen: dict[int, int] = {}
        pending = list(values)
        for names in self._namespaces.values():
            pending += [part for item in names.items() if item[0][:2] != "__" for part in item]
        for value in pending:
            kind = type(value)
            if kind in _EXACT:
                marks += kind, value
            elif kind in _INEXACT and value == value:  # A NaN equals only itself, in a list.
                marks += kind, repr(value)
            elif id(value) in seen:
                marks.append(seen[id(value)])
            else:
                seen[id(value)] = len(seen)
                mark, parts = _parts(value, kind)
                marks.append((kind, mark, len(parts)))
                pending += parts
                if len(pending) > _MOST_ITEMS:
                    raise Undecided
        return marks


def _attributes(instance: Any) -> Any:
    return object.__getattribute__(instance, "__dict__")


def _members(kind: type) -> list[tuple[str, Any]]:
    return [
        (name, member)
        for name, member in vars(kind).items()
        if name[:2] != "__" or member is None or callable(member) or type(member) in _WRAPPERS
    ]


def _parts(value: Any, kind: type) -> tuple[Any, Any]:
    """What a value is in itself, and the values that it holds."""
    if kind is list or kind is tuple:
        return None, value
    if kind is np.ndarray:
        owner, start = _view(value)
        layout = value.dtype.str, value.shape, value.strides, value.flags.writeable
        return ((layout, value.tobytes()), ()) if owner is value else ((layout, start), [owner])
    if kind is CellType:
        try:
            return None, [value.cell_contents]
        except ValueError:
            return None, ()
    if kind is Growing:
        return value.fingerprint(), [value.unvisited]
    if kind is Range or kind is Bag:
        return value.fingerprint(), ()
    if id(value) in STAND_INS or kind is _Module or value is _undecided:
        return id(value), ()
    if kind is dict:
        return None, [*value, *value.values()]
    if kind is deque:
        return value.maxlen, value
    if kind in _INEXACT:
        return repr(value), ()
    if kind is FunctionType:
        held = value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)
        return id(value.__code__), held
    if kind is MethodType:
        return None, (value.__func__, value.__self__)
    if kind in _WRAPPERS:
        return id(value), (value.fget, value.fset) if kind is property else [value.__func__]
    if _plain_class(value):
        bases = [base for base in value.__bases__ if base is not object]
        return id(value), [*bases, *(part for member in _members(value) for part in member)]
    if _plain_class(kind):
        return None, (kind, _attributes(value))
    raise Undecided
