"""The `part` cause: what is already right in every wrong answer."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.checks.compare import as_array
from grader.judge.causes.calls import Call, alike
from grader.judge.causes.lab import Lab

_CLOSE = 1e-6
_ORDINALS = "first second third fourth fifth sixth".split()


def difference(call: Call) -> str:
    """The broad way in which an answer is wrong."""
    (kind, got), right = call.answer, call.right.value
    if kind != "return":
        return f"{kind} {got and got[0]}"
    if isinstance(got, list | tuple) and isinstance(right, list | tuple):
        if sorted(map(repr, got)) == sorted(map(repr, right)):
            return "order" if type(got) is type(right) else "type"
    return "value" if type(got) is type(right) else type(got).__name__


def right_part(failures: list[Call], parameters: list[str]) -> str | None:
    """How all the wrong answers relate to the right ones."""
    counts, costly = Counter[str](), set[str]()
    for call in failures:
        if call.exact and call.answer.kind == "return":
            arguments = dict(zip(parameters, call.args, strict=False))
            own = dict.fromkeys(_relations(call.answer.value, call.right.value, arguments), 1)
            counts.update(own)
            costly.update(() if call.fresh else own)
    if sum(call.plainness[0] < 2 for call in failures) >= 3:
        for words, count in counts.most_common(1):
            # It must be part of why points were lost.
            if words in costly and count >= max(0.8 * len(failures), 3):
                inputs = "every input" if count == len(failures) else "most inputs"
                return f"On {inputs} that it gets wrong, {words}."
    return None


def _relations(got: Any, right: Any, arguments: dict[str, Any]) -> Iterator[str]:
    """From the most exact to the least."""
    if isinstance(right, bool | np.bool_):
        if isinstance(got, bool | np.bool_):
            yield f"your code says {got} where {right} is right"
        return
    if isinstance(got, str) and isinstance(right, str):
        if got.lower() == right.lower():
            yield "your text is right but for its capitals"
        if got.split() == right.split() or "".join(got.split()) == "".join(right.split()):
            yield "your text is right but for its white space"
    elif isinstance(got, list | tuple | set) and isinstance(right, list | tuple):
        yield from _of_items(got, right)
    elif all(isinstance(it, np.ndarray) and it.ndim for it in (got, right)):
        yield from _of_items(got.tolist(), right.tolist())
    mine, wanted = as_array(got), as_array(right)
    if mine is not None and wanted is not None and mine.size == wanted.size > 0:
        if "c" not in (mine.dtype.kind, wanted.dtype.kind):
            with np.errstate(all="ignore"):
                yield from _of_numbers(mine + 0.0, wanted + 0.0, arguments)


def _of_items(given: Any, right: Any) -> Iterator[str]:
    def same(one: list[Any], other: list[Any]) -> bool:
        return len(one) == len(other) and alike(one, other, _CLOSE)

    got, wanted = list(given), list(right)
    names = [sorted(map(repr, items)) for items in (got, wanted)]
    if type(given) is not type(right) and (same(got, wanted) or names[0] == names[1]):
        yield f"your result has the right items, but is a {type(given).__name__}"
    if isinstance(given, set):
        return
    if same(got[::-1], wanted):
        yield "your result has the right items, but in reverse order"
    if names[0] == names[1]:
        yield "your result has the right items, but in another order"
    for end, cut in ("end", slice(-1)), ("start", slice(1, None)):
        if got and same(got[cut], wanted):
            yield f"your result is right but for one item too many at the {end}"
        if wanted and same(got, wanted[cut]):
            yield f"your result is right but for one item that is missing at the {end}"
    if len(got) > len(wanted) and same(got[: len(wanted)], wanted):
        yield "your result starts right, but goes on too long"
    if 0 < len(got) < len(wanted) and same(got, wanted[: len(got)]):
        yield "your result starts right, but stops too soon"
    for end, cut in ("last", slice(-1)), ("first", slice(1, None)):
        if len(got) == len(wanted) and same(got[cut], wanted[cut]):
            yield f"only the {end} item of your result is wrong"
    if set(names[0]) == set(names[1]):
        more = "too often" if len(got) > len(wanted) else "too seldom"
        if len(got) != len(wanted):
            yield f"your result holds the right items, but some of them {more}"
    if got and len(got) < len(wanted) and _within(got, wanted):
        yield "your items are right and in order, but some are missing"
    if wanted and len(got) > len(wanted) and _within(wanted, got):
        yield "the right items are all there and in order, but so are others"


def _within(some: list[Any], items: list[Any]) -> bool:
    rest = map(repr, items)
    return all(repr(item) in rest for item in some)


def _of_numbers(got: Any, right: Any, arguments: dict[str, Any]) -> Iterator[str]:
    def equals(other: Any) -> bool:
        return bool(np.allclose(got, other, rtol=_CLOSE, atol=0))

    if got.shape != right.shape:
        if got.shape == right.T.shape and equals(right.T):
            yield "your result is the right one, transposed"
        if equals(right.reshape(got.shape)):
            yield "your result has the right numbers, but in another shape"
        return
    if got.ndim == 2 and got.shape == right.T.shape and equals(right.T):
        yield "your result is the right one, transposed"
    if equals(-right):
        yield "your result has the right size, but the wrong sign"
    for step, words in (1, "1 too large"), (-1, "1 too small"):
        if equals(right + step):
            yield f"your result is exactly {words}"
    for name, value in arguments.items():
        if type(value) in (int, float):
            for factor, words in (value, f"`{name}`"), (1 - value, f"1 - `{name}`"):
                if equals(right * factor):
                    yield f"your result is the right one, multiplied by {words}"
                if factor and equals(right / factor):
                    yield f"your result is the right one, divided by {words}"
    if equals(np.trunc(right)):
        yield "your result is the right one, with the fractions cut off"
    if np.allclose(got, right, rtol=0, atol=0.01 * abs(right).max()):
        yield "your result is close, within 1%, but not exact enough"


def right_items(lab: Lab, failures: list[Call], docstring: str) -> str | None:
    """For an answer of several parts: those that the check accepts beside the solution's others."""
    if len(failures) < 2 or any(call.answer.kind != "return" for call in failures):
        return None
    pairs = [(call.answer.value, call.right.value) for call in failures]
    count = len(pairs[0][1]) if type(pairs[0][1]) is tuple else 0
    if not 1 < count <= len(_ORDINALS) or any(
        type(right) is not tuple
        or type(got) not in (tuple, list)
        or {len(got), len(right)} != {count}
        for got, right in pairs
    ):
        return None
    good = [all(_is_right(lab, call, index) for call in failures) for index in range(count)]
    if all(good) or not any(good):
        return None
    listed = (it.split(", ") for it in re.findall(r"\((\w[\w ]*(?:, \w[\w ]*)+)\)", docstring))
    names = next((it for it in listed if len(it) == count and max(map(len, it)) > 1), None)
    words = [f"`{it}`" for it in names] if names else [f"the {it} item" for it in _ORDINALS[:count]]
    fine, faulty = (
        [w for w, ok in zip(words, good, strict=True) if ok is x] for x in (True, False)
    )
    gap = _gap(*(part[good.index(False)] for part in pairs[0])) if len(faulty) == 1 else ""
    return (
        f"In your result, {' and '.join(fine)} {'are' if fine[1:] else 'is'} right on every input "
        f"tried. The fault is in {' and '.join(faulty)}{gap}."
    )


def _is_right(lab: Lab, call: Call, index: int) -> bool:
    """Whether the check accepts one part of the answer, and has looked at it."""

    def accepts(part: Any) -> bool:
        return call.accepts(lab, (*right[:index], part, *right[index + 1 :]))

    got, right = call.answer.value[index], call.right.value
    if not accepts(got):
        return False
    array = as_array(right[index])
    return alike(got, right[index]) or not accepts(None if array is None else 3 * array + 17)


def _gap(got: Any, right: Any) -> str:
    mine, wanted = as_array(got), as_array(right)
    if mine is None or wanted is None or mine.shape != wanted.shape or not mine.size:
        return ""
    gap = float(abs(mine + 0.0 - wanted).max())
    return (
        f", which is close: {gap:.1g} off on a plain input"
        if 0 < gap < 0.02 * abs(wanted).max()
        else ""
    )
