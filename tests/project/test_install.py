"""The package as users install it: away from the checkout, and with nothing secret."""

import os
import subprocess
import sys
import tarfile
import zipfile

import pytest
from hatchling import build
from support import ROOT, json_lines, write_files

from grader.course import load_course


@pytest.fixture
def built(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    return tmp_path / build.build_wheel(str(tmp_path)), tmp_path / build.build_sdist(str(tmp_path))


def test_no_distribution_holds_a_solution_a_suite_or_the_seed(built):
    with zipfile.ZipFile(built[0]) as wheel, tarfile.open(built[1]) as source:
        files = {name: wheel.read(name) for name in wheel.namelist()}
        files |= {
            m.name.partition("/")[2]: source.extractfile(m).read() for m in source if m.isfile()
        }
    assert "grader/judge/pytest.ini" in files
    assert not [name for name in files if name.startswith(("grader/suites", "solutions", "tests"))]
    secrets = (load_course(ROOT).seed.encode(), b"def solve_bellman")
    assert not [name for name, data in files.items() if any(word in data for word in secrets)]


def test_the_wheel_grades_a_course_kept_elsewhere(built, tmp_path):
    with zipfile.ZipFile(built[0]) as wheel:
        wheel.extractall(tmp_path / "installed")
    write_files(tmp_path, {"class/right.py": (ROOT / "solutions/bellman.py").read_bytes()})

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "installed")}
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert "installed" in python("-c", "import grader; print(grader.__file__)").stdout
    done = python(
        "-m", "grader", "--course", ROOT, "--state", "state", "autograde", "ps2", "class", "--json"
    )
    (result,) = json_lines(done)
    assert result["score"] == result["max_score"] > 0


def test_help_imports_nothing_heavy():
    code = "import sys, grader.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pytest", "sqlite3", "grader.course"} & set(loaded)
