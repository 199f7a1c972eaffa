"""New names, a new term and a new format lose nothing."""

import json
import sqlite3
from contextlib import closing

import pytest
from gradebook.term import DAY, DUE, FORMAT_1, HALF, RELEASED_TOTALS, RIGHT, as_released, table
from support import grade

from grader.gradebook import database


@pytest.fixture
def marked(term):
    term.hand_in("ada", RIGHT, "By induction.")
    term.hand_in("bo", HALF, "Clear.", DUE + DAY)
    term.hand_in("cy", HALF, "Not marked yet.")
    term.autograde()
    term.mark("ada", 0, 1)
    term.run("extend", "hw1", "bo", "--days", 1)
    term.run("override", "hw1", "bo", 1, "--question", "why", "--reason", "Copied.")
    term.run("override", "hw1", "bo", 5, "--exercise", "square", "--reason", "A typo.")
    assert term.totals() == {"ada": "15", "bo": "10", "cy": ""}
    return term


def column(term, name, *options):
    return {it["student_id"]: it[name] for it in table(term.run("export", *options).stdout)}


def rename_the_set(term):
    term.edit("hw1", "week1")
    for path in ("grader/suites/hw1", "exercises/hw1_written.md"):
        (term.root / path).rename(term.root / path.replace("hw1", "week1"))


def test_a_renamed_set_is_named_and_one_command_carries_it_over(marked):
    rename_the_set(marked)
    assert "grade rename hw1 week1" in marked.said()
    marked.collect({"ada/sums.py": HALF}, name="week1")
    assert set(column(marked, "week1", "--missing-zero", "--partial").values()) == {""}
    marked.run("discard", "week1", 4)
    assert marked.run("rename", "hw1", "week1").stdout == "`hw1` is now `week1`.\n"
    assert column(marked, "week1") == {"ada": "15", "bo": "10", "cy": ""}
    marked.run("autograde", "week1", "--force")
    assert column(marked, "week1") == {"ada": "15", "bo": "10", "cy": ""}
    assert "rename" not in marked.said()


def test_an_old_download_collected_under_the_new_name_undoes_nothing(term):
    term.edit("2020-03", "2999-03")
    for code in (HALF, RIGHT):
        term.collect({"ada.py": code})
    term.autograde()
    rename_the_set(term)
    term.collect({"ada.py": HALF}, name="week1")
    term.run("rename", "hw1", "week1")
    assert column(term, "week1") == {"ada": "10"}


def test_a_renamed_question_keeps_answers_marks_and_overrides(marked):
    marked.edit(
        "[sets.hw2]",
        "[sets.hw1.written.other]\nrubric = [{ points = 1, text = 'Any.' }]\n[sets.hw2]",
    )
    marked.autograde()
    for old, new in (("why", "the_proof"), ("the_proof", "reason")):
        marked.edit(f"written.{old}", f"written.{new}")
        assert "grade stubs" in marked.refusal("rename", f"hw1.{old}", new)
        marked.edit(old, new, "exercises/hw1_written.md")
        assert set(marked.exported("--partial").values()) == {""}
        assert f"grade rename hw1.{old} {new}" in marked.said()
        marked.run("rename", f"hw1.{old}", new)
        assert marked.totals() == {"ada": "15", "bo": "10", "cy": ""}
    assert marked.grade("cy").answers["reason"].text == "Not marked yet."
    answer = {
        "cell_type": "markdown",
        "metadata": {"nbgrader": {"grade_id": "why"}},
        "source": "Late.",
    }
    cells = [{"cell_type": "code", "metadata": {}, "source": RIGHT}, answer]
    marked.collect({"di.ipynb": json.dumps({"cells": cells, "nbformat": 4})})
    assert marked.grade("di").answers["reason"].text == "Late."


