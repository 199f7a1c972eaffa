import base64
import csv
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata

import pytest
from packaging.utils import parse_wheel_filename
from support import ROOT, grade, write_files

import grader
from grader.course import load_course
from grader.errors import UserError
from grader.release.folder import publish
from grader.release.wheel import engine_wheel
from grader.saving import zip_bytes


def test_holds_what_is_listed_and_nothing_else(released):
    editable = ["basket.py", "prices.py", "till.ipynb", "till_written.md"]
    assert {path for path in released if not path.endswith(".whl")} == {
        *editable,
        *(f".release/starter/{path}" for path in (*editable, "money.py", "data/prices.csv")),
        *(".release/manifest.json", ".gitignore", "README.md", "course.toml", "install.py"),
        *("requirements.txt", "pytest.ini", "checks/test_till.py", "money.py", "data/prices.csv"),
        ".github/workflows/classroom.yml",
        *("lesson.md", "words.md", "img/a till.png", "logo.png"),
    }
    assert released["data/prices.csv"] == b"tea,250\r\n"
    assert b"[logo]: logo.png" in released["lesson.md"]
    files = {path: hashlib.sha256(data).hexdigest() for path, data in released.items()}
    del files[".release/manifest.json"]
    manifest = {"format": 1, "set": "till", "files": files, "editable": editable}
    assert json.loads(released[".release/manifest.json"]) == manifest


def test_course_toml_keeps_the_rules_and_drops_the_secrets(released, root, tmp_path):
    ours, theirs = load_course(root), load_course(write_files(tmp_path / "out", released))
    assert (theirs.student_copy, theirs.seed, list(theirs.sets)) == (True, "", ["till"])
    assert (theirs.name, theirs.limits, theirs.submit) == (ours.name, ours.limits, ours.submit)
    assert theirs.sets["till"].exercises == ours.sets["till"].exercises
    assert theirs.sets["till"].due == ours.sets["till"].due
    assert theirs.sets["till"].written["rounding"].rubric == ()
    assert b"## rounding (4 points)" in released["till_written.md"]
    assert b"Due 2027-03-01 at 17:00 (Asia/Shanghai)" in released["README.md"]


def test_a_set_needs_only_a_module(build):
    files = build("later")
    assert not [path for path in files if path.startswith("checks/") or "written" in path]
    assert b"grade check" not in files["README.md"] and b"grade hint" not in files["README.md"]
    assert b"check(" not in files["later.ipynb"]


def test_requirements_follow_what_the_set_imports(released, edit, build):
    wheel = next(path for path in released if path.endswith(".whl"))
    assert released["requirements.txt"].decode().split() == [f"./{wheel}", "tzdata"]
    edit("exercises/money.py", "", "def draw():\n    import matplotlib.pyplot, json, prices\n")
    edit("course.toml", "given =", 'preload = ["dateutil.tz", "decimal"]\ngiven =')
    wheel, *libraries = build()["requirements.txt"].decode().split()
    assert wheel.endswith(".whl[plots]") and libraries == ["python-dateutil", "tzdata"]


