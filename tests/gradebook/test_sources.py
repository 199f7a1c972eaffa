"""`grade collect`, from downloads and shared folders."""

import os
import shutil
from datetime import UTC, datetime

import pytest
from gradebook.term import HALF, RIGHT, table, zipped

from grader import exchange

CANVAS = {
    "doejane_41_900_sums-1.py": RIGHT,
    "doejane_41_901_hw1_written.md": "## why\n\nProof.",
    "doejane_LATE_42_902_sums.py": RIGHT,
    "de_la_李_43_text.html": "<p>Sorry</p>",
    "stray.py": HALF,
}
MOODLE = {
    "Jane Doe_5_assignsubmission_file/hw/sums.py": RIGHT,
    "Jane Doe_6_assignsubmission_file_/sums.py": RIGHT,
    "Al Wu_7_assignsubmission_file_sums.py": HALF,
}
WORKSHEET = """Identifier,Full name,Email address,Grade,Last modified (submission)
Participant 5,Jane Doe,j1@x,,"Sunday, 1 March 2020, 4:59 PM"
Participant 6,Jane Doe,j2@x,,"Monday, 2 March 2020, 5:01\u202fPM"
Participant 7,Al Wu,al@x,,2020年3月1日 星期日 17:01
Participant 8,Bo,bo@x,,-
"""


def totals(term):
    return {student: term.grade(student).total for student in term.submitters()}


def test_a_canvas_download_zipped_or_not(term):
    term.roster("Student,ID,SIS Login ID,Section\nJane Doe,41,j1,A\nJane Doe,42,j2,A\nBo,44,bo,A\n")
    done = term.run("collect", "hw1", zipped(term.folder / "submissions.zip", CANVAS))
    assert totals(term) == {"j1": 10, "j2": 9, "de_la_李_43": 0, "stray": 4}
    assert term.grade("j1").answers["why"].text == "Proof."
    assert term.grade("j1").lateness.doubt == ""
    assert "No submission:\n  bo\n" in done.stdout and "de_la_李_43, stray" in done.stdout
    assert "nothing new" in term.run("collect", "hw1", term.write("unzipped", CANVAS)).stdout
    assert term.records(term.folder / "unzipped")["j2"]["score"] == 10


def test_an_older_canvas_download_does_not_replace_a_newer(term):
    old = zipped(
        term.folder / "old.zip", {"LATE_anon_aB3xY_7_sums.py": HALF, "al_1_8_sums.py": HALF}
    )
    for download in (old, zipped(term.folder / "new.zip", {"al_1_9_sums.py": RIGHT}), old):
        term.run("collect", "hw1", download)
    assert totals(term) == {"al_1": 10, "anon_aB3xY": 3.6}


def test_a_moodle_download_gains_times_and_owners_from_the_worksheet(term):
    term.roster("id,name,email\n1,Jane Doe,j1@x\n2,Jane Doe,j2@x\n3,Al Wu,al@x\n")
    download = zipped(term.folder / "course-hw1-9.zip", MOODLE)
    assert "--worksheet" in term.run("collect", "hw1", download).stderr
    assert totals(term) == {"3": 4, "Jane Doe_5": 10, "Jane Doe_6": 10}
    done = term.run("collect", "hw1", download, "--worksheet", term.file("grades.csv", WORKSHEET))
    assert "nothing new" in done.stdout
    assert totals(term) == {"1": 10, "2": 8, "3": 3.6}


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("Sunday, 1 March 2020, 4:59 PM", "01/03/2020 16:59", "line 2: the time"),
        ("Participant ", "Participant 10", "same assignment"),
    ],
)
def test_a_doubtful_worksheet_is_refused(term, old, new, cause):
    worksheet = term.file("grades.csv", WORKSHEET.replace(old, new))
    assert cause in term.refusal(
        "collect", "hw1", term.write("m", MOODLE), "--worksheet", worksheet
    )
    assert term.submitters() == []


def test_a_teams_number_is_not_taken_for_a_participants(term):
    files = {
        f"{name}_assignsubmission_file/sums.py": RIGHT for name in ("Team A_7", "Participant_5")
    }
    worksheet = "--worksheet", term.file("grades.csv", WORKSHEET)
    term.run("collect", "hw1", term.write("m", files), *worksheet)
    assert term.grade("Team A_7").attempt.time is None
    done = term.run("export", "--format", "moodle", *worksheet)
    assert [row["Grade"] for row in table(done.stdout)] == ["10.00", "", "", ""]
    assert "Team A_7" in done.stderr


def test_two_entries_for_one_student_are_both_kept_once(term):
    term.roster("id,name\nada,Ada King\n")
    folder = term.write("class", {"ada.py": RIGHT, "Ada King.py": HALF})
    assert "ada (Ada King / ada)" in term.run("collect", "hw1", folder).stdout
    assert "nothing new" in term.run("collect", "hw1", folder).stdout


def test_a_zip_of_a_folder_of_students(term):
    files = {
        "class/ada/sums.py": RIGHT,
        "class/bo.py": HALF,
        "class/cy/../../sums.py": RIGHT,
        "class/di/sums.py": RIGHT,
        "class/di/big.py": "#" * 2**21,
        "class/empty/": "",
        "__MACOSX/class/._ada": "",
    }
    term.run("collect", "hw1", zipped(term.folder / "class.zip", files))
    assert totals(term) == {"ada": 10, "bo": 4, "cy": 0, "di": 10, "empty": 0}
    with term.book() as book:
        assert "leads outside" in book.files(term.grade("cy").attempt).refusal
        assert "big.py" in book.files(term.grade("di").attempt).notes[0]


