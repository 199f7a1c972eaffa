"""`grade return`: each LMS's zip, read as that LMS reads it, and the exchange."""

import io
import json
import os
import stat
import tempfile
import time
import zipfile
from pathlib import Path

import nbformat
import pytest
from gradebook.term import DAY, DUE, HALF, RIGHT, zipped

from grader import exchange
from grader.course import load_course
from grader.student.submit import keep_secret, returned

PROOF = "## why\n\nBy induction."


def sent(term, form):
    term.autograde()
    out = term.folder / "feedback.zip"
    done = term.run("return", "hw1", "--format", form, "--out", out)
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    with zipfile.ZipFile(out) as archive:
        return {name: archive.read(name) for name in archive.namelist()}, done.stderr


def test_moodle_gets_a_page_in_each_senders_folder(term):
    term.collect(
        {
            "Ann Lee_5_assignsubmission_file/sums.py": RIGHT,
            "Bo_6_assignsubmission_file_sums.py": HALF,
            "by-mail.py": HALF,
        }
    )
    files, said = sent(term, "moodle")
    pages = {
        tuple(name.split("/")[0].split("_")[1:]): data.decode() for name, data in files.items()
    }
    assert list(pages) == [(number, "assignsubmission", "file") for number in "56"]
    assert all(name in page for name, page in zip(("Ann Lee", "Bo"), pages.values(), strict=True))
    assert "by-mail" in said
    assert sent(term, "moodle")[0].keys() == files.keys()
    assert "new .zip" in term.refusal(
        "return", "hw1", "--format", "moodle", "--out", term.folder / "download.zip"
    )


def test_canvas_gets_a_file_of_the_kind_whose_name_it_will_bear(term):
    notebook = {"cells": [{"cell_type": "code", "metadata": {}, "source": HALF}], "nbformat": 4}
    term.collect({"al_1_6_sums.py": HALF})
    term.collect(
        {
            "al_LATE_1_7_sums-1.py": RIGHT,
            "bo_2_8_hw1.ipynb": json.dumps(notebook),
            "cy_3_9_work.zip": zipped(term.folder / "w.zip", {"sums.py": RIGHT}).read_bytes(),
            "di_4_10_scan.pdf": "%PDF",
        }
    )
    files, said = sent(term, "canvas")
    found = {tuple(filter(str.isdigit, name.split("_")))[:2]: data for name, data in files.items()}
    assert list(found) == [("1", "7"), ("2", "8"), ("3", "9")]
    assert found["1", "7"].startswith(b"# hw1: 9/15\n# Lateness cost 1 point")
    nbformat.validate(book := nbformat.reads(found["2", "8"].decode(), 4))
    assert "square: 0/6" in book.cells[0].source
    assert zipfile.ZipFile(io.BytesIO(found["3", "9"])).namelist() == ["feedback.html"]
    assert "di_4" in said


def test_a_groups_file_says_nothing_of_one_member(term):
    term.roster("Student,ID,Section\nAnn Lee,101,A\nBo Wu,102,A\n")
    term.run("teams", "hw1", term.file("t.csv", "id,team\n101,Team 1\n102,Team 1\n"))
    term.collect({"team1_101_7_sums.py": HALF})
    term.run("override", "hw1", 101, 1, "--reason", "Did no work.")
    (text,) = sent(term, "canvas")[0].values()
    assert text.startswith(b"# hw1: 4/15")


def test_a_groups_other_attempts_say_nothing_of_one_member(term):
    term.roster("id\nann\nbo\n")
    term.run("teams", "hw1", term.file("t.csv", "id,team\nann,A\nbo,A\n"))
    reply_to = "A_5_assignsubmission_file"
    term.hand_in("ann", HALF, reply_to=reply_to)
    term.hand_in("ann", RIGHT, time=DUE + DAY, reply_to=reply_to)
    plain = sent(term, "moodle")[0]
    for part in ([], ["--exercise", "square"]):
        term.run("override", "hw1", "ann", 5.75, *part, "--reason", "Oral exam.")
        assert sent(term, "moodle")[0] == plain


