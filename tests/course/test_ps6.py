"""The project's model against gymnasium, its mathematics, and the claims of its lesson."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, solution_module

ps6, harbour, solver = map(solution_module, ("slippery", "harbour", "mdp_solver"))
GRID = harbour.HARBOUR
START = harbour.start_state(GRID)


def model(noise, step=-0.1):
    P = ps6.slippery_transitions(GRID, noise)
    return P, ps6.slippery_rewards(GRID, P, harbour.PRIZES, step)


def shown(P, R, gamma=0.9):
    return harbour.behaviours(GRID, solver.solve_mdp(P, R, gamma)[1] < 1e-6)


def test_the_model_is_frozen_lake_at_a_noise_of_two_thirds():
    lake = gymnasium.make("FrozenLake-v1").unwrapped
    grid = [row.tobytes().decode().translate(str.maketrans("FHG", ".~T")) for row in lake.desc]
    P, R = np.zeros((16, 4, 16)), np.zeros((16, 4))
    for s, a in np.ndindex(R.shape):
        # The lake's actions are left, down, right, up.
        for chance, t, reward, _ in lake.P[s][3 - a]:
            P[s, a, t] += chance
            R[s, a] += chance * reward
    ours = ps6.slippery_transitions(grid, 2 / 3)
    assert ours[:, :4] == pytest.approx(P)
    assert ps6.slippery_rewards(grid, ours, {"T": 1, "K": 0, "~": 0}, 0)[:, :4] == pytest.approx(R)


def test_episodes_average_to_the_optimal_value():
    P, R = model(0.2)
    v, policy = ps6.value_iteration(P, R, 0.9, 1e-9)
    ends = harbour.end_states(GRID)
    paths = [ps6.run_episode(P, policy, START, ends, 200, seed) for seed in range(1000)]
    returns = [ps6.episode_return(GRID, path, harbour.PRIZES, -0.1, 0.9) for path in paths]
    assert abs(np.mean(returns) - v[START]) < 3 * np.std(returns) / np.sqrt(len(returns))


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.floats(0, 1), st.floats(-5, 5), st.floats(0.5, 0.99), st.floats(0.1, 100))
def test_the_mended_bonus_changes_no_gap(noise, step, gamma, size):
    P, R = model(noise, step)
    shaped = harbour.with_bonus(GRID, P, R, size * ps6.mended_bonus(GRID, gamma))
    before, after = (solver.solve_mdp(P, rewards, gamma)[1] for rewards in (R, shaped))
    assert after == pytest.approx(before, abs=1e-6)


@pytest.mark.parametrize(
    ("letters", "names"),
    [
        (["S", "R", "R"], ["wait"]),
        (["R", "R", "S"], ["edge"]),
        (["R", "U", "R"], ["inland"]),
        (["UD", "S", "S"], ["kiosk", "water"]),
        (["R", "RU", "RD"], ["edge", "inland", "wait"]),
    ],
)
def test_behaviours_name_every_plan_that_ties_allow(letters, names):
    """The letters are the actions allowed at the start, right of it, and above that."""
    grid, allowed = ["K..", "S.T", "~~~"], np.zeros((9, 5), dtype=bool)
    for state, actions in zip([3, 4, 1, 2], [*letters, "D"], strict=True):
        allowed[state] = [action in actions for action in "URDLS"]
    assert harbour.behaviours(grid, allowed) == names


def test_the_claims_of_the_lesson():
    text = " ".join((ROOT / "exercises/lessons/ps6.md").read_text(encoding="utf-8").split())
    assert f"= {model(0.2)[1][START, 1]:g}$" in text
    assert [shown(*model(noise)) for noise in (0, 0.2, 0.4)] == [["edge"], ["inland"], ["kiosk"]]

    def gamed(size, gamma, noise=0):
        P, R = model(noise)
        return shown(P, harbour.with_bonus(GRID, P, R, harbour.progress_bonus(GRID, size)), gamma)

    assert gamed(3, 0.9) == gamed(3, 0.9, noise=0.1) == gamed(1, 0.99) == ["wait"]
    assert gamed(1, 0.9) == ["edge"]