def test_names_that_only_look_like_a_download(term):
    term.run("collect", "hw1", term.write("class", {"team_1_2_a.py": RIGHT}), "--plain")
    assert term.submitters() == ["team_1_2_a"]


def test_a_missing_or_broken_source_is_refused(term):
    assert "no folder or zip" in term.refusal("collect", "hw1", term.folder / "nowhere")
    assert "download it again" in term.refusal("collect", "hw1", term.file("cut.zip", b"PK\3\4"))
    assert "Name a SOURCE" in term.refusal("collect", "hw1")


def test_nbgraders_submitted_folder(term):
    files = {
        "submitted/ada/hw1/sums.py": RIGHT,
        "submitted/ada/hw1/timestamp.txt": "2020-03-02 16:00:30.123456 UTC",
        "submitted/bo/hw1/sums.py": HALF,
        "submitted/cy/hw2/halves.py": "",
        "gradebook.db": "",
    }
    root = term.write("nbgrader", files)
    assert "No folder `hw1` in `cy`" in term.run("collect", "hw1", root / "submitted").stderr
    assert totals(term) == {"ada": 9, "bo": 4}
    assert "nothing new" in term.run("collect", "hw1", root).stdout


def inbound(student, stamp, code=RIGHT, assignment="hw1"):
    folder = f"course/inbound/{student}+{assignment}+{stamp}+Ab-_09xyzABC"
    return {f"{folder}/sums.py": code, f"{folder}/timestamp.txt": stamp}


def test_in_a_copy_of_nbgraders_exchange_times_are_claims(term):
    files = inbound("ada", "2020-03-01 10:00:00.000001 UTC", HALF)
    files |= inbound("ada", "2020-03-02 10:00:00.000001 UTC")
    files |= inbound("bo", "2020-03-02 10:00:00.000001 UTC", assignment="hw2")
    done = term.run("collect", "hw1", term.write("exchange", files))
    assert "only the student's claim" in done.stdout
    assert totals(term) == {"ada": 9}


def test_in_nbgraders_live_exchange_a_false_timestamp_gains_nothing(term):
    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f %Z}"
    files = inbound("ada", now) | inbound("bo", now) | inbound("cy", "2020-01-01 10:00:00.0 UTC")
    done = term.run("collect", "hw1", term.write("exchange", files) / "course")
    assert "cy+hw1" in done.stderr
    assert term.grade("cy").lateness == term.grade("ada").lateness
    assert term.grade("cy").lateness.days > 100


def test_last_terms_work_in_nbgraders_exchange_is_not_dropped_unseen(term):
    folder = term.write("exchange", inbound("ada", f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f %Z}"))
    term.run("collect", "hw1", folder)
    term.run("new-term", "spring")
    assert "1 hand-in from an earlier term" in term.run("collect", "hw1", folder).stderr
    assert term.submitters() == []


@pytest.fixture
def deposit(term, monkeypatch):
    folder = term.folder / "exchange"
    exchange.create(folder)
    term.edit("[late]", f'[submit]\nroute = "exchange"\nexchange = "{folder}"\n[late]')
    term.edit("2020-03", "2999-03")

    def deposit(student, code):
        monkeypatch.setenv("JUPYTERHUB_USER", student)
        archive = zipped(term.folder / "work.zip", {"sums.py": code}).read_bytes()
        return exchange.deposit(folder, "hw1", archive)

    return deposit


def test_the_exchange_gives_trusted_times(term, deposit):
    handed = deposit("ada", RIGHT)
    deposit("bo", HALF)
    term.run("collect", "hw1")
    attempt = term.grade("ada").attempt
    assert (attempt.time, attempt.trusted) == (handed.time.timestamp(), True)
    copy = shutil.copytree(term.folder / "exchange", term.folder / "copy")
    assert "nothing new" in term.run("collect", "hw1", copy).stdout
    assert term.grade("ada").attempt == attempt


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can give files to other accounts.")
def test_nobody_hands_in_for_a_classmate(term, deposit):
    term.roster("id\n54321\n54322\n")
    os.chown(deposit("54321", RIGHT).path, 54321, -1)
    os.chown(deposit("54321", HALF).path, 54322, -1)
    term.run("collect", "hw1")
    assert totals(term) == {"54321": 10, "54321 (sent by 54322)": 4}


@pytest.mark.parametrize(
    "stamp, total",
    [
        ("2020-03-01 08:59:00.000001 America/Los_Angeles", 10),
        ("2020-03-01 09:01:00.000001 America/Los_Angeles", 9),
        ("2020-03-01 23:00:00 Etc/GMT-8", 10),
        ("2020-03-01 13:00:00-05:00", 9),
        ("2020-03-01 12:01:00.000001 EST", 9),
    ],
)
def test_nbgraders_timestamp_may_name_its_zone(term, stamp, total):
    files = {"ada/hw1/sums.py": RIGHT, "ada/hw1/timestamp.txt": stamp}
    assert term.run("collect", "hw1", term.write("submitted", files)).stderr == ""
    assert totals(term) == {"ada": total}
