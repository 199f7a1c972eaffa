"""Class lists, and matching work to them."""

import csv
import io

import pytest
from gradebook.term import DAY, DUE, HALF
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from grader.errors import UserError
from grader.integrations.roster import read_roster

CLEAN = 'student_id,name,email\n007,李明,li@example.org\n8,"O\'Neil, Zoë",zoe@example.org\n'
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,hw1 (77),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,30.00,(read only)
"Doe, Jane",41,S1,jdoe,A,,
"Doe, Jane",42,S2,jdoe2,A,12.00,
"Student, Test",99,,0a1b,A,,
"""


def read(term, text):
    return read_roster(term.file("roster.csv", text))


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("; ", ", "),
        CLEAN.replace(",", "\t").replace("\t ", ", "),
        "Class list, spring\n,,\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "Student\n" + CLEAN,
        "sep=,\n" + CLEAN,
        CLEAN.replace("student_id,name,email", " Student ID , Full Name,E-mail"),
        CLEAN + CLEAN,
        CLEAN.replace("ë", "e\u0308"),
        CLEAN.replace("007", '="007"'),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(term, saved):
    assert read(term, saved) == read(term, CLEAN)
    assert [student[:2] for student in read(term, saved)] == [("007", "李明"), ("8", "O'Neil, Zoë")]


@pytest.mark.parametrize(
    "text, ids",
    [
        (CANVAS, ["S1", "S2"]),
        ("Student,ID,Section\nJane Doe,41,A\n", ["41"]),
        (
            "Identifier,Full name,Email address,Grade,Maximum Grade\nParticipant 5,Jo,j@x,,9\n",
            ["j@x"],
        ),
        ("First name,Last name,ID number,Email address\nJo,Li,0012,j@x\n", ["0012"]),
        (
            '"identifier","github_username","github_id","name"\n"s1","jo","1","Jo"\n"s2","","",""',
            ["s1", "s2"],
        ),
        (
            "username,first_name,last_name,email,section,github_id,role\n"
            "jo-li,Jo,Li,j@x,A,1,student\n,Al,Wu,a@x,A,,student\nprof,P,Q,p@x,,2,teacher\n",
            ["jo-li", "a@x"],
        ),
    ],
)
def test_each_sites_export(term, text, ids):
    assert [student.id for student in read(term, text)] == ids


@pytest.mark.parametrize(
    "content, cause",
    [
        ("", "no row near the top"),
        ("ada,Ada\nbo,Bo\n", "row of headings"),
        ("student_id\n", "no student"),
        (CLEAN.encode("gb18030"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"PK\3\4", "workbook"),
        ("id,name\n1,Ada\n1,Bo\n", "lines 2 and 3"),
        ("id,name\n,Ada\n", "line 2: `Ada` has no id"),
        ("id,name\n2.02E+11,Ada\n", "rounded"),
        ("id,name\n1001.0,Ada\n", "written it as `1001.0`"),
        ('id,name\n"1,001",Ada\n', "written it as `1,001`"),
        ("Student,ID,SIS User ID,Section\nAda,41.0,S1,A\n", "written it as `41.0`"),
        ("id,name,points\n1,Ada,3\nTotal,,3\n", "line 3: `Total` looks like a sum"),
        ("name,id\nDoe, Jane,1\n", "more cells than headings"),
        ('id,name\n1,"Ada\n2,Bo\n', "quotes"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_cause(term, content, cause):
    with pytest.raises(UserError, match=cause):
        read(term, content)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.text('ab09,;"李é=', min_size=1), min_size=1, unique=True), st.sampled_from(",;\t")
)
def test_ids_stay_text(term, ids, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("id", "name"), *((id, "N") for id in ids)])
    assert [student.id for student in read(term, text.getvalue())] == ids


def test_a_roster_loaded_afterwards_takes_over_work_marks_and_extensions(term):
    term.hand_in("ZOE", proof="Proof.", time=DUE + DAY)
    term.hand_in("李明", HALF)
    term.hand_in("nickname")
    term.mark("ZOE", 1)
    term.run("extend", "hw1", "ZOE", "--days", 1)
    term.autograde()
    assert "nickname" in term.roster(CLEAN + "9,Nick,\n").stdout.partition("Not on the roster")[2]
    assert term.totals() == {"007": "4", "8": "13", "9": ""}
    assert "nickname" in term.run("export").stderr

    term.run("assign", "nickname", "007")
    term.run("assign", "nickname", "Nick")
    term.roster(CLEAN + "9,Nick,\n")
    term.hand_in("nickname", HALF, time=DUE + DAY)
    term.autograde()
    assert term.totals() == {"007": "4", "8": "13", "9": "10"}


def test_namesakes_are_not_guessed(term):
    term.roster('id,name\n1,Jane Doe\n2,"Doe, Jane"\n3,Al Wu\n')
    assert term.hand_in("Jane Doe").student == "Jane Doe"
    assert term.hand_in("wual_9", clues={"name": "wual", "namesake": "yes"}).student == "wual_9"
    assert term.hand_in("bo_3", clues={"name": "bo", "canvas": "3"}).student == "bo_3"
    assert term.hand_in("doejane_2", clues={"name": "doejane", "canvas": "2"}).student == "2"
    term.roster(CANVAS.replace('"Doe, Jane",42', '"Wu, Al",42'))
    assert (
        term.hand_in("doejane_43", clues={"name": "doejane", "canvas": "43"}).student
        == "doejane_43"
    )


def test_a_new_list_keeps_the_work_of_those_who_left_or_changed_id(term):
    term.roster(CLEAN)
    term.hand_in("007")
    term.hand_in("8", HALF)
    term.run("excuse", "hw2", "8")
    term.autograde()
    done = term.roster("username,email,name\nzo,zoe@example.org,\nother,o@example.org,李明\n")
    assert "007" in done.stdout.partition("No longer enrolled")[2]
    assert term.totals() == {"other": "", "zo": "4"}
    assert "hw2: excused" in term.run("history", "zo").stdout
    term.roster("id\n007\n", "--add")
    assert term.totals() == {"007": "10", "other": "", "zo": "4"}
