import os
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Error, expect, sync_playwright
from stack import OneMachine, require

WIDTHS = {"phone": (390, 844), "desktop": (1280, 860)}


class Visitor:
    """One person's browser. `look` holds the page to the standard, and keeps a picture in the folder SCREENSHOTS."""

    def __init__(self, browser, width):
        self.width, self.complaints = width, []
        size = dict(zip(("width", "height"), WIDTHS[width], strict=True))
        self.page = browser.new_context(viewport=size, locale="en-GB", timezone_id="Europe/Berlin").new_page()
        self.page.set_default_timeout(60_000)
        self.page.on("console", lambda message: message.type == "error" and self.complaints.append(message.text))
        self.page.on("pageerror", lambda fault: self.complaints.append(str(fault)))
        self.page.on("dialog", lambda dialog: dialog.accept())

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()

    def fill(self, **fields):
        for name, value in fields.items():
            self.page.locator(f"#{name}").fill(value)

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible(timeout=60_000)

    def is_told(self, field, text):
        """A browser logs any 4xx answer as an error, even one that the page goes on to show."""
        expect(self.page.locator(f".field:has([name={field}]) .error")).to_contain_text(text, timeout=60_000)
        assert "status of 4" in self.complaints.pop()

    def join(self, link):
        self.page.goto(link)
        self.press("Sign in")
        self.sees("Account")

    def look(self, name):
        self.page.wait_for_load_state()
        found = Axe().run(self.page).response["violations"]
        serious = [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]
        overflow = self.page.evaluate("document.documentElement.scrollWidth - innerWidth")
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{self.width}-{name}.png"), full_page=True)
        assert (serious, self.complaints, overflow <= 0) == ([], [], True), name


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        try:
            yield playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
            )
        except Error as fault:
            require(False, f"Chromium: {fault}")


@pytest.fixture
def visitor(browser):
    yield lambda width: Visitor(browser, width)
    for context in browser.contexts:
        context.close()


@pytest.fixture(scope="session")
def site():
    with OneMachine() as stack:
        yield stack
