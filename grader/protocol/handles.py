"""Functions, objects and exceptions across the boundary. Both sides use the same code."""

import copy
import operator
import pickle
import sys
import types
from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from grader.protocol.codec import TAGS, CannotCross, Codec, Handle, Record
from grader.protocol.exceptions import is_lineage, lineage, mirror, original

OPERATORS = dict(
    zip(
        "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift".split(),
        "+ - * @ / // % ** & | ^ << >>".split(),
        strict=True,
    )
)
"""The sign of each operator of arithmetic, by the name of its special method."""
_OTHER = "call eq lt le gt ge neg pos abs invert index contains getitem setitem delitem".split()
_NEVER_COPIED = ("function", "builtin_function_or_method", "method", "type", "module")
_FORWARDED = ("__name__", "__qualname__", "__dict__", "__annotations__", "__cause__")
# By these, code tells what sort of thing it has. So a handle has only those that its object has.
_AWAITED = "await aiter anext aenter aexit".split()
_DIRECT = "call hash len iter next reversed contains getitem enter exit index int float complex"
_TELLING = {f"__{name}__": 1 << at for at, name in enumerate([*_AWAITED, *_DIRECT.split()])}
_SYNCHRONOUS = sum(_TELLING[f"__{name}__"] for name in _DIRECT.split())
Operations = dict[str, Callable[..., Any]]


def _leave(manager: Any, kind: Any, message: str, *_: Any) -> Any:
    error = kind and kind.__new__(kind)
    if kind:
        error.args, error._message = (message,), message
    return manager.__exit__(kind, error, None)


def _finish(awaitable: Awaitable[Any]) -> Any:
    """Await something from plain code, even if this thread is inside an event loop."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def result() -> Any:
        return await awaitable

    if asyncio._get_running_loop() is None:
        return _event_loop().run_until_complete(result())
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, result()).result()


@cache
def _event_loop() -> Any:
    """One for all, as an object's locks and queues belong to the loop that first used them."""
    import asyncio

    return asyncio.new_event_loop()


PLAIN_OPERATIONS: Operations = {
    **{name: getattr(operator, f"__{name}__") for name in (*OPERATORS, *_OTHER)},
    **{f"i{name}": getattr(operator, f"__i{name}__") for name in OPERATORS},
    **{f.__name__: f for f in (iter, next, len, hash, repr, reversed, format, round, divmod)},
    **{f.__name__: f for f in (aiter, anext, complex)},
    **{f.__name__: f for f in (getattr, setattr, delattr, copy.copy, copy.deepcopy)},
    **{kind.__name__: kind for kind in (bool, str, int, float)},
    "instancecheck": lambda kind, value: isinstance(value, kind),
    "subclasscheck": lambda kind, other: issubclass(other, kind),
    "enter": lambda manager: manager.__enter__(),
    "exit": _leave,
    "await": _finish,
}
"""All that the judge will do for a worker."""


def operations(raised: list[BaseException], more: Operations) -> Operations:
    """What a check can ask. Exceptions are kept in `raised`, where it can ask more of them."""

    def leave(manager: Any, kind: Any, message: str, number: int | None) -> Any:
        if number is None:
            return _leave(manager, kind, message)
        error = raised[number]
        return manager.__exit__(type(error), error, error.__traceback__)

    def noting(operation: Callable[..., Any]) -> Callable[..., Any]:
        def perform(*args: Any, **kwargs: Any) -> Any:
            try:
                return operation(*args, **kwargs)
            except BaseException as error:
                raised.append(error)
                raise

        return perform

    extra: Operations = {
        "exit": leave,
        "dir": dir,
        "subclass": _subclass,
        "raised": lambda number, name: getattr(raised[number], name),
    }
    return {name: noting(each) for name, each in (PLAIN_OPERATIONS | extra | more).items()}


Ask = Callable[[str, tuple[Any, ...], dict[str, Any]], Any]


