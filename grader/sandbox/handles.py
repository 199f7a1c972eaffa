"""Functions, objects and exceptions across the boundary. Both sides use the same code.

A request is `["do", operation, arguments, keywords]`. Its answer is `["return", value, ...]` or
`["raise", lineage, message]`, and until it comes the other side may make requests of its own.
"""

import builtins
import operator
from collections.abc import Callable
from functools import lru_cache
from os import PathLike
from types import CodeType, FrameType, TracebackType
from typing import Any

from grader.sandbox.wire import TAGS, CannotCross, Codec

_BINARY = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift".split()
_OTHER = "call eq lt le gt ge neg pos abs invert index contains getitem setitem delitem".split()
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, f"__{name}__") for name in _BINARY + _OTHER},
    **{f"i{name}": getattr(operator, f"__i{name}__") for name in _BINARY},
    **{f.__name__: f for f in (iter, next, len, hash, repr, reversed, format, round, setattr)},
    **{kind.__name__: kind for kind in (bool, str, int, float)},
    "getattr": getattr,
    "instancecheck": lambda kind, value: isinstance(value, kind),
    "enter": lambda manager: manager.__enter__(),
    "exit": lambda manager, error: manager.__exit__(error, error and error(), None),
}
Ask = Callable[[str, tuple[Any, ...], dict[str, Any]], Any]


class Remote:
    """Stands for something on the other side, and forwards what is done to it."""

    __slots__ = ("_reference", "_kind", "_ask")
    _reference: int | str
    _kind: str
    _ask: Ask

    def __init__(self, reference: int | str, kind: str, ask: Ask) -> None:
        for name, value in zip(self.__slots__, (reference, kind, ask), strict=True):
            object.__setattr__(self, name, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)
        return self._ask("getattr", (self, name), {})

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __exit__(self, kind: type | None, *_: Any) -> Any:
        return self._ask("exit", (self, kind), {})

    def __deepcopy__(self, _: Any) -> "Remote":
        return self


def _forward(operation: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Remote, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return self._ask(operation, (*args, self) if reflected else (self, *args), kwargs)

    return method


for _name in OPERATIONS.keys() - {"getattr", "exit"}:
    setattr(Remote, f"__{_name}__", _forward(_name))
for _name in _BINARY:
    setattr(Remote, f"__r{_name}__", _forward(_name, reflected=True))


class Raised(BaseException):
    """Marks an exception that was raised on the other side."""

    def __init__(self, message: str = "") -> None:
        self.args = (message,)

    def __str__(self) -> str:
        return str(self.args[0])


def lineage(kind: type[BaseException]) -> list[str]:
    """The names of an exception class and its parents, as far as the first built-in one."""
    names: list[str] = []
    for parent in kind.__mro__:
        if issubclass(parent, BaseException) and parent is not Raised:
            if parent.__name__ not in names[-1:]:
                names.append(parent.__name__)
            if parent.__module__ == "builtins":
                break
    return names[-8:]


@lru_cache(maxsize=1024)
def mirror(name: str, *parents: str) -> type[BaseException]:
    """A local exception class that `except` and `pytest.raises` treat like the remote one."""
    if parents:
        return type(name, (mirror(*parents),), {})
    base = getattr(builtins, name, None)
    catchable = isinstance(base, type) and issubclass(base, Exception | SystemExit)
    if not catchable or base is ExceptionGroup:
        base = Exception
    return type(name, (Raised, base), {"__init__": Raised.__init__})  # type: ignore[arg-type]


class HandleCodec(Codec):
    """Sends what is not plain data as a number, and keeps the thing itself."""

    def __init__(self, ask: Ask, named: Callable[[str], Any]) -> None:
        super().__init__()
        self._ask, self._named = ask, named
        self.handles_used = self.handles_received = 0
        """How many of the other side's objects have been named so far, by us and by it."""
        self.forget()

    def was_handed(self, value: Any) -> bool:
        return id(value) in self._numbers

    def forget(self) -> None:
        """Start numbering again, so that the same check always makes the same bytes."""
        self.handed: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._received: dict[int, Remote] = {}

    def to_handle(self, value: Any) -> list[Any]:
        if type(value) is Remote:
            self.handles_used += isinstance(value._reference, int)
            return [TAGS["yours"], value._reference]
        if isinstance(value, type) and issubclass(value, BaseException):
            return [TAGS["exception"], *lineage(value)]
        if isinstance(value, FrameType | CodeType | TracebackType | PathLike):
            return super().to_handle(value)
        number = self._numbers.setdefault(id(value), len(self.handed))
        if number == len(self.handed):
            self.handed.append(value)
        return [TAGS["mine"], number, type(value).__name__]

    def from_handle(self, tag: str, *fields: Any) -> Any:
        match tag, fields:
            case "mine", (int() as number, str() as kind):
                self.handles_received += 1
                return self._received.setdefault(number, Remote(number, kind[:60], self._ask))
            case "yours", (int() as number,):
                return self.handed[number]
            case "yours", (str() as name,):
                return self._named(name)
            case "exception", names if 0 < len(names) <= 8:
                return mirror(*(name[:60] for name in names))
        raise CannotCross("an unknown handle")
