"""Hidden checks of problem set 4."""

import numpy as np
import pytest
from control_cases import (
    corridor,
    episode,
    islands,
    now_or_later,
    offers,
    random_policy,
    small_gain_first,
    sparse,
    with_dominated_action,
)
from gridworld import GRID_2X2, grid_world
from mdps import mdp, rewards
from optimal import PRECISION, as_policy, expect_greedy, marks, planted

from grader.checks import exercise, expect, number, numbers, parts
from grader.checks.show import show

pytestmark = pytest.mark.copy_arguments

HUGE = 1e12
"""Negative numbers of this size are below any finite stand-in for minus infinity in common use."""


def with_policy(rng, problem):
    P, R, gamma = problem
    return P, R, random_policy(rng, *R.shape), gamma


def with_values(rng, problem, kind="mixed", scale=1):
    P, R, gamma = problem
    return P, R * scale, rewards(rng, len(R), kind=kind) * scale, gamma


@exercise("evaluate_policy")
def test_values_of_stochastic_policies(agree, rng):
    """The values solve v = r_pi + gamma P_pi v for a policy that mixes its actions."""
    problems = [mdp(rng, 2, 2, 0.5), mdp(rng, 3, 2, 0.8, "negative"), mdp(rng, 1, 3, 0.99)]
    agree([with_policy(rng, problem) for problem in problems], **PRECISION)


@exercise("evaluate_policy")
def test_values_with_integer_inputs(agree, rng):
    """Integer rewards and policies give the right values, also when gamma is 0."""
    P, R, gamma = mdp(rng, 4, 3, 0.7, "integer")
    chosen = np.eye(3, dtype=int)[rng.permutation(4) % 3]
    agree([(P, R, chosen, gamma), with_policy(rng, mdp(rng, 2, 3, 0))], **PRECISION)


@exercise("compare_policies")
def test_one_policy_dominates(agree, rng):
    """A policy that is ahead somewhere and behind nowhere is better, even if some values tie."""
    v = rewards(rng, 2)
    agree([(v + [0, 2], v, 0.01), (v - [3, 0], v, 0.01), (v + [4, -1], v, 0.01)])


@exercise("compare_policies")
def test_crossing_values_are_incomparable(agree, rng):
    """Policies that are each ahead somewhere cannot be ranked, whatever their totals."""
    v = rewards(rng, 3, kind="negative")
    agree([(v + [-9, 0, 1], v, 0.5), (v - 1, v, 0.5), (v + [0, 0, 1e-5], v, 1e-6)])


@exercise("compare_policies")
def test_differences_within_the_tolerance(agree, rng):
    """A difference of at most `tol` puts neither policy ahead."""
    v = rewards(rng, 3, kind="large")
    agree([(v + [0.25, -0.25, 0], v, 0.25), (v + [-0.125, 1, 1], v, 0.25)])


@exercise("greedy_gap")
def test_gap_of_mixed_policies(agree, rng):
    """The gap is the best action value minus the policy's average, state by state."""
    agree([(rewards(rng, *shape), random_policy(rng, *shape)) for shape in [(2, 2), (4, 3)]])


@exercise("greedy_gap")
def test_gap_with_negative_and_integer_values(agree, rng):
    """The gap is right when every action value is negative, or an integer."""
    q, whole = rewards(rng, 2, 3, kind="negative"), rewards(rng, 5, 4, kind="integer")
    agree([(q, random_policy(rng, 2, 3)), (whole, random_policy(rng, 5, 4))])


def expect_greedy_policies(student, tables):
    for q in tables:
        expect_greedy(student.greedy_policy(q), q, slack=1e-9)


@exercise("greedy_policy")
def test_greedy_picks_the_largest(student, rng):
    """Each state takes its own best action, even if its lead is small."""
    q = rewards(rng, 2, 3, kind="positive")
    close = 1 + 1e-4 * rewards(rng, 3, 3)
    expect_greedy_policies(student, [q, rewards(rng, 12, 4), close, rewards(rng, 2, 1)])


@exercise("greedy_policy")
def test_greedy_with_negative_values(student, rng):
    """The best action is found when all action values are negative, even hugely so."""
    q = rewards(rng, 1, 3, kind="negative")
    both = np.concatenate([q, q[:, ::-1], np.roll(q, 1)])
    expect_greedy_policies(student, [both, np.concatenate([both, both * HUGE])])


@exercise("greedy_policy")
def test_greedy_with_ties(student, rng):
    """Where actions tie, the probabilities still sum to 1 and go only to the best."""
    tables = [rewards(rng, S, 1, kind="integer") + marks(rng, S, 4, 3) for S in (2, 9)]
    expect_greedy_policies(student, [tables[0] * 1.0, tables[1]])


