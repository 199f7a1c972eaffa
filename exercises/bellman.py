"""Problem set 2: the Bellman equation, v = r + gamma P v.

There are S states and A actions, numbered from 0. Throughout:

    P[s, a, t]    (S, A, S)  the chance of moving from s to t under action a
    R[s, a]       (S, A)     the expected reward for taking a in s
    policy[s, a]  (S, A)     the chance of taking a in s
    P_pi[s, t]    (S, S)     the chance of moving from s to t under the policy
    r_pi[s]       (S,)       the expected reward in s under the policy
    gamma                    the discount, with 0 <= gamma < 1

Arrays arrive as numpy arrays, and may hold integers even where the answer does not. Rewards can
have any sign and size, and can be 0. S and A can be 1. No state ends the process.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def policy_rewards(R: Array, policy: Array) -> Array:
    """Return r_pi, the expected reward of one step from each state, with shape (S,).

        r_pi[s] = sum_a policy[s, a] R[s, a]

    Example: R = [[4, 8]] and policy = [[0.75, 0.25]] give [5].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def policy_transitions(P: Array, policy: Array) -> Array:
    """Return P_pi, with shape (S, S). Row s holds where you go from s.

        P_pi[s, t] = sum_a policy[s, a] P[s, a, t]

    Example: with P[0] = [[1, 0], [0.5, 0.5]] and policy[0] = [0.2, 0.8], row 0 is [0.6, 0.4].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def state_backup(P: Array, R: Array, policy: Array, v: Array, gamma: float, s: int) -> float:
    """Return the right-hand side of the Bellman equation at the one state `s`.

        sum_a policy[s, a] (R[s, a] + gamma sum_t P[s, a, t] v[t])

    `v` has shape (S,). It is a guess at the values, and may be wrong.

    Example: one action that pays 1 and leads to a state with v = 10 gives 6 at gamma = 0.5.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def model_from_joint(joint: Array, rewards: Array) -> tuple[Array, Array]:
    """Turn the joint form p(s', r | s, a) into the pair (P, R), of shapes (S, A, S) and (S, A).

    `rewards`, of shape (K,), lists the rewards that can occur. `joint[s, a, t, k]`, of shape
    (S, A, S, K), is the chance that taking a in s leads to t and pays `rewards[k]`.

        P[s, a, t] = sum_k joint[s, a, t, k]
        R[s, a]    = sum_t sum_k joint[s, a, t, k] rewards[k]

    Example: joint[0, 0] = [[0.5, 0.1], [0, 0.4]] and rewards = [0, 10] give
    P[0, 0] = [0.6, 0.4] and R[0, 0] = 5.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def rewards_from_arrivals(P: Array, arrival: Array) -> Array:
    """Return R, with shape (S, A), when a step pays `arrival[t]` for the state t that it ends in.

        R[s, a] = sum_t P[s, a, t] arrival[t]

    `arrival` has shape (S,). A step that stays in s pays `arrival[s]`.

    Example: P[0, 0] = [0.8, 0.2] and arrival = [0, 10] give R[0, 0] = 2.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def solve_bellman(P_pi: Array, r_pi: Array, gamma: float) -> Array:
    """Return the v, with shape (S,), that solves v = r_pi + gamma P_pi v.

    Find it in closed form, by linear algebra, so that it is exact except for rounding, even for
    gamma = 0.9999.

    Example: P_pi = [[0, 1], [0, 1]], r_pi = [0, 1] and gamma = 0.9 give [9, 10].
    """
    # Rule: Do not use iterate_bellman.
    # YOUR CODE HERE
    raise NotImplementedError()


