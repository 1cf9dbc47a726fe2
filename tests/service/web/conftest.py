import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails on any script error, or request that leaves the machine's loopback."""
    contexts, faults = [], []

    def visit(address, **device):
        contexts.append(browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | device))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
