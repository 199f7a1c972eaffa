"""Ordinary events of a term. Each grade is right, or is held back until one command settles it."""

import subprocess
import sys
from dataclasses import replace
from itertools import permutations

import pytest
from gradebook.term import HALF, RIGHT, by_text, table

from grader.gradebook.autograde import Autograder
from grader.integrations.gradescope import results_record

PROOF = "## why\n\nBy induction."
STARTER = "def double(x):\n    raise NotImplementedError\n"


@pytest.mark.parametrize("entry", ["ada.py", "Ada_5_assignsubmission_file/sums.py"])
@pytest.mark.parametrize("policy", ["best", "last"])
def test_an_old_download_collected_again_undoes_nothing(term, entry, policy):
    term.edit("[late]", f'[late]\ncounts = "{policy}"')
    for code in (HALF, RIGHT, HALF):
        done = term.collect({entry: code})
    assert "nothing new" in done.stdout and "their newer work stands" in done.stdout
    assert list(term.exported().values()) == ["10"]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_canvas_downloads_may_come_in_any_order(term, order):
    for day in order:
        term.collect({f"al_1_{99 + day}_sums.py": [RIGHT, RIGHT + "#", HALF][day]})
    assert term.exported() == {"al_1": "4"}


@pytest.mark.parametrize("other", ["ada.pdf", "ADA.docx", "zz.txt"])
@pytest.mark.parametrize("roster_first", [True, False])
def test_the_entries_of_one_collection_are_one_attempt(term, other, roster_first):
    term.edit("2020-03", "2999-03")
    roster = "id,name,email\nada,Ada L,zz@example.org\n"
    roster_first and term.roster(roster)
    term.collect({"Ada L.py": RIGHT, other: "%PDF"})
    roster_first or term.roster(roster)
    attempts = term.grade("ada").attempts
    assert (term.grade("ada").autograded, len(attempts)) == (10, 1)
    with term.book() as book:
        assert set(book.files(attempts[0]).contents) == {"Ada L.py", other}


@pytest.mark.parametrize(
    "later",
    [
        {"halves.py": "def halve(x):\n    return x / 2\n"},
        {"data.csv": "1,2"},
        {"sums-1.py": STARTER},
        {"work.zip": "PK cut short"},
        {"sums.py": ""},
    ],
)
def test_a_hand_in_with_no_code_does_not_replace_code(term, later):
    term.collect({"al_1_7_sums.py": RIGHT})
    term.collect({f"al_1_8_{name}": text for name, text in later.items()})
    assert term.exported() == {"al_1": "10"}


@pytest.mark.parametrize("order", list(permutations(["sums.py", "hw1_written.md", "sums-1.py"])))
def test_code_and_proof_that_come_apart_are_graded_together(term, order):
    texts = {"sums.py": RIGHT, "hw1_written.md": PROOF, "sums-1.py": RIGHT + "#"}
    for number, name in enumerate(order):
        term.collect({f"al_1_{number}_{name}": texts[name]})
    assert term.exported() == {"al_1": ""}
    term.mark("al_1", 0, 1)
    assert term.exported() == {"al_1": "15"}


def test_a_late_proof_is_weighed_against_the_code_alone(term):
    term.collect({"al_1_7_sums.py": RIGHT})
    term.collect({"al_LATE_1_8_hw1_written.md": PROOF})
    term.autograde()
    term.mark("al_1", 0)
    assert term.exported() == {"al_1": "10.8"}
    term.mark("al_1", points=0.5)
    assert term.exported() == {"al_1": "10"}


@pytest.mark.parametrize(
    "before, after",
    [
        ("1,Ada,a@x\n2,Bo,b@x", "1,Al,c@x\n2,Ada,a@x\n3,Bo,b@x"),
        ("1,Ada,a@x\n2,Bo,b@x", "1,Bo,b@x"),
        ("1,Ada Li,\n2,Bo Li,", "1,Bo Li,\n2,Ada Li,"),
        ("1,,a@x\n2,,b@x", "1,,b@x\n2,,a@x"),
        ("1,Wei Li,a@x\n2,Wei Li,b@x", "1,Wei Li,b@x\n2,Wei Li,a@x"),
        ("1,Ada,", "1,Zoe,"),
    ],
)
def test_an_id_that_passes_to_someone_else_stops_the_load(term, before, after):
    term.roster(f"id,name,email\n{before}")
    term.run("override", "hw1", "1", 7, "--reason", "Oral exam.")
    listed = term.run("roster").stdout
    said = term.refusal("roster", term.file("new.csv", f"id,name,email\n{after}"))
    assert "The id `1` was" in said and "--same 1" in said
    assert term.run("roster").stdout == listed


