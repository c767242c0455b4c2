"""The report's tests open it in a real browser."""

import json
import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from voten.report.page import packed
from voten.workflows.report import report

QUIET = ["quic", "gpu", "background-networking", "component-update", "sync"]


@pytest.fixture(scope="session")
def program():
    """Finds a browser's program. Without it a test is skipped, unless CI says that it must not be."""

    def find(*names):
        found = next(filter(None, map(shutil.which, names)), None)
        return found or (pytest.fail if os.environ.get("VOTEN_NEEDS_BROWSER") else pytest.skip)(f"install {names[0]}")

    return find


@pytest.fixture(scope="session")
def browser(program):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox does not start as root
    for flag in ["headless", "no-first-run", *(f"disable-{x}" for x in QUIET), *(["no-sandbox"] if as_root else [])]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as opened:
        yield opened


class Page:
    def __init__(self, browser):
        self.browser, self.script, self.addresses = browser, browser.execute_script, []

    def report(self, *runs, **options):
        return self.open(report(runs, Path(f"report{len(self.addresses)}.html"), **options).path)

    def open(self, path, width=1280):
        self.path, screen = Path(path), {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.addresses.append(f"{self.path.resolve().as_uri()}?{len(self.addresses)}")
        self.browser.get(self.addresses[-1])
        drawn = "return location.href === arguments[0] && document.getElementById('quality') !== null"
        WebDriverWait(self.browser, 60, 0.05).until(
            lambda _: self.script(drawn, self.addresses[-1])
        )  # `get` can be early
        return self

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).text

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])].map((x) => x.innerText)", selector)

    def card(self, title):
        return self.browser.find_element("xpath", f"//*[contains(@class, 'card')][*[1] = '{title}']")

    def lines(self, title):
        """A card's table: by the first words of each line, its cells."""
        cells = "return [...arguments[0].querySelectorAll('tr')].map((x) => [...x.cells].map((y) => y.textContent))"
        return {name: rest for name, *rest in self.script(cells, self.card(title))}

    def select(self, selector):
        return Select(self.find(selector))

    def press(self, words):
        self.browser.find_element("xpath", f"//button[starts-with(., '{words}')]").click()

    def type(self, feature, keys):
        self.find(f"[name=feature{feature}]").send_keys(Keys.CONTROL, "a", Keys.NULL, keys)

    def load(self, row):
        self.script("voten.decision.load({ values: arguments[0], label: 0 })", packed(row))


@pytest.fixture
def page(browser):
    """Whatever a test does there, it must log nothing and fetch nothing."""
    browser.get("about:blank")
    browser.get_log("performance")
    yield (opened := Page(browser))
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    fetched = [x["params"]["request"]["url"] for x in events if x["method"] == "Network.requestWillBeSent"]
    assert [address for address in fetched if not address.startswith("data:")] == opened.addresses


@pytest.fixture(scope="session")
def mixed_report(mixed_run, tmp_path_factory):
    return report([mixed_run], tmp_path_factory.mktemp("report") / "mixed.html", rows=16).path


@pytest.fixture(scope="session")
def credit_report(credit_model, tmp_path_factory):
    return credit_model.report(tmp_path_factory.mktemp("report") / "credit.html", by="region")
