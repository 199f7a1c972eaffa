import re
import shutil
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reports.term import AS_TEXT, MARKUP, Page, Term
from support import grade

from grader.course import load_course
from grader.errors import UserError
from grader.gradebook.people import assign
from grader.reports.feedback import feedback_page, file_names, write_feedback
from grader.results import Outcome


def text_of(term, student):
    return Page(feedback_page(term.course, term.grade(student))).text


def test_the_total_is_explained(term):
    failure = {"feedback": "That is the `median`.", "output": "my print"}
    term.hand_in("ada", "My proof.", days_late=2, mean=failure, spread={})
    term.mark("ada", [1], comment="Say why.")
    term.book.record_change(term.set, "ada", "override", "spread", 0.5, "a reason")
    text = text_of(term, "ada")
    for expected in (
        "Total 5.2 / 10",
        "Exercises 3.5 / 6 Written answers 3 / 4 Late by 2 days: 20% off 6.5 −1.3",
        "Staff set this score to 0.5, in place of 0.",
        "That is the median .",
        "my print",
        "✓ It holds.",
        "✗ Sums. 0 / 1 ✓ Divides. 3 / 3 Say why.",
        "My proof.",
    ):
        assert expected in text
    assert "not your final grade" not in text

    term.book.record_change(term.set, "ada", "override", "", 9, "a reason")
    text = text_of(term, "ada")
    assert "Total 9 / 10" in text and "Total set by staff" in text and "Late by" not in text


def test_unfinished_work_says_so(term):
    term.enrol(ada="", bo="", cy="", di="")
    term.hand_in("ada", "A proof.", graded=False)
    term.hand_in("bo", "A proof.")
    term.book.record_change(term.set, "di", "excusal", value=1)
    assert "has not been graded yet" in text_of(term, "ada")
    assert "0 / " not in text_of(term, "ada")
    assert "Points so far 6 / 10" in text_of(term, "bo")
    assert "Not marked yet – / 4" in text_of(term, "bo")
    assert "No submission was received" in text_of(term, "cy")
    assert "excused" in text_of(term, "di")


def test_a_mark_for_an_older_answer_is_not_shown(term):
    term.hand_in("ada", "First.", days_late=-1)
    term.mark("ada", [0], comment="About the first.")
    term.hand_in("ada", "Second.")
    text = text_of(term, "ada")
    assert "Attempt 2 of 2" in text and "Not marked yet" in text and "About the first" not in text


def test_a_page_holds_nothing_of_staff_or_of_others(term, tmp_path):
    term.hand_in("ada", "Hers.", remarks={"attention": ("for staff eyes",), "notes": ("a note",)})
    term.hand_in("../bobby", "His own proof.")
    term.mark("ada", [0], marker="the marker")
    term.book.record_change(term.set, "ada", "override", "mean", 0, "copied from bobby")
    done = grade(*term.options, "feedback", "one", "--out", tmp_path / "out", "--no-causes")
    assert "2 pages" in done.stdout and "1 page: written answers not marked" in done.stderr
    assert len(list((tmp_path / "out").iterdir())) == 2
    html = (tmp_path / "out/ada.html").read_text(encoding="utf-8")
    assert "a note" in html and "default-src &#39;none&#39;" in html and len(html) < 20_000
    for secret in (
        "staff eyes",
        "bobby",
        "His own",
        "model proof",
        "the marker",
        "np.sum",
        "http:",
    ):
        assert secret not in html


def test_markup_stays_text(term):
    term.enrol(ada=MARKUP)
    term.hand_in(
        "ada", MARKUP, remarks={"notes": (MARKUP,)}, mean={"feedback": MARKUP, "output": MARKUP}
    )
    term.mark("ada", comment=MARKUP)
    html = feedback_page(term.course, term.grade("ada"))
    assert not {"script", "img"} & set(Page(html).tags) and "\x1b" not in html
    assert Page(html).text.count(AS_TEXT) == 8


def test_a_page_starts_with_the_total_and_what_to_fix_and_says_an_error_once(term):
    said = "Failed: A claim.\n  raised NameError: name 'np' is not defined\n  at stats.py, line 3"
    crashed = {"outcome": Outcome.ERROR, "feedback": said}
    term.hand_in("ada", "A proof.", mean=crashed, spread=crashed, centre=crashed)
    term.mark("ada", [0])
    top, rest = text_of(term, "ada").split("How the total adds up")
    assert top.endswith(
        "Total 1 / 10 What to fix NameError: name 'np' is not defined (at stats.py, line 3) "
        "6 points, in mean , centre , spread Missing: Divides. 3 points, in why "
    )
    assert rest.count("NameError") == 1 and rest.count("The same as in mean") == 2


