"""The Bellman operators contract in the max norm, and need not in the 2-norm.

Every check of a certificate holds a model whose bound is not gamma, so that the bound has to be
computed. Rewards cancel in T(u) - T(v), so stretches are measured on u - v alone.
"""

import math

import numpy as np
import pytest
from mdps import GAMMA, SHAPE, STATES, Draw

from grader.checks import exercise, expect, numbers, parts, vary

pytestmark = pytest.mark.copy_arguments

ROWS = {
    "sums": {
        "every row sums to less than 1": 0.5,
        "the largest row sum is 1": 1,
        "a row sums to more than 1": 2,
    },
    "signed": {"no entry is negative": False, "an entry is negative": True},
}


def _direction(u, v, names):
    """u - v scaled to max norm 1, where neither overflow nor underflow can fake a stretch."""
    difference = u / 2 - v / 2
    assert difference.any(), f"{names} should differ: two equal points show nothing."
    return difference / np.abs(difference).max()


def _check_certificate(answer, start, name, linear_part, modulus):
    bound, u = parts(answer, 2)
    expect(bound, modulus, what="the bound")
    direction = _direction(numbers(u, start.shape, what="the witness u"), start, f"u and {name}")
    stretch = np.abs(linear_part(direction)).max()
    # The margin is for a small u - v, which loses digits when it is added to v.
    assert stretch >= modulus * (1 - 1e-6), (
        f"The bound is right, but your u does not attain it: ||T(u) - T({name})|| / "
        f"||u - {name}|| is {stretch:.6g}, not {modulus:.6g}."
    )


def _rescaled(rng, P, sums, signed):
    """`P` with one row of absolute sum `sums`, not the first, and the others below it.

    With `signed`, that row alone has a negative entry, so that only its own signs attain the bound.
    """
    rows = P.reshape(-1, P.shape[-1])
    scaled = rows * sums * rng.choice([0.5, 0.8], (len(rows), 1))
    worst = rng.integers(min(1, len(rows) - 1), len(rows))
    scaled[worst] = rows[worst] * sums
    if signed:
        scaled[worst, rows[worst].argmax()] *= -1
    return scaled.reshape(P.shape)


@exercise("bellman_certificate")
@vary(shape=STATES, gamma=GAMMA, **ROWS)
def test_certificates(student, rng, sums, signed, shape, gamma):
    """The bound is the largest absolute row sum of gamma P_pi, and the witness attains it."""
    draw = Draw(rng, shape, whole=True)
    P_pi, v = _rescaled(rng, draw.P_pi(), sums, signed), draw.v()
    answer = student.bellman_certificate(P_pi, draw.v() / 2, gamma, v)
    modulus = gamma * np.linalg.norm(P_pi, np.inf)
    _check_certificate(answer, v, "v", lambda d: gamma * P_pi @ d, modulus)


@exercise("action_value_certificate")
@vary(shape=SHAPE, gamma=GAMMA, **ROWS)
def test_action_value_certificates(student, rng, sums, signed, shape, gamma):
    """On action values too, the bound is the smallest that holds, and the witness attains it."""
    draw = Draw(rng, shape, whole=True)
    P, policy, q = _rescaled(rng, draw.P(), sums, signed), draw.policy(), draw.R()
    answer = student.action_value_certificate(P, draw.R() / 2, policy, gamma, q)
    modulus = gamma * np.abs(P).sum(axis=2).max()
    _check_certificate(answer, q, "q", lambda d: gamma * P @ (policy * d).sum(axis=1), modulus)


def _check_expansion(student, states, gamma):
    P_pi, u, v = parts(student.two_norm_counterexample(states, gamma), 3)
    P_pi = numbers(P_pi, (states, states), what="the matrix P_pi")
    u, v = numbers(u, (states,), what="the vector u"), numbers(v, (states,), what="the vector v")
    assert P_pi.min() >= -1e-12, f"P_pi holds {P_pi.min():g}, but a chance cannot be negative."
    for state, total in enumerate(P_pi.sum(axis=1)):
        assert abs(total - 1) <= 1e-6, f"Row {state} of P_pi sums to {total:.7g}, not to 1."
    direction = _direction(u, v, "u and v")
    stretch = np.linalg.norm(gamma * P_pi @ direction) / np.linalg.norm(direction)
    assert stretch > 1.001, (
        f"||T(u) - T(v)||_2 / ||u - v||_2 is {stretch:.6g}; it should be more than 1.001."
    )


@exercise("two_norm_counterexample", weight=2)
def test_expansion_with_large_discounts(student, rng):
    """A true transition matrix of the given size moves u and v apart in the 2-norm."""
    _check_expansion(student, 3, int(rng.integers(91, 99)) / 100)
    _check_expansion(student, int(rng.integers(5, 9)), 0.8)


@exercise("two_norm_counterexample")
def test_expansion_with_little_room(student, rng):
    """The counterexample still works where gamma * sqrt(states) is barely above 1."""
    for states in (2, int(rng.integers(10, 30))):
        _check_expansion(student, states, math.ceil(1011 / math.sqrt(states)) / 1000)
