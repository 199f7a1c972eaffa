"""Right answers to problem set 4 that differ from the solution in method."""

import numpy as np
from optimality import (
    evaluate_policy,
    greedy_policy,
    improve_policy,
    optimal_actions,
    optimality_backup,
    q_optimality_backup,
    value_iteration,
)


def row_of_q(P, R, v, gamma, s):
    return [
        sum(P[s, a, t] * (R[s, a] + gamma * v[t]) for t in range(len(v))) for a in range(len(R[s]))
    ]


def table_of_q(P, R, v, gamma):
    return [row_of_q(P, R, v, gamma, s) for s in range(len(v))]


def shared(q):
    best = q == q.max(axis=1, keepdims=True)
    return best / best.sum(axis=1, keepdims=True)


def evaluate_policy__inverse(P, R, policy, gamma):
    P_pi = np.array([policy[s] @ P[s] for s in range(len(R))])
    return (np.linalg.inv(np.eye(len(R)) - gamma * P_pi) @ np.diag(policy @ R.T)).tolist()


def evaluate_policy__sweeps_in_place(P, R, policy, gamma):
    v, change = np.zeros(len(R)), 1
    while change > 1e-9:
        before = v.copy()
        for s in range(len(R)):
            v[s] = policy[s] @ (R[s] + gamma * P[s] @ v)
        change = abs(v - before).max()
    return v


def compare_policies__signs(v_first, v_second, tol):
    signs = {a > b for a, b in zip(v_first, v_second, strict=True) if abs(a - b) > tol}
    return ["equal", "better" if True in signs else "worse", "incomparable"][len(signs)]


def compare_policies__at_least(v_first, v_second, tol):
    at_least, at_most = np.all(v_first >= v_second - tol), np.all(v_first <= v_second + tol)
    return np.array([["incomparable", "worse"], ["better", "equal"]])[int(at_least), int(at_most)]


def greedy_gap__loops(q, policy):
    return [
        max(q[s]) - sum(p * x for p, x in zip(policy[s], q[s], strict=True)) for s in range(len(q))
    ]


def greedy_gap__average_shortfall(q, policy):
    return np.einsum("sa,sa->s", policy, q.max(axis=1)[:, None] - q)


def greedy_policy__last_of_ties(q):
    best = [max((value, a) for a, value in enumerate(row))[1] for row in q]
    return [[int(a == choice) for a in range(len(q[0]))] for choice in best]


def greedy_policy__shared_ties(q):
    return shared(q).astype(np.float32)


def greedy_policy__close_values_tie(q):
    return shared(np.isclose(q, q.max(axis=1, keepdims=True)))


def greedy_policy__random_ties(q):
    rng = np.random.default_rng()
    return np.eye(q.shape[1])[[rng.choice(np.flatnonzero(row == row.max())) for row in q]]


def improve_policy__loops(P, R, policy, gamma):
    return shared(np.array(table_of_q(P, R, evaluate_policy(P, R, policy, gamma), gamma)))


def improve_policy__iterated_action_values(P, R, policy, gamma):
    q = np.zeros(R.shape)
    while abs((new := R + gamma * P @ (policy * q).sum(axis=1)) - q).max() > 1e-9:
        q = new
    return greedy_policy(q)


def optimality_backup__loops(P, R, v, gamma):
    return [max(row) for row in table_of_q(P, R, v, gamma)]


def optimality_backup__action_by_action(P, R, v, gamma):
    return np.maximum.reduce([R[:, a] + gamma * P[:, a].dot(v) for a in range(R.shape[1])])


def sandwich_bounds__indexing(P, R, v1, v2, gamma):
    choices = [np.argmax(table_of_q(P, R, v, gamma), axis=1) for v in (v2, v1)]
    return [gamma * P[range(len(R)), choice] @ (v1 - v2) for choice in choices]


def sandwich_bounds__differences_of_q(P, R, v1, v2, gamma):
    q1, q2 = R + gamma * P @ v1, R + gamma * P @ v2
    return np.array([(shared(q) * (q1 - q2)).sum(axis=1) for q in (q2, q1)])


def value_iteration__loops(P, R, gamma, tol):
    v = [0.0] * len(R)
    while True:
        q = table_of_q(P, R, v, gamma)
        new = [max(row) for row in q]
        if all(abs(a - b) < tol for a, b in zip(new, v, strict=True)):
            return new, shared(np.array(q)).tolist()
        v = new


def value_iteration__in_place(P, R, gamma, tol):
    v, policy, change = np.zeros(len(R)), np.zeros(R.shape), np.inf
    while change > tol:
        change = 0
        for s in range(len(R)):
            q = R[s] + gamma * P[s] @ v
            change = max(change, abs(q.max() - v[s]))
            v[s], policy[s] = q.max(), np.arange(len(q)) == q.argmax()
    return v, policy


