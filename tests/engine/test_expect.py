"""`expect` agrees with exact arithmetic, however deep the numbers lie."""

import math
from collections import deque
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.checks import expect


def passes(got, expected):
    try:
        expect(got, expected)
    except AssertionError:
        return False
    return True


FACTORIALS = [math.factorial(k) for k in range(26)]


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        ([*FACTORIALS[:-1], FACTORIALS[-1] + 10**9], FACTORIALS),
        (list(map(float, FACTORIALS)), FACTORIALS),
        ([[1 / 3]], [[Fraction(1, 3)]]),
        (np.array([[1 / 3]]), np.array([[Fraction(1, 3)]])),
        ({"a": [[0.5, 10**12 + 1]]}, {"a": [[0.5, 10**12]]}),
        (np.array([2.0**62]), np.array([2**62 + 1])),
        (float(2**53), 2**53 + 1),
        (np.array([2**63], np.uint64), [2**63 + 1]),
        (pd.Series([1.0, 2.5]), np.array([1.0, 2.0])),
    ],
)
def test_a_difference_is_seen(got, expected):
    assert not passes(got, expected) and passes(expected, expected)


@pytest.mark.parametrize(
    "got", [pd.Series([1, 2]), pd.Index([1, 2]), deque([1, 2]), range(1, 3), {1: 0, 2: 0}.keys()]
)
def test_any_sequence_stands_for_an_array(got):
    assert passes(got, np.array([1.0, 2.0])) and passes(got, (1, 2)) and not passes(got, [2, 1])


numbers = st.integers(-(10**30), 10**30) | st.fractions() | st.integers(-9, 9)
nests = st.lists(st.sampled_from(["list", "tuple", "dict", "beside a float"]), max_size=5)
WRAP = {
    "list": lambda it: [it, it],
    "tuple": lambda it: (it,),
    "dict": lambda it: {"key": it},
    "beside a float": lambda it: [0.5, it],
}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(numbers, st.sampled_from([0, 1, -1, Fraction(1, 10**20)]), st.booleans(), nests)
def test_exact_numbers_are_compared_exactly_at_any_depth(expected, error, rounded, nest):
    got = float(expected + round(error)) if rounded else expected + error
    right = Fraction(got) == expected and not (rounded and type(expected) is Fraction)
    for way in nest:
        got, expected = WRAP[way](got), WRAP[way](expected)
    assert passes(got, expected) == right
