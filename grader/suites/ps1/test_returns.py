"""The hidden checks of ps1."""

from collections import Counter

import numpy as np
import pytest
from mdps import distributions, mdp, rewards

from grader.checks import exercise, expect, number
from grader.checks.show import describe

pytestmark = pytest.mark.copy_arguments

NOTHING = np.array([])
# The docstring asks for six digits, which leaves room for an answer found by iteration.
SIX_DIGITS = {"rtol": 5e-6, "atol": 5e-6}


def table(rng, rows, columns, kind="mixed"):
    joint = distributions(rng, rows)[:, None] * distributions(rng, rows, columns)
    return joint, rewards(rng, columns, kind=kind)


def process(rng, states, actions, gamma, start, horizon, kind="mixed"):
    P, R, _ = mdp(rng, states, actions, gamma, kind)
    return P, R, distributions(rng, states, actions), gamma, start, horizon


def ring(states, actions):
    """Certain moves: action a goes a + 1 states on."""
    successors = np.arange(states)[:, None] + np.arange(actions) + 1
    return np.eye(states, dtype=int)[successors % states]


def visits(rng, count, steps, gamma, s, horizon, kind="mixed"):
    """Episodes of which, at every time, some are in `s` and some are not."""
    states = rng.integers(3, size=(count, steps))
    states[:3] = np.array([[s], [s], [(s + 1) % 3]])
    return rng.permuted(states, axis=0), rewards(rng, count, steps, kind=kind), gamma, s, horizon


def tidy(distribution):
    """Without returns of chance 0, and with keys that differ only by rounding merged."""
    assert isinstance(distribution, dict), (
        f"The result is {describe(distribution)}; expected a dict from returns to chances."
    )
    merged = Counter()
    for G, chance in distribution.items():
        merged[round(number(G, what="a key"), 8)] += number(chance, what="a chance")
    return {G: chance for G, chance in merged.items() if abs(chance) > 1e-12}


@pytest.fixture
def same_distribution(student, solution):
    def judge(*case):
        expect(tidy(student.return_distribution(*case)), tidy(solution.return_distribution(*case)))

    return judge


@exercise("discounted_return")
def test_return_of_short_episodes(agree, rng):
    """The first reward counts in full, and each later one gamma times less."""
    agree([(rewards(rng, 3), 0.5), (rewards(rng, 4, kind="integer"), 0.8)])


@exercise("discounted_return")
def test_return_of_any_episode(agree, rng):
    """The return is right for any discount and length, even with no rewards."""
    agree([(rewards(rng, 3, kind="negative"), 0.2), (rewards(rng, 2), 0.0), (NOTHING, 0.9)])
    agree([(rewards(rng, 150, kind="large"), 0.99)])


@exercise("returns_to_go")
def test_returns_of_short_episodes(agree, rng):
    """Each return is the next reward plus gamma times the next return."""
    agree([(rewards(rng, 3), 0.5), (rewards(rng, 5, kind="integer"), 0.7)])


@exercise("returns_to_go")
def test_returns_of_any_episode(agree, rng):
    """The returns are right for any discount and length."""
    agree([(rewards(rng, 4, kind="negative"), 0.2), (rewards(rng, 3), 0.0), (rewards(rng, 1), 0.9)])
    agree([(rewards(rng, 30, kind="large"), 0.99)])


@exercise("endless_return")
def test_prefix_then_cycle(agree, rng):
    """The cycle starts when the prefix ends, and never stops."""
    agree([(rewards(rng, 1), rewards(rng, 2, kind="positive"), 0.5)])
    agree([(rewards(rng, 2, kind="integer"), rewards(rng, 3, kind="integer"), 0.8)])


@exercise("endless_return")
def test_any_prefix_and_cycle(agree, rng):
    """The return is exact with no prefix, with a cycle of one, and with gamma 0 or nearly 1."""
    agree(
        [
            (NOTHING, rewards(rng, 3, kind="negative"), 0.2),
            (rewards(rng, 2), rewards(rng, 2), 0.0),
            (rewards(rng, 3), rewards(rng, 1), 0.9999),
        ]
    )


@exercise("rank_policies")
def test_the_detour_wins(agree, rng):
    """While the forbidden cell costs something, going round it is best."""
    cost, prize = rng.integers(2, 10, size=2).tolist()
    agree([(-cost, prize, 0.5), (-10.0 * cost, -0.5 * prize, 0.99)])


@exercise("rank_policies")
def test_the_ranking_follows_the_rewards(agree, rng):
    """If the forbidden cell pays, the ranking turns round, at any discount."""
    bonus, prize = rng.integers(2, 10, size=2).tolist()
    agree([(bonus, prize, 0.8), (-0.5 * bonus, prize, 0.0)])


