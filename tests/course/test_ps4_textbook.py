"""The solutions of ps4 and ps5 give the numbers of the book's chapters 3 and 4."""

import re

import numpy as np
import pytest
from support import solution_module, textbook_cases

ps4, ps5, world = map(solution_module, ("optimality", "invariance", "gridworld"))
CASES = {
    name: case
    for name, case in textbook_cases().items()
    if re.match(r"[a-z]+[34]_", name) and not name.startswith("ex3_3")
}


def model(case):
    return *world.grid_world(case["grid"], **case["rewards"]), case["gamma"]


def action_values(case, v):
    """The book's table for these state values, with its own choice of columns."""
    P, R, gamma = model(case)
    q = ps4.q_optimality_backup(P, R, np.tile(np.reshape(v, (-1, 1)), 5), gamma)
    return q[:, [world.ACTIONS.index(letter) for letter in case["actions"]]]


def assert_printed(got, printed, case):
    half_unit = 0 if case.get("exact") else 0.5 * 10 ** -case["decimals"]
    assert np.ravel(got) == pytest.approx(np.ravel(printed), abs=half_unit + 1e-9, rel=0)


def assert_takes_only(policy, optimal):
    assert not policy[~optimal].any()


def policy_evaluation(case):
    P, R, gamma = model(case)
    policy = world.grid_policy(case["policy"])
    v = ps4.evaluate_policy(P, R, policy, gamma)
    assert_printed(v, case["values"], case)
    improved = ps4.improve_policy(P, R, policy, gamma)
    if "q_s1" in case:
        assert_printed(action_values(case, v)[0], case["q_s1"], case)
        assert world.ACTIONS[improved[0].argmax()] == case["improved_action_s1"]
    if "q" in case:
        assert_printed(action_values(case, v), case["q"], case)
        assert (improved == world.grid_policy(case["improved_policy"])).all()
    # With the policy's action as the only one, the optimality backup evaluates the policy.
    iterate, chosen = np.array(case.get("v0")), policy > 0
    for printed in case.get("evaluation_iterates", ()):
        iterate = ps4.optimality_backup(P[chosen][:, None], R[chosen][:, None], iterate, gamma)
        assert_printed(iterate, printed, case)
    # Ties decide the later rounds, so the book's need not be ours; but each improves on the start.
    if rounds := case.get("policy_iteration_k"):
        start = ps4.evaluate_policy(P, R, world.grid_policy(CASES["fig4_4a"]["policy"]), gamma)
        assert ps4.compare_policies(v, start, 1e-9) == "better"
        assert rounds > 1 or ps4.greedy_gap(R + gamma * P @ start, policy).max() < 1e-9


def optimal(case):
    P, R, gamma = model(case)
    swept, policies = ps5.discount_sweep(case["grid"], [gamma], case["rewards"]["forbidden"])
    answers = ps4.value_iteration(P, R, gamma, 1e-12), ps4.policy_iteration(P, R, gamma)
    best = ps4.optimal_actions(P, R, gamma)
    for v, policy in (*answers, (swept[0], policies[0])):
        assert_printed(v, case["values"], case)
        assert_takes_only(policy, best)
    assert_takes_only(world.grid_policy(case["policy"]), best)


def claimed_optimal(case):
    policy = np.array(case.get("policy_probs") or world.grid_policy(case["policy"]))
    verdicts = [
        not policy[~ps4.optimal_actions(*world.grid_world(case["grid"], -1, cost), gamma)].any()
        for cost, gamma in [(-1, 0.5), (-1, 0.618), (-1, 0.619), (-1, 0.9), (-10, 0.9)]
    ]
    assert verdicts == [True, True, False, False, True]
    turn = ps5.turning_discount(*world.grid_world(case["grid"]), 2, 3, 0.5, 0.9, 1e-5)
    assert 0.618 < turn < 0.619


def affine(case):
    base = CASES[case["base_case"]]
    (P, R, gamma), (_, new_R, _) = model(base), model(case)
    before, after, best = ps5.invariance_evidence(P, R, 1, 1, gamma)
    assert (new_R == R + 1).all() and not ps5.changed_states(P, R, new_R, gamma).any()
    assert_takes_only(world.grid_policy(base["policy"]), best)
    assert_printed(after.max(axis=1), np.array(base["values"]) + 10, base)
    assert after == pytest.approx(ps5.affine_optimal_values(before, 1, 1, gamma))


def value_iteration(case):
    P, R, gamma = model(case)
    v = np.array(case["v0"])
    for step in case["steps"]:
        q = action_values(case, v)
        assert_printed(q, step.get("q") or np.dot(step["q_affine"], [1, gamma]), case)
        policy = world.grid_policy(step["policy"])
        columns = [world.ACTIONS.index(letter) for letter in case["actions"]]
        assert ps4.greedy_gap(q, policy[:, columns]) == pytest.approx(np.zeros(len(v)))
        v = ps4.optimality_backup(P, R, v, gamma)
        if "v_next" in step or "v_next_affine" in step:
            assert_printed(v, step.get("v_next") or np.dot(step["v_next_affine"], [1, gamma]), case)


def symbolic_q(case):
    v = np.random.default_rng(0).normal(size=4)
    reward, successor = np.moveaxis(case["q_reward_and_next_state_1based"], 2, 0)
    assert action_values(case, v) == pytest.approx(reward + case["gamma"] * v[successor - 1])


def scalar_max(case):
    # x = max_y (2x - 1 - y^2) is one state whose actions are the ys, with 2 in place of gamma.
    ys, x = np.linspace(-2, 2, 9), np.array([case["solution"]["x"]])
    R = -1 - ys[None] ** 2
    assert ps4.optimality_backup(np.ones((1, 9, 1)), R, x, 2) == x
    assert ps4.greedy_policy(R + 2 * x) @ ys == case["solution"]["y"]


def simplex_max(case):
    q = np.sort(np.random.default_rng(0).normal(size=(20, 3)))
    assert (ps4.greedy_policy(q) == case["solution"]).all()


@pytest.mark.parametrize("name", CASES)
def test_the_book(name):
    globals()[CASES[name]["kind"]](CASES[name])
