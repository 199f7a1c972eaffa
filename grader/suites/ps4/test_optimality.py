"""Hidden checks of problem set 4."""

import numpy as np
import pytest
from control_cases import (
    corridor,
    episode,
    income_or_lump_sum,
    islands,
    now_or_later,
    offers,
    small_gain_first,
    sparse,
    with_dominated_action,
)
from gridworld import GRID_2X2, grid_world
from mdps import (
    CHOICES,
    GAMMA,
    MOVES,
    NUMBERS,
    SCALE,
    SHAPE,
    SIGNS,
    WHOLE,
    Draw,
    distributions,
    mdp,
    rewards,
)
from optimal import PRECISION, as_policy, expect_greedy, marks, planted

from grader.checks import Trait, exercise, expect, number, numbers, parts, vary
from grader.checks.show import show

pytestmark = pytest.mark.copy_arguments

HUGE = 1e12
"""Negative numbers of this size are below any finite stand-in for minus infinity in common use."""
SIZE = Trait({"the numbers are small": 1}, extreme={"the numbers are below -1e12": HUGE})
MODEL = {"shape": SHAPE, "moves": MOVES, **NUMBERS}
QUICK = Trait([0.5, 0.3], extreme=[0.0])


def sized(array, size):
    return array if size == 1 else -size * (abs(array) + 1)


@exercise("evaluate_policy")
@vary(shape=SHAPE, gamma=GAMMA, choices=CHOICES, whole=WHOLE)
def test_values_of_policies(agree, rng, **traits):
    """The values solve v = r_pi + gamma P_pi v."""
    draw = Draw(rng, **traits)
    agree([(draw.P(), draw.R(), draw.policy(), draw.gamma)], **PRECISION)


@exercise("compare_policies")
@vary(
    lead=Trait(
        {
            "the first policy is ahead, and level elsewhere": ([0, 2, 0], 0.01),
            "the second policy is ahead, and level elsewhere": ([-3, 0, 0], 0.01),
            "each policy is ahead somewhere": ([-9, 0, 1], 0.5),
            "the second policy is ahead everywhere": ([-1, -1, -1], 0.5),
        },
        extreme={
            "a lead is tiny, but above tol": ([0, 0, 1e-5], 1e-6),
            "the leads are exactly tol": ([0.25, -0.25, 0], 0.25),
            "one policy's only lead is below tol": ([-0.125, 1, 1], 0.25),
        },
    )
)
def test_comparisons(agree, rng, lead):
    """A policy is better if it is ahead by more than `tol` somewhere, and behind nowhere."""
    v = 100 * rewards(rng, 3)
    agree([(v + lead[0], v, lead[1])])


@exercise("greedy_gap")
@vary(shape=SHAPE, kind=SIGNS, whole=WHOLE)
def test_gaps(agree, rng, **traits):
    """The gap is the best action value minus the policy's average, state by state."""
    draw = Draw(rng, **traits)
    agree([(draw.R(), draw.policy())])


@exercise("greedy_policy")
@vary(
    shape=Trait({"there are 3 actions": (3, 3)}, extreme={"there is one action": (2, 1)}),
    lead={"the best action leads by far": 1, "the best action leads by little": 1e-4},
    ties={"no actions tie": 1, "actions tie": 2},
    level={"the values are positive": 4, "all the values are negative": -4},
    whole=WHOLE,
    size=SIZE,
)
def test_greedy_picks_the_largest(student, rng, shape, lead, ties, level, whole, size):
    """The probabilities of each state sum to 1, and go only to its best actions."""
    # Each action is the best in one state.
    ranks = np.minimum((rng.permutation(shape[0])[:, None] + np.arange(shape[1])) % 3, 3 - ties)
    q = sized(level + lead * ranks + rng.integers(2, size=(shape[0], 1)), size)
    q = np.rint(q / lead).astype(int) if whole else q / 2
    expect_greedy(student.greedy_policy(q), q, slack=1e-9)


