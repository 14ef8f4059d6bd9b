"""Probes and metrics answer when things are wrong, which is when they are needed."""

import signal

import pytest

from gatecell.errors import Unavailable
from tests.faults import own_engine
from tests.harness import NAP, Server, begin, config, eventually, gatecell
from tests.telemetry.scrape import Scrape, get

SETTINGS = config({"nap": NAP}, server={"http": "127.0.0.1:0"})


def readiness(server):
    assert get(server, "/healthz").status_code == 200
    answer = get(server, "/readyz")
    return answer.status_code, answer.text.strip()


def test_a_draining_server_is_alive_and_not_ready():
    with Server(SETTINGS) as server:
        assert readiness(server) == (200, "ok")
        _stream, napping = begin(server.agent, "nap")
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: readiness(server) == (503, "draining"))
        assert Scrape(server)("draining") == 1
        done = gatecell("status", env=server.env_for(server.admin))
        assert (done.returncode, "not ready (draining)" in done.stdout) == (75, True)
        server.agent.cancel(napping)
        server.process.wait(30)
        assert [line["call"] for line in server.events("call ended")] == [napping]


def test_a_call_whose_commit_fails_is_not_counted_and_the_store_shows_as_down():
    with Server(SETTINGS) as server, server.writing():
        with pytest.raises(Unavailable):
            server.agent.execute("made_up")
        assert readiness(server) == (503, "store down")
        scrape = Scrape(server)
        assert (scrape("store_up"), scrape("engine_up"), scrape.outcomes()) == (0, 1, {})
        assert scrape("store_write_failures_total") >= 1


def test_an_engine_that_is_down_shows_until_it_is_back():
    with own_engine.running() as engine:
        engine.copy_in("gatecell/python")
        with Server(SETTINGS, env={"DOCKER_HOST": engine.host}) as server:
            engine.stop(signal.SIGTERM)
            try:
                eventually(lambda: readiness(server) == (503, "engine down"))
                assert Scrape(server)("engine_up") == 0
            finally:
                engine.start()
            eventually(lambda: readiness(server) == (200, "ok"))
