"""Right answers to ps1 that differ from the solution. Each must earn full marks."""

import statistics
from collections import defaultdict
from itertools import product

import numpy as np
from returns import discounted_return, endless_return, return_distribution, returns_to_go


def discounted_return__loop(rewards, gamma):
    return sum(gamma**t * reward for t, reward in enumerate(rewards))


def discounted_return__polynomial(rewards, gamma):
    return np.polyval(rewards[::-1], gamma)


def discounted_return__recursion(rewards, gamma):
    if len(rewards) == 0:
        return 0
    return rewards[0] + gamma * discounted_return__recursion(rewards[1:], gamma)


def returns_to_go__each_from_scratch(rewards, gamma):
    return [discounted_return(rewards[t:], gamma) for t in range(len(rewards))]


def returns_to_go__scribbles_on_rewards(rewards, gamma):
    G = np.asarray(rewards, dtype=float)
    for t in range(2, len(G) + 1):
        G[-t] += gamma * G[1 - t]
    return G


def endless_return__series_for_each_reward(prefix, cycle, gamma):
    first_visits = [gamma ** (len(prefix) + i) * reward for i, reward in enumerate(cycle)]
    return discounted_return(prefix, gamma) + sum(first_visits) / (1 - gamma ** len(cycle))


def endless_return__doubling(prefix, cycle, gamma):
    total, ratio = discounted_return(cycle, gamma), gamma ** len(cycle)
    while ratio > 1e-18:
        total, ratio = total * (1 + ratio), ratio**2
    return discounted_return([*prefix, total], gamma)


def rank_policies__formulas(forbidden, target, gamma):
    returns = [share * forbidden + gamma * target / (1 - gamma) for share in (0, 1, 0.5)]
    return returns, (0, 2, 1) if forbidden < 0 else (1, 2, 0)


def rank_policies__mean_first_reward(forbidden, target, gamma):
    firsts = (0, forbidden, forbidden / 2)
    returns = np.array([endless_return([first, target], [target], gamma) for first in firsts])
    return [returns, returns.argsort()[::-1]]


def cycle_values__rotations(rewards, gamma):
    return [endless_return([], np.roll(rewards, -i), gamma) for i in range(len(rewards))]


def cycle_values__linear_system(rewards, gamma):
    identity = np.eye(len(rewards))
    return np.linalg.inv(identity - gamma * np.roll(identity, 1, axis=1)) @ rewards


def cycle_values__sweeps_in_place(rewards, gamma):
    v, change = [0.0] * len(rewards), 1
    while change > 1e-8:
        old = v[:]
        for i, reward in enumerate(rewards):
            v[i] = reward + gamma * v[(i + 1) % len(v)]
        change = max(abs(a - b) for a, b in zip(old, v, strict=True))
    return v


def total_expectation__loops(joint, x):
    chances = [sum(row) for row in joint]
    means = [np.average(x, weights=row) for row in joint]
    return [chances, means, sum(p * mean for p, mean in zip(chances, means, strict=True))]


def total_expectation__total_from_the_marginal(joint, x):
    conditional = joint / joint.sum(axis=1, keepdims=True)
    return joint.sum(axis=1), conditional @ x, joint.sum(axis=0) @ x


def return_distribution__every_path(P, R, policy, gamma, start, horizon):
    distribution = defaultdict(float)
    for steps in product(np.ndindex(*P[0].shape), repeat=horizon):
        s, G, chance = start, 0, 1
        for time, (a, t) in enumerate(steps):
            s, G, chance = t, G + gamma**time * R[s, a], chance * policy[s, a] * P[s, a, t]
        distribution[G] += chance
    return distribution


def return_distribution__forwards_with_rounded_keys(P, R, policy, gamma, start, horizon):
    front = {(start, 0): 1}
    for time in range(horizon):
        reached = defaultdict(float)
        for ((s, G), chance), (a, t) in product(front.items(), np.ndindex(*P[0].shape)):
            reached[t, G + gamma**time * R[s, a]] += chance * policy[s, a] * P[s, a, t]
        front = reached
    returns = {G for _, G in front}
    return {round(G, 10): sum(front.get((s, G), 0) for s in range(len(P))) for G in returns}


def return_moments__mean_square(P, R, policy, gamma, start, horizon):
    distribution = return_distribution(P, R, policy, gamma, start, horizon)
    returns, chances = np.array(list(distribution.items())).T
    return np.array([chances @ returns, chances @ returns**2 - (chances @ returns) ** 2])


def return_moments__recursion(P, R, policy, gamma, start, horizon):
    mean = square = np.zeros(len(P))
    for _ in range(horizon):
        square = (policy * (R**2 + 2 * gamma * R * (P @ mean) + gamma**2 * P @ square)).sum(axis=1)
        mean = (policy * (R + gamma * P @ mean)).sum(axis=1)
    return mean[start], square[start] - mean[start] ** 2


def estimate_value__statistics(rewards, gamma):
    returns = [float(returns_to_go(episode, gamma)[0]) for episode in rewards]
    return [statistics.fmean(returns), statistics.stdev(returns) / len(returns) ** 0.5]


def estimate_value__matrix_product(rewards, gamma):
    returns = rewards @ gamma ** np.arange(rewards.shape[1])
    return returns.mean(), np.sqrt(returns.var() / (len(returns) - 1))


def values_by_arrival__loops(states, rewards, gamma, s, horizon):
    seen = [[] for _ in range(len(states[0]) - horizon + 1)]
    for i, t in product(range(len(states)), range(len(seen))):
        if states[i][t] == s:
            seen[t].append(discounted_return(rewards[i][t : t + horizon], gamma))
    return [sum(returns) / len(returns) for returns in seen]


def values_by_arrival__sliding_windows(states, rewards, gamma, s, horizon):
    windows = np.lib.stride_tricks.sliding_window_view(rewards, horizon, axis=1)
    returns = windows @ gamma ** np.arange(horizon)
    return returns.mean(axis=0, where=states[:, : returns.shape[1]] == s)
