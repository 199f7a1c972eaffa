"""A real Dask scheduler and two workers, bound to loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import distributed
import pytest
from stats_course import module, submission
from support import grade, json_lines, write_files

from grader.errors import UserError
from grader.judge.cluster import grade_on_cluster, require_private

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
        yield json.loads(file.read_text())["address"], workers, folder


def test_a_cluster_gives_the_same_results_as_this_machine(cluster, job, tmp_path):
    files = {f"s{n}.py": module(mean=BODIES[n % 4], end=f"# {n}") for n in range(20)}
    folder = write_files(tmp_path / "class", files)

    def results(state, *options):
        course = "--course", job.course.root, "--state", tmp_path / state
        return json_lines(grade(*course, "autograde", "one", folder, "--json", *options))

    remote = results("remote", "--scheduler", cluster[0])
    assert remote == results("local")
    assert "seccomp" in remote[0]["protections"]


def test_a_run_that_is_killed_leaves_no_secret_on_the_cluster(cluster, job, tmp_path):
    address, _, folder = cluster
    files = {f"s{n}.py": module(end=f"import time; time.sleep(0.3)  # {n}") for n in range(16)}
    command = [sys.executable, "-m", "grader", "--course", job.course.root, "--state", tmp_path]
    command += ["autograde", "one", write_files(tmp_path / "class", files), "--scheduler", address]

    def copies():
        return [place for place, _, names in os.walk(folder) if "test_stats.py" in names]

    def eventually(condition):
        return any(condition() or time.sleep(0.05) for _ in range(600))

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        arrived = eventually(copies)
        run.kill()
    assert arrived and eventually(lambda: not copies())
    with distributed.Client(address) as client:
        held = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))
    assert not [name for name in held if name.startswith("grade-")]


# Only the text of these addresses is judged: nothing connects to them.
@pytest.mark.parametrize("address", ["tcp://192.0.2.1:8786", "dask.invalid:1", "ws://[::]:1", "::"])
def test_an_address_that_is_open_to_the_network_is_refused(address):
    with pytest.raises(UserError, match="read the solutions and the seed"):
        require_private(address)


def test_loopback_and_tls_are_accepted_and_an_old_dask_is_named(job, monkeypatch, cluster):
    for address in ("tls://dask.invalid:1", "localhost:1", "tcp://[::1]:1", "tcp://127.0.0.2:1"):
        require_private(address)
    monkeypatch.setattr("grader.judge.cluster.version", lambda name: "2025.3.0")
    with pytest.raises(UserError, match="2025.4 or later"):
        next(grade_on_cluster(cluster[0], job, []))


def test_a_worker_killed_in_the_middle_loses_and_doubles_nothing(cluster, job, lane):
    address, workers, _ = cluster
    work = [(n, submission(mean=BODIES[n % 4], end=f"# {n}")) for n in range(160)]
    seen = []
    for key, result in grade_on_cluster(address, job, work):
        seen.append((key, result.score))
        if len(seen) == 40:
            workers[0].kill()
    scores = [lane.grade(each).score for _, each in work[:4]]
    assert sorted(seen) == [(n, scores[n % 4]) for n in range(160)]
