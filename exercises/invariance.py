"""Problem set 5: what decides the optimal policy.

With S states and A actions, all as numpy arrays:

    P[s, a, t]    (S, A, S)   the chance of moving from s to t under action a
    R[s, a]       (S, A)      the expected reward for taking a in s
    policy[s, a]  (S, A)      the chance of taking a in s; each row sums to 1

Arrays may hold integers, and 0 <= gamma < 1. A solver is given:

    v_star, gaps = solve_mdp(P, R, gamma)      # gaps[s, a] = v*(s) - q*(s, a)
    optimal = is_optimal(gaps)                 # True where the gap is 0 except for rounding

Values that you return must be correct to within 1e-6.
"""

from collections.abc import Sequence

import numpy as np
from gridworld import grid_world
from mdp_solver import is_optimal, solve_mdp
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]


def affine_optimal_values(v_star: Array, alpha: float, beta: float, gamma: float) -> Array:
    """Return the optimal values, shape (S,), once every reward r becomes alpha * r + beta.

    `v_star`, shape (S,), holds the optimal values before the change, and alpha > 0. The lesson
    derives the formula; nothing needs solving.

    Example: v_star = [2, 4], alpha = 3, beta = 1 and gamma = 0.5 give [8, 14].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def changed_states(P: Array, R: Array, new_R: Array, gamma: float) -> Mask:
    """Return a boolean array, shape (S,): True where the set of optimal actions is not the same
    with rewards `new_R` as with rewards `R`.

    A set that only gains or loses an action has changed. In the checks, an action that is not
    optimal has a gap of at least 0.001.

    Example: one state, R = [[1, 3]] and new_R = [[3, 3]] give [True].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def invariance_evidence(
    P: Array, R: Array, alpha: float, beta: float, gamma: float
) -> tuple[Array, Array, Mask]:
    """Show that r -> alpha * r + beta, with alpha > 0, keeps every optimal action of this MDP.

    Return `(q_before, q_after, optimal)`, each of shape (S, A): the optimal action values with the
    old rewards and with the new, and a boolean array that marks all the optimal actions.

    The checks verify that each table solves its own optimality equation, and that `optimal` marks
    exactly the largest entries of each row in both. Actions that are not optimal have gaps of at
    least 0.001.

    Example: one state, R = [[1, 3]], alpha = 2, beta = -1 and gamma = 0.5 give
    ([[4, 6]], [[6, 10]], [[False, True]]).
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def detour_cost(steps: int, extra: int, target: float, other: float, gamma: float) -> float:
    """Return the discounted return of a direct route minus that of a detour.

    The direct route enters the target on move number `steps` (1 or more), the detour on move
    `steps + extra` (extra >= 0). Each earlier move pays `other`. The move that enters the target
    pays `target`, and so does every move after it, for ever. The first move is not discounted.

    Example: steps = 1, extra = 2, target = 1, other = 0 and gamma = 0.9 give 10 - 8.1 = 1.9.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def step_penalty_evidence(
    grid: Sequence[str], penalty: float, gamma: float
) -> tuple[Array, Array, Array]:
    """Show that charging `penalty` (more than 0) for every step changes no optimal action.

    Take `grid_world(grid)`, with its default rewards, and make every action in every state pay
    `penalty` less. Return `(new_R, new_v, policy)`: the new rewards, shape (S, 5), their optimal
    values, shape (S,), and any one policy, shape (S, 5), that is optimal both with and without
    the penalty.

    Example: grid = ["T"], penalty = 3 and gamma = 0.5 give
    ([[-4, -4, -4, -4, -2]], [-4], [[0, 0, 0, 0, 1]]).
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def discount_sweep(
    grid: Sequence[str], gammas: Sequence[float], forbidden: float
) -> tuple[Array, Array]:
    """Solve one grid world for each of n discounts, and return `(values, policies)`.

    `values[i]` is v* for `gammas[i]` and `policies[i]` is any optimal policy for it, so the shapes
    are (n, S) and (n, S, 5). A move that ends in a forbidden cell pays `forbidden`; the other
    rewards are the defaults of `grid_world`. Try `GRID_5X5` with gammas 0.9, 0.5 and 0, and with
    forbidden = -1 and -10.

    Example: grid = ["T"] and gammas = [0.5, 0] give the values [[2], [1]], and "stay" twice.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def turning_discount(
    P: Array, R: Array, state: int, action: int, low: float, high: float, tol: float
) -> float:
    """Return the discount at which `action` stops being optimal in `state`, to within `tol`.

    The action is optimal, perhaps tied with others, for every gamma from `low` up to the turning
    point, and for none from there to `high`. Outside that range anything may happen. In the checks
    tol >= 1e-4, so bisection needs only a few solves. Test the gap with `is_optimal`.

    Example: if the action pays 1 now, and the only other pays 0 now and 4 a step later, and
    nothing is paid after that, then the turning point is 0.25.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def negative_scale_counterexample(P: Array, alpha: float, beta: float, gamma: float) -> Array:
    """Return rewards R, shape (S, A), that R -> alpha * R + beta overturns in *every* state.

    A change overturns a state if no action there is optimal both before and after. Rounding must
    not decide this. So each action of the state needs a gap of at least 1e-4, before or after, and
    your rewards must lie between -1e4 and 1e4. Any such example is accepted.

    -10 <= alpha <= -0.1, and there are at least two actions. The transitions `P` are given, and
    different actions may move in the same way. Random rewards often fail in some state.

    Example: for one state with two actions, [[5, 2]] is one answer.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def partial_shift_counterexample(P: Array, shifted: Mask, beta: float, gamma: float) -> Array:
    """Return rewards R, shape (S, A), that adding `beta` to only some of them overturns.

    The change is R -> R + beta * shifted, where `shifted` is a boolean array of shape (S, A). Each
    state has at least one shifted action and one that is not. `beta` has either sign, and
    0.01 <= |beta| <= 100.

    One overturned state is enough. The rules are those of `negative_scale_counterexample`.

    Example: for one state, shifted = [[True, False]] and beta = 4, [[2, 3]] is one answer.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def terminal_shift_counterexample(beta: float, gamma: float) -> tuple[Array, Array]:
    """Return an MDP `(P, R)` that is overturned by a shift that skips its terminal state.

    It has two states and two actions, so the shapes are (2, 2, 2) and (2, 2). State 1 is terminal:
    both of its actions stay there and pay 0. You design state 0. The change adds `beta` to
    both rewards of state 0, and leaves state 1 alone. `beta` has either sign,
    0.01 <= |beta| <= 100, and 0.1 <= gamma <= 0.99.

    State 0 must be overturned, by the rules of `negative_scale_counterexample`.

    Example: let one action stay in state 0 and pay 0, and the other end the episode and pay 1.
    That works for beta = 4 and gamma = 0.5, but not for beta = 0.5 or beta = -4.
    """
    # YOUR CODE HERE
    raise NotImplementedError()
