"""Known mistakes of ps2, but for those of the iteration. Each docstring is the advice."""

import numpy as np
from bellman import (
    action_values,
    gershgorin_discs,
    policy_matrix,
    policy_rewards,
    policy_transitions,
    solve_action_values,
    solve_bellman,
    state_backup,
)


def likeliest(chances):
    return np.eye(chances.shape[-1])[chances.argmax(axis=-1)]


def only_last(chances):
    """What a loop sees that assigns each term where it should add it."""
    return chances * np.eye(chances.shape[-1])[-1]


def summed_into(template, terms):
    """Add up the last axis of `terms` in an array made by `zeros_like(template)`."""
    total = np.zeros_like(template)
    for term in np.moveaxis(terms, -1, 0):
        total[...] = total + term
    return total


def policy_rewards__unweighted_rewards(R, policy):
    """The rewards are not weighted: each must count with the chance that the policy takes it."""
    return R.sum(axis=1)


def policy_rewards__unweighted_rewards__mean(R, policy):
    return R.mean(axis=1)


def policy_rewards__wrong_axis(R, policy):
    """That sums over states. Rows are states and columns are actions: sum along each row."""
    return (policy * R).sum(axis=0)


def policy_rewards__likeliest_action(R, policy):
    """That is the reward of the likeliest action alone. Every action counts, with its chance."""
    return policy_rewards(R, likeliest(policy))


def policy_rewards__overwritten_sum(R, policy):
    """Only the last action's term is left. Does your loop assign with = where it should add?"""
    return policy_rewards(R, only_last(policy))


def policy_rewards__integer_array(R, policy):
    """The fractions were cut off: an array made like an integer R holds only integers."""
    return summed_into(R[:, 0], policy * R)


def policy_rewards__integer_array__once(R, policy):
    return policy_rewards(R, policy).astype(R.dtype)


def policy_transitions__transposed_transitions(P, policy):
    """That is P_pi transposed: the state you are in picks the row, the next state the column."""
    return policy_transitions(P, policy).T


def policy_transitions__unweighted_actions(P, policy):
    """The policy plays no part in that. Weight each action's row by the chance of taking it."""
    return P.sum(axis=1)


def policy_transitions__unweighted_actions__mean(P, policy):
    return P.mean(axis=1)


def policy_transitions__likeliest_action(P, policy):
    """That follows the likeliest action alone. Every action counts, with its chance."""
    return policy_transitions(P, likeliest(policy))


def policy_transitions__likeliest_successor(P, policy):
    """That sends each action to its likeliest successor. Keep the whole row P[s, a]."""
    return policy_transitions(likeliest(P), policy)


def policy_transitions__overwritten_sum(P, policy):
    """Only the last action's term is left. Does your loop assign with = where it should add?"""
    return policy_transitions(P, only_last(policy))


def policy_transitions__misaligned_axes(P, policy):
    """numpy lined the policy up with the last two axes of P. It belongs with the first two."""
    return (P * policy).sum(axis=1)


def policy_transitions__integer_array(P, policy):
    """The fractions were cut off: an array made like an integer P holds only integers."""
    return summed_into(P[:, 0], np.einsum("sa,sat->sta", policy, P))


def state_backup__missing_discount(P, R, policy, v, gamma, s):
    """The next state's value is not discounted. It lies one step ahead, so it needs gamma."""
    return state_backup(P, R, policy, v, 1, s)


def state_backup__fixed_gamma(P, R, policy, v, gamma, s):
    """That is the answer for gamma = 0.9. Use the gamma that you are given."""
    return state_backup(P, R, policy, v, 0.9, s)


def state_backup__discounted_reward(P, R, policy, v, gamma, s):
    """The reward is discounted too. It is paid now: only the next state's value gets gamma."""
    return state_backup(P, gamma * R, policy, v, gamma, s)


def state_backup__unweighted_rewards(P, R, policy, v, gamma, s):
    """The rewards are added without their chances. The policy weights the reward as well."""
    return R[s].sum() + gamma * policy[s] @ P[s] @ v


def state_backup__reward_per_successor(P, R, policy, v, gamma, s):
    """The reward is added once for every successor. Add it once, outside the sum over t."""
    return state_backup(P, len(v) * R, policy, v, gamma, s)


def state_backup__likeliest_successor(P, R, policy, v, gamma, s):
    """That looks at the likeliest successor alone. Average v over all of them."""
    return state_backup(likeliest(P), R, policy, v, gamma, s)


def state_backup__overwritten_sum(P, R, policy, v, gamma, s):
    """Only the last term of a sum is left. Does a loop assign with = where it should add?"""
    return state_backup(P, R, only_last(policy), v, gamma, s)


def state_backup__overwritten_sum__successors(P, R, policy, v, gamma, s):
    return state_backup(only_last(P), R, policy, v, gamma, s)


def state_backup__own_value(P, R, policy, v, gamma, s):
    """That uses v of the state you are in. The future is worth v of the state you move to."""
    return policy[s] @ R[s] + gamma * v[s]


