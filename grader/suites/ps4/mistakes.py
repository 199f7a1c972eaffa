"""Known mistakes in evaluating and comparing policies, and in greedy steps."""

import itertools

import numpy as np
from optimality import (
    compare_policies,
    evaluate_policy,
    greedy_policy,
    improve_policy,
    policy_iteration,
)


def evaluate_policy__transposed_transitions(P, R, policy, gamma):
    """That is what you get with P_pi transposed: its row s holds where you go from s."""
    P_pi = np.einsum("sa,sat->ts", policy, P)
    return np.linalg.solve(np.eye(len(R)) - gamma * P_pi, (policy * R).sum(axis=1))


def evaluate_policy__unweighted_rewards(P, R, policy, gamma):
    """You add up the rewards of all actions. Weight each by the policy's chance of taking it."""
    return evaluate_policy(P, R.sum(axis=1, keepdims=True), policy, gamma)


def evaluate_policy__likeliest_action(P, R, policy, gamma):
    """You follow only the likeliest action. A stochastic policy averages over all of them."""
    return evaluate_policy(P, R, greedy_policy(policy), gamma)


def evaluate_policy__fixed_gamma(P, R, policy, gamma):
    """These are the values for gamma = 0.9. Use the `gamma` that is passed in."""
    return evaluate_policy(P, R, policy, 0.9)


def swept(P, R, policy, gamma, sweeps):
    v, P_pi = evaluate_policy(P, R, policy, gamma), np.einsum("sa,sat->st", policy, P)
    return v - np.linalg.matrix_power(gamma * P_pi, sweeps) @ v


def evaluate_policy__truncated_series(P, R, policy, gamma):
    """You stop after a fixed number of sweeps, which is too soon when gamma is near 1. Solve the
    linear system, or sweep until the values have settled."""
    return swept(P, R, policy, gamma, 1000)


def evaluate_policy__truncated_series__100(P, R, policy, gamma):
    return swept(P, R, policy, gamma, 100)


def evaluate_policy__truncated_series__500(P, R, policy, gamma):
    return swept(P, R, policy, gamma, 500)


def compare_policies__totals(v_first, v_second, tol):
    """You compare totals or means. A gain in one state does not make up for a loss in another."""
    return compare_policies(v_first.sum(keepdims=True), v_second.sum(keepdims=True), tol)


def compare_policies__swapped(v_first, v_second, tol):
    """Your verdicts are the wrong way round: they should describe the first policy."""
    return compare_policies(v_second, v_first, tol)


def compare_policies__ahead_everywhere(v_first, v_second, tol):
    """To be better, a policy need not be ahead in every state: ties elsewhere are allowed."""
    lead = v_first - v_second
    if (abs(lead) <= tol).all():
        return "equal"
    return "better" if (lead > tol).all() else "worse" if (lead < -tol).all() else "incomparable"


def compare_policies__ignored_tolerance(v_first, v_second, tol):
    """You count every difference, however small. Those of at most `tol` are ties."""
    return compare_policies(v_first, v_second, 0)


def greedy_gap__sign(q, policy):
    """The sign is reversed. Take the average from the maximum, so that no gap is negative."""
    return (policy * q).sum(axis=1) - q.max(axis=1)


def greedy_gap__unweighted_average(q, policy):
    """You use the plain mean of the action values. Weight them by the policy's probabilities."""
    return q.max(axis=1) - q.mean(axis=1)


def greedy_gap__overall_maximum(q, policy):
    """You use the largest entry of the whole table. Each state has a maximum of its own."""
    return q.max() - (policy * q).sum(axis=1)


def greedy_gap__max_starts_at_zero(q, policy):
    """Your running maximum starts at 0, which beats every action when all values are negative."""
    return q.max(axis=1, initial=0) - (policy * q).sum(axis=1)


def greedy_from(q, start):
    """A scan for the best action, which keeps action 0 unless another beats `start`."""
    return greedy_policy(np.maximum(q, start))


