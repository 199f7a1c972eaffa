"""The exchange folder's promises."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from grader import exchange
from grader.errors import UserError
from grader.intake import Files
from grader.saving import zip_bytes

WORK = Files({"shapes.py": b"x = 1\n"})
TEACHER, AUTHOR, CLASSMATE = 61001, 61002, 61003


@contextmanager
def account(number):
    groups = os.getgroups()
    os.setgroups([])
    os.setegid(number)
    os.seteuid(number)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.setgroups(groups)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_only_the_teacher_reads_a_hand_in_and_sees_who_wrote_it(monkeypatch):
    # Loads what is imported on first use: the other accounts may not be able to read Python.
    import encodings.cp437  # noqa: F401

    with tempfile.TemporaryDirectory() as shared:
        os.chown(shared, TEACHER, TEACHER)
        os.chmod(shared, 0o755)
        place = Path(shared, "course/exchange")
        with account(TEACHER):
            exchange.create(place)
        with account(AUTHOR):
            path = exchange.deposit(place, "geo", zip_bytes(WORK.contents)).path
        with account(CLASSMATE):
            for pry in (lambda: os.listdir(path.parent), path.read_bytes, path.unlink):
                with pytest.raises(PermissionError):
                    pry()
            monkeypatch.setenv("JUPYTERHUB_USER", str(AUTHOR))
            exchange.deposit(place, "geo", zip_bytes({}))
        with account(TEACHER):
            found = {it.owner: it for it in exchange.hand_ins(place, "geo")}
            assert found[str(AUTHOR)].read() == WORK
            assert found[str(CLASSMATE)].student == str(AUTHOR)


def test_a_later_edit_shows_in_the_time_whatever_date_is_set(tmp_path):
    exchange.create(tmp_path)
    first = exchange.deposit(tmp_path, "geo", zip_bytes(WORK.contents))
    time.sleep(0.05)
    first.path.write_bytes(zip_bytes({"shapes.py": b"x = 2\n"}))
    os.utime(first.path, (0, 0))
    assert exchange.hand_ins(tmp_path, "geo")[0].time > first.time
    assert "changed" in first.read().refusal


def test_only_whole_hand_ins_of_the_set_are_listed(tmp_path, monkeypatch):
    exchange.create(tmp_path)
    monkeypatch.setenv("JUPYTERHUB_USER", "../李+a.b@example.org")
    ours = exchange.deposit(tmp_path, "geo", zip_bytes(WORK.contents))
    exchange.deposit(tmp_path, "other", zip_bytes(WORK.contents))
    (tmp_path / "inbound" / f"link+geo+{'0' * 32}.v1.zip").symlink_to(ours.path)
    assert exchange.hand_ins(tmp_path, "geo") == [ours]
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    with pytest.raises(OSError):
        exchange.deposit(tmp_path, "geo", zip_bytes(WORK.contents))
    assert len(os.listdir(tmp_path / "inbound")) == 3


def test_staff_make_the_exchange_and_students_cannot(folder, run):
    assert "student's folder" in run("exchange", code=1).stderr
    settings = folder / "course.toml"
    settings.write_text(settings.read_text().replace("student_copy = true", f'seed = "{"s" * 16}"'))
    run("exchange")
    assert exchange.is_exchange(folder.parent / "exchange")


def test_an_exchange_that_is_missing_or_open_is_refused(tmp_path):
    with pytest.raises(UserError, match="no exchange"):
        exchange.deposit(tmp_path, "geo", b"")
    exchange.create(tmp_path)
    (tmp_path / "inbound").chmod(0o1777)
    with pytest.raises(UserError, match="classmates"):
        exchange.deposit(tmp_path, "geo", b"")
