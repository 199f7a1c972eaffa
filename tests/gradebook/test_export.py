"""`grade export`, and a synthetic term from the roster to nbgrader's own export."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from gradebook.term import DAY, DUE, HALF, RIGHT, table, zipped

WORKSHEET = """\ufeffGrades for hw1
Identifier;Full name;Status;Grade;Maximum Grade;Last modified (grade);Feedback comments
Participant 5;Jane Doe;=1+1;;30,00;-;- see me
Participant 6;Jane Doe;;;30,00;-;

Participant 7;Al Wu;;3,00;30,00;-;
Participant 8;Bo;;;30,00;-;
"""


@pytest.fixture
def mixed(term):
    """A class with one student in each state."""
    names = ["done", "unmarked", "absent", "excused", "ungraded"]
    rows = "".join(f'"=cmd(), {name}",{id},{name},A\n' for id, name in enumerate(names))
    term.roster(f"Student,ID,SIS Login ID,Section\n{rows}")
    term.hand_in("done", HALF, time=DUE + DAY)
    term.hand_in("unmarked", proof="Proof.")
    term.run("excuse", "hw1", "excused")
    term.autograde()
    term.hand_in("ungraded", RIGHT + "#")
    return term


def test_what_is_not_final_is_empty_and_called_out(mixed):
    expected = {"absent": "", "done": "3.6", "excused": "EX", "ungraded": "", "unmarked": ""}
    assert mixed.totals() == expected
    said = " ".join(mixed.run("export").stderr.split())
    assert "no submission; no grade given (--missing-zero gives 0): absent" in said
    assert "not graded; no grade given (run `grade autograde hw1`): ungraded" in said
    assert "not marked; no grade given (run `grade mark hw1`): unmarked" in said
    assert "hw2" not in said
    assert mixed.totals("--partial", "--missing-zero") == expected | {
        "absent": "0",
        "unmarked": "10",
    }
    assert {row["hw2"] for row in table(mixed.run("export", "--missing-zero").stdout)} == {""}


def test_by_exercise_with_formulas_as_text(mixed):
    out = mixed.folder / "new/grades.csv"
    mixed.run("export", "--by-exercise", "--set", "hw1", "--out", out)
    lines = out.read_text().splitlines()
    assert lines[0] == "student_id,name,hw1.double,hw1.square,hw1.why,hw1.late_penalty,hw1"
    assert lines[2] == 'done,"\'=cmd(), done",4,0,0,0.4,3.6'
    assert lines[5] == 'unmarked,"\'=cmd(), unmarked",4,6,,,'


def test_canvas_gets_no_row_that_would_clear_a_grade(mixed):
    assert mixed.run(
        "export", "--format", "canvas", "--column", "Homework"
    ).stdout.splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Homework",
        '"\'=cmd(), done",0,,done,A,3.6',
        '"\'=cmd(), excused",3,,excused,A,EX',
    ]


def test_canvass_own_export_is_filled_in(mixed):
    text = "Student,ID,Section,HW 1 (77),Quiz (78)\n    Points Possible,,,30.00,5\n"
    text += "D,0,A,,1\nU,1,A,7.00,2\n"
    command = "export", "--format", "canvas", "--worksheet", mixed.file("canvas.csv", text)
    done = mixed.run(*command)
    assert [(row["ID"], row["HW 1 (77)"]) for row in table(done.stdout)] == [
        ("0", "7.2"),
        ("1", "7.00"),
    ]
    assert "Quiz" not in done.stdout and "absent, excused, ungraded" in done.stderr
    assert "HW 1 (77), Quiz (78)" in mixed.refusal(*command, "--column", "Essay")


def test_an_export_replaces_no_file_of_another_kind(mixed):
    path = mixed.root / "course.toml"
    before = path.read_bytes()
    assert "a .csv file" in mixed.refusal("export", "--out", path)
    assert path.read_bytes() == before


def test_moodles_worksheet_is_filled_in_without_a_roster(term):
    download = {
        "Jane Doe_5_assignsubmission_file/sums.py": RIGHT,
        "Jane Doe_6_assignsubmission_file/sums.py": HALF,
        "Al Wu_7_assignsubmission_file/hw1_written.md": "## why\n\nProof.",
        "Cy_9_assignsubmission_file/sums.py": RIGHT,
    }
    term.run("collect", "hw1", zipped(term.folder / "moodle.zip", download))
    term.autograde()
    assert "--worksheet" in term.refusal("export", "--format", "moodle")
    done = term.run("export", "--format", "moodle", "--worksheet", term.file("w.csv", WORKSHEET))
    assert [row["Grade"] for row in table(done.stdout)] == ["20,00", "8,00", "3,00", ""]
    assert done.stdout.splitlines()[1] == 'Participant 5,Jane Doe,\'=1+1,"20,00","30,00",-,- see me'
    assert all(words in done.stderr for words in ("scaled from 15", "Al Wu_7", "Bo", "Cy_9"))

    unclear = term.file("w.csv", WORKSHEET.replace("30,00", "1,000"))
    assert "`1,000` is unclear" in term.refusal(
        "export", "--format", "moodle", "--worksheet", unclear
    )

    other = WORKSHEET.replace("Identifier", "ID").replace(";Grade;", ";Note;")
    options = "--worksheet", term.file("w.csv", other), "--column", "Note"
    assert table(term.run("export", "--format", "moodle", *options).stdout)[1]["Note"] == "8,00"


def schema(path):
    """Its revision, and each table's columns and unique keys."""
    with closing(sqlite3.connect(path)) as db:

        def names(query, *values):
            return tuple(name for (name,) in db.execute(f"SELECT name FROM {query}", values))

        return db.execute("SELECT * FROM alembic_version").fetchall(), {
            table: (
                names("pragma_table_info(?)", table),
                {names("pragma_index_info(?)", it) for it in names("pragma_index_list(?)", table)},
            )
            for table in names("sqlite_master WHERE type = 'table'")
        }