def greedy_policy__max_starts_at_zero(q):
    """Your running maximum starts at 0, so no action wins when all values are negative. Start
    from the first action's value."""
    return greedy_from(q, 0)


def greedy_policy__max_starts_at_zero__no_action(q):
    return greedy_policy(q) * (q > 0).any(axis=1, keepdims=True)


def greedy_policy__max_starts_at_zero__last_action(q):
    return np.eye(q.shape[1])[np.where((q > 0).any(axis=1), q.argmax(axis=1), -1)]


def greedy_policy__finite_sentinel(q):
    """Your running maximum starts at a large negative number, and values can be lower still.
    Start from the first action's value, or from minus infinity."""
    return greedy_from(q, -1e9)


def greedy_policy__action_indices(q):
    """You return the index of each best action. A policy is an (S, A) matrix of probabilities."""
    return q.argmax(axis=1)


def greedy_policy__ties_not_shared(q):
    """Every tied action gets probability 1. Share it among them, or pick just one."""
    return (q == q.max(axis=1, keepdims=True)) * 1.0


def greedy_policy__integer_array(q):
    """An array made like an integer `q` holds integers, so shares such as 0.5 became 0."""
    best = q == q.max(axis=1, keepdims=True)
    return (best / best.sum(axis=1, keepdims=True)).astype(q.dtype)


def greedy_policy__smallest_value(q):
    """You pick the action with the smallest value. These are rewards: more is better."""
    return greedy_policy(-q)


def greedy_policy__whole_columns(q):
    """Each best action is set in every row. To set one entry a row, index by state as well."""
    policy = np.zeros(q.shape)
    policy[:, q.argmax(axis=1)] = 1
    return policy


def improve_policy__immediate_reward(P, R, policy, gamma):
    """You are greedy for the reward alone. Add the discounted value of where each action leads."""
    return greedy_policy(R)


def improve_policy__missing_discount(P, R, policy, gamma):
    """Your action values leave out gamma: the next state's value is discounted."""
    return greedy_policy(R + P @ evaluate_policy(P, R, policy, gamma))


def improve_policy__fixed_gamma(P, R, policy, gamma):
    """That is the step for gamma = 0.9. Pass the given `gamma` on to every helper."""
    return improve_policy(P, R, policy, 0.9)


def improve_policy__all_the_way(P, R, policy, gamma):
    """You return an optimal policy. Take just one greedy step, from the given policy's values."""
    return policy_iteration(P, R, gamma)[1]


def improve_policy__max_starts_at_zero(P, R, policy, gamma):
    """Your running maximum starts at 0, so no action wins when all values are negative."""
    return greedy_from(R + gamma * P @ evaluate_policy(P, R, policy, gamma), 0)


def table_of(P, R, gamma, choices=None):
    states, actions = R.shape
    choices = choices or itertools.product(range(actions), repeat=states)
    return np.array([evaluate_policy(P, R, np.eye(actions)[list(c)], gamma) for c in choices])


def dominance_table__same_action_everywhere(P, R, gamma):
    """You list only the policies that take one action everywhere. Each state chooses for itself,
    which makes A**S policies."""
    table = table_of(P, R, gamma, [[action] * len(R) for action in range(R.shape[1])])
    return table, table.sum(axis=1).argmax()


def dominance_table__best_in_one_state(P, R, gamma):
    """Your row is best in the first state, where others tie with it. It must be best in all."""
    table = table_of(P, R, gamma)
    return table, table[:, 0].argmax()


def dominance_table__flat_index(P, R, gamma):
    """`best` is the position of the largest entry in the flattened table. It should name a row."""
    table = table_of(P, R, gamma)
    return table, table.argmax()


def dominance_table__fixed_gamma(P, R, gamma):
    """These are the values for gamma = 0.9. Pass the given `gamma` on to every helper."""
    table = table_of(P, R, 0.9)
    return table, table.sum(axis=1).argmax()
