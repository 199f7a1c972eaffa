"""What students and staff do on their own computers, with spaces and Chinese in every path.

This installs from the package index, so it is no part of the usual tests. Run `python learn.py
--no-open`, and then pytest on this file with the Python of my-work/.venv. The tests run in order.
"""

import csv
import json
import os
import queue
import re
import shutil
import subprocess
import sys
import threading
import urllib.request
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import nbclient
import nbformat
import psutil
import pytest
from support import ROOT

SCRIPTS = ".venv/Scripts" if os.name == "nt" else ".venv/bin"
STAFF = Path(sys.executable).with_name("grade")
SOLVED = (ROOT / "solutions/bellman.py").read_text(encoding="utf-8")
SLIP = """

def solve_bellman(P_pi, r_pi, gamma):
    print("γ 折扣")
    return np.linalg.solve(np.eye(len(r_pi)) - gamma * P_pi.T, r_pi)
"""


def run(*command, cwd, code=0):
    done = subprocess.run(list(map(str, command)), cwd=cwd, input=b"", capture_output=True)
    screen = (done.stdout + done.stderr).decode(errors="replace").replace("\r\n", "\n")
    assert done.returncode == code and "Traceback (most" not in screen, screen
    return screen


@contextmanager
def running(*command, cwd):
    """Gives a function that waits for the next line of output."""
    process = psutil.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.PIPE)
    lines = queue.SimpleQueue()
    threading.Thread(target=lambda: list(map(lines.put, process.stdout)), daemon=True).start()
    try:
        yield lambda: lines.get(timeout=180).decode()
    finally:
        for each in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                each.kill()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    path = tmp_path_factory.mktemp("loop") / "张 伟"
    for name in ("exercises", "solutions", "grader/suites"):
        shutil.copytree(ROOT / name, path / "课程 一" / name)
    shutil.copy(ROOT / "course.toml", path / "课程 一")
    return path


@pytest.fixture(scope="module")
def staff(home):
    return lambda *words, code=0: run(STAFF, *words, cwd=home / "课程 一", code=code)


@pytest.fixture(scope="module")
def folder(home, staff):
    staff("release", "ps2", "--out", home / "ps2.zip")
    shutil.unpack_archive(home / "ps2.zip", home / "我的 作业")
    return home / "我的 作业/ps2"


@pytest.fixture(scope="module")
def grade(folder):
    assert "Ready" in run(sys._base_executable, "install.py", cwd=folder)
    return lambda *words, code=0: run(folder / SCRIPTS / "grade", *words, cwd=folder, code=code)


def save(folder, text):
    """As Notepad does: with a byte order mark and Windows line ends."""
    (folder / "bellman.py").write_text(text, encoding="utf-8-sig", newline="\r\n")


def test_check_and_hint(folder, grade):
    assert "Next: " in grade("check", code=1)
    save(folder, SOLVED + SLIP)
    screen = grade("check", code=1)
    assert "Fix: solve_bellman" in screen and "transpos" in screen and "γ 折扣" in screen
    assert "Hint 1 of" in grade("hint")
    save(folder, SOLVED + "\ndef solve_bellman(P_pi, r_pi, gamma):\n    while True: pass\n")
    assert "comes round again" in grade("check", "-e", "solve_bellman", code=1)
    save(folder, SOLVED)
    assert "All public checks pass" in grade("check")
    assert " passed" in run(folder / SCRIPTS / "pytest", "-q", cwd=folder)


def test_watch(folder, grade):
    save(folder, SOLVED + SLIP)
    with running(folder / SCRIPTS / "grade", "check", "--watch", "--json", cwd=folder) as line:
        first = json.loads(line())
        save(folder, SOLVED)
        assert first["score"] < json.loads(line())["score"] == first["max_score"]


def test_pictures(folder, grade):
    save(folder, SOLVED)
    assert re.search(r"Drew ([3-9]|\d\d) of \1 ", grade("pictures", "--no-open"))


def test_update(home, folder, grade, staff):
    save(folder, SOLVED)
    solution = home / "课程 一/solutions/bellman.py"
    solution.write_text(SOLVED.replace('"""', '"""改正: ', 1), encoding="utf-8")
    staff("release", "ps2", "--out", home / "新 版.zip")
    assert "Updated bellman.py, and kept your answers" in grade("update", home / "新 版.zip")
    assert "改正" in (folder / "bellman.py").read_text(encoding="utf-8")
    assert "All public checks pass" in grade("check")


