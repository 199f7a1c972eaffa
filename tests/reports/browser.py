"""Real Chromium and Firefox, driven as a marker would."""

import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.common import JavascriptException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait


class Browser:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def until(self, script, *arguments):
        script = f"return document.readyState == 'complete' && ({script})"
        wait = WebDriverWait(self.driver, 30, 0.03, [JavascriptException])
        return wait.until(lambda _: self.run(script, *arguments), f"never: {script} {arguments}")

    def shows(self, selector, text):
        found = "document.querySelector(arguments[0])"
        self.until(
            f"{found}?.checkVisibility() && {found}.innerText.includes(arguments[1])",
            selector,
            text,
        )

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        self.find(selector).click()

    def box(self, selector):
        return self.run("return arguments[0].getBoundingClientRect()", self.find(selector))

    def sign_in(self, address, name="Ann"):
        self.driver.get(f"{address}name")
        self.find("[name=name]").clear()
        self.find("[name=name]").send_keys(name, Keys.ENTER)
        self.shows("header", f"as {name}")
        self.run("localStorage.clear()")

    @contextmanager
    def screen(self, width, height):
        """In Chromium."""
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def _programs(mend, *names):
    paths = list(map(shutil.which, names))
    return paths if all(paths) else pytest.skip(f"needs {' and '.join(names)}: {mend}")


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location, driver = _programs("from apt", "chromium", "chromedriver")
    for flag in ("no-sandbox", "headless", "disable-gpu", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1400,1000")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield Browser(started)


@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location, driver = _programs(
        "from apt and conda-forge", "firefox-esr", "geckodriver"
    )
    options.add_argument("--headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as started:
        yield Browser(started)
