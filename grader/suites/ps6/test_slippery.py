"""Hidden checks of problem set 6. Episodes, settings, loops and bonuses are judged by property."""

from itertools import pairwise

import numpy as np
import pytest
from harbour import (
    BEHAVIOURS,
    HARBOUR,
    PRIZES,
    behaviours,
    end_states,
    next_states,
    progress_bonus,
    ship_distances,
    start_state,
    with_bonus,
)
from mdp_solver import solve_mdp

from grader.checks import Trait, exercise, expect, number, numbers, parts, vary

pytestmark = pytest.mark.copy_arguments

CLOSE = {"rtol": 1e-6, "atol": 1e-6}
TIE = 1e-6


def random_grid(rng, rows, columns):
    cells = rng.permutation(list("STK~".ljust(rows * columns, ".")))
    return ["".join(row) for row in cells.reshape(rows, columns)]


def random_prizes(rng):
    return dict(zip("TK~", rng.uniform([5, 1, -20], [20, 4, -5]).round(2).tolist(), strict=True))


STEP = {
    "a step costs something": lambda rng: -round(rng.uniform(0.1, 2), 2),
    "steps are free": lambda rng: 0,
}
PAY = {"the prizes are the harbour's": lambda rng: PRIZES, "the prizes differ": random_prizes}


def random_model(rng, states, actions):
    return rng.dirichlet(np.ones(states), (states, actions)), rng.normal(size=(states, actions))


def harbour_model(solution, noise, step, grid=HARBOUR):
    P = solution.slippery_transitions(grid, noise)
    return P, solution.slippery_rewards(grid, P, PRIZES, step)


def state_list(got, states, what):
    listed = numbers(got, (None,), what=what).tolist()
    assert set(listed) <= set(range(states)), f"The states are the numbers 0 to {states - 1}."
    return [int(state) for state in listed]


@exercise("slippery_transitions", weight=2)
def test_slips_and_walls(agree):
    """Moves slip to both sides, walls add their chances to staying, and "stay" never slips."""
    agree([(["S."], 0.2), (["S..", "..."], 0.3), ([".", "S", "."], 1), (["..", ".S"], 0)])


@exercise("slippery_transitions")
def test_end_states(agree, rng):
    """The ship, the kiosk and the water are never left."""
    agree([(["ST"], 0.2), (random_grid(rng, 3, 4), rng.uniform(0.1, 0.9))])


@exercise("slippery_rewards")
@vary(noise={"nothing slips": 0, "moves slip": 0.3}, step=STEP, prizes=PAY)
def test_expected_prizes(agree, solution, rng, noise, step, prizes):
    """A step on the ice pays `step`, and each prize times its chance. An end state pays 0."""
    grid = random_grid(rng, 2, 4)
    agree([(grid, solution.slippery_transitions(grid, noise), prizes(rng), step(rng))])


@exercise("value_iteration")
def test_optimal_values(student, solution, rng):
    """The values are as near to v* as `tol` promises, and the policy is greedy for them."""
    P, R = random_model(rng, 4, 3)
    problems = [
        (np.ones((1, 2, 1)), np.array([[-3, -1]]), 0.5, 1e-9),
        (*harbour_model(solution, 0.2, -0.5, ["K..", "S.T", "~~~"]), 0.9, 1e-7),
        (P, R - 3, 0.99, 1e-2),
        # The larger reward now leads to the worse state, so the discount decides.
        (np.array([np.eye(2), np.eye(2)[[1, 1]]]), np.array([[1, 2], [0.2, 0.2]]), 0.3, 1e-6),
        (np.array([np.eye(2), np.eye(2)[[1, 1]]]), np.array([[1, 2], [0.2, 0.2]]), 0.6, 1e-6),
    ]
    for P, R, gamma, tol in problems:
        v, policy = parts(student.value_iteration(P, R, gamma, tol), 2)
        v_star, error = solve_mdp(P, R, gamma)[0], tol / (1 - gamma)
        expect(v, v_star, rtol=1e-12, atol=error * (1 + 1e-6), what="the values")
        policy = numbers(policy, R.shape, what="the policy")
        assert policy.min() >= 0, "The policy holds a negative probability."
        expect(policy.sum(axis=1), np.ones(len(R)), what="the sums of the policy's rows", **CLOSE)
        q = R + gamma * P @ numbers(v, v_star.shape)
        # Greedy for the sweep before is allowed, and so is sharing among near ties.
        short = q.max(axis=1) - (policy * q).sum(axis=1) - 2 * error - 2e-5 * abs(q).max()
        assert short.max() <= 0, f"The policy is not greedy in state {short.argmax()}."


