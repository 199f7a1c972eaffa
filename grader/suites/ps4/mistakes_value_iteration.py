"""Known mistakes in value iteration."""

import itertools

import numpy as np
from optimality import greedy_policy, value_iteration


def largest(change):
    return abs(change).max()


def iterate(P, R, gamma, tol, size=largest, cap=None, floor=-np.inf, dtype=float):
    """Value iteration, with a place for each slip."""
    v = np.zeros(len(R), dtype)
    for _ in range(cap) if cap else itertools.count():
        previous, v = v, np.maximum((R + gamma * P @ v).max(axis=1), floor).astype(dtype)
        if size(v - previous) <= tol:
            break
    return v, greedy_policy(R + gamma * P @ v)


def value_iteration__max_starts_at_zero(P, R, gamma, tol):
    """Your running maximum starts at 0, so no value can be negative. Start from the first action's
    value."""
    return iterate(P, R, gamma, tol, floor=0)


def value_iteration__max_starts_at_zero__policy_too(P, R, gamma, tol):
    v, _ = iterate(P, R, gamma, tol, floor=0)
    return v, greedy_policy(np.maximum(R + gamma * P @ v, 0))


def value_iteration__finite_sentinel(P, R, gamma, tol):
    """Your running maximum starts at a large negative number, and values can be lower still.
    Start from the first action's value, or from minus infinity."""
    return iterate(P, R, gamma, tol, floor=-1e9)


def value_iteration__finite_sentinel__999(P, R, gamma, tol):
    return iterate(P, R, gamma, tol, floor=-999)


def value_iteration__finite_sentinel__1e5(P, R, gamma, tol):
    return iterate(P, R, gamma, tol, floor=-1e5)


def value_iteration__finite_sentinel__9999(P, R, gamma, tol):
    return iterate(P, R, gamma, tol, floor=-9999)


def value_iteration__finite_sentinel__1e6(P, R, gamma, tol):
    return iterate(P, R, gamma, tol, floor=-1e6)


def value_iteration__finite_sentinel__1e10(P, R, gamma, tol):
    return iterate(P, R, gamma, tol, floor=-1e10)


def value_iteration__iteration_cap__100(P, R, gamma, tol):
    """You stop after a fixed number of sweeps. With gamma near 1 that is too soon: let `tol` alone
    end the loop."""
    return iterate(P, R, gamma, tol, cap=100)


def value_iteration__iteration_cap__50(P, R, gamma, tol):
    return iterate(P, R, gamma, tol, cap=50)


def value_iteration__iteration_cap__200(P, R, gamma, tol):
    return iterate(P, R, gamma, tol, cap=200)


def value_iteration__iteration_cap__500(P, R, gamma, tol):
    return iterate(P, R, gamma, tol, cap=500)


def value_iteration__iteration_cap__1000(P, R, gamma, tol):
    return iterate(P, R, gamma, tol, cap=1000)


def value_iteration__ignored_tolerance(P, R, gamma, tol):
    """You stop at a threshold of your own. Use the `tol` that is passed in."""
    return iterate(P, R, gamma, 1e-6)


def value_iteration__ignored_tolerance__1e_3(P, R, gamma, tol):
    return iterate(P, R, gamma, 1e-3)


def value_iteration__ignored_tolerance__1e_4(P, R, gamma, tol):
    return iterate(P, R, gamma, 1e-4)


def value_iteration__ignored_tolerance__1e_5(P, R, gamma, tol):
    return iterate(P, R, gamma, 1e-5)


def value_iteration__ignored_tolerance__1e_8(P, R, gamma, tol):
    return iterate(P, R, gamma, 1e-8)


def value_iteration__ignored_tolerance__1e_10(P, R, gamma, tol):
    return iterate(P, R, gamma, 1e-10)


def value_iteration__relative_tolerance(P, R, gamma, tol):
    """You stop early, as `np.allclose` does: it adds a relative tolerance to the one you give it.
    Compare the largest absolute change with `tol` itself."""
    v = np.zeros(len(R))
    while not np.allclose(new := (R + gamma * P @ v).max(axis=1), v, atol=tol):
        v = new
    return new, greedy_policy(R + gamma * P @ v)


def value_iteration__missing_abs(P, R, gamma, tol):
    """Your stopping test uses the signed change, so it passes as soon as the values fall. Take
    absolute values."""
    return iterate(P, R, gamma, tol, size=np.max)


def value_iteration__missing_abs__old_minus_new(P, R, gamma, tol):
    """Your stopping test uses the signed change, so it passes as soon as the values rise. Take
    absolute values."""
    return iterate(P, R, gamma, tol, size=lambda change: (-change).max())


def value_iteration__abs_of_max(P, R, gamma, tol):
    """You take the largest change and then its absolute value, which overlooks a value that is
    still falling fast. Take absolute values first."""
    return iterate(P, R, gamma, tol, size=lambda change: abs(change.max()))


