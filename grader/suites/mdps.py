"""Seeded inputs that the hidden suites share.

Deterministic problems with positive rewards and gamma = 0.9 hide most mistakes, so these have
unequal probabilities, rewards of every sign and size, and several discounts. Small cases come
first and use round numbers, because the first one that fails is shown to be worked by hand.
"""

from typing import NamedTuple

import numpy as np


class MDP(NamedTuple):
    P: np.ndarray
    R: np.ndarray
    gamma: float


class Chain(NamedTuple):
    P_pi: np.ndarray
    r_pi: np.ndarray
    gamma: float


def distributions(rng, *shape):
    """Probabilities along the last axis: unequal, and in tenths where there are few outcomes."""
    *outer, outcomes = shape
    if outcomes == 1:
        return np.ones(shape)
    if outcomes == 2:
        first = rng.choice([1, 2, 3, 4, 6, 7, 8, 9], size=outer)
        return np.stack([first, 10 - first], axis=-1) / 10
    if outcomes == 3:
        splits = np.array([[1, 2, 7], [1, 3, 6], [1, 4, 5], [2, 3, 5]])
        return rng.permuted(splits[rng.integers(4, size=outer)], axis=-1) / 10
    return rng.dirichlet(np.full(outcomes, 0.5), size=outer)


def rewards(rng, *shape, kind="mixed"):
    """Non-zero rewards, distinct where there are few: mixed, negative, positive, large, integer."""
    size = int(np.prod(shape))
    values = rng.permutation(np.arange(1, max(size, 9) + 1))[:size]
    if size > 9:
        values = values % 9 + 1
    signs = {"negative": -1, "positive": 1}.get(kind, rng.permutation((-1) ** np.arange(size)))
    values = (values * signs).reshape(shape)
    if kind == "integer":
        return values
    return values * (1e6 if kind == "large" else 1.0)


def mdp(rng, states, actions, gamma, kind="mixed"):
    P = distributions(rng, states, actions, states)
    return MDP(P, rewards(rng, states, actions, kind=kind), gamma)


def chain(rng, states, gamma, kind="mixed"):
    """A Markov reward process whose matrix is not its own transpose and has distinct rows."""
    while True:
        P_pi = distributions(rng, states, states)
        if states == 1 or (abs(P_pi.sum(axis=0) - 1).max() > 0.05 and np.ptp(P_pi, axis=0).any()):
            return Chain(P_pi, rewards(rng, states, kind=kind), gamma)
