"""Known mistakes in problem set 5."""

import numpy as np
from gridworld import grid_world
from invariance import (
    detour_cost,
    discount_sweep,
    invariance_evidence,
    step_penalty_evidence,
    terminal_shift_counterexample,
    turning_discount,
)
from mdp_solver import solve_mdp


def affine_optimal_values__shift_paid_once(v_star, alpha, beta, gamma):
    """You add beta once. It is paid at every step, so add up its discounted copies."""
    return alpha * v_star + beta


def affine_optimal_values__sum_starts_at_one(v_star, alpha, beta, gamma):
    """Your sum of shifts starts with gamma * beta. The first reward is shifted too, and it is not
    discounted."""
    return alpha * v_star + gamma * beta / (1 - gamma)


def affine_optimal_values__scaled_shift(v_star, alpha, beta, gamma):
    """You scale the shift as well. In alpha * r + beta, only the old reward is scaled."""
    return alpha * (v_star + beta / (1 - gamma))


def affine_optimal_values__values_summed_again(v_star, alpha, beta, gamma):
    """You divide the old values by 1 - gamma too. They already are sums over all steps."""
    return (alpha * v_star + beta) / (1 - gamma)


def affine_optimal_values__multiplied_by_one_minus_gamma(v_star, alpha, beta, gamma):
    """You multiply the shift by 1 - gamma. Paid for ever, it is worth more than beta, not less."""
    return alpha * v_star + beta * (1 - gamma)


def affine_optimal_values__missing_scale(v_star, alpha, beta, gamma):
    """You leave out alpha. Scaling every reward scales every value."""
    return v_star + beta / (1 - gamma)


def affine_optimal_values__missing_shift(v_star, alpha, beta, gamma):
    """You leave out beta. A shift keeps the optimal policy, but it does move the values."""
    return alpha * v_star


def affine_optimal_values__fixed_gamma(v_star, alpha, beta, gamma):
    """That is the result for gamma = 0.9. Use the `gamma` that is passed in."""
    return alpha * v_star + 10 * beta


def affine_optimal_values__integer_array(v_star, alpha, beta, gamma):
    """An array made like an integer `v_star` holds integers, so results lose their fractions."""
    return (alpha * v_star + beta / (1 - gamma)).astype(v_star.dtype)


def optimal_sets(P, R, new_R, gamma, margin=1e-6):
    return [solve_mdp(P, rewards, gamma)[1] < margin for rewards in (R, new_R)]


def changed_states__one_action_a_state(P, R, new_R, gamma):
    """You compare one best action in each state. Compare the whole sets, ties included."""
    before, after = optimal_sets(P, R, new_R, gamma)
    return before.argmax(axis=1) != after.argmax(axis=1)


def changed_states__no_action_in_common(P, R, new_R, gamma):
    """You count a change only if no optimal action is left. Gaining or losing one is enough."""
    before, after = optimal_sets(P, R, new_R, gamma)
    return ~(before & after).any(axis=1)


def changed_states__inverted(P, R, new_R, gamma):
    """You mark the states that stay the same. True means changed."""
    before, after = optimal_sets(P, R, new_R, gamma)
    return (before == after).all(axis=1)


def changed_states__sizes_only(P, R, new_R, gamma):
    """You compare how many actions are optimal. Sets of one size can still differ."""
    before, after = optimal_sets(P, R, new_R, gamma)
    return before.sum(axis=1) != after.sum(axis=1)


def invariance_evidence__shift_paid_once(P, R, alpha, beta, gamma):
    """Your new action values rise by beta. It is paid at every step, not only the first."""
    before, _, optimal = invariance_evidence(P, R, alpha, beta, gamma)
    return before, alpha * before + beta, optimal


def invariance_evidence__scaled_shift(P, R, alpha, beta, gamma):
    """You shift the rewards and then scale them. Scale first: alpha * r + beta."""
    return invariance_evidence(P, R, alpha, alpha * beta, gamma)


def invariance_evidence__gaps_for_action_values(P, R, alpha, beta, gamma):
    """You return the gaps. An action's value is its state's value less its gap."""
    before, after = solve_mdp(P, R, gamma)[1], solve_mdp(P, alpha * R + beta, gamma)[1]
    return before, after, before < 1e-6


def invariance_evidence__old_rewards(P, R, alpha, beta, gamma):
    """`q_after` joins the new state values to the old rewards. The first step pays the new too."""
    before, after, optimal = invariance_evidence(P, R, alpha, beta, gamma)
    return before, R + gamma * P @ after.max(axis=1), optimal


