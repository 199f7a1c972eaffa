"""What the suites of ps4 and ps5 share: MDPs with a known optimum, and how a policy is judged."""

import numpy as np
from mdps import MDP, distributions, rewards

from grader.checks import numbers
from grader.checks.show import show

PRECISION = {"rtol": 1e-6, "atol": 1e-6}
"""The docstrings ask for values to within 1e-6, which an iteration can meet as well as a solve."""


def marks(rng, states, actions, most):
    """A mask with 1 to `most` actions a state. The first state has `most`, the last has one."""
    counts = rng.integers(1, most + 1, size=states)
    counts[-1], counts[0] = 1, most
    return rng.permuted(np.arange(actions) < counts[:, None], axis=1)


def planted(rng, optimal, gamma, kind="mixed", gap=1.0, P=None):
    """An MDP whose optimal actions are those marked. The others lose `gap`, or twice that.

    The rewards are worked back from v*. So the best reward is no guide to the best action, and
    tied actions reach the same value by different sums, which rounding tells apart.
    """
    states, actions = optimal.shape
    P = distributions(rng, states, actions, states) if P is None else P
    v_star = 10 * rewards(rng, states, kind=kind)
    gaps = gap * rng.integers(1, 3, size=optimal.shape) * ~optimal
    return MDP(P, np.round(v_star[:, None] - gaps - gamma * P @ v_star, 12), gamma)


def as_policy(got, shape, what="the policy"):
    """`got` as a policy, or else fail. The slack admits probabilities in single precision."""
    __tracebackhide__ = True
    policy = numbers(got, shape, what=what)
    totals = policy.sum(axis=1, keepdims=True)
    invalid = (policy.min(axis=1) < -1e-9) | (abs(totals[:, 0] - 1) > 1e-6)
    state = invalid.argmax()
    assert not invalid.any(), (
        f"Row {state} of {what} is {show(policy[state])}; expected probabilities that sum to 1."
    )
    return policy / totals


def expect_greedy(got, q, slack=0.0, what="the policy"):
    """Fail unless the policy's average of `q` is within `slack` of the maximum in every state."""
    __tracebackhide__ = True
    policy = as_policy(got, q.shape, what)
    losses = (policy * (q.max(axis=1, keepdims=True) - q)).sum(axis=1)
    state = (losses > slack).argmax()
    assert losses.max() <= slack, (
        f"In state {state} {what} is {show(policy[state])}, but the action values there are "
        f"{show(q[state])}, so action {q[state].argmax()} does better."
    )