def test_plain_pytest_runs_in_the_folder(released, root, tmp_path):
    folder = write_files(tmp_path / "out", released)
    shutil.copy(root / "solutions/prices.py", folder)
    done = subprocess.run(
        [sys.executable, "-P", "-m", "pytest", "-q"],
        cwd=folder,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert "1 failed, 2 passed" in done.stdout


def test_another_process_and_place_give_the_same_zip(root, with_mistakes, tmp_path):
    course = load_course(root)
    publish(course, course.sets["till"], tmp_path / "first.zip")
    moved = shutil.copytree(root, tmp_path / "moved", copy_function=shutil.copy)
    env = {"PYTHONHASHSEED": "7", "TZ": "Pacific/Auckland", "LC_ALL": "C"}
    done = grade("release", "till", "--out", tmp_path / "second.zip", cwd=moved, env=env)
    assert "Run `grade stubs`" in done.stderr
    assert (tmp_path / "first.zip").read_bytes() == (tmp_path / "second.zip").read_bytes()
    table = zipfile.ZipFile(tmp_path / "first.zip").read("till/checks/till.mistakes")
    assert b"That is the tax alone." in table and b"round(" not in table


def test_zip_bytes_marks_executables_and_ignores_order():
    data = zip_bytes({"run": b"1", "a/b": b"2"}, executable=["run"])
    assert data == zip_bytes({"a/b": b"2", "run": b"1"}, executable=["run"])
    modes = {
        it.filename: it.external_attr >> 16 for it in zipfile.ZipFile(io.BytesIO(data)).filelist
    }
    assert modes == {"a/b": 0o100644, "run": 0o100755}


def test_the_wheel_is_valid_and_holds_only_the_engine():
    name, data = engine_wheel()
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = archive.namelist()
    assert {"grader/cli/main.py", "grader/judge/pytest.ini"} <= set(names)
    assert not [it for it in names if "/suites/" in it or it.endswith((".html", ".css", ".pyc"))]
    record = next(it for it in names if it.endswith("/RECORD"))
    rows = list(csv.reader(archive.read(record).decode().splitlines()))
    assert sorted(row[0] for row in rows) == names
    for path, digest, _ in rows[:-1]:
        expected = hashlib.sha256(archive.read(path)).digest()
        assert base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=") == expected
    ours = metadata.PathDistribution(zipfile.Path(archive, record.removesuffix("RECORD")))
    assert ours.version == str(parse_wheel_filename(name)[1])
    assert sorted(ours.requires) == sorted(metadata.requires(ours.name))
    assert ours.entry_points["grade"].value == "grader.cli.main:main"


def test_the_version_follows_the_engine_alone(tmp_path, monkeypatch):
    package = write_files(tmp_path, {"__init__.py": "", "a.py": "x = 1"})
    monkeypatch.setattr(grader, "__file__", str(package / "__init__.py"))
    first = engine_wheel()
    write_files(package, {"suites/__init__.py": "", "static/a.js": "", "a.py~": ""})
    assert engine_wheel() == first
    write_files(package, {"a.py": "x = 2"})
    assert engine_wheel()[0] != first[0]


@pytest.mark.parametrize("out", [".", "..", "exercises", "solutions/out", "course.toml"])
def test_the_course_itself_is_no_destination(root, out):
    course = load_course(root)
    with pytest.raises(UserError, match="Give --out"):
        publish(course, course.sets["till"], root / out)


@pytest.mark.parametrize(
    "path, old, new, message",
    [
        ("exercises/lessons/till.md", "a till.png", "gone.png", "picture `img/gone.png`"),
        ("exercises/lessons/words.md", "", "\n![](../../course.toml)", "no file in exercises/"),
        ("course.toml", '"data"]', '"data", "readme.md"]', "Two files .* `README.md`"),
        (
            "solutions/basket.py",
            "",
            "\ndef pairs(x):\n    return x\n",
            "each have their own `pairs`",
        ),
    ],
)
def test_slips_are_named(root, edit, build, path, old, new, message):
    write_files(root, {"exercises/readme.md": "Mine."})
    edit(path, old, new)
    with pytest.raises(UserError, match=message):
        build()


def test_the_installer_says_what_is_next_only_if_pip_succeeds(released, tmp_path):
    """The environment is a stand-in that has pip: a real one takes seconds to make."""
    folder = write_files(tmp_path / "out", released)
    python = folder / ".venv/bin/python"
    write_files(folder, {".venv/bin/python": '#!/bin/sh\n[ "$4" = --version ] || test -f "$8"\n'})
    python.chmod(0o755)
    command = [sys.executable, folder / "install.py"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0 and f'cd "{folder}"\n    source .venv/bin/activate' in done.stdout
    (folder / "requirements.txt").unlink()
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "pip failed" in done.stderr and "Ready" not in done.stdout
