"""Public checks of problem set 5. The hidden ones make the same claims about other inputs."""

import numpy as np
import pytest
from gridworld import ACTIONS, GRID_5X5, grid_world
from mdp_solver import solve_mdp

from grader.checks import exercise, expect, number, numbers, parts

pytestmark = pytest.mark.copy_arguments

CLOSE = {"rtol": 1e-6, "atol": 1e-6}

# Two states, where action a leads to state a.
JUMPS = np.array([np.eye(2)] * 2)
# Four states that none of the two actions leaves.
APART = np.stack([np.eye(4)] * 2, axis=1)


def expect_moves(policy, states, moves):
    """The policy's rows are probabilities, and each state in `moves` takes only those actions."""
    policy = numbers(policy, (states, 5), what="the policy")
    assert policy.min() >= 0, "The policy holds a negative probability."
    expect(policy.sum(axis=1), np.ones(states), what="the sums of the policy's rows", **CLOSE)
    for state, letters in moves.items():
        share = sum(policy[state, ACTIONS.index(letter)] for letter in letters)
        assert share > 1 - 1e-6, f"In state {state} the optimal moves are {', '.join(letters)}."


def expect_overturns(P, R, change, gamma, everywhere=False):
    """Some state, or every one, has no action that is optimal both before and after the change."""
    R = numbers(R, P.shape[:2], what="the reward array")
    assert abs(R).max() <= 1e4, "Keep the rewards between -1e4 and 1e4."
    (_, before), (_, after) = solve_mdp(P, R, gamma), solve_mdp(P, change(R), gamma)
    kept = ((before < 0.99e-4) & (after < 0.99e-4)).any(axis=1)
    assert not (kept.any() if everywhere else kept.all()), (
        f"{'Not every' if everywhere else 'No'} state is overturned. State {kept.argmax()} keeps "
        f"an action that is optimal, or within 1e-4 of it: its gaps are "
        f"{before[kept.argmax()].round(5).tolist()} before the change and "
        f"{after[kept.argmax()].round(5).tolist()} after it."
    )


@exercise("affine_optimal_values")
def test_scaled_and_shifted_values(student):
    """Scaling by 3 and adding 1 to every reward takes the values [2, 4] to [10, 16]."""
    got = student.affine_optimal_values(np.array([2.0, 4.0]), 3.0, 1.0, 0.75)
    expect(got, np.array([10.0, 16.0]))


@exercise("affine_optimal_values")
def test_integer_values(student):
    """Integer values can become fractions."""
    expect(student.affine_optimal_values(np.array([-3, 5]), 0.5, -1, 0.2), np.array([-2.75, 1.25]))


@exercise("changed_states")
def test_which_sets_change(student):
    """A swap, a gain and a loss are all changes; new values with the same best action are not."""
    R, new_R = (
        np.array([[1, 3], [3, 1], [2, 2], [1, 3]]),
        np.array([[3, 1], [3, 3], [1, 2], [0, 7]]),
    )
    expect(student.changed_states(APART, R, new_R, 0.5), np.array([True, True, True, False]))


@exercise("invariance_evidence")
def test_evidence_with_a_tie(student):
    """Both tables are optimal action values, and the tie in state 0 is kept."""
    got = student.invariance_evidence(JUMPS, np.array([[1.0, 0.0], [0.0, 2.0]]), 3.0, 1.0, 0.5)
    before, after = np.array([[2.0, 2.0], [1.0, 4.0]]), np.array([[8.0, 8.0], [5.0, 14.0]])
    expect(got, (before, after, np.array([[True, True], [False, True]])), **CLOSE)


@exercise("detour_cost")
def test_detour_of_the_lesson(student):
    """Two extra moves beside the target cost 1.9."""
    expect(student.detour_cost(1, 2, 1.0, 0.0, 0.9), 1.9)


@exercise("detour_cost")
def test_detour_with_costly_moves(student):
    """A detour costs more if its moves cost, and less if it comes late."""
    expect(student.detour_cost(3, 2, 6.0, -2.0, 0.5), 3.0)


@exercise("step_penalty_evidence")
def test_penalty_on_two_cells(student):
    """All rewards fall by 2 and all values by 8, and the agent still heads for the target."""
    new_R, new_v, policy = parts(student.step_penalty_evidence(["T."], 2.0, 0.75), 3)
    expect(new_R, np.array([[-3.0, -2, -3, -3, -1], [-3, -3, -3, -1, -2]]), what="`new_R`")
    expect(new_v, np.array([-4.0, -4.0]), what="`new_v`", **CLOSE)
    expect_moves(policy, 2, {0: "S", 1: "L"})


