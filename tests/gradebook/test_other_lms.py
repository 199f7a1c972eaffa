"""Blackboard, Brightspace and Canvas both ways, and downloads that are not understood."""

import zipfile
from datetime import UTC, datetime

import pytest
from gradebook.term import HALF, RIGHT, table, zipped
from hypothesis import given, settings
from hypothesis import strategies as st

from grader import integrations
from grader.gradebook.times import written_time

RECEIPT = """Name: {name}
Assignment: PS_1
Date Submitted: Sunday, March 1, 2020 4:00:00 PM {zone}
Current Grade: {grade}

Submission Field:
There is no student submission text data for this assignment.

Comments:
{comment}
"""
GRADE_CENTER = (
    '"Last Name","First Name","Username","Student ID","Last Access","Availability",'
    '"Total [Total Pts: up to 130 Score] |11","HW 1 [Total Pts: 30 Score] |12"\n'
    '"Lee","Ann","a_lee","007","","Yes","","Needs Grading"\n'
    '"Wu","Bo","a_wu","","","Yes","",""\n'
    '"Oh","Cy","a_oh","9","","Yes","","3.00"\n'
)
GRADES = (
    "OrgDefinedId,Username,Last Name,First Name,Email,"
    "HW 1 Points Grade <Numeric MaxPoints:30 Weight:10>,End-of-Line Indicator\n"
    "#007,#alee,Lee,Ann,a@x,,#\n#008,#bwu,Wu-Li,Bo,b@x,,#\n#009,#coh,Oh,Cy,c@x,3,#\n"
)


def attempt(user, time, code, name="Ann Lee", zone="UTC", grade="Needs Grading", comment=None):
    stem = f"PS_1_{user}_attempt_2020-03-{time}"
    comment = comment or "There are no student comments for this assignment."
    receipt = RECEIPT.format(name=f"{name} ({user})", zone=zone, grade=grade, comment=comment)
    return {f"{stem}.txt": receipt, f"{stem}_sums.py": code}


def test_blackboard_both_ways(term):
    term.roster(GRADE_CENTER)
    files = attempt("a_lee", "01-10-00-00", HALF) | attempt("a_lee", "02-17-00-01", RIGHT)
    files |= attempt("a_wu", "01-16-00-00", RIGHT, "Bo Wu", comment="I was ill.")
    assert "Blackboard download: 2 students, 3 new attempts" in term.collect(files).stdout
    assert "nothing new" in term.collect(attempt("a_lee", "01-10-00-00", HALF, grade="4")).stdout
    assert term.exported("--partial") == {"007": "8", "9": "", "a_wu": "10"}
    with term.book() as book:
        assert b"I was ill." in book.files(term.grade("a_wu").attempt).contents["blackboard.txt"]
        assert list(book.files(term.grade("007").attempt).contents) == ["sums.py"]
    command = "export", "--partial", "--format", "blackboard"
    assert term.run(*command, "--worksheet", term.folder / "roster.csv").stdout.splitlines() == [
        "Last Name,First Name,Username,Student ID,HW 1 [Total Pts: 30 Score] |12",
        "Lee,Ann,a_lee,007,16",
        "Wu,Bo,a_wu,,20",
        "Oh,Cy,a_oh,9,3.00",
    ]
    assert term.run(*command).stdout.splitlines() == ["Username,hw1", "a_lee,8", "a_wu,10"]
    percent = term.file("p.csv", GRADE_CENTER.replace("30 Score] |12", "30 Percentage] |12"))
    assert "to Score" in term.refusal(*command, "--worksheet", percent)


@pytest.mark.parametrize("zone, total", [("UTC", "10"), ("EST", "9"), ("CST", "")])
def test_blackboards_receipt_names_the_zone(term, zone, total):
    term.collect(attempt("alee", "01-16-00-00", RIGHT, zone=zone))
    assert term.exported() == {"alee": total}


