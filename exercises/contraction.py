"""Problem set 3: prove contraction numerically.

Several exercises ask for evidence: a witness, a bound or a counterexample. The checks test the
evidence itself. If several answers are right, any of them passes.

||x|| is the max norm, max_i |x[i]|, unless another is named; for a single number it is |x|.
Arrays may hold integers. Always 0 <= gamma < 1.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Point = TypeVar("Point", float, Array)


def norm_distance(x: Array, y: Array, p: float) -> float:
    """Return the distance between two vectors of shape (n,) in the p-norm.

    For 1 <= p < inf:   (sum_i |x[i] - y[i]|^p)^(1/p)
    For p = math.inf:   max_i |x[i] - y[i]|

    Example: from [1, 1] to [4, 5] it is 7 for p = 1, 5 for p = 2 and 4 for p = math.inf.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def discrete_distance(x: Array, y: Array) -> float:
    """Return 0 if two vectors of shape (n,) are exactly equal, and otherwise 1.

    Any difference counts, however small.

    Example: from [1, 2, 3] to [1, 5, 7] it is 1.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def broken_axiom(
    d: Callable[[int, int], int], points: Sequence[int]
) -> tuple[str, tuple[int, ...]] | None:
    """Find an axiom of a metric that `d` breaks on `points`, with the points that break it.

    Return one of these, or None if `d` is a metric on `points`:

        ("identity", (x, y))      x == y but d(x, y) != 0, or x != y but d(x, y) == 0
        ("symmetry", (x, y))      d(x, y) != d(y, x)
        ("triangle", (x, y, z))   d(x, z) > d(x, y) + d(y, z)

    x, y and z are items of `points`, not indices, and may be equal. If there are several
    answers, return any one. `points` is a short list of different integers and `d` returns
    integers, so exact comparisons are safe.

    Example: d(x, y) = (x - y)^2 on [0, 1, 2] gives ("triangle", (0, 1, 2)), as 4 > 1 + 1.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def sqrt_tail(eps: float, gap: float) -> tuple[int, int]:
    """Show that sqrt(1), sqrt(2), ... is not Cauchy, although its steps go to 0. Return (n, m):

        n   the smallest integer n >= 1 with sqrt(n + 1) - sqrt(n) < eps
        m   the smallest integer m > n with sqrt(m) - sqrt(n) > gap

    So from n on every step is below `eps`, but the terms still move more than `gap` apart.
    `eps` and `gap` are positive. In the checks m is at most 20000 and no comparison is a tie.

    Example: eps = 0.2 and gap = 1 give (6, 12).
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def heron_terms(x0: Fraction, eps: Fraction) -> list[Fraction]:
    """Return x_0, ..., x_n of the sequence x_{k+1} = x_k / 2 + 1 / x_k, as exact Fractions.

    The list ends with the first term that has |x_n - 2 / x_n| < eps, strictly; that may be x_0.
    Every later term lies between x_n and 2 / x_n, so the whole tail is narrower than `eps`.
    `x0` and `eps` are positive Fractions, and `eps` may be much too small for floats.

    Example: x0 = 1 and eps = 1/100 give [Fraction(1), Fraction(3, 2), Fraction(17, 12)].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def fixed_point(f: Callable[[Point], Point], x0: Point, tol: float, max_steps: int) -> Point | None:
    """Iterate x_{k+1} = f(x_k) from `x0` until ||x_{k+1} - x_k|| <= tol, and return x_{k+1}.

    Return None if that has not happened after `max_steps` steps: `f` may have no fixed point.
    `x0` is a single number or a vector of shape (n,); `f` and your function return the same
    kind. ||x|| is the largest absolute entry. `tol` is positive and absolute.

    You may also return x_k: the checks accept the error that this rule allows for x_k. In the
    checks, `max_steps` is either much more than you need or much less, so one step more or less
    makes no difference.

    Example: f(x) = x / 2 from 8 with tol = 1 visits 8, 4, 2, 1 and returns 1. With max_steps = 2
    it returns None.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def estimate_modulus(
    f: Callable[[Point], Point], points: Sequence[Point]
) -> tuple[float, int, int]:
    """Return (ratio, i, j): the largest stretch of any pair of `points`, and that pair's indices.

        ratio = ||f(points[i]) - f(points[j])|| / ||points[i] - points[j]||,   i < j

    ||x|| is the largest absolute entry. `points` is an unsorted list of two or more different
    numbers, or of different vectors of shape (n,). `f` takes one point at a time. If pairs tie,
    return any of them. No modulus of `f` is below this ratio, so a ratio of 1 or more proves that
    `f` is not a contraction.

    Example: f(x) = x^2 on [1, 0, 2] gives (3, 0, 2), as |1 - 4| / |1 - 2| = 3.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def pair_with_ratio(ratio: float) -> tuple[float, float]:
    """Show that f(x) = x + 1/x shrinks all distances on [1, inf), but is not a contraction.

    Given 0 < ratio < 1, return any two different numbers x, y >= 1 with

        |f(x) - f(y)| / |x - y| = ratio     (to within 1e-6).

    `ratio` can be as near to 1 as you like, so `f` has no modulus below 1.

    Example: for ratio = 0.875 one answer is (2, 4), as (4.25 - 2.5) / (4 - 2) = 0.875.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def a_priori_bound(x0: Array, x1: Array, gamma: float, n: int) -> float:
    """Return Banach's bound on the error ||x_n - x*|| after n >= 0 steps of a contraction:

        gamma^n ||x1 - x0|| / (1 - gamma)

    `x0` and `x1` = f(x0) have shape (S,), and 0 <= gamma < 1 is a modulus of f. ||x|| is the
    largest absolute entry. Take 0^0 as 1.

    Example: x0 = [0, 0], x1 = [1, -2], gamma = 0.5 and n = 3 give 0.5.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def steps_needed(x0: Array, x1: Array, gamma: float, eps: float) -> int:
    """Return the smallest integer n >= 0 with a_priori_bound(x0, x1, gamma, n) <= eps.

    `eps` is positive. `gamma` may be 0, `x1` may equal `x0`, and the bound may be met at n = 0.
    In the checks n is at most a few thousand, and the bound is never exactly `eps`.

    Example: x0 = [0, 0], x1 = [1, -2], gamma = 0.5 and eps = 0.3 give 4.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def bellman_certificate(P_pi: Array, r_pi: Array, gamma: float, v: Array) -> tuple[float, Array]:
    """Prove the best max-norm modulus of T(v) = r_pi + gamma P_pi v. Return (bound, u):

        bound   ||gamma P_pi||, the largest sum of absolute values along a row of gamma P_pi.
                No pair of vectors is stretched by more.
        u       any vector other than `v` with ||T(u) - T(v)|| = bound ||u - v||.
                So no smaller bound holds.

    `P_pi` has shape (S, S); `r_pi`, `v` and `u` have shape (S,). For a transition matrix the bound
    is gamma, but you must compute it: the checks also pass matrices with other row sums, and with
    negative entries. So the bound can be above 1. No row is all zeros.

    gamma may be 0. The bound is then 0, and `u` must still differ from `v`.

    Example: P_pi = [[0.5, 0.5], [0, 1]], any r_pi, gamma = 0.9 and v = [0, 4] give the bound 0.9,
    and u = [0, 5] is one answer.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def action_value_certificate(
    P: Array, R: Array, policy: Array, gamma: float, q: Array
) -> tuple[float, Array]:
    """Prove the best max-norm modulus of the action-value operator of a policy,

        T(q)[s, a] = R[s, a] + gamma sum_t P[s, a, t] sum_b policy[t, b] q[t, b].

    Return (bound, u), where the norm of a table is its largest absolute entry:

        bound   the smallest number with ||T(q1) - T(q2)|| <= bound ||q1 - q2|| for all q1, q2
        u       any table other than `q` with ||T(u) - T(q)|| = bound ||u - q||

    `P` has shape (S, A, S); `R`, `policy`, `q` and `u` have shape (S, A). Each row of `policy` is
    a probability distribution. As in `bellman_certificate`, P[s, a] need not be one: it may have
    any sum and negative entries, but is never all zeros.

    gamma may be 0. The bound is then 0, and `u` must still differ from `q`.

    Example: with one state, P = [[[1], [0.5]]], any R, policy = [[0.3, 0.7]], gamma = 0.8 and
    q = [[0, 4]], the bound is 0.8, and u = [[2, 6]] is one answer.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def two_norm_counterexample(states: int, gamma: float) -> tuple[Array, Array, Array]:
    """Return (P_pi, u, v) for which T(v) = r + gamma P_pi v moves u and v apart in the 2-norm:

        ||T(u) - T(v)||_2 > 1.001 ||u - v||_2     (1.001, so that rounding is not enough).

    `P_pi` must be a transition matrix of shape (states, states): no negative entry, and each row
    sums to 1. `u` and `v` have shape (states,). The rewards r cancel, so you choose none.
    In the checks gamma * sqrt(states) >= 1.01, so an answer exists. Near 1.01, only an example
    with almost the largest possible stretch works.

    Example: for states = 2 and gamma = 0.95, one answer is P_pi = [[0.9, 0.1], [0.8, 0.2]],
    u = [5, 1] and v = [0, 0], whose distance grows from 5.10 to 5.92.
    """
    # YOUR CODE HERE
    raise NotImplementedError()