def invariance_evidence__one_action_a_state(P, R, alpha, beta, gamma):
    """You mark one action in each state. Mark all that tie for best, allowing for rounding."""
    before, after, optimal = invariance_evidence(P, R, alpha, beta, gamma)
    return before, after, np.eye(R.shape[1], dtype=bool)[optimal.argmax(axis=1)]


def detour_cost__first_move_discounted(steps, extra, target, other, gamma):
    """Your discounts are one step late: move number n is discounted n - 1 times."""
    return detour_cost(steps + 1, extra, target, other, gamma)


def detour_cost__target_pays_once(steps, extra, target, other, gamma):
    """You let the target pay once and end the episode. It pays at every step from then on."""
    ending = detour_cost(steps, extra, 0, other, gamma)
    return ending + target * gamma ** (steps - 1) * (1 - gamma**extra)


def detour_cost__ignored_other(steps, extra, target, other, gamma):
    """You leave out `other`. The extra moves of the detour pay it in place of the target's."""
    return detour_cost(steps, extra, target, 0, gamma)


def detour_cost__sign(steps, extra, target, other, gamma):
    """The sign is reversed: take the detour's return from the direct route's."""
    return -detour_cost(steps, extra, target, other, gamma)


def solved(P, R, gamma):
    v, gaps = solve_mdp(P, R, gamma)
    return v, np.eye(5)[gaps.argmin(axis=1)]


def step_penalty_evidence__plain_cells_only(grid, penalty, gamma):
    """You charge only for moves into plain cells. That is not uniform, and can change the policy:
    the walls, the forbidden cells and the target must pay less too."""
    P, R = grid_world(grid, other=-penalty)
    return R, *solved(P, R, gamma)


def step_penalty_evidence__sign(grid, penalty, gamma):
    """You add the penalty. It is a positive number to be taken off."""
    return step_penalty_evidence(grid, -penalty, gamma)


def step_penalty_evidence__penalty_paid_once(grid, penalty, gamma):
    """Your values fall by the penalty just once. It is charged at every step."""
    R, v, policy = step_penalty_evidence(grid, 0, gamma)
    return R - penalty, v - penalty, policy


def step_penalty_evidence__old_values(grid, penalty, gamma):
    """You return the old values. The policy stays as it was, but every value falls."""
    R, v, policy = step_penalty_evidence(grid, 0, gamma)
    return R - penalty, v, policy


def discount_sweep__default_penalty(grid, gammas, forbidden):
    """These are the results for forbidden = -1. Pass `forbidden` on to `grid_world`, by name: its
    first reward is that of the walls."""
    return discount_sweep(grid, gammas, -1)


def discount_sweep__largest_gap(grid, gammas, forbidden):
    """You pick the largest gap, which is the worst action. An optimal action's gap is 0."""
    P, R = grid_world(grid, forbidden=forbidden)
    values, gaps = zip(*(solve_mdp(P, R, gamma) for gamma in gammas), strict=True)
    return np.array(values), np.eye(5)[np.argmax(gaps, axis=2)]


def discount_sweep__ties_not_shared(grid, gammas, forbidden):
    """Every optimal action gets probability 1. Share it among them, or pick just one."""
    P, R = grid_world(grid, forbidden=forbidden)
    values, gaps = zip(*(solve_mdp(P, R, gamma) for gamma in gammas), strict=True)
    return np.array(values), (np.array(gaps) < 1e-6) * 1.0


def discount_sweep__terminal_target(grid, gammas, forbidden):
    """You end the walk at the target. Nothing ends there: staying in it pays again and again."""
    P, R = grid_world(grid, forbidden=forbidden)
    target = "".join(grid).index("T")
    P[target], R[target] = np.eye(len(R))[target], 0
    values, gaps = zip(*(solve_mdp(P, R, gamma) for gamma in gammas), strict=True)
    return np.array(values), np.eye(5)[np.argmin(gaps, axis=2)]


def discount_sweep__fixed_gamma(grid, gammas, forbidden):
    """Every row is solved for gamma = 0.9. Use each of `gammas` in turn."""
    return discount_sweep(grid, [0.9] * len(gammas), forbidden)


def bisect(is_below, low, high, tol):
    while high - low > tol:
        middle = (low + high) / 2
        low, high = (middle, high) if is_below(middle) else (low, middle)
    return (low + high) / 2


def turning_discount__wrong_half(P, R, state, action, low, high, tol):
    """You keep the wrong half. If the action is optimal in the middle, the turn lies above it."""
    return bisect(lambda gamma: solve_mdp(P, R, gamma)[1][state, action] > 1e-6, low, high, tol)