def test_a_synthetic_term_ends_with_the_same_totals_in_nbgrader(term):
    term.roster('id,name\nada,"Lovelace, Ada"\nbo,Bo\ncy,Cy\ndi,Di\n007,Bond\n')
    submitted = {}
    for student, code, day in [
        ("ada", RIGHT, 1),
        ("bo", HALF, 1),
        ("cy", RIGHT, 3),
        ("di", RIGHT, 3),
    ]:
        submitted[f"{student}/hw1/sums.py"] = code
        submitted[f"{student}/hw1/hw1_written.md"] = f"## why\n\nThe proof of {student}."
        submitted[f"{student}/hw1/timestamp.txt"] = f"2020-03-0{day} 12:00:00.000000 UTC"
    # The check is too weak at first: doubling 2 also squares it.
    term.edit("3", "2", "grader/suites/shared.py")
    term.run("collect", "hw1", term.write("submitted", submitted))
    assert {record["score"] for record in term.records().values()} == {10}
    for student, items in {"ada": (0, 1), "bo": (0,), "cy": (1,), "di": ()}.items():
        term.mark(student, *items, comment="Seen.")
    term.run("extend", "hw1", "cy", "--days", 2, "--reason", "Ill.")
    term.run("override", "hw1", "007", 7.5, "--reason", "Oral exam.")

    term.edit("2", "3", "grader/suites/shared.py")
    assert "graded before the checks changed" in term.run("export").stderr
    assert "Scores that moved:\n  bo 10 -> 4\n" in term.run("autograde", "hw1").stdout
    totals = {"007": 7.5, "ada": 15, "bo": 6, "cy": 13, "di": 8}
    assert {student: float(total) for student, total in term.totals().items()} == totals

    out = term.file("gradebook.db", "nbgrader's own grades")
    assert "not an earlier export" in term.refusal("export", "--format", "nbgrader", "--out", out)
    out.unlink()
    nbgrader = [sys.executable, "-m", "nbgrader"]
    environment = os.environ | {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    }
    subprocess.run(
        [*nbgrader, "db", "student", "list"],
        cwd=term.folder,
        env=environment,
        check=True,
        capture_output=True,
    )
    theirs = schema(out)
    term.run("export", "--format", "nbgrader", "--out", out)
    assert schema(out) == theirs and len(theirs[1]) == 14
    from grader.integrations.nbgrader.database import refuse_to_overwrite

    refuse_to_overwrite(out)
    subprocess.run([*nbgrader, "export"], cwd=term.folder, check=True, capture_output=True)
    rows = table((term.folder / "grades.csv").read_text())
    assert {row["student_id"]: float(row["score"]) for row in rows} == totals
    assert {(row["assignment"], row["max_score"]) for row in rows} == {("hw1", "15.0")}


def test_nbgraders_api_reads_bonus_points_extensions_and_comments(term):
    from nbgrader.api import Gradebook

    term.edit("points = 6", "points = 6\nbonus = true")
    term.hand_in("ada", proof="Proof.", time=DUE + 2 * DAY)
    term.autograde()
    term.mark("ada", 1, comment="No base case.")
    term.run("extend", "hw1", "ada", "--days", 1)
    term.run("export", "--format", "nbgrader", "--out", out := term.folder / "gradebook.db")
    with Gradebook(f"sqlite:///{out}") as book:
        found = book.find_submission("hw1", "ada")
        assert (found.score, found.max_score, found.late_submission_penalty) == (13, 9, 1.3)
        assert (found.total_seconds_late, found.needs_manual_grade) == (DAY.total_seconds(), False)
        assert book.find_comment("why", "hw1", "hw1", "ada").comment == "No base case."
        assert [it.name for it in book.find_notebook("hw1", "hw1").solution_cells] == ["why"]
