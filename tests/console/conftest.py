import pytest

from tests.console import scene
from tests.console.browser import chromium, watched
from tests.console.site import settings
from tests.harness import Server


@pytest.fixture(scope="module")
def server():
    with scene.desk() as desk, Server(settings(desk)) as server:
        yield server


# Not for the session: while Playwright is open, no other event loop can run in this thread.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched(browser, viewport={"width": 1300, "height": 800}) as page:
        yield page


@pytest.fixture
def run(server, request):
    """A run of the test's own. Nothing is left waiting afterwards."""
    yield request.node.name[:100]
    for waiting in server.admin.list_approvals():
        server.admin.deny(waiting.call_id)
