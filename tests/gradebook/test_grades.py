"""Deadlines, marks and staff's decisions, and the grade that follows from them."""

from datetime import timedelta

import pytest
from gradebook.term import DAY, DUE, HALF, RIGHT

from grader.errors import UserError
from grader.gradebook import MarkConflict
from grader.gradebook.marking import save_mark

SECOND = timedelta(seconds=1)


@pytest.mark.parametrize(
    "policy, after, total",
    [
        ("", 0.5 * SECOND, 10),
        ("", SECOND, 9),
        ("", DAY, 9),
        ("", DAY + SECOND, 8),
        ("", 30 * DAY, 0),
        ("grace_minutes = 5", 300 * SECOND, 10),
        ("grace_minutes = 5", 301 * SECOND, 9),
        ("cutoff_days = 2", 2 * DAY, 8),
        ("cutoff_days = 2", 2 * DAY + SECOND, 0),
    ],
)
def test_the_late_policy(term, policy, after, total):
    term.edit("[late]", f"[late]\n{policy}")
    term.hand_in("ada", time=DUE + after)
    assert term.grade("ada").total == total


def test_deadlines_and_extensions_are_in_the_courses_zone(term):
    term.hand_in("ada", time=DUE + DAY)
    term.edit('"UTC"', '"Asia/Shanghai"')
    assert term.grade("ada").lateness.days == 2
    term.run("extend", "hw1", "ada", "--until", "2020-03-02")
    assert term.grade("ada").lateness.days == 1
    term.run("extend", "hw1", "ada", "--until", "2020-03-03T01:00")
    assert term.grade("ada").total == 10
    term.run("extend", "hw1", "ada", "--days", 1)
    term.edit("03-01T17", "03-02T17")
    assert term.grade("ada").total == 10
    term.run("extend", "hw1", "ada", "--undo")
    assert term.grade("ada").total == 9


def test_the_last_on_time_attempt_counts_unless_a_late_one_is_better(term):
    term.hand_in("ada", RIGHT, time=DUE - DAY)
    term.hand_in("ada", HALF, time=DUE)
    assert term.grade("ada").total == 4
    term.hand_in("ada", RIGHT, time=DUE + DAY)
    assert term.grade("ada").total == 9
    term.hand_in("ada", HALF.replace("2 * x", "x"), time=DUE + DAY + SECOND)
    assert term.grade("ada").total == 9
    term.edit("[late]", '[late]\ncounts = "last"')
    assert term.grade("ada").total == 0
    term.edit("[late]", "[late]\ncutoff_days = 1")
    assert term.grade("ada").total == 9


@pytest.mark.parametrize(
    "facts, total, doubt",
    [
        ({"time": None}, 10, "no time is known"),
        ({"time": DUE, "trusted": False}, 10, "only the student's claim"),
        ({"time": DUE + DAY, "trusted": False}, 9, "only the student's claim"),
        ({"time": None, "flagged_late": True}, 9, "taken as 1 day late"),
    ],
)
def test_a_doubtful_time_is_told_and_can_be_settled(term, facts, total, doubt):
    term.hand_in("ada", **facts)
    assert term.grade("ada").total == total
    assert doubt in term.run("export").stderr
    term.run("handed-in", "hw1", "ada", "2020-03-04T12:00")
    assert term.grade("ada").total == 7
    assert term.run("export").stderr == ""


def test_work_collected_before_the_deadline_is_surely_on_time(term):
    term.edit("2020-03", "2999-03")
    term.hand_in("ada", time=DUE.replace(year=3000), trusted=False)
    term.hand_in("bo", time=None)
    assert term.grade("ada").lateness == term.grade("bo").lateness == (0, 0, "")


def test_a_late_flag_gives_way_to_a_later_deadline(term):
    term.hand_in("ada", time=None, flagged_late=True)
    term.edit("03-01", "03-08")
    assert term.grade("ada").total == 10
    assert "flagged late" in term.grade("ada").lateness.doubt


def test_one_hand_in_seen_twice_is_one_attempt_with_the_better_time(term):
    assert term.hand_in("ada", time=None).new
    assert not term.hand_in("ada", time=DUE + DAY).new
    assert not term.hand_in("ada", time=None).new
    assert term.grade("ada").total == 9
    assert not term.hand_in("ada", time=DUE + DAY).new
    assert term.hand_in("bo", time=DUE, trusted=False, reference="c1").new
    assert not term.hand_in("bo", time=DUE + 2 * DAY, reference="c1").new
    assert not term.hand_in("bo", time=DUE, trusted=False, reference="c1").new
    assert term.grade("bo").total == 8


