"""`grade check` and `grade hint`."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading

import pytest
from support import ROOT, grade, json_lines, write_files
from support_student import AREA, AREA_STUB, SOLVED, VOLUME, VOLUME_STUB, notebook

LOOP = "def area(w, h):\n    print('going in')\n    while True: pass\n"


def test_an_answer_that_fails_comes_before_one_not_begun(folder, run):
    answer = "def volume(w, h, d):\n    print('\\x1b[2J深', d)\n    return w * h / 0\n"
    write_files(folder, {"shapes.py": AREA_STUB + answer})
    screen = run("check", code=1, env={"PYTHONIOENCODING": "cp1252"}).stdout
    assert "[.x] 0 of 2" in screen and "Fix: volume" in screen
    assert "ZeroDivisionError" in screen and "shapes.py, line 5: return w * h / 0" in screen
    assert "| \\x1b[2J\\u6df1 4" in screen
    assert "builds on" not in screen and "grade hint volume" in screen
    assert "`area` is not implemented" in run("check", "--exercise", "area", code=1).stdout
    write_files(folder, {"shapes.py": AREA_STUB + VOLUME})
    assert "builds on `area`" in run("check", "volume", code=1).stdout


def test_a_notebook_is_checked_and_an_old_zip_is_not(folder, run):
    write_files(folder, {"geo.ipynb": notebook(AREA, VOLUME)})
    assert "2 of 2 exercises pass in geo.ipynb" in run("check").stdout
    run("submit")
    (folder.parent / "work-geo-handin.zip").rename(folder / "old.zip")
    write_files(folder, {"geo.ipynb": notebook(AREA, VOLUME_STUB)})
    assert json_lines(run("check", "--json", code=1))[0]["score"] == 1


def test_the_staff_course_checks_its_stubs():
    [result] = json_lines(grade("check", "ps1", "--json", cwd=ROOT, code=1))
    assert {it["outcome"] for it in result["exercises"]} == {"not_implemented"}


@pytest.mark.parametrize("system", ["linux", "portable"])
def test_an_endless_loop_is_stopped_and_named(folder, run, portable, system):
    write_files(folder, {"shapes.py": LOOP + "def volume(w, h, d):\n    return w * h * d\n"})
    env = portable if system == "portable" else {}
    [result] = json_lines(run("check", "--json", code=1, env=env))
    area, volume = result["exercises"]
    assert (area["outcome"], area["line"], area["output"]) == ("limit", 3, "going in\n")
    assert "endless loop" in area["feedback"] and volume["outcome"] == "passed"
    assert bool(result["protections"]) == (system == "linux")


def test_without_fork_an_exit_costs_one_exercise_and_the_rest_works(folder, run, portable):
    answer = "def volume(w, h, d):\n    import os\n    os._exit(3 + hasattr(os, 'fork'))\n"
    write_files(folder, {"shapes.py": AREA + answer})
    screen = run("check", code=1, env=portable).stdout
    assert "[#x]" in screen and "status 3" in screen
    assert "is packed" in run("submit", env=portable).stdout
    assert "has not changed" in run("status", env=portable).stdout


def test_hints_come_one_at_a_time(folder, run):
    first = run("hint").stdout
    assert "1. Count the squares." in first and "Multiply" not in first
    for _ in range(2):
        assert (
            "1. Count the squares.\n2. Multiply.\n\nThat is the last" in run("hint", "area").stdout
        )
    assert "Hint 1 of 1" in run("hint", "volume").stdout
    assert "Did you mean `area`?" in run("hint", "aera", code=1).stderr
    for text, words in [("{", "damaged"), ('{"format": 2}', "another version")]:
        write_files(folder, {".grade/hints/geo.json": text})
        assert words in run("hint", "area", code=1).stderr


@pytest.mark.parametrize("system", ["linux", "portable"])
def test_watch_follows_each_way_of_saving(folder, portable, system):
    watcher = subprocess.Popen(
        [sys.executable, "-P", "-m", "grader", "check", "--watch", "--json"],
        cwd=folder,
        env=os.environ | (portable if system == "portable" else {}),
        stdout=subprocess.PIPE,
    )
    lines = queue.SimpleQueue()
    threading.Thread(target=lambda: list(map(lines.put, watcher.stdout)), daemon=True).start()

    def score():
        return json.loads(lines.get(timeout=60))["score"]

    try:
        assert score() == 0
        write_files(folder, {"shapes.py": AREA + VOLUME_STUB})
        assert score() == 1
        for text, points in [(AREA_STUB + VOLUME_STUB, 0), (SOLVED, 3)]:
            write_files(folder, {"shapes.py.tmp": text})
            (folder / "shapes.py.tmp").replace(folder / "shapes.py")
            assert score() == points
        watcher.send_signal(signal.SIGINT)
        assert watcher.wait(60) == 0
    finally:
        watcher.kill()
        watcher.wait()


def test_without_timer_signals_the_judge_still_limits_its_own_time(portable):
    code = """if True:
        from grader.judge.limits import Overtime, cpu_limit
        try:
            with cpu_limit(0.2):
                with cpu_limit(100):
                    pass
                for _ in range(10**9):
                    pass
        except Overtime:
            print("stopped")
    """
    assert subprocess.check_output([sys.executable, "-c", code], env=portable) == b"stopped\n"
