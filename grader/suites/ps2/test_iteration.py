"""The hidden checks of ps2's iteration: its iterates, its errors and its stopping rule."""

import numpy as np
import pytest
from mdps import SCALE, SIGNS, STATES, WHOLE, Draw, rewards

from grader.checks import Trait, exercise, numbers, vary
from grader.checks.show import show

pytestmark = pytest.mark.copy_arguments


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
@vary(shape=STATES, k=Trait([2, 4], extreme=[0]), gamma=Trait([0.75], extreme=[0.0]), whole=WHOLE)
def test_iterates(agree, rng, k, **traits):
    """Row 0 is the start, and each of the k later rows is one sweep of the row before."""
    draw = Draw(rng, **traits)
    agree([(draw.P_pi(), draw.v(), draw.gamma, 10 * draw.v(), k)])


@exercise("error_after")
@vary(shape=STATES, k=Trait([2, 3], extreme=[0, 1]), whole=WHOLE)
def test_errors(agree, rng, k, **traits):
    """Each sweep multiplies the error by gamma P."""
    draw = Draw(rng, **traits)
    agree([(draw.P_pi(), 0.8, draw.v(), k)])


@exercise("iterate_bellman")
@vary(shape=STATES, gamma=Trait([0.4], extreme=[0.0]), scale=SCALE, kind=SIGNS, whole=WHOLE)
def test_iteration_reaches_the_values(converges, rng, scale, **traits):
    """The result is within tol / (1 - gamma) of the true values."""
    draw, (size, tol) = Draw(rng, **traits), scale
    converges(draw.P_pi(), size * draw.v(), draw.gamma, tol)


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
def test_slow_convergence(converges, rng):
    """The sweeps go on for as long as it takes, even with gamma = 0.99."""
    # State 1 absorbs, so even in place its error after k sweeps is 0.99^k of its value: twice
    # the bound at k = 1000. The rule stops some 80 sweeps later.
    r_pi = rewards(rng, 2, kind="positive")
    converges(np.array([[0.3, 0.7], [0, 1]]), r_pi, 0.99, float(r_pi[1]) / 50_000)
