"""Other right answers to problem set 6. `grade verify` holds that each earns full marks."""

import random

import numpy as np
from gridworld import MOVES
from harbour import end_states, plan, ship_distances
from mdp_solver import is_optimal, solve_mdp
from slippery import slippery_transitions


def slippery_transitions__plain_loops(grid, noise):
    rows, columns = len(grid), len(grid[0])
    P = [[[0.0] * (rows * columns) for _ in MOVES] for _ in range(rows * columns)]
    for s in range(rows * columns):
        y, x = divmod(s, columns)
        for a, (dy, dx) in enumerate(MOVES):
            for down, right, chance in (
                (dy, dx, 1 - noise),
                (dx, dy, noise / 2),
                (-dx, -dy, noise / 2),
            ):
                moves = grid[y][x] in "S." and 0 <= y + down < rows and 0 <= x + right < columns
                P[s][a][s + down * columns + right if moves else s] += chance
    return P


def slippery_rewards__plain_loops(grid, P, prizes, step):
    cells, R = "".join(grid), np.zeros(P.shape[:2])
    for s, a, t in np.argwhere(P):
        if cells[s] not in prizes:
            R[s, a] += P[s, a, t] * (step + prizes.get(cells[t], 0))
    return R


def value_iteration__in_place_with_shared_ties(P, R, gamma, tol):
    v, change = np.zeros(len(R)), np.inf
    while change >= tol:
        before = v.copy()
        for s in range(len(v)):
            v[s] = max(R[s] + gamma * P[s] @ v)
        change = np.linalg.norm(v - before)
    q = R + gamma * P @ v
    best = np.isclose(q, q.max(axis=1, keepdims=True))
    return v, best / best.sum(axis=1, keepdims=True)


def value_iteration__previous_iterate(P, R, gamma, tol):
    v = np.zeros(len(R))
    while np.abs((q := R + gamma * P @ v).max(axis=1) - v).max() > tol:
        v = q.max(axis=1)
    return v, np.identity(q.shape[1], dtype=int)[q.argmax(axis=1)]


def evaluate_policy__by_sweeps(P, R, policy, gamma):
    v = np.zeros(len(R))
    for _ in range(500):
        v = (policy * (R + gamma * P @ v)).sum(axis=1)
    return v


def run_episode__two_draws(P, policy, start, ends, max_steps, seed):
    rng, states = np.random.default_rng(seed), [start]
    for _ in range(max_steps):
        if ends[s := states[-1]]:
            break
        states.append(rng.choice(len(P), p=P[s, rng.choice(P.shape[1], p=policy[s])]))
    return np.array(states)


def run_episode__standard_library(P, policy, start, ends, max_steps, seed):
    random.seed(seed)
    states = (start,)
    while not ends[states[-1]] and len(states) < max_steps + 1:
        [row] = random.choices(P[states[-1]], policy[states[-1]])
        states += tuple(random.choices(range(len(row)), row))
    return states


def episode_return__from_the_back(grid, path, prizes, step, gamma):
    total = 0
    for state in path[:0:-1]:
        row, column = divmod(state, len(grid[0]))
        total = step + prizes.get(grid[row][column], 0) + gamma * total
    return total


def choose_noise__other_numbers(behaviour):
    return {"edge": 0, "inland": 0.3, "kiosk": 0.6}[behaviour]


def choose_settings__other_numbers(behaviour):
    steps = {"edge": -1, "inland": 0.2, "kiosk": -3, "water": -100, "wait": 100}
    return [steps[behaviour], 0.99 if behaviour == "edge" else 0.9]


def find_loop__last_tie_and_other_start(grid, R, gamma):
    optimal = is_optimal(solve_mdp(slippery_transitions(grid, 0), R, gamma)[1])
    *path, last = plan(grid, optimal * np.arange(1, 6))
    return np.roll(path[path.index(last) :], 1) if last in path else ()


def mended_bonus__closeness(grid, gamma):
    closeness = (20 - ship_distances(grid)) ** 2 * ~end_states(grid)
    return [[gamma * there - here for there in closeness] for here in closeness]


def mended_bonus__only_possible_steps(grid, gamma):
    cost = 0.2 * ship_distances(grid) * ~end_states(grid)
    possible = slippery_transitions(grid, 0).any(axis=1)
    return possible * (cost[:, None] - gamma * cost)
