import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reports.term import AS_TEXT, MARKUP, Page
from support import ROOT

from grader.course import load_course
from grader.course.stubs import written_questions
from grader.reports.markdown import MAX_TYPESET, markdown
from grader.reports.maths import MAX_FORMULA


@pytest.mark.parametrize(
    ("text", "display"),
    [
        ("so $a_1 * b_2 * c$ holds", "inline"),
        (r"so \(a_1 * b_2 * c\) holds", "inline"),
        (r"so \[a_1 * b_2 * c\] holds", "block"),
        ("so\n$$\na_1 % a remark\n+ b_2\n=\nc\n$$\nholds", "block"),
        ("so\n\\begin{align}\na_1 &= b_2 \\\\[2pt]\n&= c\n\\end{align}\nholds", "block"),
        (r"$$\begin{aligned} a_1 &= b_2 \end{aligned}$$", "block"),
    ],
)
def test_maths_is_typeset_as_students_type_it(text, display):
    page = Page(markdown(text))
    assert page.tags.count("math") == 1 and page.tags.count("msub") == 2
    assert page.value("display") == display
    assert not {"em", "li", "h1", "code"} & set(page.tags)
    assert not set("$\\&%") & set(page.text)


def test_a_negation_is_never_lost():
    assert Page(markdown(r"$a \not= b \not\in C$")).text.split() == list("a≠b∉C")


def test_code_and_escaped_dollars_are_left_alone():
    page = Page(markdown("`\\(a\\)` costs \\$1 or \\$2\n```\n\\[b\\]\n```"))
    assert "math" not in page.tags
    assert page.text.split() == ["\\(a\\)", "costs", "$1", "or", "$2", "\\[b\\]"]


def test_every_question_of_the_course_is_typeset():
    course = load_course(ROOT)
    for problem_set in course.sets.values():
        for written in written_questions(course, problem_set).values():
            page = Page(markdown(f"{written.prompt}\n\n{written.answer}"))
            assert "math" in page.tags and ("class", "tex") not in page.attributes
            assert not set("$\\") & set(page.text)


def test_markup_links_and_remote_pictures_stay_text():
    links = "[a](javascript:x) ![b](http://example.org/b.png) <http://example.org>"
    page = Page(markdown(f"{MARKUP} {links}\n\n[c]: hidden"))
    assert set(page.tags) == {"p"}
    assert page.text.strip() == f"{AS_TEXT} {links} [c]: hidden"


def test_a_pasted_picture_is_shown_unless_it_could_hold_a_script():
    picture = "data:image/png;base64," + "A" * 2 * MAX_TYPESET
    page = Page(markdown(f"$a$ ![proof]({picture}) ![b](data:image/svg+xml;base64,AAAA)"))
    assert [value for name, value in page.attributes if name == "src"] == [picture]
    assert "math" in page.tags


@pytest.mark.parametrize(
    "tex",
    [
        r"\frac{1}{",
        "{" * 500 + "x" + "}" * 500,
        "x+" * MAX_FORMULA,
        r"\def\a{xx}\def\b{\a\a}\b",
        r"\newcommand{\a}{\a\a}\a",
        r"\de\label{}f\a{xx}\a",
        r"a \not\le b",
    ],
    ids=["broken", "deep", "long", "def", "newcommand", "split def", "not"],
)
def test_what_cannot_be_typeset_is_shown_as_typed(tex):
    page = Page(markdown(f"${tex}$"))
    assert "math" not in page.tags and page.text.strip() == tex


def test_a_very_long_answer_is_shown_whole():
    page = Page(markdown("$a$ " * MAX_TYPESET + "<b>the end"))
    assert page.tags == ["pre"] and page.text.endswith("<b>the end")


PIECES = r"""$ $$ \( \) \[ \] { } ^ _ & \\ x " < > ` <script> </math> &#x3c;b&#x3e; &lt;i&gt;
\text{<script>} \href{javascript:x}{y} \style{position:fixed}{y} \class{card}{y} \color{white}
\hspace{-99em} \hspace{"><b>} \unicode{3c} \verb|<b>| \left \right \frac \tag{<b>} \rule{9em}{9em}
\begin{matrix} \end{matrix} \mathbf \operatorname{a} \raise{9em}""".split()


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_no_formula_brings_its_own_tags_or_attributes(pieces):
    page = Page(markdown("$" + " ".join(pieces) + "$"))
    layout = {"p", "span", "div", "code", "pre", "em", "strong", "br"}
    assert all(tag in layout or (tag[0] == "m" and tag != "meta") for tag in page.tags)
    for name, value in page.attributes:
        assert name not in ("href", "style", "src", "mathcolor", "voffset")
        assert value != "card" and not value.startswith(("-", "9"))
