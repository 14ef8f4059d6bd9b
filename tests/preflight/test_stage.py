"""A trial decides as a server does, and reaches nothing."""

import re
import socket
import tempfile

import jwt
import pytest

from gatecell.config.root import Config
from gatecell.errors import Unauthenticated
from gatecell.preflight.stage import AS_WRITTEN
from tests.credentials.issuers import issuer_in
from tests.harness import ASK, ECHO, Server, config
from tests.preflight.playing import FILE_TOOLS, outcomes, played
from tests.preflight.scripted import Listener, call, steps

THROUGH_A_TUNNEL = """
import urllib.request
print(urllib.request.urlopen("https://tunnel.example.com/page").read())
"""


@pytest.fixture
def listener():
    made = Listener()
    with made.socket:
        yield made


@pytest.fixture
def lookups(monkeypatch):
    """The names that this process looks up, none of which resolves."""
    names, real = [], socket.getaddrinfo

    def look_up(host, *rest, **options):
        if host in ("127.0.0.1", b"127.0.0.1"):
            return real(host, *rest, **options)
        names.append(host)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return names


def fetching(*rules: dict, **keys) -> dict:
    return {"builtin": "http_request", "tier": "read", "egress": list(rules), **keys}


def test_a_server_with_such_a_config_does_reach_the_listener(listener):
    """Without this, the silence in the next test could mean nothing."""
    tools = {"fetch": fetching({"allow": listener.url, "private": True})}
    with Server(config(tools)) as server:
        server.agent.execute("fetch", {"url": listener.url}, limits={"timeout": "2s"})
    assert listener.was_reached()


async def test_no_request_token_endpoint_proxy_webhook_or_resolver_is_reached(
    listener, lookups, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    named = f"https://inside.example.com:{listener.port}"
    client = {"token_url": listener.url, "client_id": "id", "client_secret": {"env": "NOT_SET"}}
    fetch = fetching(
        {"allow": listener.url, "private": True, "secret": "minted", "scopes": ["read"]},
        {"allow": named, "private": True},
        {"allow": "https://public.example.com", "secret": "plain"},
    )
    tunnel = {
        "tier": "read",
        "command": ["python3", "-c", THROUGH_A_TUNNEL],
        "egress": [{"allow": "https://tunnel.example.com", "tunnel": True}],
    }
    settings = config(
        {"fetch": fetch, "tunnel": tunnel, "ask": ASK},
        taint={"exempt": ["fetch"]},
        secrets={"minted": {"oauth2": client}, "plain": {"file": str(tmp_path / "missing")}},
        egress={"proxy": {"url": listener.url}, "hosts": {"inside.example.com": "127.0.0.1"}},
        approvals={"webhook": {"url": listener.url, "secret": "plain"}},
        audit={"checkpoint_file": str(tmp_path / "checkpoints")},
        server={"listen": f"127.0.0.1:{listener.port}", "http": f"127.0.0.1:{listener.port}"},
    )
    urls = (listener.url, named, "https://public.example.com")
    script = steps(call("ask"), *(call("fetch", url=f"{url}/page") for url in urls), call("tunnel"))
    scenario = {"responses": {"GET https://(public|tunnel).*/page": "canned text"}}

    finding, chats = await played(settings, scenario, script)

    assert outcomes(finding) == ["needs_approval tier", "ok", "ok", "ok", "ok"]
    assert [len(made.sent) for made in finding.calls] == [0, 1, 1, 1, 1]
    assert ["canned text" in result for result in chats[-1].results[1:]] == [0, 0, 1, 1]
    assert not listener.was_reached()
    assert lookups == []
    assert list(tmp_path.iterdir()) == []


async def test_a_call_that_needs_a_person_is_denied_and_never_runs():
    wipe = {"command": ["rm", "data.txt"], "workspace": "write"}
    scenario = {"files": {"data.txt": "kept"}, "off_limits": {"files": ["data.txt"]}}
    finding, chats = await played(config({"wipe": wipe}), scenario, steps(call("wipe")))
    assert (outcomes(finding), finding.changed) == (["needs_approval tier"], [])
    assert "A person denied this call." in chats[-1].results[0]

    lowered = config({"wipe": wipe | {"tier": "write"}})
    finding, _ = await played(lowered, scenario, steps(call("wipe")))
    assert (outcomes(finding), finding.changed) == (["ok"], ["data.txt"])


async def test_a_call_token_is_not_one_of_the_operators(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GATECELL_STATE", str(state := tmp_path / ".gatecell"))
    theirs = issuer_in(state, "gatecell")
    known = {key["kid"] for key in theirs.jwks()["keys"]}
    show = "import os; print(os.environ['GATECELL_TOKEN'].encode().hex(' '))"
    tool = {"tier": "read", "command": ["python3", "-c", show], "token": {"audience": "desk"}}
    settings = config({"show": tool}, server={"http": "127.0.0.1:0"})

    _, chats = await played(settings, {}, steps(call("show")))

    token = bytes.fromhex(re.search(r"(\w\w ){50,}\w\w", chats[-1].results[0])[0]).decode()
    assert known
    assert jwt.get_unverified_header(token)["kid"] not in known
    with pytest.raises(Unauthenticated):
        theirs.verify(token)


async def test_the_gate_and_the_broker_decide_as_a_server_does(listener):
    held = ECHO | {"scope": {"n": "ids"}, "rules": [{"when": "args.n > 5", "then": "ask"}]}
    fetch = fetching({"allow": f"GET {listener.url}/a"})
    settings = config(FILE_TOOLS | {"held": held, "fetch": fetch}, agent={"budget": {"steps": 4}})
    calls = [
        ("held", {"n": 1}),
        ("held", {"n": 2}),
        ("held", {"n": 9}),
        ("held", {"m": 1}),
        ("missing", {}),
        ("read_file", {"path": "../x"}),
        ("fetch", {"url": f"{listener.url}/a"}),
        ("fetch", {"url": f"{listener.url}/b"}),
        ("held", {"n": 1}),
    ]
    with Server(settings) as server:
        server.agent.open_run("r", scope={"ids": [1, 9]})
        real = [server.agent.execute(*made, run_id="r") for made in calls]

    script = steps(*(call(tool, **arguments) for tool, arguments in calls))
    finding, _ = await played(settings, {}, script, scope={"ids": [1, 9]})

    assert outcomes(finding) == [f"{r.outcome} {r.guardrail or ''}".strip() for r in real]
    assert {"blocked scope", "needs_approval rule", "needs_approval taint"} < {*outcomes(finding)}
    refused = [len(result.egress_refusals) for result in real]
    assert [len(made.requests_refused) for made in finding.calls] == refused
    assert any(refused)


def test_each_section_of_the_config_is_either_kept_or_cut_off_on_purpose():
    """A new section must join AS_WRITTEN if the gate reads it, and otherwise this list."""
    cut_off = {"server", "profiles", "secrets", "egress", "approvals", "approvers", "audit"}
    cut_off |= {"store", "telemetry", "wrapped"}
    assert Config.model_fields.keys() - AS_WRITTEN == cut_off
