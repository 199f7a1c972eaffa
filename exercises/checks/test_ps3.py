"""Public checks of ps3. The graded checks make the same claims on other inputs."""

import math
from fractions import Fraction

import numpy as np
import pytest

from grader.checks import exercise, expect, numbers, parts

pytestmark = pytest.mark.copy_arguments


def named(text, function):
    """The function, with the text that feedback shows in its place."""
    function.__doc__ = text
    return function


@exercise("norm_distance")
def test_p_norms(student):
    """Differences of -3 and 4 make a distance of 7 for p = 1 and of 5 for p = 2."""
    x, y = np.array([1.0, 5.0]), np.array([4.0, 1.0])
    expect(student.norm_distance(x, y, 1), 7.0)
    expect(student.norm_distance(x, y, 2), 5.0)
    expect(student.norm_distance(np.array([4, 1, 7]), np.array([1, 5, 2]), 3), 6.0)


@exercise("norm_distance")
def test_max_norm(student):
    """For p = inf only the largest absolute difference counts."""
    expect(student.norm_distance(np.array([1.0, 2.0]), np.array([7.0, 0.0]), math.inf), 6.0)


@exercise("discrete_distance")
def test_equal_or_not(student):
    """Only exactly equal vectors are 0 apart; all others are 1 apart."""
    x = np.array([1.0, 2.0, 3.0])
    expect(student.discrete_distance(x, x.copy()), 0.0)
    expect(student.discrete_distance(x, x + 4), 1.0)
    expect(student.discrete_distance(x, np.array([1.0, 5.0, 7.0])), 1.0)
    expect(student.discrete_distance(np.array([0.0]), np.array([1e-12])), 1.0)


def expect_one_of(answer, axiom, witnesses):
    assert answer is not None, f"You found nothing, but d breaks the {axiom} axiom."
    name, witness = parts(answer, 2)
    expect(name, axiom, what="the axiom")
    points = tuple(numbers(witness, (len(witnesses[0]),), what="the witness"))
    assert points in witnesses, f"The witnesses here are {witnesses}."


@exercise("broken_axiom")
def test_each_axiom(student):
    """Each broken axiom is named, with points that break it."""
    d = named("abs(x*x - y*y)", lambda x, y: abs(x * x - y * y))
    expect_one_of(student.broken_axiom(d, [3, 4, -3]), "identity", [(3, -3), (-3, 3)])
    d = named("max(x, y)", lambda x, y: max(x, y))
    expect_one_of(student.broken_axiom(d, [3, 4]), "identity", [(3, 3), (4, 4)])
    d = named("0 if x == y else y", lambda x, y: 0 if x == y else y)
    expect_one_of(student.broken_axiom(d, [3, 4]), "symmetry", [(3, 4), (4, 3)])
    d = named("(x - y)**2", lambda x, y: (x - y) ** 2)
    expect_one_of(student.broken_axiom(d, [3, 1, 2]), "triangle", [(1, 2, 3), (3, 2, 1)])


@exercise("broken_axiom")
def test_a_true_metric(student):
    """The ordinary distance breaks nothing, though some detours are no longer than going direct."""
    answer = student.broken_axiom(named("abs(x - y)", lambda x, y: abs(x - y)), [1, 2, 4])
    assert answer is None, "This d obeys all three axioms, so the result should be None."


@exercise("sqrt_tail")
def test_small_steps_add_up(student):
    """Steps are below 0.2 from n = 6 on, and yet sqrt(12) is more than 1 past sqrt(6)."""
    expect(student.sqrt_tail(0.2, 1.0), (6, 12))
    expect(student.sqrt_tail(0.5, 0.1), (1, 2))
    expect(student.sqrt_tail(0.011, 2.0), (2066, 2252))


@exercise("heron_terms")
def test_terms_from_one(student):
    """From 1 the terms are 3/2, 17/12, 577/408, and they stop as soon as the tail is narrow."""
    terms = [Fraction(1), Fraction(3, 2), Fraction(17, 12), Fraction(577, 408)]
    expect(student.heron_terms(Fraction(1), Fraction(1, 100)), terms[:3])
    expect(student.heron_terms(Fraction(1), Fraction(1, 204)), terms)
    expect(student.heron_terms(Fraction(3, 2), Fraction(1)), terms[1:2])


