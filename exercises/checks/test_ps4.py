"""Public checks of problem set 4. The hidden ones make the same claims about other inputs."""

import numpy as np
import pytest
from gridworld import GRID_2X2, grid_policy, grid_world

from grader.checks import exercise, expect, number, numbers, parts

pytestmark = pytest.mark.copy_arguments

CLOSE = {"rtol": 1e-6, "atol": 1e-6}

# Two states and two actions. With gamma = 0.5, action 1 is best in state 0 though it pays less.
P = np.array([[[0.9, 0.1], [0.25, 0.75]], [[0.2, 0.8], [0.6, 0.4]]])
R = np.array([[2.0, 1.5], [11.25, 3.0]])
V_STAR, BEST = np.array([10.5, 20.5]), np.array([[0.0, 1.0], [1.0, 0.0]])

# Two states that no action leaves.
APART = np.array([[[1.0, 0.0], [1.0, 0.0]], [[0.0, 1.0], [0.0, 1.0]]])

# State 0 chooses between two states that no action leaves.
FORK = np.eye(3)[[[2, 1], [1, 1], [2, 2]]]

# Action a leads to state a. With gamma = 0.7, v* = [7, 3, 1] and the optimal actions are TIED.
JUMPS = np.array([np.eye(3)] * 3)
JUMP_R = np.array([[2.1, 4.9, 6.298], [-1.9, -0.1, 2.3], [-4.9, -1.1, 0.3]])
TIED = np.array([[True, True, False], [True, False, True], [False, True, True]])


def expect_support(policy, allowed):
    """The policy's rows are probabilities, and only the allowed actions get any."""
    policy = numbers(policy, allowed.shape, what="the policy")
    assert policy.min() >= 0, "The policy holds a negative probability."
    expect(policy.sum(axis=1), np.ones(len(policy)), what="the sums of the rows", **CLOSE)
    for state, row in enumerate(policy):
        assert row[~allowed[state]].sum() < 1e-9, (
            f"In state {state} the policy should take only actions from "
            f"{allowed[state].nonzero()[0].tolist()}."
        )
    return policy


def expect_solution(got, v_star, allowed, error=None):
    error = error or 1e-6 * max(1, np.abs(v_star).max())
    v, policy = parts(got, 2)
    expect(v, np.array(v_star, dtype=float), what="the values", rtol=1e-12, atol=error)
    expect_support(policy, np.array(allowed, dtype=bool))


@exercise("evaluate_policy")
def test_values_of_a_mixed_policy(student):
    """A policy that mixes its actions has the values that solve its Bellman equation."""
    policy = np.array([[0.8, 0.2], [0.75, 0.25]])
    expect(student.evaluate_policy(P, R, policy, 0.5), np.array([5.991013, 15.517157]), **CLOSE)


@exercise("evaluate_policy")
def test_values_on_the_grid(student):
    """The lesson's poor policy on the 2x2 grid is worth 8 in the first cell."""
    got = student.evaluate_policy(*grid_world(GRID_2X2), grid_policy(["RD", "RS"]), 0.9)
    expect(got, np.array([8.0, 10.0, 10.0, 10.0]), **CLOSE)


@exercise("compare_policies")
def test_better_and_worse(student):
    """Ahead in one state and level in the other is better; the reverse is worse."""
    expect(student.compare_policies(np.array([1.0, 5.0]), np.array([1.0, 4.0]), 0.01), "better")
    expect(student.compare_policies(np.array([-3.0, -2.0]), np.array([0.0, -1.0]), 0.01), "worse")


@exercise("compare_policies")
def test_incomparable_and_equal(student):
    """Values that cross cannot be ranked, and values within `tol` are equal."""
    v = np.array([1.0, 5.0])
    expect(student.compare_policies(v, np.array([2.0, 0.0]), 0.01), "incomparable")
    expect(student.compare_policies(v, np.array([1.5, 4.75]), 0.5), "equal")


@exercise("greedy_gap")
def test_gaps(student):
    """The gap is 0 for a greedy row, and positive for one that mixes in a worse action."""
    q = np.array([[2.0, 6.0, 0.0], [-4.0, -2.0, -8.0]])
    expect(student.greedy_gap(q, np.array([[0.25, 0.75, 0], [0, 1, 0]])), np.array([1.0, 0.0]))


@exercise("greedy_policy")
def test_greedy_actions(student):
    """Each state takes its best action, even if that is negative or hugely so."""
    q, best = np.array([[2.0, 6.0, 1.0], [-3.0, -1.0, -2.0], [5.0, 0.0, 4.0]]), np.eye(3)[[1, 1, 0]]
    expect_support(student.greedy_policy(q), best > 0)
    q = np.array([[-3e12, -2e12], [-3.0, -2.0]])
    expect_support(student.greedy_policy(q), np.array([[False, True], [False, True]]))


