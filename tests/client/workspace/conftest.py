import pytest

from tests.harness import Server, config


@pytest.fixture(scope="package")
def server():
    with Server(config()) as running:
        yield running


@pytest.fixture
def workspace(server, request):
    return server.agent.workspace(request.node.name)


@pytest.fixture
def shell(server, request):
    def run(command):
        result = server.agent.execute("run_shell", {"command": command}, run_id=request.node.name)
        assert result.ok, result

    return run
