"""The hidden checks of ps2's iteration: its iterates, its errors and its stopping rule."""

import numpy as np
import pytest
from mdps import chain, rewards

from grader.checks import exercise, numbers
from grader.checks.show import show

pytestmark = pytest.mark.copy_arguments


def start(rng, states, gamma, k, kind="mixed"):
    return *chain(rng, states, gamma, kind), 10 * rewards(rng, states, kind=kind), k


def error(rng, states, gamma, k, kind="mixed"):
    P_pi, delta0, _ = chain(rng, states, gamma, kind)
    return P_pi, gamma, delta0, k


@pytest.fixture
def converges(student, solution):
    """Judge by the error that the rule guarantees, so that every valid way to stop passes."""

    def judge(P_pi, r_pi, gamma, tol):
        exact = solution.solve_bellman(P_pi, r_pi, gamma)
        v = numbers(student.iterate_bellman(P_pi, r_pi, gamma, tol), exact.shape)
        # The iterate before the last can sit on the bound itself: leave room for rounding.
        bound, off = tol / (1 - gamma), abs(v - exact)
        assert off.max() <= 1.01 * bound, (
            f"The true values are {show(exact)}. State {off.argmax()} is off by {off.max():.3g}, "
            f"but stopping by the rule leaves at most tol / (1 - gamma) = {bound:.3g}."
        )

    return judge


@exercise("bellman_iterates")
def test_iterates_of_small_chains(agree, rng):
    """Row 0 is the start, and each later row is one sweep of the row before."""
    agree([start(rng, 2, 0.5, 2), start(rng, 3, 0.75, 4, "integer")])


@exercise("bellman_iterates")
def test_any_number_of_iterates(agree, rng):
    """There are k + 1 rows for every k, even 0, and even once the values have settled."""
    agree([start(rng, 2, 0.2, 3, "negative"), start(rng, 3, 0.9, 0), start(rng, 1, 0.0, 3)])


@exercise("error_after")
def test_errors_of_small_chains(agree, rng):
    """Each sweep multiplies the error by gamma P."""
    agree([error(rng, 2, 0.5, 2), error(rng, 3, 0.8, 3, "integer")])


@exercise("error_after")
def test_errors_after_any_number_of_sweeps(agree, rng):
    """The error is right, signs included, after no sweep, one sweep and many."""
    agree([error(rng, 2, 0.8, 3, "negative"), error(rng, 3, 0.5, 0), error(rng, 5, 0.99, 25)])
    agree([error(rng, 1, 0.2, 1)])


@exercise("iterate_bellman")
def test_iteration_reaches_the_values(converges, rng):
    """The result is within tol / (1 - gamma) of the true values."""
    converges(*chain(rng, 2, 0.5, "positive"), 0.001)
    converges(*chain(rng, 3, 0.6, "integer"), 0.001)
    converges(*chain(rng, 1, 0.0), 0.001)


@exercise("iterate_bellman")
def test_every_change_counts(converges, rng):
    """The sweeps go on while any one value still moves, up or down."""
    size = float(rng.integers(2, 10))
    # Both values fall, one far faster than the other.
    converges(np.array([[1, 0], [0.1, 0.9]]), np.array([-1, -100 * size]), 0.5, 0.01)
    # The two changes cancel in every sweep.
    converges(np.array([[0.9, 0.1], [0.1, 0.9]]), np.array([size, -size]), 0.5, 0.01)
    # Only a state in the middle moves much, and the others dilute its change in a mean.
    converges(np.eye(5), np.array([1, 2, 100 * size, 3, 4]), 0.7, 0.1)


@exercise("iterate_bellman")
def test_tolerance_is_obeyed(converges, rng):
    """`tol` is obeyed as given, whether the values are tiny or huge."""
    P_pi, r_pi, gamma = chain(rng, 2, 0.5, "positive")
    # Tiny rewards let tol lie below any threshold that one might type, yet far above rounding.
    converges(P_pi, r_pi / 1e6, gamma, 1e-15)
    converges(*chain(rng, 3, 0.4, "large"), 0.001)


@exercise("iterate_bellman")
def test_slow_convergence(converges, rng):
    """The sweeps go on for as long as it takes, even with gamma = 0.99."""
    # State 1 absorbs, so even in place its error after k sweeps is 0.99^k of its value: twice
    # the bound at k = 1000. The rule stops some 80 sweeps later.
    r_pi = rewards(rng, 2, kind="positive")
    converges(np.array([[0.3, 0.7], [0, 1]]), r_pi, 0.99, float(r_pi[1]) / 50_000)