@pytest.fixture
def shared(term):
    """An exchange where other accounts can reach it, as pytest's folders are closed to them."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o755)
        exchange.create(folder := Path(name, "exchange"))
        term.edit("[late]", f'[submit]\nroute = "exchange"\nexchange = "{folder}"\n[late]')
        term.edit("2020-03", "2999-03")
        yield folder


def hand_in(term, folder, monkeypatch, student, files, home=None):
    monkeypatch.setenv("JUPYTERHUB_USER", student)
    deposit = exchange.deposit(folder, "hw1", zipped(term.folder / "w.zip", files).read_bytes())
    keep_secret(term.folder / (home or student), "hw1", deposit.secret)
    return deposit


def status(term, home):
    return returned(load_course(term.root), "hw1", term.folder / home)


def test_feedback_in_the_exchange_reaches_only_the_one_who_handed_in(term, shared, monkeypatch):
    hand_in(term, shared, monkeypatch, "ada", {"sums.py": HALF, "hw1_written.md": PROOF})
    # Under one shared account, a classmate can ask in her name.
    assert status(term, "impostor") is None
    hand_in(term, shared, monkeypatch, "bo", {"sums.py": RIGHT})
    term.run("collect", "hw1")
    term.autograde()
    term.mark("ada", 1, comment="No base case.")
    assert "for 0 students" in term.run("return", "hw1").stdout
    assert status(term, "ada") is None
    assert "for 2 students" in term.run("return", "hw1", "--early").stdout
    text, page = status(term, "ada")
    assert text.startswith("hw1: 7/15") and "why: 3/5\n    +3 Step.\n    No base case." in text
    assert "No base case." in page.read_text()
    assert status(term, "bo").text.startswith("hw1: 10/15")
    assert status(term, "impostor") is None
    assert stat.S_IMODE((shared / "feedback").stat().st_mode) == 0o711


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can give files to other accounts.")
def test_a_teammate_with_an_account_asks_and_no_classmate_can_list(term, shared, monkeypatch):
    term.roster("id\n54321\n54322\n")
    term.run("teams", "hw1", term.file("t.csv", "id,team\n54321,A\n54322,A\n"))
    os.chown(hand_in(term, shared, monkeypatch, "54321", {"sums.py": RIGHT}).path, 54321, -1)
    term.run("collect", "hw1")
    term.autograde()
    assert "`grade status` once" in term.run("return", "hw1", "--early").stderr
    monkeypatch.setenv("JUPYTERHUB_USER", "54322")
    assert status(term, "54322") is None
    os.chown(next(shared.glob("inbound/*.ask")), 54322, -1)
    term.run("return", "hw1", "--early")
    assert status(term, "54322").text.startswith("hw1: 10/15")
    known = next(shared.glob("feedback/*.txt"))
    os.seteuid(54323)
    try:
        assert known.read_text()
        with pytest.raises(PermissionError):
            os.listdir(shared / "feedback")
    finally:
        os.seteuid(0)


def test_last_terms_hand_ins_stay_in_last_term(term, shared, monkeypatch):
    hand_in(term, shared, monkeypatch, "ada", {"sums.py": RIGHT})
    term.run("collect", "hw1")
    term.run("new-term", "spring")
    time.sleep(0.02)  # The file system's clock moves in steps.
    hand_in(term, shared, monkeypatch, "bo", {"sums.py": HALF})
    assert "1 hand-in from an earlier term" in term.run("collect", "hw1").stderr
    assert term.submitters() == ["bo"]


def test_a_hand_in_that_was_copied_in_the_exchange_gets_feedback(term, shared, monkeypatch):
    me = exchange.login(os.getuid())
    path = hand_in(term, shared, monkeypatch, me, {"sums.py": RIGHT}).path
    path.with_suffix(".ask").touch()
    term.run("collect", "hw1")
    term.autograde()
    term.run("return", "hw1", "--early", "--no-causes")
    assert status(term, me).text.startswith("hw1: 10/15")
