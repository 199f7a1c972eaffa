import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st
from reports.term import AS_TEXT, MARKUP, Page
from support import grade

from grader.reports.feedback import feedback_page, file_names


def text_of(term, student):
    return Page(feedback_page(term.course, term.grade(student))).text


def test_the_total_is_explained(term):
    failure = {"feedback": "That is the `median`.", "output": "my print"}
    term.hand_in("ada", "My proof.", days_late=2, mean=failure, spread={})
    term.book.save_mark(term.set, "ada", "why", [1], comment="Say why.")
    term.book.record_change(term.set, "ada", "override", "spread", 0.5, "a reason")
    text = text_of(term, "ada")
    for expected in (
        "Total 5.2 / 10",
        "Exercises 3.5 / 6 Written answers 3 / 4 Late by 2 days: 20% off −1.3",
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
    term.book.save_mark(term.set, "ada", "why", [0], comment="About the first.")
    term.hand_in("ada", "Second.")
    text = text_of(term, "ada")
    assert "Attempt 2 of 2" in text and "Not marked yet" in text and "About the first" not in text


def test_a_page_holds_nothing_of_staff_or_of_others(term, tmp_path):
    term.hand_in("ada", "Hers.", remarks={"attention": ("for staff eyes",), "notes": ("a note",)})
    term.hand_in("../bobby", "His own proof.")
    term.book.save_mark(term.set, "ada", "why", [0], marker="the marker")
    term.book.record_change(term.set, "ada", "override", "mean", 0, "copied from bobby")
    done = grade(*term.options, "feedback", "one", "--out", tmp_path / "out")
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
    term.book.save_mark(term.set, "ada", "why", comment=MARKUP)
    html = feedback_page(term.course, term.grade("ada"))
    assert not {"script", "img"} & set(Page(html).tags) and "\x1b" not in html
    assert Page(html).text.count(AS_TEXT) == 7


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
