"""Traits for checks that declare none, read from the arguments of their calls.

What holds for every call of a suite may be a rule of the exercise, such as "the list is sorted",
so invented calls keep it. What varies may be what flips a verdict.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np

Features = dict[tuple[str, str], bool]
"""By the words for when it holds and for when it does not. `{0}` is the first argument's name."""

_DRAWS, _LONGEST = 400, 6
_NEVER_A_RULE = ("the first item", "the last item", "three times", "exactly one item")


def features(args: Sequence[Any]) -> Features:
    found: Features = {}
    for index, value in enumerate(args):
        for holds, fails, truth in _of_one(value):
            found[holds.replace("@", f"{{{index}}}"), fails.replace("@", f"{{{index}}}")] = truth
        for other, items in enumerate(args):
            for *words, truth in _of_two(value, items) if other != index else ():
                named = [
                    it.replace("@", f"{{{index}}}").replace("#", f"{{{other}}}") for it in words
                ]
                found[named[0], named[1]] = truth
    return found


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _repeats(items: Sequence[Any]) -> int:
    """How often the commonest item occurs."""
    shown = list(map(repr, items[:200]))
    return max(map(shown.count, shown), default=0)


def _of_one(value: Any) -> Iterator[tuple[str, str, bool]]:
    if _is_number(value):
        yield "@ is 0", "@ is not 0", value == 0
        yield "@ is negative", "@ is not negative", value < 0
        yield "@ is a float", "@ is an int", type(value) is float
    if isinstance(value, np.ndarray) and value.dtype.kind in "if" and value.size:
        yield "@ holds integers", "@ holds floats", value.dtype.kind == "i"
        yield "@ holds a 0", "@ holds no 0", not value.all()
        yield "@ is all negative", "@ is not all negative", bool(value.max() < 0)
        if value.ndim == 2:
            yield "@ is not square", "@ is square", value.shape[0] != value.shape[1]
    if not isinstance(value, list | tuple | str | dict | set) and not np.ndim(value):
        return
    yield "@ is empty", "@ is not empty", not len(value)
    if isinstance(value, str):
        yield "@ holds a capital", "@ holds no capital", value != value.lower()
        yield "@ holds white space", "@ holds no white space", any(map(str.isspace, value))
        marks = any(not (it.isalnum() or it.isspace()) for it in value)
        yield "@ holds punctuation", "@ holds no punctuation", marks
    if not isinstance(value, list | tuple):
        return
    yield "@ is a tuple", "@ is a list", type(value) is tuple
    for kind in list, tuple:
        empty = f"an empty {kind.__name__}"
        yield f"@ is {empty}", f"@ is not {empty}", not value and type(value) is kind
    if not value:
        return
    yield "@ has exactly one item", "@ has more than one item", len(value) == 1
    yield "an item of @ repeats", "no item of @ repeats", _repeats(value) > 1
    yield "@ holds an item three times", "@ holds no item more than twice", _repeats(value) > 2
    if all(map(_is_number, value)):
        yield "@ holds a negative number", "@ holds no negative number", any(n < 0 for n in value)
        yield "@ holds a 0", "@ holds no 0", 0 in value
        rises, falls = (any(a < b for a, b in pairwise(it)) for it in (value, value[::-1]))
        if rises or falls:
            yield "@ is not in rising order", "@ is in rising order", falls
            yield "@ is not in falling order", "@ is in falling order", rises
    elif all(isinstance(item, tuple | str) for item in value):
        uneven = len(set(map(len, value))) > 1
        yield "the items of @ differ in length", "the items of @ are equally long", uneven
        if not uneven and isinstance(value[0], tuple):
            for place, column in enumerate(zip(*value, strict=False)):
                ties = f"items of @ tie in position {place}"
                yield f"two {ties}", f"no {ties}", _repeats(column) > 1


