"""Known mistakes of ps1. Each docstring is the advice."""

from collections import Counter

import numpy as np
from returns import (
    cycle_values,
    discounted_return,
    endless_return,
    estimate_value,
    rank_policies,
    return_distribution,
    return_moments,
    returns_to_go,
    total_expectation,
    values_by_arrival,
)


def rounded(distribution, decimals):
    merged = Counter()
    for G, chance in distribution.items():
        merged[round(G, decimals)] += chance
    return dict(merged)


def likeliest(chances):
    return np.eye(chances.shape[-1])[chances.argmax(axis=-1)]


def paths(P, R, policy, gamma, s, horizon):
    """The return and the chance of every path."""
    if horizon == 0:
        yield 0.0, 1.0
        return
    for a, t in np.argwhere(policy[s, :, None] * P[s]):
        for tail, chance in paths(P, R, policy, gamma, t, horizon - 1):
            yield float(R[s, a] + gamma * tail), float(policy[s, a] * P[s, a, t] * chance)


def discounted_return__missing_discount(rewards, gamma):
    """That is the plain sum. A reward that comes t steps later counts gamma^t times."""
    return rewards.sum()


def discounted_return__first_reward_discounted(rewards, gamma):
    """Every power of gamma is one too high. The first reward counts in full: start at gamma^0."""
    return gamma * discounted_return(rewards, gamma)


def discounted_return__reversed_order(rewards, gamma):
    """The discount runs backwards: there, the last reward counts in full and the first least."""
    return discounted_return(rewards[::-1], gamma)


def discounted_return__constant_discount(rewards, gamma):
    """The rewards are all discounted alike. The discount compounds: gamma, gamma^2, and so on."""
    return gamma * rewards.sum()


def discounted_return__constant_discount__after_first(rewards, gamma):
    return rewards[:1].sum() + gamma * rewards[1:].sum()


def discounted_return__fixed_gamma(rewards, gamma):
    """That is the answer for gamma = 0.9. Use the gamma that you are given."""
    return discounted_return(rewards, 0.9)


def discounted_return__overwritten_sum(rewards, gamma):
    """Only the last term is left. Does your loop assign with = where it should add?"""
    return gamma ** (len(rewards) - 1) * rewards[-1] if len(rewards) else 0


def returns_to_go__left_reversed(rewards, gamma):
    """The right returns, in reverse. You worked from the end, but entry 0 belongs to time 0."""
    return returns_to_go(rewards, gamma)[::-1]


def returns_to_go__runs_forwards(rewards, gamma):
    """That adds up the past. A return holds the rewards still to come, so start from the end."""
    return returns_to_go(rewards[::-1], gamma)[::-1]


def returns_to_go__discounted_from_start(rewards, gamma):
    """Entry t is gamma^t times too small. Each return counts its own first reward in full."""
    return returns_to_go(rewards, gamma) * gamma ** np.arange(len(rewards))


def returns_to_go__first_reward_discounted(rewards, gamma):
    """The reward is discounted too. It is paid now: only the next return gets gamma."""
    return gamma * returns_to_go(rewards, gamma)


def returns_to_go__missing_discount(rewards, gamma):
    """Those are plain sums. The next return lies one step ahead, so it needs gamma."""
    return returns_to_go(rewards, 1)


def returns_to_go__fixed_gamma(rewards, gamma):
    """That is the answer for gamma = 0.9. Use the gamma that you are given."""
    return returns_to_go(rewards, 0.9)


def returns_to_go__integer_array(rewards, gamma):
    """The fractions were cut off: an array made like integer rewards holds only integers."""
    G = rewards.copy()
    for t in reversed(range(len(G) - 1)):
        G[t] = rewards[t] + gamma * G[t + 1]
    return G


def returns_to_go__integer_array__once(rewards, gamma):
    return returns_to_go(rewards, gamma).astype(rewards.dtype)


def returns_to_go__divides_by_gamma(rewards, gamma):
    """Dividing by powers of gamma fails at gamma = 0. The recursion needs no division."""
    powers = gamma ** np.arange(len(rewards))
    with np.errstate(invalid="ignore"):
        return np.cumsum((powers * rewards)[::-1])[::-1] / powers


def endless_return__cycle_not_delayed(prefix, cycle, gamma):
    """The cycle is counted as if it began at once. Discount it by the length of the prefix."""
    return discounted_return(prefix, gamma) + endless_return(prefix[:0], cycle, gamma)


def endless_return__delay_off_by_one(prefix, cycle, gamma):
    """The cycle starts one step off. After m rewards, the next one counts gamma^m times."""
    return endless_return(np.append(prefix, 0), cycle, gamma)


def endless_return__delay_off_by_one__early(prefix, cycle, gamma):
    laps = endless_return(prefix[:0], cycle, gamma)
    return discounted_return(prefix, gamma) + gamma ** (len(prefix) - 1) * laps


def endless_return__wrong_ratio(prefix, cycle, gamma):
    """That series has the ratio gamma. A lap takes n steps, so the laps shrink by gamma^n."""
    laps = discounted_return(cycle, gamma) / (1 - gamma)
    return discounted_return(prefix, gamma) + gamma ** len(prefix) * laps


