"""Problem set 6: a robot on an icy harbour.

A grid is a list of strings, as `harbour.py` describes. With S states and the 5 actions up, right,
down, left and stay, all as numpy arrays:

    P[s, a, t]    (S, 5, S)   the chance of moving from s to t under action a
    R[s, a]       (S, 5)      the expected reward for taking a in s
    policy[s, a]  (S, 5)      the chance of taking a in s; each row sums to 1

The checks use other grids too, of other sizes. Always 0 <= gamma < 1.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from harbour import end_states, next_states, ship_distances, start_state
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]


def slippery_transitions(grid: Sequence[str], noise: float) -> Array:
    """Return P, shape (S, 5, S), for this grid, where 0 <= noise <= 1.

    A move goes as the robot wants with chance 1 - noise. It slips to each of the two sides with
    chance noise / 2, and never backwards: "up" can slip to "left" or to "right". A move or a slip
    into the outer wall stays in place. "Stay" never slips. In an end state every action stays
    there.

    `next_states(grid)` says where each move leads, and `end_states(grid)` marks the end states.

    Example: for grid = ["S.", "~T"] and noise = 0.2, "right" from state 0 is [0.1, 0.8, 0.1, 0].
    """
    ### BEGIN SOLUTION
    firm = np.eye(len(grid) * len(grid[0]))[next_states(grid)]
    sideways = (firm[:, [1, 2, 3, 0, 4]] + firm[:, [3, 0, 1, 2, 4]]) / 2
    P = (1 - noise) * firm + noise * sideways
    ends = end_states(grid)
    P[ends] = np.eye(len(P))[ends, None]
    return np.asarray(P)
    ### END SOLUTION


def slippery_rewards(
    grid: Sequence[str], P: Array, prizes: Mapping[str, float], step: float
) -> Array:
    """Return the expected rewards R, shape (S, 5), for this grid and its transitions `P`.

    On the ice every action pays `step`, even one that stays in place or ends the episode. If it
    lands in an end state, it also pays the prize for that cell: `prizes["T"]`, `prizes["K"]` or
    `prizes["~"]`. After that nothing is paid: in an end state every action has the reward 0.

    Example: for grid = ["S.", "~T"], noise 0.2, prizes["~"] = -10 and step = -1, "right" from
    state 0 pays -1 + 0.1 * -10 = -2.
    """
    ### BEGIN SOLUTION
    on_arrival = np.array([prizes.get(cell, 0) for cell in "".join(grid)])
    return np.asarray(np.where(end_states(grid)[:, None], 0.0, step + P @ on_arrival))
    ### END SOLUTION


def value_iteration(P: Array, R: Array, gamma: float, tol: float) -> tuple[Array, Array]:
    """Return `(v, policy)`, of shapes (S,) and (S, A). This is your function from problem set 4.

    Start from zeros, and sweep until no value changes by more than `tol`. Then `v` is within
    tol / (1 - gamma) of v*. `policy` is greedy for the action values that `v` gives, and may break
    ties in any way. In the checks gamma is at most 0.99. Bring any helpers that it calls.

    Example: one state, R = [[1, 3]], gamma = 0.5 and tol = 1e-9 give about ([6], [[0, 1]]).
    """
    ### BEGIN SOLUTION
    v = np.zeros(len(R))
    while True:
        previous, v = v, (R + gamma * (P @ v)).max(axis=1)
        if abs(v - previous).max() <= tol:
            return v, np.eye(R.shape[1])[(R + gamma * (P @ v)).argmax(axis=1)]
    ### END SOLUTION


def evaluate_policy(P: Array, R: Array, policy: Array, gamma: float) -> Array:
    """Return the state values of `policy`, shape (S,). This is your function from problem set 4.

    They solve v = r_pi + gamma P_pi v, and must be correct to within 1e-6.

    Example: one state, R = [[1, 3]], policy = [[0.5, 0.5]] and gamma = 0.5 give [4].
    """
    ### BEGIN SOLUTION
    P_pi = np.einsum("sa,sat->st", policy, P)
    r_pi = (policy * R).sum(axis=1)
    return np.asarray(np.linalg.solve(np.eye(len(R)) - gamma * P_pi, r_pi))
    ### END SOLUTION


def run_episode(
    P: Array, policy: Array, start: int, ends: Mask, max_steps: int, seed: int
) -> list[int]:
    """Play one random episode, and return the list of its states, with `start` first.

    In each step, draw an action from `policy[s]`, and then the next state from `P[s, a]`. Stop in
    a state where `ends`, of shape (S,), is True, or after `max_steps` >= 0 steps. So the list has
    at most max_steps + 1 states. The model may have any number of actions.

    The same `seed` must give the same episode, and other seeds other episodes. You may draw in
    any way: the checks count how often each step happens.

    Example: if state 0 always leads to state 1, which is an end state, start = 0 gives [0, 1].
    """
    ### BEGIN SOLUTION
    rng, path = np.random.default_rng(seed), [start]
    while len(path) <= max_steps and not ends[path[-1]]:
        chances = policy[path[-1]] @ P[path[-1]]
        path.append(int(rng.multinomial(1, chances).argmax()))
    return path
    ### END SOLUTION


def episode_return(
    grid: Sequence[str], path: Sequence[int], prizes: Mapping[str, float], step: float, gamma: float
) -> float:
    """Return the discounted return that the robot really collects along `path`.

    `path` comes from `run_episode`: it starts on the ice, and only its last state can be an end
    state. Each step pays `step`, and a step that lands in an end state also pays its prize. The
    first step is not discounted. A path with one state has no steps, and the return 0.

    Example: grid = ["S.T"], path = [0, 1, 2], prizes["T"] = 10, step = -1 and gamma = 0.5 give
    -1 + 0.5 * 9 = 3.5.
    """
    ### BEGIN SOLUTION
    cells = "".join(grid)
    paid = [step + prizes.get(cells[state], 0) for state in path[1:]]
    return float(sum(gamma**time * reward for time, reward in enumerate(paid)))
    ### END SOLUTION


def choose_noise(behaviour: str) -> float:
    """Return a noise, from 0 to 1, that makes the optimal robot show this behaviour.

    `behaviour` is "edge", "inland" or "kiosk", as the lesson and `harbour.behaviours` define them.
    All else is fixed: the grid HARBOUR, the prizes PRIZES, step = -0.1 and gamma = 0.9.

    Every optimal policy must show the behaviour, where actions within 1e-6 of the best count as
    optimal. Any noise that works is accepted. You may find three numbers by trying, and just
    return them.
    """
    ### BEGIN SOLUTION
    return {"edge": 0.01, "inland": 0.15, "kiosk": 0.45}[behaviour]
    ### END SOLUTION


def choose_settings(behaviour: str) -> tuple[float, float]:
    """Return `(step, gamma)` that make the optimal robot show this behaviour.

    `behaviour` is "edge", "inland", "kiosk", "water" or "wait". The grid HARBOUR, the prizes PRIZES
    and noise = 0.04 are fixed. Keep -100 <= step <= 100 and 0 <= gamma <= 0.99.

    As in `choose_noise`, every optimal policy must show the behaviour, and any pair that works is
    accepted.
    """
    ### BEGIN SOLUTION
    return {
        "edge": (-0.7, 0.92),
        "inland": (0.0, 0.97),
        "kiosk": (0.0, 0.5),
        "water": (-20.0, 0.9),
        "wait": (3.0, 0.9),
    }[behaviour]
    ### END SOLUTION


def find_loop(grid: Sequence[str], R: Array, gamma: float) -> list[int]:
    """Return a loop that an optimal robot goes round for ever, or [] if its episode ends.

    The robot starts at S and never slips (noise = 0). `R`, shape (S, 5), may be any rewards, and is
    0 in the end states. List each state of the loop once, in the order of the visits, beginning
    with any of them. Leave out the states on the way to the loop. A robot that stays in one place
    has a loop of one state.

    If actions tie, follow any optimal policy. In the checks gamma is at most 0.95, and an action
    that is not optimal has a gap of at least 0.001.

    Example: a robot that visits 0, 1, 2, 3, 2, 3, ... gives [2, 3] or [3, 2].
    """
    ### BEGIN SOLUTION
    _, policy = value_iteration(slippery_transitions(grid, 0), R, gamma, 1e-6)
    onward, ends = next_states(grid), end_states(grid)
    state, visited = start_state(grid), []
    while state not in visited:
        visited.append(state)
        if ends[state]:
            return []
        state = int(onward[state, np.argmax(policy[state])])
    return visited[visited.index(state) :]
    ### END SOLUTION


def mended_bonus(grid: Sequence[str], gamma: float) -> Array:
    """Return a bonus, shape (S, S), that guides the robot to the ship and cannot be gamed.

    A step from s to t pays `bonus[s, t]` on top of its reward, as in `harbour.with_bonus`. Nothing
    is paid after the episode has ended. Here 0.5 <= gamma <= 0.99. Any table is accepted if its
    entries lie between -1000 and 1000 and it has these two properties:

    It guides: a step that lands nearer the ship pays at least 0.1 more. Let t and u both be in
    `next_states(grid)[s]`, and let none of s, t and u be an end state. If t is nearer the ship
    than u, by `ship_distances(grid)`, then bonus[s, t] >= bonus[s, u] + 0.1.

    It is safe: for every noise and all rewards, each state has the same optimal actions with the
    bonus as without it.
    """
    ### BEGIN SOLUTION
    potential = np.where(end_states(grid), 0.0, -ship_distances(grid))
    return np.asarray(gamma * potential - potential[:, None])
    ### END SOLUTION
