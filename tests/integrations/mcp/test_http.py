import ssl

import httpx
import pytest
import trustme

from tests.harness import eventually, gatecell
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
    with httpx.Client(trust_env=False, timeout=30) as http:

        def send(key, message=HELLO, **headers):
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            headers["Accept"] = "application/json, text/event-stream"
            if key is not None:
                headers["Authorization"] = f"Bearer {key}".strip()
            return http.post(url, json=message, headers=headers)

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


def test_a_body_past_the_limit_is_refused(server, post):
    assert post(server.agent.api_key, HELLO | {"more": "x" * 9_000_000}).status_code == 413


async def test_files_last_for_a_session_or_with_no_sessions_for_a_key(server, url, mode):
    key, look = server.key("agent"), ("run_shell", {"command": "cat note"})
    async with over_http(url, key, mode=mode) as client:
        await client.call_tool("run_shell", {"command": "echo mine > note"})
        assert "mine" in text(await client.call_tool(*look))
    async with over_http(url, key if mode == "legacy" else server.key("agent"), mode=mode) as other:
        assert "No such file" in text(await other.call_tool(*look))


async def test_each_key_has_its_own_callers_tools_and_rate(server, url):
    async with over_http(url, server.key("other")) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["echo"]
        await client.call_tool("echo")
        limited = await client.call_tool("echo")
    assert limited.is_error
    assert "Try again in" in text(limited)


def test_keys_never_travel_in_clear_text_off_loopback():
    refused = gatecell("mcp", "--listen", "0.0.0.0:0", timeout=60)
    assert refused.returncode == 1
    assert "clear text" in refused.stderr


def test_it_serves_tls(server, tmp_path):
    authority, pem, trust = trustme.CA(), tmp_path / "pair.pem", ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(trust)
    with listening("--tls-cert", pem, "--tls-key", pem, env=server.env_for(server.agent)) as url:
        assert url.startswith("https://")
        assert httpx.post(url, verify=trust, trust_env=False).status_code == 401
