import pytest
import stats_course
from reports.term import AS_TEXT, MARKUP, Page
from support import grade, write_files

from grader.reports.overview import distribution, report_page


def test_a_graded_class_is_reported(term, tmp_path):
    bodies = 3 * ["return np.median(xs)"] + ["return 42.0", "return 6.0 * 7", "return 1.5"]
    bodies += 2 * [stats_course.ANSWERS["mean"]]
    files = {f"s{n}/stats.py": stats_course.module(mean=body) for n, body in enumerate(bodies)}
    grade(*term.options, "autograde", "one", write_files(tmp_path / "class", files), "--jobs", 1)
    grade(*term.options, "report", "one", "--out", tmp_path / "new/report.html")
    text = Page((tmp_path / "new/report.html").read_text(encoding="utf-8")).text
    assert "8 students · mean 4.5 · median 4" in text
    assert "mean 25% 6" in text and "spread 100%" in text
    assert "3 Median in mean That is the median." in text
    clusters = text.partition("no known cause")[2]
    assert "mean 2 students" in clusters and "gave 42.0" in clusters
    assert [n for n in range(8) if f"s{n}" in clusters] == [3, 4]


def test_unfinished_work_is_counted_apart(term):
    term.enrol(ada="", bo="", cy="", di="", ed="")
    term.hand_in("ada", "A proof.")
    term.hand_in("bo", "A proof.")
    term.hand_in("cy", graded=False)
    term.hand_in("di", mean={})
    term.book.save_mark(term.set, "ada", "why", [1])
    term.book.record_change(term.set, "di", "excusal", value=1)
    text = Page(report_page(term.book, term.set)).text
    for reason in ("not marked", "not graded", "excused", "no submission"):
        assert f"{reason} (1)" in text
    assert "out of 6 2 students · mean 6" in text and "out of 10 1 student · mean 9" in text


def test_markup_stays_text(term):
    term.enrol(ada=MARKUP, bo="")
    for student in ("ada", "bo"):
        term.hand_in(student, mean={"feedback": MARKUP, "fingerprint": "same"})
    page = Page(report_page(term.book, term.set))
    assert not {"script", "img"} & set(page.tags) and page.text.count(AS_TEXT) == 2


def test_bands_take_their_lower_edge_and_the_last_takes_full_marks():
    assert distribution([0, 0.29, 0.3, 2.7, 3], 3).bands == [2, 1, 0, 0, 0, 0, 0, 0, 0, 2]


@pytest.mark.parametrize("command", ["mark", "feedback", "report", "similar"])
def test_an_empty_gradebook_is_explained(term, command):
    assert "grade collect one" in grade(*term.options, command, "one", code=1).stderr
