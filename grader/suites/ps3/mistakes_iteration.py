"""Known mistakes about fixed-point iteration, moduli and Banach's bound."""

import itertools
import math

import numpy as np
from contraction import a_priori_bound, estimate_modulus, fixed_point, steps_needed


def _size(x):
    return np.max(np.abs(x))


def _iterate(f, x, max_steps, done):
    for _ in range(max_steps):
        previous, x = x, f(x)
        if done(x, previous):
            return x
    return None


def fixed_point__missing_abs(f, x0, tol, max_steps):
    """You stop on the signed step, so a large move in one direction counts as small. Take
    absolute values before comparing with tol."""
    return _iterate(f, x0, max_steps, lambda new, old: np.max(new - old) <= tol)


def fixed_point__missing_abs__reversed(f, x0, tol, max_steps):
    return _iterate(f, x0, max_steps, lambda new, old: np.max(old - new) <= tol)


def fixed_point__abs_after_max(f, x0, tol, max_steps):
    """You take the largest change and then its absolute value, which misses an entry that is
    still falling fast. Take absolute values first."""
    return _iterate(f, x0, max_steps, lambda new, old: abs(np.max(new - old)) <= tol)


def fixed_point__signed_sum(f, x0, tol, max_steps):
    """You add up the signed changes, so a rise in one entry hides a fall in another. The step's
    size is its largest absolute entry."""
    return _iterate(f, x0, max_steps, lambda new, old: abs(np.sum(new - old)) <= tol)


def fixed_point__aliased_iterates(f, x0, tol, max_steps):
    """That is f(x0), a single step. If the old iterate is overwritten before you compare it with
    the new one, every step looks like 0."""
    return f(x0)


def fixed_point__iteration_cap(f, x0, tol, max_steps):
    """You go on past max_steps, to a limit of your own or with none. Give up after the number of
    steps that the caller allows."""
    return fixed_point(f, x0, tol, 1000)


def fixed_point__returns_unsettled(f, x0, tol, max_steps):
    """When the steps run out you return the last iterate, as if it were a fixed point. Return None,
    so that the caller can tell."""
    x = x0
    for _ in range(max_steps):
        previous, x = x, f(x)
        if _size(x - previous) <= tol:
            break
    return x


def fixed_point__ignored_tolerance(f, x0, tol, max_steps):
    """You stop at a tolerance of your own, not at tol. Note that numpy's allclose and isclose add
    a relative tolerance unless told otherwise."""
    return fixed_point(f, x0, 1e-6, max_steps)


def fixed_point__ignored_tolerance__1e8(f, x0, tol, max_steps):
    return fixed_point(f, x0, 1e-8, max_steps)


def fixed_point__ignored_tolerance__1e9(f, x0, tol, max_steps):
    return fixed_point(f, x0, 1e-9, max_steps)


def fixed_point__ignored_tolerance__1e10(f, x0, tol, max_steps):
    return fixed_point(f, x0, 1e-10, max_steps)


def fixed_point__ignored_tolerance__allclose(f, x0, tol, max_steps):
    return _iterate(f, x0, max_steps, lambda new, old: np.allclose(new, old, atol=tol))


def _stretches(f, points, pairs=None, size=_size):
    pairs = pairs or itertools.combinations(range(len(points)), 2)
    return [
        (size(f(points[i]) - f(points[j])) / size(points[i] - points[j]), i, j) for i, j in pairs
    ]


def estimate_modulus__neighbours_only(f, points):
    """You compare only neighbours in the list. It is unsorted, and any two points can be the pair
    that is stretched most."""
    return max(_stretches(f, points, itertools.pairwise(range(len(points)))))


def estimate_modulus__missing_abs(f, points):
    """That is the largest signed slope. A steep fall stretches distances as much as a steep rise,
    so take absolute values."""
    return max(_stretches(f, points, size=np.max))


def estimate_modulus__euclidean_norm(f, points):
    """You measured in the 2-norm, which is numpy's default. This exercise uses the max norm."""
    return max(_stretches(f, points, size=np.linalg.norm))


