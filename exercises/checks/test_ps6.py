"""Public checks of problem set 6. The hidden ones make the same claims about other inputs.

The checks of your settings use your own `slippery_transitions` and `slippery_rewards`.
"""

import numpy as np
import pytest
from harbour import (
    BEHAVIOURS,
    HARBOUR,
    PRIZES,
    behaviours,
    end_states,
    next_states,
    ship_distances,
    with_bonus,
)
from mdp_solver import solve_mdp

from grader.checks import exercise, expect, number, numbers, parts

pytestmark = pytest.mark.copy_arguments

SMALL = ["S.", "~T"]
# Action 0 stays, and action 1 goes from state 0 to 1, from 1 to 2, and from 2 back to 0.
RING = np.stack([np.eye(3), np.eye(3)[[1, 2, 0]]], axis=1)
NO_ENDS = np.array([False, False, False])


def transitions(student, grid, noise):
    states = len("".join(grid))
    P = numbers(student.slippery_transitions(grid, noise), (states, 5, states), what="P")
    assert P.min() >= 0, "P holds a negative chance. Fix slippery_transitions first."
    for (s, a), total in np.ndenumerate(P.sum(axis=2)):
        assert abs(total - 1) < 1e-7, (
            f"P[{s}, {a}] sums to {total:g}, and each row must sum to 1. "
            "Fix slippery_transitions first."
        )
    return P


@exercise("slippery_transitions")
def test_slips_in_a_corner(student):
    """From a corner, each move slips sideways, and walls keep the robot in place."""
    corner = [[0.9, 0.1, 0, 0], [0.1, 0.8, 0.1, 0], [0.1, 0.1, 0.8, 0], [0.9, 0, 0.1, 0]]
    expect(transitions(student, SMALL, 0.2)[0], np.array([*corner, [1, 0, 0, 0]]), what="P[0]")


@exercise("slippery_transitions")
def test_nothing_leaves_an_end_state(student):
    """The kiosk, the water and the ship lead only to themselves."""
    P = transitions(student, ["SK.", "~.T"], 0.4)
    for end in (1, 3, 5):
        expect(P[end, :, end], np.ones(5), what=f"P[{end}, :, {end}]")


@exercise("slippery_rewards")
def test_prizes_by_their_chances(student):
    """The step and the mean prize are added up on the ice, and an end state pays 0."""
    P = np.zeros((3, 5, 3))
    P[0, :, 0] = P[2, :, 2] = 1
    P[1] = [[0.25, 0.5, 0.25], [0, 0.5, 0.5], [0.25, 0.5, 0.25], [0.5, 0.5, 0], [0, 1, 0]]
    R = student.slippery_rewards(["KS~"], P, {"T": 9, "K": 1, "~": -4}, -1)
    expect(R, np.array([[0] * 5, [-1.75, -3, -1.75, -0.5, -1], [0] * 5]))


@exercise("value_iteration")
def test_values_on_a_ring(student):
    """The robot walks to the state where staying costs least, unless it is too impatient."""
    R = np.array([[-2, -3], [-2, -3], [-1, -3]])
    for gamma, values, moves in (0.2, [-2.5, -2.5, -1.25], 0.0), (0.9, [-13.8, -12, -10], 1.0):
        v, policy = parts(student.value_iteration(RING, R, gamma, 1e-9), 2)
        expect(v, np.array(values), what="the values")
        expect(policy, [[1 - moves, moves]] * 2 + [[1.0, 0.0]], what="the policy")


@exercise("evaluate_policy")
def test_a_policy_on_a_ring(student):
    """The values of a policy that tosses a coin in state 0, moves in 1 and stays in 2."""
    R, policy = np.array([[0, 2], [9, 0], [1, 9]]), np.array([[0.5, 0.5], [0, 1], [1, 0]])
    expect(student.evaluate_policy(RING, R, policy, 0.5), [5 / 3, 1.0, 2.0], atol=1e-6)


@exercise("run_episode")
def test_a_certain_episode(student):
    """The episode stops at an end state, or after `max_steps` steps. It may have no steps."""
    moving, ends = np.array([[0.0, 1.0]] * 3), np.array([False, False, True])
    expect(student.run_episode(RING, moving, 0, ends, 10, 0), [0, 1, 2])
    expect(student.run_episode(RING, moving, 1, NO_ENDS, 4, 0), [1, 2, 0, 1, 2])
    expect(student.run_episode(RING, moving, 2, ends, 10, 0), [2])
    expect(student.run_episode(RING, moving, 0, ends, 0, 0), [0])


