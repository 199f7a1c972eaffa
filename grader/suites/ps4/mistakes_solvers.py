"""Known mistakes in policy iteration and in finding the optimal actions."""

import numpy as np
from optimality import (
    evaluate_policy,
    greedy_policy,
    improve_policy,
    optimal_actions,
    policy_iteration,
    stochastic_optimal_policy,
    value_iteration,
)


def first_actions(R):
    return greedy_policy(np.zeros(R.shape))


def uniform(R):
    return np.full(R.shape, 1 / R.shape[1])


def rounds(P, R, gamma, policy, count):
    for _ in range(count):
        v, policy = evaluate_policy(P, R, policy, gamma), improve_policy(P, R, policy, gamma)
    return v, policy


def evaluated(P, R, gamma, policy):
    """The policy with its values. If it is optimal, the solution's: a tie-break is no evidence."""
    v, optimum = evaluate_policy(P, R, policy, gamma), policy_iteration(P, R, gamma)
    return optimum if np.allclose(v, optimum[0], rtol=1e-12) else (v, policy)


def policy_iteration__stops_after_one_round(P, R, gamma):
    """You stop after one round. That happens if the stopping test is the wrong way round, if it
    adds up signed differences between two policies, or if both names refer to one array."""
    return rounds(P, R, gamma, first_actions(R), 1)


def policy_iteration__stops_after_one_round__uniform(P, R, gamma):
    return rounds(P, R, gamma, uniform(R), 1)


def policy_iteration__stops_after_one_round__old_policy(P, R, gamma):
    return evaluate_policy(P, R, first_actions(R), gamma), first_actions(R)


def policy_iteration__stops_after_one_round__old_uniform_policy(P, R, gamma):
    return evaluate_policy(P, R, uniform(R), gamma), uniform(R)


def policy_iteration__stops_after_one_round__evaluated(P, R, gamma):
    policy = improve_policy(P, R, first_actions(R), gamma)
    return evaluate_policy(P, R, policy, gamma), policy


def policy_iteration__stops_after_one_round__uniform_evaluated(P, R, gamma):
    policy = improve_policy(P, R, uniform(R), gamma)
    return evaluate_policy(P, R, policy, gamma), policy


def policy_iteration__stops_after_one_round__greedy(P, R, gamma):
    return rounds(P, R, gamma, greedy_policy(R), 1)


def policy_iteration__stops_after_one_round__old_greedy_policy(P, R, gamma):
    return evaluated(P, R, gamma, greedy_policy(R))


def policy_iteration__stops_after_one_round__greedy_evaluated(P, R, gamma):
    return evaluated(P, R, gamma, improve_policy(P, R, greedy_policy(R), gamma))


def until(P, R, gamma, settled):
    policy = greedy_policy(R)
    v = evaluate_policy(P, R, policy, gamma)
    while True:
        policy = improve_policy(P, R, policy, gamma)
        old, v = v, evaluate_policy(P, R, policy, gamma)
        if settled(v, old):
            return evaluated(P, R, gamma, policy)


def policy_iteration__small_gain_ignored(P, R, gamma):
    """You stop after a round that gains little, but a small gain can lead to a larger one. Overlook
    only what rounding could explain."""
    return until(P, R, gamma, lambda v, old: (v - old).max() < 1e-2)


def policy_iteration__iteration_cap(P, R, gamma):
    """You stop after a fixed number of rounds. Go on for as long as the policy improves."""
    return rounds(P, R, gamma, first_actions(R), 10)


def policy_iteration__iteration_cap__evaluated(P, R, gamma):
    return evaluated(P, R, gamma, rounds(P, R, gamma, greedy_policy(R), 10)[1])


def policy_iteration__cycles_on_ties(P, R, gamma):
    """Your loop swaps tied actions for ever: rounding, an evaluation that is not quite exact or a
    random choice favours now one, now another. Change an action only for one that is better by a
    margin, or stop when no value rises by more than rounding."""
    # This never ends on any tie, so it matches a loop whatever its own rounding does.
    states, choice = np.arange(len(R)), np.zeros(len(R), int)
    while True:
        policy = np.eye(R.shape[1])[choice]
        v = evaluate_policy(P, R, policy, gamma)
        rivals = R + gamma * P @ v
        held, rivals[states, choice] = rivals[states, choice], -np.inf
        switch = rivals.max(axis=1) >= held - 1e-9
        if not switch.any():
            return v, policy
        choice = np.where(switch, rivals.argmax(axis=1), choice)


def policy_iteration__cycles_on_ties__sweeps(P, R, gamma):
    policy = first_actions(R)
    while True:
        # Sweeps from zero stop short of a positive value, unless the rewards come to an end.
        P_pi, v = np.einsum("sa,sat->st", policy, P), evaluate_policy(P, R, policy, gamma)
        swept = v - 1e-10 * np.linalg.matrix_power(P_pi, 16) @ v
        old, policy = policy, greedy_policy(R + gamma * P @ swept)
        if np.array_equal(old, policy):
            return v, policy


