"""MDPs on which one particular slip in planning shows."""

import numpy as np
from mdps import MDP, distributions, rewards


def sparse(rng, states, actions, gamma, kind="mixed"):
    """Two successors an action, and good and bad states: where an action leads matters most."""
    P = np.zeros((states, actions, states))
    P[..., :2] = 0.6, 0.4
    R = rewards(rng, states, 1, kind=kind) * (4 + rng.random((states, actions)))
    return MDP(rng.permuted(P, axis=2), R.round(3), gamma)


def islands(R, gamma):
    """No action leaves its state, so each value converges at a pace of its own."""
    states, actions = R.shape
    return MDP(np.repeat(np.eye(states)[:, None], actions, axis=1), R, gamma)


def episode(rng, gamma):
    """Two states: the first leads, sooner or later, to the second, where nothing more is paid."""
    P = np.array([distributions(rng, 2, 2), [[0.0, 1.0], [0.0, 1.0]]])
    return MDP(P, np.array([rewards(rng, 2, kind="positive"), [0.0, 0.0]]), gamma)


def offers(rng):
    """Two states may sell, for a low and a high price, or wait for a prize. Only one should wait.

    Neither the rewards alone nor undiscounted values get both right.
    """
    P = np.eye(4)[[[3, 2], [3, 2], [2, 2], [3, 3]]]
    R = rng.integers(1, 10) * np.array([[1.0, 0], [3, 0], [2, 1], [0, -1]])
    return MDP(P, R, 0.5)


def corridor(rng, states, copies=1, gamma=0.5):
    """Stay for nothing, or pay a little to walk towards a prize in the last state.

    From a policy that stays, news of the prize travels one state a round. Each action is there
    `copies` times. At gamma = 0.5 all numbers are exact in binary, so that rounding neither splits
    a tie nor keeps a tight stopping test from passing.
    """
    here = np.arange(states)
    P = np.eye(states)[np.stack([here, np.minimum(here + 1, states - 1)], axis=1)]
    R = np.stack([np.zeros(states), -rng.integers(1, 10, size=states) / 128], axis=1)
    R[-1, 0] = rng.integers(1, 10) * round(gamma**-states)
    return MDP(np.repeat(P, copies, axis=1), np.repeat(R, copies, axis=1), gamma)


def income_or_lump_sum(rng):
    """States 0 and 1 may stay for an income, or leave with a lump sum that is worth as much.

    Sweeps from zero always value the income a little too low, and the lump sum exactly. So a loop
    that allows no margin leaves, finds a tie, stays, and leaves again, whichever tied action it
    prefers. All numbers are exact in binary: an exact evaluation sees the ties on every machine.
    """
    R = rng.integers(1, 10) * np.array([[1.0, 2], [2, 1], [0, -1]])
    return MDP(np.eye(3)[[[0, 2], [2, 1], [2, 2]]], R, 0.5)


def small_gain_first(rng):
    """States 0 and 1 may quit, or pass to each other. Passing pays well only once both do it.

    The first round gains under 0.005: little, but far more than any margin for rounding, even
    that of `np.isclose`.
    """
    value, gamma = rng.integers(2, 10), 0.9
    R = value * np.array([[1, 1 + 5e-4 - gamma * 0.01], [0.01, 0.01 - 5e-5 - gamma], [0, 0]])
    return MDP(np.eye(3)[[[2, 1], [2, 0], [2, 2]]], R, gamma)


def now_or_later(rng):
    """In state 0 a lump sum ties with an income for ever, which sweeps approach only slowly."""
    R = rng.integers(1, 10) * np.array([[1.0, 0], [1, 0], [0, -1]])
    optimal = np.array([[True, True], [True, False], [True, False]])
    return MDP(np.eye(3)[[[2, 1], [1, 1], [2, 2]]], R, 0.5), optimal


def with_dominated_action(problem):
    """Add a last action that moves like the first and pays far less, the more so near the prize.

    Then a start from the uniform policy takes as many rounds as one from staying.
    """
    P, R, gamma = problem
    trap = R[:, :1] - 1 - abs(R).max() * np.arange(len(R))[:, None]
    return MDP(np.concatenate([P, P[:, :1]], axis=1), np.concatenate([R, trap], axis=1), gamma)
