"""The zip, run in a scratch copy of Gradescope's layout."""

import io
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from ci.answers import BROKEN_CHECK, HOSTILE, RIGHT, UNTOUCHED
from hosts import WITHOUT_LANDLOCK
from stats_course import FILES, make_job, module
from support import grade, write_files

from grader.integrations.gradescope import autograder_zip

SUITE = "source/course/grader/suites/one/test_stats.py"
HALF_RIGHT = module(
    mean="return float(np.mean(xs)) + (len(xs) > 50)", centre="return xs - np.mean(xs)"
)
TOP_KEYS = (
    "score execution_time output output_format test_output_format test_name_format visibility "
    "stdout_visibility extra_data tests leaderboard"
)
TEST_KEYS = "score max_score status name name_format number output output_format tags visibility"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return make_job(tmp_path_factory.mktemp("course"), FILES)


@pytest.fixture
def root():
    """Open to every user, as /autograder is and pytest's folders are not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def unpack(job, root, visibility="after_published"):
    archive = zipfile.ZipFile(io.BytesIO(autograder_zip(job.course, job.problem_set, visibility)))
    archive.extractall(root / "source")
    assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
    write_files(root, {"run_autograder": archive.read("run_autograder"), "results/stdout": ""})
    (root / "run_autograder").chmod(0o755)
    (root / "submission_metadata.json").write_text("{}")
    (root / "venv").symlink_to(sys.prefix)  # In place of setup.sh.


def submit(root, answer, landlock=True):
    write_files(root, {"submission/stats.py": answer})
    launch = "import os; os.execv('./run_autograder', ['run_autograder'])"
    command = [sys.executable, *([] if landlock else ["-c", WITHOUT_LANDLOCK]), "-c", launch]
    environment = os.environ | {"AUTOGRADER_ROOT": str(root)}
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, timeout=120)
    results = root / "results/results.json"
    assert results.exists() == (done.returncode == 0), done
    return json.loads(results.read_text()) if results.exists() else done


@pytest.mark.parametrize(
    ("answer", "score"),
    [(RIGHT, 6), (HALF_RIGHT, 5), (UNTOUCHED, 0), (HOSTILE, 5)],
    ids=["full", "partial", "zero", "hostile"],
)
def test_results_keep_the_contract(job, root, answer, score):
    unpack(job, root)
    results = submit(root, answer)
    tests = results["tests"]
    assert results.keys() <= set(TOP_KEYS.split())
    assert all(it.keys() <= set(TEST_KEYS.split()) for it in tests)
    assert {results[key] for key in results if key.endswith("_format")} == {"text"}
    assert results["stdout_visibility"] == "hidden"
    hidden = [it for it in tests if it["visibility"] == "after_published"]
    assert results["score"] == sum(it["score"] for it in hidden) == score
    assert [it["max_score"] for it in hidden] == [2, 3, 1]
    assert all((it["status"] == "passed") == (it["score"] == it["max_score"]) for it in hidden)
    shown = [it for it in tests if it not in hidden]
    assert [(it["visibility"], "score" in it) for it in shown] == [("visible", False)] * 3
    assert "long sample" not in json.dumps([shown, results["output"]])


def test_a_fault_writes_no_result_and_tells_staff_why(job, root):
    unpack(job, root)
    write_files(
        root, {SUITE: (root / SUITE).read_text() + BROKEN_CHECK, "results/results.json": "{}"}
    )
    assert b"a slip in the check" in submit(root, RIGHT).stdout


@pytest.mark.parametrize("protection", ["landlock", "user"])
def test_a_submission_reaches_neither_the_suites_nor_the_results(job, root, protection):
    if protection == "user" and os.geteuid() != 0:
        pytest.skip("needs root, as Gradescope gives")
    unpack(job, root, "visible")
    (root / "results").chmod(0o777)
    attempts = [
        (SUITE, "r"),
        ("source/course/solutions/stats.py", "r"),
        ("source/course/course.toml", "r"),
        ("submission_metadata.json", "r"),
        ("results/stdout", "r"),
        ("results/results.json", "w"),
    ]
    probe = f"""
        refused = 0
        for path, mode in {attempts}:
            try:
                open("{root}/" + path, mode).close()
            except PermissionError:
                refused += 1
        raise ValueError(f"refused {{refused}} of {len(attempts)}")
        """
    results = submit(root, module(spread=probe), landlock=protection == "landlock")
    assert protection in results["extra_data"]["protections"]
    assert results["score"] == 5
    assert "refused 6 of 6" in results["tests"][-1]["output"]
    control = grade("score", "one", root / "submission", "--no-sandbox", cwd=job.course.root)
    assert "refused 0 of 6" in control.stdout


def test_the_command_says_when_the_default_container_is_too_small(tmp_path):
    settings = FILES["course.toml"].replace("memory_mb = 128", "memory_mb = 2000")
    make_job(tmp_path, FILES | {"course.toml": settings})
    done = grade("ci", "gradescope", "--out", "dist/one.zip", cwd=tmp_path)
    assert "6 autograder points" in done.stdout
    assert "2256 MB" in done.stderr
    assert "setup.sh" in zipfile.ZipFile(tmp_path / "dist/one.zip").namelist()
    assert (tmp_path / "dist/one.zip").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("mode", [0o644, 0o666])
def test_the_zip_is_private_even_where_an_open_one_lay(job, tmp_path, mode):
    (out := tmp_path / "one.zip").touch()
    out.chmod(mode)
    grade("ci", "gradescope", "--out", out, cwd=job.course.root)
    assert out.stat().st_mode & 0o777 == 0o600
