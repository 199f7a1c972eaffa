"""An exact solver for small MDPs, ready to use. You need not know how it works.

It runs the simplex method on a linear program. The unknown x[s, a] >= 0 is the discounted number
of times that a is taken in s when one agent starts in every state. Visits to each state must
balance, and the total reward, the sum of R * x, is to be as large as possible.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def is_optimal(gaps: Array) -> NDArray[np.bool_]:
    """Return True for each gap that is below 1e-11, which is 0 except for rounding."""
    return np.less(gaps, 1e-11)


def solve_mdp(P: Array, R: Array, gamma: float) -> tuple[Array, Array]:
    """Return `(v_star, gaps)`, of shapes (S,) and (S, A).

    `gaps[s, a]` is v*(s) - q*(s, a): what it costs to take a once in s and act optimally after.
    An action is optimal if its gap is 0; `is_optimal` tests that, allowing for rounding.
    """
    P, R = np.asarray(P, dtype=float), np.asarray(R, dtype=float)
    if R.ndim != 2 or P.shape != (*R.shape, len(R)):
        raise ValueError(f"P needs shape (S, A, S) and R (S, A), not {P.shape} and {R.shape}.")
    if not (P.min() >= 0 and abs(P.sum(axis=2) - 1).max() < 1e-6):
        raise ValueError("Each P[s, a] must hold probabilities that sum to 1.")
    if not (0 <= gamma < 1 and np.isfinite(R).all()):
        raise ValueError("gamma must be at least 0 and below 1, and every reward finite.")
    states, actions = R.shape
    balance = (np.eye(states)[:, None] - gamma * P).reshape(-1, states).T
    basis = np.arange(states) * actions + R.argmax(axis=1)
    rounding = 1e-13 * abs(R).max() / (1 - gamma)
    tableau = np.linalg.solve(balance[:, basis], balance)
    costs = R.flat[basis] @ tableau - R.ravel()
    while costs[entering := costs.argmin()] < -rounding:
        # A basis holds one action for each state, so the one that leaves is that state's.
        row = entering // actions
        pivot = tableau[row] / tableau[row, entering]
        costs -= costs[entering] * pivot
        tableau -= tableau[:, entering, None] * pivot
        tableau[row], basis[row] = pivot, entering
    prices = np.linalg.solve(balance[:, basis].T, R.flat[basis])
    return np.asarray(prices), np.where(costs > rounding, costs, 0).reshape(R.shape)
