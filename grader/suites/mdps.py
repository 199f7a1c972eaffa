"""Seeded inputs that the hidden suites share.

Deterministic problems with positive rewards and gamma = 0.9 hide most mistakes, so these have
unequal probabilities, rewards of every sign and size, and several discounts. They are small and
use round numbers, because one that fails is shown to be worked by hand.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grader.checks import Trait

SHAPE = Trait(
    {"there are 2 states and 2 actions": (2, 2), "there are 3 states and 2 actions": (3, 2)},
    extreme={"there is one state": (1, 3), "there is one action": (4, 1)},
)
STATES = Trait(
    {"there are 2 states": (2, 1), "there are 3 states": (3, 1)},
    extreme={"there is one state": (1, 1)},
)
GAMMA = Trait([0.5, 0.8], extreme=[0.0, 0.99])
MOVES = {"an action has two or more successors": False, "moves are certain": True}
CHOICES = {"the policy mixes its actions": False, "the policy takes one action a state": True}
WHOLE = {"the arrays hold floats": False, "an array holds integers": True}
SIGNS = {"the numbers have both signs": "mixed", "all the numbers are negative": "negative"}
ZEROS = {"no reward or value is 0": False, "a reward or value is 0": True}
NUMBERS = {"whole": WHOLE, "kind": SIGNS, "zeros": ZEROS}
"""The traits of rewards and values, for `@vary(**NUMBERS)`."""
LARGE = NUMBERS | {"kind": Trait(SIGNS, extreme={"the numbers are in the millions": "large"})}
SCALE = Trait(
    {"tol is 0.001": (1, 0.001), "tol is 2, and rewards are in the thousands": (2000, 2.0)},
    extreme={
        # Below and above any number that one might type, yet far above rounding.
        "tol is 1e-15, and rewards are tiny": (1e-6, 1e-15),
        "tol is 1e10, and rewards are huge": (1e13, 1e10),
        "tol is 0.001, and rewards are in the millions": (1e6, 0.001),
    },
)
"""A size for the rewards, and the `tol` of an iteration."""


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


@dataclass
class Draw:
    """Draws the arrays of one input. Its fields are the traits above."""

    rng: np.random.Generator
    shape: tuple[int, int] = (2, 2)
    gamma: float = 0.5
    kind: str = "mixed"
    whole: bool = False
    zeros: bool = False
    moves: bool = False
    choices: bool = False

    def numbers(self, *shape):
        """Rewards or values: halves, unless they are whole. A zero has a number after it."""
        values = rewards(self.rng, *shape, kind=self.kind)
        if self.zeros and values.size > 1:
            values.flat[self.rng.integers(values.size - 1)] = 0
        return values.astype(int) if self.whole else values / 2

    def _chances(self, certain, *shape):
        if not certain:
            return distributions(self.rng, *shape)
        # Neighbours differ, so that the rows are not all alike.
        picks = self.rng.integers(shape[-1]) + np.indices(shape[:-1]).sum(axis=0)
        return np.eye(shape[-1], dtype=int if self.whole else float)[picks % shape[-1]]

    def P(self):
        return self._chances(self.moves, *self.shape, self.shape[0])

    def R(self):
        return self.numbers(*self.shape)

    def v(self):
        return self.numbers(self.shape[0])

    def policy(self):
        return self._chances(self.choices, *self.shape)

    def P_pi(self):
        """With certain moves, each state leads to the next, and the last to itself."""
        states = self.shape[0]
        if not self.moves:
            return chain(self.rng, states, self.gamma).P_pi
        return np.eye(states, dtype=int if self.whole else float)[[*range(1, states), states - 1]]

    def mdp(self):
        return MDP(self.P(), self.R(), self.gamma)
