"""The hidden checks of ps1."""

from collections import Counter

import numpy as np
import pytest
from mdps import CHOICES, GAMMA, LARGE, MOVES, NUMBERS, SHAPE, Draw, distributions, rewards

from grader.checks import Trait, exercise, expect, number, vary
from grader.checks.show import describe

pytestmark = pytest.mark.copy_arguments

FEW = {"there are 3 rewards": 3, "there are 4 rewards": 4}
ODD = {"there is exactly one reward": 1, "there are 150 rewards": 150}
PROCESS = {"shape": SHAPE, "moves": MOVES, "choices": CHOICES, **NUMBERS}
HORIZON = Trait([2, 3], extreme=[1])


def process(rng, horizon, **traits):
    draw = Draw(rng, **traits)
    return draw.P(), draw.R(), draw.policy(), draw.gamma, horizon % draw.shape[0], horizon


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
@vary(
    steps=Trait(FEW, extreme=ODD | {"there are no rewards": 0}),
    repeat={"no reward repeats": False, "two rewards are equal": True},
    gamma=GAMMA,
    **LARGE,
)
def test_return(agree, rng, steps, repeat, gamma, **traits):
    """The first reward counts in full, and each later one gamma times less."""
    paid = Draw(rng, **traits).numbers(steps)
    if repeat and steps:
        paid[-1] = max(paid[:2], key=abs)
    # A long episode needs a discount under which its end still counts.
    agree([(paid, gamma if steps < 100 else 0.99)])


@exercise("returns_to_go")
@vary(steps=Trait(FEW, extreme=ODD), gamma=GAMMA, **LARGE)
def test_returns_to_go(agree, rng, steps, gamma, **traits):
    """Each return is the next reward plus gamma times the next return."""
    agree([(Draw(rng, **traits).numbers(steps), gamma)])


@exercise("endless_return")
@vary(
    prefix=Trait(
        {"the prefix has one reward": 1, "the prefix has 3 rewards": 3},
        extreme={"the prefix is empty": 0},
    ),
    cycle=Trait(
        {"the cycle has 2 rewards": 2, "the cycle has 4 rewards": 4},
        extreme={"the cycle has one reward": 1},
    ),
    gamma=Trait([0.5, 0.8], extreme=[0.0, 0.9999]),
    **NUMBERS,
)
def test_prefix_then_cycle(agree, rng, prefix, cycle, gamma, **traits):
    """The cycle starts when the prefix ends, and never stops."""
    draw = Draw(rng, **traits)
    agree([(draw.numbers(prefix), draw.numbers(cycle), gamma)])


@exercise("rank_policies")
@vary(
    cell={"the forbidden cell costs something": -1, "the forbidden cell pays": 2.5},
    target={"the target pays": 1, "the target costs something": -0.5},
    gamma=GAMMA,
)
def test_ranking(agree, rng, cell, target, gamma):
    """The three returns are right, and the ranking follows them."""
    first, second = rng.integers(2, 10, size=2).tolist()
    agree([(cell * first, target * second, gamma)])


@exercise("cycle_values")
@vary(steps=Trait(FEW, extreme={"the ring has one state": 1}), gamma=GAMMA, **NUMBERS)
def test_values_of_rings(agree, rng, steps, gamma, **traits):
    """Each state is worth its reward plus gamma times the value of the next."""
    # The docstring asks for six digits, which leaves room for an answer found by iteration.
    agree([(Draw(rng, **traits).numbers(steps), gamma)], rtol=5e-6, atol=5e-6)


@exercise("total_expectation")
@vary(
    shape=Trait(
        {"the table is 2 by 2": (2, 2), "the table is 2 by 3": (2, 3)},
        extreme={"Y has one value": (1, 2), "X has one value": (3, 1)},
    ),
    **LARGE,
)
def test_total_expectation(agree, rng, shape, **traits):
    """The mean of the conditional means, each weighted by its chance, is E[X]."""
    joint = distributions(rng, shape[0])[:, None] * distributions(rng, *shape)
    agree([(joint, Draw(rng, **traits).numbers(shape[1]))])


@exercise("return_distribution")
@vary(horizon=HORIZON, gamma=Trait([0.5, 0.75], extreme=[0.0]), **PROCESS)
def test_every_path_counts(same_distribution, rng, **traits):
    """Each path's return has the product of the chances of its steps."""
    same_distribution(*process(rng, **traits))


@exercise("return_distribution")
def test_equal_returns_add_up(same_distribution, rng):
    """Equal returns add up their chances, close ones do not, and very rare ones count."""
    # At gamma = 1/2 the rewards (1, 3) and (2, 1) have the same return.
    R = np.array([[1, 2, 3]]) * rng.integers(2, 10)
    same_distribution(np.ones((1, 3, 1)), R, distributions(rng, 1, 3), 0.5, 0, 2)
    close = rng.integers(1, 10) + np.array([[0.1234, 0.1234003]])
    same_distribution(np.ones((1, 2, 1)), close, distributions(rng, 1, 2), 0.5, 0, 1)
    rare = np.array([[[0.99999, 0.00001]], [[0, 1]]])
    same_distribution(rare, rewards(rng, 2, 1), np.ones((2, 1)), 0.5, 0, 2)


@exercise("return_moments")
@vary(horizon=HORIZON, gamma=GAMMA, **PROCESS)
def test_moments(agree, rng, **traits):
    """The mean and the variance weight each return by its chance."""
    agree([process(rng, **traits)])


@exercise("estimate_value")
@vary(
    size=Trait(
        {"there are 2 episodes of 2 steps": (2, 2), "there are 4 episodes of 3 steps": (4, 3)},
        extreme={"episodes have one step": (3, 1)},
    ),
    gamma=GAMMA,
    **LARGE,
)
def test_estimate(agree, rng, size, gamma, **traits):
    """The estimate is the mean return, and its error is the sample deviation over sqrt(N)."""
    agree([(Draw(rng, **traits).numbers(*size), gamma)])


@exercise("values_by_arrival")
@vary(
    size={"there are 3 episodes of 3 steps": (3, 3), "there are 5 episodes of 4 steps": (5, 4)},
    horizon=Trait([2], extreme=[1, 3]),
    s=[0, 1],
    gamma=GAMMA,
    **NUMBERS,
)
def test_returns_start_at_the_visit(agree, rng, size, horizon, s, gamma, **traits):
    """Each entry averages the returns that follow the visits at its own time."""
    # At every time, some episodes are in `s` and some are not.
    states = rng.integers(3, size=size)
    states[:3] = np.array([[s], [s], [s + 1]])
    agree([(rng.permuted(states, axis=0), Draw(rng, **traits).numbers(*size), gamma, s, horizon)])
