"""Right answers to problem set 5 that differ from the solution in method."""

import numpy as np
from gridworld import grid_world
from invariance import affine_optimal_values
from mdp_solver import solve_mdp


def iterated_q(P, R, gamma):
    q = np.zeros(R.shape)
    while abs((new := R + gamma * P @ q.max(axis=1)) - q).max() > 1e-10:
        q = new
    return new


def best_of(q):
    return q > q.max(axis=1, keepdims=True) - 1e-6


def affine_optimal_values__list(v_star, alpha, beta, gamma):
    return [(alpha * value * (1 - gamma) + beta) / (1 - gamma) for value in v_star]


def affine_optimal_values__series(v_star, alpha, beta, gamma):
    return alpha * v_star + (beta * gamma ** np.arange(4000)).sum()


def changed_states__sets(P, R, new_R, gamma):
    def sets(rewards):
        return [
            {a for a, gap in enumerate(row) if gap < 1e-6}
            for row in solve_mdp(P, rewards, gamma)[1]
        ]

    return [old != new for old, new in zip(sets(R), sets(new_R), strict=True)]


def changed_states__own_solver(P, R, new_R, gamma):
    return (best_of(iterated_q(P, R, gamma)) ^ best_of(iterated_q(P, new_R, gamma))).max(axis=1)


def invariance_evidence__by_the_theorem(P, R, alpha, beta, gamma):
    q = R + gamma * P @ solve_mdp(P, R, gamma)[0]
    return [q, affine_optimal_values(q, alpha, beta, gamma), best_of(q).astype(int)]


def invariance_evidence__own_solver(P, R, alpha, beta, gamma):
    before, after = iterated_q(P, R, gamma), iterated_q(P, alpha * R + beta, gamma)
    return before.tolist(), after.tolist(), best_of(after).tolist()


def detour_cost__two_returns(steps, extra, target, other, gamma):
    def value(moves):
        walk = sum(other * gamma**k for k in range(moves - 1))
        return walk + target * gamma ** (moves - 1) / (1 - gamma)

    return value(steps) - value(steps + extra)


def detour_cost__missed_rewards(steps, extra, target, other, gamma):
    return np.sum((target - other) * gamma ** np.arange(steps - 1, steps - 1 + extra))


def step_penalty_evidence__by_the_theorem(grid, penalty, gamma):
    P, R = grid_world(grid)
    v, gaps = solve_mdp(P, R, gamma)
    best = gaps < 1e-6
    return R - penalty, affine_optimal_values(v, 1, -penalty, gamma), best / best.sum(1)[:, None]


def step_penalty_evidence__new_grid(grid, penalty, gamma):
    P, R = grid_world(grid, -1 - penalty, -1 - penalty, 1 - penalty, -penalty)
    q = iterated_q(P, R, gamma)
    return R.tolist(), q.max(axis=1), np.eye(5, dtype=int)[q.argmax(axis=1)]


def discount_sweep__shared_ties(grid, gammas, forbidden):
    values, policies = [], []
    for gamma in gammas:
        v, gaps = solve_mdp(*grid_world(grid, forbidden=forbidden), gamma)
        values.append(v)
        policies.append([(row < 1e-6) / (row < 1e-6).sum() for row in gaps])
    return values, policies


def discount_sweep__own_solver(grid, gammas, forbidden):
    q = np.array([iterated_q(*grid_world(grid, -1, forbidden), gamma) for gamma in gammas])
    return q.max(axis=2), np.eye(5)[4 - q[..., ::-1].argmax(axis=2)]


def turning_discount__upper_end(P, R, state, action, low, high, tol):
    if high - low <= tol:
        return high
    middle = (low + high) / 2
    half = (middle, high) if solve_mdp(P, R, middle)[1][state, action] < 1e-6 else (low, middle)
    return turning_discount__upper_end(P, R, state, action, *half, tol)


def turning_discount__scan(P, R, state, action, low, high, tol):
    while low + tol < high and solve_mdp(P, R, low + tol)[1][state, action] < 1e-6:
        low += tol
    return low


def negative_scale_counterexample__one_good_action(P, alpha, beta, gamma):
    return [[1] + [0] * (P.shape[1] - 1) for _ in P]


def negative_scale_counterexample__planted_values(P, alpha, beta, gamma):
    v = np.arange(len(P))
    return v[:, None] - gamma * P @ v - 100 * np.arange(P.shape[1])


def partial_shift_counterexample__others_lead(P, shifted, beta, gamma):
    return [[0 if moved else beta / 10 for moved in row] for row in shifted]


def partial_shift_counterexample__random_search(P, shifted, beta, gamma):
    rng = np.random.default_rng(0)
    while True:
        R = beta * rng.normal(size=shifted.shape)
        gaps = [solve_mdp(P, rewards, gamma)[1] for rewards in (R, R + beta * shifted)]
        if np.maximum(*gaps).min(axis=1).max() >= 1e-4:
            return R


def terminal_shift_counterexample__prize_for_leaving(beta, gamma):
    prize = beta * gamma / (1 - gamma) / 2
    return [[[0, 1], [1, 0]], [[0, 1], [0, 1]]], [[prize, 0], [0, 0]]


def terminal_shift_counterexample__chance_of_leaving(beta, gamma):
    P = np.array([[[0.9, 0.1], [0.2, 0.8]], [[0, 1], [0, 1]]])
    return P, np.array([[-beta / 2] * 2, [0, 0]])