def endless_return__single_lap(prefix, cycle, gamma):
    """That goes round the cycle once and stops. It repeats for ever."""
    return discounted_return(np.append(prefix, cycle), gamma)


def endless_return__truncated_series__1000(prefix, cycle, gamma):
    """The series was cut off, and with gamma near 1 the rest matters. Sum it in closed form."""
    return discounted_return(np.append(prefix, np.tile(cycle, 1000)), gamma)


def endless_return__truncated_series__100(prefix, cycle, gamma):
    return discounted_return(np.append(prefix, np.tile(cycle, 100)), gamma)


def endless_return__truncated_series__10000(prefix, cycle, gamma):
    return discounted_return(np.append(prefix, np.tile(cycle, 10000)), gamma)


def rank_policies__worst_first(forbidden, target, gamma):
    """The ranking is upside down. Sorting puts the smallest first, and you want the best."""
    returns, ranking = rank_policies(forbidden, target, gamma)
    return returns, ranking[::-1]


def rank_policies__fixed_ranking(forbidden, target, gamma):
    """That is the order for a forbidden cell that costs. Work it out from your three returns."""
    return rank_policies(forbidden, target, gamma)[0], [0, 2, 1]


def rank_policies__terminal_target(forbidden, target, gamma):
    """That stops at the target. The agent stays there, and is paid again at every step."""
    return rank_policies(forbidden, target * (1 - gamma), gamma)


def rank_policies__target_too_early(forbidden, target, gamma):
    """The target's rewards are not discounted enough: the first comes with the second step."""
    returns, ranking = rank_policies(forbidden, target, gamma)
    return returns + target, ranking


def rank_policies__target_too_late(forbidden, target, gamma):
    """The target pays one step late. The step that enters it is already paid."""
    return rank_policies(forbidden, gamma * target, gamma)


def cycle_values__runs_backwards(rewards, gamma):
    """That ring turns the other way. State i moves to i + 1, so it leans on the value of i + 1."""
    return cycle_values(rewards[::-1], gamma)[::-1]


def cycle_values__single_lap(rewards, gamma):
    """That goes round the ring once and stops. The laps go on for ever."""
    return cycle_values(rewards, gamma) * (1 - gamma ** len(rewards))


def cycle_values__ring_not_closed(rewards, gamma):
    """That stops after the last state. It moves on to state 0, whose value counts too."""
    return returns_to_go(rewards, gamma)


def cycle_values__wrong_ratio(rewards, gamma):
    """That series has the ratio gamma. A lap takes n steps, so the laps shrink by gamma^n."""
    return cycle_values__single_lap(rewards, gamma) / (1 - gamma)


def cycle_values__pays_on_arrival(rewards, gamma):
    """Each state is paid the next one's reward. State i pays rewards[i] itself, and then moves."""
    return np.roll(cycle_values(rewards, gamma), -1)


def cycle_values__fixed_gamma(rewards, gamma):
    """That is the answer for gamma = 0.9. Pass on the gamma that you are given."""
    return cycle_values(rewards, 0.9)


def cycle_values__integer_array(rewards, gamma):
    """The fractions were cut off: an array made like integer rewards holds only integers."""
    return cycle_values(rewards, gamma).astype(rewards.dtype)


def cycle_values__iteration_cap__1000(rewards, gamma, steps=1000):
    """That stops after a fixed number of steps, and with gamma near 1 the rest matters."""
    v = cycle_values(rewards, gamma)
    return v - gamma**steps * np.roll(v, -steps)


def cycle_values__iteration_cap__100(rewards, gamma):
    return cycle_values__iteration_cap__1000(rewards, gamma, steps=100)


def total_expectation__not_normalised(joint, x):
    """A row of the table does not sum to 1. Divide it by Pr(Y = i) to condition on Y = i."""
    chances, means, _ = total_expectation(joint, x)
    return chances, chances * means, chances**2 @ means


def total_expectation__not_normalised__right_total(joint, x):
    chances, means, total = total_expectation(joint, x)
    return chances, chances * means, total


def total_expectation__unweighted_means(joint, x):
    """The conditional means are not weighted: each must count with the chance of its row."""
    chances, means, _ = total_expectation(joint, x)
    return chances, means, means.mean()


def total_expectation__wrong_axis(joint, x):
    """Rows and columns are mixed up. A row is a value of Y, so Pr(Y = i) is the sum of row i."""
    return total_expectation(joint.T, x)


def total_expectation__wrong_axis__chances(joint, x):
    return joint.sum(axis=0), joint @ x / joint.sum(axis=0), (joint @ x).sum()


def return_distribution__overwritten_chances(P, R, policy, gamma, start, horizon):
    """The chances sum to less than 1. Paths with the same return must add, not overwrite."""
    return dict(paths(P, R, policy, gamma, start, horizon))


def return_distribution__missing_discount(P, R, policy, gamma, start, horizon):
    """Those returns are plain sums. The reward of step t, counted from 0, needs gamma^t."""
    return return_distribution(P, R, policy, 1, start, horizon)


