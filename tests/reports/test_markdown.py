import re
import subprocess
import sys
import unicodedata
from collections import Counter
from functools import cache
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reports.term import AS_TEXT, MARKUP, Page
from support import ROOT

from grader.course import load_course
from grader.course.stubs import written_questions
from grader.reports import maths
from grader.reports.markdown import MAX_TYPESET, AnswerFiles, markdown
from grader.reports.maths import MAX_FORMULA


def seen(text, **options):
    """What a reader sees. A formula gives the letters that are drawn, and not its label."""

    def letter(found):
        return unicodedata.normalize("NFKC", chr(int(found[1], 16))).replace("<", "&lt;")

    html = re.sub(r'<use href="#MJX-[\w-]*-(\w+)"[^>]*>', letter, markdown(text, **options))
    html = re.sub(r'<li value="(\d+)">', r"\1. ", html)
    return Page(re.sub(r"</?(g|use|svg|text)\b[^>]*>", "", html)).text.strip()


def formulas(text):
    return re.findall(r'class="math (\w+)"', markdown(text))


@pytest.mark.parametrize(
    ("text", "display"),
    [
        ("so $a_1 * b_2 * c$ holds", "inline"),
        ("so $ a_1 * b_2 * c $ holds", "inline"),
        (r"so \(a_1 * b_2 * c\) holds", "inline"),
        (r"so \\(a_1 * b_2 * c\\) holds", "inline"),
        (r"so \[a_1 * b_2 * c\] holds", "display"),
        ("so\n$$\na_1\n+ b_2\n=\nc\n$$\nholds", "display"),
        ("> so $$a_1\n> + b_2$$", "display"),
        ("so\n\\begin{align}\na_1 &= b_2 \\\\[2pt]\n&= c\n\\end{align}\nholds", "display"),
        (r"$$\begin{aligned} a_1 &= b_2 \end{aligned}$$", "display"),
    ],
)
def test_maths_is_typeset_as_students_type_it(text, display):
    assert formulas(text) == [display] and re.search("a1.b2", seen(text))
    assert not {"em", "li", "h1", "code"} & set(Page(markdown(text)).tags)
    assert not set("$\\&>[") & set(seen(text))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r"$a \not= b \not\in C$", "a≠b∉C"),
        (r"$$a \\ b$$", "ab"),
        (r"$$a = b \tag{2}$$", "a=b(2)"),
        (r"$$a \\ b \tag{2}$$", "ab(2)"),
        (r"$\operatorname*{argmax}_a q$", "argmax aq"),
        (r"$\text{if $x > 0$ then}$", "if x>0 then"),
        (r"$\color{red}{x} \hspace{1cm} 5\%$", "x5%"),
        (r"\begin{equation}a \label{eq:one}\end{equation}", r"a\label{eq:one}"),
        ("|f|g|\n|-|-|\n|$|x|$|$\\|y\\|$|", "f g |x| ∥y∥"),
        ("$1 - a $ costs $5 or $b$", "1−a costs $5 or b"),
    ],
)
def test_tex_means_what_it_does_in_jupyterlab(text, shown):
    assert "".join(seen(text).replace("\u2061", "").split()) == shown.replace(" ", "")


def test_a_double_backslash_breaks_the_line():
    one, two = (float(Page(markdown(it)).value("height")[:-2]) for it in ("$$a b$$", r"$$a \\ b$$"))
    assert two > 2 * one


@pytest.mark.parametrize(
    "text",
    [
        "$100 shrinks by 10% and then it is $90",
        "$5 per step and $10 at the goal",
        "from $5-$10, or US$ 3",
        "x* is fixed, so |x*-y*| = 0 and V*(s) = Q*(s, a)",
        "gamma**n is below gamma**m, and 2*3*4",
        "by (*) and (*), with a^* and b^*",
        "1. one 3. three 4. four".replace(" 3", "\n3").replace(" 4", "\n4"),
        "a\n=\nb",
        "|a|b|\n|-|-|\n|1|2|lost|",
        "```the proof starts\nhere\n```",
    ],
)
def test_plain_text_is_not_changed(text):
    assert seen(text).split() == text.split()


def test_emphasis_and_line_breaks_still_work():
    html = markdown("*a*, (**b**), ***c*** and 这是**重点**<br>~~d~~\n\nx\n- y")
    assert Counter(Page(html).tags) == Counter(p=2, em=2, strong=3, br=1, s=1, ul=1, li=1)
    assert 'class="minus"' in html and "<br" in markdown("a\nb", breaks=True)


def test_a_macro_holds_for_its_own_text_only():
    assert seen(r"$\newcommand{\E}{\mathbb{Z}}$ so $\E$") == r"$\newcommand{\E}{\mathbb{Z}}$ so Z"
    assert seen(r"$\def\alpha{x}$ $\alpha$").endswith("x")
    assert seen(r"$\E$ $\alpha$") == r"$\E$ α"


def test_code_and_escaped_dollars_are_left_alone():
    page = Page(markdown("`\\(a\\)` costs \\$1 or \\$2\n```\n\\[b\\]\n```"))
    assert "svg" not in page.tags
    assert page.text.split() == ["\\(a\\)", "costs", "$1", "or", "$2", "\\[b\\]"]


