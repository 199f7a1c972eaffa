"""Hidden checks of problem set 5."""

from itertools import combinations

import numpy as np
import pytest
from gridworld import GRID_3X3, GRID_5X5, grid_world
from mdp_solver import is_optimal, solve_mdp
from mdps import GAMMA, LARGE, SHAPE, STATES, Draw, distributions
from optimal import PRECISION, expect_greedy, marks, planted

from grader.checks import Trait, exercise, expect, number, numbers, parts, vary
from grader.checks.show import show

pytestmark = pytest.mark.copy_arguments

SHIFT = Trait(
    {"beta is positive": (3, 9), "beta is negative": (-9, -3)},
    extreme={
        "beta is 0.01": (0.01, 0.01),
        "beta is -0.02": (-0.02, -0.02),
        "beta is large": (-99, -50),
    },
)


def pick(rng, low, high):
    """A round number between the two."""
    return round(float(rng.uniform(low, high)), 1) if low < high else low


def optimal_q(P, R, gamma):
    v_star, gaps = solve_mdp(P, R, gamma)
    return v_star[:, None] - gaps


@exercise("affine_optimal_values")
@vary(shape=STATES, alpha=[3, 0.5], beta=Trait([4, -2.5], extreme=[0.0]), gamma=GAMMA, **LARGE)
def test_scale_and_shift(agree, rng, alpha, beta, gamma, **traits):
    """Values scale by alpha and rise by the discounted sum of the shifts."""
    agree([(Draw(rng, **traits).v(), alpha, beta, gamma)])


def expect_changes(student, rng, before, after, gamma, gap=1.0):
    P, R, _ = planted(rng, before, gamma)
    new_R = planted(rng, after, gamma, gap=gap, P=P).R
    expect(student.changed_states(P, R, new_R, gamma), (before != after).any(axis=1))


@exercise("changed_states")
def test_states_whose_best_action_moves(student, rng):
    """A state has changed if its best action has, and not just because its values have."""
    for states, actions, gamma in (2, 2, 0.5), (12, 3, 0.7):
        before = marks(rng, states, actions, 1)
        moved = rng.permutation(states)[:, None] < states // 2
        expect_changes(student, rng, before, np.where(moved, np.roll(before, 1, 1), before), gamma)


@exercise("changed_states")
def test_sets_that_gain_or_lose_an_action(student, rng):
    """Gaining or losing one tied action is a change; keeping the same ties is none."""
    before = np.array([[1, 0, 0], [1, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 1], [1, 1, 1]], bool)
    after = np.array([[1, 1, 0], [1, 0, 0], [0, 1, 1], [1, 0, 1], [0, 0, 1], [1, 1, 1]], bool)
    order = rng.permutation(6)
    expect_changes(student, rng, before[order], after[order], 0.6, gap=2e-3)


@exercise("invariance_evidence")
@vary(
    shape=SHAPE,
    ties={"no actions tie": 1, "actions tie": 2},
    gap={"worse actions are far worse": 1.0, "an action is only a little worse": 4e-3},
    alpha=[2.0, 0.5],
    beta=Trait([3.0, -2.5], extreme=[0.0]),
    gamma=GAMMA,
)
def test_tables_solve_both_problems(student, rng, shape, ties, gap, alpha, beta, gamma):
    """The two tables are Q* before and after the change, and all their best actions are marked."""
    optimal = marks(rng, *shape, min(ties, shape[1]))
    P, R, _ = planted(rng, optimal, gamma, gap=gap)
    before, after, marked = parts(student.invariance_evidence(P, R, alpha, beta, gamma), 3)
    # Each optimality equation has one solution, so solving it is the way to verify a table.
    expect(before, optimal_q(P, R, gamma), what="`q_before`", **PRECISION)
    expect(after, optimal_q(P, alpha * R + beta, gamma), what="`q_after`", **PRECISION)
    expect(marked, optimal, what="`optimal`")


@exercise("detour_cost")
@vary(
    steps=Trait([2, 5], extreme=[1]),
    extra=Trait([2, 3], extreme=[0]),
    other={"the other moves pay nothing": 0.0, "the other moves cost something": -1.5},
    gamma=GAMMA,
)
def test_cost_of_a_detour(agree, rng, steps, extra, other, gamma):
    """A detour costs the target's rewards that it misses, less what its extra moves pay."""
    agree([(steps if gamma else 1, extra, pick(rng, 3, 9), other, gamma)])