@exercise("improve_policy")
@vary(
    problem={
        "there are 2 states": lambda rng: mdp(rng, 2, 2, 0.5),
        "the future counts for little": lambda rng: sparse(rng, 20, 4, 0.2),
        "all the rewards are negative": lambda rng: sparse(rng, 8, 3, 0.8, "negative"),
        "there is one state": lambda rng: mdp(rng, 1, 3, 0.0),
    }
)
def test_improvement_is_greedy(improves, rng, problem):
    """The new policy is greedy for the action values of the old one."""
    P, R, gamma = problem(rng)
    improves(P, R, distributions(rng, *R.shape), gamma)


@exercise("improve_policy")
def test_improvement_is_one_step(improves, rng):
    """One step of improvement looks one move ahead, and no further."""
    P, R, gamma = corridor(rng, 4)
    improves(P, R, np.eye(2, dtype=int)[[0, 0, 0, 0]], gamma)
    P, R, gamma = sparse(rng, 20, 5, 0.3)
    improves(P, R, distributions(rng, *R.shape), gamma)


@pytest.fixture
def improves(student, solution):
    def judge(P, R, policy, gamma):
        q = R + gamma * P @ solution.evaluate_policy(P, R, policy, gamma)
        expect_greedy(student.improve_policy(P, R, policy, gamma), q, 1e-5, "the new policy")

    return judge


@exercise("optimality_backup")
@vary(gamma=GAMMA, size=SIZE, **MODEL)
def test_backup(agree, rng, size, **traits):
    """f(v) is the best of R + gamma P v in each state."""
    draw = Draw(rng, **traits)
    agree([(draw.P(), sized(draw.R(), size), sized(draw.v(), size), draw.gamma)])


def sandwich_case(rng, states, actions, gamma, kind):
    """v1 and v2 favour different actions, with no ties, so that the two bounds differ."""
    while True:
        P, R, _ = sparse(rng, states, actions, 0) if states > 3 else mdp(rng, states, actions, 0)
        v1, v2 = 10 * rewards(rng, 2, states, kind=kind)
        q = np.array([R + gamma * P @ v1, R + gamma * P @ v2])
        lower, upper = (P @ (v1 - v2))[np.arange(states), q.argmax(axis=2)]
        if np.diff(np.sort(q)).min() > 1e-6 and abs(upper - lower).max() > 0.1:
            return P, R, v1, v2, gamma


@exercise("sandwich_bounds")
@vary(
    shape={"there are 2 states": (2, 2), "there are 12 states": (12, 4)},
    gamma=[0.5, 0.2],
    kind=SIGNS,
)
def test_bounds_use_the_two_greedy_policies(agree, rng, shape, gamma, kind):
    """The lower bound follows the greedy policy of v2, and the upper bound that of v1."""
    agree([sandwich_case(rng, *shape, gamma, kind)])


@pytest.fixture
def solves(student, solution):
    """Judge `(v, policy)`: of value iteration if there is a `tol`, or else of policy iteration."""

    def judge(problem, tol=None, values=True):
        P, R, gamma = problem
        v_star, _ = solution.policy_iteration(P, R, gamma)
        if tol:
            # Returning the last iterate but one, or sweeping in place, also meets this bound.
            got, error = student.value_iteration(P, R, gamma, tol), tol / (1 - gamma)
        else:
            got, error = student.policy_iteration(P, R, gamma), 1e-6 * max(1, abs(v_star).max())
        v, policy = parts(got, 2)
        v = numbers(v, v_star.shape, what="the value vector")
        # The relative part allows for rounding, here and in v* itself.
        errors = abs(v - v_star) - 1e-13 * abs(v_star).max() / (1 - gamma)
        state = errors.argmax()
        assert errors[state] <= error or not values, (
            f"The optimal values are {show(v_star)}. In state {state} the result is off by "
            f"{errors[state]:.3g}, and at most {error:.3g} is allowed."
        )
        expect_greedy(policy, R + gamma * P @ v_star, slack=2 * error + 1e-9)

    return judge


