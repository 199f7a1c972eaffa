"""The course's solvers agree with pymdptoolbox, on random MDPs and on gymnasium's."""

import gymnasium
import numpy as np
import pytest
from mdptoolbox.mdp import PolicyIteration
from support import solution_module

ps4, ps5 = solution_module("optimality"), solution_module("invariance")


def toolbox_values(P, R, gamma):
    # Its ValueIteration stops once the policy is good, with values far from v*. Its
    # PolicyIteration can swap tied actions for ever, which leaves the values as they are.
    solver = PolicyIteration(P.transpose(1, 0, 2), R, gamma, max_iter=30)
    solver.run()
    return np.array(solver.V)


def assert_agreement(P, R, gamma):
    expected = toolbox_values(P, R, gamma)
    for v, policy in ps4.value_iteration(P, R, gamma, 1e-9), ps4.policy_iteration(P, R, gamma):
        assert v == pytest.approx(expected, abs=1e-6)
        assert ps4.evaluate_policy(P, R, policy, gamma) == pytest.approx(expected, abs=1e-6)
    assert ps5.solve_mdp(P, R, gamma)[0] == pytest.approx(expected, abs=1e-6)
    return expected


@pytest.mark.parametrize("gamma", [0.1, 0.5, 0.9, 0.99])
@pytest.mark.parametrize(("states", "actions"), [(2, 3), (4, 4), (30, 5)])
def test_random_mdps(states, actions, gamma):
    rng = np.random.default_rng([states, int(100 * gamma)])
    P = rng.dirichlet(np.full(states, 0.2), size=(states, actions))
    R = rng.normal(rng.choice([-10, 0, 10]), 3, size=(states, actions))
    v_star = assert_agreement(P, R, gamma)
    changed = toolbox_values(P, 2.5 * R - 7, gamma)
    assert ps5.affine_optimal_values(v_star, 2.5, -7, gamma) == pytest.approx(changed)


def gymnasium_model(name):
    """The environment as arrays, with one more state, which pays nothing, for ended episodes."""
    table = gymnasium.make(name).unwrapped.P
    sink, actions = len(table), len(table[0])
    P, R = np.zeros((sink + 1, actions, sink + 1)), np.zeros((sink + 1, actions))
    P[sink, :, sink] = 1
    for state, action in np.ndindex(sink, actions):
        for chance, successor, reward, ended in table[state][action]:
            P[state, action, sink if ended else successor] += chance
            R[state, action] += chance * reward
    return P, R


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_gymnasium(name):
    assert_agreement(*gymnasium_model(name), 0.9)


def test_the_cliff_walk_is_thirteen_steps():
    v, _ = ps4.policy_iteration(*gymnasium_model("CliffWalking-v1"), 0.9)
    assert v[36] == pytest.approx(-(1 - 0.9**13) / (1 - 0.9))
    assert round(v[36], 3) == -7.458