@exercise("fixed_point")
def test_fixed_points_of_numbers(student):
    """The iteration ends near the fixed point: the smaller tol, the nearer."""
    f = named("x/2 + 1", lambda x: x / 2 + 1)
    expect(student.fixed_point(f, 10.0, 0.01, 100), 2.0, rtol=0, atol=0.02)
    f = named("0.9*x + 1", lambda x: 0.9 * x + 1)
    expect(student.fixed_point(f, 0.0, 1e-10, 1000), 10.0, rtol=0, atol=1.01e-9)


@exercise("fixed_point")
def test_fixed_points_of_vectors(student):
    """Every entry has to settle, whichever way it moves."""
    f = named("[x[0]/2, 3]", lambda x: np.array([x[0] / 2, 3]))
    expect(student.fixed_point(f, np.array([8.0, 3.0]), 0.01, 100), [0.0, 3.0], rtol=0, atol=0.02)
    f = named("x/2", lambda x: np.divide(x, 2))
    expect(student.fixed_point(f, np.array([8.0, -8.0]), 0.01, 100), [0.0, 0.0], rtol=0, atol=0.02)


@exercise("fixed_point")
def test_giving_up(student):
    """x + 1/x has no fixed point, and from 1 none of its first four steps is as small as 0.1."""
    answer = student.fixed_point(named("x + 1/x", lambda x: x + 1 / x), 1.0, 0.1, 4)
    assert answer is None, "The steps ran out, so the result should be None."


@exercise("estimate_modulus")
def test_steepest_pair_of_numbers(student):
    """The steepest pair counts, even if it falls, and even if it is not side by side."""
    f = named("x**2", lambda x: x**2)
    expect(student.estimate_modulus(f, [-1.0, 0.0, -2.0]), (3.0, 0, 2))
    expect(student.estimate_modulus(f, [0.0, 0.1, 0.3]), (0.4, 1, 2))


@exercise("estimate_modulus")
def test_steepest_pair_of_vectors(student):
    """Vectors are compared in the max norm."""
    f = named("[x[0] + x[1], 0]", lambda x: np.array([x[0] + x[1], 0]))
    points = [np.array([0.0, 0.0]), np.array([1.0, 0.0]), np.array([2.0, 2.0])]
    expect(student.estimate_modulus(f, points), (2.0, 0, 2))


@exercise("pair_with_ratio")
def test_pairs(student):
    """The two points differ, are at least 1, and are stretched by the given ratio."""
    for ratio in (0.9, 0.35, 0.999):
        x, y = map(Fraction, numbers(student.pair_with_ratio(ratio), (2,)))
        assert x != y and min(x, y) >= 1, "The points should differ, and both be at least 1."
        stretch = float(abs((x + 1 / x) - (y + 1 / y)) / abs(x - y))
        expect(stretch, ratio, rtol=0, atol=1e-6, what="the ratio of your pair")


@exercise("a_priori_bound")
def test_bound_by_hand(student):
    """A first step of size 3 with gamma = 0.75 gives 12 at n = 0, and 3/4 as much each step."""
    x0, x1 = np.array([1.0, 1.0]), np.array([2.0, -2.0])
    expect(student.a_priori_bound(x0, x1, 0.75, 2), 6.75)
    expect(student.a_priori_bound(x0, x1, 0.75, 0), 12.0)


@exercise("steps_needed")
def test_steps_by_hand(student):
    """The bounds 4, 2, 1, 0.5, 0.25 first reach 0.45 at n = 4; gamma = 0.99 takes far longer."""
    x0, x1 = np.array([0.0, 0.0]), np.array([1.0, -2.0])
    expect(student.steps_needed(x0, x1, 0.5, 0.45), 4)
    expect(student.steps_needed(x0, x1, 0.99, 0.001), 1215)


@exercise("steps_needed")
def test_no_step_or_one(student):
    """The answer is never negative, and gamma = 0 or x1 = x0 is no error."""
    x0, x1 = np.array([0.0]), np.array([1.0])
    expect(student.steps_needed(x0, x1, 0.5, 10.0), 0)
    expect(student.steps_needed(x0, x1, 0.0, 0.5), 1)
    expect(student.steps_needed(x1, x1.copy(), 0.5, 0.1), 0)


