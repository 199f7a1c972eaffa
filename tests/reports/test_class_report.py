import csv
import re

import pytest
import stats_course
from reports.term import AS_TEXT, MARKUP, Page
from support import grade, write_files

from grader.reports.overview import Census, distribution, report_page
from grader.results import Cause, Outcome


def report(term):
    return Page(report_page(term.book, term.set, term.book.class_grades(term.set)))


def test_a_graded_class_is_reported(term, tmp_path):
    bodies = 3 * ["return np.median(xs)"] + ["return 42.0", "return 6.0 * 7", "return 1.5"]
    bodies += 2 * [stats_course.ANSWERS["mean"]] + ["return xs + nought", "return 2 * nought"]
    files = {f"s{n}/stats.py": stats_course.module(mean=body) for n, body in enumerate(bodies)}
    grade(*term.options, "autograde", "one", write_files(tmp_path / "class", files), "--jobs", 1)
    grade(*term.options, "report", "one", "--out", tmp_path / "new/report.html")
    text = Page((tmp_path / "new/report.html").read_text(encoding="utf-8")).text
    assert "10 students · mean 4.4 · median 4" in text
    assert "mean mean 0.4 / 2 20% Wrong: 6 s0 s1 s2 s3 s4 s5 Error: 2 s8 s9 Passed: 2 s6 s7" in text
    html = (tmp_path / "new/report.html").read_text(encoding="utf-8").partition("<h2>Scores")[0]
    cards = [Page(it).text for it in html.split('<section class="card lesson">')[1:]]
    by_students = {"".join(re.findall(r"\bs(\d)\b", card)): card for card in cards}
    assert "Median 3 students" in cards[0] and "That is the median." in by_students["012"]
    assert "gave 42.0" in by_students["34"] and len(cards) == 3
    assert by_students["89"].startswith(" NameError: name 'nought' is not defined 2 students")


def test_the_report_names_the_unfinished_and_agrees_with_the_export(term):
    term.enrol(ada="Ada L", bo="", cy="", di="", ed="")
    term.hand_in("ada", "A proof.")
    term.hand_in("bo", "A proof.")
    term.hand_in("cy", graded=False)
    term.hand_in("di", mean={})
    term.hand_in("stranger", mean={"mistake": "median"})
    term.mark("ada", [1])
    term.book.record_change(term.set, "di", "excusal", value=1)
    text = report(term).text
    for reason, student in {"not marked": "bo", "not graded": "cy", "no submission": "ed"}.items():
        assert re.search(rf"{reason} \(1\) In the export: [^.]*\. {student}\b", text)
    assert "excused (1) di" in text and "no figure here (1) stranger" in text
    assert "out of 6 2 students · mean 6" in text and "out of 10 1 student · mean 9" in text
    assert "from 90% 1 ada (Ada L): 9" in text and "Median" not in text
    rows = csv.DictReader(grade(*term.options, "export", "--format", "csv").stdout.splitlines())
    exported = {row["student_id"]: row["one"] for row in rows}
    census = Census(term.book.class_grades(term.set))
    assert list(census.names) == list(exported)
    assert census.totals == {id: float(it) for id, it in exported.items() if it[:1].isdigit()}


def test_one_trouble_is_one_group_across_exercises_and_the_commonest_comes_first(term):
    def crashed(size):
        said = f"Failed: A claim.\n  raised IndexError: index {size} is too big\n  at line {size}"
        return {"outcome": Outcome.ERROR, "feedback": said}

    slip, empty = {"mistake": "median"}, {"cause": Cause("input", (), "It fails on one value.")}
    for number in range(4):
        term.hand_in(f"c{number}", **{("mean", "spread")[number % 2]: crashed(number)})
    term.hand_in("m0", mean=slip, spread=slip)
    term.hand_in("m1", spread=slip)
    term.hand_in("m2", mean=slip | empty)
    term.hand_in("e0", mean=empty)
    term.hand_in("e1", spread=empty | {"fingerprint": "own"})
    term.hand_in("alone", mean={"fingerprint": "own"})
    lessons = Census(term.book.class_grades(term.set)).lessons()
    assert [(it.trouble.kind, list(it.students), it.exercises) for it in lessons] == [
        ("crash", ["c0", "c1", "c2", "c3"], ["mean", "spread"]),
        ("mistake", ["m0", "m1", "m2"], ["mean", "spread"]),
        ("cause", ["e0", "e1"], ["mean", "spread"]),
    ]
    assert "index 0 is too big 4 students" in report(term).text


def test_typed_points_say_nothing_of_the_items(term):
    for student in ("ada", "bo", "cy"):
        term.hand_in(student, "A proof.")
    term.hand_in("di")
    term.mark("ada", [1])
    term.mark("bo", points=4)
    text = report(term).text
    assert "Sums. 0% Not ticked: 1 ada Divides. 100% Ticked: 1 ada" in text
    assert "override (1) bo: 4 No answer found (1) di Not marked yet (1) cy" in text


def test_markup_stays_text(term):
    term.enrol(ada=MARKUP, bo="")
    for student in ("ada", "bo"):
        term.hand_in(student, mean={"feedback": MARKUP, "fingerprint": "same"})
    page = report(term)
    assert not {"script", "img"} & set(page.tags) and page.text.count(AS_TEXT) == 8


def test_bands_take_their_lower_edge_and_the_last_takes_full_marks():
    bands = distribution(dict(enumerate([0, 0.29, 0.3, 2.7, 3, 4])), 3).bands
    assert list(map(len, bands)) == [2, 1, 0, 0, 0, 0, 0, 0, 0, 3]


@pytest.mark.parametrize("command", ["mark", "feedback", "report", "similar"])
def test_an_empty_gradebook_is_explained(term, command):
    assert "grade collect one" in grade(*term.options, command, "one", code=1).stderr
