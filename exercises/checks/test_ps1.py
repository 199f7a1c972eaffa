"""The public checks of problem set 1. Grading uses other inputs."""

import numpy as np
import pytest

from grader.checks import exercise, expect, number

pytestmark = pytest.mark.copy_arguments

# One state, in which action 1 pays 4.
COIN = np.ones((1, 2, 1)), np.array([[0.0, 4.0]]), np.array([[0.75, 0.25]])
# One action. State 0 pays 2 and may slip into state 1, which pays -4 and is never left.
SLIPPERY = np.array([[[0.75, 0.25]], [[0.0, 1.0]]]), np.array([[2], [-4]]), np.ones((2, 1))
# One action, and two states that take turns.
SEESAW = np.array([[[0, 1]], [[1, 0]]]), np.array([[2], [-4]]), np.ones((2, 1))

STATES = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
REWARDS = np.array([[1, 4, 0], [3, 0, 6], [8, 2, -3]])


def expect_distribution(got, expected):
    """Returns of chance 0 may be kept, and keys may be off by rounding."""
    if isinstance(got, dict):
        items, got = got.items(), {}
        for key, chance in items:
            if abs(chance := number(chance, what="a chance")) > 1e-12:
                G = round(number(key, what="a key"), 8)
                got[G] = got.get(G, 0) + chance
    expect(got, expected)


@exercise("discounted_return")
def test_discounted_return(student):
    """The first reward counts in full, and each later one gamma times less."""
    expect(student.discounted_return(np.array([2.0, -6.0, 16.0]), 0.5), 3.0)


@exercise("discounted_return")
def test_return_at_the_extremes(student):
    """At gamma = 0 only the first reward counts, and no rewards are worth 0."""
    expect(student.discounted_return(np.array([-7, 5]), 0.0), -7.0)
    expect(student.discounted_return(np.array([]), 0.5), 0.0)


@exercise("returns_to_go")
def test_returns_to_go(student):
    """Each return is the next reward plus gamma times the next return."""
    expect(student.returns_to_go(np.array([2.0, -6.0, 16.0]), 0.5), [3.0, 2.0, 16.0])


@exercise("returns_to_go")
def test_returns_of_integers(student):
    """Integer rewards can have fractional returns, and gamma can be 0."""
    expect(student.returns_to_go(np.array([1, 0, 2]), 0.8), [2.28, 1.6, 2.0])
    expect(student.returns_to_go(np.array([1, 0, 2]), 0.0), [1.0, 0.0, 2.0])


@exercise("endless_return")
def test_endless_return(student):
    """The cycle starts when the prefix ends, and never stops."""
    expect(student.endless_return(np.array([1.0, 2.0]), np.array([6.0, 12.0]), 0.5), 6.0)


@exercise("endless_return")
def test_patient_agent(student):
    """The return is exact with no prefix and with gamma nearly 1."""
    expect(student.endless_return(np.array([]), np.array([2]), 0.999), 2000.0)


@exercise("rank_policies")
def test_the_book_ranking(student):
    """With the book's rewards, going round the forbidden cell is best."""
    expect(student.rank_policies(-1, 1, 0.9), ([9.0, 8.0, 8.5], [0, 2, 1]))


@exercise("rank_policies")
def test_a_forbidden_cell_that_pays(student):
    """If the forbidden cell pays, the ranking turns round."""
    expect(student.rank_policies(12, 1, 0.75), ([3.0, 15.0, 9.0], [1, 2, 0]))


@exercise("cycle_values")
def test_cycle_values(student):
    """Each state is worth its reward plus gamma times the value of the next."""
    expect(student.cycle_values(np.array([7.0, 0.0, 0.0]), 0.5), [8.0, 2.0, 4.0], rtol=5e-6)


@exercise("cycle_values")
def test_rings_of_integers(student):
    """Integer rewards can have fractional values, and gamma can be nearly 1."""
    expect(student.cycle_values(np.array([1, 0]), 0.6), [1.5625, 0.9375], rtol=5e-6)
    expect(student.cycle_values(np.array([-2]), 0.99), [-200.0], rtol=5e-6)


@exercise("total_expectation")
def test_total_expectation(student):
    """The mean of the conditional means, each weighted by its chance, is E[X]."""
    answer = student.total_expectation(np.array([[0.3, 0.1], [0.15, 0.45]]), np.array([-4.0, 8.0]))
    expect(answer, ([0.4, 0.6], [-1.0, 5.0], 2.6))


@exercise("total_expectation")
def test_a_wide_table(student):
    """X can take more values than Y."""
    joint = np.array([[0.1, 0.1, 0.0], [0.2, 0.2, 0.4]])
    expect(student.total_expectation(joint, np.array([1, 2, 4])), ([0.2, 0.8], [1.5, 2.75], 2.5))


@exercise("return_distribution")
def test_a_random_policy(student):
    """A path branches at every action that the policy may take."""
    distribution = student.return_distribution(*COIN, 0.5, 0, 2)
    expect_distribution(distribution, {0.0: 0.5625, 2.0: 0.1875, 4.0: 0.1875, 6.0: 0.0625})


@exercise("return_distribution")
def test_a_random_environment(student):
    """A path branches at every move, and paths with the same return add up their chances."""
    expect_distribution(student.return_distribution(*SLIPPERY, 0.5, 0, 2), {3.0: 0.75, 0.0: 0.25})


@exercise("return_distribution")
def test_a_rare_return_close_to_another(student):
    """A return keeps its own entry, even if it is very unlikely and close to another."""
    model = np.ones((1, 2, 1)), np.array([[1.0, 1.00002]]), np.array([[0.9999, 0.0001]])
    distribution = student.return_distribution(*model, 0.5, 0, 1)
    expect_distribution(distribution, {1.0: 0.9999, 1.00002: 0.0001})


@exercise("return_moments")
def test_return_moments(student):
    """Chance in the policy, or in the environment, spreads the return round the value."""
    expect(student.return_moments(*COIN, 0.5, 0, 2), (1.5, 3.75))
    expect(student.return_moments(*SLIPPERY, 0.5, 0, 2), (2.25, 1.6875))


@exercise("return_moments")
def test_nothing_left_to_chance(student):
    """With no chance in either, the value is the return and the variance is 0."""
    expect(student.return_moments(*SEESAW, 0.5, 1, 3), (-4.0, 0.0))


@exercise("estimate_value")
def test_estimate_value(student):
    """The estimate is the mean return, and its error is the sample deviation over sqrt(N)."""
    expect(student.estimate_value(np.array([[1.0, 2.0], [4.0, 8.0]]), 0.5), (5.0, 3.0))


@exercise("estimate_value")
def test_four_episodes(student):
    """Each row is an episode, however many there are."""
    expect(student.estimate_value(np.array([[1, 0], [0, 4], [2, -4], [1, 8]]), 0.25), (1.5, 0.5))


@exercise("values_by_arrival")
def test_values_by_arrival(student):
    """Each entry averages the returns that follow the visits at its own time."""
    expect(student.values_by_arrival(STATES, REWARDS, 0.5, 0, 2), [3.0, 1.75])


@exercise("values_by_arrival")
def test_a_horizon_of_one(student):
    """With a horizon of one step, there is an entry for every time."""
    expect(student.values_by_arrival(STATES, REWARDS, 0.5, 1, 1), [8.0, 4.0, 6.0])
