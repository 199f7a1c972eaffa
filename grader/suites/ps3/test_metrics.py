"""Distances, the axioms of a metric, and Cauchy sequences."""

import math
from fractions import Fraction

import numpy as np
import pytest
from contraction_cases import VECTORS, differing_vectors, named

from grader.checks import exercise, numbers, parts, vary

pytestmark = pytest.mark.copy_arguments


@exercise("norm_distance")
@vary(p=[2, 1, 3, 1.5], **VECTORS | {"size": {"there are 2 entries": 2, "there are 4 entries": 4}})
def test_p_norm_distances(agree, rng, p, **traits):
    """The p-norm distance is right for whole and fractional p."""
    agree([(*differing_vectors(rng, **traits), p)])


@exercise("norm_distance")
def test_max_norm_distances(agree, rng):
    """For p = inf the distance is the largest absolute difference; for a large p it is more."""
    x, y = differing_vectors(rng, 5, sign=1)
    agree([(*differing_vectors(rng, 2), math.inf), (x / 100, y / 100, math.inf)])
    agree([(x[:1], x[:1].copy(), math.inf), (x, x + rng.integers(2, 9), 8)])


@exercise("discrete_distance")
@vary(
    change={
        "every entry differs": [2, 3, 1],
        "the vectors are equal": [0, 0, 0],
        "the differences cancel": [0, 2, -2],
        "the only difference is tiny": [0, 0, 1e-15],
    }
)
def test_discrete_distances(agree, rng, change):
    """Equal vectors are 0 apart and all others 1, however large or small the difference."""
    x = rng.integers(1, 10, size=3) * np.array([1.0, -1, 0])
    agree([(x, x + change)])


def _check_broken(student, text, d, points):
    answer = student.broken_axiom(named(text, d), points)
    assert answer is not None, "You found nothing, but d does break an axiom on these points."
    axiom, witness = parts(answer, 2)
    sizes = {"identity": 2, "symmetry": 2, "triangle": 3}
    assert isinstance(axiom, str) and axiom in sizes, (
        'The first item should be "identity", "symmetry" or "triangle".'
    )
    chosen = numbers(witness, (sizes[axiom],), what=f"the witness against {axiom}")
    assert set(chosen) <= set(points), f"A witness is made of items of {points}, not of indices."
    x, y, z = int(chosen[0]), int(chosen[1]), int(chosen[-1])
    if axiom == "identity":
        broken, fact = (d(x, y) == 0) != (x == y), f"d({x}, {y}) = {d(x, y)}"
    elif axiom == "symmetry":
        broken, fact = d(x, y) != d(y, x), f"d({x}, {y}) = d({y}, {x}) = {d(x, y)}"
    else:
        broken = d(x, z) > d(x, y) + d(y, z)
        fact = f"d({x}, {z}) = {d(x, z)} <= {d(x, y)} + {d(y, z)} = d({x}, {y}) + d({y}, {z})"
    assert broken, f"Your witness obeys the {axiom} axiom: {fact}."


def _check_metric(student, text, d, points):
    answer = student.broken_axiom(named(text, d), points)
    assert answer is None, "This d obeys all three axioms, so the result should be None."


def _points(rng, count):
    """Rising integers, none of which could be an index."""
    return sorted(rng.choice(np.arange(5, 20), count, replace=False).tolist())


@exercise("broken_axiom")
def test_identity_axiom(student, rng):
    """Different points 0 apart, and a point away from itself, both break the identity axiom."""
    a, b, c = _points(rng, 3)
    _check_broken(student, "abs(abs(x) - abs(y))", lambda x, y: abs(abs(x) - abs(y)), [a, b, -a])
    _check_broken(student, "abs(x - y) + 1", lambda x, y: abs(x - y) + 1, [b, c])


@exercise("broken_axiom")
def test_symmetry_axiom(student, rng):
    """A distance that depends on direction breaks symmetry, and a true metric breaks nothing."""
    a, b, c = _points(rng, 3)
    _check_broken(student, "max(x - y, 2*(y - x))", lambda x, y: max(x - y, 2 * (y - x)), [a, c])
    _check_metric(student, "int(x != y)", lambda x, y: int(x != y), [c, a, b])


@exercise("broken_axiom")
def test_triangle_axiom(student, rng):
    """A detour that is shorter breaks the triangle axiom; one that is equally long does not."""
    a, b, c = _points(rng, 3)
    for points in ([b, a, c], [a, c, b]):
        _check_broken(student, "(x - y)**2", lambda x, y: (x - y) ** 2, points)
    _check_metric(student, "abs(x - y)", lambda x, y: abs(x - y), [a, b, c])


def _tail_case(rng, n, farther):
    """Short decimals (eps, gap) whose answer is (n, n + farther), well clear of any tie."""
    m = n + farther
    step, earlier_step = math.sqrt(n + 1) - math.sqrt(n), math.sqrt(n) - math.sqrt(n - 1)
    drift, earlier_drift = math.sqrt(m) - math.sqrt(n), math.sqrt(m - 1) - math.sqrt(n)
    return _between(rng, step, earlier_step), _between(rng, earlier_drift, drift)


def _between(rng, low, high):
    digits = math.ceil(-math.log10((high - low) / 4))
    return round(low + rng.uniform(0.2, 0.4) * (high - low), digits)


@exercise("sqrt_tail")
def test_early_tails(agree, rng):
    """n is the first index with a small step, and m the first that has drifted past the gap."""
    agree([_tail_case(rng, rng.integers(2, 6), rng.integers(5, 12)), (1.5, 0.2)])


@exercise("sqrt_tail")
def test_late_tails(agree, rng):
    """However small the steps have become, the terms still drift apart."""
    agree([_tail_case(rng, rng.integers(n, 2 * n), rng.integers(n, 5 * n)) for n in (30, 1100)])


@exercise("heron_terms")
@vary(
    case={
        "x0 is above the root": lambda x: (x, Fraction(1, 2)),
        "x0 is below the root": lambda x: (1 / x, Fraction(1, 10)),
        "x0 itself passes the test": lambda x: (Fraction(7, 5), 1 / (3 * x)),
        "a tail is exactly eps wide": lambda x: (x, x - 2 / x),
    }
)
def test_first_terms(agree, rng, case):
    """The terms run from x0 to the first one whose tail is narrower than eps."""
    agree([case(Fraction(int(rng.integers(3, 9))))])


@exercise("heron_terms")
def test_terms_beyond_floats(agree, rng):
    """The terms stay exact, long after floats could tell them from the square root of 2."""
    start = Fraction(int(rng.choice([10, 11, 12, 13])), 7)
    agree([(start, Fraction(1, 10**5)), (start, Fraction(1, 10**40))])
