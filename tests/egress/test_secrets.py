"""Secrets on their way out, and on their way back. The rig checks records and logs for them."""

import base64
import gzip
import http.client
import json
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, quote_plus

import pytest

from gatecell.egress.refusals import Reason
from tests.egress.mocks import echo_headers, token_endpoint
from tests.egress.rig import MARKER

SECRET, STARS = MARKER.encode(), b"*" * len(MARKER)
RULE = {"allow": "api.test/v1/**", "secret": "api"}
OAUTH2 = {
    "token_url": "https://other.test/token",
    "client_id": "agent",
    "client_secret": {"env": "API_SECRET"},
}


def basic(pair):
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


@pytest.fixture
def call(rig, api):
    rig.configure({"api": {"env": "API_SECRET", "placeholder": "SDK_KEY"}})
    return rig.call("api.test", "other.test", RULE, download="8MiB")


@pytest.mark.parametrize(
    ("how", "header", "value"),
    [
        ({}, "Authorization", f"Bearer {MARKER}"),
        ({"basic": {"user": "bot"}}, "Authorization", basic(f"bot:{MARKER}")),
        ({"basic": {"password": ""}}, "Authorization", basic(f"{MARKER}:")),
        ({"header": "X-Api-Key", "prefix": "Key "}, "X-Api-Key", f"Key {MARKER}"),
    ],
    ids=["bearer", "basic password", "basic user", "header"],
)
def test_a_secret_replaces_the_tools_header_and_its_echo_is_masked(rig, api, how, header, value):
    api.fallback = echo_headers
    rig.configure({"api": {"env": "API_SECRET", **how}})
    answer = rig.call(RULE).ask("GET /v1/me", f"{header.lower()}: mine", f"Connection: {header}")
    assert api.seen[0].headers.get_all(header) == [value]
    assert set(json.loads(answer.body)[header].split()[1]) <= set("*=")


def test_a_secret_goes_only_where_its_rule_matches(call, api):
    call.ask("GET /v1/a")
    call.ask("GET /v2/a")
    call.ask("GET /v1/a", host="other.test")
    assert ["Authorization" in seen.headers for seen in api.seen] == [True, False, False]
    assert [event.get("secret") for event in call.events] == ["api", None, None]


def test_only_a_call_that_uses_the_secret_gets_its_placeholder(rig, call):
    assert call.env["SDK_KEY"] == "gatecell-placeholder-api"
    assert "SDK_KEY" not in rig.call("api.test").env


def test_a_secret_travels_in_the_clear_only_to_a_private_address(rig, call, intranet):
    call = rig.call({"allow": "http://intranet.test", "secret": "api", "private": True})
    assert call.ask("POST http://intranet.test/").status == 200
    rig.place(intranet, "intranet.test", port=80)
    assert call.ask("POST http://intranet.test/").refusal == Reason.CLEARTEXT_SECRET
    assert [seen.headers["Authorization"] for seen in intranet.seen] == [f"Bearer {MARKER}"]


def test_a_secret_is_scrubbed_from_the_status_line_headers_and_trailers(call, api):
    answer = b"HTTP/1.1 103 @\r\nLink: @\r\n\r\nHTTP/1.1 200 @\r\nLocation: /?key=%b\r\n"
    answer %= quote_plus(MARKER).encode()
    answer += b"Transfer-Encoding: chunked\r\n\r\n2;@\r\nok\r\n0\r\nX-Trailer: @\r\n\r\n"
    api.fallback = lambda visit: visit.raw(answer.replace(b"@", SECRET))
    received = call.everything_for("GET /v1/a")
    assert received.startswith(b"HTTP/1.1 200 " + STARS)
    assert b"\r\nok\r\n" in received
    assert SECRET[-12:] not in received


def test_a_malformed_answer_is_not_quoted(call, api):
    api.fallback = lambda visit: visit.raw(b"HTTP/1.1 200 OK\r\n" + SECRET + b"\r\n\r\n")
    received = call.everything_for("GET /v1/a")
    assert received.startswith(b"HTTP/1.1 502")
    assert SECRET[-12:] not in received


@pytest.mark.parametrize(
    ("encoding", "encode"),
    [
        ("identity", bytes),
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("GZIP", lambda text: gzip.compress(text[:12]) + gzip.compress(text[12:])),
    ],
)
def test_a_secret_is_scrubbed_when_compressed_and_split_at_every_byte(call, api, encoding, encode):
    body = encode(b"key=" + SECRET + b" mark")
    pieces = [body[at : at + 1] for at in range(len(body))]
    api.routes["/v1/split"] = lambda visit: visit.stream(pieces, Content_Encoding=encoding)
    api.routes["/v1/whole"] = lambda visit: visit.answer(body, Content_Encoding=encoding)
    for path in api.routes:
        answer = call.ask(f"GET {path}")
        assert answer.body == b"key=" + STARS + b" mark"
        assert answer.headers["Content-Encoding"] in (None, "identity")
    assert call.ask("HEAD /v1/whole").status == 200


def test_a_secret_sent_under_one_rule_is_scrubbed_under_another_for_that_host(call, api):
    api.fallback = lambda visit: visit.answer(SECRET)
    assert call.ask("GET /last-request").body == STARS