@exercise("greedy_policy")
def test_greedy_ties(student):
    """Tied actions may share the probability, or one may take it all."""
    expect_support(student.greedy_policy(np.array([[4, 4, 1], [2, 0, 2], [0, 3, 3]])), TIED)


@exercise("improve_policy")
def test_improvement_looks_ahead(student):
    """The step weighs each reward against the discounted value of where it leads."""
    policy = np.array([[1.0, 0.0], [1.0, 0.0]])
    expect_support(student.improve_policy(P, R, policy, 0.5), BEST > 0)
    expect_support(student.improve_policy(P, R - 20, policy, 0.5), BEST > 0)
    expect_support(student.improve_policy(P, R, policy, 0.05), policy > 0)


@exercise("improve_policy")
def test_improvement_discounts(student):
    """From a state worth 0 to one worth 20, a move is worth a cost of 9, but not of 12 or 19."""
    R = np.array([[0.0, -19.0, -99.0], [-99.0, 10.0, -99.0], [-99.0, -12.0, 0.0]])
    expect_support(student.improve_policy(JUMPS, R, np.eye(3), 0.5), np.eye(3) > 0)
    R[2, 1] = -9
    expect_support(student.improve_policy(JUMPS, R, np.eye(3), 0.5), np.eye(3)[[0, 1, 1]] > 0)


@exercise("improve_policy")
def test_improvement_is_a_single_step(student):
    """After one step from standing still, only the cell beside the target heads for it."""
    P, R = grid_world(["...T"])
    R[:, [1, 3]] -= 0.1
    got = student.improve_policy(P, R, grid_policy(["SSSS"]), 0.8)
    expect_support(got, grid_policy(["SSRS"]) > 0)


@exercise("optimality_backup")
def test_one_backup(student):
    """f(v) is the best of R + gamma P v in each state, also for integer `v`."""
    expect(student.optimality_backup(P, R, np.array([4.0, 8.0]), 0.5), np.array([5.0, 14.85]))
    expect(student.optimality_backup(P, R, np.array([16, 2]), 0.5), np.array([9.3, 13.65]))


@exercise("optimality_backup")
def test_backup_on_the_grid(student):
    """The second sweep of the lesson: the target goes on paying."""
    got = student.optimality_backup(*grid_world(GRID_2X2), np.array([0.0, 1, 1, 1]), 0.9)
    expect(got, np.array([0.9, 1.9, 1.9, 1.9]))


@exercise("optimality_backup")
def test_backup_of_negative_values(student):
    """The maximum of negative numbers is negative, however large they are."""
    expect(student.optimality_backup(P, -R, np.array([-4.0, -8.0]), 0.5), np.array([-4.2, -5.8]))
    expect(student.optimality_backup(P, -1e12 * R, np.zeros(2), 0.5), np.array([-1.5e12, -3e12]))


@exercise("sandwich_bounds")
def test_bounds(student):
    """The bounds follow the greedy policies of v2 and of v1."""
    got = student.sandwich_bounds(P, R, np.array([0.0, 8.0]), np.array([4.0, 0.0]), 0.5)
    expect(got, (np.array([-1.4, 2.8]), np.array([2.5, 2.8])))


@exercise("value_iteration")
def test_value_iteration_on_small_problems(student):
    """Value iteration finds v* and an optimal policy, also on the 2x2 grid."""
    expect_solution(student.value_iteration(P, R, 0.5, 1e-3), V_STAR, BEST, 2e-3)
    got = student.value_iteration(P, 1e-6 * R, 0.5, 1e-12)
    expect_solution(got, 1e-6 * V_STAR, BEST, 2e-12)
    got = student.value_iteration(*grid_world(GRID_2X2), 0.9, 1e-4)
    expect_solution(got, [9, 10, 10, 10], grid_policy(["DD", "RS"]), 1e-3)


@exercise("value_iteration")
def test_value_iteration_with_falling_values(student):
    """The sweeps go on until the last of the falling values has settled."""
    got = student.value_iteration(APART, np.array([[-2, -1], [-3000, -4000]]), 0.6, 1e-6)
    expect_solution(got, [-2.5, -7500], BEST, 2.5e-6)
    got = student.value_iteration(P, 1e12 * (R - 20), 0.5, 10.0)
    expect_solution(got, 1e12 * (V_STAR - 40), BEST, 20)


