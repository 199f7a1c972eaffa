"""The hidden checks of ps2, but for those of the iteration."""

import numpy as np
import pytest
from mdps import chain, distributions, mdp, rewards

from grader.checks import exercise

pytestmark = pytest.mark.copy_arguments


def deterministic(rng, states, actions):
    """A policy held as integers, in which neighbouring states take different actions."""
    return np.eye(actions, dtype=int)[(rng.integers(actions) + np.arange(states)) % actions]


def table_and_policy(rng, states, actions, kind="mixed"):
    return rewards(rng, states, actions, kind=kind), distributions(rng, states, actions)


def moves_and_policy(rng, states, actions):
    return distributions(rng, states, actions, states), distributions(rng, states, actions)


def certain_moves(rng, states, actions):
    """Transitions held as integers, in which the first two actions share a successor."""
    successors = rng.integers(states, size=(states, actions))
    successors[:, 1] = successors[:, 0]
    return np.eye(states, dtype=int)[successors]


def backup(rng, states, actions, gamma, s, kind="mixed"):
    P, R, _ = mdp(rng, states, actions, gamma, kind)
    return P, R, distributions(rng, states, actions), rewards(rng, states, kind=kind), gamma, s


def joint(rng, states, actions, count, kind="mixed"):
    """Where the reward depends on the successor."""
    P = distributions(rng, states, actions, states)
    paid = distributions(rng, states, actions, states, count)
    return P[..., None] * paid, rewards(rng, count, kind=kind)


def arrivals(rng, states, actions, kind="mixed"):
    return distributions(rng, states, actions, states), rewards(rng, states, kind=kind)


def lookahead(rng, states, actions, gamma, kind="mixed"):
    P, R, _ = mdp(rng, states, actions, gamma, kind)
    return P, R, rewards(rng, states, kind=kind), gamma


def evaluation(rng, states, actions, gamma, kind="mixed"):
    P, R, _ = mdp(rng, states, actions, gamma, kind)
    return P, R, distributions(rng, states, actions), gamma


@exercise("policy_rewards")
def test_rewards_are_weighted(agree, rng):
    """Each action's reward counts as often as the policy takes it."""
    agree([table_and_policy(rng, 2, 2), table_and_policy(rng, 3, 3, "integer")])


@exercise("policy_rewards")
def test_rewards_of_any_shape(agree, rng):
    """The numbers of states and of actions can differ, and can be 1."""
    agree(
        [
            table_and_policy(rng, 2, 3, "negative"),
            table_and_policy(rng, 1, 2, "integer"),
            table_and_policy(rng, 4, 1, "large"),
        ]
    )


@exercise("policy_transitions")
def test_transitions_are_weighted(agree, rng):
    """Row s mixes the actions' successors in the policy's proportions."""
    agree([moves_and_policy(rng, 2, 2), (certain_moves(rng, 3, 3), distributions(rng, 3, 3))])


@exercise("policy_transitions")
def test_transitions_of_any_shape(agree, rng):
    """The numbers of states and of actions can differ, and can be 1."""
    agree([moves_and_policy(rng, 2, 3), moves_and_policy(rng, 1, 2), moves_and_policy(rng, 5, 1)])


@exercise("state_backup")
def test_backup_of_small_models(agree, rng):
    """A backup is the mean reward plus the discounted mean value of the next state."""
    agree([backup(rng, 2, 2, 0.5, 0), backup(rng, 3, 3, 0.8, 2, "integer")])


@exercise("state_backup")
def test_backup_of_any_model(agree, rng):
    """The backup is right for any state, shape, discount and sign of reward."""
    agree(
        [
            backup(rng, 2, 3, 0.2, 1, "negative"),
            backup(rng, 1, 2, 0.0, 0),
            backup(rng, 5, 2, 0.99, 3, "large"),
        ]
    )


@exercise("model_from_joint")
def test_joint_is_summed_out(agree, rng):
    """P sums the joint table over rewards, and R is the mean reward."""
    agree([joint(rng, 2, 1, 2), joint(rng, 2, 2, 2, "integer")])


@exercise("model_from_joint")
def test_joint_of_any_shape(agree, rng):
    """The numbers of states, actions and rewards can all differ."""
    agree([joint(rng, 2, 1, 3, "negative"), joint(rng, 4, 3, 2), joint(rng, 1, 2, 1)])