@exercise("evaluate_policy")
def test_policy_values(agree, rng):
    """The values solve the Bellman equation of the given policy."""
    policy = rng.dirichlet(np.ones(3), 4)
    agree([(*random_model(rng, 4, 3), policy, gamma) for gamma in (0.5, 0.95, 0)], **CLOSE)


@exercise("run_episode")
def test_where_an_episode_stops(student, rng):
    """An episode begins at `start`, and stops at an end state or after `max_steps` steps."""
    ring = np.stack([np.eye(5), np.roll(np.eye(5), 1, axis=1)], axis=1)
    onward, seed = np.eye(2)[[1] * 5], int(rng.integers(1000))
    for start, end, max_steps, path in [
        (1, 4, 9, [1, 2, 3, 4]),
        (3, 2, 2, [3, 4, 0]),
        (2, 2, 9, [2]),
        (0, 4, 0, [0]),
    ]:
        expect(student.run_episode(ring, onward, start, np.arange(5) == end, max_steps, seed), path)


@exercise("run_episode", weight=2)
def test_the_chances_of_each_step(student, rng):
    """Steps happen as often as the policy and P say, and the seed decides the episode."""
    # Drawing only the action, or only the next state, moves some chance by 0.2 or more.
    rows = np.array([[0.1, 0.9, 0], [0.6, 0.1, 0.3]])
    P = np.array([np.roll(rows, state, axis=1) for state in range(3)])
    policy, ends = np.array([[0.3, 0.7]] * 3), np.zeros(3, dtype=bool)
    # The other states list their actions in the opposite order, so each needs its own row.
    P[1:], policy[1:] = P[1:, ::-1].copy(), policy[1:, ::-1].copy()
    chances, steps, seed = policy[0] @ rows, 1000, int(rng.integers(1000))
    path = state_list(student.run_episode(P, policy, 0, ends, steps, seed), 3, "the episode")
    assert len(path) == steps + 1, f"With no end state, {steps} steps visit {steps + 1} states."
    shares = np.bincount(np.diff(path) % 3, minlength=3) / steps
    for ahead, (share, chance) in enumerate(zip(shares, chances, strict=True)):
        # Six standard errors: a right answer fails about once in a hundred million seeds.
        assert abs(share - chance) < 6 * np.sqrt(chance * (1 - chance) / steps), (
            f"A step goes from s to (s + {ahead}) % 3 with the chance {chance:.2f}, but {share:.2f}"
            " of your steps do. Draw both the action and the next state, again in every step."
        )
    first, again, other = (
        state_list(student.run_episode(P, policy, 0, ends, 30, it), 3, "the episode")
        for it in (seed, seed, seed + 1)
    )
    assert first == again, "The same seed gave two different episodes."
    assert first != other, "Two different seeds gave the same episode."


@exercise("episode_return")
@vary(
    path=Trait(
        {
            "the path ends at the ship": [1, 2, 5],
            "the path ends in the water": [1, 1, 4, 4, 3],
            "the path ends at the kiosk": [1, 0],
            "the path stops on the ice": [1, 2, 1, 4],
        },
        extreme={"the path has no steps": [1]},
    ),
    step=STEP,
    gamma=Trait([0.5, 0.95], extreme=[0.0]),
)
def test_collected_returns(agree, rng, path, step, gamma):
    """Each step pays `step`, and the last one also pays the prize where it lands."""
    agree([(["KS.", "~.T"], path, random_prizes(rng), step(rng), gamma)])


def expect_behaviour(solution, wanted, noise, step, gamma):
    _, gaps = solve_mdp(*harbour_model(solution, noise, step), gamma)
    shown = behaviours(HARBOUR, gaps < TIE)
    assert shown == [wanted], (
        f"With noise = {noise:g}, step = {step:g} and gamma = {gamma:g}, the optimal behaviour is "
        f'{" or ".join(map(repr, shown))}. It should be only "{wanted}".'
    )


def expect_noise(student, solution, wanted):
    noise = number(student.choose_noise(wanted), what="the noise")
    assert 0 <= noise <= 1, "The noise is a chance, from 0 to 1."
    expect_behaviour(solution, wanted, noise, -0.1, 0.9)


@exercise("choose_noise")
def test_noise_for_the_ship(student, solution):
    """One noise sends the robot along the edge, and another sends it inland."""
    expect_noise(student, solution, "edge")
    expect_noise(student, solution, "inland")


@exercise("choose_noise")
def test_noise_for_the_kiosk(student, solution):
    """Noise alone can make the robot give up the ship, and go to the kiosk."""
    expect_noise(student, solution, "kiosk")


