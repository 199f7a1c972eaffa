"""Known mistakes in the certificates and the counterexample."""

import numpy as np
from contraction import action_value_certificate, bellman_certificate, two_norm_counterexample


def bellman_certificate__assumes_gamma(P_pi, r_pi, gamma, v):
    """You return gamma without looking at the matrix. That is the modulus only if the largest row
    sum is 1: compute it from the entries."""
    return gamma, v + 1


def bellman_certificate__column_sums(P_pi, r_pi, gamma, v):
    """You summed down the columns, which gives the modulus in the 1-norm. Entry s of T(v) uses
    row s, so the max norm needs row sums."""
    return bellman_certificate(P_pi.T, r_pi, gamma, v)


def bellman_certificate__missing_discount(P_pi, r_pi, gamma, v):
    """That is the norm of P_pi alone. T multiplies differences by gamma as well."""
    return bellman_certificate(P_pi, r_pi, 1, v)


def bellman_certificate__missing_abs(P_pi, r_pi, gamma, v):
    """You summed the rows with their signs. A negative entry stretches as much as a positive one,
    once u - v is negative there too."""
    return gamma * P_pi.sum(axis=1).max(), v + 1


def bellman_certificate__witness_ignores_signs(P_pi, r_pi, gamma, v):
    """Raising every entry attains the bound only if the worst row has no negative entry. Where it
    has one, move the other way."""
    return bellman_certificate(P_pi, r_pi, gamma, v)[0], v + 1


def bellman_certificate__returns_the_direction(P_pi, r_pi, gamma, v):
    """That is the right direction u - v, but not u itself. Start from the given v."""
    bound, u = bellman_certificate(P_pi, r_pi, gamma, v)
    return bound, u - v


def action_value_certificate__assumes_gamma(P, R, policy, gamma, q):
    """You return gamma without looking at P. That is the modulus only if the largest sum over next
    states is 1: compute it from the entries."""
    return gamma, q + 1


def action_value_certificate__assumes_gamma__any_witness(P, R, policy, gamma, q):
    # Diagnosis ignores a part that equals the solution's, so this matches whatever the witness.
    return gamma, action_value_certificate(P, R, policy, gamma, q)[1]


def action_value_certificate__averages_first_action(P, R, policy, gamma, q):
    """You averaged the first action over the policy, as for state values. In q[s, a] that action
    is given: the policy weighs only the next one, so take the worst (s, a)."""
    P_pi = np.einsum("sa,sat->st", policy, P)
    return gamma * np.abs(P_pi).sum(axis=1).max(), q + 1


def action_value_certificate__policy_left_out(P, R, policy, gamma, q):
    """Your bound is too large by the number of actions. Weight each next action by its chance
    under the policy; those chances sum to 1."""
    return action_value_certificate(P, R, np.ones_like(policy), gamma, q)


def action_value_certificate__sums_over_actions(P, R, policy, gamma, q):
    """You summed P over the actions. One entry of T(q) has a fixed s and a, and sums over the next
    state, which is the last axis."""
    return gamma * np.abs(P).sum(axis=1).max(), q + 1


def action_value_certificate__flat_witness(P, R, policy, gamma, q):
    """Your witness is still flattened. Give it the shape (S, A) of q again."""
    bound, u = action_value_certificate(P, R, policy, gamma, q)
    return bound, u.ravel()


def action_value_certificate__witness_ignores_signs(P, R, policy, gamma, q):
    """Raising every entry attains the bound only if the worst P[s, a] has no negative entry. For a
    next state where it has one, move all that state's action values the other way."""
    return action_value_certificate(P, R, policy, gamma, q)[0], q + 1


def two_norm_counterexample__transposed_transitions(states, gamma):
    """Your columns sum to 1, not your rows. Row s of P_pi holds where you go from s."""
    P_pi, u, v = two_norm_counterexample(states, gamma)
    return P_pi.T, u, v


def two_norm_counterexample__constant_difference(states, gamma):
    """A constant difference passes through every transition matrix unchanged, so T shrinks it by
    gamma in any norm. Concentrate the difference where the chain is headed."""
    P_pi, _, v = two_norm_counterexample(states, gamma)
    return P_pi, v + 1, v


def two_norm_counterexample__uniform_transitions(states, gamma):
    """A matrix whose columns also sum to 1 never stretches in the 2-norm. Make one column heavy."""
    _, u, v = two_norm_counterexample(states, gamma)
    return np.full((states, states), 1 / states), u, v


def two_norm_counterexample__always_two_states(states, gamma):
    """Your example has two states, whatever is asked. Two can stretch by at most gamma * sqrt(2),
    so build it for the given number."""
    return two_norm_counterexample(2, gamma)
