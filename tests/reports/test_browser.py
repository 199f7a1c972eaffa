"""The marking page in real Chromium, served by the real command."""

import shutil

import pytest
from reports.term import AS_TEXT, MARKUP
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

from grader.reports.feedback import feedback_page
from grader.reports.pages import save

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and DRIVER), reason="needs Chromium: apt install chromium chromium-driver"
)


class Browser(webdriver.Chrome):
    def press(self, *keys):
        ActionChains(self, duration=0).send_keys(*keys).perform()

    def shows(self, selector, text):
        script = "return document.readyState == 'complete' && document.querySelector(arguments[0])"
        WebDriverWait(self, 30, 0.03).until(
            lambda _: text in (self.execute_script(f"{script}?.innerText", selector) or ""),
            f"{selector} never showed {text!r}",
        )

    def click(self, selector):
        self.find_element("css selector", selector).click()


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    for flag in ("no-sandbox", "headless", "disable-gpu", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1400,1000")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with Browser(options, Service(DRIVER)) as driver:
        yield driver


def test_a_class_is_marked_by_keyboard(term, browser):
    for student in ("ada", "bo"):
        term.hand_in(student, r"Since \(\frac{a}{b}\) is a mean.")
    with term.marking() as (_, address):
        browser.get_log("browser")
        browser.get(address)
        browser.press(Keys.TAB, Keys.ENTER)
        browser.shows("#model", "The model proof")
        above, below = browser.find_elements("css selector", "#student mfrac > *")
        assert above.rect["y"] < below.rect["y"]
        browser.press("2", "c", "Not 1 sum.", Keys.ESCAPE, "s")
        browser.shows("#comments", "Not 1 sum.")
        browser.press("n")
        browser.shows("#state", "Not marked")
        browser.shows("#done", "1")
        browser.press("f", "2", "q")
        browser.shows("#state", "Saved")
        browser.shows("#score", "1")
        browser.press("k")
        browser.shows("#score", "3")
        browser.press("n")
        browser.shows("main", "Nothing is left")
        assert browser.get_log("browser") == []
    marks = {(it.points, it.mark.comment) for it in map(term.answer, ("ada", "bo"))}
    assert marks == {(3, "Not 1 sum."), (1, "Not 1 sum.")}


def test_a_conflict_and_a_failure_are_shown_and_keep_the_marker_on_the_page(term, browser):
    term.hand_in("ada", "A proof.")
    with term.marking() as (process, address):
        browser.get(f"{address}why/go")
        term.book.save_mark(term.set, "ada", "why", [1], marker="Another marker")
        browser.press("1", "n")
        browser.shows("#trouble", "Another marker has just marked this answer, and gave 3")
        assert term.answer("ada").points == 3
        browser.click("#overwrite")
        browser.shows("#state", "Saved")
        assert term.answer("ada").points == 1
        process.kill()
        process.wait()
        browser.press("2", "n")
        browser.shows("#state", "Not saved")
        browser.shows("#trouble", "no reply")
        browser.click("#reload")


def test_markup_stays_text_and_pages_fit_a_narrow_screen(term, browser, tmp_path):
    term.enrol(ada=MARKUP)
    proof = f"{MARKUP} $\\text{{<script>window.ran=1</script>}}$ $${'x+' * 200}1$$"
    term.hand_in("ada", proof, mean={"feedback": "x" * 300, "output": MARKUP})
    term.book.add_comment(term.set, "why", MARKUP)
    term.book.save_mark(term.set, "ada", "why", comment=f"</textarea>{MARKUP}", marker=MARKUP)
    save(tmp_path / "ada.html", feedback_page(term.course, term.grade("ada")))
    screen = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    with term.marking() as (_, address):
        for url, places in {
            f"{address}why/go?number=1&names=1": ["#student h2", ".prose", "#comments", "#state"],
            (tmp_path / "ada.html").as_uri(): ["header", "blockquote"],
        }.items():
            browser.get(url)
            for place in places:
                browser.shows(place, AS_TEXT)
            assert browser.execute_script("return [window.ran, document.images.length]") == [
                None,
                0,
            ]
            assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
