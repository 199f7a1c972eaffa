"""ps2's solutions, against the book, the mathematics and the lesson."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT, solution_module, textbook_cases

bellman, gridworld = solution_module("bellman"), solution_module("gridworld")
BOOK = textbook_cases()

seeded = settings(derandomize=True, max_examples=30, deadline=None, database=None)


@st.composite
def problems(draw):
    """(P, R, policy, gamma)."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    S, A = draw(st.integers(1, 5)), draw(st.integers(1, 4))
    P, policy = rng.dirichlet(np.full(S, 0.5), (S, A)), rng.dirichlet(np.ones(A), S)
    return P, rng.normal(size=(S, A)), policy, draw(st.floats(0, 0.97))


def of_kind(kind):
    return [name for name, case in BOOK.items() if case["kind"] == kind]


def book_problem(name):
    case = BOOK[name]
    policy = np.array(case.get("policy_probs") or gridworld.grid_policy(case["policy"]))
    return *gridworld.grid_world(case["grid"], **case["rewards"]), policy, case["gamma"]


def chain(P, R, policy, gamma):
    return bellman.policy_transitions(P, policy), bellman.policy_rewards(R, policy), gamma


def assert_as_printed(got, name, key):
    """Within half a unit of the last printed digit, inclusive; or exactly, if the book is."""
    case = BOOK[name]
    half_unit = 0 if case.get("exact") else 0.5 * 10.0 ** -case["decimals"]
    assert_allclose(np.ravel(got), np.ravel(case[key]), rtol=0, atol=half_unit + 1e-9)


@pytest.mark.parametrize("name", of_kind("policy_evaluation"))
def test_every_method_gives_the_books_values(name):
    problem = book_problem(name)
    assert_as_printed(bellman.solve_bellman(*chain(*problem)), name, "values")
    assert_as_printed(bellman.iterate_bellman(*chain(*problem), 1e-11), name, "values")
    q = bellman.solve_action_values(*problem)
    assert_as_printed(bellman.state_values(q, problem[2]), name, "values")


def test_the_books_matrix_form():
    P_pi, r_pi, _ = chain(*book_problem("fig2_5"))
    assert_as_printed(P_pi, "fig2_5", "P_pi")
    assert_as_printed(r_pi, "fig2_5", "r_pi")


def test_the_books_iterates():
    v0 = np.array(BOOK["fig4_3_pi"]["v0"])
    iterates = bellman.bellman_iterates(*chain(*book_problem("fig4_3_pi")), v0, 3)
    assert_as_printed(iterates[1:], "fig4_3_pi", "evaluation_iterates")


@pytest.mark.parametrize(
    ("name", "key", "best"),
    [("fig3_2", "q_s1", "improved_action_s1"), ("fig4_3_pi", "q", "improved_policy")],
)
def test_the_books_action_values(name, key, best):
    actions, improved = BOOK[name]["actions"], "".join(BOOK[name][best])
    columns = [gridworld.ACTIONS.index(action) for action in actions]
    q = bellman.solve_action_values(*book_problem(name))[: len(improved), columns]
    assert_as_printed(q, name, key)
    assert [actions[a] for a in q.argmax(axis=1)] == list(improved)


@pytest.mark.parametrize("name", of_kind("symbolic_q"))
@pytest.mark.parametrize("gamma", [0, 0.5, 0.9])
def test_the_books_symbolic_action_values(name, gamma):
    case, v = BOOK[name], np.sqrt([2, 3, 5, 7])
    P, R = gridworld.grid_world(case["grid"], **case["rewards"])
    rewards, successors = np.moveaxis(case["q_reward_and_next_state_1based"], -1, 0)
    q = bellman.action_values(P, R, v, gamma)
    assert_allclose(q[: len(rewards)], rewards + gamma * v[successors - 1])


@seeded
@given(problems())
def test_no_backup_changes_the_values(problem):
    P, R, policy, gamma = problem
    v = bellman.solve_bellman(*chain(*problem))
    backups = [bellman.state_backup(P, R, policy, v, gamma, s) for s in range(len(v))]
    assert_allclose(backups, v, atol=1e-10)


@seeded
@given(problems())
def test_the_three_forms_of_a_model_agree(problem):
    P, arrival = problem[0], problem[1][:, 0]
    # Reward k is paid exactly on arriving in state k.
    moves, R = bellman.model_from_joint(P[..., None] * np.eye(len(P)), arrival)
    assert_array_equal(moves, P)
    assert_allclose(R, bellman.rewards_from_arrivals(P, arrival))