@exercise("value_iteration")
def test_value_iteration_with_a_long_horizon(student):
    """With gamma = 0.99, meeting the tolerance takes over a thousand sweeps."""
    got = student.value_iteration(APART, np.array([[0.2, 0.1], [-12.0, -11.0]]), 0.99, 1e-4)
    expect_solution(got, [20, -1100], BEST[::-1], 0.01)


@exercise("policy_iteration")
def test_policy_iteration_on_two_states(student):
    """Policy iteration finds v* and an optimal policy, also when all values are negative."""
    expect_solution(student.policy_iteration(P, R, 0.5), V_STAR, BEST)
    expect_solution(student.policy_iteration(P, R - 20, 0.5), V_STAR - 40, BEST)
    expect_solution(student.policy_iteration(P, R, 0), [2, 11.25], [[1, 0]] * 2)
    expect_solution(student.policy_iteration(APART, -1e12 * R, 0.5), [-3e12, -6e12], [[0, 1]] * 2)


@exercise("policy_iteration")
def test_policy_iteration_takes_several_rounds(student):
    """The first greedy step is not enough: the way to the target leads through forbidden cells."""
    got = student.policy_iteration(*grid_world(["T###."], forbidden=-8, target=64), 0.5)
    expect_solution(got, [128, 128, 56, 20, 2], grid_policy(["SLLLL"]))


@exercise("policy_iteration")
def test_policy_iteration_after_a_small_gain(student):
    """A round that gains only 0.005 opens the way to a larger gain."""
    P = np.eye(3)[[[2, 1], [2, 0], [2, 2]]]
    got = student.policy_iteration(P, np.array([[10, 9.915], [0.1, -8.9005], [0, 0]]), 0.9)
    expect_solution(got, [10.0239474, 0.1210526, 0], [[0, 1], [0, 1], [1, 1]])


@exercise("policy_iteration")
def test_policy_iteration_with_many_ties(student):
    """The loop takes several rounds, and ends although every action has seven twins."""
    P, R = grid_world(["T..........."], target=2048)
    got = student.policy_iteration(np.tile(P, (1, 8, 1)), np.tile(R, 8), 0.5)
    v_star = [4096, 4096, 2048, 1024, 512, 256, 128, 64, 32, 16, 8, 4]
    expect_solution(got, v_star, np.tile(grid_policy(["SLLLLLLLLLLL"]), 8))


@exercise("q_optimality_backup")
def test_one_backup_of_action_values(student):
    """F(q) uses the best action of each next state, also for negative and integer `q`."""
    got = student.q_optimality_backup(P, R, np.array([[4.0, 0.0], [2.0, 8.0]]), 0.5)
    expect(got, np.array([[4.2, 5.0], [14.85, 5.8]]))
    got = student.q_optimality_backup(P, R, np.array([[-4, -6], [-9, -8]]), 0.5)
    expect(got, np.array([[-0.2, -2.0], [7.65, 0.2]]))


@exercise("dominance_table")
def test_four_policies(student):
    """Two states with two actions have four policies, and one is best in both states."""
    table, best = parts(student.dominance_table(APART, np.array([[3, 4], [1, 2]]), 0.5), 2)
    table, best = numbers(table, (4, 2), what="the table"), number(best, what="`best`")
    rows = np.array(sorted(table.round(5).tolist()))
    expect(
        rows, np.array([[6.0, 2.0], [6.0, 4.0], [8.0, 2.0], [8.0, 4.0]]), what="the sorted table"
    )
    assert best in range(4), f"`best` is {best:g}, which is no row of the table."
    expect(table[int(best)], np.array([8.0, 4.0]), what="the row that `best` names", **CLOSE)


@exercise("optimal_actions")
def test_optimal_actions(student):
    """All tied actions are marked, and one that is 0.002 worse is not."""
    expect(student.optimal_actions(P, R, 0.05), np.array([[True, False], [True, False]]))
    expect(student.optimal_actions(JUMPS, JUMP_R, 0.7), TIED)
    expect(student.optimal_actions(APART, 4000 + BEST / 500, 0.5), BEST > 0)
    got = student.optimal_actions(FORK, np.array([[12.0, 0], [12, 11], [0, -1]]), 0.5)
    expect(got, np.array([[True, True], [True, False], [True, False]]))


@exercise("stochastic_optimal_policy")
def test_every_optimal_action_is_used(student):
    """Each optimal action gets a share, and no other does."""
    policy = expect_support(student.stochastic_optimal_policy(JUMPS, JUMP_R, 0.7), TIED)
    assert policy[TIED].min() >= 0.01 - 1e-6, "Every state has two optimal actions. Use both."
