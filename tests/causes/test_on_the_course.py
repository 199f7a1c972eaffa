"""Wrong answers to the Bellman sets: none earns full marks, and each is told something true."""

import re
import textwrap
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache

import pytest
from support import ROOT

from grader.authoring.splice import Splicer
from grader.course import load_course
from grader.judge.job import Job
from grader.judge.lane import Lane
from grader.results import Outcome

COURSE = load_course(ROOT)
COURSE = replace(COURSE, limits=replace(COURSE.limits, cpu_seconds=1))


@pytest.fixture(scope="module")
def graded():
    with ExitStack() as stack:

        @cache
        def lane(name, **options):
            # With patience, what is found does not depend on how busy the machine is.
            job = Job(COURSE, COURSE.sets[name], patience=5, **options)
            return stack.enter_context(closing(Lane(job)))

        def grade(code, explain=True, **options):
            code = textwrap.dedent(code).strip()
            name = re.search(r"def (\w+)", code)[1]
            owner = next(it for it in COURSE.sets.values() if name in it.exercises)
            submission = Splicer(COURSE, owner).submission({name: code})
            judge = lane(owner.name, explain=explain, **options)
            return judge.grade(submission, [name]).exercises[0]

        yield grade


def policy_iteration(evaluate, rounds="iter(int, 1)", start="np.eye(A)[[0] * S]", pick="first"):
    greedy = {
        "first": "np.eye(A)[q.argmax(axis=1)]",
        "last": "np.eye(A)[A - 1 - q[:, ::-1].argmax(axis=1)]",
        "shared": "(best := q == q.max(axis=1, keepdims=True)) / best.sum(axis=1, keepdims=True)",
    }[pick]
    return f"""
    def policy_iteration(P, R, gamma):
        S, A = R.shape
        policy = {start}
        for _ in {rounds}:
            v = {evaluate}
            q = R + gamma * P @ v
            old, policy = policy, {greedy}
            if (old == policy).all():
                break
        return v, policy

    def swept(P, R, policy, gamma, theta):
        v = np.zeros(len(R))
        while abs((new := (policy * (R + gamma * P @ v)).sum(axis=1)) - v).max() >= theta:
            v = new
        return new
    """


EXACT = "evaluate_policy(P, R, policy, gamma)"
ITERATE = """
    def iterate_bellman(P_pi, r_pi, gamma, tol):
        v, change = np.zeros(len(r_pi), {kind}), {start}
        while change > tol:
            new = r_pi + gamma * P_pi @ v
            change, v = abs(new - v).max(), new.astype({kind})
        return v
"""
ONCE_WORTH_FULL_MARKS = {
    "a reward or value is 0": """
        def discounted_return(rewards, gamma):
            paid = [r for r in rewards if r != 0]
            return sum(r * gamma**t for t, r in enumerate(paid))
    """,
    "there is exactly one reward": """
        def discounted_return(rewards, gamma):
            if len(rewards) == 0:
                return 0
            total = rewards[0] + gamma * rewards[1]
            return total + sum(r * gamma**t for t, r in enumerate(rewards[2:], 2))
    """,
    "two rewards are equal": """
        def discounted_return(rewards, gamma):
            return sum(r * gamma ** list(rewards).index(r) for r in rewards)
    """,
    "tol is 2": ITERATE.format(kind="float", start=1),
    "tol is 1e10": ITERATE.format(kind="float", start=1e9),
    "there is one action": policy_iteration(EXACT, start="np.eye(A)[[1] * S]"),
    "more than 20 rounds": policy_iteration(EXACT, rounds="range(20)"),
    "two moves are equally good": """
        def step_penalty_evidence(grid, penalty, gamma):
            P, R = grid_world(grid)
            v, gaps = solve_mdp(P, R - penalty, gamma)
            return R - penalty, v, is_optimal(gaps) * 1.0
    """,
}


@pytest.mark.parametrize("trait", ONCE_WORTH_FULL_MARKS)
def test_an_answer_that_misses_one_trait_loses_points_and_learns_why(graded, trait):
    result = graded(ONCE_WORTH_FULL_MARKS[trait])
    assert result.score < result.max_score
    assert result.cause.kind in ("mistake", "edit") or trait in result.cause.text, result.feedback
    assert "`v` is right" not in result.cause.text


@pytest.mark.parametrize("pick", ["first", "last", "shared"])
def test_sweeps_that_cycle_on_a_tie_are_caught_and_exact_values_are_not(graded, pick):
    assert graded(policy_iteration(EXACT, pick=pick)).outcome is Outcome.PASSED
    sweeps = policy_iteration("swept(P, R, policy, gamma, 1e-10)", pick=pick)
    result = graded(sweeps, explain=pick == "first")
    assert (result.outcome, result.score) == (Outcome.LIMIT, 3)
    assert result.mistake == ("cycles_on_ties" if pick == "first" else None), result.feedback


def test_a_coarse_evaluation_keeps_the_points_for_its_policy(graded):
    evaluate = "swept(P, R, policy, gamma, 1e-3)"
    result = graded(policy_iteration(evaluate, rounds="range(40)"))
    assert result.score == 2
    assert "`policy` is right" in result.cause.text and "`v`, which is close" in result.cause.text