def test_every_question_of_the_course_is_typeset():
    course = load_course(ROOT)
    for problem_set in course.sets.values():
        for written in written_questions(course, problem_set).values():
            page = Page(markdown(f"{written.prompt}\n\n{written.answer}"))
            assert ("class", "tex") not in page.attributes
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
    assert "use" in page.tags


AS_TYPED = {
    "broken": r"\frac{1}",
    "unknown": r"\qed",
    "deep": "{" * 1900 + "x" + "}" * 1900,
    "endless": r"\newcommand{\a}{\a\a}\a",
    "per cent": r"x = 10% of y",
    "last per cent": "x = 10%",
    "phantom": r"a \phantom{not}",
    "white": r"\color{white} a",
    "white by another name": r"\definecolor{red}{rgb}{1,1,1} \color{red} rgb111red",
    "overprinted": r"abc \llap{xyz}",
    "moved back": "abc" + r"\!" * 20 + "xyz",
    "far away": r"a \hspace{90em} b",
    "covered": r"\colorbox{black}{a}",
    "link": r"\href{javascript:x}{y}",
    "styled": r"\mmlToken{mi}[style='display:none']{x} \text{mistyledisplaynone}",
}


@pytest.mark.parametrize("name", AS_TYPED)
def test_what_cannot_be_typeset_or_would_hide_something_is_shown_as_typed(name):
    typed = f"${AS_TYPED[name]}$"
    assert seen(f"{typed} and $z$") == f"{typed} and z"


def test_macros_that_multiply_are_stopped_and_typesetting_goes_on(monkeypatch):
    doubling = (rf"\def\{a}{{\frac\{b}\{b}}}" for a, b in pairwise("abcdefghijklmnopqrstuvwxyz"))
    typed = rf"${''.join(doubling)}\def\z{{1}}\a$"
    monkeypatch.setattr(maths, "_SECONDS", 1)
    monkeypatch.setattr(maths, "_typesetter", cache(maths._typesetter.__wrapped__))
    assert seen(typed) == typed
    monkeypatch.setattr(maths, "_SECONDS", 30)
    assert formulas("$after$") == ["inline"] and not formulas(f"${'x+' * MAX_FORMULA}$")


def test_where_the_typesetter_cannot_start_formulas_are_shown_as_typed():
    code = "from grader.reports.markdown import markdown; print(markdown('$a$'), markdown('$b$'))"
    limited = [
        "sh",
        "-c",
        'ulimit -c 0; ulimit -v 4000000; exec "$0" -c "$1"',
        sys.executable,
        code,
    ]
    done = subprocess.run(limited, capture_output=True, text=True, check=True)
    assert Page(done.stdout).text.split() == ["$a$", "$b$"]
    assert done.stderr.count("could not start") == 1 and "ulimit -v" in done.stderr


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
    assert_inert(markdown("$" + " ".join(pieces) + "$"))


def assert_inert(html):
    page = Page(html)
    assert set(page.tags) <= set(TAGS)
    for name, value in page.attributes:
        assert name not in ("src", "id") or value.startswith("MJX-")
        assert name != "href" or value.startswith("#MJX-")
        assert name != "class" or value != "card"
        assert not name.startswith("on") and (name != "style" or "fixed" not in value)


TAGS = """p span code pre em strong s br hr ul ol li blockquote h1 h2 table thead tbody tr th td
svg g use defs path rect line text""".split()
MARKS = [
    *r"""$ $ $ $$ $$ \( \) \[ \] { } ^ _ & \\ % * ** ` ``` ~~ | # [ ]( ) ![ ]: <!-- --> < > <b>
    \text{ \phantom{ \tag{ \label{ \frac \sqrt[ \color{ \hspace{ \def\a{ \rlap{ \mathbf{ \ref{
    \begin{aligned} \end{aligned} \begin{array}{ \end{array} \\[ <script> </script>""".split(),
    *["\n", "\n\n", "\n- ", "\n> ", "\n    ", "\n|-|-|\n", "\n===\n", "\n```", ". "],
]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(
    st.lists(st.sampled_from(MARKS), max_size=10), st.sampled_from(["", "$", "$$"]), st.randoms()
)
def test_no_word_or_number_is_lost_and_markup_stays_text(marks, fence, rng):
    """Between any two marks stands a word or a number that no other place has."""
    words = [rng.choice([f"w{at}w", f"7{at}7", f"wö{at}"]) for at in range(10, 11 + len(marks))]
    pieces = [it for pair in zip(words, [*marks, ""], strict=True) for it in pair]
    pieces = [it + " " * (it[:1] == "\\" and it[-1].isalpha()) for it in pieces]
    text = fence + "".join(it + rng.choice(["", " "]) for it in pieces) + fence
    breaks = rng.random() < 0.5
    shown = Counter(unicodedata.normalize("NFC", seen(text, breaks=breaks)))
    # A subscript is drawn after its superscript, so letters are counted and not words.
    assert not Counter("".join(words)) - shown
    assert_inert(markdown(text, breaks=breaks))


def test_a_picture_is_shown_although_its_title_reads_like_a_target():
    files = AnswerFiles({"attachment:0/a.png": b"\x89PNG"})
    assert "<img" in markdown('![plot](attachment:0/a.png "My data: all of it")', files)
