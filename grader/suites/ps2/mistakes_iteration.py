"""Known mistakes of ps2's iteration. Each docstring is the advice."""

from itertools import count

import numpy as np
from bellman import bellman_iterates, error_after, iterate_bellman, solve_bellman


def first_terms(P_pi, r_pi, gamma, terms):
    v = solve_bellman(P_pi, r_pi, gamma)
    return v - np.linalg.matrix_power(gamma * P_pi, terms) @ v


def solve_bellman__truncated_series(P_pi, r_pi, gamma):
    """That is a fixed number of sweeps, or of terms of the series, and with gamma near 1 the rest
    matters. Solve the linear system instead."""
    return first_terms(P_pi, r_pi, gamma, 1000)


def solve_bellman__truncated_series__100(P_pi, r_pi, gamma):
    return first_terms(P_pi, r_pi, gamma, 100)


def solve_bellman__truncated_series__10000(P_pi, r_pi, gamma):
    return first_terms(P_pi, r_pi, gamma, 10000)


def sweep_in_place(P_pi, r_pi, gamma, v):
    for s in range(len(v)):
        v[s] = r_pi[s] + gamma * P_pi[s] @ v
    return v


def sweep_until(P_pi, r_pi, gamma, settled, cap=None, dtype=float):
    v = np.zeros(len(r_pi), dtype)
    for sweeps in count(1):
        old, v = v, (r_pi + gamma * P_pi @ v).astype(dtype)
        if settled(v, old) or sweeps == cap:
            return v


def within(tol):
    return lambda new, old: abs(new - old).max() <= tol


def bellman_iterates__missing_start(P_pi, r_pi, gamma, v0, k):
    """The start is missing. Row 0 is v0 itself, and the k iterates come after it."""
    return bellman_iterates(P_pi, r_pi, gamma, v0, k)[1:]


def bellman_iterates__missing_start__one_more(P_pi, r_pi, gamma, v0, k):
    return bellman_iterates(P_pi, r_pi, gamma, v0, k + 1)[1:]


def bellman_iterates__one_sweep_short(P_pi, r_pi, gamma, v0, k):
    """The last iterate is missing. k sweeps give k + 1 rows, counting the start."""
    return bellman_iterates(P_pi, r_pi, gamma, v0, k)[:-1]


def bellman_iterates__start_ignored(P_pi, r_pi, gamma, v0, k):
    """Those iterates start from zeros. Start from the v0 that you are given."""
    return bellman_iterates(P_pi, r_pi, gamma, np.zeros(len(v0)), k)


def bellman_iterates__swept_in_place(P_pi, r_pi, gamma, v0, k):
    """Later states already see the new values of earlier ones. Build each row from the last."""
    v = v0.astype(float)
    return [v0] + [sweep_in_place(P_pi, r_pi, gamma, v).copy() for _ in range(k)]


def bellman_iterates__swept_in_place__keeping_integers(P_pi, r_pi, gamma, v0, k):
    return [v0.copy()] + [sweep_in_place(P_pi, r_pi, gamma, v0).copy() for _ in range(k)]


def bellman_iterates__aliased_arrays(P_pi, r_pi, gamma, v0, k):
    """Every row is the last iterate: you stored one array many times, and kept changing it."""
    return [bellman_iterates(P_pi, r_pi, gamma, v0, k)[-1]] * (k + 1)


def bellman_iterates__aliased_arrays__in_place(P_pi, r_pi, gamma, v0, k):
    v = v0.astype(float)
    return [v] + [sweep_in_place(P_pi, r_pi, gamma, v) for _ in range(k)]


def bellman_iterates__aliased_arrays__keeping_integers(P_pi, r_pi, gamma, v0, k):
    return [bellman_iterates__integer_array(P_pi, r_pi, gamma, v0, k)[-1]] * (k + 1)


def bellman_iterates__transposed_transitions(P_pi, r_pi, gamma, v0, k):
    """That is what you get with P transposed: row s of P_pi holds where you go from s."""
    return bellman_iterates(P_pi.T, r_pi, gamma, v0, k)


def bellman_iterates__integer_array(P_pi, r_pi, gamma, v0, k):
    """The fractions were cut off: an array made from an integer v0 holds only integers."""
    rows = np.tile(v0, (k + 1, 1))
    for i in range(k):
        rows[i + 1] = r_pi + gamma * P_pi @ rows[i]
    return rows


def error_after__elementwise_power(P_pi, gamma, delta0, k):
    """On an array, ** raises each entry to the power. P^k is k matrix products."""
    return gamma**k * P_pi**k @ delta0


def error_after__discounted_once(P_pi, gamma, delta0, k):
    """That applies gamma once. Each of the k sweeps applies it."""
    return gamma * error_after(P_pi, 1, delta0, k)


def error_after__missing_transitions(P_pi, gamma, delta0, k):
    """That only shrinks the error. Each sweep also averages it over the successors, by P_pi."""
    return gamma**k * delta0


def error_after__off_by_one(P_pi, gamma, delta0, k):
    """That is the error one sweep earlier or later. At k = 0 it is delta0 itself."""
    return error_after(P_pi, gamma, delta0, k + 1)


