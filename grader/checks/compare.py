"""Compare an answer with what was expected: type first, then shape, then values."""

import math
import sys
from collections import deque
from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import zip_longest
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.checks.show import describe, show
from grader.protocol.handles import Remote
from grader.protocol.tables import is_table
from grader.text import counted, shorten

RTOL, ATOL = 1e-7, 1e-9
_LIST_LIKE = (range, deque, KeysView, ValuesView, ItemsView)
# Below this, a float holds every integer and its neighbours exactly.
_EXACT_IN_A_FLOAT = 2**52
_RESULT = "the result"


def expect(
    got: Any, expected: Any, *, rtol: float = RTOL, atol: float = ATOL, what: str = _RESULT
) -> None:
    """Fail unless `got` is `expected`, with floats within `atol + rtol * |expected|`.

    Lists, tuples and arrays stand for one another, as do numbers of any type. Expected integers
    and fractions must be met exactly. Objects are compared by class name and public attributes.
    """
    __tracebackhide__ = True
    # Attributes wait their turn here, as linked objects may run deep or in a circle.
    pending: list[tuple[Any, Any, str]] = []
    _expect(got, expected, rtol, atol, what, pending)
    seen = set()
    for theirs, model, whose in pending:
        if (id(theirs), id(model)) not in seen:
            seen.add((id(theirs), id(model)))
            for name in _attributes(model):
                path, _, owner = (
                    whose.rpartition("` of ") if whose[:2] == "`." else ("`", "", whose)
                )
                inner = f"{shorten(path, 80)}.{name}` of {owner}"
                _expect(getattr(theirs, name), getattr(model, name), rtol, atol, inner, pending)


def _expect(
    got: Any, expected: Any, rtol: float, atol: float, what: str, pending: list[Any]
) -> None:
    __tracebackhide__ = True
    if isinstance(got, Remote) and not _attributes(expected):
        got = _data(got)
    if isinstance(expected, _LIST_LIKE):
        expected = list(expected)
    if is_table(expected):
        _expect_table(got, expected, rtol, atol, what)
    elif _is_labels(expected):
        items = list(got) if _is_labels(got) else got
        _expect(items, list(expected), rtol, atol, what, pending)
    elif isinstance(expected, dict):
        _require(isinstance(got, dict), what, "a dict", got)
        _expect_members(got.keys(), expected.keys(), what, "key")
        for key, value in expected.items():
            _expect(got[key], value, rtol, atol, f"entry {show(key)} of {what}", pending)
    elif isinstance(expected, set | frozenset):
        _require(isinstance(got, set | frozenset), what, "a set", got)
        _expect_members(got, expected, what, "item")
    elif isinstance(expected, bool | np.bool_):
        answer = as_array(got)
        _require(answer is not None and answer.ndim == 0, what, "True or False", got)
        _expect_equal(answer, expected, what)
    elif isinstance(expected, Fraction):
        _require(isinstance(got, Fraction | int | np.integer), what, "an exact Fraction", got)
        _expect_equal(got, expected, what)
    elif isinstance(expected, int | np.integer):
        _expect_integer(got, int(expected), atol, what)
    elif (wanted := _expected_array(expected)) is not None:
        _expect_values(_shaped(got, wanted.shape, what), wanted, rtol, atol, what)
    elif isinstance(expected, list | tuple | np.ndarray):
        items = parts(got, len(expected), what=what)
        for index, (item, value) in enumerate(zip(items, expected, strict=True)):
            _expect(item, value, rtol, atol, f"item {index} of {what}", pending)
    elif isinstance(expected, str):
        _require(isinstance(got, str), what, "a str", got)
        _expect_text(got, expected, what)
    elif _attributes(expected):
        name = type(expected).__name__
        _require(type(got).__name__ == name, what, f"a {name}", got)
        pending.append((got, expected, what))
    else:
        # pandas has its own kinds of these.
        kind = next((it for it in (date, timedelta) if isinstance(expected, it)), type(expected))
        name = "None" if expected is None else f"a {type(expected).__name__}"
        _require(isinstance(got, kind), what, name, got)
        if got is not expected:
            _expect_equal(got, expected, what)


def _data(got: Any) -> Any:
    """What a result holds, if it is a sequence of another kind, or an object that extends one."""
    if isinstance(got, Remote):
        fresh = got._data is not NotImplemented and got._ask("get", (got,), {})
        return fresh._data if isinstance(fresh, Remote) else got
    if is_table(got) or _is_labels(got):
        return got.to_numpy()
    return list(got) if isinstance(got, _LIST_LIKE) else got


