"""Plain data crosses as a copy. Labels say which of its parts were one and the same object.

So `[[0] * n] * n` is as wrong as it is under pytest, and a check sees a change in the very row that
it passed.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Collection
from itertools import count
from typing import Any

import numpy as np

from grader.protocol.codec import Handle, Record, data_of
from grader.protocol.tables import is_table

Labels = Any
"""None, or `[number, {position: labels}]`. The number of a tuple is None."""
Overwrite = Callable[[Any, Any], None]

_HOLDERS = (list, tuple, dict, deque)
_CHANGEABLE = (*_HOLDERS, set, np.ndarray)
_SCALARS = frozenset((type(None), bool, int, float, str, bytes))
_DEEPEST = 20


def can_change(value: Any) -> bool:
    """Whether this is plain data that a call may change in place, or a tuple that may hold some."""
    kind = type(value)
    return not issubclass(kind, Handle) and (issubclass(kind, _CHANGEABLE) or is_table(value))


def overwrite(target: Any, value: Any) -> None:
    """Raises ValueError or TypeError for an array that cannot take these values."""
    if isinstance(target, np.ndarray):
        if target.size != value.size or not target.flags.writeable:
            raise ValueError("this array is fixed")
        cells = value.astype(target.dtype)
        if target.shape != value.shape:
            target.resize(value.shape)
        target[...] = cells
    elif isinstance(target, list | deque):
        target.clear()
        target.extend(value)
    elif isinstance(target, dict | set):
        target.clear()
        target.update(value)
    else:
        target.__init__(value)


class Parts:
    """The lists, dicts, sets, arrays and frames of one call, numbered alike on both sides."""

    def __init__(self, answering: bool = False) -> None:
        """The side that answers counts down, so that no number can mean two things."""
        self._unused = count(-1, -1) if answering else count()
        self._parts: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}
        self._met: set[int] = set()
        self._shared = False

    def label(self, value: Any, depth: int = _DEEPEST) -> Labels:
        if not depth or not can_change(value):
            return None
        number = None
        if not isinstance(value, tuple):
            self._shared |= id(value) in self._numbers
            number = self._numbers.setdefault(id(value), next(self._unused))
            self._parts[number] = value
            if number in self._met:
                return [number, {}]
            self._met.add(number)
        inner = {}
        for position, item in enumerate(_inner(value)):
            if labels := self.label(item, depth - 1):
                inner[position] = labels
        return [number, inner] if inner or number is not None else None

    def label_if_shared(self, changed: dict[int, Any], value: Any) -> Labels:
        """Those of a reply, if a part stands in it twice or came with the request."""
        labels = self.label((changed, value)) if self._parts or _inner(value) else None
        return labels if self._shared else None

    def forget(self, value: Any) -> None:
        """Let the parts of this value stay apart from their copies."""
        (within := Parts()).label(value)
        self._parts = {n: it for n, it in self._parts.items() if id(it) not in within._numbers}

    def join(self, value: Any, labels: Labels, update: Overwrite | None = None) -> Any:
        """A copy that has arrived, with the one object of each number in its places.

        `update` gives an object that was here before the contents of its copy.
        """
        return self._join(value, labels, update, set())

    def _join(self, value: Any, labels: Labels, update: Overwrite | None, met: set[int]) -> Any:
        match labels:
            case [int() | None as number, dict() as inner] if can_change(value):
                pass
            case _:
                return value
        if inner and (items := _inner(value)):
            items = [self._join(it, inner.get(at), update, met) for at, it in enumerate(items)]
            value = _holding(value, items)
        if number is None or isinstance(value, tuple):
            return value
        part = self._parts.setdefault(number, value)
        self._numbers[id(part)] = number
        if part is value or not issubclass(type(part), type(value)):
            met.add(number)
            return value
        if update and number not in met:
            met.add(number)
            update(part, value)
            return part
        # False labels could otherwise fold a small reply into a vast value, or an endless one.
        return part if _size(part) == _size(value) else value


def _inner(value: Any) -> Collection[Any]:
    """Its items, if any of them could be or hold a part."""
    if not issubclass(kind := type(value), _HOLDERS):
        return ()
    # A subclass's own methods must not run.
    data = value if kind in _HOLDERS or kind is OrderedDict else data_of(value)
    items = data.values() if isinstance(data, dict) else data
    return () if _SCALARS.issuperset(map(type, items)) else items


def _holding(value: Any, items: list[Any]) -> Any:
    if not isinstance(value, tuple):
        overwrite(value, dict(zip(value, items, strict=True)) if isinstance(value, dict) else items)
        return value
    made = tuple.__new__(type(value), items)
    if type(value) is Record:
        vars(made).update(vars(value))
    return made


def _size(value: Any) -> int:
    sized = can_change(value) and not isinstance(value, np.ndarray)
    return len(value) + sum(map(_size, _inner(value))) if sized else 0
