import pytest

from tests.harness import Server
from tests.integrations.agents.serving import settings


@pytest.fixture(scope="package")
def server():
    with Server(settings()) as server:
        yield server


@pytest.fixture(autouse=True)
def untraced(monkeypatch):
    """Whatever the developer's shell says."""
    for name in ("TRACING", "TRACING_V2"):
        monkeypatch.setenv(f"LANGSMITH_{name}", "false")


@pytest.fixture
def run(request):
    return request.node.name