def model_from_joint__unweighted_rewards(joint, rewards):
    """The rewards are not weighted: each must count with the chance that it is paid."""
    return joint.sum(axis=3), np.full(joint.shape[:2], rewards.mean())


def model_from_joint__unweighted_rewards__sum(joint, rewards):
    return joint.sum(axis=3), np.full(joint.shape[:2], rewards.sum())


def model_from_joint__swapped_axes(joint, rewards):
    """Successors and rewards are mixed up: axis 2 of the table is t, and axis 3 is k."""
    return joint.sum(axis=2), joint.sum(axis=3) @ rewards


def model_from_joint__weighted_twice(joint, rewards):
    """R is weighted by P once too often: the joint table already holds the chance of reaching t."""
    P = joint.sum(axis=3)
    return P, (P * (joint @ rewards)).sum(axis=2)


def model_from_joint__overwritten_sum(joint, rewards):
    """Only the last term of a sum is left. Does a loop assign with = where it should add?"""
    return joint[..., -1], joint.sum(axis=2) @ rewards


def model_from_joint__overwritten_sum__rewards(joint, rewards):
    return joint.sum(axis=3), joint[:, :, -1, -1] * rewards[-1]


def model_from_joint__swapped_results(joint, rewards):
    """The two results are in the wrong order: P comes first, then R."""
    return joint.sum(axis=2) @ rewards, joint.sum(axis=3)


def rewards_from_arrivals__pays_on_leaving(P, arrival):
    """That pays for the state you leave. A step pays for the state it ends in."""
    return np.repeat(arrival[:, None], P.shape[1], axis=1)


def rewards_from_arrivals__unweighted_rewards(P, arrival):
    """The rewards are not weighted: each must count with the chance of arriving there."""
    return (P > 0) @ arrival


def rewards_from_arrivals__likeliest_successor(P, arrival):
    """That pays for the likeliest successor alone. Average over all of them."""
    return arrival[P.argmax(axis=2)]


def rewards_from_arrivals__overwritten_sum(P, arrival):
    """Only the last successor's term is left. Does your loop assign with = where it should add?"""
    return only_last(P) @ arrival


def solve_bellman__transposed_transitions(P_pi, r_pi, gamma):
    """That is what you get with P transposed: row s of P_pi holds where you go from s."""
    return solve_bellman(P_pi.T, r_pi, gamma)


def solve_bellman__fixed_gamma(P_pi, r_pi, gamma):
    """That is the answer for gamma = 0.9. Use the gamma that you are given."""
    return solve_bellman(P_pi, r_pi, 0.9)


def solve_bellman__wrong_sign(P_pi, r_pi, gamma):
    """That solves with I + gamma P. Moving gamma P v to the left-hand side changes its sign."""
    return solve_bellman(P_pi, r_pi, -gamma)


def solve_bellman__ones_for_identity(P_pi, r_pi, gamma):
    """That subtracts from 1 in every entry. You need the identity, with ones on the diagonal."""
    return np.linalg.solve(1 - gamma * P_pi, r_pi)


def solve_bellman__elementwise_product(P_pi, r_pi, gamma):
    """On arrays, * multiplies entry by entry. A matrix is applied to a vector with @."""
    return np.linalg.inv(np.eye(len(r_pi)) - gamma * P_pi) * r_pi


def solve_bellman__not_inverted(P_pi, r_pi, gamma):
    """That multiplies r by I - gamma P. You want the v that this matrix turns into r."""
    return r_pi - gamma * P_pi @ r_pi


def solve_bellman__discounted_reward(P_pi, r_pi, gamma):
    """Every value is gamma times too small. The first reward is not discounted."""
    return solve_bellman(P_pi, gamma * r_pi, gamma)


def solve_bellman__doubled_discount(P_pi, r_pi, gamma):
    """That is the answer for gamma squared: the discount is applied twice in each step."""
    return solve_bellman(P_pi, r_pi, gamma**2)


def solve_bellman__terminal_target(P_pi, r_pi, gamma):
    """That ends the process in an absorbing state. Staying there pays again at every step."""
    return solve_bellman(P_pi * (np.diag(P_pi) < 1)[:, None], r_pi, gamma)


def solve_bellman__terminal_target__worthless(P_pi, r_pi, gamma):
    live = np.diag(P_pi) < 1
    return solve_bellman(P_pi * live[:, None], r_pi * live, gamma)


def gershgorin_discs__column_sums(P_pi, gamma):
    """Those radii come from the columns. Only the rows of P_pi sum to 1, so use the rows."""
    return gershgorin_discs(P_pi.T, gamma)


def gershgorin_discs__diagonal_in_radius(P_pi, gamma):
    """The radii include the diagonal entry. That is the centre: sum the rest of the row."""
    centres, radii = gershgorin_discs(P_pi, gamma)
    return centres, radii + centres


