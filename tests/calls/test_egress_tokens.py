"""A call's token, from a real cell to a service that checks it with a real server."""

import time

import httpx
import jwt
import pytest

from gatecell.credentials.tokens import JWKS_MAX_AGE
from gatecell.verifier import Rejected, Verifier
from tests.credentials.issuers import issuer_in
from tests.egress.site import code_tool, rule, running

TOKEN = {"audience": "orders", "scopes": ["orders:read"]}


def tools(site):
    return {
        "shell": code_tool("run_shell", rule(site.url), token=TOKEN),
        "get_order": {
            "tier": "read",
            "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}},
            "command": [
                *("sh", "-c", 'curl -fsS -H "Authorization: Bearer $GATECELL_TOKEN" "$0"'),
                f"{site.url}/order",
            ],
            "egress": [rule(f"GET {site.url}/order")],
            "token": TOKEN | {"scopes": ["order:{id}"]},
        },
    }


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running(tmp_path_factory.mktemp("site"), tools, server={"http": "127.0.0.1:0"}) as site:
        yield site


@pytest.fixture
def online(site):
    with Verifier(f"http://{site.server.http}", "orders") as verifier:
        yield verifier


@pytest.fixture
def offline(site):
    with Verifier(f"http://{site.server.http}", "orders", introspect=False) as verifier:
        yield verifier


def order(site, verifier, **options):
    """Calls get_order(id=41). Returns the result, its token, and the claims seen meanwhile."""
    seen = []

    def serve(visit):
        header = visit.headers["Authorization"]
        seen.extend((header.split()[1], verifier.verify(header, ["order:41"])))
        visit.answer(b"shipped")

    site.mock.routes["/order"] = serve
    result = site.call("get_order", {"id": 41}, **options)
    assert result.stdout == "shipped", result.stderr
    return result, *seen


def test_the_token_names_the_call_and_expires_with_its_deadline(site, online):
    site.server.agent.open_run("r1", subject="customer-7")
    before = time.time()
    result, _, claims = order(site, online, run_id="r1", limits={"timeout": "20s"})
    assert (claims.caller, claims.run, claims.call) == ("agent", "r1", result.call_id)
    assert (claims.subject, claims.scopes) == ("customer-7", {"order:41"})
    assert before + 20 <= claims.expires_at <= time.time() + 21


def test_the_token_ends_with_its_call_for_a_service_that_introspects(site, online, offline):
    _, token, claims = order(site, online)
    with pytest.raises(Rejected, match="call has ended"):
        online.verify(token)
    assert offline.verify(token) == claims


def test_keys_rotate_under_a_running_server_without_a_gap(site, online, offline):
    _, old, _ = order(site, offline)
    issuer_in(site.server.state, "operator").rotate()
    _, new, _ = order(site, offline)
    assert jwt.get_unverified_header(old)["kid"] != jwt.get_unverified_header(new)["kid"]
    order(site, online)
    with Verifier(f"http://{site.server.http}", "orders", introspect=False) as late:
        assert late.verify(old).scopes == {"order:41"}


def test_the_key_set_holds_no_private_key_and_is_not_cached_for_long(site):
    answer = httpx.get(f"http://{site.server.http}/.well-known/jwks.json", trust_env=False)
    assert 0 < int(answer.headers["Cache-Control"].removeprefix("max-age=")) <= JWKS_MAX_AGE
    assert {"d" in key for key in answer.json()["keys"]} == {False}


@pytest.mark.parametrize(
    ("form", "status"),
    [(b"", 400), (b"token=a.b.c", 200), (b"token=" + b"a" * 40_000, 413)],
    ids=["empty", "no JWT", "too long"],
)
def test_introspection_calls_nothing_else_active(site, form, status):
    answer = httpx.post(f"http://{site.server.http}/v1/introspect", content=form, trust_env=False)
    assert (answer.status_code, answer.json().get("active", False)) == (status, False)


def test_the_token_is_masked_in_live_and_stored_output_and_in_the_audit_log(site):
    command = f"""t=$GATECELL_TOKEN
        printf 'a %s' ${{t:0:150}}; sleep 0.1; echo ${{t:150}} z; echo $t >&2
        curl -s -o /dev/null {site.url}/?t=$t; curl -s {site.other}/$t"""
    *live, result = site.server.agent.stream("shell", {"command": command})
    assert b"".join(piece.data for piece in live if piece.stream == "stdout") == b"a [token] z\n"
    stored = site.server.agent.get_call(result.call_id)
    assert (stored.stdout, stored.stderr) == ("a [token] z\n", "[token]\n")
    assert site.records(result)[0]["url"] == f"{site.url}/?t=[token]"
    signature = site.targets()[-1].rpartition(".")[2].encode()
    files = [file for file in site.server.folder.rglob("*") if file.is_file()]
    assert not [file for file in files if signature in file.read_bytes()]


def test_no_piece_of_the_token_survives_a_cut_through_it(site):
    command = f"""curl -s -o /dev/null {site.url}/$GATECELL_TOKEN
        for n in $(seq 100); do echo $GATECELL_TOKEN; done"""
    *live, result = site.server.agent.stream(
        "shell", {"command": command}, limits={"output": "2KiB"}
    )
    token = site.targets()[-1][1:]
    assert result.truncated
    for shown in (result.stdout, b"".join(piece.data for piece in live).decode()):
        assert "[token]" in shown
        assert not [at for at in range(len(token) - 7) if token[at : at + 8] in shown]