def _expect_integer(got: Any, expected: int, atol: float, what: str) -> None:
    __tracebackhide__ = True
    if isinstance(got, np.ndarray | np.generic) and got.ndim == 0:
        got = got.item()
    if isinstance(got, Remote) or not isinstance(got, Number | Decimal):
        _shaped(got, (), what)
    if isinstance(got, complex) and not got.imag:
        got = got.real
    real = not isinstance(got, complex) and got == got and abs(got) != math.inf
    rounding = 0 if isinstance(got, int | Fraction) else atol
    if not real or abs(Fraction(got) - expected) > rounding:
        mine = _oddity(np.array(got, float)) if isinstance(got, float) and not real else None
        digits = 15 if real and show(float(got) if rounding else 0) == f"{expected}.0" else 6
        raise AssertionError(
            f"{_start(what)} is {mine or show(got, digits)}; expected {show(expected)}."
        )


def _is_labels(value: Any) -> bool:
    """Whether this is a pandas index or array, such as `frame.columns` or `series.unique()`."""
    package = type(value).__module__.partition(".")[0]
    return package == "pandas" and getattr(value, "ndim", 0) == 1 and not is_table(value)


def _attributes(model: Any) -> list[str]:
    """What an object stores under a public name, or under `_name` behind a property `name`."""
    if isinstance(model, Enum):
        return ["name"]
    package = type(model).__module__.partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    if package in ("grader", *sys.stdlib_module_names) or "-packages" in file:
        return []  # A library's attributes need not be all that its objects hold.
    stored = [*getattr(model, "__dict__", ()), *getattr(model, "__dataclass_fields__", ())]
    behind = [it[1:] for it in stored if isinstance(getattr(type(model), it[1:], None), property)]
    return [name for name in dict.fromkeys(stored + behind) if not name.startswith("_")]


def _expect_text(got: str, expected: str, what: str) -> None:
    __tracebackhide__ = True
    if got != expected and "\n" in expected.rstrip("\n"):
        lines = zip_longest(got.splitlines(keepends=True), expected.splitlines(keepends=True))
        for number, pair in enumerate(lines, 1):
            if pair[0] != pair[1]:
                mine, wanted = ("nothing" if line is None else show(line) for line in pair)
                raise AssertionError(f"Line {number} of {what} is {mine}; expected {wanted}.")
    _expect_equal(got, expected, what)


def numbers(got: Any, shape: tuple[int | None, ...], *, what: str = _RESULT) -> NDArray[np.float64]:
    """`got` as a finite float array of this shape (None is any length), or else fail."""
    __tracebackhide__ = True
    array = _shaped(got, shape, what)
    if array.dtype.kind == "c":
        _require(not array.imag.any(), what, "real", got)
    values = array.real.astype(float)
    if not np.isfinite(values).all():
        raise AssertionError(f"{_start(what)} holds {_oddity(values)}; it should be finite.")
    return values


def number(got: Any, *, what: str = _RESULT) -> float:
    """`got` as a finite float, or else fail."""
    __tracebackhide__ = True
    return float(numbers(got, (), what=what))


def parts(got: Any, count: int, *, what: str = _RESULT) -> list[Any]:
    """The items of a sequence of this length, or else fail."""
    __tracebackhide__ = True
    got = _data(got)
    sequence = isinstance(got, list | tuple) or (isinstance(got, np.ndarray) and got.ndim > 0)
    _require(sequence, what, f"a sequence of {count} items", got)
    if len(got) != count:
        raise AssertionError(f"{_start(what)} has {len(got)} items; expected {count}.")
    return list(got)


def as_array(value: Any) -> NDArray[Any] | None:
    """The value as an array of numbers, if that is all it holds."""
    if not _only_numbers(value := _data(value) if not isinstance(value, Remote) else value):
        return None
    try:
        array = np.asarray(value)
        return array.astype(float) if array.dtype.kind == "O" else array
    except (ValueError, TypeError, OverflowError):
        return None


def _only_numbers(value: Any) -> bool:
    # Checked first, so that numpy never asks a student's object what it is.
    if isinstance(value, Remote):
        return False
    if isinstance(value, np.ndarray | np.generic):
        kind = value.dtype.kind
        return kind in "biufc" or (kind == "O" and all(map(_only_numbers, value.flat)))
    if isinstance(value, list | tuple | range | deque):
        return all(map(_only_numbers, value))
    if is_table(value):
        return _only_numbers(value.to_numpy())
    return isinstance(value, float | int | Number | Decimal)


def _expected_array(expected: Any) -> NDArray[Any] | None:
    """The expected value as an array, if comparing it as one loses nothing."""
    kinds = set(_kinds(expected))
    # A tuple is a record whose parts keep their own types, and so do integers among floats.
    return as_array(expected) if kinds <= {int} or kinds <= {float} else None


def _kinds(value: Any) -> Iterator[type]:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind != "O":
        whole = value.dtype.kind in "biu"
        yield (int if _is_small(value) else object) if whole else float
    elif isinstance(value, list | np.ndarray):
        for item in value.flat if isinstance(value, np.ndarray) else value:
            yield from _kinds(item)
    elif isinstance(value, int):
        yield int if abs(value) < _EXACT_IN_A_FLOAT else object
    else:
        yield float if isinstance(value, float | complex | Decimal) else object


