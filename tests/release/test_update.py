import json
import os
import subprocess
import sys

import pytest
from support import write_files

from grader.course import load_course, stubs
from grader.errors import UserError
from grader.intake.selection import Intake
from grader.release import update as updating
from grader.release.manifest import MANIFEST, read_release, sealed
from grader.release.update import lost_update_warnings, update, update_from
from grader.saving import zip_bytes

STUB = b'def f(x):\n    """Old."""\n    raise NotImplementedError()\n'
FIXED = STUB.replace(b"Old", b"New")
FIRST = sealed("ps", {"m.py": STUB, "given.py": b"1\n", "old.txt": b"1\n"}, ["m.py"])
SECOND = sealed("ps", {"m.py": FIXED, "given.py": b"2\n", "new.txt": b"2\n"}, ["m.py"])


def answered(stub):
    return stub.replace(b"raise NotImplementedError()", b"return x")


def on_disk(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def folder(tmp_path):
    update(tmp_path / "work", FIRST)
    return tmp_path / "work"


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_an_untouched_folder_becomes_the_new_release(folder, line_end):
    write_files(folder, {path: data.replace(b"\n", line_end) for path, data in FIRST.items()})
    assert not update(folder, SECOND).warnings
    assert on_disk(folder) == SECOND


def test_the_same_release_changes_nothing(folder):
    before = on_disk(write_files(folder, {"m.py": b"mine", "given.py": b"mine", "own": b"mine"}))
    done = update(folder, FIRST)
    assert (on_disk(folder), done.news, done.warnings) == (before, [], [])


def test_whatever_is_rewritten_is_backed_up(folder):
    work = {"m.py": answered(STUB), "given.py": b"mine", "old.txt": b"mine", "new.txt": b"mine"}
    done = update(write_files(folder, work), SECOND)
    assert on_disk(folder) == SECOND | {
        "m.py": answered(FIXED),
        "old.txt": b"mine",
        "new.txt": b"mine",
        "new.txt.new": b"2\n",
        ".release/backup/1/m.py": answered(STUB),
        ".release/backup/1/given.py": b"mine",
    }
    assert "Replaced given.py" in done.warnings[0] and "new.txt.new" in done.warnings[1]


@pytest.mark.parametrize("lost", [MANIFEST, ".release/starter/m.py"])
def test_without_a_base_the_work_is_left_alone(folder, lost):
    (write_files(folder, {"m.py": answered(STUB)}) / lost).unlink()
    update(folder, SECOND)
    assert (on_disk(folder)["m.py"], on_disk(folder)["m.py.new"]) == (answered(STUB), FIXED)


@pytest.mark.parametrize("writes", range(6))
def test_a_full_disk_loses_nothing_and_a_second_try_finishes(folder, monkeypatch, writes):
    write_files(folder, {"m.py": answered(STUB)})
    room, replace = iter(range(writes)), os.replace

    def replace_until_full(*paths):
        if next(room, None) is None:
            raise OSError(28, "No space left on device")
        replace(*paths)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(updating.Path, "replace", replace_until_full)
        update(folder, SECOND)
    assert on_disk(folder)["m.py"] in (answered(STUB), answered(FIXED))
    assert not update(folder, SECOND).warnings
    files = {path: data for path, data in on_disk(folder).items() if "backup" not in path}
    assert files == SECOND | {"m.py": answered(FIXED)}


def book(*cells):
    cells = [{"cell_type": "code", "id": key, "metadata": {}, "source": it} for key, it in cells]
    return json.dumps({"nbformat": 4, "nbformat_minor": 5, "cells": cells}).encode()


@pytest.mark.parametrize("name", ["m.py", "n.ipynb", "my n (1).ipynb"])
def test_an_editor_that_saves_over_updates_loses_neither_them_nor_the_work(tmp_path, name):
    path = "m.py" if name == "m.py" else "n.ipynb"

    def version(first, second, answer="raise NotImplementedError()"):
        cells = [f"def f():\n    {answer}\n", f"def g():\n    {first}\n"]
        cells += [f"def h():\n    {second}\n"]
        return "".join(cells).encode() if name == "m.py" else book(*zip("fgh", cells, strict=True))

    update(tmp_path, sealed("ps", {path: version("'a'", "'b'")}, [path]))
    (tmp_path / path).rename(tmp_path / name)
    for fixes in ("'A'", "'b'"), ("'A'", "'B'"):
        update(tmp_path, sealed("ps", {path: version(*fixes)}, [path]), in_use=True)
        assert (tmp_path / name).read_bytes() == version(*fixes)
        assert not lost_update_warnings(tmp_path)
    write_files(tmp_path, {name: version("'a'", "'b'", "return 42")})
    assert name in lost_update_warnings(tmp_path)[0]
    update_from(None, tmp_path)
    text = (tmp_path / name).read_text()
    assert "'A'" in text and "'B'" in text and "return 42" in text
    assert not lost_update_warnings(tmp_path) and not update_from(None, tmp_path).news
    assert [it.name for it in tmp_path.glob("[!.]*")] == [name]


def test_another_set_or_a_course_is_refused(folder, root):
    with pytest.raises(UserError, match="holds ps, and the release is other"):
        update(folder, sealed("other", {}, []))
    with pytest.raises(UserError, match="holds a course"):
        update(root, FIRST)


@pytest.mark.parametrize("top", ["", "ps/"])
def test_a_release_is_read_from_a_folder_or_a_zip_even_if_worked_in(tmp_path, top):
    files = {top + path: data for path, data in (SECOND | {"m.py": b"mine"}).items()}
    write_files(tmp_path, {"new.zip": zip_bytes(files)})
    assert read_release(tmp_path / "new.zip") == SECOND
    assert read_release(write_files(tmp_path / "new", files)) == SECOND


def test_a_release_is_read_without_its_starter_copies(tmp_path):
    (write_files(tmp_path, SECOND) / ".release/starter/m.py").unlink()
    assert read_release(tmp_path) == SECOND


def with_manifest(**changes):
    return SECOND | {MANIFEST: json.dumps(json.loads(SECOND[MANIFEST]) | changes).encode()}


@pytest.mark.parametrize(
    "data, message",
    [
        (b"%PDF", "not a whole zip"),
        (zip_bytes({"m.py": STUB}), "holds no release"),
        (zip_bytes(SECOND | {"given.py": b"3"}), "given.py in .* is missing or changed"),
        (zip_bytes(with_manifest(format=2)), "format 2"),
        (zip_bytes(with_manifest(files=3)), "damaged"),
        (zip_bytes(with_manifest(files={"../out": ""}, editable=[])), "damaged"),
        (zip_bytes(with_manifest(files={"/out": ""}, editable=[])), "damaged"),
    ],
    ids=range(7),
)
def test_a_bad_download_is_named(tmp_path, data, message):
    with pytest.raises(UserError, match=message):
        read_release(write_files(tmp_path, {"new.zip": data}) / "new.zip")


def test_a_student_takes_a_fix_without_the_staff_extra(released, root, edit, build, tmp_path):
    folder = write_files(tmp_path / "work", released)
    for name in ("prices.py", "till.ipynb"):
        edit(name, "  raise NotImplementedError()", "  return net * (1 + rate)", folder)
    edit("till_written.md", "YOUR ANSWER HERE", "To be fair.", folder)
    edit("till.ipynb", "The name of the cheapest", "My note on the cheapest", folder)
    edit("solutions/prices.py", "The price with tax.", "The price, tax included.")
    edit("solutions/prices.py", "The name of the cheapest", "The key of the cheapest")
    edit("solutions/till_written.md", "Why do banks", "Why do most banks")
    write_files(tmp_path, {"fix.zip": zip_bytes(build())})
    blocked = "nbformat nbgrader tomlkit markdown_it numpy fcntl resource".split()
    code = f"import sys; sys.modules.update(dict.fromkeys({blocked})); import grader.__main__ as m"
    command = [sys.executable, "-c", f"{code}; m.main()", "update", tmp_path / "fix.zip"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    assert "Left the cell of `cheapest` in till.ipynb as you had it" in done.stderr
    fixes = (folder / "till-fixes.new").read_text(encoding="utf-8")
    assert '\n-     """The name of the cheapest item."""\n+     """The key of the' in fixes
    for name in ("prices.py", "till.ipynb"):
        text = (folder / name).read_text(encoding="utf-8")
        assert "tax included" in text and "return net * (1 + rate)" in text
    course = load_course(root)
    stubs.write(course, course.sets["till"])
    graded = Intake(course, course.sets["till"]).read(folder)
    assert graded.written == {"rounding": "To be fair."}
    assert not [path for path in graded.origins.values() if "backup" in path or ".new" in path]