def test_the_named_mends_of_a_roster_keep_each_override(term):
    term.roster("id,name,email\n1,Ada King,a@x\n2,Bo,b@x\n")
    term.run("override", "hw1", "1", 7, "--reason", "Oral exam.")
    term.roster("id,name,email\n1,Ada Lovelace,a@x\n2,Bo,bo@y\n")
    term.roster("id,name,email\n1,Augusta Byron,ab@x\n2,Bo,bo@y\n", "--same", 1)
    term.roster("name,email\nAl,c@x\nAugusta Byron,ab@x\nBo,bo@y\n")
    assert term.totals() == {"ab@x": "7", "bo@y": "", "c@x": ""}


@pytest.mark.parametrize(
    "item, points, old, new, total",
    [
        ("square", 6, "points = 6", "points = 4", "7"),
        ("square", 3, "points = 6", "points = 12", "7"),
        ("why", 5, "points = 3", "points = 2.5", "13"),
        ("", 15, "points = 3", "points = 2.5", "3"),
    ],
)
def test_an_override_waits_when_its_maximum_changes(term, item, points, old, new, total):
    term.hand_in("ada")
    option = ["--exercise", item] * bool(item)
    term.run("override", "hw1", "ada", points, *option, "--reason", "A typo.")
    term.edit(old, new)
    assert term.exported("--partial") == {"ada": ""}
    assert "has changed since staff set its points" in term.said()
    assert " ".join(["grade override hw1 STUDENT POINTS", *option]) in term.said()
    term.run("override", "hw1", "ada", 3, *option, "--reason", "Again.")
    assert term.exported() == {"ada": total}


def test_a_typed_mark_waits_when_the_rubric_is_lowered(term):
    term.hand_in("ada", proof="Proof.")
    term.autograde()
    term.mark("ada", points=5)
    term.edit("points = 3", "points = 2.5")
    assert term.totals() == {"ada": ""} and "`grade mark hw1`): ada" in term.said()
    term.mark("ada", points=4.5)
    assert term.totals() == {"ada": "14.5"}


@pytest.mark.parametrize("later", ["extension", "deadline"])
def test_a_late_flag_and_a_later_deadline_wait_for_the_time(term, later):
    term.collect({"al_LATE_1_7_sums.py": RIGHT, "bo_2_8_sums.py": RIGHT})
    assert term.exported() == {"al_1": "9", "bo_2": "10"}
    if later == "extension":
        term.run("extend", "hw1", "al_1", "--until", "2020-03-01T17:01")
    else:
        term.edit("17:00:00", "17:01:00")
    assert term.exported("--partial") == {"al_1": "", "bo_2": "10"}
    assert "grade handed-in hw1 STUDENT TIME" in term.said()
    term.run("handed-in", "hw1", "al_1", "2020-03-03T12:00")
    assert term.exported()["al_1"] == "8"


def test_worse_late_work_waits_too_as_an_extension_may_make_it_the_last_on_time(term):
    for name, code in (("al_1_7", RIGHT), ("al_LATE_1_8", HALF)):
        term.collect({f"{name}_sums.py": code})
    term.run("extend", "hw1", "al_1", "--days", 1)
    assert term.exported() == {"al_1": ""}
    term.edit("percent_per_day = 10", "percent_per_day = 0")
    assert term.exported() == {"al_1": "4"}


def test_a_flag_that_canvas_took_back_does_not_return_with_an_old_download(term):
    for flag in ("_LATE", "", "_LATE"):
        term.collect({f"al{flag}_1_7_sums.py": RIGHT})
    assert term.exported() == {"al_1": "10"}


def test_nobody_gets_a_zero_while_some_work_has_no_owner(term):
    term.roster("id\nada\nbo\n")
    term.collect({"nickname.py": RIGHT})
    assert term.exported("--missing-zero") == {"ada": "", "bo": ""}
    assert "the work that matches nobody" in term.said("--missing-zero")
    term.run("assign", "nickname", "ada")
    assert term.exported("--missing-zero") == {"ada": "10", "bo": "0"}


def test_an_entry_with_no_code_is_no_zero_while_its_code_may_be_unmatched(term):
    term.roster("id\nada\nbo\n")
    term.collect({"Countess.py": RIGHT, "ada/data.csv": "1,2", "bo.py": HALF})
    assert term.exported("--partial") == {"ada": "", "bo": "4"}
    term.run("assign", "Countess", "ada")
    assert term.exported() == {"ada": "10", "bo": "4"}


