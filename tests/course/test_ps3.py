"""The solutions of ps3 against the textbook, the theory and the lesson."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import ROOT, solution_module, textbook_cases

ps3 = solution_module("contraction")
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
gammas = st.integers(0, 95).map(lambda percent: percent / 100)
sizes = st.integers(1, 4)
fractions = st.builds(Fraction, st.integers(1, 50), st.integers(1, 50))


def tables(*shape):
    return arrays(float, shape, elements=st.integers(-9, 9), fill=st.nothing())


def chances(*shape):
    weights = tables(*shape).map(lambda table: table**2 + 0.01)
    return weights.map(lambda table: table / table.sum(axis=-1, keepdims=True))


chains = sizes.flatmap(lambda S: st.tuples(chances(S, S), tables(S), tables(S)))


@pytest.mark.parametrize(
    ("name", "text", "f"),
    [
        ("ex3_3_half", "0.5*x", lambda x: 0.5 * x),
        ("ex3_3_sine", "0.5*sin(x)", lambda x: 0.5 * math.sin(x)),
    ],
)
def test_textbook_maps_of_numbers(name, text, f):
    case = textbook_cases()[name]
    assert case["map"] == text
    for start in (-50.0, 0.3, 7.0):
        assert ps3.fixed_point(f, start, 1e-12, 100) == pytest.approx(
            case["fixed_point"], abs=1e-12
        )
    ratio, _, _ = ps3.estimate_modulus(f, [-7, -2, -1e-4, 1e-4, 1, 3])
    assert case["modulus"] - 1e-8 < ratio <= case["modulus"]


@seeded
@given(sizes.flatmap(lambda S: st.tuples(tables(S, S), tables(S))), gammas)
def test_textbook_matrix_map(matrix_and_start, gamma):
    """The book prints no matrix, so any of norm gamma has to do."""
    A, start = matrix_and_start
    A = (A + 0.5) / np.linalg.norm(A + 0.5, np.inf)
    assert ps3.bellman_certificate(A, 0 * start, gamma, start)[0] == pytest.approx(gamma)
    limit = ps3.fixed_point(lambda x: gamma * A @ x, start, 1e-8, 1000)
    assert limit == pytest.approx(textbook_cases()["ex3_3_matrix"]["fixed_point"], abs=1e-6)


@seeded
@given(tables(3, 4), st.sampled_from([1, 1.5, 2, 7, math.inf]))
def test_distances_are_metrics_and_agree_with_numpy(points, p):
    x, y, z = points
    assert ps3.norm_distance(x, y, p) == pytest.approx(np.linalg.norm(x - y, p))
    for d in (lambda a, b: ps3.norm_distance(a, b, p), ps3.discrete_distance):
        assert d(x, x) == 0 and (d(x, y) > 0) == (x != y).any()
        assert d(x, y) == d(y, x)
        assert d(x, z) <= d(x, y) + d(y, z) + 1e-12


@seeded
@given(tables(4, 4))
def test_a_table_is_a_metric_just_when_it_holds_its_own_shortest_paths(table):
    D = (abs(table) + abs(table.T) + 1) * (1 - np.eye(4))
    shortest = D
    for k in range(4):
        shortest = np.minimum(shortest, shortest[:, [k]] + shortest[[k]])
    assert ps3.broken_axiom(lambda x, y: shortest[x, y], range(4)) is None
    found = ps3.broken_axiom(lambda x, y: D[x, y], range(4))
    assert (found is None) == (D == shortest).all()


@seeded
@given(st.integers(2, 90), st.integers(1, 50))
def test_square_roots_drift_after_their_steps_vanish(hundredths, tenths):
    eps, gap = hundredths / 100 + 1e-7, tenths / 10 + 1e-7
    n, m = ps3.sqrt_tail(eps, gap)
    roots = np.sqrt(np.arange(m + 2))
    assert (np.diff(roots)[n:] < eps).all() and (np.diff(roots)[1:n] >= eps).all()
    assert roots[m - 1] - roots[n] <= gap < roots[m] - roots[n]


@seeded
@given(fractions, fractions)
def test_heron_tails_are_narrow_and_never_reach_the_root(x0, eps):
    terms = ps3.heron_terms(x0, eps / 100)
    longer = ps3.heron_terms(x0, eps / 10**12)
    tail = longer[len(terms) - 1 :]
    assert longer[: len(terms)] == terms
    assert max(tail) - min(tail) < eps / 100
    assert all(isinstance(x, Fraction) and x * x > 2 for x in longer[1:])


@seeded
@given(st.integers(1, 9999))
def test_x_plus_its_inverse_has_every_stretch_below_one(parts):
    pair = ps3.pair_with_ratio(parts / 10000)
    assert min(pair) >= 1
    assert ps3.estimate_modulus(lambda x: x + 1 / x, pair)[0] == pytest.approx(parts / 10000)


def test_a_map_with_two_fixed_points_is_no_contraction():
    def f(x):
        return x * x - 2 * x + 2

    limits = [ps3.fixed_point(f, start, 1e-12, 100) for start in (1.9, 2.0)]
    assert limits == pytest.approx([1, 2])
    assert ps3.estimate_modulus(f, limits)[0] == pytest.approx(1)


@seeded
@given(chains, gammas)
def test_the_a_priori_bound_holds_and_its_steps_suffice(chain, gamma):
    P, r, v0 = chain
    limit, v1 = np.linalg.solve(np.eye(len(r)) - gamma * P, r), r + gamma * P @ v0
    needed, v = ps3.steps_needed(v0, v1, gamma, 0.0123), v0
    for n in range(needed + 1):
        bound = ps3.a_priori_bound(v0, v1, gamma, n)
        assert abs(v - limit).max() <= bound + 1e-10
        assert (bound <= 0.0123) == (n == needed)
        v = r + gamma * P @ v


@seeded
@given(chains, gammas, st.booleans())
def test_no_corner_beats_the_certificate_and_its_witness_attains_it(chain, gamma, signed):
    P, r, v = chain
    if signed:
        P = P * (r + 0.5)
    bound, u = ps3.bellman_certificate(P, r, gamma, v)
    corners = [v + corner for corner in itertools.product([-1, 1], repeat=len(v))]
    for others in (corners, [u]):
        stretch, _, _ = ps3.estimate_modulus(lambda x: r + gamma * P @ x, [v, *others])
        assert stretch == pytest.approx(bound)
    assert signed or bound == pytest.approx(gamma)


@seeded
@given(st.data(), sizes, sizes, gammas)
def test_the_action_value_operator_has_modulus_gamma(data, S, A, gamma):
    P, policy, R, q = map(data.draw, (chances(S, A, S), chances(S, A), tables(S, A), tables(S, A)))
    bound, u = ps3.action_value_certificate(P, R, policy, gamma, q)
    moved = gamma * P @ (policy * (u - q)).sum(axis=1)
    assert [bound, abs(moved).max() / abs(u - q).max()] == pytest.approx([gamma, gamma])


@pytest.mark.parametrize(("states", "gamma"), [(2, 0.72), (5, 0.9), (120, 0.1)])
def test_the_counterexample_stretches_by_gamma_root_s(states, gamma):
    P, u, v = ps3.two_norm_counterexample(states, gamma)
    assert P.min() >= 0 and (P.sum(axis=1) == 1).all()
    stretch = math.dist(gamma * P @ u, gamma * P @ v) / math.dist(u, v)
    assert stretch == pytest.approx(gamma * math.sqrt(states))


def test_the_numbers_in_the_lesson():
    text = " ".join((ROOT / "exercises/lessons/ps3.md").read_text(encoding="utf-8").split())
    P, r, zero = np.array([[0.9, 0.1], [0.8, 0.2]]), np.array([1, -2]), np.zeros(2)
    limit = ps3.fixed_point(lambda v: r + 0.9 * P @ v, zero, 1e-12, 1000)
    errors = [abs(np.linalg.matrix_power(0.9 * P, k) @ limit).max() for k in range(80)]
    before = np.array([5, 1])
    after = 0.9 * P @ before
    norms = [ps3.norm_distance(np.ones(2), np.array([4, 5]), p) for p in (1, 2, math.inf)]
    n, m = ps3.sqrt_tail(0.1, 2.5)
    terms = ps3.heron_terms(Fraction(1), Fraction(1, 1000))
    sampled, _, _ = ps3.estimate_modulus(lambda x: x / 2 + 1 / x, [1, 2, 5, 10])
    for phrase in (
        "is {:g} for $p = 1$, {:g} for $p = 2$ and {:g} in the max norm".format(*norms),
        f"$n = {n}$ on they are all below 0.1. Yet by $m = {m}$",
        *(f"| {k} | {x} | {abs(x - 2 / x)} |" for k, x in enumerate(terms)),
        f"near $x = {ps3.fixed_point(lambda x: x + 1 / x, 1.0, 0.01, 10_000):.0f}$",
        f"is {sampled:g}, short of",
        f"sum to {ps3.bellman_certificate(P, r, 0.9, zero)[0]:g}, so",
        rf"${ps3.a_priori_bound(zero, r, 0.9, 0):g} \cdot 0.9^n$",
        f"0.01 at $n = {ps3.steps_needed(zero, r, 0.9, 0.01)}$",
        "The fixed point is $({:.2f}, {:.2f})$".format(*limit),
        f"at most 0.01 from $n = {sum(error > 0.01 for error in errors)}$",
        "T(v) = ({:.2f}, {:.2f})$".format(*after),
        "from {:.2f} to {:.2f}".format(*(ps3.norm_distance(x, zero, 2) for x in (before, after))),
    ):
        assert phrase in text