@exercise("run_episode")
def test_a_random_episode(student):
    """The robot tries to move 60% of the time, and 60% of the tries work. Seeds repeat."""
    P, policy = RING.copy(), np.array([[0.4, 0.6]] * 3)
    P[:, 1] = 0.4 * RING[:, 0] + 0.6 * RING[:, 1]

    def episode(steps, seed):
        return numbers(student.run_episode(P, policy, 0, NO_ENDS, steps, seed), (steps + 1,))

    moved = np.count_nonzero(np.diff(episode(1000, 1)))
    assert 270 < moved < 450, f"About 360 of 1000 steps should move, but {moved} did."
    assert (episode(40, 2) == episode(40, 2)).all(), "The same seed gave two different episodes."
    assert (episode(40, 2) != episode(40, 3)).any(), "Two different seeds gave the same episode."


@exercise("episode_return")
def test_four_paths(student):
    """Paths that end at the ship, in the water, on the ice, and before any step."""
    prizes = {"T": 6, "K": 2, "~": -8}
    for path, G in ([0, 1, 3], 1.5), ([0, 0, 0, 2], -3.75), ([0, 1], -1.0), ([0], 0.0):
        expect(student.episode_return(SMALL, path, prizes, -1, 0.5), G)


def optimal_behaviour(student, noise, step, gamma):
    P = transitions(student, HARBOUR, noise)
    R = numbers(student.slippery_rewards(HARBOUR, P, PRIZES, step), P.shape[:2], what="R")
    return " or ".join(behaviours(HARBOUR, solve_mdp(P, R, gamma)[1] < 1e-6))


@exercise("choose_noise")
def test_three_floors(student):
    """Each noise gives its behaviour in your model of the harbour."""
    for name in BEHAVIOURS[:3]:
        noise = number(student.choose_noise(name))
        assert 0 <= noise <= 1, "The noise is a chance, from 0 to 1."
        shown = optimal_behaviour(student, noise, -0.1, 0.9)
        assert shown == name, f'Your noise for "{name}", {noise:g}, gives: {shown}.'


@exercise("choose_settings")
def test_five_robots(student):
    """Each pair of settings gives its behaviour in your model of the harbour."""
    for name in BEHAVIOURS:
        step, gamma = map(number, parts(student.choose_settings(name), 2))
        assert abs(step) <= 100 and 0 <= gamma <= 0.99, "step or gamma is out of its range."
        shown = optimal_behaviour(student, 0.04, step, gamma)
        assert shown == name, f'Your settings for "{name}", ({step:g}, {gamma:g}), give: {shown}.'


def loop_from_smallest(student, grid, R, gamma):
    loop = numbers(student.find_loop(grid, R, gamma), (None,), what="the loop")
    return np.roll(loop, -loop.argmin()) if len(loop) else loop


@exercise("find_loop")
def test_a_loop_of_four(student):
    """The robot goes from S to a square of paying steps, and round it in the right direction."""
    R = np.zeros((6, 5))
    R[[1, 0, 3, 4], [3, 2, 1, 0]] = 1
    expect(loop_from_smallest(student, ["..S", "..T"], R, 0.9), [0, 3, 4, 1], what="the loop")


@exercise("find_loop")
def test_staying_or_leaving(student):
    """A patient robot stays for 1 a step. An impatient one takes 5 at the ship."""
    R = np.array([[0, 5, 0, 0, 1], [0, 0, 0, 0, 0]])
    expect(loop_from_smallest(student, ["ST"], R, 0.9), [0], what="the loop")
    expect(loop_from_smallest(student, ["ST"], R, 0.5), [], what="the loop")


@exercise("mended_bonus")
def test_it_guides_and_is_safe(student):
    """Nearer cells pay more. With all rewards 0, every action is still optimal."""
    grid = ["K...", "S..T", ".~.."]
    bonus = numbers(student.mended_bonus(grid, 0.8), (12, 12), what="the bonus")
    assert abs(bonus).max() <= 1000, "Keep the bonus between -1000 and 1000."
    far, ice = ship_distances(grid), np.flatnonzero(~end_states(grid))
    for s in ice:
        for t in np.intersect1d(next_states(grid)[s], ice):
            for u in np.intersect1d(next_states(grid)[s], ice):
                assert far[t] >= far[u] or bonus[s, t] + 1e-9 > bonus[s, u] + 0.1, (
                    f"From state {s}, landing in {t} should pay at least 0.1 more than in {u}."
                )
    lands = np.where(end_states(grid)[:, None], np.arange(12)[:, None], next_states(grid))
    P = np.eye(12)[lands]
    _, loss = solve_mdp(P, with_bonus(grid, P, np.zeros((12, 5)), bonus), 0.8)
    s = loss.max(axis=1).argmax()
    worst, best = lands[s, loss[s].argmax()], lands[s, loss[s].argmin()]
    ending = " One of those is an end state, after which nothing is paid back."
    assert loss.max() < 1e-4, (
        "The bonus is not safe. With no noise and no other rewards, all actions should tie. But "
        f"from state {s}, going to {worst} is now worse than going to {best} by {loss.max():.3g}."
        + (ending if end_states(grid)[[worst, best]].any() else "")
    )
