"""The working folder: what counts against its limit, and what never leaves it."""

import json
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from stats_course import FILES, by_name, make_job, module, submission
from support import write_files

from grader.errors import UserError
from grader.judge.lane import Lane
from grader.sandbox import launch

RIGHT = "\nreturn np.mean(xs)"
TABLE = "7\n" * 600_000


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    settings = FILES["course.toml"].replace('"units.py"', '"units.py", "data/table.txt"')
    settings = settings.replace("cpu_seconds = 0.6", "scratch_mb = 1")
    files = FILES | {"course.toml": settings, "exercises/data/table.txt": TABLE}
    return make_job(tmp_path_factory.mktemp("course"), files)


@pytest.fixture(scope="module")
def lane(job):
    with closing(Lane(job)) as lane:
        yield lane


def test_given_and_handed_in_files_do_not_count(lane):
    own = {f"many/{n}.txt": b"x" for n in range(1100)} | {"large.bin": bytes(5 << 20)}

    def writing(size):
        work = submission(mean=f"open('new', 'wb').write(bytes({size})){RIGHT}")
        return by_name(lane.grade(replace(work, files=own), ["mean"]))["mean"].outcome.value

    assert (writing(900_000), writing(1_200_000)) == ("passed", "limit")


def test_nothing_that_one_student_writes_reaches_the_next(lane):
    spoil = "import os\nopen('data/table.txt', 'w').write('0')\nos.makedirs('a/b', exist_ok=True)"
    assert lane.grade(submission(mean=spoil + RIGHT)).passed
    look = "import os\nassert sorted(os.listdir()) == ['data', 'stats.py', 'units.py']\n"
    look += f"assert os.lstat('data/table.txt').st_size == {len(TABLE)}"
    assert lane.grade(submission(mean=look + RIGHT)).passed


def test_what_the_judge_writes_there_is_gone_too(job):
    with closing(launch.launcher(job.settings())) as workers:
        first = workers.launch()
        first.close()
        left = write_files(Path(first.folder), {"tmp/answer.txt": "42"})
        (left / "link").symlink_to(job.course.root)
        with closing(workers.launch()):
            assert list(left.iterdir()) == []
    assert (job.course.root / "course.toml").exists()


@pytest.mark.parametrize("disk", ["size=1400k", "size=16k", "size=9m,nr_inodes=8"])
def test_a_full_disk_is_the_graders_fault(job, tmp_path, disk):
    """The small disk is mounted where only this command sees it."""
    if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to mount")
    (small := tmp_path / "small").mkdir()
    body = "import tempfile\nwith tempfile.TemporaryFile() as f:\n    f.write(bytes(900_000))\n"
    body += "open('a', 'w'), open('b', 'w'), open('c', 'w')"
    work = write_files(tmp_path / "work", {"stats.py": module(mean=body + RIGHT)})
    script = f'mount -t tmpfs -o {disk} none "$1" && export TMPDIR="$1" && shift && exec "$@"'
    command = [sys.executable, "-m", "grader", "--course", job.course.root, "score", "one", work]
    done = subprocess.run(
        ["unshare", "-m", "sh", "-c", script, "sh", small, *command, "--json"], capture_output=True
    )
    result = json.loads(done.stdout)
    assert {it["outcome"] for it in result["exercises"]} == {"grader_fault"}


@pytest.mark.parametrize(("system", "way"), [("win32", "wsl --install"), ("darwin", "docker run")])
def test_without_linux_the_safe_way_comes_first(job, monkeypatch, system, way):
    settings = job.settings()
    monkeypatch.setattr(sys, "platform", system)
    with pytest.raises(UserError, match=f"{way}.*grade ci workflow.*--no-sandbox"):
        launch.launcher(settings)
