"""A release's own workflow, and the Classroom 50 bundle, on students' repositories."""

import json
import os
import random
import subprocess
import sys

import pytest
from ci.answers import BROKEN_CHECK, HOSTILE, RIGHT, UNTOUCHED, WRONG_SPREAD
from ci.runner import obeyed, reporter_totals, run_workflow
from stats_course import ANSWERS, FILES, make_job, module
from support import write_files
from support_student import git, put_under_git

from grader.errors import UserError
from grader.integrations import classroom50
from grader.release.folder import student_files

REPORTER = "classroom-resources/autograding-grading-reporter"
SECOND_CHECK = """
        @exercise("spread")
        def test_no_spread(student):
            expect(student.spread([1, 1.5]), 0.5)
"""
SCORES = [
    pytest.param(RIGHT, 6, id="full"),
    pytest.param(WRONG_SPREAD, 5.5, id="partial"),
    pytest.param(UNTOUCHED, 0, id="zero"),
]
RUNNER = {
    "CLASSROOM": "stats",
    "ASSIGNMENT": "set-one",
    "SUBMISSION_TAG": "submit/2026-06-01T14-32-05Z-a1b2c3d",
    "COMMIT_URL": "https://example.org/commit",
    "RELEASE_URL": "https://example.org/release",
    "REVIEW_URL": "https://example.org/review",
}
# The bundle's own script, with this Python in place of the one that it would install.
WITHOUT_INSTALLING = (
    "import runpy, sys; sys.exit(runpy.run_path(sys.argv[1])['grade'](sys.executable))"
)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    checks = "exercises/checks/test_one.py"
    return make_job(
        tmp_path_factory.mktemp("course"), FILES | {checks: FILES[checks] + SECOND_CHECK}
    )


@pytest.fixture(scope="module")
def release(job):
    return student_files(job.course, job.problem_set)


@pytest.fixture(scope="module")
def bundle(job):
    return classroom50.bundle_files(job.course, job.problem_set)


@pytest.fixture
def checkout(release, tmp_path):
    """Makes a fresh clone of a repository that began as the release."""

    def make(files):
        remote = put_under_git(write_files(tmp_path / "mine", release | files))
        git(tmp_path, "clone", "-q", remote, "checkout")
        return tmp_path / "checkout"

    return make


@pytest.fixture
def push(checkout, tmp_path):
    return lambda files: run_workflow(checkout(files), "classroom.yml", tmp_path / "temp")


def totals(run):
    settings = run.actions[REPORTER]
    return reporter_totals(
        settings[f"{it.upper()}_RESULTS"] for it in settings["runners"].split(",")
    )


@pytest.mark.parametrize(("answer", "score"), SCORES)
def test_a_push_reports_its_points(push, answer, score):
    run = push({"stats.py": answer})
    assert not run.failed
    assert totals(run) == (score, score, 6, score < 6)
    assert run.summary.startswith(f"## one: {score}/6")


def test_an_error_is_marked_on_its_line_and_forges_nothing(push):
    run = push({"stats.py": HOSTILE, "click.py": "raise SystemExit('not the library')"})
    ((name, properties, message),) = obeyed(run.log)
    assert (name, properties["file"]) == ("error", "stats.py")
    assert "raise ValueError" in HOSTILE.split("\n")[int(properties["line"]) - 1]
    assert "forged" in message
    assert totals(run)[0] == 5


def test_student_code_cannot_write_to_the_runners_files(push, tmp_path):
    run = push({"stats.py": module(top=f"open('{tmp_path}/temp/summary', 'a').write('forged')")})
    assert run.summary.startswith("## one: 6/6")


def test_a_fault_fails_the_job_and_reports_no_points(push, release):
    run = push(
        {
            "stats.py": RIGHT,
            "checks/test_one.py": release["checks/test_one.py"] + BROKEN_CHECK.encode(),
        }
    )
    assert run.failed == ["Run the public checks"]
    assert REPORTER not in run.actions
    assert run.summary.startswith("## one: not graded")


def run_bundle(files, checkout):
    script = write_files(checkout.parent / "bundle", files) / "autograder.py"
    return subprocess.run(
        [sys.executable, "-I", "-c", WITHOUT_INSTALLING, script],
        cwd=checkout,
        env=os.environ | RUNNER | {"GITHUB_ACTIONS": "true"},
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.mark.parametrize(("answer", "score"), [*SCORES, pytest.param(HOSTILE, 5, id="hostile")])
def test_the_bundle_writes_a_valid_result_from_its_own_checks(bundle, checkout, answer, score):
    tampered = {
        "checks/test_one.py": "",
        "course.toml": "",
        "grader/__main__.py": "",
        "units.py": "!",
    }
    folder = checkout({"stats.py": answer, **tampered})
    done = run_bundle(bundle, folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(properties.get("file") == "stats.py" for _, properties, _ in obeyed(done.stdout))
    record = json.loads((folder / "result.json").read_text())
    tests = record.pop("tests")
    for entry in (record, *tests):
        assert type(entry["score"]) is type(entry["max-score"]) is int
        assert 0 <= entry["score"] <= entry["max-score"]
    assert [it["test-name"] for it in tests] == list(ANSWERS)
    assert all(it["passed"] is (it["score"] == it["max-score"]) for it in tests)
    keys = ["classroom", "assignment", "submission", "commit", "release", "review"]
    assert record == dict(zip(keys, RUNNER.values(), strict=True)) | {
        "schema": "classroom50/result/v1",
        "score": 100 * score,
        "max-score": 600,
    }
    assert (folder / "release-body.md").read_text().startswith(f"## one: {score}/6")


def test_a_fault_in_the_bundle_publishes_no_result(bundle, checkout):
    checks = "course/checks/test_one.py"
    folder = checkout({"stats.py": RIGHT, "result.json": "{}"})
    done = run_bundle(bundle | {checks: bundle[checks] + BROKEN_CHECK.encode()}, folder)
    assert done.returncode == 1
    assert not (folder / "result.json").exists()


def test_the_bundle_holds_only_what_was_released(bundle, release, job):
    for path in bundle.keys() - {"autograder.py"}:
        if not path.endswith((".whl", "requirements.txt", "manifest.json")):
            assert bundle[path] == release[path.removeprefix("course/")]
    everything = b"".join(bundle.values())
    for secret in (job.course.seed, ANSWERS["mean"], "test_long_samples"):
        assert secret.encode() not in everything


def test_a_bundle_that_is_too_large_is_refused(job, monkeypatch, release):
    noise = {"checks/data.bin": random.Random(0).randbytes(classroom50.MAX_BYTES)}
    monkeypatch.setattr("grader.release.folder.student_files", lambda *_: release | noise)
    with pytest.raises(UserError, match="at most 10"):
        classroom50.bundle_files(job.course, job.problem_set)


def test_a_bundle_replaces_only_a_bundle(job, bundle, tmp_path):
    write_files(tmp_path, bundle | {"course/.release/older.whl": b""})
    classroom50.write_bundle(job.course, job.problem_set, tmp_path)
    assert len(list(tmp_path.glob("course/.release/*.whl"))) == 1
    with pytest.raises(UserError, match="files of your own"):
        classroom50.write_bundle(job.course, job.problem_set, job.course.root)