def expect_improvements(student, solution, cases):
    for P, R, policy, gamma in cases:
        v = solution.evaluate_policy(P, R, policy, gamma)
        got = student.improve_policy(P, R, policy, gamma)
        expect_greedy(got, R + gamma * P @ v, slack=1e-5, what="the new policy")


@exercise("improve_policy")
def test_improvement_is_greedy(student, solution, rng):
    """The new policy is greedy for the action values of the old one."""
    problems = [mdp(rng, 2, 2, 0.5), sparse(rng, 24, 4, 0.2), sparse(rng, 12, 3, 0.8, "negative")]
    expect_improvements(student, solution, [with_policy(rng, problem) for problem in problems])


@exercise("improve_policy")
def test_improvement_is_one_step(student, solution, rng):
    """One step of improvement looks one move ahead, and no further."""
    P, R, gamma = corridor(rng, 4)
    waiting = (P, R, np.eye(2, dtype=int)[[0, 0, 0, 0]], gamma)
    expect_improvements(student, solution, [waiting, with_policy(rng, sparse(rng, 24, 5, 0.3))])


@exercise("optimality_backup")
def test_backup_of_small_mdps(agree, rng):
    """f(v) is the best of R + gamma P v in each state."""
    problems = [mdp(rng, 2, 2, 0.5, "positive"), mdp(rng, 3, 2, 0.8), mdp(rng, 6, 3, 0.99)]
    agree([with_values(rng, problem) for problem in problems])


@exercise("optimality_backup")
def test_backup_with_negative_rewards(agree, rng):
    """The backup is right when every action value is negative, even hugely so."""
    small, large = mdp(rng, 2, 3, 0.6, "negative"), mdp(rng, 3, 3, 0.7, "negative")
    agree([with_values(rng, small, "negative"), with_values(rng, large, "negative", HUGE)])


@exercise("optimality_backup")
def test_backup_with_unusual_inputs(agree, rng):
    """Integer inputs, a single state, gamma = 0 and a target that goes on paying all work."""
    whole = with_values(rng, mdp(rng, 4, 2, 0.75, "integer"), "integer")
    others = [islands(rewards(rng, 1, 3), 0.3), mdp(rng, 2, 1, 0)]
    grid = with_values(rng, (*grid_world(GRID_2X2), 0.8), "positive")
    agree([whole, grid, *(with_values(rng, problem) for problem in others)])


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
def test_bounds_use_the_two_greedy_policies(agree, rng):
    """The lower bound follows the greedy policy of v2, and the upper bound that of v1."""
    agree([sandwich_case(rng, 2, 2, 0.5, "mixed"), sandwich_case(rng, 20, 4, 0.2, "integer")])


@exercise("sandwich_bounds")
def test_bounds_with_negative_values(agree, rng):
    """The bounds are right when the values are negative."""
    agree([sandwich_case(rng, 12, 3, 0.8, "negative")])


def expect_solved(got, v_star, problem, error):
    """`got` is (v, policy), with v within `error` of v* and a policy greedy for such a v."""
    P, R, gamma = problem
    v, policy = parts(got, 2)
    v = numbers(v, v_star.shape, what="the value vector")
    # The relative part allows for rounding, here and in v* itself.
    errors = abs(v - v_star) - 1e-13 * abs(v_star).max() / (1 - gamma)
    state = errors.argmax()
    assert errors[state] <= error, (
        f"The optimal values are {show(v_star)}. In state {state} the result is off by "
        f"{errors[state]:.3g}, and at most {error:.3g} is allowed."
    )
    expect_greedy(policy, R + gamma * P @ v_star, slack=2 * error + 1e-9)


def expect_value_iteration(student, solution, cases):
    for (P, R, gamma), tol in cases:
        v_star, _ = solution.policy_iteration(P, R, gamma)
        got = student.value_iteration(P, R, gamma, tol)
        # Returning the last iterate but one, or sweeping in place, also meets this bound.
        expect_solved(got, v_star, (P, R, gamma), tol / (1 - gamma))


@exercise("value_iteration", weight=2)
def test_value_iteration_finds_the_optimum(student, solution, rng):
    """Value iteration returns v* and an optimal policy."""
    grid = (*grid_world(GRID_2X2, forbidden=-rng.integers(1, 9)), 0.5)
    problems = [episode(rng, 0.5), sparse(rng, 9, 3, 0.6), grid, mdp(rng, 2, 3, 0, "integer")]
    problems.append(offers(rng))
    expect_value_iteration(student, solution, [(problem, 1e-6) for problem in problems])


