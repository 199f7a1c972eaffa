"""A real Dask scheduler and two workers, bound to loopback."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from stats_course import module, submission
from support import grade, json_lines, write_files

from grader.judge.cluster import grade_on_cluster

BODIES = ["return np.mean(xs)", "return np.median(xs)", "return 1 / 0", "return None"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", file]
            command += [
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        options = "--nthreads", "1", "--no-nanny", "--local-directory", folder
        workers = [start("worker", *options) for _ in range(2)]
        for _ in range(600):
            if file.exists() and file.read_text().endswith("}"):
                break
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"], workers


def test_a_cluster_gives_the_same_results_as_this_machine(cluster, job, tmp_path):
    files = {f"s{n}.py": module(mean=BODIES[n % 4], end=f"# {n}") for n in range(20)}
    folder = write_files(tmp_path / "class", files)

    def results(state, *options):
        course = "--course", job.course.root, "--state", tmp_path / state
        return json_lines(grade(*course, "autograde", "one", folder, "--json", *options))

    remote = results("remote", "--scheduler", cluster[0])
    assert remote == results("local")
    assert "seccomp" in remote[0]["protections"]


def test_a_worker_killed_in_the_middle_loses_and_doubles_nothing(cluster, job, lane):
    address, workers = cluster
    work = [(n, submission(mean=BODIES[n % 4], end=f"# {n}")) for n in range(160)]
    seen = []
    for key, result in grade_on_cluster(address, job, work):
        seen.append((key, result.score))
        if len(seen) == 40:
            workers[0].kill()
    scores = [lane.grade(each).score for _, each in work[:4]]
    assert sorted(seen) == [(n, scores[n % 4]) for n in range(160)]