def settings_check(wanted):
    """One check for each behaviour, so that each earns its own point."""

    def check(student, solution):
        step, gamma = numbers(student.choose_settings(wanted), (2,), what="(step, gamma)").tolist()
        assert abs(step) <= 100, "Keep step between -100 and 100."
        assert 0 <= gamma <= 0.99, "Return (step, gamma), with gamma between 0 and 0.99."
        expect_behaviour(solution, wanted, 0.04, step, gamma)

    check.__doc__ = f'The settings for "{wanted}" give that behaviour.'
    return exercise("choose_settings")(check)


test_edge, test_inland, test_kiosk, test_water, test_wait = map(settings_check, BEHAVIOURS)


def expect_loop(student, solution, grid, R, gamma):
    _, gaps = solve_mdp(solution.slippery_transitions(grid, 0), R, gamma)
    assert not ((TIE < gaps) & (gaps < 0.001)).any(), "The docstring promises larger gaps."
    onward, ends = next_states(grid), end_states(grid)
    steps = {(s, int(onward[s, a])) for s, a in np.argwhere(gaps < TIE).tolist() if not ends[s]}
    reached = {start_state(grid)}
    for _ in ends:
        reached |= {t for s, t in steps if s in reached}
    loop = state_list(student.find_loop(grid, R, gamma), len(R), "the loop")
    if not loop:
        assert ends[list(reached)].any(), "The optimal robot never ends its episode here."
        return
    assert not ends[loop].any(), "An end state is no part of a loop. If the robot ends, return []."
    assert len(set(loop)) == len(loop), "List each state of the loop only once."
    for s, t in pairwise([*loop, loop[0]]):
        assert (s, t) in steps, f"Your loop goes from {s} to {t}, but no optimal action does that."
    assert loop[0] in reached, "No optimal robot reaches that loop from S."


def paid_walk(grid, walk, pay):
    """Rewards of -1 on the ice, except for the steps of `walk`."""
    R = np.where(end_states(grid)[:, None], 0, np.full(5, -1.0))
    for s, t in pairwise(walk):
        R[s, next_states(grid)[s] == t] = pay
    return R


@exercise("find_loop", weight=2)
def test_loops(student, solution, rng):
    """The loop is the one that the robot reaches from S, in order, without the way there."""
    grid = ["...T", "...S", "...."]
    around = [[5, 1, 0, 4, 5], [5, 9, 8, 4, 5], [5, 4, 0, 1, 5], [5, 4, 8, 9, 5]][rng.integers(4)]
    for walk in ([7, 6, 2, 6], [7, 6, *around], [7, 11, 11]):
        expect_loop(student, solution, grid, paid_walk(grid, walk, int(rng.integers(1, 9))), 0.9)


@exercise("find_loop")
def test_when_gaming_pays(student, solution):
    """The same bonus is gamed by a patient robot, while an impatient one ends its episode."""
    grid = ["S..T"]
    P, R = harbour_model(solution, 0, 0, grid)
    R = with_bonus(grid, P, R, progress_bonus(grid, 2))
    for scale, gamma in (1, 0.5), (1, 0.95), (1, 0.8), (0.05, 0.95):
        expect_loop(student, solution, grid, scale * R, gamma)


@exercise("mended_bonus")
def test_a_safe_guide(student, solution, rng):
    """The bonus pays more for landing nearer the ship, and changes no optimal action."""
    for grid, gamma in (["S..T"], 0.5), (["K.S.", "~..T"], 0.9), (random_grid(rng, 4, 3), 0.99):
        distance, ends = ship_distances(grid), end_states(grid)
        bonus = numbers(student.mended_bonus(grid, gamma), (len(ends),) * 2, what="the bonus")
        assert abs(bonus).max() <= 1000, "Keep the bonus between -1000 and 1000."
        for s in np.flatnonzero(~ends):
            ice = [t for t in next_states(grid)[s] if not ends[t]]
            for t, u in ((t, u) for t in ice for u in ice if distance[t] < distance[u]):
                assert bonus[s, t] - bonus[s, u] > 0.1 - 1e-9, (
                    f"State {t} is nearer the ship than state {u}, so bonus[{s}, {t}] should be "
                    f"at least 0.1 more than bonus[{s}, {u}]."
                )
        # With no rewards all actions tie. A bonus that keeps every tie is safe in any model.
        P = solution.slippery_transitions(grid, 0)
        _, gaps = solve_mdp(P, with_bonus(grid, P, np.zeros((len(P), 5)), bonus), gamma)
        s, a = np.unravel_index(gaps.argmax(), gaps.shape)
        assert gaps.max() < 1e-4, (
            "The bonus is not safe. With no noise and all rewards 0, every action is optimal. "
            f"With your bonus, action {a} in state {s} has a gap of {gaps.max():.3g}."
        )
