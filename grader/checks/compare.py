"""Compare an answer with what was expected: type first, then shape, then values."""

from decimal import Decimal
from fractions import Fraction
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.checks.show import describe, is_table, show

RTOL, ATOL = 1e-7, 1e-9
_RESULT = "the result"


def expect(
    got: Any, expected: Any, *, rtol: float = RTOL, atol: float = ATOL, what: str = _RESULT
) -> None:
    """Fail unless `got` is `expected`, with floats within `atol + rtol * |expected|`.

    Lists, tuples and arrays stand for one another, as do numbers of any type. Expected integers
    and fractions must be met exactly.
    """
    __tracebackhide__ = True
    if is_table(expected):
        _expect_table(got, expected, rtol, atol, what)
    elif isinstance(expected, dict):
        _require(isinstance(got, dict), what, "a dict", got)
        _expect_members(got.keys(), expected.keys(), what, "key")
        for key, value in expected.items():
            expect(got[key], value, rtol=rtol, atol=atol, what=f"entry {show(key)} of {what}")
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
    elif isinstance(expected, int) and isinstance(got, int):
        _expect_equal(got, expected, what)
    elif (wanted := _expected_array(expected)) is not None:
        _expect_values(_shaped(got, wanted.shape, what), wanted, rtol, atol, what)
    elif isinstance(expected, list | tuple | np.ndarray):
        items = parts(got, len(expected), what=what)
        for index, (item, value) in enumerate(zip(items, expected, strict=True)):
            expect(item, value, rtol=rtol, atol=atol, what=f"item {index} of {what}")
    else:
        kind = "None" if expected is None else f"a {type(expected).__name__}"
        _require(
            isinstance(got, str if isinstance(expected, str) else type(expected)), what, kind, got
        )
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
    sequence = isinstance(got, list | tuple) or (isinstance(got, np.ndarray) and got.ndim > 0)
    _require(sequence, what, f"a sequence of {count} items", got)
    if len(got) != count:
        raise AssertionError(f"{_start(what)} has {len(got)} items; expected {count}.")
    return list(got)


def as_array(value: Any) -> NDArray[Any] | None:
    """The value as an array of numbers, if that is all it holds."""
    if not _only_numbers(value):
        return None
    try:
        array = np.asarray(value)
        return array.astype(float) if array.dtype.kind == "O" else array
    except (ValueError, TypeError, OverflowError):
        return None


def _only_numbers(value: Any) -> bool:
    # Checked first, so that numpy never asks a student's object what it is.
    if isinstance(value, np.ndarray | np.generic):
        kind = value.dtype.kind
        return kind in "biufc" or (kind == "O" and all(map(_only_numbers, value.flat)))
    if isinstance(value, list | tuple):
        return all(map(_only_numbers, value))
    return isinstance(value, float | int | Number | Decimal)


def _expected_array(expected: Any) -> NDArray[Any] | None:
    # A tuple is a record whose parts keep their own types, and fractions stay exact.
    if isinstance(expected, tuple) or (
        isinstance(expected, list) and any(isinstance(item, Fraction | tuple) for item in expected)
    ):
        return None
    return as_array(expected)


def _shaped(got: Any, shape: tuple[int | None, ...], what: str) -> NDArray[Any]:
    __tracebackhide__ = True
    array = as_array(got)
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
    expect(list(got.index), list(expected.index), what=f"the index of {what}")
    if expected.ndim == 1:
        expect(_cells(got), _cells(expected), rtol=rtol, atol=atol, what=what)
        return
    for i, name in enumerate(expected.columns):
        mine, wanted = _cells(got.iloc[:, i]), _cells(expected.iloc[:, i])
        expect(mine, wanted, rtol=rtol, atol=atol, what=f"column {name!r} of {what}")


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
        if what.startswith(("the ", "item ", "entry ", "column "))
        else what
    )
