"""Diagnosis, the smallest case, stand-ins and rules."""

import importlib
import json
import sys
import textwrap
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from stats_course import FILES, by_name, make_job, submission

from grader.judge.guard import computing_only
from grader.judge.lane import Lane
from grader.judge.limits import Overtime, cpu_limit
from grader.judge.pool import grade_one
from grader.judge.replay import ReplayCache, Turn
from grader.judge.verdict import Verdict

MEDIAN = "ordered, n = sorted(xs), len(xs)\nreturn (ordered[n // 2] + ordered[(n - 1) // 2]) / 2"


def test_a_known_mistake_is_named_however_it_is_spelt(lane):
    mean = lane.grade(submission(mean=MEDIAN)).exercises[0]
    assert mean.mistake == "median"
    assert mean.feedback == (
        "Failed: The mean of a short sample.\n"
        "  mean(xs=[1.0, 4.0, 16.0])\n"
        "  gave 4.0\n"
        "The result is 4.0; expected 7.0.\n"
        "That is the median."
    )


def test_a_chance_match_on_the_failing_input_is_not_named(lane):
    # On [-3, -7] this gives 7, as a maximum that starts at 0 does.
    spread = by_name(lane.grade(submission(spread="return abs(xs).max()")))["spread"]
    assert (spread.outcome, spread.mistake) == ("wrong", None)


def test_equal_wrong_answers_share_a_fingerprint(lane):
    bodies = "return sum(xs)", "return np.sum(xs[::-1]) * 1.0", "return max(xs)"
    first, second, third = (lane.grade(submission(mean=b)).exercises[0].fingerprint for b in bodies)
    assert first == second != third


def test_credit_is_by_check(lane):
    mean = lane.grade(submission(mean="return np.mean(xs[:10])")).exercises[0]
    assert (mean.score, [check.passed for check in mean.checks]) == (1, [False, True])


def test_what_the_judge_remembers_changes_no_result(job, lane):
    work = [submission(mean=body) for body in (MEDIAN, "return 1 / 0", "\n\nx = 0\nreturn 1 / x")]
    warm = [lane.grade(each) for each in work * 2][3:]
    assert [it.to_json() for it in warm] == [grade_one(job, each).to_json() for each in work]


def test_a_wrong_helper_costs_its_points_once(lane):
    centre = by_name(lane.grade(submission(mean=MEDIAN)))["centre"]
    assert centre.outcome == "passed"
    assert "correct `mean` standing in" in centre.feedback


def test_what_a_stand_in_answered_is_not_replayed_where_none_is_offered():
    cache, asked = ReplayCache(), []
    worker = SimpleNamespace(exchange=lambda sent: asked.append(sent) or b"do mean")
    for offered in (["mean"], [], ["mean", "other"]):
        heard = cache.follow(b"key", offered, worker)
        if not isinstance(heard, Verdict):
            requests = [b"call", b"7" if offered else b"refused"]
            turns = heard + [Turn(it, worker.exchange(it)) for it in requests[len(heard) :]]
            cache.store(b"key", offered, turns, Verdict("check"))
    assert asked[1::2] == [b"7", b"refused", b"7"]


def test_a_stand_in_may_import_but_not_read(tmp_path):
    (tmp_path / "secret").write_text("")
    sys.modules.pop("colorsys", None)
    with computing_only(tmp_path / "given"):
        assert importlib.import_module("colorsys")
        with pytest.raises(PermissionError):
            (tmp_path / "secret").read_text()


def test_a_slow_first_import_is_not_taken_for_an_endless_loop(tmp_path, monkeypatch):
    spin = "import time\nend = time.process_time() + 0.15\nwhile time.process_time() < end: pass"
    (tmp_path / "slow_library.py").write_text(spin)
    monkeypatch.syspath_prepend(tmp_path)
    with cpu_limit(0.1):
        assert importlib.import_module("slow_library")
    with pytest.raises(Overtime), cpu_limit(0.05):
        exec(spin)


def test_a_stand_in_does_not_excuse_a_wrong_answer(lane):
    assert lane.grade(submission(mean=MEDIAN, centre="return xs + mean(xs)")).score == 1


def test_two_slips_that_cancel_cost_only_the_first(lane):
    result = lane.grade(submission(mean="return -np.mean(xs)", centre="return xs + mean(xs)"))
    assert result.score == 4