def error_after__off_by_one__short(P_pi, gamma, delta0, k):
    return error_after(P_pi, gamma, delta0, max(k - 1, 0))


def error_after__transposed_transitions(P_pi, gamma, delta0, k):
    """That is what you get with P transposed: the matrix goes on the left of the error."""
    return error_after(P_pi.T, gamma, delta0, k)


def iterate_bellman__iteration_cap__100(P_pi, r_pi, gamma, tol):
    """The loop gave up after a fixed number of sweeps. Let only the change and tol end it."""
    return sweep_until(P_pi, r_pi, gamma, within(tol), cap=100)


def iterate_bellman__iteration_cap__500(P_pi, r_pi, gamma, tol):
    return sweep_until(P_pi, r_pi, gamma, within(tol), cap=500)


def iterate_bellman__iteration_cap__1000(P_pi, r_pi, gamma, tol):
    return sweep_until(P_pi, r_pi, gamma, within(tol), cap=1000)


def iterate_bellman__ignored_tolerance__6(P_pi, r_pi, gamma, tol):
    """That stops at a threshold of its own. Compare the change with the tol that you are given."""
    return iterate_bellman(P_pi, r_pi, gamma, 1e-6)


def iterate_bellman__ignored_tolerance__4(P_pi, r_pi, gamma, tol):
    return iterate_bellman(P_pi, r_pi, gamma, 1e-4)


def iterate_bellman__ignored_tolerance__8(P_pi, r_pi, gamma, tol):
    return iterate_bellman(P_pi, r_pi, gamma, 1e-8)


def iterate_bellman__ignored_tolerance__10(P_pi, r_pi, gamma, tol):
    return iterate_bellman(P_pi, r_pi, gamma, 1e-10)


def iterate_bellman__relative_tolerance(P_pi, r_pi, gamma, tol):
    """np.allclose also allows a change in proportion to the values. Here tol alone decides."""
    return sweep_until(
        P_pi, r_pi, gamma, lambda new, old: (abs(new - old) <= tol + 1e-5 * abs(old)).all()
    )


def iterate_bellman__missing_abs(P_pi, r_pi, gamma, tol):
    """That stops while values are still moving: a change can have either sign. Take its size."""
    return sweep_until(P_pi, r_pi, gamma, lambda new, old: (new - old).max() <= tol)


def iterate_bellman__missing_abs__reversed(P_pi, r_pi, gamma, tol):
    return sweep_until(P_pi, r_pi, gamma, lambda new, old: (old - new).max() <= tol)


def iterate_bellman__abs_of_max(P_pi, r_pi, gamma, tol):
    """Take absolute values before the maximum: of -1 and -500, the maximum is -1."""
    return sweep_until(P_pi, r_pi, gamma, lambda new, old: abs((new - old).max()) <= tol)


def iterate_bellman__signed_sum(P_pi, r_pi, gamma, tol):
    """In a sum of changes, a rise and a fall cancel. Test the largest absolute change."""
    return sweep_until(P_pi, r_pi, gamma, lambda new, old: abs((new - old).sum()) <= tol)


def iterate_bellman__mean_change(P_pi, r_pi, gamma, tol):
    """The mean change can be small while one value still moves. Test the largest change."""
    return sweep_until(P_pi, r_pi, gamma, lambda new, old: abs(new - old).mean() <= tol)


def iterate_bellman__last_change_only(P_pi, r_pi, gamma, tol):
    """Only the last state's change is tested. Keep the largest change of the whole sweep."""
    return sweep_until(P_pi, r_pi, gamma, lambda new, old: abs(new - old)[-1] <= tol)


def iterate_bellman__aliased_arrays(P_pi, r_pi, gamma, tol):
    """Your old and new values are one array, so the change is always 0: = does not copy."""
    return sweep_in_place(P_pi, r_pi, gamma, np.zeros(len(r_pi)))


def iterate_bellman__aliased_arrays__second_sweep(P_pi, r_pi, gamma, tol):
    return sweep_in_place(P_pi, r_pi, gamma, r_pi.astype(float))


def iterate_bellman__transposed_transitions(P_pi, r_pi, gamma, tol):
    """That is what you get with P transposed: row s of P_pi holds where you go from s."""
    return iterate_bellman(P_pi.T, r_pi, gamma, tol)


def iterate_bellman__fixed_gamma(P_pi, r_pi, gamma, tol):
    """That is the answer for gamma = 0.9. Use the gamma that you are given."""
    return iterate_bellman(P_pi, r_pi, 0.9, tol)


def iterate_bellman__discounted_reward(P_pi, r_pi, gamma, tol):
    """The reward is discounted too. It is paid now: only the next state's value gets gamma."""
    return iterate_bellman(P_pi, gamma * r_pi, gamma, tol)


def iterate_bellman__integer_array(P_pi, r_pi, gamma, tol):
    """The fractions were cut off: an array made like an integer r_pi holds only integers."""
    # Cut-off values can go round in circles; the cap keeps this example quick.
    return sweep_until(P_pi, r_pi, gamma, within(tol), cap=2000, dtype=r_pi.dtype)