def _is_small(integers: Any) -> bool:
    return not integers.size or max(-int(integers.min()), int(integers.max())) < _EXACT_IN_A_FLOAT


def _shaped(got: Any, shape: tuple[int | None, ...], what: str) -> NDArray[Any]:
    __tracebackhide__ = True
    array = as_array(_data(got))
    if array is not None and array.ndim == len(shape):
        if all(wanted in (None, size) for size, wanted in zip(array.shape, shape, strict=True)):
            return array
    wanted = str(shape).replace("None", "n")
    kind = f"an array of shape {wanted}" if shape else "a single number"
    if array is None or not shape:
        raise AssertionError(f"{_start(what)} is {describe(got)}; expected {kind}.")
    if array.ndim == 0:
        raise AssertionError(f"{_start(what)} is a single number (a scalar); expected {kind}.")
    raise AssertionError(f"{_start(what)} has shape {array.shape}; expected shape {wanted}.")


def _expect_values(
    got: NDArray[Any], expected: NDArray[Any], rtol: float, atol: float, what: str
) -> None:
    __tracebackhide__ = True
    close = got == expected
    if close.all():
        return
    with np.errstate(all="ignore"):
        if expected.dtype.kind in "fc":
            close |= np.isfinite(expected) & (abs(got - expected) <= atol + rtol * abs(expected))
            close |= np.isnan(got) & np.isnan(expected)
        elif got.dtype.kind in "fc":
            close |= abs(got - expected) <= atol
    if close.all():
        return
    index = tuple(int(i) for i in np.argwhere(~close)[0])
    digits = 6 if show(got[index]) != show(expected[index]) else 15
    mine, wanted = show(got[index], digits), show(expected[index], digits)
    if not np.isfinite(got[index]):
        mine = _oddity(got[index])
    if not index:
        raise AssertionError(f"{_start(what)} is {mine}; expected {wanted}.")
    raise AssertionError(
        f"Expected {what} to be {show(expected, digits)}.\n"
        f"The first difference is at index {list(index)}: got {mine}, expected {wanted}."
    )


def _expect_table(got: Any, expected: Any, rtol: float, atol: float, what: str) -> None:
    __tracebackhide__ = True
    _require(type(got) is type(expected), what, f"a {type(expected).__name__}", got)
    if expected.ndim == 2:
        _expect_equal(list(got.columns), list(expected.columns), f"the list of columns of {what}")
    if len(got) != len(expected):
        raise AssertionError(
            f"{_start(what)} has {counted(len(got), 'row')}; expected {len(expected)}."
        )
    expect(list(got.index), list(expected.index), what=f"the index of {what}")
    if expected.ndim == 1:
        _expect_column(got, expected, rtol, atol, what)
        return
    for i, name in enumerate(expected.columns):
        _expect_column(
            got.iloc[:, i], expected.iloc[:, i], rtol, atol, f"column {name!r} of {what}"
        )


def _expect_column(got: Any, expected: Any, rtol: float, atol: float, what: str) -> None:
    __tracebackhide__ = True
    mine, wanted = _cells(got), _cells(expected)
    try:
        expect(mine, wanted, rtol=rtol, atol=atol, what=what)
    except AssertionError:
        for label, cell, value in zip(expected.index, mine, wanted, strict=True):
            row = str(label).removesuffix(" 00:00:00")
            expect(cell, value, rtol=rtol, atol=atol, what=f"the value in row {row} of {what}")
        raise


def _cells(series: Any) -> list[Any]:
    return [np.nan if gap else cell for cell, gap in zip(series, series.isna(), strict=True)]


def _expect_members(got: Any, expected: Any, what: str, noun: str) -> None:
    __tracebackhide__ = True
    for verb, odd in (("lacks the", expected - got), ("has the unexpected", got - expected)):
        if odd:
            raise AssertionError(f"{_start(what)} {verb} {noun} {min(map(show, odd))}.")


def _expect_equal(got: Any, expected: Any, what: str) -> None:
    __tracebackhide__ = True
    if got != expected:
        raise AssertionError(f"{_start(what)} is {show(got)}; expected {show(expected)}.")


def _require(holds: bool, what: str, kind: str, got: Any) -> None:
    __tracebackhide__ = True
    if not holds:
        raise AssertionError(f"{_start(what)} is {describe(got)}; expected {kind}.")


def _oddity(values: Any) -> str:
    return "NaN (not a number)" if np.isnan(values).any() else "inf (an infinite value)"


def _start(what: str) -> str:
    return (
        what[0].upper() + what[1:]
        if what.startswith(("the ", "item ", "entry ", "column ", "argument "))
        else what
    )