@exercise("step_penalty_evidence")
@vary(
    grid={
        "the grid is one row": [".T"],
        "two moves are equally good": ["..", ".T"],
        "a forbidden cell is in the way": [".#T", "..."],
    },
    size=Trait({"the penalty is small": (0.2, 5)}, extreme={"the penalty is large": (10, 90)}),
    gamma=Trait([0.4], extreme=[0.0, 0.99]),
)
def test_step_penalty(student, rng, grid, size, gamma):
    """Every reward and every value falls, and one policy is optimal before and after."""
    (P, R), penalty = grid_world(grid), pick(rng, *size)
    new_R, new_v, policy = parts(student.step_penalty_evidence(grid, penalty, gamma), 3)
    q = optimal_q(P, R - penalty, gamma)
    expect(new_R, R - penalty, what="`new_R`")
    expect(new_v, q.max(axis=1), what="`new_v`", **PRECISION)
    expect_greedy(policy, q, slack=1e-6)


def expect_sweep(student, grid, gammas, forbidden):
    P, R = grid_world(grid, forbidden=forbidden)
    values, policies = parts(student.discount_sweep(list(grid), gammas, forbidden), 2)
    values = numbers(values, (len(gammas), len(R)), what="`values`")
    policies = numbers(policies, (len(gammas), *R.shape), what="`policies`")
    for gamma, v, policy in zip(gammas, values, policies, strict=True):
        q = optimal_q(P, R, gamma)
        expect(v, q.max(axis=1), what=f"the row of values for gamma = {gamma}", **PRECISION)
        expect_greedy(policy, q, slack=1e-6, what=f"the policy for gamma = {gamma}")


@exercise("discount_sweep")
def test_each_discount_has_its_own_optimum(student, rng):
    """Values and policies are optimal for each discount, in the order given."""
    expect_sweep(student, [".#T"], [0.5, 0.8], -float(rng.integers(2, 4)))
    expect_sweep(student, GRID_3X3, [0.9, 0, 0.4], pick(rng, -1.4, -1.1))


@exercise("discount_sweep")
def test_harsh_forbidden_cells(student, rng):
    """On the 5x5 grid, a harsh enough penalty keeps even a patient agent out."""
    expect_sweep(student, GRID_5X5, [0.95, 0.5], pick(rng, -14, -11))


def expect_turn(student, case, turn):
    got, tol = number(student.turning_discount(*case)), case[-1]
    # An answer may count gaps below 1e-6 as 0, which can move the turn by a few times that.
    assert abs(got - turn) <= tol + 1e-5, (
        f"The action stops being optimal at gamma = {turn:.6g}; {got:.6g} is more than "
        f"tol = {tol:g} away."
    )


def cash_or_wait(cash):
    """State s takes cash[s] now, by action 0 or 2, or waits one step for 10: it turns at cash/10.

    The last two states pay the prize and then nothing.
    """
    count = len(cash)
    P, R = np.zeros((count + 2, 3, count + 2)), np.zeros((count + 2, 3))
    P[..., -1] = 1
    P[:count, 1] = np.eye(count + 2)[-2]
    R[:count, 0], R[:count, 2], R[count] = cash, cash, 10
    return P, R


@exercise("turning_discount")
def test_turn_between_now_and_later(student, rng):
    """The turn is found to within `tol`, for the state and the tied action that are asked about."""
    cash = int(rng.choice([2, 3, 6, 7])) + 0.25
    expect_turn(student, (*cash_or_wait([cash]), 0, 0, 0.0, 0.95, 1e-3), cash / 10)
    cash = int(rng.choice([533, 539, 546, 551, 556])) / 100
    expect_turn(student, (*cash_or_wait([5.2, cash, 6.1]), 1, 2, 0.5, 0.62, 1e-4), cash / 10)


@exercise("turning_discount")
def test_turn_on_the_grid(student, rng):
    """On the 5x5 grid, the safe way round gives way to the short cut at the right discount."""
    # From state 13 the target is 2 moves away through a forbidden cell, or 6 by going right.
    turn = int(rng.choice([63, 64, 65, 75, 76, 77])) / 100
    P, R = grid_world(GRID_5X5, forbidden=-sum(turn**k for k in range(1, 5)))
    expect_turn(student, (P, R, 13, 1, 0.6, 0.8, 0.02), turn)


@exercise("turning_discount")
def test_turn_within_the_range(student, rng):
    """Only the range from `low` to `high` counts: the action may be optimal again outside it."""
    # Action 1 pays a*b, -(a + b) and 1 in turn, worth (gamma - a)(gamma - b). Action 0 pays 0.
    for a, b, asked, low, high in (0.1, 0.3, 0, 0.15, 0.9), (0.3, 0.45, 1, 0.1, 0.4):
        a, b = np.array([a, b]) + int(rng.integers(1, 40)) / 1000
        P, R = np.eye(4)[[[3, 1], [2, 2], [3, 3], [3, 3]]], np.zeros((4, 2))
        R[0, 1], R[1], R[2] = 100 * a * b, -100 * (a + b), 100
        expect_turn(student, (P, R, 0, asked, low, high, 5e-3), a if asked else b)