def estimate_modulus__smallest_ratio(f, points):
    """That pair is stretched least. A modulus has to cover every pair, so take the largest."""
    return min(_stretches(f, points))


def estimate_modulus__indices_reversed(f, points):
    """That is the right pair, the wrong way round. Give the smaller index first."""
    ratio, i, j = estimate_modulus(f, points)
    return ratio, j, i


def pair_with_ratio__equal_points(ratio):
    """That is the one point where the slope of f equals the ratio. You need two different points
    with the same product."""
    return 1 / math.sqrt(1 - ratio), 1 / math.sqrt(1 - ratio)


def pair_with_ratio__product_is_one_over_ratio(ratio):
    """Your pair makes 1/(xy) equal to the ratio. Simplify the quotient again: the x in x + 1/x
    contributes a 1."""
    return 1.0, 1 / ratio


def pair_with_ratio__leaves_the_domain(ratio):
    """Your product is right, but fixing one point at 2 pushes the other below 1 when the ratio is
    small. Choose the fixed one so that this cannot happen."""
    return 2.0, 0.5 / (1 - ratio)


def a_priori_bound__missing_geometric_sum(x0, x1, gamma, n):
    """That bounds the single step from x_n to x_{n+1}. All the later steps add up to a further
    factor 1/(1 - gamma)."""
    return a_priori_bound(x0, x1, gamma, n) * (1 - gamma)


def a_priori_bound__power_off_by_one(x0, x1, gamma, n):
    """Your power of gamma is off by one. The steps still to come begin with the one from x_n,
    which has shrunk n times."""
    return a_priori_bound(x0, x1, gamma, n + 1)


def a_priori_bound__power_off_by_one__too_few(x0, x1, gamma, n):
    return a_priori_bound(x0, x1, gamma, n - 1)


def a_priori_bound__euclidean_norm(x0, x1, gamma, n):
    """You measured the first step in the 2-norm, which is numpy's default. Use the max norm."""
    return gamma**n * np.linalg.norm(x1 - x0) / (1 - gamma)


def a_priori_bound__missing_abs(x0, x1, gamma, n):
    """You took the largest signed change. The max norm takes absolute values first."""
    return gamma**n * (x1 - x0).max() / (1 - gamma)


def a_priori_bound__missing_abs__after_max(x0, x1, gamma, n):
    return abs(a_priori_bound__missing_abs(x0, x1, gamma, n))


def steps_needed__rounded_down(x0, x1, gamma, eps):
    """That is one step too few: the bound there is still above eps. Round up, not down or to the
    nearest integer."""
    return max(steps_needed(x0, x1, gamma, eps) - 1, 0)


def steps_needed__one_too_many(x0, x1, gamma, eps):
    """The bound is already at most eps one step earlier. Counting starts at n = 0."""
    return steps_needed(x0, x1, gamma, eps) + 1


def steps_needed__counts_from_one(x0, x1, gamma, eps):
    """You never try n = 0. A start that already meets the bound needs no step."""
    return max(steps_needed(x0, x1, gamma, eps), 1)


def steps_needed__missing_geometric_sum(x0, x1, gamma, eps):
    """That many steps make one step at most eps. The error can be 1/(1 - gamma) times a step."""
    return steps_needed(x0, x1, gamma, eps / (1 - gamma))


def steps_needed__unguarded_logarithm(x0, x1, gamma, eps):
    """The logarithm formula needs help at the edges: it goes negative when no step is needed, and
    is undefined for gamma = 0 and for x1 = x0."""
    return math.ceil(math.log(eps / a_priori_bound(x0, x1, gamma, 0)) / math.log(gamma))


def steps_needed__iteration_cap(x0, x1, gamma, eps):
    """You stop counting at a fixed limit. With gamma near 1, thousands of steps can be needed."""
    return min(steps_needed(x0, x1, gamma, eps), 1000)
