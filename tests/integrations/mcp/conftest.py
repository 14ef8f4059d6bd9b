import pytest

from tests.harness import Server
from tests.integrations.mcp.doors import REVISIONS, SETTINGS, listening, over_http


@pytest.fixture(scope="package")
def server():
    with Server(SETTINGS) as running:
        yield running


@pytest.fixture(scope="package")
def url(server):
    # With a key in its environment, which no request may get the use of.
    with listening("--wait", "3s", env=server.env_for(server.agent)) as found:
        yield found


@pytest.fixture(params=REVISIONS)
def mode(request):
    return request.param


@pytest.fixture
def connect(server, url, request):
    """Opens a client whose run is named for the test."""

    def opened(run=request.node.name, **options):
        return over_http(f"{url}?run={run}", server.agent.api_key, **options)

    return opened
