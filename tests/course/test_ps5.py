"""The mathematics of problem set 5, its given solver, and the numbers in its lesson."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, solution_module
from support_mdps import problems

ps4, ps5, world = map(solution_module, ("optimality", "invariance", "gridworld"))
seeded = settings(derandomize=True, max_examples=40, deadline=None)
scales, shifts = st.floats(0.1, 10), st.floats(0.01, 100) | st.floats(-100, -0.01)


def overturned(P, R, new_R, gamma):
    """Judged by ps4's policy iteration, which shares nothing with the given solver."""
    kept = ps4.optimal_actions(P, R, gamma) & ps4.optimal_actions(P, new_R, gamma)
    return not kept.any(axis=1).all()


@seeded
@given(problems())
def test_the_given_solver_agrees_with_policy_iteration(problem):
    P, R, gamma = problem
    (v, gaps), (v_star, _) = ps5.solve_mdp(*problem), ps4.policy_iteration(*problem)
    assert v == pytest.approx(v_star, abs=1e-9)
    assert gaps == pytest.approx(v_star[:, None] - R - gamma * P @ v_star, abs=1e-9)


@pytest.mark.parametrize(
    ("P", "R", "gamma", "cause"),
    [
        ([[[1]]], [1], 0.5, "shape"),
        ([[[0.5]]], [[1]], 0.5, "sum to 1"),
        ([[[np.nan]]], [[1]], 0.5, "sum to 1"),
        ([[[1]]], [[1]], 1, "below 1"),
        ([[[1]]], [[np.inf]], 0.5, "finite"),
    ],
)
def test_the_given_solver_names_what_is_wrong_with_a_model(P, R, gamma, cause):
    with pytest.raises(ValueError, match=cause):
        ps5.solve_mdp(P, R, gamma)


@pytest.mark.parametrize("gamma", [0.2, 0.3, 0.35, 0.5])
def test_a_small_discount_makes_no_false_ties_on_the_grid(gamma):
    # Moves are certain, so sweeps in fractions tell true ties from tiny gaps.
    P, R = world.grid_world(world.GRID_5X5)
    v = np.zeros(len(R), dtype=object)
    for _ in range(60):
        q = R.astype(int) + Fraction(str(gamma)) * v[P.argmax(axis=2)]
        v = q.max(axis=1)
    assert (ps5.is_optimal(ps5.solve_mdp(P, R, gamma)[1]) == (v[:, None] - q < 1e-17)).all()


@seeded
@given(problems(), scales, shifts)
def test_the_invariance_theorem(problem, alpha, beta):
    P, R, gamma = problem
    before, after, optimal = ps5.invariance_evidence(P, R, alpha, beta, gamma)
    assert after == pytest.approx(ps5.affine_optimal_values(before, alpha, beta, gamma), abs=1e-7)
    assert (optimal == ps4.optimal_actions(P, alpha * R + beta, gamma)).all()
    assert not ps5.changed_states(P, R, alpha * R + beta, gamma).any()


@seeded
@given(problems(least_actions=2), scales, shifts)
def test_the_counterexamples_overturn(problem, alpha, beta):
    P, R, gamma = problem
    shifted = np.eye(R.shape[1], dtype=bool)[R.argmax(axis=1)]
    R = ps5.negative_scale_counterexample(P, -alpha, beta, gamma)
    before, after = (ps4.optimal_actions(P, each, gamma) for each in (R, -alpha * R + beta))
    assert not (before & after).any()
    R = ps5.partial_shift_counterexample(P, shifted, beta, gamma)
    assert overturned(P, R, R + beta * shifted, gamma)
    gamma = max(gamma, 0.1)
    P, R = ps5.terminal_shift_counterexample(beta, gamma)
    assert overturned(P, R, R + [[beta], [0]], gamma) and not overturned(P, R, R + beta, gamma)


@seeded
@given(st.integers(1, 4), st.integers(0, 4), st.floats(0, 0.99), st.floats(0.01, 100))
def test_a_step_penalty_leaves_the_cost_of_a_detour_alone(steps, extra, gamma, penalty):
    # In a corridor, a detour is as good as starting further from the target.
    _, v, _ = ps5.step_penalty_evidence(["T" + "." * (steps + extra)], penalty, gamma)
    for charge in (0, penalty):
        cost = ps5.detour_cost(steps, extra, 1 - charge, -charge, gamma)
        assert cost == pytest.approx(v[steps] - v[steps + extra], abs=1e-7)


def test_the_numbers_in_the_lesson():
    text = " ".join((ROOT / "exercises/lessons/ps5.md").read_text(encoding="utf-8").split())

    def joined(values, separator=" | "):
        return separator.join(f"{value:g}" for value in values)

    before, after, _ = ps5.invariance_evidence(*world.grid_world(world.GRID_2X2), 2, -3, 0.9)
    P, _ = ps5.terminal_shift_counterexample(4, 0.5)

    def stay_and_leave(bonus, terminal_bonus):
        R = np.array([[0, 1], [0, 0]]) + [[bonus], [terminal_bonus]]
        return joined(ps4.evaluate_policy(P, R, np.eye(2)[[a, a]], 0.5)[0] for a in (0, 1))

    turn = ps5.turning_discount(*world.grid_world(world.GRID_5X5), 13, 1, 0.3, 0.9, 1e-6)
    mild, harsh = (ps5.discount_sweep(world.GRID_5X5, [0.9], f)[0][0, 13] for f in (-1, -10))
    cost = ps5.detour_cost(1, 2, 1, 0, 0.9)
    phrases = [
        f"$v^* = ({joined(before.max(axis=1), ', ')})$",
        f"the values are $({joined(after.max(axis=1), ', ')})$",
        f"| $q^*$ before | {joined(before[0])} | | $q^*$ after | {joined(after[0])} |",
        f"| gap before | {joined(before[0].max() - before[0])} |",
        f"| gap after | {joined(after[0].max() - after[0])} |",
        f"no bonus | {stay_and_leave(0, 0)} |",
        f"terminal state | {stay_and_leave(4, 0)} |",
        f"everywhere | {stay_and_leave(4, 4)} |",
        rf"= 1$, at $\gamma = {turn:.4f}$",
        f"from {mild:g} to {harsh:.1f}",
        rf"\dots = {10 - cost:g}.$$ The detour costs {cost:g}",
    ]
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert sum(turn**k for k in range(1, 5)) == pytest.approx(1, abs=1e-4)
