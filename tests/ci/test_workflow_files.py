"""The workflows and scripts as files, and the engine that a course carries."""

import io
import re
import shutil
import subprocess
import zipfile
from importlib import metadata

import pytest
import yaml
from support import ROOT, grade, write_files

from grader.integrations.github.scaffold import staff_files

STUDENTS = ROOT / "grader/release/classroom.yml"
WORKFLOWS = [STUDENTS, *sorted(ROOT.glob(".github/workflows/*.yml"))]
SCRIPTS = [ROOT / "grader/integrations/templates" / name for name in ("setup.sh", "run_autograder")]


@pytest.mark.parametrize(("linter", "files"), [("actionlint", WORKFLOWS), ("shellcheck", SCRIPTS)])
def test_linters_accept_them(linter, files):
    if not shutil.which(linter):
        pytest.skip(f"{linter} is not on the PATH; conda-forge has it")
    done = subprocess.run([linter, *files], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_each_is_pinned_and_bounded_and_stores_no_token(path):
    workflow = yaml.safe_load(path.read_text())
    is_staff = path.name == "grade.yml"
    assert workflow["permissions"] == {"contents": "write" if is_staff else "read"}
    assert workflow["concurrency"]["cancel-in-progress"] is not is_staff
    assert ("secrets." in path.read_text()) is is_staff
    for job in workflow["jobs"].values():
        assert job["timeout-minutes"] <= 90
        assert job["steps"][0]["with"] == {"persist-credentials": False}
        assert all(re.search(r"@[0-9a-f]{40}$", it["uses"]) for it in job["steps"] if "uses" in it)


def test_this_repository_has_the_generated_workflow():
    for path, data in staff_files(course_root_is_the_engine=True).items():
        assert (ROOT / path).read_bytes() == data, "Run `grade ci workflow`."


def test_another_course_carries_the_whole_engine_and_no_suite(course):
    write_files(course.root, {".github/engine/older.whl": ""})
    grade("ci", "workflow", cwd=course.root)
    (wheel,) = course.root.glob(".github/engine/*.whl")
    requirement = (wheel.parent / "requirements.txt").read_text()
    assert requirement == f"./{wheel.relative_to(course.root)}[staff,plots]\n"
    archive = zipfile.ZipFile(io.BytesIO(wheel.read_bytes()))
    names = archive.namelist()
    assert {"grader/reports/templates/feedback.html", "grader/release/classroom.yml"} <= set(names)
    assert not [it for it in names if it.startswith("grader/suites/") or it.endswith(".pyc")]
    name, version = wheel.name.split("-")[:2]
    installed = metadata.PathDistribution(zipfile.Path(archive, f"{name}-{version}.dist-info/"))
    assert installed.version == version
    assert sorted(map(str, installed.files)) == sorted(names)
