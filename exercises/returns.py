"""Problem set 1: returns and state values.

`rewards[t]` is R_{t+1}, the reward of the step that starts at time t. The discount has
0 <= gamma < 1. The later exercises use a model with S states and A actions, numbered from 0:

    P[s, a, t]    (S, A, S)  the chance of moving from s to t under action a
    R[s, a]       (S, A)     the reward for taking a in s
    policy[s, a]  (S, A)     the chance of taking a in s

Arrays arrive as numpy arrays, and may hold integers even where the answer does not. Rewards can
have any sign and size, and can be 0. S and A can be 1.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
States = NDArray[np.int64]


def discounted_return(rewards: Array, gamma: float) -> float:
    """Return the discounted sum of the rewards, which have shape (T,).

        G = rewards[0] + gamma rewards[1] + gamma^2 rewards[2] + ...

    T can be 0: with no rewards, the sum is 0.

    Example: rewards = [1, 2, 4] and gamma = 0.5 give 3.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def returns_to_go(rewards: Array, gamma: float) -> Array:
    """Return G, with shape (T,): the discounted return from each of the T >= 1 times onwards.

        G[t] = rewards[t] + gamma G[t + 1]

    Nothing is paid after the last reward.

    Example: rewards = [1, 2, 4] and gamma = 0.5 give [3, 4, 4].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def endless_return(prefix: Array, cycle: Array, gamma: float) -> float:
    """Return the discounted return of the rewards `prefix`, and then `cycle` repeated for ever.

    `prefix` may be empty, and `cycle` holds at least one reward. The answer must be exact
    except for rounding, even for gamma = 0.9999. So use the formula for a geometric series.

    Example: prefix = [4], cycle = [3, 0] and gamma = 0.5 stand for 4, 3, 0, 3, 0, ... and give 6.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def rank_policies(forbidden: float, target: float, gamma: float) -> tuple[Array, list[int]]:
    """Rank the book's three policies by their mean return from the top left of this grid.

        . #        A step pays for the cell it ends in: `forbidden` for #, `target` for T,
        . T        and 0 for a plain cell. Staying in T pays again.

    Policy 0 goes down, then right, and then stays for ever.
    Policy 1 goes right, then down, and then stays for ever.
    Policy 2 tosses a fair coin, and acts as policy 0 or as policy 1.

    Return (returns, ranking): the three mean returns in the order above, and the three policies'
    numbers, best first. `forbidden` is never 0, so there are no ties, but it may be positive.

    Example: forbidden = -1, target = 1 and gamma = 0.9 give ([9, 8, 8.5], [0, 2, 1]).
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def cycle_values(rewards: Array, gamma: float) -> Array:
    """Return the values, with shape (n,), of a ring of n >= 1 states.

    State i pays `rewards[i]` and moves to state i + 1; the last state moves to state 0. So

        v[i] = rewards[i] + gamma v[(i + 1) % n]

    The answer must be right to six digits. In the checks gamma is at most 0.99.

    Example: rewards = [3, 0] and gamma = 0.5 give [4, 2].
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def total_expectation(joint: Array, x: Array) -> tuple[Array, Array, float]:
    """Work out E[X] by conditioning on Y, and return (chances, means, total).

    `joint[i, j]`, of shape (m, n), is the chance that Y = i and X = x[j]. The whole table sums
    to 1, and no row is all zeros.

        chances[i] = Pr(Y = i)                     shape (m,)
        means[i]   = E[X | Y = i]                  shape (m,)
        total      = sum_i chances[i] means[i]     which is E[X]

    Example: joint = [[0.1, 0.1], [0.2, 0.6]] and x = [0, 4] give ([0.2, 0.8], [2, 3], 2.8).
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def return_distribution(
    P: Array, R: Array, policy: Array, gamma: float, start: int, horizon: int
) -> dict[float, float]:
    """Return the exact distribution of the return of `horizon` >= 1 steps from state `start`.

    In each step the policy draws an action a, `R[s, a]` is paid, and the next state is drawn
    from `P[s, a]`. The return is the discounted sum of the `horizon` rewards.

    The answer is a dict from each possible return to its chance. If several paths have the same
    return, add their chances. You may leave out returns of chance 0, but keep all others, even
    very unlikely ones. Two keys count as one if they agree to 8 decimals. S, A and `horizon` are
    at most 4, so you can visit every path.

    Example: one state, R = [[0, 2]], policy = [[0.5, 0.5]], gamma = 0.5 and horizon = 2 give
    {0: 0.25, 1: 0.25, 2: 0.25, 3: 0.25}.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def return_moments(
    P: Array, R: Array, policy: Array, gamma: float, start: int, horizon: int
) -> tuple[float, float]:
    """Return the exact (mean, variance) of the return G that `return_distribution` describes.

        mean = E[G]        variance = E[(G - mean)^2]

    The mean is the value of `start` over this horizon. If the policy and the environment are both
    deterministic, the variance is 0 and the value equals the return.

    Example: the distribution {0: 0.75, 4: 0.25} has the mean 1 and the variance 3.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def sample_episodes(
    P: Array, R: Array, policy: Array, start: int, steps: int, count: int, seed: int = 0
) -> tuple[States, Array]:
    """Given: play `count` random episodes. Return (states, rewards), each (count, steps)."""
    rng = np.random.default_rng(seed)
    states, rewards = np.full((count, steps + 1), start), np.zeros((count, steps))
    for t in range(steps):
        here = states[:, t]
        actions = rng.multinomial(1, policy[here]).argmax(axis=1)
        rewards[:, t] = R[here, actions]
        states[:, t + 1] = rng.multinomial(1, P[here, actions]).argmax(axis=1)
    return states[:, :-1], rewards


def estimate_value(rewards: Array, gamma: float) -> tuple[float, float]:
    """Estimate a state's value from N >= 2 episodes, and return (mean, standard error).

    Row i of `rewards`, of shape (N, T), is one episode from that state. With G_i its return,

        mean           = sum_i G_i / N
        standard error = sqrt(sum_i (G_i - mean)^2 / (N - 1)) / sqrt(N)

    Example: rewards = [[1, 0], [1, 4]] and gamma = 0.5 have the returns 1 and 3, and give (2, 1).
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def values_by_arrival(states: States, rewards: Array, gamma: float, s: int, horizon: int) -> Array:
    """Estimate the value of state `s` separately for each time at which it is visited.

    Both arrays have shape (N, T). At time t, episode i is in `states[i, t]` and is then paid
    `rewards[i, t]`. The answer has shape (T - horizon + 1,), where 1 <= horizon <= T.

    Entry t is the mean, over the episodes that are in `s` at time t, of the return of the
    `horizon` rewards from `rewards[i, t]` on. Discounting starts again at time t. Every visit
    counts, not only the first, and at each of these times at least one episode is in `s`.

    On many episodes from `sample_episodes`, the entries are all nearly equal: a state's
    value does not depend on when you get there.

    Example: states = [[0, 1, 1], [1, 0, 1]], rewards = [[2, 4, 8], [0, 1, 6]], gamma = 0.5,
    s = 0 and horizon = 2 give [4, 4].
    """
    # YOUR CODE HERE
    raise NotImplementedError()
