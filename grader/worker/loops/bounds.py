"""Values that stand for many: a number within bounds, a list that only grows, a set in any order.

Each answers only what holds for all that it stands for, and otherwise raises Undecided.
"""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from grader.protocol.handles import OPERATORS

NUMBERS = (int, float, np.float64)
SEQUENCES = (list, str, tuple)
_SMALL = 10**18


class Undecided(BaseException):
    """The copy cannot tell what the real loop does next. No library catches this by accident."""

    def __init__(self, blame: str = "") -> None:
        self.blame = blame


@dataclass
class Origin:
    """The variable that a vague value came from, and what has been done to it."""

    name: str
    changed: bool = False
    printed: bool = False
    soars: bool = False
    """It may get so large that printing it raises."""


class Vague:
    """Refuses every operation that a subclass does not define."""

    __array_ufunc__ = None
    _origin: Origin

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise Undecided(self._origin.name)

    __class__ = property(_refuse)  # Which `isinstance` asks for.


for _name in (
    *(side + name for name in (*OPERATORS, "divmod") for side in ("", "r")),
    *"getattr eq ne lt le gt ge hash bool repr str format index int float round neg pos".split(),
    *"abs invert len iter reversed contains getitem setitem delitem copy deepcopy".split(),
):
    setattr(Vague, f"__{_name}__", Vague._refuse)


class Range(Vague):
    """Any number of one type from `low` to `high`. With neither bound, it may be NaN too."""

    def __init__(self, origin: Origin, kind: type, low: float, high: float) -> None:
        if low != low or high != high:
            low, high = -math.inf, math.inf
        self._origin, self._kind, self._low, self._high = origin, kind, low, high

    def holds(self, value: Any) -> bool:
        if type(value) is Range:
            kind, low, high = value._kind, value._low, value._high
        else:
            kind, low, high = type(value), value, value
        return kind is self._kind and (self._any() or self._low <= low <= high <= self._high)

    def fingerprint(self) -> tuple[Any, ...]:
        return self._kind, self._low, self._high

    def shown(self, style: str = "") -> "Range":
        format(self._kind(1), style) if style[-1:] != "c" else self._refuse()
        self._origin.printed |= self._kind is int
        self._origin.soars |= self._kind is int and style[-1:] in tuple("eEfFgG%")
        return self

    def _any(self) -> bool:
        return self._low == -math.inf and self._high == math.inf

    def _beside(self, other: Any) -> tuple["Range", type]:
        """The other operand, and the type of the result."""
        if type(other) in (*NUMBERS, bool):
            other = Range(self._origin, int if type(other) is bool else type(other), other, other)
        elif type(other) is not Range or (other._kind is int) != (self._kind is int):
            self._refuse()
        if self._kind is int and other._kind is not int:
            self._refuse()  # A large enough integer cannot be made a float.
        return other, np.float64 if other._kind is np.float64 else self._kind

    def __add__(self, other: Any) -> "Range":
        self._origin.soars |= type(other) is not int or abs(other) > _SMALL
        other, kind = self._beside(other)
        return Range(self._origin, kind, self._low + other._low, self._high + other._high)

    def __mul__(self, other: Any) -> "Range":
        if type(other) not in NUMBERS or not 0 < other < math.inf:
            self._refuse()
        self._origin.soars = True
        return Range(self._origin, self._beside(other)[1], self._low * other, self._high * other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Range":
        return Range(self._origin, self._kind, -self._high, -self._low)

    def __sub__(self, other: Any) -> Any:
        self._beside(other)
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self.__sub__(other)

    def _decide(self, other: Any, below: bool, equal: bool, above: bool) -> Any:
        other, kind = self._beside(other)
        possible = {
            answer
            for answer, can_be in (
                (below, self._low < other._high),
                (equal, self._low <= other._high and other._low <= self._high),
                (above, self._high > other._low),
            )
            if can_be
        }
        if len(possible) != 1 or self._any() or other._any():
            self._refuse()
        return (np.bool_ if kind is np.float64 else bool)(possible.pop())

    def __lt__(self, other: Any) -> Any:
        return self._decide(other, True, False, False)

    def __le__(self, other: Any) -> Any:
        return self._decide(other, True, True, False)

    def __gt__(self, other: Any) -> Any:
        return self._decide(other, False, False, True)

    def __ge__(self, other: Any) -> Any:
        return self._decide(other, False, True, True)

    def __eq__(self, other: Any) -> Any:
        return self._decide(other, False, True, False)

    def __ne__(self, other: Any) -> Any:
        return self._decide(other, True, False, True)

    def __bool__(self) -> bool:
        return bool(self != 0)

    __hash__ = Vague._refuse


class Growing(Vague):
    """Any list, string or tuple that is at least so long. Nothing can be read from it."""

    def __init__(self, origin: Origin, kind: type, least: int) -> None:
        self._origin, self._kind, self._least = origin, kind, least
        self.unvisited: deque[Any] | None = None
        """For a list that a `for` loop is walking, the items that the loop has yet to reach."""

    def fingerprint(self) -> tuple[Any, ...]:
        return self._kind, self._least

    def length(self) -> Range:
        return Range(self._origin, int, self._least, math.inf)

    def append(self, item: Any) -> None:
        self.extend([item])

    def insert(self, index: Any, item: Any) -> None:
        if self.unvisited is not None or type(index) is not int or abs(index) > _SMALL:
            self._refuse()
        self.extend([item])

    def extend(self, items: Any) -> None:
        if self._kind is not list or type(items) not in SEQUENCES:
            self._refuse()
        self._origin.changed |= bool(items)
        if self.unvisited is not None:
            self.unvisited += items

    def __add__(self, other: Any) -> "Growing":
        if type(other) is not self._kind:
            self._refuse()
        self._origin.changed |= bool(other)
        return Growing(self._origin, self._kind, self._least)

    def __radd__(self, other: Any) -> Any:
        # Python asks this of `items += growing` too, which should change `items` in place.
        return self._refuse() if self._kind is list else self + other

    def __iadd__(self, other: Any) -> Any:
        if self._kind is not list:
            return self + other
        self.extend(other)
        return self

    def __bool__(self) -> bool:
        return self._least > 0 or self._refuse()


class Bag(Vague):
    """A set that cannot be walked, since a copy need not keep its order."""

    _origin = Origin("")

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self._items = set(map(self._plain, items))

    def fingerprint(self) -> frozenset[Any]:
        return frozenset(self._items)

    def _plain(self, item: Any) -> Any:
        if type(item) is tuple:
            return tuple(map(self._plain, item))
        return item if type(item) in (*NUMBERS, str, bool, np.int64) else self._refuse()

    def add(self, item: Any) -> None:
        self._items.add(self._plain(item))

    def remove(self, item: Any) -> None:
        self._items.remove(self._plain(item))

    def discard(self, item: Any) -> None:
        self._items.discard(self._plain(item))

    def __contains__(self, item: Any) -> bool:
        return self._plain(item) in self._items

    def __len__(self) -> int:
        return len(self._items)

    def __bool__(self) -> bool:
        return bool(self._items)
