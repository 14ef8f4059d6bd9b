"""Where HTTP is served when the config does not say."""

import socket

import httpx
import pytest

from gatecell.addresses import Address
from gatecell.config.server import Server as Settings
from gatecell.errors import Conflict
from gatecell.server import http
from tests.harness import Server, config


@pytest.fixture(scope="module")
def server():
    with Server(config()) as server:
        yield server


def test_by_default_the_console_is_on_the_loopback_and_the_log_names_it(server):
    url = server.events("listening")[0]["console"]
    assert url.startswith("http://127.0.0.1:")
    assert "Sign in" in httpx.get(url, trust_env=False).text


def test_no_grant_reaches_the_console(server):
    url = f"http://{server.http}/"
    rule = {"allow": f"GET {url}", "private": True}
    server.reload(config({"look": {"tier": "read", "command": ["curl", url], "egress": [rule]}}))
    result = server.agent.execute("look")
    assert [refusal.reason for refusal in result.egress_refusals] == ["forbidden_address"]
    assert "Sign in" not in result.stdout


def test_a_default_port_that_is_taken_gives_way_to_a_free_one(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(http, "_DEFAULT", Address(*taken.getsockname()))
        with http._listen_by_default() as listener:
            assert listener.getsockname()[0] == "127.0.0.1"
            assert listener.getsockname() != taken.getsockname()


def test_off_opens_no_port():
    with Server(config(server={"http": "off"})) as server:
        assert server.http is None
        with pytest.raises(Conflict, match="no console"):
            server.admin.sign_in_link()


def test_only_an_address_that_the_operator_set_counts_for_tokens():
    given = ({}, {"http": "off"}, {"http": "127.0.0.1:9"})
    assert [Settings(**one).checks_tokens for one in given] == [False, False, True]


@pytest.mark.parametrize("url", ["http://example.com", "https://example.com/console"])
def test_a_console_url_in_clear_text_or_with_a_path_is_refused(url):
    with pytest.raises(ValueError, match="https"):
        Settings(console_url=url)