def value_iteration__mean_change(P, R, gamma, tol):
    """You stop when the average change is small. Every value must have settled: use the largest."""
    return iterate(P, R, gamma, tol, size=lambda change: abs(change).mean())


def value_iteration__aliased_arrays(P, R, gamma, tol):
    """You stop after one sweep, as happens when the old and new values are the same array and so
    never differ. Keep a copy."""
    v = np.zeros(len(R))
    for state in range(len(R)):
        v[state] = (R[state] + gamma * P[state] @ v).max()
    return v, greedy_policy(R + gamma * P @ v)


def value_iteration__aliased_arrays__whole_sweep(P, R, gamma, tol):
    return iterate(P, R, gamma, tol, cap=1)


def value_iteration__aliased_arrays__second_sweep(P, R, gamma, tol):
    """You stop after two sweeps, as happens when the old and new values become the same array and
    so never differ again. Keep a copy."""
    v = R.max(axis=1) * 1.0
    for state in range(len(R)):
        v[state] = (R[state] + gamma * P[state] @ v).max()
    return v, greedy_policy(R + gamma * P @ v)


def value_iteration__integer_array(P, R, gamma, tol):
    """An array made like integer rewards holds integers, so your values lose their fractions."""
    return iterate(P, R, gamma, tol, dtype=R.dtype)


def value_iteration__fixed_gamma(P, R, gamma, tol):
    """That is the optimum for gamma = 0.9. Pass the given `gamma` on to every helper."""
    return value_iteration(P, R, 0.9, tol)


def value_iteration__missing_discount(P, R, gamma, tol):
    """That is what happens without gamma: where rewards go on, the values grow for ever. Discount
    the next state's value."""
    return value_iteration(P, R, 1, tol)


def value_iteration__transposed_transitions(P, R, gamma, tol):
    """That is what you get with P[t, a, s]. The current state comes first and the next one last."""
    return value_iteration(P.T, R, gamma, tol)


def value_iteration__transposed_transitions__reward_inside(P, R, gamma, tol):
    # A loop over P * (R + gamma * v) also weights the reward by chances that do not sum to 1.
    return value_iteration(P.T, P.T.sum(axis=2) * R, gamma, tol)


def value_iteration__double_discount(P, R, gamma, tol):
    """The next state's value is discounted twice. It is one step away: once is right."""
    return value_iteration(P, R, gamma**2, tol)


def value_iteration__discounted_reward(P, R, gamma, tol):
    """You discount the reward too. It is paid now; only the next state's value is discounted."""
    return value_iteration(P, gamma * R, gamma, tol)


def value_iteration__unweighted_rewards(P, R, gamma, tol):
    """The reward is added once for every next state. R[s, a] is already an average: add it once,
    or weight each copy by its probability."""
    return value_iteration(P, len(R) * R, gamma, tol)


def value_iteration__likeliest_successor(P, R, gamma, tol):
    """You use only the likeliest next state. Average over all of them, by their probabilities."""
    return value_iteration(np.eye(len(R))[P.argmax(axis=2)], R, gamma, tol)


def value_iteration__overwritten_sum(P, R, gamma, tol):
    """Only the last next state counts: the sum over them is overwritten (`=` for `+=`)."""
    return value_iteration(P * np.eye(len(R))[-1], R, gamma, tol)


def value_iteration__overwritten_sum__with_reward(P, R, gamma, tol):
    return value_iteration(P * np.eye(len(R))[-1], P[..., -1] * R, gamma, tol)


def value_iteration__terminal_target(P, R, gamma, tol):
    """You give the target no future. Nothing ends there: staying in it pays again and again."""
    goes_on = ~((np.einsum("sas->sa", P) == 1) & (R > 0)).any(axis=1)
    return value_iteration(P * goes_on[:, None, None], R * goes_on[:, None], gamma, tol)


def value_iteration__terminal_target__absorbing_states(P, R, gamma, tol):
    """You give a state that leads only to itself the value 0. It goes on paying its reward."""
    return value_iteration(P, R * (np.einsum("sas->sa", P) < 1).any(axis=1)[:, None], gamma, tol)


def value_iteration__policy_from_rewards(P, R, gamma, tol):
    """The values are right, but the policy is greedy for the reward alone. Add the discounted
    value of where each action leads."""
    return value_iteration(P, R, gamma, tol)[0], greedy_policy(R)


def value_iteration__policy_without_discount(P, R, gamma, tol):
    """The values are right, but the action values behind your policy leave out gamma."""
    v, _ = value_iteration(P, R, gamma, tol)
    return v, greedy_policy(R + P @ v)


def value_iteration__action_indices(P, R, gamma, tol):
    """You return the index of each best action. A policy is an (S, A) matrix of probabilities."""
    v, policy = value_iteration(P, R, gamma, tol)
    return v, policy.argmax(axis=1)