def test_hand_in_by_zip_and_by_git(home, folder, grade):
    save(folder, SOLVED)
    written = folder / "ps2_written.md"
    text = written.read_text(encoding="utf-8").replace("YOUR ANSWER HERE", "因为 γ < 1.")
    written.write_text(text, encoding="utf-8")
    assert "ps2 is packed" in grade("submit") and "has not changed" in grade("status")
    assert "bellman.py" in zipfile.ZipFile(folder.parent / "ps2-handin.zip").namelist()
    remote = home / "远程 仓库.git"
    for words in (
        ("init", "-q", "--bare", "-b", "main", remote),
        ("init", "-q", "-b", "main"),
        ("config", "user.name", "Test Student"),
        ("config", "user.email", "student@example.org"),
        ("config", "core.autocrlf", "true"),
        ("remote", "add", "origin", remote),
        ("add", "README.md"),
        ("commit", "-qm", "Start"),
        ("push", "-qu", "origin", "main"),
    ):
        run("git", *words, cwd=folder)
    receipt = grade("submit", "--route", "git")
    assert run("git", "rev-parse", "main", cwd=remote).strip() in receipt
    assert "因为" in run("git", "show", "main:ps2_written.md", cwd=remote)


def test_the_notebook(home, staff):
    staff("release", "ps2", "--out", home / "笔记 本", "--nbgrader")
    folder = home / "笔记 本/source/ps2"
    book = nbformat.read(folder / "ps2.ipynb", 4)
    slip = nbformat.v4.new_code_cell(f'{SLIP}check("solve_bellman")')
    slip.metadata.tags = ["raises-exception"]
    book.cells += [slip, *map(nbformat.v4.new_code_cell, ["%hint", "%grade status"])]
    nbclient.NotebookClient(book, resources={"metadata": {"path": str(folder)}}).execute()
    shown = [str(cell.outputs) for cell in book.cells if cell.cell_type == "code"]
    assert sum("image/png" in it for it in shown) >= 3
    assert "transpos" in shown[-3] and "Hint 1" in shown[-2] and "not been handed" in shown[-1]


def test_studying_alone(home, staff):
    staff("learn", "--no-open", "--folder", home / "自 学")
    save(folder := home / "自 学/ps2", SOLVED)
    assert re.search(r"ps2: (\d+)/\1\n", run(STAFF, "verdict", cwd=folder))
    assert "np.linalg.solve" in run(STAFF, "answer", "solve_bellman", cwd=folder)
    assert re.search(r"ps2 .* (\d+)/\1 ", run(STAFF, "progress", cwd=folder))


def test_verify(home, staff):
    """On a small course: without `fork`, each known mistake costs the start of a Python."""
    staff("init", home / "新 课")
    assert "ps1: sound" in run(STAFF, "verify", cwd=home / "新 课")


def test_roster_collect_mark_and_export(home, folder, staff):
    (home / "名 单.csv").write_text("student_id,name\ns1,学生 一\n", encoding="utf-8-sig")
    staff("roster", home / "名 单.csv")
    (home / "收 件").mkdir()
    shutil.copy(folder.parent / "ps2-handin.zip", home / "收 件/s1.zip")
    staff("collect", "ps2", home / "收 件")
    advice = staff("autograde", "ps2", code=1) if sys.platform != "linux" else "WSL --no-sandbox"
    assert 0 < advice.index("--no-sandbox")
    with running(STAFF, "mark", "ps2", cwd=home / "课程 一") as line:
        while not (address := re.search(r"http://\S+", line())):
            pass
        browser = urllib.request.build_opener(
            urllib.request.HTTPCookieProcessor(), urllib.request.ProxyHandler({})
        )
        assert "ps2" in browser.open(address[0]).read().decode()
    staff("export", "--format", "csv", "--out", home / "成 绩.csv")
    with (home / "成 绩.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [(it["student_id"], it["name"]) for it in csv.DictReader(file)] == [
            ("s1", "学生 一")
        ]
