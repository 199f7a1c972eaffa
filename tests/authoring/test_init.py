"""`grade init`."""

import io
import shutil
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder
from support import ROOT, grade, json_lines, write_files

from grader.authoring import init
from grader.authoring.init import create
from grader.course import load_course
from grader.errors import UserError
from grader.release.wheel import engine_wheel


def test_a_new_course_goes_from_verify_to_a_grade(tmp_path):
    course, student, handed_in = tmp_path / "course", tmp_path / "ada", tmp_path / "class"
    grade("init", course)
    assert (course / ".github/workflows/grade.yml").is_file()
    assert "Warning" not in grade("verify", "--seeds=0", "--jobs=1", cwd=course).stdout
    grade("release", "--out", student, cwd=course)
    shutil.copy(course / "solutions/words.py", student)
    grade("check", cwd=student)
    grade("submit", cwd=student)
    handed_in.mkdir()
    shutil.copy(next(tmp_path.glob("*.zip")), handed_in / "ada.zip")
    [result] = json_lines(grade("autograde", "ps1", handed_in, "--json", cwd=course))
    assert (result["student"], result["score"], result["max_score"]) == ("ada", 6, 6)


def test_each_course_has_its_own_seed_and_its_folders_name(tmp_path):
    folders = [tmp_path / "one", tmp_path / "new" / "编程 '1' $name 😀"]
    for folder in folders:
        create(folder)
    first, second = map(load_course, folders)
    assert first.seed != second.seed
    assert second.name == folders[1].name


@pytest.mark.parametrize("name", ["course.toml", "exercises/words.py", "solutions"])
def test_a_clash_writes_nothing(tmp_path, name):
    write_files(tmp_path, {name: "mine"})
    with pytest.raises(UserError, match=f"already holds {name}"):
        create(tmp_path)
    assert [it.read_text() for it in tmp_path.rglob("*") if it.is_file()] == ["mine"]


def test_a_new_repositorys_own_files_are_kept(tmp_path):
    write_files(tmp_path, {"README.md": "mine", ".gitignore": "mine"})
    assert sorted(create(tmp_path)) == [".gitignore", "README.md"]
    assert (tmp_path / "README.md").read_text() == (tmp_path / ".gitignore").read_text() == "mine"
    assert load_course(tmp_path).sets


def test_the_templates_are_in_the_projects_wheel_and_not_in_the_students():
    folder = ROOT / "grader/authoring/template"
    files = {it.relative_to(ROOT).as_posix() for it in folder.rglob("*") if it.is_file()}
    shipped = {it.distribution_path for it in WheelBuilder(str(ROOT)).recurse_included_files()}
    assert files and files <= shipped
    assert files.isdisjoint(zipfile.ZipFile(io.BytesIO(engine_wheel()[1])).namelist())


def test_an_engine_without_templates_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(init, "_FOLDER", tmp_path)
    with pytest.raises(UserError, match="came with a release"):
        create(tmp_path / "course")