@exercise("value_iteration")
@vary(gamma=QUICK, scale=SCALE, size=SIZE, **MODEL)
def test_value_iteration_finds_the_optimum(solves, rng, scale, size, **traits):
    """Value iteration returns v*, as closely as `tol` promises, and an optimal policy."""
    draw = Draw(rng, **traits)
    solves((draw.P(), sized(scale[0] * draw.R(), size), draw.gamma), scale[1] * size**0.5)


@exercise("value_iteration")
@vary(
    problem={
        "the episode ends": lambda rng: episode(rng, 0.5),
        "a target goes on paying": lambda rng: (*grid_world(GRID_2X2, -rng.integers(1, 9)), 0.5),
        "waiting pays in only one state": offers,
        "one value falls far more than the others": lambda rng: islands(
            rewards(rng, 4, 2, kind="negative") * [[1e-3], [1e-3], [1e-3], [1]], 0.6
        ),
        "one value falls while another rises a little": lambda rng: islands(
            rewards(rng, 2, 2, kind="positive") * [[0.01], [-1]], 0.5
        ),
        "one value rises while another falls a little": lambda rng: islands(
            rewards(rng, 2, 2, kind="positive") * [[-1e-3], [1]], 0.5
        ),
    }
)
def test_value_iteration_settles_every_state(solves, rng, problem):
    """The sweeps go on until every value has settled, and the policy looks ahead."""
    solves(problem(rng), 1e-4)


@exercise("value_iteration")
def test_value_iteration_takes_its_time(solves, solution, rng):
    """The result is as close as `tol` promises, even if that takes over a thousand sweeps."""
    slow = mdp(rng, 2, 2, 0.99, "positive")
    # A little over 1000 sweeps: the change in a sweep starts near the mean reward.
    mean_reward = 0.01 * solution.policy_iteration(*slow)[0].min()
    solves(slow, float(f"{3e-5 * mean_reward:.2g}"))


@exercise("policy_iteration")
@vary(gamma=Trait([0.5, 0.7], extreme=[0.0, 0.99]), size=SIZE, shape=SHAPE, kind=SIGNS, whole=WHOLE)
def test_policy_iteration_finds_the_optimum(solves, rng, size, **traits):
    """Policy iteration returns v* and an optimal policy."""
    draw = Draw(rng, **traits)
    # The huge values are exact in binary, so that rounding defeats no absolute stopping test.
    solves(draw.mdp() if size == 1 else islands(sized(rewards(rng, 4, 4), size), 0.5))


@exercise("policy_iteration")
@vary(
    problem={
        "waiting pays in only one state": offers,
        "a prize is 3 moves away": lambda rng: corridor(rng, 4),
        "a small gain opens the way to a large one": lambda rng: with_dominated_action(
            small_gain_first(rng)
        ),
        "more than 20 rounds are needed": lambda rng: with_dominated_action(
            corridor(rng, 24, gamma=0.625)
        ),
    }
)
def test_policy_iteration_goes_on_to_the_end(solves, rng, problem):
    """The rounds go on until the policy is optimal, even if one round gains very little."""
    solves(problem(rng), values=False)


@exercise("policy_iteration")
@vary(
    problem={
        "an action has an exact copy": lambda rng: corridor(rng, 2, copies=2),
        # So many, that a loop which waits for a random tie-break to repeat never gets lucky.
        "an action has 15 exact copies": lambda rng: corridor(rng, 6, copies=16),
        "an income ties with a lump sum": income_or_lump_sum,
    }
)
def test_policy_iteration_ends_with_ties(solves, rng, problem):
    """The loop ends, with an optimal policy, when several actions are equally good."""
    solves(problem(rng), values=False)


@exercise("q_optimality_backup")
@vary(gamma=GAMMA, **MODEL)
def test_q_backup(agree, rng, **traits):
    """F(q) averages, over next states, the best action value in each."""
    draw = Draw(rng, **traits)
    agree([(draw.P(), draw.R(), draw.R(), draw.gamma)])


