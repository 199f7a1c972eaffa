"""What a stored mark is worth, when the rubric changes or markers meet."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reports.term import Term

from grader.course import Question, RubricItem, load_course
from grader.errors import UserError
from grader.gradebook.database import FILE
from grader.gradebook.marking import KeptComments
from grader.gradebook.marks import Doubt, Mark, marked_answer
from grader.gradebook.merge import merge

OLD = ("Splits the sum.", "Names the base case.", "Concludes.")
SPLITS, BASE, ENDS = (RubricItem(*it) for it in zip((1, 2, 4), OLD, strict=True))


def stored(items=(0, 2), points=None, rubric=OLD, **rest):
    return Mark(1, "q", "x", rubric, items, points, "", "Ann", 0, **rest)


def read(rubric, *marks, start=0):
    return marked_answer(Question("q", tuple(rubric), start=start), "x", marks or [stored()])


@pytest.mark.parametrize(
    ("rubric", "ticks", "points", "doubt"),
    [
        ([SPLITS, BASE, RubricItem(8, "Concludes.")], (0, 2), 9, None),
        ([SPLITS, BASE, RubricItem(4, "concludes")], (0, 2), 5, None),
        ([BASE, ENDS], (1,), 4, None),
        ([RubricItem(3, "Ends well.", was=("Concludes.",)), SPLITS, BASE], (0, 1), 4, None),
        ([RubricItem(3, "Concludes it."), SPLITS, BASE], (0, 1), None, Doubt.NEW_RUBRIC),
        ([RubricItem(8, "Is tidy."), SPLITS, BASE, ENDS], (1, 3), None, Doubt.NEW_RUBRIC),
        ([SPLITS, RubricItem(2, "Is tidy."), ENDS], (0, 2), None, Doubt.NEW_RUBRIC),
        ([SPLITS, BASE, RubricItem(4, "Is tidy.")], (0,), None, Doubt.LOST_TICK),
        ([SPLITS, BASE, RubricItem(2, "Half"), RubricItem(2, "More")], (0,), None, Doubt.LOST_TICK),
    ],
)
def test_ticks_follow_their_item_and_a_guess_is_never_final(rubric, ticks, points, doubt):
    answer = read(rubric)
    assert (answer.mark.items, answer.points, answer.doubt) == (ticks, points, doubt)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.permutations(range(5)), st.sets(st.integers(0, 4)))
def test_reordering_a_rubric_changes_no_mark(order, chosen):
    rubric = [RubricItem(2**place, f"Step {place}") for place in order]
    mark = stored(tuple(chosen), rubric=tuple(f"Step {place}" for place in range(5)))
    assert read(rubric, mark).points == sum(2**it for it in chosen)


@pytest.mark.parametrize(
    ("last", "out_of", "points"), [(4, 7, 6), (4, None, 6), (2, None, None), (5, 7, None)]
)
def test_typed_points_wait_when_the_maximum_changes(last, out_of, points):
    rubric = [SPLITS, BASE, RubricItem(last, ENDS.text)]
    assert read(rubric, stored((), 6, out_of=out_of)).points == points


def test_items_deduct_but_never_below_zero():
    rubric = [RubricItem(-1, OLD[0]), RubricItem(-5, OLD[1]), RubricItem(2, OLD[2])]
    worth = [read(rubric, stored(it), start=3).points for it in [(), (0,), (0, 2), (0, 1), (2,)]]
    assert worth == [3, 2, 4, 0, 5] and read(rubric, start=3).question.points == 5


def test_a_rubric_that_only_deducts_needs_a_start(own_term):
    own_term.edit_rubric('{ rubric = [{ points = -1.5, text = "A slip." }] }')
    with pytest.raises(UserError, match="start = "):
        load_course(own_term.course.root)
    own_term.edit_rubric('{ start = 4, rubric = [{ points = -1.5, text = "A slip." }] }')
    assert load_course(own_term.course.root).sets["one"].written["why"].points == 4


def test_marks_that_met_only_in_a_sync_wait_for_a_decision():
    rubric, theirs = [SPLITS, BASE, ENDS], [stored((0,), seen=0), stored((0, 1), seen=1)]
    ours = [stored((1,), seen=0), stored((2,), seen=1)]
    assert read(rubric, *theirs, *ours).doubt is Doubt.DISPUTED
    assert read(rubric, *theirs, stored((), 3, seen=0)).points == 3
    assert read(rubric, *theirs, *ours, stored((2,), seen=4)).points == 4
    assert read(rubric, stored((0,)), stored((2,))).points == 4


def test_an_unmarked_answer_waits_and_keeps_its_comment(term):
    term.hand_in("ada", "A proof.")
    assert term.mark("ada", []).points == 0
    answer = term.mark("ada", None, comment="Hmm.")
    assert (answer.points, answer.mark, answer.latest.comment) == (None, None, "Hmm.")
    assert term.grade("ada").final is None


def test_a_merge_keeps_both_markers_work_and_finds_where_they_differ(term, tmp_path):
    for student in ("ada", "bo", "cy"):
        term.hand_in(student, "A proof.")
    term.mark("cy", [0], comment="Sya why.")
    term.kept.add("Sya why.")
    for role in ("base", "theirs"):
        (tmp_path / role).mkdir()
        term.book.db.run("VACUUM INTO ?", str(tmp_path / role / FILE))
    other = Term(term.course, tmp_path / "theirs")
    with other.book:
        other.mark("ada", [0], marker="Bob")
        other.mark("bo", [1], marker="Bob")
        other.kept.add("Good.")
    term.mark("ada", [1], marker="Ann")
    term.kept.reword("Sya why.", "Say why.", "Ann")
    for role in ("base", "theirs"):
        term.book.db.run(f"ATTACH ? AS {role}", str(tmp_path / role / FILE))
    with term.book.db.transaction():
        merge(term.book.db, term.course)
    ada, bo, cy = map(term.answer, ("ada", "bo", "cy"))
    assert (ada.doubt, bo.points, cy.points, cy.mark.comment) == (Doubt.DISPUTED, 3, 1, "Say why.")
    assert set(term.kept.all()) == {"Good.", "Say why."} and term.grade("ada").final is None
    assert term.mark("ada", [1]).points == 3


def test_a_questions_kept_comments_are_listed_once_each_and_in_order(term):
    for text in ("Why?", "Good.", "Why?", "Typo"):
        term.kept.add(text)
    term.kept.remove("Typo")
    assert [text for text, removed in term.kept.all().items() if not removed] == ["Why?", "Good."]
    assert KeptComments(term.book, term.set, "other").all() == {}