def return_distribution__first_reward_discounted(P, R, policy, gamma, start, horizon):
    """Every power of gamma is one too high. The first reward counts in full."""
    return return_distribution(P, gamma * R, policy, gamma, start, horizon)


def return_distribution__horizon_off_by_one(P, R, policy, gamma, start, horizon):
    """Those paths are one step too long or too short. Each has exactly `horizon` rewards."""
    return return_distribution(P, R, policy, gamma, start, horizon + 1)


def return_distribution__horizon_off_by_one__short(P, R, policy, gamma, start, horizon):
    return return_distribution(P, R, policy, gamma, start, horizon - 1)


def return_distribution__likeliest_successor(P, R, policy, gamma, start, horizon):
    """That follows the likeliest successor alone. A path branches at every move."""
    return return_distribution(likeliest(P), R, policy, gamma, start, horizon)


def return_distribution__unweighted_paths(P, R, policy, gamma, start, horizon):
    """That takes all paths as equally likely. Multiply the chances of a path's steps."""
    counts = Counter(G for G, _ in paths(P, R, policy, gamma, start, horizon))
    return {G: count / counts.total() for G, count in counts.items()}


def return_distribution__rounded_returns(P, R, policy, gamma, start, horizon):
    """Your rounding has merged returns that really differ. Keep at least 8 decimals."""
    return rounded(return_distribution(P, R, policy, gamma, start, horizon), 2)


def return_distribution__rounded_returns__1(P, R, policy, gamma, start, horizon):
    return rounded(return_distribution(P, R, policy, gamma, start, horizon), 1)


def return_distribution__rounded_returns__4(P, R, policy, gamma, start, horizon):
    return rounded(return_distribution(P, R, policy, gamma, start, horizon), 4)


def return_distribution__rare_paths_dropped(P, R, policy, gamma, start, horizon):
    """An unlikely return is missing. Skip a branch only if its chance is exactly 0."""
    return return_distribution(P * (P > 0.001), R, policy, gamma, start, horizon)


def return_moments__unweighted_returns(P, R, policy, gamma, start, horizon):
    """That takes the returns as equally likely. Weight each by its chance."""
    returns = list(return_distribution(P, R, policy, gamma, start, horizon))
    return np.mean(returns), np.var(returns)


def return_moments__standard_deviation(P, R, policy, gamma, start, horizon):
    """That is the standard deviation. The variance is its square."""
    mean, variance = return_moments(P, R, policy, gamma, start, horizon)
    return mean, variance**0.5


def return_moments__not_centred(P, R, policy, gamma, start, horizon):
    """That is the mean of G squared. The variance measures the distance of G from its mean."""
    mean, variance = return_moments(P, R, policy, gamma, start, horizon)
    return mean, variance + mean**2


def estimate_value__divides_by_n(rewards, gamma):
    """That deviation divides by N, as numpy does unless told. A sample's divides by N - 1."""
    mean, error = estimate_value(rewards, gamma)
    return mean, error * np.sqrt(1 - 1 / len(rewards))


def estimate_value__deviation_for_error(rewards, gamma):
    """That is the spread of one return. The mean of N of them is sqrt(N) times steadier."""
    mean, error = estimate_value(rewards, gamma)
    return mean, error * np.sqrt(len(rewards))


def estimate_value__missing_discount(rewards, gamma):
    """That averages plain sums of rewards. Each episode counts with its discounted return."""
    return estimate_value(rewards, 1)


def estimate_value__wrong_axis(rewards, gamma):
    """That takes the columns as episodes. An episode is a row, and time runs along it."""
    return estimate_value(rewards.T, gamma)


def estimate_value__fixed_gamma(rewards, gamma):
    """That is the answer for gamma = 0.9. Pass on the gamma that you are given."""
    return estimate_value(rewards, 0.9)


def values_by_arrival__discounted_from_start(states, rewards, gamma, s, horizon):
    """Entry t is gamma^t times too small. Discounting starts afresh at the visit."""
    values = values_by_arrival(states, rewards, gamma, s, horizon)
    return values * gamma ** np.arange(len(values))


def values_by_arrival__not_conditioned(states, rewards, gamma, s, horizon):
    """That averages over every episode. Keep only those that are in s at time t."""
    return values_by_arrival(np.full_like(states, s), rewards, gamma, s, horizon)


def values_by_arrival__divides_by_all(states, rewards, gamma, s, horizon):
    """That divides by the number of all episodes. Divide by those that are in s at time t."""
    values = values_by_arrival(states, rewards, gamma, s, horizon)
    return values * (states == s).mean(axis=0)[: len(values)]


def values_by_arrival__runs_to_the_end(states, rewards, gamma, s, horizon):
    """Those returns run to the end of the episode. Give each exactly `horizon` rewards."""
    times = range(states.shape[1] - horizon + 1)
    return [discounted_return(rewards[states[:, t] == s, t:].mean(axis=0), gamma) for t in times]


def values_by_arrival__last_time_missing(states, rewards, gamma, s, horizon):
    """The last entry is missing: a visit at time T - horizon still has enough rewards after it."""
    return values_by_arrival(states, rewards, gamma, s, horizon)[:-1]
