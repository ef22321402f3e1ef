"""One headless Chromium, and the actions that tests perform in it."""

import json
import os
import shutil
from importlib.util import find_spec
from itertools import count

import pytest
from host import need

from gamma_framework.api import (
    Presentation,
)
from gamma_html import HtmlSink

FLAGS = "--headless --window-size=1200,800 --disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run --disable-dev-shm-usage"


class Page:
    def __init__(self, driver, folder):
        self.driver, self._paths = driver, (folder / f"{n}.html" for n in count())

    def open(self, report, fragment=""):
        path = next(self._paths)
        path.write_bytes(HtmlSink().render(report, Presentation())["gamma-report.html"])
        self.driver.get(path.as_uri() + fragment)
        self.settle()

    def settle(self):
        self.driver.execute_async_script(
            "const frames = n => n ? requestAnimationFrame(() => frames(n - 1)) : arguments[0](); frames(3)"
        )

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(n => n.textContent)"
        return self.run(script, selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()
        self.settle()

    def press(self, keys):
        self.driver.switch_to.active_element.send_keys(keys)
        self.settle()

    def shift_click(self, selector):
        from selenium.webdriver import ActionChains, Keys

        node = self.driver.find_element("css selector", selector)
        ActionChains(self.driver).key_down(Keys.SHIFT).click(node).key_up(Keys.SHIFT).perform()
        self.settle()

    def search(self, query):
        if not self.driver.find_element("id", "search").is_displayed():
            self.click("#menu")
        self.click("#search")
        self.press(query)

    def back(self):
        self.driver.back()
        self.settle()

    def reload(self):
        self.driver.refresh()
        self.settle()

    def focus(self, selector):
        self.run("document.querySelector(arguments[0]).focus()", selector)

    def has_focus(self, selector):
        return self.run("return document.activeElement.matches(arguments[0])", selector)

    def box(self, selector):
        return self.run(
            "return document.querySelector(arguments[0]).getBoundingClientRect()", selector
        )

    def on_screen(self, selector):
        return self.run(
            """const node = document.querySelector(arguments[0]), box = node?.getBoundingClientRect();
            return !!node && node.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))""",
            selector,
        )

    @property
    def view(self):
        return self.run("return document.querySelector('main > :not([hidden])').id")

    @property
    def mutant(self):
        return self.text(".card .id")

    @property
    def address(self):
        return self.run("return location.hash")

    @property
    def listed(self):
        """The ids of the mutants that the current view lists."""
        rows = "document.querySelectorAll('main > :not([hidden]) a.mutant')"
        return self.run(f"return [...{rows}].map(a => a.hash.slice(1).split('?')[0])")

    def requests(self):
        events = (json.loads(e["message"])["message"] for e in self.driver.get_log("performance"))
        sent = (event for event in events if event["method"] == "Network.requestWillBeSent")
        return [event["params"]["request"]["url"] for event in sent]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    need("chromium")
    need("chromedriver")
    need("selenium", find_spec("selenium") is not None)
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS.split() + ["--no-sandbox"] * root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    # With a path, selenium does not go looking for a driver to download.
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.get("about:blank")
        yield Page(driver, tmp_path_factory.mktemp("pages"))


@pytest.fixture
def page(browser):
    """Also checks that the console stays empty, and that only the page itself is requested."""
    browser.requests()
    yield browser
    requests = browser.requests()
    assert browser.driver.get_log("browser") == []
    assert requests
    assert [
        url for url in requests if not (url.startswith("file:") and url.endswith(".html"))
    ] == []
