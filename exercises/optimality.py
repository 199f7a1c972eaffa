"""Problem set 4: the Bellman optimality equation.

With S states and A actions, all as numpy arrays:

    P[s, a, t]    (S, A, S)   the chance of moving from s to t under action a
    R[s, a]       (S, A)      the expected reward for taking a in s
    policy[s, a]  (S, A)      the chance of taking a in s; each row sums to 1

Every policy is such a matrix, also one that you return, and 0 <= gamma < 1. Rewards and values
may have any sign and size, and can be 0. Arrays may hold integers, and S and A can be 1. No state
is special: one that leads only to itself pays its reward again at every step.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def evaluate_policy(P: Array, R: Array, policy: Array, gamma: float) -> Array:
    """Return the state values of `policy`, shape (S,), correct to within 1e-6.

    They solve v = r_pi + gamma * P_pi v. This is problem set 2 in one function; most of the
    exercises below need it.

    Example: one state, R = [[1, 3]], policy = [[0.5, 0.5]] and gamma = 0.5 give [4].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def compare_policies(v_first: Array, v_second: Array, tol: float) -> str:
    """Say how a first policy compares with a second, from their values, each of shape (S,).

    A policy is ahead in a state if its value there is higher by more than `tol`. Return

        "better"        if the first is ahead in some state, and the second in none
        "worse"         if the second is ahead in some state, and the first in none
        "equal"         if neither is ahead anywhere
        "incomparable"  if each is ahead somewhere

    Example: with tol = 0.01, [1, 5] is "better" than [1, 4] and "incomparable" with [2, 0].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def greedy_gap(q: Array, policy: Array) -> Array:
    """Return how far the policy's average of `q` lies below the best entry, shape (S,).

    gap(s) = max_a q[s, a] - sum_a policy[s, a] * q[s, a]

    `q` has shape (S, A). An average is never above the maximum, so no gap is negative.

    Example: q = [[2, 6]] and policy = [[0.25, 0.75]] give [1].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def greedy_policy(q: Array) -> Array:
    """Return a policy, shape (S, A), that takes only actions with the largest `q` in their state.

    `q` has shape (S, A). Where actions tie, pick any of them or share the probability among them.
    Equal values tie. You may also count as tied those that `np.isclose` calls equal: in the checks
    of this exercise, unequal values are further apart than that.

    Example: q = [[2, 6], [-1, -3]] gives [[0, 1], [1, 0]].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def improve_policy(P: Array, R: Array, policy: Array, gamma: float) -> Array:
    """Return the policy, shape (S, A), after exactly one step of improvement.

    It is greedy for the action values of the given policy, and may break ties in any way:

        q_pi(s, a) = R[s, a] + gamma * sum_t P[s, a, t] * v_pi(t)

    Its value is at least v_pi in every state, but it may not be optimal yet.

    Example: one state, R = [[1, 3]] and policy = [[1, 0]] give [[0, 1]].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def optimality_backup(P: Array, R: Array, v: Array, gamma: float) -> Array:
    """Apply the Bellman optimality operator f once, and return f(v), shape (S,).

    f(v)(s) = max_a (R[s, a] + gamma * sum_t P[s, a, t] * v[t])

    Every entry of the result is computed from the given `v`, shape (S,).

    Example: one state, R = [[1, 3]], v = [10] and gamma = 0.5 give [8].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def sandwich_bounds(P: Array, R: Array, v1: Array, v2: Array, gamma: float) -> tuple[Array, Array]:
    """Return `(lower, upper)`, each of shape (S,), with lower <= f(v1) - f(v2) <= upper.

    lower = gamma * P_pi2 (v1 - v2)
    upper = gamma * P_pi1 (v1 - v2)

    Here pi1 takes the actions that give the maximum in f(v1), and pi2 those that give it in f(v2).
    P_pi is a policy's (S, S) transition matrix. In the checks no two actions tie.

    Example: if action a leads to state a from both of two states and all rewards are 0, then
    v1 = [4, 0], v2 = [0, 2] and gamma = 0.5 give ([-1, -1], [2, 2]).
    """

    # YOUR CODE HERE
    raise NotImplementedError()


def value_iteration(P: Array, R: Array, gamma: float, tol: float) -> tuple[Array, Array]:
    """Solve v = f(v) by repeated backups, and return `(v, policy)`, of shapes (S,) and (S, A).

    Start from zeros and sweep until no value changes by more than `tol`. `tol` is positive, and
    may be tiny or large. In the checks gamma is at most 0.99, and that can take over a thousand
    sweeps. The checks test that `v` is then within tol / (1 - gamma) of v* in every state.

    `policy` is greedy for the action values that `v` gives, and may break ties in any way.

    Example: one state, R = [[1, 3]], gamma = 0.5 and tol = 1e-9 give about ([6], [[0, 1]]).
    """
    # Rule: Do not use numpy.linalg, scipy, .I, numpy.matrix.__pow__, policy_iteration,
    # evaluate_policy, improve_policy. You may use numpy.linalg.norm,
    # numpy.linalg.vector_norm, numpy.linalg.matrix_norm, scipy.linalg.norm,
    # numpy.linalg.matmul, numpy.linalg.vecdot, numpy.linalg.multi_dot.
    # YOUR CODE HERE
    raise NotImplementedError()


def policy_iteration(P: Array, R: Array, gamma: float) -> tuple[Array, Array]:
    """Return `(v, policy)`: v*, shape (S,), and any optimal policy, shape (S, A).

    Start from any policy. Evaluate and improve it until no value rises, which can take dozens of
    rounds. Each value must be right to within 1e-6 * max(1, largest |v*|). A very small gain can
    lead to a large one in the next round, so ignore only gains as small as rounding, such as 1e-9.

    The loop must end even if actions tie, as many do in the checks. A loop that waits for the
    policy to stay the same can run for ever, if it breaks ties differently in each round. This
    also happens if you evaluate by sweeps: their small errors make tied actions look better in
    turn.

    Example: one state, R = [[1, 3, 3]] and gamma = 0.5 give ([6], [[0, 1, 0]]), among others.
    """
    # Rule: Do not use value_iteration.
    # YOUR CODE HERE
    raise NotImplementedError()


def q_optimality_backup(P: Array, R: Array, q: Array, gamma: float) -> Array:
    """Apply once the operator F whose fixed point is Q*, and return F(q), shape (S, A).

    F(q)(s, a) = R[s, a] + gamma * sum_t P[s, a, t] * max_b q[t, b]

    Every entry of the result is computed from the given `q`, shape (S, A).

    Example: one state, R = [[1, 3]], q = [[10, 4]] and gamma = 0.5 give [[6, 8]].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def dominance_table(P: Array, R: Array, gamma: float) -> tuple[Array, int]:
    """Try every policy, to show that one is best in all states at once. Return `(table, best)`.

    `table`, shape (A**S, S), has a row for each deterministic policy, in any order, holding its
    state values to within 1e-6. `best` is the index, counted from 0 and never negative, of a row
    that no other row beats in any state. That row is v*. The checks have at most 30 policies;
    `itertools.product` can list them.

    Example: one state, R = [[1, 3]] and gamma = 0.5 give ([[2], [6]], 1).
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def optimal_actions(P: Array, R: Array, gamma: float) -> NDArray[np.bool_]:
    """Return a boolean array, shape (S, A), that is True wherever Q*(s, a) = v*(s).

    Rounding can make equal values differ, so count an action as optimal if it is within 1e-6 of
    the best in its state. That margin does not grow with the values, and your Q* must be accurate
    enough for it. In the checks, every other action is at least 0.001 worse.

    Example: one state and R = [[1, 3, 3]] give [[False, True, True]].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def stochastic_optimal_policy(P: Array, R: Array, gamma: float) -> Array:
    """Return an optimal policy, shape (S, A), that uses every optimal action.

    Each action that `optimal_actions` marks gets a probability of at least 0.01, equal or not,
    and every other action gets 0. The checks have at most 5 actions.

    Example: one state and R = [[1, 3, 3]] give [[0, 0.5, 0.5]], among others.
    """
    # YOUR CODE HERE
    raise NotImplementedError()