def test_ranges_and_compression_are_given_up_only_where_a_secret_may_come_back(call, api):
    headers = ("Range: bytes=0-3", "If-Range: x", "Accept-Encoding: br")
    for host in ("api.test", "other.test"):
        call.ask("GET /v1/a", *headers, host=host)
    guarded, free = [seen.headers for seen in api.seen]
    assert (guarded["Range"], guarded["If-Range"]) == (None, None)
    assert guarded.get_all("Accept-Encoding") == ["identity"]
    assert (free["Range"], free["Accept-Encoding"]) == ("bytes=0-3", "br")


@pytest.mark.parametrize(("status", "encoding"), [(200, "br"), (200, "gzip, gzip"), (206, "")])
def test_an_answer_that_cannot_be_checked_is_refused(call, api, status, encoding):
    api.fallback = lambda visit: visit.answer(b"opaque", status, Content_Encoding=encoding)
    assert call.ask("GET /v1/a").refusal == Reason.UNREADABLE_RESPONSE
    assert call.ask("GET /v1/a", host="other.test").body == b"opaque"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (SECRET, Reason.UNREADABLE_RESPONSE),
        (gzip.compress(SECRET, 0)[:-10], Reason.UNREADABLE_RESPONSE),
        (gzip.compress(bytes(16 << 20)), Reason.DOWNLOAD_LIMIT),
    ],
    ids=["not gzip", "cut inside the secret", "inflates past the cap"],
)
def test_bad_compressed_data_ends_the_answer(call, api, body, reason):
    api.fallback = lambda visit: visit.answer(body, Content_Encoding="gzip")
    with pytest.raises(http.client.IncompleteRead) as caught:
        call.ask("GET /v1/a")
    assert SECRET[:4] not in caught.value.partial
    assert call.reasons == [reason]


def test_a_body_that_inflates_greatly_arrives_whole(call, api):
    body = bytes(3 << 20)
    api.fallback = lambda visit: visit.answer(gzip.compress(body) * 2, Content_Encoding="gzip")
    assert call.ask("GET /v1/a").body == body * 2


def test_oauth2_tokens_are_minted_once_for_each_set_of_scopes(rig, api):
    api.routes = {"/token": token_endpoint(), "/v1/me": echo_headers}
    rig.configure({"api": {"oauth2": OAUTH2}})
    readers = [rig.call(RULE | {"scopes": ["read", "list"]}) for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda reader: reader.ask("GET /v1/me"), readers))
    answers.append(rig.call(RULE | {"scopes": ["write"]}).ask("GET /v1/me"))
    mints = [seen for seen in api.seen if seen.target == "/token"]
    assert [parse_qs(seen.body.decode())["scope"] for seen in mints] == [["read list"], ["write"]]
    assert mints[0].headers["Authorization"] == basic(f"agent:{quote_plus(MARKER)}")
    sent = [seen.headers["Authorization"] for seen in api.seen if seen.target == "/v1/me"]
    assert sent == ["Bearer minted-token-1"] * 4 + ["Bearer minted-token-2"]
    assert not any(b"minted" in answer.body for answer in answers)
    api.fallback = lambda visit: visit.answer(mints[0].headers["Authorization"].encode())
    assert readers[0].ask("GET /v1/log").body.rstrip(b"*=") == b"Basic "


@pytest.mark.parametrize(("expires_in", "status"), [(0.02, 200), (3600, 401)])
def test_an_expired_or_rejected_oauth2_token_is_replaced(rig, api, expires_in, status):
    api.routes["/token"] = token_endpoint(expires_in)
    api.fallback = lambda visit: visit.answer(status=status)
    rig.configure({"api": {"oauth2": OAUTH2 | {"client_auth": "post"}}})
    call = rig.call(RULE)
    call.ask("GET /v1/a")
    time.sleep(0.03)
    call.ask("GET /v1/a")
    assert api.seen[-1].headers["Authorization"] == "Bearer minted-token-2"
    assert parse_qs(api.seen[0].body.decode())["client_secret"] == [MARKER]


@pytest.mark.parametrize("status", [200, 401])
def test_a_failing_token_endpoint_is_an_outage_and_nothing_is_sent(rig, api, logs, status):
    api.routes["/token"] = lambda visit: visit.answer(SECRET, status)
    rig.configure({"api": {"oauth2": OAUTH2}})
    answer = rig.call(RULE).ask("GET /v1/a")
    assert (answer.status, answer.refusal) == (502, Reason.SECRET_UNAVAILABLE)
    assert [seen.target for seen in api.seen] == ["/token"]
    assert "token endpoint" in logs[0]["cause"]


def test_a_run_of_401s_does_not_flood_the_token_endpoint(rig, api):
    api.routes["/token"] = token_endpoint()
    api.fallback = lambda visit: visit.answer(status=401)
    rig.configure({"api": {"oauth2": OAUTH2}})
    call = rig.call(RULE)
    assert {call.ask("GET /v1/a").status for _ in range(6)} == {401}
    assert [seen.target for seen in api.seen].count("/token") == 2


def test_a_host_cannot_hand_one_tool_the_secret_of_another(rig, api):
    api.fallback = lambda visit: visit.answer(SECRET)
    rig.configure({"api": {"env": "API_SECRET"}}, rules=[RULE])
    assert rig.call("api.test").ask("GET /request-log").body == STARS


def test_the_chunks_of_an_echo_do_not_tell_whether_a_guess_starts_the_secret(call, api):
    api.fallback = lambda visit: visit.stream([visit.path.encode()])
    right, wrong = (call.everything_for(f"GET /v1/{guess}") for guess in (MARKER[:4], "zzzz"))
    assert right.replace(SECRET[:4], b"zzzz") == wrong