def as_rewards(got, shape):
    R = numbers(got, shape, what="the reward array")
    assert abs(R).max() <= 1e4, "Keep the rewards between -1e4 and 1e4."
    return R


def expect_overturned(P, R, new_R, gamma, everywhere=False):
    before, after = solve_mdp(P, R, gamma)[1], solve_mdp(P, new_R, gamma)[1]
    least = np.maximum(before, after)
    state = least.min(axis=1).argmin() if everywhere else least.min(axis=1).argmax()
    action = least[state].argmin()
    fault = "is optimal both before and after"
    if not is_optimal(least[state, action]):
        fault = (
            f"has a gap of {before[state, action]:.3g} before and {after[state, action]:.3g} "
            "after; one of the two should be at least 1e-4"
        )
    assert least[state, action] >= 0.99e-4, (
        f"The change makes the rewards {show(new_R)}, and {'not every' if everywhere else 'no'} "
        f"state is overturned. In state {state}, action {action} {fault}."
    )


def forks(rooms):
    """States that no action leaves, and for each pair of them a state that chooses between the two.

    A room with both the best and the worst reward of its pair is chosen before and after a
    negative scale. Random rewards nearly always make such a room.
    """
    successors = [(room, room) for room in range(rooms)] + list(combinations(range(rooms), 2))
    return np.eye(len(successors))[successors,]


def expect_negative_scale(student, P, alpha, beta, gamma):
    R = as_rewards(student.negative_scale_counterexample(P, alpha, beta, gamma), P.shape[:2])
    expect_overturned(P, R, alpha * R + beta, gamma, everywhere=True)


@exercise("negative_scale_counterexample")
def test_negative_scale_overturns(student, rng):
    """With these rewards, a negative scale leaves no state any of its optimal actions."""
    expect_negative_scale(student, distributions(rng, 2, 2, 2), -1.0, 0.0, 0.5)
    expect_negative_scale(student, distributions(rng, 4, 3, 4), -0.1, pick(rng, 5, 9), 0.99)
    expect_negative_scale(student, forks(5), -2.0, pick(rng, 1, 4), 0.99)


@exercise("negative_scale_counterexample")
def test_negative_scale_when_actions_move_alike(student, rng):
    """The example also works when actions lead to the same places, in all states or in some."""
    alike = np.repeat(distributions(rng, 3, 1, 3), 2, axis=1)
    expect_negative_scale(student, alike, pick(rng, -9, -2), pick(rng, -9, -1), 0.8)
    expect_negative_scale(student, np.ones((1, 4, 1)), pick(rng, -9, -2), 3.0, 0)
    expect_negative_scale(student, forks(5), pick(rng, -9, -2), 0.0, 0.98)


@exercise("partial_shift_counterexample")
@vary(
    shape={"there is one state": (1, 2), "there are 3 states and 3 actions": (3, 3)},
    shift=SHIFT,
    gamma=GAMMA,
)
def test_partial_shift(student, rng, shape, shift, gamma):
    """Shifting only the marked rewards overturns the example, whichever way they move."""
    P, shifted, beta = Draw(rng, shape).P(), marks(rng, *shape, shape[1] - 1), pick(rng, *shift)
    R = as_rewards(student.partial_shift_counterexample(P, shifted, beta, gamma), shifted.shape)
    expect_overturned(P, R, R + beta * shifted, gamma)


@exercise("terminal_shift_counterexample")
@vary(shift=SHIFT, gamma=Trait([0.5, 0.8], extreme=[0.1, 0.99]))
def test_terminal_shift(student, rng, shift, gamma):
    """A bonus, or a penalty, that stops with the episode overturns the example."""
    beta = pick(rng, *shift)
    P, R = parts(student.terminal_shift_counterexample(beta, gamma), 2)
    P, R = numbers(P, (2, 2, 2), what="`P`"), as_rewards(R, (2, 2))
    assert P.min() >= 0 and abs(P.sum(axis=2) - 1).max() < 1e-6, (
        "Each P[s, a] should hold probabilities that sum to 1."
    )
    expect(P[1], np.array([[0.0, 1.0], [0.0, 1.0]]), what="the terminal state's `P[1]`")
    expect(R[1], np.zeros(2), what="the terminal state's `R[1]`")
    expect_overturned(P, R, R + [[beta], [0]], gamma)
