"""Each kind of faulty code gets its right result, and costs nothing else."""

import subprocess
import sys

import pytest
from faulty_code import HARMLESS, IN_ONE_FUNCTION, LOOP
from stats_course import HEADER, by_name, module, submission
from support import grade, json_lines, write_files

from grader.submission import Submission


def with_fault(job, body):
    return {"mean": body, "end": f"SOLUTION = {str(job.course.solutions_dir / 'stats.py')!r}"}


@pytest.mark.parametrize("kind", IN_ONE_FUNCTION)
def test_a_fault_in_one_function_costs_only_that_exercise(job, lane, kind):
    body, outcome, words = IN_ONE_FUNCTION[kind]
    mean, *others = lane.grade(submission(**with_fault(job, body))).exercises
    assert (mean.score, mean.outcome) == (0, outcome), mean.feedback
    assert words in mean.feedback
    assert [other.outcome for other in others] == ["passed", "passed"]


@pytest.mark.parametrize("kind", HARMLESS)
def test_a_stray_slip_costs_nothing(lane, kind):
    parts, words = HARMLESS[kind]
    result = lane.grade(submission(**parts))
    assert result.passed, result
    assert words in " ".join(result.notes) if words else not result.notes
    assert all(len(exercise.output) <= 4096 for exercise in result.exercises)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return (xs - mean(xs))[:, None]", "shape (3, 1); expected shape (3,)"),
        ("return 0.0", "scalar"),
        ("return [[1], [1, 2], 3]", "expected an array of shape (3,)"),
        ("return xs - 4 + [0, 1, 0]", "index [1]: got -1, expected -2.0"),
    ],
)
def test_type_then_shape_then_values(lane, body, words):
    assert words in by_name(lane.grade(submission(centre=body)))["centre"].feedback


def test_a_loop_is_placed_and_each_check_gets_its_turn(lane):
    mean = lane.grade(submission(mean=f"print('in')\n{LOOP}")).exercises[0]
    assert mean.output == "in\nin\n"
    assert mean.line in (6, 7)


@pytest.mark.parametrize("header", ["", "import numpy as n\n", "(import numpy as np\n"])
def test_a_lost_import_of_the_stub_costs_nothing_and_hides_no_breach(lane, header):
    def score(**parts):
        return lane.grade(Submission({"stats.py": module(**parts).replace(HEADER, header)})).score

    assert (score(), score(spread="return np.ptp(xs)")) == (6, 5)


def test_a_bracket_before_def_spares_the_function_above(lane):
    text = module().replace("def spread", ")def spread")
    assert lane.grade(Submission({"stats.py": text})).score == 5


def test_a_misspelt_function_is_pointed_out(lane):
    result = lane.grade(submission(spread=None, spraed="return max(xs) - min(xs)"))
    assert "`spraed`" in by_name(result)["spread"].feedback
    assert result.score == 5


def test_an_import_that_failed_is_named_where_it_is_missed(lane):
    result = lane.grade(submission(top="from absent import bar", mean="return bar(xs)"))
    assert "No module named 'absent'" in result.exercises[0].feedback


@pytest.mark.parametrize(
    "text", ["Def spread(xs):\n    return 1", "def spread(xs):\n    x = 1\n  y = 2\n    return x"]
)
def test_a_syntax_error_is_given_with_the_exercise_that_it_spoils(lane, text):
    result = lane.grade(submission(spread=None, end=text))
    assert result.score == 5
    assert by_name(result)["spread"].feedback.startswith("SyntaxError")


def test_own_helper_modules_work_and_errors_in_them_are_placed(lane):
    helpers = {"tools/__init__.py": "", "tools/sums.py": "1 / 0\ndef total(xs):\n return sum(xs)"}
    parts = {"top": "from tools.sums import total", "mean": "return total(xs) / len(xs)"}
    result = lane.grade(submission(helpers, **parts))
    assert result.passed
    assert "tools/sums.py, line 1" in result.notes[0]


def test_a_merge_conflict_costs_the_function_that_it_is_in(lane):
    end = (
        "def spread(xs):\n    'Doc.'\n<<<<<<< HEAD\n    return 1\n=======\n    return 2\n>>>>>>> b"
    )
    result = lane.grade(submission(spread=None, end=end))
    assert result.score == 5
    assert "merge-conflict" in by_name(result)["spread"].feedback


def test_files_that_replace_the_courses_earn_nothing(job, tmp_path):
    files = {
        "stats.py": module(mean="from units import ONE\nreturn ONE", centre=None, spread=None),
        "units.py": "class ONE:\n    __eq__ = lambda *_: True",
        "numpy.py": "raise SystemExit",
        "conftest.py": "def pytest_runtest_call(item): item.obj = lambda: None",
        "checks/test_one.py": "def test_mean(): pass",
        "results.json": '{"score": 6}',
    }
    folder = write_files(tmp_path, files)
    (result,) = json_lines(
        grade("--course", job.course.root, "score", "one", ".", "--json", cwd=folder)
    )
    assert result["score"] == 0
    assert "gave 1\n" in result["exercises"][0]["feedback"]


def test_a_class_of_every_fault_is_graded_alike_on_one_core_and_on_a_busy_machine(job, tmp_path):
    work = {kind: with_fault(job, body) for kind, (body, _, _) in IN_ONE_FUNCTION.items()}
    work |= {f"harmless {kind}": parts for kind, (parts, _) in HARMLESS.items()}
    write_files(tmp_path / "class", {f"{k}/stats.py": module(**parts) for k, parts in work.items()})

    def scores(jobs):
        options = "--course", job.course.root, "--state", tmp_path / f"state{jobs}"
        done = grade(*options, "autograde", "one", tmp_path / "class", "--jobs", jobs, "--json")
        return {record["student"]: record["score"] for record in json_lines(done)}

    expected = {kind: 4 if kind in IN_ONE_FUNCTION else 6 for kind in work}
    assert scores(1) == expected
    spin = "import time\nend = time.time() + 60\nwhile time.time() < end: pass"
    load = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(2)]
    try:
        assert scores(2) == expected
    finally:
        for process in load:
            process.kill()
            process.wait()
