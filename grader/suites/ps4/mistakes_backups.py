"""Known mistakes in single backups."""

import numpy as np
from optimality import optimality_backup, q_optimality_backup, sandwich_bounds


def optimality_backup__max_starts_at_zero(P, R, v, gamma):
    """Your running maximum starts at 0, which beats every action when all values are negative.
    Start from the first action's value."""
    return np.maximum(optimality_backup(P, R, v, gamma), 0)


def optimality_backup__finite_sentinel(P, R, v, gamma):
    """Your running maximum starts at a large negative number, and values can be lower still.
    Start from the first action's value, or from minus infinity."""
    return np.maximum(optimality_backup(P, R, v, gamma), -1e9)


def optimality_backup__finite_sentinel__100(P, R, v, gamma):
    return np.maximum(optimality_backup(P, R, v, gamma), -100)


def optimality_backup__finite_sentinel__999(P, R, v, gamma):
    return np.maximum(optimality_backup(P, R, v, gamma), -999)


def optimality_backup__finite_sentinel__9999(P, R, v, gamma):
    return np.maximum(optimality_backup(P, R, v, gamma), -9999)


def optimality_backup__finite_sentinel__99999(P, R, v, gamma):
    return np.maximum(optimality_backup(P, R, v, gamma), -99999)


def optimality_backup__finite_sentinel__1e6(P, R, v, gamma):
    return np.maximum(optimality_backup(P, R, v, gamma), -1e6)


def optimality_backup__finite_sentinel__1e10(P, R, v, gamma):
    return np.maximum(optimality_backup(P, R, v, gamma), -1e10)


def optimality_backup__unweighted_rewards(P, R, v, gamma):
    """The reward is added once for every next state. R[s, a] is already an average: add it once,
    or weight each copy by its probability."""
    return optimality_backup(P, len(v) * R, v, gamma)


def optimality_backup__unweighted_rewards__reachable(P, R, v, gamma):
    return optimality_backup(P, (P > 0).sum(axis=2) * R, v, gamma)


def optimality_backup__fixed_gamma(P, R, v, gamma):
    """That is the backup for gamma = 0.9. Pass the given `gamma` on to every helper."""
    return optimality_backup(P, R, v, 0.9)


def optimality_backup__missing_discount(P, R, v, gamma):
    """That is what you get without gamma: the next state's value is discounted."""
    return optimality_backup(P, R, v, 1)


def optimality_backup__double_discount(P, R, v, gamma):
    """The next state's value is discounted twice. It is one step away: once is right."""
    return optimality_backup(P, R, v, gamma**2)


def optimality_backup__discounted_reward(P, R, v, gamma):
    """You discount the reward too. It is paid now; only the next state's value is discounted."""
    return optimality_backup(P, gamma * R, v, gamma)


def optimality_backup__transposed_transitions(P, R, v, gamma):
    """That is what you get with P[t, a, s]. The current state comes first and the next one last."""
    return optimality_backup(P.T, R, v, gamma)


def optimality_backup__likeliest_successor(P, R, v, gamma):
    """You use only the likeliest next state. Average over all of them, by their probabilities."""
    return (R + gamma * v[P.argmax(axis=2)]).max(axis=1)


def optimality_backup__overwritten_sum(P, R, v, gamma):
    """Only the last next state counts: the sum over them is overwritten (`=` for `+=`)."""
    return (R + gamma * P[..., -1] * v[-1]).max(axis=1)


def optimality_backup__overwritten_sum__with_reward(P, R, v, gamma):
    return (P[..., -1] * (R + gamma * v[-1])).max(axis=1)


def optimality_backup__integer_array(P, R, v, gamma):
    """An array made like an integer `v` holds integers, so your results lose their fractions."""
    return optimality_backup(P, R, v, gamma).astype(v.dtype)


def optimality_backup__updated_in_place(P, R, v, gamma):
    """Later states see values that you have already updated. Write into a separate array."""
    for state in range(len(v)):
        v[state] = (R[state] + gamma * P[state] @ v).max()
    return v


def optimality_backup__average_over_actions(P, R, v, gamma):
    """You average over the actions. The optimality operator takes the best one."""
    return (R + gamma * P @ v).mean(axis=1)


def optimality_backup__wrong_axis(P, R, v, gamma):
    """You take the maximum over states. Take it over actions, within each state's row."""
    return (R + gamma * P @ v).max(axis=0)


def optimality_backup__separate_maxima(P, R, v, gamma):
    """You take the best reward and the best future separately. One action must supply both."""
    return R.max(axis=1) + gamma * (P @ v).max(axis=1)


def optimality_backup__terminal_target(P, R, v, gamma):
    """You stop at the target. Nothing ends there: its value counts like any other state's."""
    staying = np.einsum("sas->sa", P) == 1
    return optimality_backup(P, R, v * ~(staying & (R > 0)).any(axis=1), gamma)


def sandwich_bounds__swapped(P, R, v1, v2, gamma):
    """The bounds are swapped. The greedy policy of v1 gives the upper one, which comes second."""
    return sandwich_bounds(P, R, v1, v2, gamma)[::-1]


def sandwich_bounds__missing_discount(P, R, v1, v2, gamma):
    """Both bounds lack their factor gamma."""
    return tuple(bound / gamma for bound in sandwich_bounds(P, R, v1, v2, gamma))


def sandwich_bounds__reversed_difference(P, R, v1, v2, gamma):
    """You use v2 - v1. Both bounds apply their matrix to v1 - v2."""
    return tuple(-bound for bound in sandwich_bounds(P, R, v1, v2, gamma))


def sandwich_bounds__extreme_actions(P, R, v1, v2, gamma):
    """You take the least and the most over all actions. Those are bounds, but looser: use the
    actions that are greedy for v2 and for v1."""
    changes = gamma * P @ (v1 - v2)
    return changes.min(axis=1), changes.max(axis=1)


def q_optimality_backup__max_outside_the_average(P, R, q, gamma):
    """You average over next states and then take the best action. The agent chooses after it sees
    where it landed, so the maximum goes inside the sum."""
    return R + gamma * (P @ q).max(axis=2)


def q_optimality_backup__same_action_again(P, R, q, gamma):
    """You repeat action a in the next state. There the agent takes whichever action is best."""
    return R + gamma * np.einsum("sat,ta->sa", P, q)


def q_optimality_backup__current_state(P, R, q, gamma):
    """You take the best action value of the current state. It should be that of the next state."""
    return R + gamma * q.max(axis=1, keepdims=True)


def q_optimality_backup__max_starts_at_zero(P, R, q, gamma):
    """Your running maximum starts at 0, which beats every action when all values are negative."""
    return q_optimality_backup(P, R, np.maximum(q, 0), gamma)


def q_optimality_backup__missing_discount(P, R, q, gamma):
    """That is what you get without gamma: the next state's value is discounted."""
    return q_optimality_backup(P, R, q, 1)


def q_optimality_backup__integer_array(P, R, q, gamma):
    """An array made like an integer input holds integers, so your results lose their fractions."""
    return q_optimality_backup(P, R, q, gamma).astype(q.dtype)