@exercise("rewards_from_arrivals")
def test_arrivals_are_weighted(agree, rng):
    """Each successor's reward counts as often as it is reached."""
    agree([arrivals(rng, 2, 2), arrivals(rng, 3, 3, "integer")])


@exercise("rewards_from_arrivals")
def test_arrivals_of_any_shape(agree, rng):
    """The numbers of states and of actions can differ, and can be 1."""
    agree([arrivals(rng, 3, 2, "negative"), arrivals(rng, 1, 3), arrivals(rng, 4, 1, "large")])


@exercise("solve_bellman")
def test_values_of_small_chains(agree, rng):
    """The values solve v = r + gamma P v on small chains."""
    agree([chain(rng, 2, 0.5), chain(rng, 3, 0.8, "negative")])


@exercise("solve_bellman")
def test_values_at_any_discount(agree, rng):
    """The values are exact for every discount from 0 to nearly 1."""
    agree([chain(rng, 2, 0.2, "integer"), chain(rng, 3, 0.0), chain(rng, 4, 0.9999, "positive")])


@exercise("solve_bellman")
def test_values_of_any_chain(agree, rng):
    """The values are right with an absorbing state, a single state and large rewards."""
    absorbing = np.array([[0, 1, 0], [0, 0, 1], [0, 0, 1]])
    agree(
        [
            (absorbing, rewards(rng, 3, kind="integer"), 0.75),
            chain(rng, 1, 0.9, "negative"),
            chain(rng, 12, 0.95, "large"),
        ]
    )


@exercise("gershgorin_discs")
def test_discs_of_small_chains(agree, rng):
    """Each row of I - gamma P gives a centre and a radius."""
    agree([(chain(rng, 2, 0.5).P_pi, 0.5), (chain(rng, 3, 0.8).P_pi, 0.8)])


@exercise("gershgorin_discs")
def test_discs_of_any_chain(agree, rng):
    """The discs are right for any size and discount, and for certain moves."""
    certain = np.eye(3, dtype=int)[[1, 2, 2]]
    agree([(chain(rng, 4, 0.99).P_pi, 0.99), (certain, 0.25), (np.ones((1, 1)), 0.0)])


@exercise("action_values")
def test_action_values_of_small_models(agree, rng):
    """An action is worth its reward plus the discounted mean value of the next state."""
    agree([lookahead(rng, 2, 2, 0.5), lookahead(rng, 3, 3, 0.8, "integer")])


@exercise("action_values")
def test_action_values_of_any_model(agree, rng):
    """The action values are right for any shape, discount and sign of reward."""
    agree(
        [
            lookahead(rng, 2, 3, 0.2, "negative"),
            lookahead(rng, 1, 2, 0.0),
            lookahead(rng, 5, 1, 0.99, "large"),
        ]
    )


@exercise("state_values")
def test_state_values_are_weighted(agree, rng):
    """A state is worth the policy's mean of its action values."""
    agree([table_and_policy(rng, 2, 2), table_and_policy(rng, 3, 3, "integer")])


@exercise("state_values")
def test_state_values_of_any_shape(agree, rng):
    """The numbers of states and of actions can differ, and can be 1."""
    agree(
        [
            table_and_policy(rng, 2, 3, "negative"),
            table_and_policy(rng, 1, 2),
            table_and_policy(rng, 4, 1, "large"),
        ]
    )


@exercise("policy_matrix")
def test_blocks_lie_on_the_diagonal(agree, rng):
    """Row s holds the policy of s in the columns of s, and zeros elsewhere."""
    agree([distributions(rng, 2, 2), distributions(rng, 3, 3)])


@exercise("policy_matrix")
def test_blocks_of_any_shape(agree, rng):
    """The numbers of states and of actions can differ, and can be 1."""
    agree([distributions(rng, 2, 3), deterministic(rng, 4, 2), distributions(rng, 1, 3)])


@exercise("solve_action_values")
def test_q_of_small_models(agree, rng):
    """The action values solve q = r + gamma P Pi q on small models."""
    agree([evaluation(rng, 2, 2, 0.5), evaluation(rng, 3, 3, 0.8, "integer")])


@exercise("solve_action_values")
def test_q_of_any_model(agree, rng):
    """The action values are right for any shape and discount, and for actions never taken."""
    P, R, gamma = mdp(rng, 2, 3, 0.2, "negative")
    agree(
        [
            (P, R, deterministic(rng, 2, 3), gamma),
            evaluation(rng, 1, 2, 0.0),
            evaluation(rng, 5, 2, 0.99, "large"),
        ]
    )