def gershgorin_discs__diagonal_in_radius__of_P(P_pi, gamma):
    return gershgorin_discs(P_pi, gamma)[0], gamma * P_pi.sum(axis=1)


def gershgorin_discs__missing_abs(P_pi, gamma):
    """A radius cannot be negative. Add up the absolute values of the entries."""
    centres, radii = gershgorin_discs(P_pi, gamma)
    return centres, -radii


def gershgorin_discs__missing_discount(P_pi, gamma):
    """Those are the discs of I - P, which touch 0. It is gamma that keeps them away."""
    return gershgorin_discs(P_pi, 1)


def action_values__missing_discount(P, R, v, gamma):
    """The next state's value is not discounted. It lies one step ahead, so it needs gamma."""
    return action_values(P, R, v, 1)


def action_values__fixed_gamma(P, R, v, gamma):
    """That is the answer for gamma = 0.9. Use the gamma that you are given."""
    return action_values(P, R, v, 0.9)


def action_values__discounted_reward(P, R, v, gamma):
    """The reward is discounted too. It is paid now: only the next state's value gets gamma."""
    return action_values(P, gamma * R, v, gamma)


def action_values__doubled_discount(P, R, v, gamma):
    """The next state's value is discounted twice. It lies only one step ahead."""
    return action_values(P, R, v, gamma**2)


def action_values__reward_per_successor(P, R, v, gamma):
    """The reward is added once for every successor. Add it once, outside the sum over t."""
    return action_values(P, len(v) * R, v, gamma)


def action_values__likeliest_successor(P, R, v, gamma):
    """That looks at the likeliest successor alone. Average v over all of them."""
    return action_values(likeliest(P), R, v, gamma)


def action_values__overwritten_sum(P, R, v, gamma):
    """Only the last successor's term is left. Does your loop assign with = where it should add?"""
    return action_values(only_last(P), R, v, gamma)


def action_values__own_value(P, R, v, gamma):
    """That uses v of the state you are in. The future is worth v of the state you move to."""
    return R + gamma * v[:, None]


def action_values__integer_array(P, R, v, gamma):
    """The fractions were cut off: a copy of an integer R, or an array like it, holds integers."""
    return action_values(P, R, v, gamma).astype(R.dtype)


def state_values__best_action(q, policy):
    """That is the value of the best action. This policy need not take it: average over its own."""
    return q.max(axis=1)


def state_values__unweighted_actions(q, policy):
    """The policy plays no part in that. Weight each action by the chance of taking it."""
    return q.mean(axis=1)


def state_values__unweighted_actions__sum(q, policy):
    return q.sum(axis=1)


def state_values__wrong_axis(q, policy):
    """That sums over states. Rows are states and columns are actions: sum along each row."""
    return (policy * q).sum(axis=0)


def state_values__overwritten_sum(q, policy):
    """Only the last action's term is left. Does your loop assign with = where it should add?"""
    return policy_rewards(q, only_last(policy))


def policy_matrix__action_major(policy):
    """Those columns are grouped by action. Group them by state: (s, a) is column s * A + a."""
    return np.hstack([np.diag(column) for column in policy.T])


def policy_matrix__transposed_blocks(policy):
    """That is Pi transposed. It has one row for each state, and one column for each pair."""
    return policy_matrix(policy).T


def policy_matrix__wrong_stride(policy):
    """The blocks start at s * S. Each state takes up A columns, so they start at s * A."""
    states, actions = policy.shape
    Pi = np.zeros((states, states * actions))
    for s, a in np.ndindex(states, actions):
        Pi[s, s * states + a] = policy[s, a]
    return Pi


def policy_matrix__repeated_blocks(policy):
    """The policy fills whole rows. Row s is zero outside the A columns that belong to s."""
    return np.tile(policy, len(policy))


def solve_action_values__left_flat(P, R, policy, gamma):
    """The numbers are right, but still in one flat vector. Give them the shape (S, A)."""
    return solve_action_values(P, R, policy, gamma).ravel()


def solve_action_values__transposed_transitions(P, R, policy, gamma):
    """That is what you get with P Pi transposed: row (s, a) holds where you go from (s, a)."""
    pairs = P.reshape(R.size, -1) @ policy_matrix(policy)
    return solve_bellman(pairs.T, R.ravel(), gamma).reshape(R.shape)


def solve_action_values__fixed_gamma(P, R, policy, gamma):
    """That is the answer for gamma = 0.9. Pass on the gamma that you are given."""
    return solve_action_values(P, R, policy, 0.9)


def solve_action_values__mixed_orders(P, R, policy, gamma):
    """The flat q is put back in another order than it was flattened in: (s, a) is s * A + a."""
    return solve_action_values(P, R, policy, gamma).reshape(R.T.shape).T


def solve_action_values__untaken_actions_zero(P, R, policy, gamma):
    """An action that the policy never takes still has a value: its reward, and what follows."""
    return solve_action_values(P, R, policy, gamma) * (policy > 0)
