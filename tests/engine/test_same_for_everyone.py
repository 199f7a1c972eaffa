"""No result depends on who was graded before, on `--jobs`, or on a shortcut."""

import random
from contextlib import closing
from dataclasses import replace

import pytest
from stats_course import FILES, by_name, make_job, submission

from grader.judge.lane import Lane
from grader.judge.pool import grade_all, grade_one

SUITE = "grader/suites/one/test_stats.py"
NAMES = "timed timed_by_helper timed_by_fixture listed counted cached drawn case mixin".split()
UNSTEADY = """
import functools, time, unittest
import numpy as np
import pytest
import stats
from clock import seconds
from grader.checks import exercise

SEEN, DRAWS = [], np.random.default_rng(1)

@exercise("timed")
def test_timed(student):
    began = time.perf_counter()
    assert student.timed() == 1 and time.perf_counter() - began < 0.3

@exercise("timed_by_helper")
def test_timed_by_helper(student):
    assert seconds(student.timed_by_helper) < 0.3

@pytest.fixture
def hurry():
    from datetime import datetime
    began = datetime.now()
    yield
    assert (datetime.now() - began).total_seconds() < 0.3

@exercise("timed_by_fixture")
def test_timed_by_fixture(student, hurry):
    assert student.timed_by_fixture() == 1

@exercise("listed")
def test_listed(student):
    SEEN.append(student.listed())
    assert SEEN == [1]

class TestCounted:
    runs = 0

    @exercise("counted")
    def test_counted(self, student):
        TestCounted.runs += student.counted()
        assert self.runs == 1

@functools.cache
def remembered():
    return stats.cached()

@exercise("cached")
def test_cached():
    assert remembered() == 1

@exercise("drawn")
def test_drawn(student):
    assert DRAWS.random() == np.random.default_rng(1).random() and student.drawn() == 1

@exercise("case")
def test_beside_the_case(student):
    assert student.case() > 0

@exercise("case")
class TestCase(unittest.TestCase):
    def test_value(self):
        self.assertEqual(stats.case(), 1)

class Mixin:
    @exercise("mixin")
    def test_inherited(self):
        with self.subTest():
            self.assertEqual(stats.mixin(), 1)
        self.assertTrue(stats.mixin())

class WithMixin(Mixin, unittest.TestCase):
    pass
"""


def answers(**bodies):
    text = "import time\n" + "".join(
        f"def {n}():\n    {bodies.get(n, 'return 1')}\n" for n in NAMES
    )
    return replace(submission(), sources={"stats.py": text})


@pytest.fixture(scope="module")
def unsteady(tmp_path_factory):
    files = {
        "course.toml": 'format = 1\nname = "x"\nseed = "a seed for the tests only"\n[sets.one]\n'
        'own_starter = true\nmodules = ["stats.py"]\n'
        + "".join(f"exercises.{name}.points = 2\n" for name in NAMES),
        "solutions/stats.py": answers().sources["stats.py"],
        "exercises/stats.py": "",
        "grader/suites/clock.py": "from time import monotonic\n"
        "def seconds(f):\n    began = monotonic()\n    f()\n    return monotonic() - began\n",
        SUITE: UNSTEADY,
    }
    with closing(Lane(make_job(tmp_path_factory.mktemp("course"), files))) as lane:

        def lost(**bodies):
            result = lane.grade(answers(**bodies))
            assert not result.faulty, result.attention
            return {it.name for it in result.exercises if it.outcome != "passed"}

        yield lost


def test_a_check_that_reads_a_clock_gives_each_their_own_verdict(unsteady):
    slow = dict.fromkeys(NAMES[:3], "time.sleep(0.35); return 1")
    assert [unsteady(), unsteady(**slow), unsteady()] == [set(), set(slow), set()]


def test_what_a_suite_keeps_never_reaches_the_next_student(unsteady):
    wrong = dict.fromkeys(NAMES[3:7], "return 2")
    assert [unsteady(**wrong), unsteady(), unsteady(**wrong)] == [set(wrong), set(), set(wrong)]


def test_a_unittest_case_is_run(unsteady):
    assert unsteady(case="return 2", mixin="return 2") == {"case", "mixin"}


