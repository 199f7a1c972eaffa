"""Inputs by traits: a check says how its inputs vary, and runs on a few that cover the variety."""

import inspect
import random
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import cache, wraps
from itertools import combinations, product
from typing import Any, NamedTuple

Levels = Mapping[str, Any] | Iterable[Any]
Row = tuple[int, ...]
"""One level of each trait, by number. The plainest row is all zeros."""

_TRIES = 20


class Trait:
    """One way in which inputs vary. The first level is the plainest.

    Levels are values, or a dict from words that finish "right whenever ..." to values.
    """

    def __init__(self, levels: Levels, extreme: Levels = ()) -> None:
        ordinary, rare = _worded(levels), _worded(extreme)
        if not ordinary:
            raise ValueError("A trait needs at least one level that is not extreme.")
        self.ordinary = len(ordinary)
        self.words, self.values = zip(*ordinary, *rare, strict=True)


def _worded(levels: Levels) -> list[tuple[str, Any]]:
    if isinstance(levels, Mapping):
        return list(levels.items())
    if isinstance(levels, str) or not isinstance(levels, Iterable):
        raise TypeError(f"The levels of a trait are a list or a dict, not {levels!r}.")
    return [("", value) for value in levels]


class Variety:
    """The traits of one check, and the rows that cover them."""

    def __init__(self, traits: Mapping[str, Trait]) -> None:
        self.names, self.traits = tuple(traits), tuple(traits.values())
        self.ordinary = _pairwise(tuple(trait.ordinary for trait in self.traits))
        # An extreme level, such as an empty list, hides the others. So each has a row to itself.
        self.extreme = [
            with_level(self.ordinary[0], index, level)
            for index, trait in enumerate(self.traits)
            for level in range(trait.ordinary, len(trait.values))
        ]

    def arguments(self, row: Row) -> dict[str, Any]:
        return {name: self.traits[i].values[row[i]] for i, name in enumerate(self.names)}

    def is_extreme(self, row: Row) -> bool:
        return any(level >= it.ordinary for level, it in zip(row, self.traits, strict=True))

    def words(self, index: int, level: int) -> str:
        trait = self.traits[index]
        return str(trait.words[level] or f"{self.names[index]} is {trait.values[level]!r}")


def with_level(row: Row, index: int, level: int) -> Row:
    return (*row[:index], level, *row[index + 1 :])


class Redraw(NamedTuple):
    """Asks checks for inputs that do not score: other random numbers, and perhaps one row."""

    salt: str = ""
    row: Row | None = None


redraw: ContextVar[Redraw | None] = ContextVar("redraw", default=None)
"""Set only while a cause is looked for, when the score is already fixed."""


def vary(**traits: Trait | Levels) -> Callable[[Callable[..., Any]], Any]:
    """Run a check on every pair of the traits' levels, which it gets as keyword arguments.

    Extreme levels make a second check of the same weight, so that an answer which fails only on
    them keeps half of the points.
    """
    variety = Variety({n: it if isinstance(it, Trait) else Trait(it) for n, it in traits.items()})

    def decorate(function: Callable[..., Any]) -> Any:
        inspect.signature(function).bind_partial(**traits)
        ordinary = _over(function, variety, variety.ordinary, "")
        if not variety.extreme:
            return ordinary
        extreme = _over(function, variety, variety.extreme, ", also in extreme cases")
        checks = {"test_ordinary": staticmethod(ordinary), "test_extreme": staticmethod(extreme)}
        return type(
            function.__name__, (), {"__test__": True, "__module__": function.__module__, **checks}
        )

    return decorate


def _over(function: Callable[..., Any], variety: Variety, rows: list[Row], ending: str) -> Any:
    @wraps(function)
    def check(**fixtures: Any) -> None:
        __tracebackhide__ = True
        asked = redraw.get()
        for row in [asked.row] if asked and asked.row else rows:
            function(**fixtures, **variety.arguments(row))

    title = function.__name__.removeprefix("test_").replace("_", " ").capitalize()
    claim = (inspect.getdoc(function) or title).partition("\n\n")[0]
    check.__doc__ = f"{claim.removesuffix('.')}{ending}."
    fixtures = [
        parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in variety.names and parameter.kind is not parameter.VAR_KEYWORD
    ]
    vars(check).update(
        __signature__=inspect.Signature(fixtures),
        variety=variety,
        traits=[trait.values for trait in variety.traits],
    )
    return check


@cache
def _pairwise(counts: tuple[int, ...]) -> list[Row]:
    """Few rows in which every two levels of different traits meet, the plainest first."""
    if len(counts) < 3:
        rows = list(product(*map(range, counts)))
    else:
        rows = min((_cover(counts, random.Random(seed)) for seed in range(_TRIES)), key=len)
    return sorted(rows, key=lambda row: (sum(map(bool, row)), row[::-1]))


def _cover(counts: tuple[int, ...], chance: random.Random) -> list[Row]:
    rows: list[Row] = [(0,) * len(counts)]
    levels = [(index, level) for index, count in enumerate(counts) for level in range(count)]
    unmet = {(a, b) for a, b in combinations(levels, 2) if a[0] != b[0] and (a[1] or b[1])}
    while unmet:
        chosen = dict(min(unmet))
        for index in sorted(set(range(len(counts))) - set(chosen), key=lambda _: chance.random()):
            gains = [
                chance.random()
                + sum(tuple(sorted([(index, level), other])) in unmet for other in chosen.items())
                for level in range(counts[index])
            ]
            chosen[index] = gains.index(max(gains))
        rows.append(tuple(level for _, level in sorted(chosen.items())))
        unmet -= set(combinations(enumerate(rows[-1]), 2))
    return rows
