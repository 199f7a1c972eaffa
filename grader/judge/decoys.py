"""Test an object that claims to equal something: does it also equal what it should not?"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from grader.protocol.handles import Remote

UNRELATED = "something else"


class Recipe(NamedTuple):
    """The call that made one of the student's objects."""

    maker: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def altered(value: Any, step: int = 7) -> Any:
    """Data of the same form that differs wherever it can, and not in proportion."""
    kind = type(value)
    if kind is bool:
        return not value
    if issubclass(kind, int | float | complex | Fraction | np.number):
        return value + step
    if kind is np.ndarray and value.dtype.kind in "iufc":
        return value + step
    if kind is str:
        return value + (value[-1:] or "x")
    if kind in (list, tuple, set, frozenset):
        return kind(altered(item, step + 4 * place) for place, item in enumerate(value or [0]))
    if kind is dict:
        return dict(zip(value, altered(list(value.values()), step), strict=False))
    return value


def comparisons(
    pair: tuple[Any, ...], recipes: dict[int | str, Recipe]
) -> list[Callable[[], bool]]:
    """For two things said to be equal: comparisons that should be False, the most telling first."""

    def against(kept: Any, changed: Any) -> bool:
        if not isinstance(changed, Remote):
            return (kept == altered(changed)) is True
        maker, args, kwargs = recipes[changed._reference]
        decoy = maker(*altered(args)[: len(args)], **altered(kwargs))
        return (kept == decoy) is True

    left, right = pair
    return [
        lambda: against(left, right),
        lambda: against(right, left),
        lambda: any(isinstance(it, Remote) and claims_anything(it) for it in pair),
    ]


def claims_anything(thing: Remote) -> bool:
    try:
        return thing._ask("eq", (thing, UNRELATED), {}) is True
    except Exception:
        return False