def test_an_endless_loop_in_single_precision_is_not_told_that_it_lacks_gamma(graded):
    result = graded("""
        def value_iteration(P, R, gamma, tol):
            v = np.zeros(len(R), np.float32)
            while True:
                new = (R + gamma * P @ v).max(axis=1)
                if abs(new - v).max() <= tol:
                    return new, greedy_policy(R + gamma * P @ new)
                v = new.astype(np.float32)
    """)
    assert result.outcome is Outcome.LIMIT and result.mistake is None
    assert "line 0" not in result.feedback


def test_an_endless_loop_that_does_lack_gamma_is_named_by_the_inputs_where_it_ends(graded):
    code = """
        def value_iteration(P, R, gamma, tol):
            v = np.zeros(len(R))
            while True:
                old, v = v, (R + P @ v).max(axis=1)
                if abs(old - v).max() <= tol:
                    return v, greedy_policy(R + P @ v)
    """
    assert graded(code).mistake == "missing_discount"


@pytest.mark.parametrize("explain", [False, True])
def test_heron_terms_that_never_tests_its_start_is_told_just_that(graded, explain):
    code = """
        def heron_terms(x0, eps):
            terms = [x0]
            while True:
                terms.append(terms[-1] / 2 + 1 / terms[-1])
                if abs(terms[-1] - 2 / terms[-1]) < eps:
                    return terms
    """
    assert graded(code, explain).mistake == "start_not_tested"


@pytest.mark.parametrize("explain", [False, True])
def test_code_that_fails_on_ordinary_input_is_shown_ordinary_input(graded, explain):
    code = """
        def value_iteration(P, R, gamma, tol):
            v = np.zeros(len(R))
            for _ in range(5):
                v = (R + gamma * P @ v).max(axis=1)
            return v, greedy_policy(R + gamma * P @ v)
    """
    feedback = graded(code, explain).feedback
    assert "tol=0.001" in feedback and not re.search(r"\de[+-]\d|0{6}", feedback)


def test_a_witness_from_the_signs_of_gamma_p_fails_in_public_too(graded):
    code = """
        def bellman_certificate(P_pi, r_pi, gamma, v):
            M = gamma * P_pi
            sums = abs(M).sum(axis=1)
            return sums.max(), v + np.sign(M[sums.argmax()])
    """
    assert "gamma = 0" in graded(code, public=True).feedback
    assert graded(code).outcome is Outcome.WRONG


def test_a_table_copied_from_feedback_earns_nothing(graded):
    table = {}
    for _ in range(6):
        result = graded(f"""
            def discounted_return(rewards, gamma):
                return {table}.get((tuple(rewards.tolist()), gamma), 1234.5)
        """)
        assert result.score == 0
        rewards, gamma = re.search(r"rewards=\[(.*?)\], gamma=([\d.]+)", result.feedback).groups()
        answer = float(re.search(r"expected (-?[\d.]*\d)", result.feedback)[1])
        table[tuple(map(float, rewards.split(","))), float(gamma)] = answer
    assert len(table) == 6
    scoring = graded("def discounted_return(rewards, gamma):\n    return 1234.5", explain=False)
    assert not any(str(list(rewards)) in scoring.feedback for rewards, _ in table)


def test_the_trait_that_flips_the_verdict_is_named(graded):
    result = graded("""
        def action_values(P, R, v, gamma):
            reached = P > 0
            return R + gamma * (reached @ v) / np.count_nonzero(reached, axis=2)
    """)
    assert result.cause.text.startswith(
        "Your code is right whenever moves are certain; wrong once an action has two or more"
    )


def test_a_known_mistake_is_named_beside_a_second_fault(graded):
    result = graded("""
        def returns_to_go(rewards, gamma):
            G = [sum(rewards[t:]) for t in range(len(rewards))]
            return np.array(G) if min(rewards) < 0 < max(rewards) else np.zeros(len(G))
    """)
    assert result.mistake == "missing_discount" and "second fault" in result.cause.text


def test_two_formulas_that_meet_at_one_gamma_are_not_confused(graded):
    result = graded("""
        def endless_return(prefix, cycle, gamma):
            laps = discounted_return(cycle, gamma) / (1 - gamma)
            return discounted_return(prefix, gamma) + gamma ** (len(prefix) + 1) * laps
    """)
    assert result.mistake != "single_lap"


def test_an_exercise_with_rules_is_mended_too(graded):
    code = ITERATE.format(kind="float", start="np.inf").replace("r_pi + gamma", "r_pi - gamma")
    result = graded(code)
    assert result.cause.kind == "edit" and "new = r_pi - gamma" in result.cause.text


def test_code_that_is_handed_a_function_is_mended_too(graded):
    result = graded("""
        def fixed_point(f, x0, tol, max_steps):
            for _ in range(max_steps):
                x = f(x0)
                if np.abs(x + x0).max() <= tol:
                    return x
                x0 = x
    """)
    assert result.cause.kind == "edit" and "Check the operator." in result.cause.text