@exercise("cycle_values")
def test_values_of_small_rings(agree, rng):
    """Each state is worth its reward plus gamma times the value of the next."""
    agree([(rewards(rng, 3), 0.5), (rewards(rng, 4, kind="integer"), 0.7)], **SIX_DIGITS)


@exercise("cycle_values")
def test_values_of_any_ring(agree, rng):
    """The values are right for any size of ring and any discount."""
    agree([(rewards(rng, 3, kind="negative"), 0.2), (rewards(rng, 2), 0.0)], **SIX_DIGITS)
    agree([(rewards(rng, 1), 0.9), (rewards(rng, 5, kind="positive"), 0.99)], **SIX_DIGITS)


@exercise("total_expectation")
def test_square_tables(agree, rng):
    """The mean of the conditional means, each weighted by its chance, is E[X]."""
    agree([table(rng, 2, 2), table(rng, 3, 3, "integer")])


@exercise("total_expectation")
def test_tables_of_any_shape(agree, rng):
    """X and Y can take different numbers of values, or just one."""
    agree([table(rng, 2, 3, "negative"), table(rng, 1, 2), table(rng, 5, 4, "large")])


@exercise("return_distribution")
def test_every_path_counts(same_distribution, rng):
    """Each path's return has the product of the chances of its steps, even of very rare ones."""
    same_distribution(*process(rng, 1, 2, 0.5, 0, 2))
    same_distribution(*process(rng, 2, 1, 0.5, 1, 3))
    same_distribution(*process(rng, 2, 2, 0.75, 0, 2, "integer"))
    rare = np.array([[[0.99999, 0.00001]], [[0, 1]]])
    same_distribution(rare, rewards(rng, 2, 1), np.ones((2, 1)), 0.5, 0, 2)


@exercise("return_distribution")
def test_equal_returns_add_up(same_distribution, rng):
    """Equal returns add up their chances and close ones do not, for any horizon and discount."""
    # At gamma = 1/2 the rewards (1, 3) and (2, 1) have the same return.
    R = np.array([[1, 2, 3]]) * rng.integers(2, 10)
    same_distribution(np.ones((1, 3, 1)), R, distributions(rng, 1, 3), 0.5, 0, 2)
    same_distribution(*process(rng, 3, 2, 0.25, 2, 1, "negative"))
    same_distribution(*process(rng, 2, 2, 0.0, 1, 2))
    close = rng.integers(1, 10) + np.array([[0.1234, 0.1234003]])
    same_distribution(np.ones((1, 2, 1)), close, distributions(rng, 1, 2), 0.5, 0, 1)


@exercise("return_moments")
def test_moments_of_random_returns(agree, rng):
    """The mean and the variance weight each return by its chance."""
    agree([process(rng, 1, 2, 0.5, 0, 2), process(rng, 2, 2, 0.8, 1, 3, "negative")])


@exercise("return_moments")
def test_where_the_spread_comes_from(agree, rng):
    """The return varies with chance in the policy or in the moves, and not without."""
    P, R, policy, *rest = process(rng, 3, 2, 0.25, 1, 2, "integer")
    certain = np.eye(2, dtype=int)[[0, 1, 0]]
    agree([(P, R, certain, *rest), (ring(3, 2), R, policy, *rest), (ring(3, 2), R, certain, *rest)])


@exercise("estimate_value")
def test_estimate_from_few_episodes(agree, rng):
    """The estimate is the mean return, and its error is the sample deviation over sqrt(N)."""
    agree([(rewards(rng, 2, 2), 0.5), (rewards(rng, 3, 3, kind="integer"), 0.8)])


@exercise("estimate_value")
def test_estimate_from_any_episodes(agree, rng):
    """The estimate is right for any number and length of episodes, and any discount."""
    agree([(rewards(rng, 3, 2, kind="negative"), 0.2), (rewards(rng, 2, 3), 0.0)])
    agree([(rewards(rng, 12, 5, kind="large"), 0.99)])


@exercise("values_by_arrival")
def test_returns_start_at_the_visit(agree, rng):
    """Each entry averages the returns that follow the visits at its own time."""
    agree([visits(rng, 3, 3, 0.5, 0, 2), visits(rng, 5, 5, 0.8, 1, 3, "integer")])


@exercise("values_by_arrival")
def test_any_horizon(agree, rng):
    """The horizon can be a single step, or the whole episode."""
    agree([visits(rng, 3, 3, 0.2, 2, 3, "negative"), visits(rng, 4, 2, 0.9, 1, 1)])
    agree([visits(rng, 6, 4, 0.0, 0, 2)])