def test_the_real_judge_names_a_missing_library_and_gradescope_shows_it(term):
    term.hand_in("ada", RIGHT.replace("    return x * x", "    import synthetic_tool.core"))
    assert "imports `synthetic_tool`" in term.run("autograde", "hw1").stdout
    assert term.totals() == {"ada": ""}
    result = term.grade("ada").result
    assert "imports synthetic_tool" in results_record(result, result, "hidden")["output"]


def lacking(job, submissions, jobs):
    """The judge, on a machine where `synthetic_tool` may be missing."""
    submissions = list(submissions)
    for (key, result), (_, it) in zip(by_text(job, submissions, jobs), submissions, strict=True):
        needed = ("synthetic_tool",) * ("synthetic_tool" in it.sources["sums.py"])
        yield key, replace(result, missing_libraries=needed)


def test_a_missing_library_holds_back_only_a_grade_that_lost_points(term):
    for student, code in {"ada": HALF, "bo": RIGHT, "cy": HALF + "#", "di": HALF + "##"}.items():
        term.hand_in(student, f"import synthetic_tool\n{code}")
    with term.book() as book:
        Autograder(book, term.hw1).grade(engine=lacking)
    assert term.totals("--partial") == {"ada": "", "bo": "10", "cy": "", "di": ""}
    for said in (term.said(), " ".join(term.run("autograde", "hw1").stdout.split())):
        assert (
            "imports `synthetic_tool`" in said and "grade accept hw1 STUDENT...`): ada, cy" in said
        )
    assert "no grade that waits" in term.refusal("accept", "hw1", "ada", "bo")
    term.run("accept", "hw1", "ada")
    term.run("override", "hw1", "cy", 5, "--exercise", "square", "--reason", "Read by hand.")
    assert term.totals() == {"ada": "4", "bo": "10", "cy": "9", "di": ""}
    term.run("accept", "hw1", "ada", "--undo")
    assert term.totals()["ada"] == ""


def test_installing_the_library_regrades_just_those_who_needed_it(term, monkeypatch):
    term.hand_in("ada", f"import synthetic_tool\n{HALF}")
    term.hand_in("bo", HALF)
    with term.book() as book:
        Autograder(book, term.hw1).grade(engine=lacking)
    assert term.autograde() == 0
    monkeypatch.syspath_prepend(term.write("installed", {"synthetic_tool.py": "raise SystemExit"}))
    assert term.autograde() == 1
    assert term.totals() == {"ada": "4", "bo": "4"}


def test_a_bonus_adds_to_the_score_and_not_to_the_maximum(term):
    term.edit("points = 6", "points = 6\nbonus = true")
    term.collect({"Al_5_assignsubmission_file/sums.py": RIGHT})
    term.run("override", "hw1", "Al_5", 5, "--question", "why", "--reason", "Oral exam.")
    assert term.records()["Al_5"]["max_score"] == 4
    assert "hw1: 15/9" in term.run("history", "Al_5").stdout
    sheet = term.file("w.csv", "Identifier,Full name,Grade,Maximum Grade\nParticipant 5,Al,,9.00\n")
    done = term.run("export", "--format", "moodle", "--worksheet", sheet)
    assert table(done.stdout)[0]["Grade"] == "9.00" and "a bonus was cut off" in done.stderr
    term.run("override", "hw1", "Al_5", 14, "--reason", "Late.")
    assert term.totals() == {"Al_5": "14"}


WITHOUT_UNIX = """
import os, sys
for name in "fcntl grp pwd resource termios pyseccomp py_landlock".split():
    sys.modules[name] = None
for name in "fork getuid geteuid register_at_fork".split():
    delattr(os, name)
from grader.cli.main import main
for line in sys.stdin:
    main([*sys.argv[1:], *line.split()], standalone_mode=False)
"""


def test_roster_collect_and_export_need_nothing_that_only_unix_has(term):
    term.file("roster.csv", "id\nada\n")
    term.write("class", {"ada/sums.py": RIGHT})
    term.write("again", {"ada/hw1_written.md": PROOF})
    lines = "roster roster.csv\ncollect hw1 class\ncollect hw1 again\nexport --set hw1\n"
    command = [sys.executable, "-c", WITHOUT_UNIX, *term.options]
    done = subprocess.run(command, input=lines, cwd=term.folder, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "ada,,", done.stderr