def expect_certificate(answer, T, start, modulus):
    bound, u = parts(answer, 2)
    expect(bound, modulus, what="the bound")
    u = numbers(u, start.shape, what="the witness u")
    assert (u != start).any(), "u should differ from the point that you were given."
    stretch = abs(T(u) - T(start)).max() / abs(u - start).max()
    expect(stretch, modulus, rtol=1e-6, what="the stretch that your u attains")


def check_states(student, rows, modulus, gamma=0.8):
    P_pi, r_pi, v = np.array(rows), np.array([1.0, -2.0]), np.array([3.0, 5.0])
    answer = student.bellman_certificate(P_pi, r_pi, gamma, v)
    expect_certificate(answer, lambda x: r_pi + gamma * P_pi @ x, v, modulus)


@exercise("bellman_certificate")
def test_certificate_of_a_chain(student):
    """With gamma = 0.8 the modulus is 0.8, or less if the episode can end in every state."""
    check_states(student, [[0.3, 0.7], [0.4, 0.6]], 0.8)
    check_states(student, [[0.1, 0.1], [0.2, 0.3]], 0.4)


@exercise("bellman_certificate")
def test_certificate_with_negative_entries(student):
    """Negative entries count by their size, and the witness has to follow their signs."""
    check_states(student, [[0.5, 0.5], [0.5, -1.0]], 1.2)


@exercise("bellman_certificate")
def test_certificate_without_discount(student):
    """With gamma = 0 the bound is 0, and u must still differ from v."""
    check_states(student, [[0.3, 0.7], [0.4, 0.6]], 0.0, gamma=0.0)


def check_actions(student, rows, modulus, gamma=0.5):
    P, policy = np.array(rows), np.array([[0.5, 0.5], [0.2, 0.8]])
    R, q = np.array([[1.0, 0.0], [-1.0, 2.0]]), np.array([[1.0, 2.0], [3.0, 4.0]])
    answer = student.action_value_certificate(P, R, policy, gamma, q)
    expect_certificate(answer, lambda x: R + gamma * P @ (policy * x).sum(axis=1), q, modulus)


@exercise("action_value_certificate")
def test_certificate_of_a_policy(student):
    """With gamma = 0.5 the modulus is 0.5, or less if the episode can end after every action."""
    check_actions(student, [[[0.3, 0.7], [0.4, 0.6]], [[0.1, 0.9], [0.5, 0.5]]], 0.5)
    check_actions(student, [[[0.1, 0.1], [0.2, 0.6]], [[0.3, 0.1], [0.2, 0.3]]], 0.4)


@exercise("action_value_certificate")
def test_action_certificate_with_negative_entries(student):
    """The witness follows the signs of the worst state and action."""
    check_actions(student, [[[0.5, 0.5], [0.4, 0.6]], [[1.0, -2.0], [0.5, 0.5]]], 1.5)


@exercise("action_value_certificate")
def test_action_certificate_without_discount(student):
    """With gamma = 0 the bound is 0, and u must still differ from q."""
    check_actions(student, [[[0.3, 0.7], [0.4, 0.6]], [[0.1, 0.9], [0.5, 0.5]]], 0.0, gamma=0.0)


@exercise("two_norm_counterexample")
def test_counterexamples(student):
    """P_pi is a transition matrix, and T moves u and v apart, also where there is little room."""
    for states, gamma in ((2, 0.95), (4, 0.51), (9, 0.34)):
        matrix, *pair = parts(student.two_norm_counterexample(states, gamma), 3)
        P_pi = numbers(matrix, (states, states), what="the matrix P_pi")
        u, v = numbers(pair, (2, states), what="the pair u, v")
        assert P_pi.min() >= -1e-12, "P_pi should have no negative entry."
        expect(P_pi.sum(axis=1), np.ones(states), atol=1e-6, what="the row sums of P_pi")
        before, after = math.dist(u, v), math.dist(gamma * P_pi @ u, gamma * P_pi @ v)
        assert after > 1.001 * before, f"T takes the distance from {before:.4g} to {after:.4g}."