def _of_two(x: Any, items: Any) -> Iterator[tuple[str, str, bool]]:
    if not isinstance(items, list | tuple):
        return
    if isinstance(x, list | tuple):
        yield "@ and # differ in length", "@ and # are equally long", len(x) != len(items)
    elif type(x) is str or _is_number(x):
        leaves = [it for item in items for it in (item if type(item) is tuple else [item])]
        found = sum(type(it) is type(x) and it == x for it in leaves)
        yield "@ is in #", "@ is not in #", found > 0
        yield "@ is in # more than once", "@ is in # at most once", found > 1
    if type(x) is int:
        yield "@ is above the length of #", "@ is at most the length of #", x > len(items)
        yield "@ equals the length of #", "@ is not the length of #", x == len(items)
    if _is_number(x) and items and all(map(_is_number, items)):
        yield "@ is above every item of #", "@ is not above every item of #", x > max(items)
        yield "@ is below every item of #", "@ is not below every item of #", x < min(items)
        yield "@ equals the first item of #", "@ is not the first item of #", x == items[0]
        yield "@ equals the last item of #", "@ is not the last item of #", x == items[-1]
        between = min(items) < x < max(items) and x not in items
        yield "@ lies between two items of #", "@ does not lie between two items of #", between


def invent(seen: list[list[Any]], count: int, seed: str) -> list[list[Any]]:
    """New lists of arguments, like those seen and as varied as can be."""
    chance, known = random.Random(seed), list(map(features, seen))
    if len(seen) < 3 or len(set(map(len, seen))) > 1 or not is_simple(seen):
        return []
    allowed = {entry for each in known for entry in each.items()}
    allowed |= {(key, True) for key, _ in allowed if any(it in key[0] for it in _NEVER_A_RULE)}
    kinds: dict[frozenset[Any], list[list[Any]]] = {}
    met = set(map(repr, seen))
    for _ in range(_DRAWS):
        args = [_like(values, chance) for values in zip(*seen, strict=True)]
        for one, other in combinations(chance.sample(range(len(args)), len(args)), 2):
            if type(args[other]) in (list, tuple) and args[other] and chance.random() < 0.4:
                item = chance.choice(args[other])
                args[one] = item if type(item) is type(args[one]) is int else args[one]
        if repr(args) not in met and (kind := frozenset(features(args).items())) <= allowed:
            met.add(repr(args))
            kinds.setdefault(kind, []).append(args)
    ranked = [(rank, args) for same in kinds.values() for rank, args in enumerate(same)]
    return [args for _, args in sorted(ranked, key=lambda entry: entry[0])[:count]]


def is_simple(value: Any) -> bool:
    """Arrays and floats obey rules that cannot be read off, such as summing to 1."""
    if type(value) in (list, tuple):
        return all(map(is_simple, value))
    return value is None or type(value) in (int, str, bool)


def _like(values: Sequence[Any], chance: random.Random) -> Any:
    model = chance.choice(values)
    same = [value for value in values if type(value) is type(model)]
    if type(model) is int and len(set(same)) > 2:
        return min(max(model + chance.randint(-3, 3), min(same)), max(same))
    rows = [value for value in values if type(value) in (list, tuple)]
    items = [item for row in rows for item in row]
    if type(model) not in (list, tuple) or not items or list in map(type, items):
        return model
    lengths = sorted(set(map(len, rows)))
    if len(lengths) == 1:
        return type(model)(_like(column, chance) for column in zip(*rows, strict=True))
    length = chance.randint(lengths[0], max(min(lengths[-1], _LONGEST), lengths[0]))
    made = [_like(items, chance) for _ in range(length)]
    for _ in range(chance.choice([0, 0, 1, 2]) if made else 0):
        made[chance.randrange(length)] = chance.choice(made)
    if set(map(type, made)) == {int} and chance.random() < 0.5:
        made.sort(reverse=chance.random() < 0.2)
    return type(model)(made)
