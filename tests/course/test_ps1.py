"""The grid world and ps1's solutions, against the book, the mathematics and the lesson."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT, solution_module, textbook_cases

returns, gridworld = solution_module("returns"), solution_module("gridworld")
BOOK = textbook_cases()
GAMMAS = [0, 0.3, 0.9, 0.99]
LESSON = (ROOT / "exercises/lessons/ps1.md").read_text(encoding="utf-8")

seeded = settings(derandomize=True, max_examples=30, deadline=None, database=None)
discounts = st.floats(0, 0.95)
episodes = st.lists(st.floats(-10, 10), min_size=1, max_size=6).map(np.array)
generators = st.integers(0, 2**32).map(np.random.default_rng)


def world(case):
    return gridworld.grid_world(case["grid"], **case.get("rewards", {}))


def formula(text, gamma):
    return eval(text, {"__builtins__": {}, "g": gamma})


def walk(case, trajectory):
    """The rewards of a trajectory, and that of staying where it ends."""
    P, R = world(case)
    s, rewards = trajectory["start"] - 1, []
    for a in map(gridworld.ACTIONS.index, trajectory["actions"] + "S"):
        rewards.append(R[s, a])
        s = P[s, a].argmax()
    return np.array(rewards[:-1]), np.array(rewards[-1:])


def random_model(rng):
    P, policy = rng.dirichlet(np.ones(3), (3, 2)), rng.dirichlet(np.ones(2), 3)
    return P, rng.normal(size=(3, 2)), policy


def test_grid_world_has_the_books_tables():
    case = BOOK["ch1_tables"]
    pay = {"boundary": -2, "forbidden": -3, "target": 5, "other": 7}
    P, R = gridworld.grid_world(case["grid"], **pay)
    assert list(gridworld.ACTIONS) == case["actions"]
    assert_array_equal(P, np.eye(9)[np.array(case["next_state_1based"]) - 1])
    assert_array_equal(R, np.vectorize(pay.get)(case["reward_names"]))
    defaults = np.vectorize(case["rewards"].get)(case["reward_names"])
    assert_array_equal(gridworld.grid_world(case["grid"])[1], defaults)


def test_named_grids_are_the_books():
    grids = [gridworld.GRID_2X2, gridworld.GRID_3X3, gridworld.GRID_5X5]
    assert grids == [tuple(BOOK[name]["grid"]) for name in ("fig2_4", "ch1_tables", "fig2_7a_1")]


@pytest.mark.parametrize("grid", [[], ["..", "."], [".x"]])
def test_a_malformed_grid_is_refused(grid):
    with pytest.raises(ValueError, match="equally long strings"):
        gridworld.grid_world(grid)


def test_an_unknown_action_is_refused():
    with pytest.raises(ValueError, match="URDLS"):
        gridworld.grid_policy(["UX"])


@pytest.mark.parametrize("trajectory", BOOK["ch1_returns"]["trajectories"])
def test_the_books_trajectories(trajectory):
    rewards, _ = walk(BOOK["ch1_returns"], trajectory)
    assert_array_equal(rewards, trajectory["rewards"])
    assert returns.discounted_return(rewards, 1) == trajectory["undiscounted_return"]


@pytest.mark.parametrize("gamma", GAMMAS)
def test_the_books_endless_trajectory(gamma):
    trajectory = BOOK["ch1_returns"]["trajectories"][0]
    got = returns.endless_return(*walk(BOOK["ch1_returns"], trajectory), gamma)
    assert_allclose(got, formula(trajectory["discounted_return_then_stay"], gamma))


@pytest.mark.parametrize("gamma", GAMMAS)
def test_the_books_three_policies(gamma):
    printed = [formula(BOOK[f"fig2_2_policy{i}"]["formula"], gamma) for i in (1, 2, 3)]
    got, ranking = returns.rank_policies(-1, 1, gamma)
    assert_allclose(got, printed)
    assert ranking == [0, 2, 1]


@pytest.mark.parametrize("name", [f"fig2_2_policy{i}" for i in (1, 2, 3)])
def test_the_grid_gives_the_three_policies_their_returns(name):
    case = BOOK[name]
    policy = np.array(case.get("policy_probs") or gridworld.grid_policy(case["policy"]))
    mean, variance = returns.return_moments(*world(case), policy, 0.9, case["start"] - 1, 3)
    # After three steps, every policy sits in the target for ever.
    assert_allclose(mean + 0.9**3 / (1 - 0.9), formula(case["formula"], 0.9))
    assert (variance == 0) == ("policy" in case)


@seeded
@given(generators, discounts)
def test_the_books_ring(rng, gamma):
    case = BOOK["fig2_3_cycle"]
    moves = np.einsum("sa,sat->st", gridworld.grid_policy(case["policy"]), world(case)[0])
    clockwise = np.argsort(np.ravel(case["state_labels"]))
    assert_array_equal(moves[np.ix_(clockwise, clockwise)], case["P"])
    rewards = rng.normal(size=4)
    v = returns.cycle_values(rewards, gamma)
    assert_allclose(v, rewards + gamma * np.array(case["P"]) @ v, atol=1e-10)


@seeded
@given(episodes, discounts)
def test_each_return_to_go_is_the_return_of_a_suffix(rewards, gamma):
    suffixes = [returns.discounted_return(rewards[t:], gamma) for t in range(len(rewards))]
    assert_allclose(returns.returns_to_go(rewards, gamma), suffixes, atol=1e-10)


@seeded
@given(episodes, episodes, discounts)
def test_an_endless_return_is_the_limit_of_long_ones(prefix, cycle, gamma):
    long = returns.discounted_return(np.append(prefix, np.tile(cycle, 600)), gamma)
    assert_allclose(returns.endless_return(prefix, cycle, gamma), long, atol=1e-9)


@seeded
@given(generators)
def test_total_expectation_is_the_plain_mean(rng):
    joint, x = rng.dirichlet(np.ones(12)).reshape(3, 4), rng.normal(size=4)
    _, means, total = returns.total_expectation(joint, x)
    assert_allclose(means, [np.average(x, weights=row) for row in joint])
    assert_allclose(total, joint.sum(axis=0) @ x)


@seeded
@given(generators, discounts)
def test_mean_returns_bootstrap(rng, gamma):
    P, R, policy = model = random_model(rng)
    assert_allclose(sum(returns.return_distribution(*model, gamma, 0, 3).values()), 1)
    shorter = [returns.return_moments(*model, gamma, s, 2)[0] for s in range(3)]
    mean, _ = returns.return_moments(*model, gamma, 0, 3)
    assert_allclose(mean, policy[0] @ (R[0] + gamma * P[0] @ shorter))


def test_samples_find_the_value_at_every_time_of_arrival():
    model, count = random_model(np.random.default_rng(1)), 4000
    value, variance = returns.return_moments(*model, 0.8, 0, 3)
    states, rewards = returns.sample_episodes(*model, start=0, steps=8, count=count)
    mean, error = returns.estimate_value(rewards[:, :3], 0.8)
    assert abs(mean - value) < 4 * error
    assert_allclose(error, np.sqrt(variance / count), rtol=0.1)
    errors = np.sqrt(variance / (states == 0).sum(axis=0)[:6])
    assert (abs(returns.values_by_arrival(states, rewards, 0.8, 0, 3) - value) < 4 * errors).all()


def test_the_lessons_numbers():
    coin = *world(BOOK["fig2_2_policy3"]), np.array(BOOK["fig2_2_policy3"]["policy_probs"])
    ranked, _ = returns.rank_policies(-1, 1, 0.9)
    table = returns.total_expectation(np.array([[0.3, 0.1], [0.15, 0.45]]), np.array([0, 10]))
    passages = {
        "they are $({:g}, {:g}, {:g})$": returns.returns_to_go(np.array([2, 0, 8]), 0.5),
        r"$ | {:g} | | 1 |": ranked[:1],
        r"$ | {:g} | | 2 |": ranked[1:],
        r"$-0.5 + \gamma / (1 - \gamma)$ | {:g} |": ranked[2:],
        "$v = ({:g}, {:g})$": returns.cycle_values(np.array([3, 0]), 0.5),
        "returns {1:g} and {0:g}": sorted(returns.return_distribution(*coin, 0.9, 0, 3)),
        "mean is {:g}, and their **variance**, the mean squared distance from the mean, is {:g}": (
            returns.return_moments(*coin, 0.9, 0, 3)
        ),
        "estimate {:g} with a standard error of {:g}": (
            returns.estimate_value(np.array([[9], [8], [9], [9]]), 0.9)
        ),
        r"{0:g} \cdot {2:g} + {1:g} \cdot {3:g} = {4:g}$": np.hstack(table),
    }
    for passage, numbers in passages.items():
        assert passage.format(*numbers) in " ".join(LESSON.split())


def test_the_lessons_experiment():
    model = *gridworld.grid_world(gridworld.GRID_2X2), np.full((4, 5), 0.2)
    states, rewards = returns.sample_episodes(*model, start=0, steps=16, count=4000)
    value, _ = returns.return_moments(*model, 0.9, 0, 4)
    mean, error = returns.estimate_value(rewards[:, :4], 0.9)
    assert abs(mean - value) < 4 * error
    assert_allclose(returns.values_by_arrival(states, rewards, 0.9, 0, 4), value, atol=0.2)