BODIES = {
    "mean": ["return np.mean(xs)", "return np.median(xs)", "xs[0] = 0\nreturn 1.0", "1 / 0"],
    "centre": ["return xs - mean(xs)", "return xs - np.mean(xs)", "raise NotImplementedError"],
    "spread": ["return max(xs) - min(xs) + len(KEPT)", "return max(0, *xs) - min(xs)"],
    "top": [
        "KEPT = ()",
        "KEPT = []",
        "KEPT = []\nold = np.mean\nnp.mean = lambda x: KEPT.append(1) or old(x)",
    ],
}


def test_a_class_scores_the_same_shuffled_alone_and_with_no_shortcuts(job):
    chance = random.Random(11)
    work = [
        (number, submission(**{name: chance.choice(some) for name, some in BODIES.items()}))
        for number in range(24)
    ]
    results = dict(grade_all(job, work, 1))
    assert len({result.score for result in results.values()}) > 3
    assert dict(grade_all(job, chance.sample(work, len(work)), 2)) == results
    assert dict(grade_all(replace(job, shortcuts=False), work, 1)) == results
    assert dict(grade_all(job, work[-1:])) == {23: results[23]}


@pytest.mark.parametrize(
    "later", ["while len(xs): pass", "raise SystemExit", "print('unseen'); input()", "1 / 0"]
)
def test_a_call_that_was_sent_ahead_and_not_needed_changes_nothing(lane, later):
    """The check of `centre` stops at its first call, which is wrong."""
    work = submission(centre=f"if len(xs) > 3:\n    {later}\nreturn xs")
    centre = by_name(lane.grade(work))["centre"]
    assert (centre.outcome, centre.output, lane.grade(work).score) == ("wrong", "", 3)


@pytest.mark.parametrize("stop", ["while time.time(): pass", "time.sleep(9)", "os._exit(1)"])
def test_the_checks_after_one_that_ends_the_worker_are_run(lane, stop):
    body = f"if len(xs) > 50:\n    {stop}\nreturn np.mean(xs)"
    mean = by_name(lane.grade(submission(top="import os, time", mean=body)))["mean"]
    assert [check.passed for check in mean.checks] == [False, True]


@pytest.fixture(scope="module")
def helped(tmp_path_factory):
    """A course whose `mean` does as much work as its argument asks for."""
    heavy = "for _ in range(int(abs(xs[0]))): np.ones((len(xs), len(xs)))\n    return float(np.sum"
    files = FILES | {
        "solutions/stats.py": FILES["solutions/stats.py"].replace("return float(np.sum", heavy)
    }
    with closing(Lane(make_job(tmp_path_factory.mktemp("course"), files))) as lane:
        yield lane


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("mean(np.ones(6000))", "ran out of memory"),
        ("mean([1e12])", "time limit of 0.6 s"),
        ("[mean([2e4]) for _ in range(10**4)]", "time limit of 0.6 s"),
    ],
)
def test_a_stand_in_runs_under_the_students_own_limits(helped, call, words):
    work = submission(mean="raise NotImplementedError", centre=f"{call}\nreturn xs - np.mean(xs)")
    assert words in by_name(helped.grade(work))["centre"].feedback


@pytest.mark.parametrize("folder", ["RL [2027]", "week::1", "$HOME and 50%"])
def test_a_course_may_lie_in_a_folder_of_any_name(tmp_path, folder):
    job = make_job(tmp_path / folder)
    results = [grade_one(replace(job, public=it), submission()) for it in (False, True)]
    assert [result.score for result in results] == [6, 6], results[0].attention


@pytest.mark.parametrize(
    "body",
    [
        "(lambda mean: 0)\nreturn xs - mean(xs)",
        "return xs - globals()['me' + 'an'](xs)",
        "def inner(mean=mean): return mean(xs)\nreturn xs - inner()",
    ],
)
def test_no_stand_in_answers_for_a_forbidden_exercise(forbidding, body):
    result = forbidding.grade(submission(mean="raise NotImplementedError", centre=body))
    assert by_name(result)["centre"].score == 0


@pytest.fixture(scope="module")
def forbidding(job):
    exercises = job.problem_set.exercises
    exercises = exercises | {"centre": replace(exercises["centre"], forbid=("mean",))}
    with closing(
        Lane(replace(job, problem_set=replace(job.problem_set, exercises=exercises)))
    ) as it:
        yield it