def expect_dominance(student, solution, problems):
    for problem in problems:
        expected, best = solution.dominance_table(*problem)
        table, index = parts(student.dominance_table(*problem), 2)
        table = numbers(table, expected.shape, what="the table")
        same = np.isclose(table[:, None], expected, **PRECISION).all(axis=2)
        lacking, stray = expected[same.any(axis=0).argmin()], table[same.any(axis=1).argmin()]
        assert same.any(axis=0).all(), f"The table lacks one policy's values, {show(lacking)}."
        assert same.any(axis=1).all(), f"No deterministic policy has the values {show(stray)}."
        index = number(index, what="`best`")
        assert index in range(len(table)), f"`best` is {index:g}, which is no row of the table."
        expect(table[int(index)], expected[best], what="the row that `best` names", **PRECISION)


@exercise("dominance_table")
def test_table_lists_every_policy(student, solution, rng):
    """The table has the values of every deterministic policy, and `best` names v*."""
    expect_dominance(student, solution, [mdp(rng, 2, 2, 0.5), mdp(rng, 2, 3, 0.8, "integer")])


@exercise("dominance_table")
def test_best_row_wins_in_every_state(student, solution, rng):
    """The best row is best in all states, also when values are negative and some states tie."""
    R = np.sort(rewards(rng, 3, 2, kind="negative"))
    R[2] = R[2, ::-1]
    expect_dominance(student, solution, [islands(R, 0.6)])


def tied_problems(rng, *settings):
    for (states, actions, most), gamma, options in settings:
        optimal = marks(rng, states, actions, most)
        yield planted(rng, optimal, gamma, **options), optimal


@exercise("optimal_actions")
def test_all_optimal_actions_are_marked(student, rng):
    """Every action that attains v* is marked, also where rounding splits the tie."""
    settings = ((2, 3, 2), 0.5, {}), ((10, 4, 3), 0.7, {})
    for problem, optimal in [*tied_problems(rng, *settings), now_or_later(rng)]:
        expect(student.optimal_actions(*problem), optimal)


@exercise("optimal_actions")
def test_nearly_optimal_actions_are_not_marked(student, rng):
    """An action that is a little worse than the best is not optimal, among large values too."""
    settings = ((5, 3, 2), 0.8, {"gap": 2e-3, "kind": "negative"}), ((1, 3, 2), 0, {})
    for (P, R, gamma), optimal in tied_problems(rng, *settings):
        # Every action also has an exact copy, which ties with it even for `==`.
        got = student.optimal_actions(np.tile(P, (1, 2, 1)), np.tile(R, 2), gamma)
        expect(got, np.tile(optimal, 2))
    optimal = marks(rng, 2, 3, 2)
    R = 1000 * rewards(rng, 2, 1) - ~optimal / 256
    expect(student.optimal_actions(*islands(R, 0.5)), optimal)


def expect_full_support(student, rng, *settings):
    for problem, optimal in tied_problems(rng, *settings):
        policy = as_policy(student.stochastic_optimal_policy(*problem), optimal.shape)
        state = np.where(optimal, policy < 0.01 - 1e-6, policy > 1e-9).any(axis=1).argmax()
        assert np.where(optimal, policy >= 0.01 - 1e-6, policy <= 1e-9).all(), (
            f"In state {state} the policy is {show(policy[state])}. It should use each of the "
            f"optimal actions there, {show(optimal[state].nonzero()[0])}, and no other."
        )


@exercise("stochastic_optimal_policy")
def test_policy_mixes_the_optimal_actions(student, rng):
    """The policy gives every optimal action a share, and the others nothing."""
    expect_full_support(student, rng, ((2, 3, 2), 0.5, {}), ((6, 5, 4), 0.6, {}))


@exercise("stochastic_optimal_policy")
def test_policy_shuns_nearly_optimal_actions(student, rng):
    """An action that is only a little worse than the best gets no share."""
    expect_full_support(student, rng, ((4, 4, 3), 0.8, {"gap": 2e-3, "kind": "negative"}))
