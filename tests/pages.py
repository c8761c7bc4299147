"""Working the pages in a browser."""

import os

import pytest
from playwright.sync_api import expect

PHONE, LAPTOP = {"width": 390, "height": 720}, {"width": 1000, "height": 620}


def look(page, name):
    """Every screen must fit a phone. With SEARCHJUDGE_SCREENS set to a folder, pictures of it are saved there."""
    for size in (PHONE, LAPTOP):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        if folder := os.environ.get("SEARCHJUDGE_SCREENS"):
            page.screenshot(
                path=f"{folder}/{name}-{size['width']}.png", full_page=name.startswith(("lead", "bench", "report"))
            )


def visit(browser, link, **settings):
    """`browser` may be a context, for a second tab."""
    context = browser.new_context(**settings) if hasattr(browser, "new_context") else browser
    page = context.new_page()
    page.on("pageerror", lambda error: pytest.fail(str(error)))
    page.goto(link)
    return page


def on_screen(page):
    """The query and the document's id."""
    doc = page.locator("#item article .quiet").last.inner_text().removeprefix("Document ")
    return page.locator("#item h1").text_content(), doc


def settle(page):
    """Wait until the browser keeps no answer."""
    for _ in range(200):
        if not page.evaluate("""Object.keys(localStorage).some((key) => key.includes('"answer"'))"""):
            return
        page.wait_for_timeout(50)
    pytest.fail("an answer was never saved")


def answered(page, keys):
    """Press each key on a pair that is in sight. Returns the documents."""
    docs = []
    for key in keys:
        expect(page.locator("#item article")).to_be_visible()
        docs.append(on_screen(page)[1])
        page.keyboard.press(key)
    return docs
