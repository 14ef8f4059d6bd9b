import json
import math
import ssl

import httpx
import pytest
import trustme

from gatecell.addresses import Address
from gatecell.client.home import Home
from gatecell.errors import GatecellError
from gatecell.integrations.mcp import http
from tests.harness import eventually
from tests.integrations.mcp.doors import listening, over_http, text

HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2024-11-05",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}
LIST = {"jsonrpc": "2.0", "id": 2, "method": "tools/list"}


@pytest.fixture(scope="module")
def post(url):
    with httpx.Client(trust_env=False, timeout=30) as client:

        def send(key, message=HELLO, **headers):
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            headers["Accept"] = "application/json, text/event-stream"
            headers["Content-Type"] = "application/json"
            if key is not None:
                headers["Authorization"] = f"Bearer {key}".strip()
            return client.post(url, content=json.dumps(message), headers=headers)

        yield send


def test_the_oldest_revision_is_served_and_a_prompt_answer_is_plain_json(server, post):
    assert post(server.agent.api_key).json()["result"]["protocolVersion"] == "2024-11-05"


@pytest.mark.parametrize("key", [None, "", "gck_unknown", "x" * 5000], ids=lambda key: str(key)[:9])
def test_a_request_without_a_good_key_is_refused(post, key):
    response = post(key)
    assert response.status_code == 401
    assert response.headers["WWW-Authenticate"].startswith("Bearer")


def test_an_admins_key_is_refused(server, post):
    assert post(server.admin.api_key).status_code == 403


def test_a_key_that_expires_loses_its_door(server, post):
    key = server.key("agent", lifetime=2)
    assert post(key).status_code == 200
    eventually(lambda: post(key, LIST).status_code == 401)


def test_other_hosts_and_origins_are_refused(server, post):
    key = server.agent.api_key
    assert post(key, Host="example.com").status_code == 421
    for origin in ("https://example.com", "http://localhost.example.com", "null"):
        assert post(key, Origin=origin).status_code == 403
    assert post(key, Origin="http://localhost:6274").status_code == 200


def test_one_key_cannot_use_the_session_of_another(server, post):
    session = post(server.agent.api_key).headers["Mcp-Session-Id"]
    assert post(server.key("agent"), LIST, Mcp_Session_Id=session).status_code == 404
    assert "run_python" in post(server.agent.api_key, LIST, Mcp_Session_Id=session).text


def test_a_key_has_a_bounded_number_of_sessions_and_crowds_out_no_other(server, post):
    key = server.key("agent")
    assert [post(key).status_code for _ in range(201)] == [200] * 200 + [503]
    assert post(server.agent.api_key).status_code == 200


def test_a_request_with_neither_session_nor_run_is_told_what_to_add(server, post):
    refused = post(server.agent.api_key, LIST, Mcp_Protocol_Version="2026-07-28")
    assert (refused.status_code, "?run=" in refused.text) == (400, True)


def test_nan_reaches_the_gate_and_is_refused(server, post):
    session = post(server.agent.api_key).headers["Mcp-Session-Id"]
    call = {"method": "tools/call", "params": {"name": "echo", "arguments": {"n": math.nan}}}
    assert "hold NaN" in post(server.agent.api_key, LIST | call, Mcp_Session_Id=session).text


def test_a_body_past_the_limit_is_refused(server, post):
    assert post(server.agent.api_key, HELLO | {"more": "x" * 9_000_000}).status_code == 413


async def test_two_clients_with_one_key_and_no_run_share_no_files(server, url, mode):
    key, look = server.agent.api_key, ("run_shell", {"command": "cat note"})
    async with over_http(url, key, mode=mode) as client:
        await client.call_tool("run_shell", {"command": "echo mine > note"})
        assert "mine" in text(await client.call_tool(*look))
    async with over_http(url, key, mode=mode) as other:
        assert "No such file" in text(await other.call_tool(*look))


async def test_each_key_has_its_own_callers_tools_and_rate(server, url):
    async with over_http(url, server.key("other")) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["echo"]
        await client.call_tool("echo")
        limited = await client.call_tool("echo")
    assert limited.is_error
    assert "Try again in" in text(limited)


async def test_keys_never_travel_in_clear_text_off_loopback(tmp_path):
    listener = http.Listener(Address("0.0.0.0", 0), None, None, False)
    with pytest.raises(GatecellError, match="clear text"):
        await http.serve(listener, None, Home(tmp_path), 1)


def test_it_serves_tls(server, tmp_path):
    authority, pem, trust = trustme.CA(), tmp_path / "pair.pem", ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(trust)
    with listening("--tls-cert", pem, "--tls-key", pem, env=server.env_for(server.agent)) as url:
        assert url.startswith("https://")
        assert httpx.post(url, verify=trust, trust_env=False).status_code == 401
