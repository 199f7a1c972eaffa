"""The hidden checks of ps2, but for those of the iteration."""

import pytest
from mdps import CHOICES, GAMMA, LARGE, MOVES, NUMBERS, SHAPE, STATES, WHOLE, Draw, distributions

from grader.checks import Trait, exercise, vary

pytestmark = pytest.mark.copy_arguments

MODEL = {"shape": SHAPE, "gamma": GAMMA, "moves": MOVES, **NUMBERS}


@exercise("policy_rewards")
@vary(shape=SHAPE, choices=CHOICES, whole=WHOLE)
def test_rewards_are_weighted(agree, rng, **traits):
    """Each action's reward counts as often as the policy takes it."""
    draw = Draw(rng, **traits)
    agree([(draw.R(), draw.policy())])


@exercise("policy_transitions")
@vary(shape=SHAPE, moves=MOVES, choices=CHOICES)
def test_transitions_are_weighted(agree, rng, **traits):
    """Row s mixes the actions' successors in the policy's proportions."""
    draw = Draw(rng, whole=True, **traits)
    agree([(draw.P(), draw.policy())])


@exercise("state_backup")
@vary(choices=CHOICES, **MODEL)
def test_backup(agree, rng, **traits):
    """A backup is the mean reward plus the discounted mean value of the next state."""
    draw = Draw(rng, **traits)
    s = draw.shape[0] // 3
    agree([(draw.P(), draw.R(), draw.policy(), draw.v(), draw.gamma, s)])


@exercise("model_from_joint")
@vary(shape=SHAPE, count={"there are 2 rewards": 2, "there are 3 rewards": 3}, whole=WHOLE)
def test_joint_is_summed_out(agree, rng, count, **traits):
    """P sums the joint table over rewards, and R is the mean reward."""
    draw = Draw(rng, **traits)
    P = draw.P()
    agree([(P[..., None] * distributions(rng, *P.shape, count), draw.numbers(count))])


@exercise("rewards_from_arrivals")
@vary(shape=SHAPE, moves=MOVES, whole=WHOLE)
def test_arrivals_are_weighted(agree, rng, **traits):
    """Each successor's reward counts as often as it is reached."""
    draw = Draw(rng, **traits)
    agree([(draw.P(), draw.v())])


@exercise("solve_bellman")
@vary(shape=STATES, gamma=Trait([0.5, 0.8], extreme=[0.0, 0.9999]), moves=MOVES, **LARGE)
def test_values_of_chains(agree, rng, **traits):
    """The values solve v = r + gamma P v."""
    draw = Draw(rng, **traits)
    agree([(draw.P_pi(), draw.v(), draw.gamma)])


@exercise("gershgorin_discs")
@vary(shape=STATES, gamma=GAMMA, moves=MOVES)
def test_discs(agree, rng, **traits):
    """Each row of I - gamma P gives a centre and a radius."""
    draw = Draw(rng, whole=True, **traits)
    agree([(draw.P_pi(), draw.gamma)])


@exercise("action_values")
@vary(**MODEL)
def test_action_values(agree, rng, **traits):
    """An action is worth its reward plus the discounted mean value of the next state."""
    draw = Draw(rng, **traits)
    agree([(draw.P(), draw.R(), draw.v(), draw.gamma)])


@exercise("state_values")
@vary(shape=SHAPE, choices=CHOICES, whole=WHOLE)
def test_state_values_are_weighted(agree, rng, **traits):
    """A state is worth the policy's mean of its action values."""
    draw = Draw(rng, **traits)
    agree([(draw.R(), draw.policy())])


@exercise("policy_matrix")
@vary(shape=SHAPE, choices=CHOICES)
def test_blocks_lie_on_the_diagonal(agree, rng, **traits):
    """Row s holds the policy of s in the columns of s, and zeros elsewhere."""
    agree([Draw(rng, whole=True, **traits).policy()])


@exercise("solve_action_values")
@vary(shape=SHAPE, gamma=GAMMA, choices=CHOICES, whole=WHOLE)
def test_action_values_of_a_policy(agree, rng, **traits):
    """The action values solve q = r + gamma P Pi q, whether or not an action is ever taken."""
    draw = Draw(rng, **traits)
    agree([(draw.P(), draw.R(), draw.policy(), draw.gamma)])
