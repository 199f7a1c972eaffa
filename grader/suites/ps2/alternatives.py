"""Right answers to ps2 that differ from the solution. Each must earn full marks."""

import numpy as np
from bellman import (
    action_values,
    bellman_iterates,
    policy_rewards,
    policy_transitions,
    solve_bellman,
)


def dot(xs, ys):
    return sum(x * y for x, y in zip(xs, ys, strict=True))


def sweep(P_pi, r_pi, gamma, v):
    return [reward + gamma * dot(row, v) for row, reward in zip(P_pi, r_pi, strict=True)]


def policy_rewards__loops(R, policy):
    return [dot(policy[s], R[s]) for s in range(len(R))]


def policy_rewards__diagonal(R, policy):
    return np.diag(policy @ R.T)


def policy_transitions__loops(P, policy):
    return [[dot(policy[s], P[s, :, t]) for t in range(len(P))] for s in range(len(P))]


def policy_transitions__einsum(P, policy):
    return np.einsum("sa,sat->st", policy, P)


def state_backup__reward_inside_the_sum(P, R, policy, v, gamma, s):
    return sum(
        policy[s, a] * P[s, a, t] * (R[s, a] + gamma * v[t]) for a, t in np.ndindex(*P[s].shape)
    )


def state_backup__whole_sweep(P, R, policy, v, gamma, s):
    return (policy_rewards(R, policy) + gamma * policy_transitions(P, policy) @ v)[s]


def model_from_joint__loops(joint, rewards):
    P, R = np.zeros(joint.shape[:3]), np.zeros(joint.shape[:2])
    for (s, a, t, k), chance in np.ndenumerate(joint):
        P[s, a, t] += chance
        R[s, a] += chance * rewards[k]
    return [P.tolist(), R.tolist()]


def model_from_joint__einsum(joint, rewards):
    return np.einsum("satk->sat", joint), np.einsum("satk,k->sa", joint, rewards)


def rewards_from_arrivals__loops(P, arrival):
    return [[dot(row, arrival) for row in rows] for rows in P]


def rewards_from_arrivals__broadcast(P, arrival):
    return (P * arrival).sum(axis=-1)


def solve_bellman__inverse(P_pi, r_pi, gamma):
    return np.linalg.inv(np.identity(len(P_pi)) - gamma * P_pi).dot(r_pi)


def solve_bellman__least_squares(P_pi, r_pi, gamma):
    return np.linalg.lstsq(np.eye(len(P_pi)) - gamma * P_pi, r_pi)[0]


def solve_bellman__elimination(P_pi, r_pi, gamma):
    # The matrix is diagonally dominant, so no pivoting is needed.
    rows = np.column_stack([np.eye(len(P_pi)) - gamma * P_pi, r_pi])
    for i in range(len(rows)):
        rows[i] /= rows[i, i]
        for j in set(range(len(rows))) - {i}:
            rows[j] -= rows[j, i] * rows[i]
    return rows[:, -1].tolist()


def gershgorin_discs__from_the_diagonal(P_pi, gamma):
    return 1 - gamma * P_pi.diagonal(), gamma * (1 - P_pi.diagonal())


def gershgorin_discs__loops(P_pi, gamma):
    states = range(len(P_pi))
    centres = [1 - gamma * P_pi[s, s] for s in states]
    return [centres, [sum(gamma * P_pi[s, t] for t in states if t != s) for s in states]]


def bellman_iterates__lists(P_pi, r_pi, gamma, v0, k):
    rows = [list(v0)]
    while len(rows) <= k:
        rows.append(sweep(P_pi, r_pi, gamma, rows[-1]))
    return rows


def bellman_iterates__from_the_errors(P_pi, r_pi, gamma, v0, k):
    v = solve_bellman(P_pi, r_pi, gamma)
    return [v + np.linalg.matrix_power(gamma * P_pi, i) @ (v0 - v) for i in range(k + 1)]


def error_after__loops(P_pi, gamma, delta0, k):
    for _ in range(k):
        delta0 = [gamma * dot(row, delta0) for row in P_pi]
    return delta0


def error_after__iterates_without_reward(P_pi, gamma, delta0, k):
    return bellman_iterates(P_pi, np.zeros(len(P_pi)), gamma, delta0, k)[k]


def iterate_bellman__loops(P_pi, r_pi, gamma, tol):
    v, change = [0] * len(r_pi), float("inf")
    while change >= tol:
        old, v = v, sweep(P_pi, r_pi, gamma, v)
        change = max(abs(a - b) for a, b in zip(old, v, strict=True))
    return v


def iterate_bellman__in_place(P_pi, r_pi, gamma, tol):
    v = np.zeros(len(r_pi))
    while True:
        change = 0
        for s in range(len(v)):
            old, v[s] = v[s], r_pi[s] + gamma * P_pi[s] @ v
            change = max(change, abs(v[s] - old))
        if change <= tol:
            return v


def iterate_bellman__previous_iterate(P_pi, r_pi, gamma, tol):
    v = np.zeros(len(r_pi))
    while abs((new := r_pi + gamma * P_pi @ v) - v).max() > tol:
        v = new
    return v


def iterate_bellman__stricter_norm(P_pi, r_pi, gamma, tol):
    old, v = np.zeros(len(r_pi)), r_pi
    while np.linalg.norm(v - old, 1) > tol:
        old, v = v, r_pi + gamma * P_pi @ v
    return v


def iterate_bellman__error_below_tol(P_pi, r_pi, gamma, tol):
    old, v = np.zeros(len(r_pi)), r_pi
    while gamma * abs(v - old).max() > tol * (1 - gamma):
        old, v = v, r_pi + gamma * P_pi @ v
    return v


def iterate_bellman__sweeps_counted_ahead(P_pi, r_pi, gamma, tol):
    v, largest_change = r_pi, abs(r_pi).max()
    while largest_change > tol:
        v, largest_change = r_pi + gamma * P_pi @ v, gamma * largest_change
    return v


def action_values__loops(P, R, v, gamma):
    return [sweep(P[s], R[s], gamma, v) for s in range(len(R))]


def action_values__reward_inside_the_sum(P, R, v, gamma):
    return (P * (R[:, :, None] + gamma * v)).sum(axis=2)


def state_values__loops(q, policy):
    return [dot(policy[s], q[s]) for s in range(len(q))]


def state_values__scribbles_on_q(q, policy):
    q = q.astype(float, copy=False)
    q *= policy
    return q.sum(axis=1)


def policy_matrix__slices(policy):
    states, actions = policy.shape
    Pi = np.zeros((states, policy.size))
    for s in range(states):
        Pi[s, s * actions : (s + 1) * actions] = policy[s]
    return Pi


def policy_matrix__kronecker(policy):
    return np.kron(np.eye(len(policy)), np.ones(policy.shape[1])) * policy.ravel()


def solve_action_values__through_state_values(P, R, policy, gamma):
    v = solve_bellman(policy_transitions(P, policy), policy_rewards(R, policy), gamma)
    return action_values(P, R, v, gamma)


def solve_action_values__inverse(P, R, policy, gamma):
    pairs = np.einsum("sat,tb->satb", P, policy).reshape(R.size, R.size)
    return (np.linalg.inv(np.eye(R.size) - gamma * pairs) @ R.ravel()).reshape(R.shape)
