"""Moodle's worksheet: its times, statuses, groups and languages."""

from itertools import permutations

import pytest
from gradebook.term import HALF, RIGHT, table

HEAD = (
    "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade),Feedback comments\n"
)
SUBMITTED = "Submitted for grading"
EARLY, LATE = "Friday, 28 February 2020, 9:00 AM", "Wednesday, 4 March 2020, 9:00 AM"
ROSTER = "id,name,email\nann,Ann,ann@x\nbo,Bo,bo@x\ncy,Cy,cy@x\ndi,Di,di@x\n"
NUMBERS = {"Ann": 5, "Bo": 6, "Cy": 7, "Di": 8}


def row(name, time=EARLY, status=SUBMITTED, group=""):
    who = f"Participant {NUMBERS[name]},{name},{name.lower()}@x"
    return f'{who},"{status}",{group},,15.00,Yes,"{time}",-,\n'


def collect(term, folders, *rows, head=HEAD):
    files = {f"{name}_assignsubmission_file/sums.py": code for name, code in folders.items()}
    return term.collect(files, "--worksheet", term.file("w.csv", head + "".join(rows)))


def filled(term, *options):
    term.autograde()
    done = term.run("export", "--format", "moodle", "--worksheet", term.folder / "w.csv", *options)
    return [list(it.values()) for it in table(done.stdout)], " ".join(done.stderr.split())


def test_a_later_download_with_the_earlier_worksheet_is_held_until_collected_properly(term):
    collect(term, {"Ann_5": HALF, "Bo_6": HALF}, row("Ann"), row("Bo"))
    done = collect(term, {"Ann_5": RIGHT, "Bo_6": HALF}, row("Ann"), row("Bo"))
    assert "from different downloads" in done.stdout
    assert term.exported("--partial") == {"Ann_5": "", "Bo_6": "4"}
    collect(term, {"Ann_5": RIGHT, "Bo_6": HALF}, row("Ann", LATE), row("Bo"))
    assert term.exported() == {"Ann_5": "7", "Bo_6": "4"}


@pytest.mark.parametrize("pairs", list(permutations([(0, 0), (1, 1), (1, 0), (0, 1)], 2)))
def test_no_mix_of_two_downloads_and_two_worksheets_gives_late_work_full_marks(term, pairs):
    for download, worksheet in pairs:
        collect(term, {"Ann_5": [HALF, RIGHT][download]}, row("Ann", [EARLY, LATE][worksheet]))
    # Each download with the other's worksheet is a term that could have happened.
    swapped = set(pairs) == {(1, 0), (0, 1)}
    assert term.exported()["Ann_5"] in (["10"] if swapped else ["7", ""])


def test_work_that_the_worksheet_does_not_know_of_waits_for_its_time(term):
    collect(term, {"Ann_5": RIGHT, "Bo_6": RIGHT}, row("Ann"), row("Bo", "-", "No submission"))
    assert term.exported() == {"Ann_5": "10", "Bo_6": ""}
    term.run("handed-in", "hw1", "Bo_6", "2020-03-02")
    assert term.exported() == {"Ann_5": "10", "Bo_6": "8"}


def test_the_exports_worksheet_may_show_newer_work_or_an_extension(term):
    collect(term, {"Ann_5": HALF, "Bo_6": RIGHT}, row("Ann"), row("Bo", LATE))
    extended = f"{SUBMITTED} - Extension granted until: Thursday, 5 March 2020, 5:00 PM"
    term.file("w.csv", HEAD + row("Ann", LATE) + row("Bo", LATE, extended))
    rows, said = filled(term)
    assert [it[5] for it in rows] == ["", "10.00"] and "Moodle has newer work" in said


@pytest.mark.parametrize(
    "status, total",
    [
        (f"{SUBMITTED} - Extension granted until: Thursday, 5 March 2020, 5:00 PM", "10"),
        (
            f"{SUBMITTED} - 16 hours late - Extension granted until: Tuesday, 3 March 2020, 17:00",
            "9",
        ),
        (f"{SUBMITTED} - 2 days 16 hours late - Graded", "7"),
        ("Zur Bewertung abgegeben - Verlängerung bis: Donnerstag, 5. März 2020, 17:00", "10"),
        ("已提交 - 延期至：2020年03月5日 星期四 下午5:00", "10"),
    ],
)
def test_an_extension_in_the_status_holds(term, status, total):
    collect(term, {"Ann_5": RIGHT}, row("Ann", LATE, status))
    collect(term, {"Ann_5": RIGHT}, row("Ann", LATE))
    assert term.exported() == {"Ann_5": total}


def test_staff_can_undo_moodles_extension_for_good(term):
    status = f"{SUBMITTED} - Extension granted until: Thursday, 5 March 2020, 5:00 PM"
    collect(term, {"Ann_5": RIGHT}, row("Ann", LATE, status))
    term.run("extend", "hw1", "Ann_5", "--undo")
    collect(term, {"Ann_5": RIGHT}, row("Ann", LATE, status))
    assert term.exported() == {"Ann_5": "7"}
    assert "granted in Moodle" in term.run("history", "Ann_5").stdout


@pytest.mark.parametrize(
    "status", ["Draft (not submitted)", "Entwurf (nicht abgegeben) - Bewertet"]
)
def test_staff_are_told_of_a_draft(term, status):
    done = collect(term, {"Ann_5": RIGHT, "Bo_6": RIGHT}, row("Ann", status=status), row("Bo"))
    assert term.exported() == {"Ann_5": "10", "Bo_6": "10"}
    for said in (" ".join(done.stdout.split()), term.said()):
        assert said.endswith("not submitted; it is graded all the same: Ann_5")