class Remote(Handle):
    """A handle that forwards whatever is done to it. Each sort of object gets a subclass."""

    __slots__ = ("_reference", "_kind", "_ask", "_like", "_doubted", "_data")
    _reference: int | str
    """A number, or the name of a definition: `name`, or `module:name`."""
    _kind: str
    _ask: Ask
    _like: type | None
    _doubted: bool
    """It came where the solution gives plain data, so its word counts for nothing."""
    _data: Any
    """What it held as a str, list or the like when it last crossed, or NotImplemented."""

    def __new__(
        cls,
        reference: int | str,
        kind: str,
        ask: Ask,
        like: type | None = None,
        doubted: bool = False,
        methods: int = _SYNCHRONOUS,
    ) -> "Remote":
        """`methods` has a bit for each of `_TELLING`."""
        handle: Remote = object.__new__(_handle_class(kind, methods))
        values = (reference, kind, ask, like, doubted, NotImplemented)
        for name, value in zip(Remote.__slots__, values, strict=True):
            object.__setattr__(handle, name, value)
        return handle

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` falls back on."""
        return self._like or type(self)

    def __getattr__(self, name: str) -> Any:
        if name == "__name__" and isinstance(self._reference, str):
            return self._reference.rpartition(":")[2]
        if (name.startswith("__") and name not in _FORWARDED) or probed_by_pytest():
            raise AttributeError(name)
        return self._ask("getattr", (self, name), {})

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type]:
        return (type.__new__(_Deriving, "Base", (), {"_ask": self._ask}),)

    def __dir__(self) -> Any:
        return self._ask("dir", (self,), {})

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __deepcopy__(self, _: Any = None, operation: str = "deepcopy") -> Any:
        return self if self._kind in _NEVER_COPIED else self._ask(operation, (self,), {})

    def __copy__(self) -> Any:
        return self.__deepcopy__(operation="copy")


class _Deriving(type):
    """Makes a check's subclass of a student's class where its base is. Its methods are handles."""

    def __new__(cls, name: str, bases: tuple[Any, ...], names: dict[str, Any]) -> Any:
        ask = next(vars(base)["_ask"] for base in bases if type(base) is cls)
        cell, real_bases = names.pop("__classcell__", None), names.pop("__orig_bases__")
        names.pop("__classdictcell__", None)  # Python 3.14's, for annotations.
        members = {key: _member(value) for key, value in names.items()}
        made = ask("subclass", (name, list(real_bases), members), {})
        if cell:
            cell.cell_contents = made
        return made


_DESCRIPTORS = {kind.__name__: kind for kind in (property, staticmethod, classmethod)}


def _member(value: Any) -> tuple[str, Any]:
    if type(value) in _DESCRIPTORS.values():
        return type(value).__name__, value.fget if type(value) is property else value.__func__
    return "method" if type(value) is types.FunctionType else "", value


def _subclass(name: str, bases: list[Any], members: dict[str, tuple[str, Any]]) -> type:
    def restored(kind: str, value: Any) -> Any:
        def method(*args: Any, **kwargs: Any) -> Any:
            return value(*args, **kwargs)

        return _DESCRIPTORS.get(kind, lambda it: it)(method) if kind else value

    names = {key: restored(*member) for key, member in members.items()}
    return types.new_class(name, tuple(bases), {}, lambda space: space.update(names))


def probed_by_pytest() -> bool:
    """Whether pytest itself is looking for marks and fixtures on what a test file holds."""
    asker = sys._getframe(2).f_globals.get("__name__", "")
    return bool(asker.startswith("_pytest.") and asker != "_pytest.monkeypatch")


def _forward(operation: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Remote, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return self._ask(operation, (*args, self) if reflected else (self, *args), kwargs)

    return method


def _await(self: Remote) -> Generator[None, None, Any]:
    yield from ()
    return self._ask("await", (self,), {})


def _exit(self: Remote, kind: type | None, error: BaseException | None, _: Any) -> Any:
    return self._ask("exit", (self, kind, str(error)[:500], getattr(error, "_number", None)), {})


_METHODS: dict[str, Any] = {
    **{name: _forward(name) for name in PLAIN_OPERATIONS.keys() - {"getattr", "copy", "deepcopy"}},
    **{f"r{name}": _forward(name, reflected=True) for name in OPERATORS},
    "await": _await,
    "exit": _exit,
    "aenter": lambda self: self._ask("getattr", (self, "__aenter__"), {})(),
    "aexit": lambda self, kind, *_: self._ask("getattr", (self, "__aexit__"), {})(kind, None, None),
    "doc": property(lambda self: self._ask("getattr", (self, "__doc__"), {})),
}


def _methods_of(value: Any) -> int:
    # A class can be indexed, as in `Stack[int]`, by a method of its own.
    members: dict[str, Any] = {"__getitem__": True} if issubclass(type(value), type) else {}
    for kind in reversed(type(value).__mro__):
        members.update(vars(kind))
    return sum(bit for name, bit in _TELLING.items() if members.get(name) is not None)


@lru_cache(maxsize=1024)
def _handle_class(kind: str, methods: int) -> type:
    members = {f"__{name}__": it for name, it in _METHODS.items()}
    for name, bit in _TELLING.items():
        if not methods & bit:
            del members[name]
    return type(kind, (Remote,), members | {"__slots__": ()})


class View(Handle):
    """The plain data of a doubted object. Sent back, it is that object again."""

    _origin: Remote


_VIEWS: dict[type, Any] = {
    kind: type(kind.__name__, (kind, View), {})
    for kind in (str, int, float, bytes, list, tuple, dict, set, frozenset)
}
_PYTHONS_OWN = {it.__name__: it for it in vars(types).values() if type(it) is type}


def _known_class(path: str) -> type | None:
    """This side's class of that `module:name`, if it is loaded."""
    module, _, name = path.partition(":")
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if module == "builtins":
        found = found or _PYTHONS_OWN.get(name)
    return found if issubclass(type(found), type) else None


class HandleCodec(Codec):
    """Sends what is not plain data as a number, and keeps the thing itself.

    A worker is `trusting`: it takes a class that the judge names for its own class of that name.
    """

    def __init__(self, ask: Ask, named: Callable[[str], Any], trusting: bool = True) -> None:
        super().__init__()
        self._ask, self._named, self._trusting = ask, named, trusting
        self.handles_used = self.handles_received = 0
        """How many of the other side's objects have been named so far, by us and by it."""
        self.doubting = False
        """Whether the handles that now arrive are doubted."""
        self.handed: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._received: dict[tuple[int, bool], Remote] = {}
        self._copies: dict[int, tuple[Any, int, bytes]] = {}
        self.mark()

    def was_handed(self, value: Any) -> bool:
        return id(value) in self._numbers

    def mark(self) -> None:
        """The handles so far are never forgotten."""
        self._marked = list(self.handed), dict(self._numbers), dict(self._received)

    def forget(self) -> None:
        """Number again from the mark, so that the same check always makes the same bytes."""
        handed, numbers, received = self._marked
        self.handed, self._numbers, self._received = list(handed), dict(numbers), dict(received)
        self._copies = {}

    def number(self, value: Any) -> int:
        number = self._numbers.setdefault(id(value), len(self.handed))
        if number == len(self.handed):
            self.handed.append(value)
        return number

    def to_handle(self, value: Any) -> list[Any]:
        kind = type(value)
        if issubclass(kind, Handle):
            reference = (value if issubclass(kind, Remote) else value._origin)._reference
            self.handles_used += isinstance(reference, int)
            return [TAGS["yours"], reference]
        if isinstance(value, type) and issubclass(value, BaseException):
            return [TAGS["exception"], *lineage(value)]
        if kind in (types.FrameType, types.CodeType, types.TracebackType):
            return super().to_handle(value)
        if (known := self._copies.get(id(value))) and known[2] == _pickled(value):
            return [TAGS["yours"], known[1]]
        parents = kind.__mro__[: min(len(kind.__mro__) - 1, 6)] if self._trusting else ()
        paths = [f"{parent.__module__}:{parent.__name__}" for parent in parents]
        return [TAGS["mine"], self.number(value), kind.__name__, _methods_of(value), *paths]

    def to_view(self, value: Any, data: Any) -> list[Any]:
        return [TAGS["view"], self.to_handle(value), data]

    def from_view(self, handle: Any, data: Any) -> Any:
        if not isinstance(handle, Remote):
            return data if handle is None else handle
        if not handle._doubted:
            object.__setattr__(handle, "_data", data)
            return handle
        if type(data) in _VIEWS:
            data = _VIEWS[type(data)](data)
            data._origin = handle
        return data

    def from_record(self, record: Record) -> Any:
        own = self._named(record._name) if self._trusting else None
        fits = type(own) is type and getattr(own, "_fields", None) == record._fields
        return tuple.__new__(own, record) if own and fits else record

    def from_handle(self, tag: str, *fields: Any) -> Any:
        match tag, fields:
            case "mine", (int() as number, str() as kind, int() as methods, *paths):
                self.handles_received += 1
                key = number, self.doubting
                if key not in self._received:
                    like = None if self.doubting else self._like(kind, paths[:6])
                    self._received[key] = Remote(
                        number, kind[:60], self._ask, like, self.doubting, methods
                    )
                return self._received[key]
            case "copy", (int() as number, *described, bytes() as data) if self._trusting:
                with suppress(Exception):
                    value = pickle.loads(data)
                    self._copies[id(value)] = value, number, _pickled(value)
                    return value
                return self.from_handle("mine", number, *described)
            case "yours", (int() as number,):
                return self.handed[number]
            case "yours", (str() as name,):
                return self._named(name)
            case "exception", names if is_lineage(names):
                return (self._trusting and original(*names)) or mirror(*names)
        raise CannotCross("an unknown handle")

    def _like(self, kind: str, paths: list[str]) -> type | None:
        """The class that `isinstance` takes a handle for."""
        if self._trusting:
            own = self._named(kind)
            return own if type(own) is type else None
        # An array or a frame is read through C or by its insides, which a handle does not have.
        usable = (path for path in paths if not path.startswith(("numpy", "pandas", "grader")))
        return next(filter(None, map(_known_class, usable)), None)


def _pickled(value: Any) -> bytes:
    try:
        return pickle.dumps(value)
    except Exception:
        return b""