@exercise("value_iteration")
def test_value_iteration_when_values_fall(student, solution, rng):
    """With negative rewards the values fall, and the sweeps go on until all have settled."""
    P, R, gamma = mdp(rng, 3, 3, 0.4, "negative")
    uneven = rewards(rng, 4, 2, kind="negative") * [[1e-3], [1e-3], [1e-3], [1]]
    rising = rewards(rng, 2, 2, kind="positive") * [[-1e-3], [1]]
    cases = [(islands(uneven, 0.75), 1e-5), (islands(rising, 0.5), 1e-6)]
    expect_value_iteration(student, solution, [*cases, ((P, R * HUGE, gamma), 100.0)])


@exercise("value_iteration")
def test_value_iteration_meets_its_tolerance(student, solution, rng):
    """The result is as close as `tol` promises, even if that takes over a thousand sweeps."""
    whole, slow = mdp(rng, 3, 2, 0.3, "integer"), mdp(rng, 2, 2, 0.99, "positive")
    # A little over 1000 sweeps: the change in a sweep starts near the mean reward.
    mean_reward = 0.01 * solution.policy_iteration(*slow)[0].min()
    tol = float(f"{3e-5 * mean_reward:.2g}")
    mixed = islands(rewards(rng, 2, 2, kind="positive") * [[0.01], [-1]], 0.5)
    tiny = whole._replace(R=1e-6 * whole.R)
    cases = [(tiny, 1e-13), (mixed, 1e-4), (whole, 1e-3), (slow, tol)]
    expect_value_iteration(student, solution, cases)


def expect_policy_iteration(student, solution, problems):
    for P, R, gamma in problems:
        v_star, _ = solution.policy_iteration(P, R, gamma)
        error = 1e-6 * max(1, abs(v_star).max())
        expect_solved(student.policy_iteration(P, R, gamma), v_star, (P, R, gamma), error)


@exercise("policy_iteration")
def test_policy_iteration_finds_the_optimum(student, solution, rng):
    """Policy iteration returns v* and an optimal policy."""
    problems = [mdp(rng, 2, 2, 0.5), sparse(rng, 10, 3, 0.7), mdp(rng, 2, 3, 0.99, "integer")]
    expect_policy_iteration(student, solution, [*problems, offers(rng)])


@exercise("policy_iteration")
def test_policy_iteration_with_negative_rewards(student, solution, rng):
    """The optimum is found when all rewards are negative, even hugely so, and when gamma is 0."""
    # The huge values are exact in binary, so that rounding defeats no absolute stopping test.
    huge = islands(HUGE * rewards(rng, 8, 4, kind="negative"), 0.5)
    problems = [sparse(rng, 8, 4, 0.6, "negative"), huge, mdp(rng, 1, 3, 0)]
    expect_policy_iteration(student, solution, problems)


@exercise("policy_iteration")
def test_policy_iteration_goes_on_to_the_end(student, solution, rng):
    """The rounds go on until nothing improves, even if one improves a single state a little."""
    problems = [
        corridor(rng, 4),
        *map(with_dominated_action, [corridor(rng, 13), small_gain_first(rng)]),
    ]
    expect_policy_iteration(student, solution, problems)


@exercise("policy_iteration")
def test_policy_iteration_ends_with_ties(student, solution, rng):
    """The loop ends when several actions are equally good."""
    # With so many copies, a loop that waits for a random tie-break to repeat never gets lucky.
    problems = [corridor(rng, 2, copies=2), corridor(rng, 8, copies=16)]
    expect_policy_iteration(student, solution, problems)


def with_action_values(rng, problem, kind):
    P, R, gamma = problem
    return P, R, rewards(rng, *R.shape, kind=kind), gamma


@exercise("q_optimality_backup")
def test_q_backup_of_small_mdps(agree, rng):
    """F(q) averages, over next states, the best action value in each."""
    problems = [mdp(rng, 2, 2, 0.5), mdp(rng, 5, 3, 0.8), mdp(rng, 1, 2, 0)]
    agree([with_action_values(rng, problem, "mixed") for problem in problems])


@exercise("q_optimality_backup")
def test_q_backup_with_negative_and_integer_values(agree, rng):
    """F(q) is right when the action values are all negative, or integers."""
    negative = with_action_values(rng, mdp(rng, 4, 4, 0.99), "negative")
    agree([negative, with_action_values(rng, mdp(rng, 3, 4, 0.75, "integer"), "integer")])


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
    settings = ((2, 3, 2), 0.5, {}), ((14, 4, 3), 0.7, {})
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
    expect_full_support(student, rng, ((2, 3, 2), 0.5, {}), ((14, 5, 4), 0.6, {}))


@exercise("stochastic_optimal_policy")
def test_policy_shuns_nearly_optimal_actions(student, rng):
    """An action that is only a little worse than the best gets no share."""
    expect_full_support(student, rng, ((4, 4, 3), 0.8, {"gap": 2e-3, "kind": "negative"}))
