"""An engine that restarts or hangs, and cells that die while they wait."""

import signal
from contextlib import closing

import pytest

from gatecell.cells import engine
from gatecell.errors import Unavailable
from tests.faults import own_engine as own
from tests.faults.trial import WARM, trial
from tests.harness import eventually
from tests.server.test_process import serving
from tests.telemetry.scrape import Scrape, readiness


@pytest.fixture(scope="module")
def shared():
    with own.running() as running:
        running.copy_in("gatecell/python")
        yield running


@pytest.fixture
def own_engine(shared, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", shared.host)
    for name in ("DOCKER_TLS", "DOCKER_TLS_VERIFY"):
        monkeypatch.delenv(name, raising=False)
    return shared


def test_service_resumes_after_the_engine_is_restarted_or_crashes(own_engine, seed):
    with trial(server={"http": "127.0.0.1:0"}) as load, load.working(seed):
        for how in (signal.SIGTERM, signal.SIGKILL):
            load.advance(3)
            with load.parked("note") as (answer, _):
                own_engine.stop(how)
                try:
                    assert answer.result(60).outcome in ("error", "failed")
                    load.until(lambda: not serving(load.server))
                    assert readiness(load.server) == (503, "engine down")
                    assert Scrape(load.server)("engine_up") == 0
                finally:
                    own_engine.start()
        load.advance(3)
        eventually(lambda: readiness(load.server) == (200, "ok"))


def test_an_engine_that_hangs_is_reported_as_down_until_it_goes_on(own_engine, seed):
    with trial() as load, load.working(seed):
        server = load.server
        with load.parked("note") as (answer, go_on), own_engine.frozen():
            go_on.set()
            eventually(lambda: not serving(server), 40)
            with pytest.raises(Unavailable, match="engine"):
                server.agent.execute("nap", timeout=10)
            assert load.call("unknown", None).outcome == "blocked"
        assert answer.result().outcome in ("ok", "error")
        load.advance(3)


def test_warm_cells_that_die_cost_no_call():
    with trial() as load, closing(engine.connect()) as api:

        def running():
            cells = load.server.cells()
            return {found["Id"] for found in api.containers(quiet=True)} & cells

        eventually(lambda: len(running()) == WARM)
        for cell in (dead := running()):
            api.kill(cell)
        eventually(lambda: load.server.cells().isdisjoint(dead))
        for tool in ("post", "ask", "note"):
            assert load.call(tool, "run").ok