@seeded
@given(problems())
def test_the_discs_hold_every_eigenvalue_and_miss_zero(problem):
    P_pi, _, gamma = chain(*problem)
    centres, radii = bellman.gershgorin_discs(P_pi, gamma)
    assert_allclose(centres - radii, 1 - gamma)
    for eigenvalue in np.linalg.eigvals(np.eye(len(P_pi)) - gamma * P_pi):
        assert (abs(eigenvalue - centres) <= radii + 1e-9).any()


@seeded
@given(problems(), st.integers(0, 12))
def test_errors_follow_their_law_and_shrink(problem, k):
    P_pi, r_pi, gamma = chain(*problem)
    v, delta0 = bellman.solve_bellman(P_pi, r_pi, gamma), 10 * np.cos(np.arange(len(r_pi)))
    delta = bellman.error_after(P_pi, gamma, delta0, k)
    iterates = bellman.bellman_iterates(P_pi, r_pi, gamma, v + delta0, k)
    assert_allclose(iterates[k] - v, delta, atol=1e-10)
    assert abs(delta).max() <= gamma**k * abs(delta0).max() + 1e-10


@seeded
@given(problems(), st.sampled_from([1, 1e-2, 1e-6]))
def test_the_stopping_rule_bounds_the_error(problem, tol):
    P_pi, r_pi, gamma = chain(*problem)
    v = bellman.iterate_bellman(P_pi, r_pi, gamma, tol)
    error = abs(v - bellman.solve_bellman(P_pi, r_pi, gamma)).max()
    assert error <= gamma * tol / (1 - gamma) + 1e-10


@seeded
@given(problems())
def test_both_bellman_equations_describe_the_same_values(problem):
    P, R, policy, gamma = problem
    P_pi, r_pi, _ = chain(*problem)
    v, q = bellman.solve_bellman(P_pi, r_pi, gamma), bellman.solve_action_values(*problem)
    assert_allclose(bellman.action_values(P, R, v, gamma), q, atol=1e-10)
    assert_allclose(bellman.state_values(q, policy), v, atol=1e-10)
    assert_allclose(bellman.policy_matrix(policy) @ P.reshape(R.size, -1), P_pi)


def stopping(P_pi, r_pi, gamma):
    """The sweeps that tol = 0.01 takes, and the error that is left."""
    v = bellman.iterate_bellman(P_pi, r_pi, gamma, 0.01)
    iterates = bellman.bellman_iterates(P_pi, r_pi, gamma, np.zeros(len(v)), 500)
    sweeps = abs(iterates - v).max(axis=1).argmin()
    return sweeps, abs(v - bellman.solve_bellman(P_pi, r_pi, gamma)).max()


def test_the_lessons_numbers():
    lesson = " ".join((ROOT / "exercises/lessons/ps2.md").read_text(encoding="utf-8").split())
    coin = book_problem("fig2_5")
    P_pi, r_pi, gamma = chain(*coin)
    v, q = bellman.solve_bellman(P_pi, r_pi, gamma), bellman.solve_action_values(*coin)
    ring = np.array([[0, 1, 0], [0, 0.2, 0.8], [0.6, 0, 0.4]])
    low, _, high = np.sort(np.linalg.eigvals(np.eye(3) - gamma * ring))
    passages = [
        (r"{:g} \\ {:g} \\ {:g} \\ {:g}", r_pi),
        (r" \\ ".join(["{:g} & {:g} & {:g} & {:g}"] * 4), P_pi.flat),
        ("$v = ({:g}, {:g}, {:g}, {:g})$", v),
        (r"are {:g} and ${:g} \pm {:.2f}i$", (low.real, high.real, abs(high.imag))),
        ("after {} sweeps with an error of {:.3f}", stopping(P_pi, r_pi, gamma)),
        ("takes {} sweeps and is still off by {:.2f}", stopping(P_pi, r_pi, 0.99)),
        ("| {:g} | {:g} | {:g} | {:g} | {:g} |", q[0]),
    ]
    for k, v_k in enumerate(bellman.bellman_iterates(P_pi, r_pi, gamma, np.zeros(4), 3)):
        passages.append(("| {} | $({:g}, {:g}, {:g}, {:g})$ | {:g} |", (k, *v_k, max(v - v_k))))
    for passage, numbers in passages:
        assert passage.format(*numbers) in lesson