def value_iteration__previous_iterate(P, R, gamma, tol):
    v = np.zeros(len(R))
    while abs((new := optimality_backup(P, R, v, gamma)) - v).max() > tol:
        v = new
    return v, greedy_policy(R + gamma * P @ v)


def value_iteration__stricter_norm(P, R, gamma, tol):
    v, new = np.inf, np.zeros(len(R))
    while np.linalg.norm(new - v) >= tol * (1 - gamma):
        v, new = new, (R + gamma * P @ new).max(axis=1)
    return new, shared(R + gamma * P @ new)


def policy_iteration__until_the_policy_stays(P, R, gamma):
    policy = np.eye(R.shape[1])[[0] * len(R)]
    while not np.array_equal(new := improve_policy(P, R, policy, gamma), policy):
        policy = new
    return evaluate_policy(P, R, policy, gamma), policy


def policy_iteration__until_the_values_are_close(P, R, gamma):
    policy, old = greedy_policy(R), np.inf
    while not np.allclose(v := evaluate_policy(P, R, policy, gamma), old):
        policy, old = improve_policy(P, R, policy, gamma), v
    return v, policy


def policy_iteration__until_a_policy_comes_back(P, R, gamma):
    policy, seen = np.full(R.shape, 1 / R.shape[1]), set()
    while policy.tobytes() not in seen:
        seen.add(policy.tobytes())
        policy = improve_policy(P, R, policy, gamma)
    return evaluate_policy(P, R, policy, gamma), policy


def policy_iteration__shared_ties_and_sweeps(P, R, gamma):
    policy = shared(R)
    while True:
        v = evaluate_policy__sweeps_in_place(P, R, policy, gamma)
        policy, old = greedy_policy__close_values_tie(np.array(table_of_q(P, R, v, gamma))), policy
        if (policy == old).all():
            return v, policy


def policy_iteration__until_no_value_rises(P, R, gamma):
    policy, old = np.eye(R.shape[1])[[-1] * len(R)], -np.inf
    while ((v := evaluate_policy(P, R, policy, gamma)) - old).max() > 1e-12:
        policy, old = improve_policy(P, R, policy, gamma), v
    return v, policy


def policy_iteration__random_start_and_ties(P, R, gamma):
    policy = greedy_policy__random_ties(np.zeros(R.shape))
    while True:
        v = evaluate_policy(P, R, policy, gamma)
        q = R + gamma * P @ v
        gains = q.max(axis=1) > (policy * q).sum(axis=1) + 1e-9
        if not gains.any():
            return v, policy
        policy[gains] = greedy_policy__random_ties(q[gains])


def policy_iteration__tight_residual(P, R, gamma):
    policy = greedy_policy(np.zeros(R.shape))
    while True:
        v = evaluate_policy(P, R, policy, gamma)
        if abs(optimality_backup(P, R, v, gamma) - v).max() < 1e-12:
            return v, policy
        policy = improve_policy(P, R, policy, gamma)


def q_optimality_backup__loops(P, R, q, gamma):
    return table_of_q(P, R, [max(row) for row in q], gamma)


def q_optimality_backup__greedy_policy(P, R, q, gamma):
    return R + gamma * np.einsum("sat,tb,tb->sa", P, greedy_policy(q), q)


def dominance_table__digits(P, R, gamma):
    S, A = R.shape
    choices = [[n // A**s % A for s in range(S)] for n in range(A**S)]
    table = [list(evaluate_policy(P, R, np.eye(A)[choice], gamma)) for choice in choices]
    return table, next(i for i, row in enumerate(table) if (np.array(table) - 1e-9 <= row).all())


def dominance_table__sorted(P, R, gamma):
    table, _ = dominance_table__digits(P, R, gamma)
    return np.array(sorted(table, key=sum, reverse=True)), np.int64(0)


def optimal_actions__value_iteration(P, R, gamma):
    q = np.array(table_of_q(P, R, value_iteration(P, R, gamma, 1e-9)[0], gamma))
    return np.isclose(q, q.max(axis=1, keepdims=True), rtol=0, atol=1e-6)


def optimal_actions__q_iteration(P, R, gamma):
    q = np.zeros(R.shape)
    while abs((new := q_optimality_backup(P, R, q, gamma)) - q).max() > 1e-10:
        q = new
    return [[int(max(row) - value <= 1e-6) for value in row] for row in q]


def stochastic_optimal_policy__unequal_shares(P, R, gamma):
    weights = optimal_actions(P, R, gamma) * np.arange(1, R.shape[1] + 1)
    return weights / weights.sum(axis=1)[:, None]


def stochastic_optimal_policy__least_shares(P, R, gamma):
    policy = 0.01 * optimal_actions(P, R, gamma)
    for row in policy:
        row[row.argmax()] += 1 - row.sum()
    return policy.tolist()