def test_no_figure_contradicts_its_words(term):
    term.hand_in("ada", days_late=1, mean={}, spread={}, centre={})
    assert "Late by 1 day, which cost no points" in text_of(term, "ada")
    assert "−0" not in text_of(term, "ada")
    term.hand_in("bo", "A proof.", mean={"feedback": "Off."})
    term.book.record_change(term.set, "bo", "override", "mean", 2)
    term.mark("bo", points=4)
    text = text_of(term, "bo")
    assert "mean Set by staff 2 / 2" in text and "Wrong" not in text and "What to fix" not in text
    assert "The marker gave 4 points for the answer as a whole." in text
    term.hand_in("cy", "A proof.", graded=False)
    assert "graded yet.</p>\n" in feedback_page(term.course, term.grade("cy")).replace(
        "><p", ">\n<p"
    )


def test_a_page_says_why_an_attempt_counts(term):
    term.hand_in("ada", days_late=-1, code="# first\n", mean={})
    term.hand_in("ada", code="# second\n", mean={})
    assert "2 of 2 counts, because it is the newest, and it was on time." in text_of(term, "ada")
    term.hand_in("ada", days_late=5)
    text = text_of(term, "ada")
    assert "2 of 3 counts, because it earns the most after any late penalty." in text
    assert "Attempt 3, 5 days late, earns 3." in text


def test_deductions_are_explained(own_term):
    items = '{ points = -1, text = "A slip." }, { points = -2, text = "A gap." }'
    own_term.edit_rubric(f"{{ start = 4, rubric = [{items}] }}")
    term = Term(load_course(own_term.course.root), own_term.state)
    with term.book:
        term.hand_in("ada", "A proof.")
        term.mark("ada", [0])
        text = text_of(term, "ada")
    assert "why 3 / 4 Before any deduction 4 ✗ A slip. −1" in text and "A gap" not in text
    assert "Deducted: A slip. 1 point, in why" in text


def test_the_folder_holds_just_the_current_pages_and_is_private(term, tmp_path):
    def written():
        write_feedback(term.book, term.set, out)
        return sorted(path.name for path in out.iterdir())

    out = tmp_path / "out"
    term.hand_in("Ada L")
    attempt = term.hand_in("bo")
    assert len(written()) == 2
    shutil.copy(out / "bo.html", out / "bo, as sent.html")
    (out / "index.html").write_text("<!doctype html>Mine")
    term.enrol(ada="", bo="")
    assign(term.book, "Ada L", "ada")
    term.book.record_change(term.set, "bo", "discard", str(attempt.id), 1)
    assert written() == ["ada.html", "bo, as sent.html", "bo.html", "index.html"]
    text = Page((out / "bo.html").read_text(encoding="utf-8")).text
    assert "No submission" in text and re.search(r"Written \d{4}-\d\d-\d\d", text)
    assert [it.stat().st_mode & 0o777 for it in (out, out / "ada.html")] == [0o700, 0o600]

    term.enrol(ada="", index="")
    with pytest.raises(UserError, match="index.html is not a page of feedback"):
        written()
    assert (out / "index.html").read_text().endswith("Mine")
    term.enrol(ada="")
    assert written() == ["ada.html", "bo, as sent.html", "index.html"]


def test_ordinary_ids_name_their_files():
    ids = ["007", "Ada.Lovelace", "ada@example.org", "李雷"]
    assert file_names(ids) == {id: f"{id}.html" for id in ids}


AWKWARD = ["a", "A", "..", ".", "/", "\\", "NUL", "con", "-", "é", "e\u0301", "ß", "ss", "𠀀" * 70]


@settings(derandomize=True, max_examples=150)
@given(
    st.sets(
        st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), max_size=3).map("".join)
    )
)
def test_file_names_are_safe_and_distinct_on_any_file_system(ids):
    names = file_names(list(ids)).values()
    assert len({unicodedata.normalize("NFD", name).casefold() for name in names}) == len(ids)
    for name in names:
        assert not set('/\\:*?"<>|\0') & set(name) and name[0] not in ".-"
        assert len(name.encode()) <= 255 and name.split(".")[0].lower() not in ("nul", "con")