def test_blackboard_without_receipts_and_by_group(term):
    term.roster("id\nalee\nbwu\ncoh\n")
    term.run("teams", "hw1", term.file("t.csv", "id,team\nbwu,Group 1\ncoh,Group 1\n"))
    senders = {"alee": RIGHT, "Group 1": HALF}
    term.collect({f"PS1_{k}_attempt_2020-03-01-10-00-00_sums.py": it for k, it in senders.items()})
    assert term.exported() == {"alee": "10", "bwu": "4", "coh": "4"}


@pytest.mark.parametrize("joint", ["/", " - "])
def test_brightspace_both_ways(term, joint):
    term.roster(GRADES)
    files = {
        f"101-255 - Ann Lee - Mar 1, 2020 926 AM{joint}sums.py": HALF,
        f"101-255 - Ann Lee - Mar 2, 2020 1201 AM{joint}sums.py": RIGHT,
        f"102-255 - Bo Wu-Li - Mar 1, 2020 459 PM{joint}sums - final 2020.py": RIGHT,
        "index.html": "<html>",
    }
    assert "Brightspace download: 2 students, 3 new attempts" in term.collect(files).stdout
    assert "nothing new" in term.run("collect", "hw1", term.write("unzipped", files)).stdout
    assert term.exported() == {"007": "9", "008": "10", "009": ""}
    term.run("excuse", "hw1", "009")
    command = "export", "--format", "brightspace"
    done = term.run(*command, "--worksheet", term.folder / "roster.csv")
    assert done.stdout.splitlines() == [
        "OrgDefinedId,Username,HW 1 Points Grade <Numeric MaxPoints:30 Weight:10>,"
        "End-of-Line Indicator",
        "#007,#alee,18,#",
        "#008,#bwu,20,#",
        "#009,#coh,3,#",
    ]
    assert "Excused" in done.stderr
    lines = ["Username,hw1 Points Grade,End-of-Line Indicator", "alee,9,#", "bwu,10,#"]
    assert term.run(*command).stdout.splitlines() == lines


def test_brightspace_namesakes_are_not_guessed(term):
    term.roster(GRADES.replace("Wu-Li,Bo", "Lee,Ann"))
    term.collect({"101-255 - Ann Lee - Mar 1, 2020 926 AM/sums.py": RIGHT})
    assert set(term.exported("--missing-zero").values()) == {""}


@pytest.mark.parametrize(
    "names, cause",
    [
        (["101-255 - Ann Lee - 01-03-2020 926 AM/sums.py"], "cannot be read for sure"),
        (["101-255 - Ann Lee/sums.py", "102-255 - Bo Wu/sums.py"], "from Brightspace"),
        ([f"101-{it} - Al - Mar 1, 2020 926 AM/sums.py" for it in (1, 2)], "several assignments"),
        (
            [f"PS{it}_al_attempt_2020-03-01-10-00-00_sums.py" for it in (1, 2)],
            "several assignments",
        ),
        (["PS1_al_attempt_20200301_sums.py", "PS1_bo_attempt_20200301_sums.py"], "from Blackboard"),
        (["PS1_al_attempt_2020-13-01-10-00-00_sums.py"], "that is no time"),
        (
            ["submission_71/sums.py", "submission_72/sums.py", "submission_metadata.yml"],
            "Gradescope",
        ),
        (["al 2020-03-01 10-00 sums.py", "al 2020-03-01 11-30 sums.py"], "not understood"),
        (["mon/al_1_7_sums.py", "mon/bo_2_8_sums.py", "fri/al_1_9_sums.py"], "a whole download"),
    ],
)
def test_a_download_that_is_not_understood_makes_no_students(term, names, cause):
    download = zipped(term.folder / "download.zip", dict.fromkeys(names, RIGHT))
    assert cause in term.refusal("collect", "hw1", download)
    assert term.submitters() == []


def test_a_class_zip_with_names_in_gbk_is_refused_with_a_mend_that_works(term):
    path = zipped(term.folder / "class.zip", {"XXXX/sums.py": RIGHT, "bo/sums.py": HALF})
    path.write_bytes(path.read_bytes().replace(b"XXXX", "李明".encode("gbk")))
    assert "--metadata-encoding gbk" in term.refusal("collect", "hw1", path)
    zipfile.main(["--metadata-encoding", "gbk", "-e", str(path), str(term.folder / "class")])
    term.run("collect", "hw1", term.folder / "class")
    assert term.exported() == {"bo": "4", "李明": "10"}


