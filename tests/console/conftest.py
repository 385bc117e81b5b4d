import shutil

import pytest

from tests.console.visitors import Visitor


@pytest.fixture
def lead(acme):
    """The organisation's owner, signed in."""
    return Visitor(acme)


@pytest.fixture(scope="module")
def chromium():
    """The system's Chromium, else the one that `playwright install chromium` fetched."""
    from playwright.sync_api import sync_playwright

    installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop on this thread, which Django would take for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        browser = playwright.chromium.launch(executable_path=installed, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def open_tab(chromium, server):
    """`open_tab(caller)` is a new browser, signed in. A script error or a breach of the policy fails the test."""
    contexts, complaints = [], []

    def note(message):
        if message.type == "error" and "the server responded with a status of 4" not in message.text:
            complaints.append(f"{message.page.url}: {message.text}")

    def open_tab(caller=None, **options):
        context = chromium.new_context(**{"base_url": server, "viewport": {"width": 1280, "height": 800}} | options)
        contexts.append(context)
        if caller is not None:
            session = Visitor(caller).client.cookies["sessionid"].value
            context.add_cookies([{"name": "sessionid", "value": session, "url": server}])
        tab = context.new_page()
        tab.on("console", note)
        tab.on("dialog", lambda dialog: (complaints.append(f"A script ran: {dialog.message}"), dialog.dismiss()))
        tab.on("pageerror", lambda error: complaints.append(str(error)))
        return tab

    yield open_tab
    for context in contexts:
        context.close()
    assert complaints == []
