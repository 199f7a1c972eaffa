"""Functions, objects and exceptions across the boundary. Both sides use the same code."""

import copy
import operator
from collections.abc import Callable
from os import PathLike
from types import CodeType, FrameType, TracebackType
from typing import Any

from grader.protocol.codec import TAGS, CannotCross, Codec, Handle
from grader.protocol.exceptions import is_lineage, lineage, mirror, original

_BINARY = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift".split()
_OTHER = "call eq lt le gt ge neg pos abs invert index contains getitem setitem delitem".split()
_NEVER_COPIED = ("function", "builtin_function_or_method", "method", "type", "module")
Operations = dict[str, Callable[..., Any]]


def _leave(manager: Any, kind: Any, message: str, *_: Any) -> Any:
    error = kind and kind.__new__(kind)
    if kind:
        error.args, error._message = (message,), message
    return manager.__exit__(kind, error, None)


PLAIN_OPERATIONS: Operations = {
    **{name: getattr(operator, f"__{name}__") for name in _BINARY + _OTHER},
    **{f"i{name}": getattr(operator, f"__i{name}__") for name in _BINARY},
    **{f.__name__: f for f in (iter, next, len, hash, repr, reversed, format, round, divmod)},
    **{f.__name__: f for f in (getattr, setattr, delattr, copy.copy, copy.deepcopy)},
    **{kind.__name__: kind for kind in (bool, str, int, float)},
    "instancecheck": lambda kind, value: isinstance(value, kind),
    "subclasscheck": lambda kind, other: issubclass(other, kind),
    "enter": lambda manager: manager.__enter__(),
    "exit": _leave,
}
"""All that the judge will do for a worker."""


def operations(raised: list[BaseException]) -> Operations:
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
        "raised": lambda number, name: getattr(raised[number], name),
    }
    return {name: noting(each) for name, each in (PLAIN_OPERATIONS | extra).items()}


Ask = Callable[[str, tuple[Any, ...], dict[str, Any]], Any]


class Remote(Handle):
    """A handle that forwards whatever is done to it."""

    __slots__ = ("_reference", "_kind", "_ask", "_like")
    _reference: int | str
    _kind: str
    _ask: Ask
    _like: type | None

    def __init__(self, reference: int | str, kind: str, ask: Ask, like: type | None = None) -> None:
        for name, value in zip(self.__slots__, (reference, kind, ask, like), strict=True):
            object.__setattr__(self, name, value)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` falls back on."""
        return self._like or Remote

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)
        return self._ask("getattr", (self, name), {})

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __exit__(self, kind: type | None, error: BaseException | None, _: Any) -> Any:
        number = getattr(error, "_number", None)
        return self._ask("exit", (self, kind, str(error)[:500], number), {})

    def __deepcopy__(self, _: Any = None, operation: str = "deepcopy") -> Any:
        return self if self._kind in _NEVER_COPIED else self._ask(operation, (self,), {})

    def __copy__(self) -> Any:
        return self.__deepcopy__(operation="copy")


def _forward(operation: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Remote, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return self._ask(operation, (*args, self) if reflected else (self, *args), kwargs)

    return method


for _name in PLAIN_OPERATIONS.keys() - {"getattr", "exit", "copy", "deepcopy"}:
    setattr(Remote, f"__{_name}__", _forward(_name))
for _name in _BINARY:
    setattr(Remote, f"__r{_name}__", _forward(_name, reflected=True))


class HandleCodec(Codec):
    """Sends what is not plain data as a number, and keeps the thing itself.

    A worker is `trusting`: it takes a class that the judge names for its own class of that name.
    """

    def __init__(self, ask: Ask, named: Callable[[str], Any], trusting: bool = True) -> None:
        super().__init__()
        self._ask, self._named, self._trusting = ask, named, trusting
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
                own = self._named(kind) if self._trusting else None
                remote = Remote(number, kind[:60], self._ask, own if type(own) is type else None)
                return self._received.setdefault(number, remote)
            case "yours", (int() as number,):
                return self.handed[number]
            case "yours", (str() as name,):
                return self._named(name)
            case "exception", names if is_lineage(names):
                return (self._trusting and original(*names)) or mirror(*names)
        raise CannotCross("an unknown handle")
