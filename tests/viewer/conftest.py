import os
import shutil

import pytest

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails on a console error, or on a request to anywhere else."""
    contexts, faults = [], []

    def open_page(address, **device):
        def note_request(request):
            if not request.url.startswith((address, "data:")):
                faults.append(request.url)

        def note_message(message):
            # Some tests stop the server.
            if message.type == "error" and "net::ERR_CONNECTION" not in message.text:
                faults.append(message.text)

        contexts.append(
            browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | device)
        )
        page = contexts[-1].new_page()
        page.on("console", note_message)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", note_request)
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
