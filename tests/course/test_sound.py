"""Every set is sound, and its checks also pass under plain pytest."""

import subprocess
import sys
from dataclasses import replace

import pytest
from support import ROOT

from grader.authoring.verify import Verifier
from grader.course import load_course
from grader.judge.job import Job

COURSE = load_course(ROOT)
# Each mistake that never ends costs a whole limit. Verify still holds right answers to a fifth of
# this one, so it cannot be much lower.
CPU_SECONDS = 1.5


@pytest.mark.parametrize("name", COURSE.sets)
def test_the_set_is_sound(name):
    course = replace(COURSE, limits=replace(COURSE.limits, cpu_seconds=CPU_SECONDS))
    report = Verifier(Job(course, course.sets[name]), jobs=2).verify(other_seeds=1)
    assert report.problems + report.warnings == []
    assert report.mistakes and report.alternatives


@pytest.mark.parametrize("folder", ["grader/suites", "exercises/checks"])
def test_the_checks_pass_under_plain_pytest(folder):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_checks_of_the_benchmarked_set_can_be_replayed():
    """One name that the judge takes for a clock or a file would make grading ten times slower."""
    script = """if True:
        from pathlib import Path
        from grader.course import load_course
        from grader.judge.job import Job
        from grader.judge.suite import Suite
        course = load_course(Path.cwd())
        suite = Suite(Job(course, course.problem_set("ps2")))
        print({case.replayable for all in suite.checks.values() for it in all for case in it.cases})
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "{True}\n", done.stderr