@pytest.mark.parametrize(
    "head, word, time, grade",
    [
        (
            "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Bewertung kann "
            "geändert werden,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback",
            "Teilnehmer/in",
            "Montag, 2. März 2020, 16:59",
            "Bewertung",
        ),
        (
            "Identifiant,Nom complet,Adresse de courriel,Statut,Note,Note maximale,La note peut "
            "être modifiée,Dernière modification (travail remis),Dernière modification (note),Avis",
            "Participant",
            "lundi 2 mars 2020, 16:59",
            "Note",
        ),
        (
            "标识符,全名,电邮,状态,成绩,最高分,可更改,最后修改,评分修改,评语",
            "参与者",
            "2020年03月2日 星期一 16:59",
            "成绩",
        ),
    ],
)
def test_a_worksheet_in_another_language_is_read_by_its_columns_places(
    term, head, word, time, grade
):
    lines = [
        f'{word}5,Jörg Öz,j@x,Abgegeben,,"100,00",Ja,"{time}",-,',
        f'{word}6,Bo,b@x,Keine,"100,00","100,00",Ja,-,-,- gut',
    ]
    assert (
        "Jörg Öz"
        in term.run("roster", term.file("w.csv", "\n".join([head, *lines]))).stdout
        + term.run("roster").stdout
    )
    collect(term, {"Jörg Öz_5": RIGHT}, *(f"\n{it}" for it in lines), head=head)
    for options in ((), ("--column", grade)):
        rows, _ = filled(term, *options)
        assert [(it[4], it[9]) for it in rows] == [("60,00", ""), ("100,00", "- gut")]


GROUPS = [
    row("Ann", group="Team A"),
    row("Bo", group="Team A"),
    row("Cy", LATE, group="Default group"),
    row("Di", LATE, group="Default group"),
]


@pytest.mark.parametrize("roster", ["before", "after", "never"])
def test_every_member_of_a_group_gets_its_grade(term, roster):
    roster == "before" and term.roster(ROSTER)
    # The group's number is also Ann's.
    done = collect(term, {"Team A_5": HALF, "Default group": RIGHT}, *GROUPS)
    assert "4 students" in done.stdout and "Not on the roster" not in done.stdout
    roster == "after" and term.roster(ROSTER)
    assert list(term.exported().values()) == ["4", "4", "7", "7"]
    assert [it[5] for it in filled(term)[0]] == ["4.00", "4.00", "7.00", "7.00"]


@pytest.mark.parametrize("late_first", [True, False])
def test_a_member_added_late_gets_the_grade_whichever_worksheet_comes_last(term, late_first):
    term.roster(ROSTER)
    before = [*GROUPS[:2], row("Cy", "-", "No submission", "Default group")]
    after = [*GROUPS[:2], row("Cy", group="Team A")]
    for rows in (after, before) if late_first else (before, after):
        collect(term, {"Team A_31": RIGHT}, *rows)
    assert term.exported("--missing-zero") == {"ann": "10", "bo": "10", "cy": "10", "di": "0"}


def test_a_member_in_two_groups_waits_for_staffs_list(term):
    term.roster(ROSTER)
    folders = {"Team A_31": RIGHT, "Team B_32": HALF}
    for group in ("Team A", "Team B"):
        collect(term, folders, GROUPS[0], row("Bo", group=group), row("Cy", group="Team B"))
    assert term.exported("--missing-zero") == {"ann": "10", "bo": "", "cy": "4", "di": "0"}
    assert "grade teams hw1 FILE" in term.said()
    term.run("teams", "hw1", term.folder / "w.csv")
    collect(term, folders, *GROUPS[:2])
    assert term.exported()["bo"] == "4"


def test_groups_make_no_teams_where_each_hands_in_alone(term):
    collect(term, {"Ann_5": RIGHT, "Bo_6": HALF}, *GROUPS[:2])
    assert term.exported() == {"Ann_5": "10", "Bo_6": "4"}


def test_another_assignments_worksheet_is_not_filled_in(term):
    collect(term, {"Ann_5": RIGHT}, row("Ann"))
    other = term.file("other.csv", HEAD + row("Ann").replace("Participant 5", "Participant 95"))
    assert "same assignment" in term.refusal("export", "--format", "moodle", "--worksheet", other)


def test_the_maximum_is_the_assignments_and_not_a_rows(term):
    rows = row("Ann").replace("15.00", ""), row("Bo").replace("15.00", "30.00")
    collect(term, {"Ann_5": RIGHT, "Bo_6": HALF}, *rows)
    assert [it[5] for it in filled(term)[0]] == ["20.00", "8.00"]
    unlike = term.file("w.csv", HEAD + row("Ann") + rows[1])
    assert "several maximum" in term.refusal("export", "--format", "moodle", "--worksheet", unlike)


def test_a_student_who_fits_two_participants_gets_neithers_row(term):
    term.roster("id,name\ns1,Wei Li\n")
    term.hand_in("s1")
    term.autograde()
    text = "Identifier,Full name,Grade,Maximum Grade\n"
    text += "Participant 5,Li Wei,,15.00\nParticipant 6,Wei Li,,15.00\n"
    done = term.run("export", "--format", "moodle", "--worksheet", term.file("w.csv", text))
    assert "10.00" not in done.stdout and "left out:\n  s1" in done.stderr
