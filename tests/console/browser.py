"""Real Chromium, with a record of everything that its pages complain about."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

from gatecell import Client

_QUIET = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Fewer processes to start for each page.
_LEAN = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
    "--disable-features=SpareRendererForSitePerProcess,RenderDocument,InitialWebUI,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,PreloadTopChromeWebUI,"
    "AutofillServerCommunication,OptimizationHints,MediaRouter,Translate",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "install chromium first"
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=program, args=_QUIET + _LEAN) as browser,
    ):
        yield browser


@contextmanager
def watched(browser: Browser, **options: Any) -> Iterator[Page]:
    """A page in a new profile. Fails on a script error, a policy violation or a missing part."""
    complaints: list[str] = []
    documents: set[str] = set()

    def logged(message: Any) -> None:
        # Chromium also logs the status of a page that says no, which tests check themselves.
        expected = (
            message.text.startswith("Failed to load") and message.location["url"] in documents
        )
        if message.type in ("error", "warning") and not expected:
            complaints.append(f"{message.text} ({message.location['url']})")

    with browser.new_context(**options) as context:
        context.on("request", lambda sent: sent.is_navigation_request() and documents.add(sent.url))
        context.on("console", logged)
        context.on("weberror", lambda failure: complaints.append(str(failure.error)))
        yield context.new_page()
    assert not complaints, complaints


def sign_in(page: Page, person: Client) -> str:
    """By a one-time link. Returns what the session's addresses start with."""
    page.goto(person.sign_in_link())
    page.wait_for_url("**/s/*/approvals")
    return page.url.removesuffix("/approvals")
