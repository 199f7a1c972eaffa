"""One hand-in, marked once, grades every member of a team."""

import pytest
from gradebook.term import DAY, DUE, HALF, RIGHT, table

from grader.gradebook.watcher import Watcher

CANVAS = "Student,ID,SIS Login ID,Section,hw1 (7)\n"
CANVAS += "Ann Lee,101,ann,A,\nBo Wu,102,bo,A,\nCy Oh,103,cy,A,\n"


def teams(term, text="student_id,team\nann,Team 1\nbo,team 1\ncy,\n"):
    return term.run("teams", "hw1", term.file("teams.csv", text))


@pytest.fixture
def paired(term):
    term.roster(CANVAS)
    assert "Team 1  ann, bo" in teams(term).stdout
    return term


@pytest.mark.parametrize(
    "listed",
    [
        "student_id,team\nann,team1\nbo,team1\n",
        "name,canvas_user_id,user_id,login_id,sections,group_name\n"
        "A,101,,ann,A,Team 1\nB,102,,bo,A,Team 1\n",
    ],
)
def test_a_canvas_group_gives_nobody_a_zero_and_then_everyone_the_grade(term, listed):
    term.roster(CANVAS)
    assert "grade teams hw1 FILE" in term.collect({"team1_101_5001_sums.py": RIGHT}).stdout
    assert term.exported("--missing-zero") == {"ann": "10", "bo": "", "cy": ""}
    teams(term, listed)
    assert term.exported("--missing-zero") == {"ann": "10", "bo": "10", "cy": "0"}
    done = term.run("export", "--format", "canvas", "--worksheet", term.file("c.csv", CANVAS))
    assert [it["hw1 (7)"] for it in table(done.stdout)] == ["10", "10", ""]


def test_a_groups_work_stays_with_it_when_the_member_who_bore_it_moves(paired):
    paired.collect({"team1_101_5001_sums.py": RIGHT, "team2_103_5002_sums.py": HALF})
    teams(paired, "id,team\nann,Team 2\nbo,Team 1\ncy,Team 2\n")
    assert paired.exported() == {"ann": "4", "bo": "10", "cy": "4"}


@pytest.mark.parametrize("sender", ["ann", "bo", "Team 1", "team-1"])
def test_a_team_is_marked_once_and_decisions_may_differ_by_member(paired, sender):
    paired.hand_in(sender, HALF, "Proof.")
    paired.autograde()
    paired.mark("bo", 0, 1)
    assert paired.totals() == {"ann": "9", "bo": "9", "cy": ""}
    assert "Not on the roster" not in paired.said()
    paired.run("override", "hw1", "ann", 6, "--exercise", "square", "--reason", "Oral exam.")
    teams(paired, "id,team\nann,Team 1\nbo,Team 1\ncy,Team 1\n")
    paired.run("excuse", "hw1", "bo")
    assert paired.totals() == {"ann": "15", "bo": "EX", "cy": "9"}
    with paired.book() as book:
        assert book.authors(paired.hw1) == ["cy"]
        assert book.submitters(book.course.sets["hw2"]) == []


def test_a_team_has_one_deadline_and_one_history(paired):
    paired.hand_in("ann", HALF, time=DUE - DAY)
    newest = paired.hand_in("bo", RIGHT, time=DUE + 2 * DAY).attempt.id
    assert paired.exported() == {"ann": "8", "bo": "8", "cy": ""}
    paired.run("extend", "hw1", "ann", "--days", 1)
    assert paired.exported()["bo"] == "9"
    paired.run("discard", "hw1", newest)
    assert paired.exported() == {"ann": "4", "bo": "4", "cy": ""}
    assert set(paired.records(paired.write("class", {"ann/sums.py": HALF}))) == {"ann", "bo"}


def test_teammates_different_code_with_no_times_waits_for_staff(paired):
    paired.collect({"ann/sums.py": RIGHT, "bo/sums.py": RIGHT, "bo/data.csv": "1,2"})
    assert paired.exported() == {"ann": "10", "bo": "10", "cy": ""}
    paired.collect({"ann/sums.py": HALF, "bo/sums.py": RIGHT + "x = 1\n"})
    assert paired.exported() == {"ann": "", "bo": "", "cy": ""}
    assert "grade discard hw1 ATTEMPT" in paired.said()
    paired.run("discard", "hw1", 3)
    assert paired.exported() == {"ann": "10", "bo": "10", "cy": ""}


def test_a_watcher_hears_of_every_member(paired):
    paired.hand_in("cy")
    with paired.book() as book:
        watcher = Watcher(book)
        watcher.changed()
        paired.hand_in("ann")
        assert watcher.changed() == {"ann", "bo"}


@pytest.mark.parametrize(
    "text, cause",
    [
        ("id,name\nann,Ann\n", "heading `team`"),
        ("id,team\nannn,A\n", "Did you mean `ann`"),
        ("id,team\nann,A\nann,B\n", "two teams"),
    ],
)
def test_a_doubtful_list_of_teams_changes_nothing(paired, text, cause):
    assert cause in paired.refusal("teams", "hw1", paired.file("teams.csv", text))
    assert "ann, bo" in paired.run("teams", "hw1").stdout


def test_a_rosters_team_column_is_pointed_out_and_applied_to_no_set(term):
    assert "grade teams SET FILE" in term.roster("id,team\nann,A\nbo,A\n").stdout
    term.hand_in("ann")
    assert term.exported() == {"ann": "10", "bo": ""}