def test_work_that_defines_an_exercises_old_name_keeps_its_points(marked):
    for path in (
        "course.toml",
        "solutions/sums.py",
        "exercises/sums.py",
        *(f"grader/suites/hw1/{it}.py" for it in ("test_sums", "mistakes")),
    ):
        marked.edit("square", "squared", path)
    assert "grade rename hw1.square squared" in marked.said()
    marked.run("autograde", "hw1")
    assert set(marked.totals().values()) == {""}
    marked.run("rename", "hw1.square", "hw1.squared")
    assert marked.totals() == {"ada": "15", "bo": "10", "cy": ""}


def test_a_part_that_is_only_removed_or_only_added_needs_no_command(marked):
    marked.edit("[sets.hw1.written.why]\nrubric", "# rubric")
    assert marked.exported() == {"ada": "10", "bo": "9", "cy": "4"}
    marked.edit("# rubric", "[sets.hw1.written.other]\nrubric")
    marked.edit("## why\n\nProve it.", "## other\n\nSomething else.", "exercises/hw1_written.md")
    assert "grade rename hw1.why --removed" in marked.said()
    marked.run("rename", "hw1.why", "--removed")
    assert "rename" not in marked.said()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("hw2 week1", "still has `hw2`"),
        ("hw week1", "Did you mean `hw1`"),
        ("hw1 week", "Did you mean `week1`"),
        ("why reason", "SET.NAME"),
    ],
)
def test_a_slip_in_a_rename_is_refused(marked, arguments, cause):
    rename_the_set(marked)
    assert cause in marked.refusal("rename", *arguments.split())


def test_a_new_term_starts_empty_and_the_old_one_stays_whole(marked):
    marked.run("feedback", "hw1")
    assert "--course" in marked.run("new-term", "2020-spring").stdout
    marked.edit("2020-03", "2020-09")
    marked.edit("3", "4", "grader/suites/shared.py")
    marked.roster("id\nbo\ndi\n")
    marked.hand_in("di")
    assert marked.exported() == {"bo": "", "di": "10"}
    assert not (marked.state / "feedback").exists()
    old = table(grade("--course", marked.state / "terms/2020-spring", "export").stdout)
    assert [it["hw1"] for it in old] == ["15", "10", ""]
    assert "already" in marked.refusal("new-term", "2020-spring")
    assert "such as" in marked.refusal("new-term", "../elsewhere")


def test_a_gradebook_of_format_1_opens_whole_and_its_grades_stand(term):
    as_released(term.state)
    assert term.totals() == RELEASED_TOTALS
    assert (
        "graded before the checks changed; no grade given (run `grade autograde hw1`): ed"
        in term.said()
    )
    history = "".join(term.run("history", it).stdout for it in ("ada", "bo", "cy"))
    assert all(words in history for words in ("Good.", "Ill.", "A typo.", "from nickname"))
    assert term.autograde() == 1
    term.edit("points = 6", "points = 4")
    assert term.totals() == dict.fromkeys(RELEASED_TOTALS, "") | {"di": "EX"}
    assert term.exported()["cy"] == ""


def test_format_1_results_do_not_stand_for_other_points_or_hide_a_rename(term):
    as_released(term.state)
    term.edit("points = 4", "points = 5")
    term.edit("written.why", "written.reason")
    assert term.totals()["ada"] == ""
    assert "grade rename hw1.why reason" in term.said()
    term.edit("written.reason", "written.why")
    assert "checks changed" in term.said() and term.totals()["ada"] == ""


def test_an_upgrade_that_fails_halfway_changes_nothing(term, monkeypatch):
    path = as_released(term.state)
    monkeypatch.setattr(database, "FORMATS", (*database.FORMATS, "SELECT * FROM nowhere"))
    term.refusal("export")
    with closing(sqlite3.connect(path)) as db, closing(sqlite3.connect(":memory:")) as released:
        released.executescript(FORMAT_1.read_text())
        assert list(db.iterdump()) == list(released.iterdump())
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    monkeypatch.undo()
    assert term.totals() == RELEASED_TOTALS