def test_a_class_zip_from_a_mac_has_utf8_names_without_saying_so(term):
    path = zipped(term.folder / "class.zip", {"XXXXXX/sums.py": RIGHT, "bo/sums.py": HALF})
    path.write_bytes(path.read_bytes().replace(b"XXXXXX", "李明".encode()))
    term.run("collect", "hw1", path)
    assert term.submitters() == ["bo", "李明"]


def test_canvas_keeps_names_that_are_in_two_columns(term):
    text = "LastName,FirstName,ID,Section,hw1 (7)\n    Points Possible,,,,30\n"
    text += "Lee,Ann,41,A,\nStudent,Test,9,A,\n"
    term.roster(text)
    term.collect({"leeann_41_900_sums.py": RIGHT})
    term.autograde()
    done = term.run("export", "--format", "canvas", "--worksheet", term.folder / "roster.csv")
    ((*identity, grade),) = (it.values() for it in table(done.stdout))
    assert (identity, grade) == (["Lee", "Ann", "41", "", "", "A"], "20")
    assert table(term.run("export", "--format", "canvas").stdout)[0]["Student"] == "Ann Lee"


def test_canvass_eighth_copy_of_a_helper_is_found(term):
    helper = "utils-3f2b8c1e-5d4a-4b6f-9a7c-0e1d2c3b4a59.py"
    code = "from utils import double, square\n"
    term.collect({"al_1_7_sums-7.py": code, f"al_1_8_{helper}": RIGHT})
    assert term.records()["al_1"]["score"] == 10


FORMS = [
    "%A, %d %B %Y, %I:%M %p",
    "%A, %B %d, %Y, %H:%M",
    "%b %d, %Y %I%M %p",
    "%d %B, %Y %I_%M %p",
    "%Y-%m-%d %H:%M",
    "%Y年%m月%d日 %H:%M",
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1)), st.sampled_from(FORMS), st.booleans()
)
def test_a_written_time_is_read_back(time, form, padded):
    text = time.strftime(form) if padded else time.strftime(form).replace(" 0", " ")
    assert written_time(text, UTC) == time.replace(second=0, microsecond=0, tzinfo=UTC)


@pytest.mark.parametrize("text", ["01/03/2020 16:59", "30 February 2020, 9:00", "1 March 2020", ""])
def test_a_doubtful_time_is_not_read(text):
    assert written_time(text, UTC) is None


def test_the_formats_on_offer_are_those_that_the_services_have():
    services = {name: integrations.service(name) for name in integrations.SERVICES}
    assert {name for name, it in services.items() if it.grades} == {*integrations.TAKE_GRADES}
    assert {name for name, it in services.items() if it.feedback} == {*integrations.TAKE_FEEDBACK}


NAMESAKES = {
    "blackboard": "Last Name,First Name,Username,hw1 [Total Pts: 15 Score] |12\n"
    "Lee,Ann,alee1,\nLee,Ann,alee2,\n",
    "canvas": "LastName,FirstName,ID,SIS Login ID,Section,hw1 (7)\n"
    "Lee,Ann,41,alee1,A,\nLee,Ann,42,alee2,A,\n",
    "brightspace": "Last Name,First Name,Username,hw1 Points Grade\n"
    "Lee,Ann,#alee1,\nLee,Ann,#alee2,\n",
}


@pytest.mark.parametrize("form", NAMESAKES)
def test_a_grade_never_goes_into_a_namesakes_row(term, form):
    term.roster("id,name\nalee2,Ann Lee\n")
    term.hand_in("alee2")
    term.autograde()
    worksheet = term.file("grades.csv", NAMESAKES[form])
    _, row = term.run("export", "--format", form, "--worksheet", worksheet).stdout.splitlines()
    assert "alee2," in row and ",10" in row
