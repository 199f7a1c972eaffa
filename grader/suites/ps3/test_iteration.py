"""Fixed-point iteration, moduli, and Banach's error bound."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from contraction_cases import VECTORS, affine, differing_vectors, half_sine, heron, named, parabola
from mdps import GAMMA

from grader.checks import Trait, exercise, expect, numbers, parts, vary

pytestmark = pytest.mark.copy_arguments


def _check_limit(student, f, x0, tol, limit, modulus):
    answer = student.fixed_point(f, x0, tol, 500)
    assert answer is not None, "You return None, but a step is at most tol well within max_steps."
    x = numbers(answer, np.shape(x0))
    # What the stopping rule guarantees even for the iterate before the last, plus rounding.
    error, allowed = np.abs(x - limit).max(), tol / (1 - modulus) + 1e-13
    assert error <= allowed, (
        f"That is {error:.3g} from the fixed point {np.round(limit, 6).tolist()}. "
        f"Once a step is at most tol, the error is at most {allowed:.3g}."
    )


@exercise("fixed_point")
def test_limits_of_numbers(student, rng):
    """From above or below, the iteration ends as near the fixed point as tol guarantees."""
    c = int(rng.integers(2, 9))
    _check_limit(student, named(f"x/2 + {c}", lambda x: x / 2 + c), 2 * c + 16, 0.1, 2 * c, 0.5)
    _check_limit(student, half_sine(), -c / 4, 1e-3, 0, 0.5)
    _check_limit(student, heron(), c + 0.5, 1e-9, 2**0.5, 0.5)
    # This one passes close to the other fixed point, 2, but ends where its slope is below 1/2.
    _check_limit(student, parabola(), 1.9, 1e-4, 1, 0.5)


@exercise("fixed_point")
def test_limits_of_vectors(student, rng):
    """On vectors the iteration goes on until every entry has settled."""
    a, b = rng.choice(np.arange(1, 9), 2, replace=False)
    # The entries fall at very different speeds, and then move by equal and opposite steps.
    for A, limit, offset in (
        (np.array([[0.5, 0], [0, 0.1]]), np.array([2 * a, 10 * b]), [9, 9]),
        (np.array([[0.1, -0.3], [-0.3, 0.1]]), np.array([a, -b]), [5, -5]),
    ):
        f = affine(A, (limit - A @ limit).round(1))
        _check_limit(student, f, limit + offset, 1e-3, limit, np.abs(A).sum(axis=1).max())


@exercise("fixed_point")
def test_when_to_stop(student, rng):
    """Only tol decides that the iteration has settled, and only max_steps that it has not."""
    c = int(rng.integers(3, 9))
    # The steps fall to tol after some 30, so that ignoring max_steps is wrong and not a hang.
    answer = student.fixed_point(named("x + 1/x", lambda x: x + 1 / x), 1 + c / 10, 0.12, c)
    assert answer is None, f"None of the first {c} steps is at most tol, so expected None."
    # Beside a small limit, even the error of stopping at 1e-10 is large enough to be named.
    f = named(f"0.6*x + {c / 1000}", lambda x: 0.6 * x + c / 1000)
    _check_limit(student, f, 0.0, 1e-12, c / 400, 0.6)


def _stretch(f, x, y):
    return np.abs(f(x) - f(y)).max() / np.abs(x - y).max()


def _check_estimate(student, f, points):
    pairs = itertools.combinations(range(len(points)), 2)
    ratios = {(i, j): _stretch(f, points[i], points[j]) for i, j in pairs}
    largest = max(ratios.values())
    ratio, *pair = parts(student.estimate_modulus(f, points), 3)
    expect(ratio, largest, what="the ratio")
    i, j = numbers(pair, (2,), what="the pair of indices")
    assert (i, j) in ratios, f"i and j should be indices with 0 <= i < j < {len(points)}."
    expect(ratios[i, j], largest, what=f"the stretch of points {i:g} and {j:g}")


@exercise("estimate_modulus")
def test_moduli_on_numbers(student, rng):
    """The estimate is the largest stretch over all pairs, wherever they stand in the list."""
    a, b, c, d = sorted(rng.choice(np.arange(2.0, 10), 4, replace=False).tolist())
    _check_estimate(student, parabola(), [-b, a, -c])
    _check_estimate(student, heron(), [a, c, b, d])
    _check_estimate(student, named("x + 1/x", lambda x: x + 1 / x), [a, b, d, c])
    _check_estimate(student, half_sine(), [a / 10, -d / 10])


@exercise("estimate_modulus")
def test_moduli_on_vectors(student, rng):
    """On vectors, both distances are measured in the max norm."""
    a, b = rng.choice([0.2, 0.3, 0.4], 2, replace=False)
    f = affine(np.array([[a, -b], [0, 0.1]]), np.array([1, 2]))
    start = rng.integers(1, 6, 2) + 0.0
    for offsets in ([[0, 0], [4, 1], [2, -2]], [[0, 5], [-1, 2], [3, 3], [1, -1]]):
        _check_estimate(student, f, list(start + offsets))


def _check_pair(student, ratio):
    x, y = numbers(student.pair_with_ratio(ratio), (2,))
    assert min(x, y) >= 1, f"Both points should be at least 1, and {min(x, y):g} is not."
    assert x != y, "The two points should differ: for equal ones the quotient is 0/0."
    # In fractions, so that rounding can neither fake a ratio nor spoil one.
    x, y = Fraction(x), Fraction(y)
    stretch = float(abs(x + 1 / x - y - 1 / y) / abs(x - y))
    assert abs(stretch - ratio) <= 1e-6, (
        f"For your pair |f(x) - f(y)| / |x - y| is {stretch:.7g}; it should be {ratio}."
    )


@exercise("pair_with_ratio")
@vary(
    near=Trait(
        {"the ratio is above a half": (0.6, 0.9), "the ratio is small": (0.01, 0.3)},
        extreme={"the ratio is near 1": (0.92, 0.98), "the ratio is above 0.999": (0.9992, 0.9998)},
    )
)
def test_ratios(student, rng, near):
    """The pair lies in [1, inf) and is stretched by just the given ratio."""
    _check_pair(student, round(float(rng.uniform(*near)), 4 if near[0] > 0.99 else 2))


@exercise("a_priori_bound")
@vary(n=Trait([2, 3], extreme=[0, 20]), gamma=GAMMA, **VECTORS)
def test_bounds(agree, rng, n, gamma, **traits):
    """The bound is gamma^n ||x1 - x0|| / (1 - gamma), in the max norm."""
    agree([(*differing_vectors(rng, **traits), gamma, n if gamma else 0)])


def _steps_case(rng, size, gamma, n):
    """Arguments whose answer is n, with eps nearer the bound at n - 1: rounding gives too few."""
    x0, x1 = differing_vectors(rng, size, sign=1)
    eps = np.abs(x1 - x0).max() / (1 - gamma) * gamma ** (n - rng.uniform(0.65, 0.8))
    return x0, x1, gamma, float(f"{eps:.{2 if gamma < 0.7 else 4}g}")


@exercise("steps_needed")
@vary(
    pace={
        "a few steps are enough": (2, 0.5, 3),
        "dozens of steps are needed": (3, 0.8, 30),
        "over a thousand steps are needed": (4, 0.99, 1050),
    }
)
def test_numbers_of_steps(agree, rng, pace):
    """The answer is the first n at which the bound is at most eps."""
    size, gamma, least = pace
    agree([_steps_case(rng, size, gamma, least + rng.integers(3))])


@exercise("steps_needed")
def test_few_steps(agree, rng):
    """A start that is good enough needs no step, and gamma = 0 at most one."""
    x0, x1 = differing_vectors(rng, 2)
    agree([_steps_case(rng, 2, 0.25, 2), _steps_case(rng, 2, 0.5, -2)])
    agree([(x0, x1, 0.0, 0.1), (x0, x0.copy(), 0.8, 0.1)])