def turning_discount__overlooked_tie(P, R, state, action, low, high, tol):
    """You ask whether the action is the first of the best. It may be tied with another: ask whether
    its gap is 0."""
    return bisect(lambda g: solve_mdp(P, R, g)[1][state].argmin() == action, low, high, tol)


def turning_discount__ignored_range(P, R, state, action, low, high, tol):
    """You search all of 0 to 1, where the policy may turn more than once. Keep to the range."""
    return turning_discount(P, R, state, action, 0, 1, tol)


def turning_discount__ignored_tolerance(P, R, state, action, low, high, tol):
    """You stop at a precision of your own. Go on until the range is no wider than `tol`."""
    return turning_discount(P, R, state, action, low, high, 0.01)


def negative_scale_counterexample__equal_rewards(P, alpha, beta, gamma):
    """With equal rewards every action is optimal, before and after. Let one action pay more."""
    return np.ones(P.shape[:2])


def negative_scale_counterexample__rewards_by_state(P, alpha, beta, gamma):
    """Your rewards depend on the state alone, so actions that move alike tie whatever the scale.
    Let the reward depend on the action."""
    return np.zeros(P.shape[:2]) + np.arange(len(P))[:, None]


def negative_scale_counterexample__one_state_only(P, alpha, beta, gamma):
    """You reward a single state, so elsewhere actions can tie before and after. Every state must
    be overturned."""
    R = np.zeros(P.shape[:2])
    R[0, 0] = 1
    return R


def negative_scale_counterexample__fixed_shape(P, alpha, beta, gamma):
    """That is an example for one state and two actions. Take the shape from `P`."""
    return np.array([[1.0, 0.0]])


def negative_scale_counterexample__fixed_shape__reversed(P, alpha, beta, gamma):
    return np.array([[0.0, 1.0]])


def partial_shift_counterexample__tie_before(P, shifted, beta, gamma):
    """All your actions tie before the change, so the new best one was optimal already. Give the
    actions that will lose a small lead."""
    return np.zeros(shifted.shape)


def partial_shift_counterexample__tie_after(P, shifted, beta, gamma):
    """The shift only just cancels your lead, so the old best action is still optimal. Make the lead
    smaller than the shift."""
    return -beta * shifted


def partial_shift_counterexample__tie_after__others_raised(P, shifted, beta, gamma):
    return beta * ~shifted


def partial_shift_counterexample__assumes_a_bonus(P, shifted, beta, gamma):
    """That works only for a positive shift. If beta is negative, the shifted actions must lead."""
    return abs(beta) / 2 * ~shifted


def partial_shift_counterexample__assumes_a_bonus__shifted_lowered(P, shifted, beta, gamma):
    return -abs(beta) / 2 * shifted


def partial_shift_counterexample__fixed_lead(P, shifted, beta, gamma):
    """Your lead has a fixed size, which a small shift cannot make up. Scale it with beta."""
    return np.sign(beta) * ~shifted


def stay_or_leave(stay, leave):
    return terminal_shift_counterexample(1, 0.5)[0], np.array([[stay, leave], [0.0, 0.0]])


def terminal_shift_counterexample__fixed_example(beta, gamma):
    """That is the docstring's example, which only a large enough bonus overturns. Choose the
    rewards to suit beta, and its sign."""
    return stay_or_leave(0, 1)


def terminal_shift_counterexample__tie_before(beta, gamma):
    """Both actions tie before the change, so the new best one was optimal already. Give the action
    that will lose a small lead."""
    return stay_or_leave(0, 0)


def terminal_shift_counterexample__lead_too_large(beta, gamma):
    """Leaving collects the shift once too, so staying gains only the later copies. Your lead is
    more than those can make up."""
    return stay_or_leave(0, beta / (1 - gamma))


def terminal_shift_counterexample__lead_too_large__half(beta, gamma):
    return stay_or_leave(0, beta / (1 - gamma) / 2)


def terminal_shift_counterexample__lead_ignores_gamma(beta, gamma):
    """Staying gains only the later, discounted copies of the shift, which are worth little if gamma
    is small. Let the lead depend on gamma too."""
    return stay_or_leave(0, beta)


def terminal_shift_counterexample__lead_ignores_gamma__half(beta, gamma):
    return stay_or_leave(0, beta / 2)


def terminal_shift_counterexample__assumes_a_bonus(beta, gamma):
    """That works only for a positive shift. A penalty favours leaving, so staying must lead."""
    return stay_or_leave(0, abs(beta) * gamma / (1 - gamma) / 2)
