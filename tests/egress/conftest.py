import pytest
import uvloop
from structlog.testing import capture_logs

from tests.egress.mocks import Mock, MockAuthority
from tests.egress.rig import MARKER, Rig


@pytest.fixture(scope="session")
def mock_ca(tmp_path_factory):
    return MockAuthority(tmp_path_factory.mktemp("mock-ca"))


@pytest.fixture
def logs():
    with capture_logs() as entries:
        yield entries


@pytest.fixture
def rig(request, tmp_path, mock_ca, logs, monkeypatch):
    """Every test also shows that the broker met no unforeseen error and let no secret out."""
    monkeypatch.setenv("API_SECRET", MARKER)
    loop = getattr(request, "param", uvloop.new_event_loop)()
    unhandled = []
    loop.set_exception_handler(lambda _, context: unhandled.append(context))
    rig = Rig(tmp_path, mock_ca, loop)
    yield rig
    rig.stop()
    assert not unhandled
    assert not [entry for entry in logs if entry["event"] == "egress connection failed"]
    told = [(call.events, call.session.refusals, call.env, call.files) for call in rig.calls]
    assert MARKER[-12:] not in repr((told, logs))


@pytest.fixture
def api(rig, mock_ca):
    """An HTTPS upstream that appears at a public address as api.test and under example.test."""
    with Mock(mock_ca.server()) as mock:
        rig.place(mock, "api.test", "other.test", "a.example.test")
        yield mock


@pytest.fixture
def intranet(rig):
    """A plain HTTP upstream that appears at a private address as intranet.test."""
    with Mock() as mock:
        rig.place(mock, "intranet.test", address="10.1.2.3", port=80)
        yield mock
