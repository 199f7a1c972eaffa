"""The hidden checks of ps2, but for those of the iteration."""

import pytest
from mdps import CHOICES, MOVES, SHAPE, STATES, WHOLE, ZEROS, Draw, distributions

from grader.checks import Trait, exercise, vary

pytestmark = pytest.mark.copy_arguments

# Every call costs each student's grading some time, so a one-line exercise gets few traits.
SQUARE = Trait(
    {"there are 2 states and 2 actions": (2, 2)},
    extreme={"there is one state": (1, 3), "there is one action": (4, 1)},
)
GAMMA = Trait([0.8], extreme=[0.0])
MODEL = {"shape": SHAPE, "gamma": GAMMA, "moves": MOVES, "whole": WHOLE, "zeros": ZEROS}


@exercise("policy_rewards")
@vary(shape=SQUARE, whole=WHOLE)
def test_rewards_are_weighted(agree, rng, **traits):
    """Each action's reward counts as often as the policy takes it."""
    draw = Draw(rng, **traits)
    agree([(draw.R(), draw.policy())])


@exercise("policy_transitions")
@vary(shape=SQUARE, moves=MOVES)
def test_transitions_are_weighted(agree, rng, **traits):
    """Row s mixes the actions' successors in the policy's proportions."""
    draw = Draw(rng, whole=True, **traits)
    agree([(draw.P(), draw.policy())])


@exercise("state_backup")
@vary(**MODEL)
def test_backup(agree, rng, **traits):
    """A backup is the mean reward plus the discounted mean value of the next state."""
    draw = Draw(rng, **traits)
    s = draw.shape[0] // 3
    agree([(draw.P(), draw.R(), draw.policy(), draw.v(), draw.gamma, s)])


@exercise("model_from_joint")
@vary(shape=SQUARE, whole=WHOLE)
def test_joint_is_summed_out(agree, rng, **traits):
    """P sums the joint table over rewards, and R is the mean reward."""
    draw = Draw(rng, **traits)
    P, count = draw.P(), draw.shape[1] + (draw.shape[0] > 2)
    agree([(P[..., None] * distributions(rng, *P.shape, count), draw.numbers(count))])


@exercise("rewards_from_arrivals")
@vary(shape=SQUARE, whole=WHOLE)
def test_arrivals_are_weighted(agree, rng, **traits):
    """Each successor's reward counts as often as it is reached."""
    draw = Draw(rng, **traits)
    agree([(draw.P(), draw.v())])


@exercise("solve_bellman")
@vary(**MODEL | {"shape": STATES, "gamma": Trait([0.8], extreme=[0.0, 0.9999])})
def test_values_of_chains(agree, rng, **traits):
    """The values solve v = r + gamma P v."""
    draw = Draw(rng, **traits)
    agree([(draw.P_pi(), draw.v(), draw.gamma)])


@exercise("gershgorin_discs")
@vary(shape=STATES, gamma=GAMMA)
def test_discs(agree, rng, **traits):
    """Each row of I - gamma P gives a centre and a radius."""
    draw = Draw(rng, **traits)
    agree([(draw.P_pi(), draw.gamma)])


@exercise("action_values")
@vary(**MODEL)
def test_action_values(agree, rng, **traits):
    """An action is worth its reward plus the discounted mean value of the next state."""
    draw = Draw(rng, **traits)
    agree([(draw.P(), draw.R(), draw.v(), draw.gamma)])


@exercise("state_values")
@vary(shape=SQUARE, whole=WHOLE)
def test_state_values_are_weighted(agree, rng, **traits):
    """A state is worth the policy's mean of its action values."""
    draw = Draw(rng, **traits)
    agree([(draw.R(), draw.policy())])


@exercise("policy_matrix")
@vary(shape=SQUARE, choices=CHOICES)
def test_blocks_lie_on_the_diagonal(agree, rng, **traits):
    """Row s holds the policy of s in the columns of s, and zeros elsewhere."""
    agree([Draw(rng, whole=True, **traits).policy()])


@exercise("solve_action_values")
@vary(shape=SHAPE, gamma=GAMMA, choices=CHOICES, whole=WHOLE)
def test_action_values_of_a_policy(agree, rng, **traits):
    """The action values solve q = r + gamma P Pi q, whether or not an action is ever taken."""
    draw = Draw(rng, **traits)
    agree([(draw.P(), draw.R(), draw.policy(), draw.gamma)])