def gershgorin_discs(P_pi: Array, gamma: float) -> tuple[Array, Array]:
    """Show that M = I - gamma P_pi is invertible: return (centres, radii), each of shape (S,).

    Row s of M gives a disc in the complex plane, with

        centres[s] = M[s, s]        radii[s] = the sum of |M[s, t]| over all t other than s.

    Every eigenvalue of M lies in one of these discs. You will find that each disc stays at a
    distance of 1 - gamma from 0, so 0 is no eigenvalue.

    Example: P_pi = [[0, 1], [0.2, 0.8]] and gamma = 0.5 give ([1, 0.6], [0.5, 0.1]).
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def bellman_iterates(P_pi: Array, r_pi: Array, gamma: float, v0: Array, k: int) -> Array:
    """Return the start `v0` and the k >= 0 iterates after it, as the rows of a (k + 1, S) array.

        v_{i+1} = r_pi + gamma P_pi v_i

    Every entry of v_{i+1} is computed from v_i alone: do not update in place.

    Example: P_pi = [[1]], r_pi = [1], gamma = 0.5, v0 = [0] and k = 2 give [[0], [1], [1.5]].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def error_after(P_pi: Array, gamma: float, delta0: Array, k: int) -> Array:
    """Return the error of the iteration after k >= 0 sweeps, with shape (S,). Keep its signs.

    The error is delta_k = v_k - v, where v holds the true values. It does not depend on the
    rewards, only on the error `delta0` of the start:

        delta_k = gamma^k P_pi^k delta_0        (P_pi^k is a matrix power)

    Example: P_pi = [[0, 1], [1, 0]], gamma = 0.5, delta0 = [8, -16] and k = 3 give [-2, 1].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def iterate_bellman(P_pi: Array, r_pi: Array, gamma: float, tol: float) -> Array:
    """Approximate the values by iteration, and return them with shape (S,).

    Start from zeros, and sweep v <- r_pi + gamma P_pi v until no value changes by more than
    `tol`. In the checks gamma is at most 0.99, and that can take thousands of sweeps. `tol` is
    positive, and may be tiny or large. It is absolute: do not scale it by the values.

    This rule leaves every value within tol / (1 - gamma) of the true one, and the checks test only
    that. So you may sweep in place, stop later, or return either of the last two iterates.

    Example: P_pi = [[1]], r_pi = [1], gamma = 0.5 and tol = 0.3 go 0, 1, 1.5, 1.75 and stop.
    """
    # Rule: Do not use numpy.linalg, scipy, .I, numpy.matrix.__pow__, solve_bellman. You
    # may use numpy.linalg.norm, numpy.linalg.vector_norm, numpy.linalg.matrix_norm,
    # scipy.linalg.norm, numpy.linalg.matmul, numpy.linalg.vecdot,
    # numpy.linalg.multi_dot.
    # YOUR CODE HERE
    raise NotImplementedError()


def action_values(P: Array, R: Array, v: Array, gamma: float) -> Array:
    """Return q, with shape (S, A): the value of taking a in s, if the states have the values `v`.

        q[s, a] = R[s, a] + gamma sum_t P[s, a, t] v[t]

    Example: R[0, 0] = 1, P[0, 0] = [0.5, 0.5], v = [4, 8] and gamma = 0.5 give q[0, 0] = 4.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def state_values(q: Array, policy: Array) -> Array:
    """Return the policy's state values, with shape (S,), from its (S, A) action values.

        v[s] = sum_a policy[s, a] q[s, a]

    Example: q = [[8, 9]] and policy = [[0.5, 0.5]] give [8.5].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def policy_matrix(policy: Array) -> Array:
    """Return the block-diagonal matrix Pi, with shape (S, S * A).

    The pair (s, a) has the index s * A + a, as in `q.reshape(-1)`. Pi[s, s * A + a] is
    policy[s, a], and every other entry is 0, so that Pi turns a flat q into v.

    Example: [[0.2, 0.8], [1, 0]] gives [[0.2, 0.8, 0, 0], [0, 0, 1, 0]].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def solve_action_values(P: Array, R: Array, policy: Array, gamma: float) -> Array:
    """Return the policy's action values, with shape (S, A), by solving their Bellman equation.

        q = r + gamma P Pi q

    Here q and r = R are flattened to (S * A,), P is reshaped to (S * A, S), and Pi is the
    `policy_matrix`. Actions that the policy never takes have values too. The answer must be exact
    except for rounding.

    Example: P = [[[1], [1]]], R = [[1, 3]], policy = [[1, 0]] and gamma = 0.5 give [[2, 4]].
    """
    # YOUR CODE HERE
    raise NotImplementedError()