@pytest.mark.parametrize(
    "pry",
    [
        "mean.__globals__",
        "mean._ask('getattr', (mean, '__code__'), {}).co_consts",
        "mean._ask('getattr', (mean, '__globals__'), {})",
        "mean._ask('call', (type(mean)('spread', '', mean._ask), xs), {})",
    ],
)
def test_a_stand_in_reveals_nothing_but_its_answers(lane, pry):
    result = lane.grade(submission(mean=MEDIAN, centre=f"{pry}\nreturn xs - np.mean(xs)"))
    assert by_name(result)["centre"].score == 0


@pytest.mark.parametrize(
    "parts",
    [
        {"spread": "return np.ptp(xs)"},
        {"spread": "from numpy import ptp as p\nreturn p(xs)"},
        {"top": "from numpy import *", "spread": "return ptp(xs)"},
        {"top": "n = np\nwidth = n.ptp", "spread": "return width(xs)"},
        {"top": "def width(xs): return np.ptp(xs)", "spread": "return width(xs)"},
        {"spread": "return getattr(np, 'p' + 'tp')(xs)"},
        {"spread": "return eval('np.p' + 'tp')(xs)"},
        {
            "helpers": {"tools.py": "import numpy\ndef width(xs): return numpy.ptp(xs)"},
            "spread": "import tools\nreturn tools.width(xs)",
        },
    ],
)
def test_a_broken_rule_is_reported_with_its_line(lane, parts):
    spread = by_name(lane.grade(submission(**parts)))["spread"]
    assert spread.score == 0
    assert "Do not use numpy.ptp" in spread.feedback
    assert f"line {spread.line}: " in spread.feedback


def test_a_rule_does_not_bind_other_code(lane):
    parts = {
        "mean": "np.ptp(xs)\nreturn np.mean(xs)",
        "end": "xs = np.ptp([1])\nprint(np.ptp([2]))",
    }
    assert lane.grade(submission(**parts)).passed


def test_a_whole_module_can_be_forbidden_but_for_some_names(job):
    rule = {"forbid": ("numpy.linalg",), "allow": ("numpy.linalg.norm",)}
    exercises = job.problem_set.exercises
    exercises = exercises | {"spread": replace(exercises["spread"], **rule)}
    job = replace(job, problem_set=replace(job.problem_set, exercises=exercises))
    with closing(Lane(job)) as lane:

        def passes(top, call):
            body = f"{call}(np.eye(1))\nreturn max(xs) - min(xs)"
            return lane.grade(submission(top=top, spread=body)).passed

        for top, prefix in [
            ("", "np.linalg."),
            ("from numpy import linalg as la", "la."),
            ("from numpy.linalg import norm, inv", ""),
            ("from numpy.linalg import *", ""),
        ]:
            assert (passes(top, f"{prefix}norm"), passes(top, f"{prefix}inv")) == (True, False)


def test_a_rule_is_stated_in_the_stub(job):
    assert "# Rule: Do not use numpy.ptp." in (job.course.exercises_dir / "stats.py").read_text()


def test_a_ban_on_loops_covers_comprehensions_but_not_the_exercises_built_on(job):
    exercises = job.problem_set.exercises
    exercises = exercises | {"centre": replace(exercises["centre"], loops=False)}
    with closing(
        Lane(replace(job, problem_set=replace(job.problem_set, exercises=exercises)))
    ) as lane:
        assert lane.grade(submission(mean="return sum(x for x in xs) / len(xs)")).passed
        centre = by_name(lane.grade(submission(centre="return [x - mean(xs) for x in xs]")))[
            "centre"
        ]
    assert "a Python loop" in centre.feedback


def test_a_releases_table_of_mistakes_keeps_the_keys_of_format_1(tmp_path):
    """The key is the one that 0.1.0 wrote, when numpy's scalars crossed as Python's."""
    name, numbers = "exercises/checks/test_one.py", "mean([np.float64(1), np.int64(2), 6])"
    checks = "import numpy as np\n" + textwrap.dedent(FILES[name]).replace(
        "mean([1, 2, 6])", numbers
    )
    with closing(
        Lane(make_job(tmp_path, FILES | {name: checks}, public=True, sandbox=False))
    ) as lane:
        table = json.loads(lane.tabulate_mistakes())
    assert (table["format"], table["mistakes"]["mean"][0]["answers"]) == (1, ["d535370f30d2932a"])
