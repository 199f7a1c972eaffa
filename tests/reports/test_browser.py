"""The pages in real browsers."""

import io
from base64 import b64decode

import pypdfium2
import pytest
import stats_course
from PIL import Image
from reports.browser import chromium, firefox
from reports.term import AS_TEXT, MARKUP, OWN_WAY
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from grader.reports.feedback import feedback_page
from grader.reports.overview import report_page
from grader.reports.pages import save
from grader.reports.similarity.page import Comparison

WIDE = r"""$$\begin{aligned}
\|x_{k+1} - x\|_\infty &= \max_s \Big| r(s) + c \sum_t P(s, t)\, x_k(t)
- r(s) - c \sum_t P(s, t)\, x(t) \Big| \\
&\le c \max_s \sum_t P(s, t)\, |x_k(t) - x(t)| \qquad \text{(rows sum to one)} \\[2pt]
&\le c\, \|x_k - x\|_\infty
\end{aligned} \tag{2}$$"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def any_browser(request):
    if request.param == "chromium":
        yield request.getfixturevalue("browser")
    else:
        with firefox() as started:
            yield started


def picture(kind, size=(2400, 1600)):
    saved = io.BytesIO()
    Image.new("RGB", size, "teal").save(saved, kind)
    return saved.getvalue()


def opened(browser, folder, html):
    save(folder / "page.html", html)
    browser.driver.get((folder / "page.html").as_uri())


def test_a_class_is_marked_by_keyboard(term, any_browser):
    browser = any_browser
    for student in ("ada", "bo"):
        term.hand_in(student, r"Since \(\frac{a}{b}\) is a mean, $$x \\ y \tag{2}$$ for $5 or $10.")
    with term.serving() as address:
        browser.sign_in(address)
        browser.driver.get(address)
        browser.press(Keys.TAB, Keys.ENTER)
        browser.shows("#model", "The model proof")
        browser.shows("#student", "for $5 or $10.")
        a, b, x, y, two = (browser.box(f"#student use[href$='-{ord(it):X}']") for it in "𝑎𝑏𝑥𝑦2")
        assert 2 < a["height"] and a["bottom"] < b["top"] and x["bottom"] < y["top"]
        assert x["right"] < two["left"] < browser.box("#student")["right"]
        browser.press("2", "c", "Not 1 sum: $z$.", Keys.ESCAPE, "s")
        browser.shows("#comments", "Not 1 sum")
        browser.until("document.querySelector('#preview use')?.getBBox().width > 0")
        browser.press("n")
        browser.shows("#state", "Not marked")
        browser.shows("#done", "1")
        browser.press("f", "2", "q")
        browser.shows("#state", "Saved")
        browser.shows("#score", "1")
        browser.press("j", "k")
        browser.shows("#score", "3")
        browser.press("/")
        browser.shows("#found", "2 of 2")
        browser.find("[type=search]").send_keys("bo", Keys.ENTER)
        browser.shows("#found", "1 of 2")
        browser.click("#answers a")
        browser.shows("#state", "Marked by Ann")
        browser.press("n")
        browser.shows("main", "Nothing is left")
        if browser.driver.name == "chrome":
            assert browser.driver.get_log("browser") == []
    marks = {(it.points, it.mark.comment) for it in map(term.answer, ("ada", "bo"))}
    assert marks == {(3, "Not 1 sum: $z$."), (1, "Not 1 sum: $z$.")}


def test_no_mark_changes_by_accident_and_a_slip_is_undone(term, any_browser):
    def saved(status, points):
        browser.shows("#state", status)
        browser.shows("#score", "–" if points is None else str(points))
        assert term.answer("ada").points == points

    browser = any_browser
    term.hand_in("ada", "A proof.")
    with term.serving() as address:
        browser.sign_in(address)
        browser.driver.get(f"{address}why/go")
        browser.press("1")
        saved("Saved", 1)
        browser.press("1")
        saved("Not marked", None)
        browser.press("c", "Only a remark.", Keys.ESCAPE)
        saved("The comment is kept", None)
        browser.press("0")
        saved("Saved", 0)
        browser.find("#points").send_keys("0,5", Keys.ENTER)
        saved("Saved", 0.5)
        browser.click("#points")
        wheel = ScrollOrigin.from_element(browser.find("#points"))
        ActionChains(browser.driver).scroll_from_origin(wheel, 0, -200).perform()
        assert browser.find("#points").get_property("value") == "0.5"
        browser.find("#points").send_keys("x", Keys.ENTER, "n")
        browser.shows("#trouble", "Points go from 0 to 4")
        browser.press("f")
        saved("Saved", 4)
        browser.press("z")
        saved("Saved", 0.5)

        browser.driver.refresh()
        browser.press("f", "1", "0", "x", "z")
        browser.shows("#locked.notice", "Change this mark")
        saved("Marked by Ann", 0.5)
        browser.press("m", "z")
        saved("Saved", 4)
        browser.press("x")
        saved("Not marked", None)


def test_a_second_marker_is_told_even_of_an_equal_mark(term, browser):
    term.hand_in("ada", "A proof.")
    with term.serving() as address:
        browser.sign_in(address, "Bob")
        browser.driver.get(f"{address}why/go")
        term.mark("ada", [0, 1], marker="Ann")
        browser.press("f")
        browser.shows("#trouble", "Ann has just marked this answer, and gave 4")
        browser.press("2", "n")
        browser.shows("#state", "Not saved")
        assert term.answer("ada").points == 4
        browser.click("#overwrite")
        browser.shows("#state", "Saved")
    assert (term.answer("ada").points, term.answer("ada").mark.marker) == (1, "Bob")


def test_a_comment_outlives_a_change_of_rubric_and_a_mark_is_confirmed(own_term, browser):
    term = own_term
    term.hand_in("ada", "A proof.")
    with term.serving() as address:
        browser.sign_in(address)
        browser.driver.get(f"{address}why/go")
        browser.press("2")
        browser.shows("#state", "Saved")
        items = ['{ points = 5, text = "Divides by $n$." }', '{ points = -1, text = "A slip." }']
        term.edit_rubric(f"{{ rubric = [{items[0]}] }}")
        browser.press("c", "Nearly.", Keys.ESCAPE)
        browser.shows("#trouble", "the rubric has changed")
        browser.click("#refresh")
        browser.shows("#trouble", "Your draft is restored")
        assert browser.find(".item input").is_selected() and browser.find(".item use")
        browser.click("#overwrite")
        browser.shows("#state", "Saved")
        term.edit_rubric(f"{{ rubric = [{items[1]}, {items[0]}] }}")
        browser.driver.refresh()
        browser.shows("#outdated", "new or reworded item")
        browser.press("v")
        browser.shows("#score", "5")
        browser.press("1")
        browser.shows("#score", "4")
        browser.press("f")
        browser.shows("#score", "5")
    assert term.book.marks(term.set, "ada")[-1].comment == "Nearly."


def test_a_draft_survives_a_restart(term, browser):
    driver = browser.driver
    term.hand_in("ada", "A proof.")
    with term.marking() as (_, first):
        browser.sign_in(first)
        driver.get(f"{first}why/go")
    browser.press("2", "c", "Typed too late.", Keys.ESCAPE, "n")
    browser.shows("#trouble", "no reply")
    with term.marking() as (_, second):
        assert second != first
        browser.click("#retry")
        browser.shows("#trouble", "has restarted")
        cut_off = driver.current_window_handle
        driver.switch_to.new_window()
        driver.get(second)
        driver.close()
        driver.switch_to.window(cut_off)
        browser.shows("#state", "Saved")
    assert (term.answer("ada").points, term.answer("ada").mark.comment) == (3, "Typed too late.")

    browser.press("c", " And more.", Keys.ESCAPE)
    browser.shows("#trouble", "no reply")
    driver.get("about:blank")
    term.mark("ada", [0], marker="Bob")
    with term.marking() as (_, third):
        driver.get(third)
        browser.click("#drafts a")
        browser.shows("#trouble", "What is stored: Marked by Bob")
        assert term.answer("ada").points == 1
        browser.click("#overwrite")
        browser.shows("#state", "Saved")
    assert term.answer("ada").mark.comment == "Typed too late. And more."


def test_a_photo_and_a_pdf_are_put_before_the_marker_and_open_whole(term, browser, tmp_path):
    term.hand_in("ada", beside={"ada_why.jpg": picture("JPEG"), "ada_why.pdf": picture("PDF")})
    assert term.grade("ada").unmarked == ["why"]
    with term.serving() as address:
        browser.sign_in(address)
        browser.driver.get(f"{address}why/go")
        browser.until("document.querySelector('#student img').naturalWidth == 2400")
        assert browser.box("#student img")["width"] > 0.9 * browser.box("#student")["width"]
        links = [browser.find(it).get_property("src") for it in ("#student img", "iframe")]
        assert browser.find("a.picture").get_property("href") == links[0]
        for link, kind in zip(links, ("image/jpeg", "application/pdf"), strict=True):
            browser.driver.get(link)
            assert browser.run("return document.contentType") == kind and "ada" not in link
    opened(browser, tmp_path, feedback_page(term.course, term.grade("ada"), term.book))
    browser.click("section:last-child summary")
    browser.click(".picture")
    assert browser.box("img")["width"] == 2400


@pytest.mark.parametrize("screen", [(1280, 720), (768, 1024)], ids=["laptop", "tablet"])
def test_a_wide_proof_its_model_and_the_rubric_are_all_in_sight(term, browser, screen):
    term.hand_in("ada", WIDE + "\n\nAnd so on." * 60)
    with term.serving() as address, browser.screen(*screen):
        browser.sign_in(address)
        browser.driver.get(f"{address}why/go")
        formula, card = browser.box("#student .math > svg"), browser.box("#student")
        assert card["left"] < formula["left"] and formula["right"] < card["right"]
        assert browser.box("#student use[href$='-1D443']")["height"] > 7
        for part in ("#model .prose", "#full"):
            assert 0 < browser.box(part)["top"] < screen[1] - 30


def test_markup_stays_text_and_pages_fit_a_narrow_screen(term, browser, tmp_path):
    term.enrol(ada=MARKUP)
    proof = f"{MARKUP} $\\text{{<script>window.ran=1</script>}}$ $${'x+' * 200}1$$"
    term.hand_in("ada", proof, mean={"feedback": "x" * 300, "output": MARKUP})
    term.kept.add(MARKUP)
    term.mark("ada", comment=f"</textarea>{MARKUP}", marker=MARKUP)
    save(tmp_path / "ada.html", feedback_page(term.course, term.grade("ada")))
    with term.serving() as address, browser.screen(360, 700):
        browser.sign_in(address)
        for url, places in {
            f"{address}why/go?number=1&names=1": ["#student h2", ".prose", "#preview", "#state"],
            f"{address}why/answers?names=1": ["#answers"],
            f"{address}why/comments": [".prose"],
            (tmp_path / "ada.html").as_uri(): ["header", "blockquote"],
        }.items():
            browser.driver.get(url)
            for place in places:
                browser.shows(place, AS_TEXT)
            assert browser.run("return [window.ran, document.images.length]") == [None, 0]
            assert browser.run("return document.documentElement.scrollWidth") <= 360


def test_pages_print_whole(term, any_browser, tmp_path):
    """The PDF is made with the browser's defaults, which leave backgrounds out."""
    for student in ("ada", "bo"):
        code = stats_course.module(mean=OWN_WAY)
        term.hand_in(student, "My folded proof.", code=code, mean={"output": "a folded print"})
    for number in range(12):
        term.hand_in(f"s{number}", code=stats_course.module(mean=f"return sum(xs) / {number}"))
    grades = term.book.class_grades(term.set)
    for html, words, colour in [
        (feedback_page(term.course, term.grade("ada")), ["folded proof", "folded print"], None),
        (report_page(term.book, term.set, grades), ["s11", "Passed: 12"], (0x27, 0x59, 0x9B)),
        (Comparison(term.book, term.set).page(), ["1e300", "np.asarray"], (0xFC, 0xEC, 0xB8)),
    ]:
        opened(any_browser, tmp_path, html)
        pages = list(pypdfium2.PdfDocument(b64decode(any_browser.driver.print_page())))
        text = " ".join(page.get_textpage().get_text_bounded() for page in pages)
        assert [it for it in words if it not in text] == []
        pixels = (page.render().to_pil().convert("RGB").getcolors(2**24) for page in pages)
        assert not colour or any(n > 500 and it == colour for page in pixels for n, it in page)