def expect_state_13(student, gammas, forbidden, worth, moves):
    values, policies = parts(student.discount_sweep(list(GRID_5X5), gammas, forbidden), 2)
    values = numbers(values, (len(gammas), 25), what="`values`")
    expect(values[:, 13], np.array(worth), what="the values of state 13", **CLOSE)
    for policy, letters in zip(parts(policies, len(gammas), what="`policies`"), moves, strict=True):
        expect_moves(policy, 25, {13: letters, 17: "S", 22: "U"})


@exercise("discount_sweep")
def test_three_discounts(student):
    """State 13 cuts through at gamma = 0.9, goes round at 0.5, and only avoids harm at 0."""
    expect_state_13(student, [0.9, 0.5, 0], -1.0, [8.0, 0.0625, 0.0], ["DL", "R", "URS"])


@exercise("discount_sweep")
def test_forbidden_cells_that_cost_ten(student):
    """With forbidden = -10, state 13 goes round even at gamma = 0.9."""
    expect_state_13(student, [0.9], -10.0, [5.9049], ["R"])


def expect_near(got, turn, tol):
    got = number(got)
    assert abs(got - turn) <= tol + 1e-5, f"Expected {turn}, to within {tol}; got {got:.6g}."


@exercise("turning_discount")
def test_turn_of_two_states(student):
    """Staying for 1 a step stops being optimal at gamma = 1/3, although it has a twin."""
    P, R = JUMPS[:, [1, 0, 0]], np.array([[0.0, 1.0, 1.0], [3.0, 0.0, 0.0]])
    expect_near(student.turning_discount(P, R, 0, 2, 0.1, 0.9, 1e-4), 0.33333, 1e-4)


@exercise("turning_discount")
def test_turn_of_the_lesson(student):
    """On the 5x5 grid, state 13 stops going right at gamma = 0.5188."""
    expect_near(
        student.turning_discount(*grid_world(GRID_5X5), 13, 1, 0.5, 0.6, 1e-3), 0.5188, 1e-3
    )


@exercise("turning_discount")
def test_turn_inside_the_range(student):
    """In state 1 of the 5x5 grid, left is optimal only for gamma from 0.52 to 0.83."""
    got = student.turning_discount(*grid_world(GRID_5X5), 1, 3, 0.6, 0.9, 0.01)
    expect_near(got, 0.8295, 0.011)


@exercise("negative_scale_counterexample")
def test_negating_overturns(student):
    """Every state is overturned, whether the actions lead apart or move alike."""
    # No action leaves states 0 to 4, and each later state chooses between two of them.
    successors = sorted(([a, b] for a in range(5) for b in range(a + 1)), key=np.ptp)
    for P, gamma in (JUMPS, 0.5), (APART, 0.5), (np.eye(15)[successors], 0.95):
        R = student.negative_scale_counterexample(P, -2.0, 1.0, gamma)
        expect_overturns(P, R, lambda R: -2 * R + 1, gamma, everywhere=True)


@exercise("partial_shift_counterexample")
def test_partial_shifts_overturn(student):
    """The example suits a large bonus, a large penalty and a tiny bonus."""
    shifted = np.array([[True, False], [False, True]])
    for beta in 4.0, -4.0, 0.05:
        R = student.partial_shift_counterexample(JUMPS, shifted, beta, 0.5)
        expect_overturns(JUMPS, R, lambda R, beta=beta: R + beta * shifted, 0.5)


@exercise("terminal_shift_counterexample")
def test_terminal_shifts_overturn(student):
    """The example has a terminal state, and suits a bonus, a penalty and a small gamma."""
    for beta, gamma in (4.0, 0.5), (-4.0, 0.5), (0.5, 0.2):
        P, R = parts(student.terminal_shift_counterexample(beta, gamma), 2)
        P, R = numbers(P, (2, 2, 2), what="`P`"), numbers(R, (2, 2), what="`R`")
        assert P.min() >= 0, "`P` holds a negative probability."
        expect(P.sum(axis=2), np.ones((2, 2)), what="the sums of `P` over next states", rtol=5e-7)
        expect(P[1, :, 1], np.ones(2), what="the chances of staying in the terminal state")
        expect(R[1], np.zeros(2), what="the terminal state's rewards")
        expect_overturns(P, R, lambda R, beta=beta: R + [[beta], [0]], gamma)
