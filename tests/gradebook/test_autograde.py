"""`grade autograde`, with the real judge wherever it matters."""

import sqlite3
import stat

import pytest
from gradebook.term import HALF, RIGHT, by_text, zipped

from grader.judge import pool


def scores(records):
    return {student: record["score"] for student, record in records.items()}


def test_a_class_is_graded_once_and_then_reported_from_the_gradebook(term, monkeypatch):
    folder = term.write(
        "class",
        {
            "j.smith/sums.py": RIGHT,
            "s_001.py": HALF,
            "twice/notes.txt": "see the other",
            "twice.py": RIGHT,
            "paper.pdf": "%PDF",
            "\x1b[2J李/sums.py": HALF,
            ".DS_Store": "",
            "Thumbs.db": "",
            "__MACOSX/x.py": "",
        },
    )
    zipped(folder / "zed.zip", {"hw/sums.py": RIGHT})
    first = term.records(folder)
    expected = {"j.smith": 10, "s_001": 4, "twice": 10, "paper": 0, "zed": 10, "\\x1b[2J李": 4}
    assert scores(first) == expected
    assert list(first) == sorted(first)
    assert "`twice/`, `twice.py` were taken as one submission." in first["twice"]["attention"]
    assert stat.S_IMODE(term.state.stat().st_mode) == 0o700

    monkeypatch.setattr(pool, "grade_all", None)
    monkeypatch.setattr("grader.intake.selection.Intake.select", None)
    assert term.records(folder) == term.records() == first
    shown = term.run("autograde", "hw1", folder).stdout
    assert "square: doubles" in shown and "nothing had changed" in shown
    assert "paper: No code" in shown.partition("For staff to look at")[2]
    assert "\x1b" not in shown
    assert scores(term.records(term.write("one", {"s_001.py": HALF}))) == {"s_001": 4}


def test_a_fault_is_reported_and_neither_stored_nor_exported(term):
    folder = term.write("class", {"ada/sums.py": RIGHT, "bo/sums.py": RIGHT})
    term.edit("CASE**2", "1 / 0", "grader/suites/hw1/test_sums.py")
    records = term.records(folder, code=1)
    assert [it["exercises"][1]["outcome"] for it in records.values()] == ["grader_fault"] * 2
    assert term.totals("--partial", "--missing-zero") == {"ada": "", "bo": ""}
    assert term.autograde() == 1


def test_one_students_folder_is_not_taken_for_a_class(term):
    folder = term.write("ada", {"sums.py": RIGHT, "hw1_written.md": "", "README.md": ""})
    assert "grade score" in term.refusal("autograde", "hw1", folder)


def test_unconfined_runs_say_so_and_do_not_serve_confined_ones(term):
    done = term.run("autograde", "hw1", term.write("class", {"ada.py": RIGHT}), "--no-sandbox")
    assert "Unconfined" in done.stderr
    assert term.totals() == {"ada": "10"}
    assert (term.autograde(sandbox=False), term.autograde(sandbox=True)) == (0, 1)


@pytest.mark.parametrize(
    "name, old, new, regraded",
    [
        ("grader/suites/hw1/test_sums.py", "(5), 10", "(6), 12", 1),
        ("grader/suites/hw1/mistakes.py", "That", "This", 1),
        ("grader/suites/shared.py", "3", "4", 1),
        ("solutions/sums.py", "2 * x", "x * 2", 1),
        ("exercises/sums.py", "double(x)", "double(y)", 1),
        ("exercises/hw1_written.md", "Prove", "Show", 1),
        ("exercises/given.py", "1", "2", 1),
        ("course.toml", "points = 6", "points = 0", 1),
        ("course.toml", "synthetic", "different", 1),
        ("course.toml", "[late]", "[limits]\ncpu_seconds = 9\n[late]", 1),
        ("course.toml", "2020-03-01", "2020-04-01", 0),
        ("course.toml", "Add.", "Multiply.", 0),
        ("course.toml", "Base.", "Base case.", 0),
        ("course.toml", "points = 5", "points = 7", 0),
        ("solutions/halves.py", "/ 2", "* 0.5", 0),
        ("grader/suites/hw2/test_halves.py", "(3), 1.5", "(4), 2", 0),
    ],
)
def test_only_what_decides_a_result_makes_it_stale(term, name, old, new, regraded):
    term.hand_in("ada")
    assert term.autograde() == 1
    term.edit(old, new, name)
    assert term.totals()["ada"] == ("" if regraded else "10")
    assert term.autograde() == regraded
    assert term.autograde(force=True) == 1


def test_after_an_upgrade_grades_stand_until_staff_regrade(term, monkeypatch):
    engine = term.write("engine", {"judge/judge.py": "1"})
    monkeypatch.setattr("grader.judge.sources._ENGINE", engine)
    term.hand_in("ada")
    term.autograde()
    term.write("engine", {"judge/__pycache__/judge.pyc": "1", "cli/main.py": "1"})
    assert "--force" not in term.run("autograde", "hw1").stderr
    term.write("engine", {"judge/judge.py": "2"})
    assert term.totals() == {"ada": "10"}
    done = term.run("autograde", "hw1")
    assert "nothing had changed" in done.stdout and "autograde hw1 --force" in done.stderr
    monkeypatch.setattr(pool, "grade_all", lambda *given: by_text(*given, double="x + x"))
    assert "ada 10 -> 6" in term.run("autograde", "hw1", "--force").stdout
    assert term.totals() == {"ada": "6"}
    assert "--force" not in term.run("autograde", "hw1").stderr


def test_a_resubmission_is_shown_and_staff_hear_when_another_attempt_counts(term):
    term.hand_in("ada", RIGHT)
    term.hand_in("ada", HALF, time=None)
    term.autograde()
    term.records()
    done = term.run("autograde", "hw1", term.write("class", {"ada/sums.py": HALF}))
    assert "ada 10 -> 4" in done.stdout and "Another attempt counts" in done.stdout
    assert term.totals() == {"ada": "10"}


def test_nothing_to_grade_is_refused(term):
    assert "grade collect" in term.refusal("autograde", "hw1")
    assert "no submission" in term.refusal("autograde", "hw1", term.write("none", {".keep": ""}))
    assert "grade score" in term.refusal("autograde", "hw1", term.file("ada.py", RIGHT))


def test_a_newer_or_damaged_gradebook_is_refused_untouched(term):
    term.hand_in("ada")
    path = term.state / "gradebook.sqlite"
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    before = path.read_bytes()
    assert "newer `grade`" in term.refusal("autograde", "hw1")
    assert path.read_bytes() == before
    path.write_text("not a database" * 20)
    assert "backup" in term.refusal("export")
