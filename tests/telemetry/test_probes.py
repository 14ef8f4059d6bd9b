"""Probes and metrics answer when things are wrong, which is when they are needed."""

import signal

import pytest

from gatecell.errors import Unavailable
from tests.harness import NAP, Server, begin, config, eventually, gatecell
from tests.telemetry.scrape import Scrape, readiness


def test_a_failing_store_and_then_a_drain_leave_the_server_alive_and_not_ready():
    with Server(config({"nap": NAP}, server={"http": "127.0.0.1:0"})) as server:
        assert readiness(server) == (200, "ok")
        _stream, napping = begin(server.agent, "nap")

        with server.writing():
            with pytest.raises(Unavailable):
                server.agent.execute("made_up")
            assert readiness(server) == (503, "store down")
            scrape = Scrape(server)
        assert (scrape("store_up"), scrape("engine_up"), scrape.outcomes()) == (0, 1, {})
        assert scrape("store_write_failures_total") >= 1

        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: "draining" in readiness(server)[1])
        assert Scrape(server)("draining") == 1
        done = gatecell("status", env=server.env_for(server.admin))
        assert (done.returncode, "not ready (draining" in done.stdout) == (75, True)
        server.agent.cancel(napping)
        server.process.wait(30)
        assert [line["call"] for line in server.events("call ended")] == [napping]