def test_going_back_to_earlier_files_is_a_new_attempt_only_with_a_time(term):
    term.edit("due =", "# due =")
    news = [term.hand_in("ada", code, time=None).new for code in (HALF, RIGHT, HALF)]
    assert (news, term.grade("ada").total) == ([True, True, False], 10)
    for days, code in enumerate((HALF, RIGHT, HALF)):
        assert term.hand_in("bo", code, time=DUE + days * DAY).new
    assert term.grade("bo").total == 4


def test_a_mark_belongs_to_the_answer(term):
    term.hand_in("ada", HALF, "By induction.", DUE - 3 * DAY)
    assert term.grade("ada").missing == ("written answers not marked",)
    term.mark("ada", 0, 1, comment="Good.")
    term.hand_in("ada", RIGHT, "By\ninduction.", DUE - 2 * DAY)
    assert (term.grade("ada").total, term.grade("ada").missing) == (15, ())
    term.hand_in("ada", RIGHT, "Obvious.", DUE - DAY)
    answer = term.grade("ada").answers["why"]
    assert (answer.outdated, answer.points, answer.mark.comment) == (True, None, "Good.")
    term.mark("ada", points=0.5)
    assert term.grade("ada").total == 10.5
    term.hand_in("ada", RIGHT, None, DUE)
    assert (term.grade("ada").total, term.grade("ada").missing) == (10, ())


def test_a_late_answer_is_marked_only_if_it_could_win(term):
    term.hand_in("ada", RIGHT, "First.")
    term.mark("ada", 0)
    term.hand_in("ada", HALF, "Hopeless.", DUE + DAY)
    assert (term.grade("ada").total, term.grade("ada").missing) == (12, ())
    term.hand_in("ada", RIGHT, "Hopeful.", DUE + DAY)
    assert term.grade("ada").unmarked == ["why"]
    term.mark("ada", 1)
    assert (term.grade("ada").total, term.grade("ada").missing) == (12, ())


def test_two_markers_do_not_overwrite_each_other(term):
    term.hand_in("ada", proof="Proof.", time=DUE - DAY)
    seen = term.grade("ada").answers["why"].version
    saved = term.mark("ada", 0, seen=seen)
    with pytest.raises(MarkConflict):
        term.mark("ada", 1, seen=seen)
    saved = term.mark("ada", 1, seen=saved.version)
    term.hand_in("ada", proof="Another.")
    with pytest.raises(MarkConflict):
        term.mark("ada", 0, seen=saved.version)


@pytest.mark.parametrize("mark", [{"items": [2]}, {"points": 6}, {"points": float("nan")}])
def test_an_impossible_mark_is_refused(term, mark):
    term.hand_in("ada", proof="Proof.")
    with pytest.raises(UserError), term.book() as book:
        save_mark(book, term.hw1, "ada", "why", **mark)


def test_overrides_excusals_and_discards_are_kept_in_the_history(term):
    term.hand_in("ada", HALF, "Proof.", DUE + DAY)
    term.autograde()
    term.run("override", "hw1", "ada", 6, "--exercise", "square", "--reason", "A typo.")
    term.run("override", "hw1", "ada", 0, "--question", "why", "--reason", "Copied.")
    assert term.totals() == {"ada": "9"}
    term.run("override", "hw1", "ada", 12.5, "--reason", "Oral exam.")
    assert term.totals() == {"ada": "12.5"}
    term.run("excuse", "hw1", "ada")
    assert term.totals() == {"ada": "EX"}
    term.run("excuse", "hw1", "ada", "--undo")
    term.run("override", "hw1", "ada", "--undo")
    term.run("discard", "hw1", "1-9")
    assert term.totals() == {"ada": ""}
    term.run("discard", "hw1", 1, "--undo")
    history = term.run("history", "ADA").stdout
    assert "hw1: 9/15 (10 autograded + 0 written - 1 for 1 day late)" in history
    assert all(words in history for words in ("A typo.", "Oral exam.", "excusal undone", "counts"))


@pytest.mark.parametrize(
    "command, cause",
    [
        ("override hw1 ada 3", "needs its reason"),
        ("override hw1 ada 16 --reason x", "from 0 to 15"),
        ("override hw1 ada nan --reason x", "from 0 to 15"),
        ("override hw1 ada 1 --exercise sqare --reason x", "Did you mean `square`"),
        ("override hw1 ada --undo", "no such override"),
        ("excuse hw1 adda", "Did you mean `ada`"),
        ("extend hw1 ada --until 03/04/2020", "not a time"),
        ("extend hw1 ada --until 2020-02-01", "not after the deadline"),
        ("extend hw1 ada --days inf", "at most"),
        ("extend hw2 ada --days 1", "no deadline"),
        ("handed-in hw1 ada 2020-01-01 --attempt 7", "no such attempt"),
        ("discard hw1 7", "no attempt 7"),
    ],
)
def test_a_slip_is_refused_with_its_cause(term, command, cause):
    term.hand_in("ada")
    assert cause in term.refusal(*command.split())
