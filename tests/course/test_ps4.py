"""The mathematics of problem set 4, and the numbers in its lesson."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, solution_module
from support_mdps import problems, tables

ps4, world = solution_module("optimality"), solution_module("gridworld")
seeded = settings(derandomize=True, max_examples=40, deadline=None)


def some_policy(data, R):
    weights = abs(data.draw(tables(*R.shape))) + np.eye(R.shape[1])[0]
    return weights / weights.sum(axis=1, keepdims=True)


@seeded
@given(problems(), st.data())
def test_a_greedy_step_gains_at_least_the_gap(problem, data):
    P, R, gamma = problem
    policy = some_policy(data, R)
    before = ps4.evaluate_policy(P, R, policy, gamma)
    after = ps4.evaluate_policy(P, R, ps4.improve_policy(P, R, policy, gamma), gamma)
    gap = ps4.greedy_gap(R + gamma * P @ before, policy)
    assert gap.min() >= -1e-9 and (after - before >= gap - 1e-9).all()
    assert ps4.compare_policies(after, before, 1e-9) in ("better", "equal")


@seeded
@given(problems(), st.data())
def test_the_sandwich_holds_and_gives_a_contraction(problem, data):
    P, R, gamma = problem
    v1, v2 = data.draw(tables(2, len(R)))
    change = ps4.optimality_backup(P, R, v1, gamma) - ps4.optimality_backup(P, R, v2, gamma)
    lower, upper = ps4.sandwich_bounds(P, R, v1, v2, gamma)
    assert (lower - 1e-9 <= change).all() and (change <= upper + 1e-9).all()
    assert np.abs([lower, upper]).max() <= gamma * abs(v1 - v2).max() + 1e-9


@seeded
@given(problems())
def test_three_methods_find_the_same_optimum(problem):
    table, best = ps4.dominance_table(*problem)
    assert (table <= table[best] + 1e-9).all()
    assert ps4.policy_iteration(*problem)[0] == pytest.approx(table[best], abs=1e-9)
    error = abs(ps4.value_iteration(*problem, 1e-3)[0] - table[best]).max()
    assert error <= 1e-3 / (1 - problem[2])


@seeded
@given(problems())
def test_any_mixture_of_optimal_actions_is_optimal(problem):
    P, R, gamma = problem
    v_star, _ = ps4.policy_iteration(*problem)
    q_star, mixed = R + gamma * P @ v_star, ps4.stochastic_optimal_policy(*problem)
    assert ps4.q_optimality_backup(P, R, q_star, gamma) == pytest.approx(q_star, abs=1e-9)
    assert ps4.evaluate_policy(P, R, mixed, gamma) == pytest.approx(v_star, abs=1e-9)


@pytest.mark.parametrize("gamma", [0, 0.5, 0.9, 0.999])
def test_policy_iteration_ends_under_random_tie_breaks(gamma, monkeypatch):
    rng, (P, R) = np.random.default_rng(0), world.grid_world(["......"] * 5 + [".....T"])
    expected, greedy = ps4.policy_iteration(P, R, gamma)[0], ps4.greedy_policy
    monkeypatch.setattr(ps4, "greedy_policy", lambda q: greedy(q + 1e-12 * rng.random(q.shape)))
    assert ps4.policy_iteration(P, R, gamma)[0] == pytest.approx(expected)


def iterates(step, x):
    while True:
        yield x
        x = step(x)


def test_the_numbers_in_the_lesson():
    text = " ".join((ROOT / "exercises/lessons/ps4.md").read_text(encoding="utf-8").split())

    def joined(values, separator=" | "):
        return separator.join(f"{value:g}" for value in values)

    def sweeps(P, R):
        return iterates(lambda v: ps4.optimality_backup(P, R, v, 0.9), np.zeros(len(R)))

    (P, R), policy = world.grid_world(world.GRID_2X2), world.grid_policy(["RD", "RS"])
    v = ps4.evaluate_policy(P, R, policy, 0.9)
    improved = ps4.evaluate_policy(P, R, ps4.improve_policy(P, R, policy, 0.9), 0.9)
    phrases = [
        f"Its values are $({joined(v, ', ')})$",
        f"| reward | {joined(R[0])} |",
        f"next state | {joined(P[0] @ v)} |",
        rf"| $q_\pi$ | {joined(R[0] + 0.9 * P[0] @ v)} |",
        f"values become $({joined(improved, ', ')})$",
        *(f"| {k} | {joined(v)} |" for k, v in enumerate(itertools.islice(sweeps(P, R), 1, 4), 1)),
        f"| limit | {joined(ps4.policy_iteration(P, R, 0.9)[0])} |",
    ]

    (P, R), staying = world.grid_world(world.GRID_5X5), world.grid_policy(["SSSSS"] * 5)
    best = ps4.optimal_actions(P, R, 0.9)
    changes = (abs(new - old).max() for old, new in itertools.pairwise(sweeps(P, R)))

    def improve(policy):
        # Rounded, so that ties break alike on every machine.
        return ps4.greedy_policy((R + 0.9 * P @ ps4.evaluate_policy(P, R, policy, 0.9)).round(9))

    policies = iterates(improve, staying)
    phrases += [
        f"takes {next(k for k, change in enumerate(changes, 1) if change <= 1e-6)} sweeps",
        f"after {next(k for k, policy in enumerate(policies) if not policy[~best].any())} greedy",
        f"Here {(best.sum(axis=1) > 1).sum()} states",
    ]
    assert [phrase for phrase in phrases if phrase not in text] == []
