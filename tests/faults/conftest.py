"""How hard the fault tests try. `make soak` raises the counts."""

from pathlib import Path

import pytest

from tests.faults.own_engine import obstacle


def pytest_addoption(parser):
    group = parser.getgroup("faults")
    group.addoption("--kills", type=int, default=4, help="how often the server is killed")
    group.addoption("--calls", type=int, default=0, help="calls in the soak; 0 leaves it out")
    group.addoption("--minutes", type=float, default=5, help="the most time for each of the two")
    group.addoption("--seed", type=int, default=1, help="chooses the load and when it is cut off")


def pytest_collection_modifyitems(config, items):
    """Without a soak, tests that this user cannot run are left out; in one, they fail."""
    option = config.option
    unwanted = set()
    if not option.calls:
        unwanted = {"calls", "own_engine"} if obstacle() else {"calls"}
    ours = [item for item in items if item.path.parent == Path(__file__).parent]
    left_out = [item for item in ours if unwanted & set(item.fixturenames)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]
    for item in ours:
        if "minutes" in item.fixturenames:
            item.add_marker(pytest.mark.timeout(60 * option.minutes + 300))


@pytest.fixture
def kills(pytestconfig):
    return pytestconfig.option.kills


@pytest.fixture
def calls(pytestconfig):
    return pytestconfig.option.calls


@pytest.fixture
def minutes(pytestconfig):
    return pytestconfig.option.minutes


@pytest.fixture
def seed(pytestconfig):
    return pytestconfig.option.seed