def rounds_with_floor(P, R, gamma, floor):
    policy = first_actions(R)
    for _ in range(20):
        v = evaluate_policy(P, R, policy, gamma)
        policy = greedy_policy(np.maximum(R + gamma * P @ v, floor))
    return v, policy


def policy_iteration__max_starts_at_zero(P, R, gamma):
    """Your running maximum starts at 0, so no action wins when all values are negative. Start
    from the first action's value."""
    return rounds_with_floor(P, R, gamma, 0)


def policy_iteration__finite_sentinel(P, R, gamma):
    """Your running maximum starts at a large negative number, and values can be lower still.
    Start from the first action's value, or from minus infinity."""
    return rounds_with_floor(P, R, gamma, -1e9)


def policy_iteration__missing_discount(P, R, gamma):
    """Your greedy step leaves out gamma: the next state's value is discounted there too."""
    policy = first_actions(R)
    for _ in range(20):
        v = evaluate_policy(P, R, policy, gamma)
        policy = greedy_policy(R + P @ v)
    return v, policy


def policy_iteration__fixed_gamma(P, R, gamma):
    """That is the optimum for gamma = 0.9. Pass the given `gamma` on to every helper."""
    return policy_iteration(P, R, 0.9)


def policy_iteration__unweighted_rewards(P, R, gamma):
    """The reward is added once for every next state. R[s, a] is already an average: add it once,
    or weight each copy by its probability."""
    return policy_iteration(P, len(R) * R, gamma)


def policy_iteration__action_indices(P, R, gamma):
    """You return the index of each best action. A policy is an (S, A) matrix of probabilities."""
    v, policy = policy_iteration(P, R, gamma)
    return v, policy.argmax(axis=1)


def optimal_q(P, R, gamma):
    return R + gamma * P @ policy_iteration(P, R, gamma)[0]


def near_best(q, margin):
    return q >= q.max(axis=1, keepdims=True) - margin


def optimal_actions__one_action_a_state(P, R, gamma):
    """You mark one action in each state. Mark all that tie for best, allowing for rounding."""
    return greedy_policy(optimal_q(P, R, gamma)) > 0


def optimal_actions__one_action_a_state__first(P, R, gamma):
    return greedy_policy(optimal_actions(P, R, gamma)) > 0


def optimal_actions__exact_equality(P, R, gamma):
    """You test action values with `==`, and rounding has split a true tie. Allow 1e-6."""
    return near_best(optimal_q(P, R, gamma), 0)


def optimal_actions__loose_tolerance(P, R, gamma):
    """You also mark actions that are really a little worse. Allow only 1e-6."""
    return near_best(optimal_q(P, R, gamma), 0.01)


def optimal_actions__relative_tolerance(P, R, gamma):
    """Your margin grows with the values, as that of `np.isclose` does. Allow 1e-6 at any size."""
    q = optimal_q(P, R, gamma)
    return np.isclose(q, q.max(axis=1, keepdims=True))


def optimal_actions__rough_values(P, R, gamma):
    """You miss a tie, as happens when v* is too rough for a margin of 1e-6. Solve exactly, or
    iterate to a far smaller tolerance."""
    return near_best(R + gamma * P @ value_iteration(P, R, gamma, 1e-3)[0], 1e-6)


def optimal_actions__immediate_reward(P, R, gamma):
    """You mark the largest rewards. An optimal action is best once its future is counted too."""
    return near_best(R, 1e-6)


def optimal_actions__fixed_gamma(P, R, gamma):
    """These actions are optimal for gamma = 0.9. Pass the given `gamma` on to every helper."""
    return optimal_actions(P, R, 0.9)


def stochastic_optimal_policy__not_normalised(P, R, gamma):
    """Every optimal action gets probability 1. Each row must sum to 1."""
    return optimal_actions(P, R, gamma) * 1.0


def stochastic_optimal_policy__divided_by_all_actions(P, R, gamma):
    """You divide by the number of actions. Divide by the number of optimal ones in that state."""
    return optimal_actions(P, R, gamma) / R.shape[1]


def stochastic_optimal_policy__deterministic(P, R, gamma):
    """That policy is optimal, but uses one action in each state. Give all tied actions a share."""
    return policy_iteration(P, R, gamma)[1]


def stochastic_optimal_policy__deterministic__first(P, R, gamma):
    return greedy_policy(stochastic_optimal_policy(P, R, gamma))


def stochastic_optimal_policy__softmax(P, R, gamma):
    """A softmax gives worse actions a share too, so it is not optimal. They must get exactly 0."""
    q = optimal_q(P, R, gamma)
    weights = np.exp(q - q.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
