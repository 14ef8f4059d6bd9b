"""Caps, the record, and the end of a call."""

import asyncio
import http.client
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from gatecell.egress.refusals import Reason
from tests.credentials.issuers import issuer_in
from tests.egress.rig import PUBLIC, eventually, read_answer, read_to_end, request


def test_each_decision_is_one_record_and_policy_is_told_from_outage(rig, api):
    call = rig.call("GET api.test/a", "gone.test")
    answers = [call.ask("GET /a"), call.ask("PUT /a"), call.ask(host="gone.test")]
    assert [answer.status for answer in answers] == [200, 403, 502]
    assert call.events[0] == {
        "request": 1,
        "decision": "allowed",
        "method": "GET",
        "url": "https://api.test/a",
        "address": PUBLIC,
    }
    assert [(event["decision"], event["reason"]) for event in call.events[1:]] == [
        ("refused", "method_not_allowed"),
        ("failed", "name_not_resolved"),
    ]
    assert [reason.is_policy for reason in call.reasons] == [True, False]
    assert call.session.refusals[0].request == "PUT https://api.test/a"
    assert call.session.requests_sent == 1


def test_nothing_is_sent_before_its_record_is_durable(rig, api):
    call, seen_by_then = rig.call("api.test"), []

    async def slow_store():
        await asyncio.sleep(0.1)
        seen_by_then.append(len(api.seen))

    call.before_record = slow_store
    assert call.ask().status == 200
    assert seen_by_then == [0]


def test_a_request_that_cannot_be_recorded_is_not_sent(rig, api):
    async def broken_store():
        raise RuntimeError("the disk is full")

    call = rig.call("api.test", {"allow": "other.test", "tunnel": True})
    call.before_record = broken_store
    assert call.ask().refusal == Reason.NOT_RECORDED
    assert call.connect("other.test:443")[1].startswith(b"HTTP/1.1 502")
    assert (api.seen, call.session.requests_sent) == ([], 0)


def test_a_token_in_a_url_reaches_neither_record_nor_result(rig, api, tmp_path):
    token = issuer_in(tmp_path, "test").mint("agent", None, "c1", None, "api", [], 2e9)
    call = rig.call("api.test/a/**")
    for target in (f"/a/x{token}", f"/b?token={token}"):
        call.ask(f"GET {target}")
    told = repr((call.events, call.session.refusals))
    assert told.count("[token]") == 3
    assert token[-20:] not in told


def test_requests_past_the_cap_are_refused_and_cannot_flood_the_record(rig, api):
    call = rig.call("api.test/a", requests=3)
    statuses = [call.ask(f"GET https://api.test/{path}").refusal for path in "aba"]
    assert statuses == [None, Reason.PATH, None]
    for number in range(40):
        assert call.ask(f"GET https://api.test/{number}").refusal == Reason.REQUEST_LIMIT
    assert (len(api.seen), len(call.events)) == (2, 4)
    assert (len(call.session.refusals), call.session.requests_refused) == (20, 41)


def test_connections_that_ask_for_nothing_are_capped_too(rig):
    call = rig.call("api.test", requests=1, connections=2)
    for _ in range(3):
        call.secure().close()
        eventually(lambda: not call.serving)
    assert b"request_limit" in call.connect()[1]


def test_connections_past_the_cap_are_refused_until_one_closes(rig, api):
    call = rig.call("api.test", connections=2)
    with call.secure(), call.secure():
        assert b"connection_limit" in call.connect()[1]
    eventually(lambda: not call.serving)
    assert call.ask().status == 200


def test_an_upload_declared_past_the_cap_is_not_begun(rig, api):
    answer = rig.call("api.test", upload="1MiB").ask("POST /", body=bytes(3 << 20))
    assert (answer.refusal, rig.dialled) == (Reason.UPLOAD_LIMIT, [])


def test_a_chunked_upload_stops_at_the_cap(rig, api):
    call = rig.call("api.test", upload="64KiB")
    with call.secure() as sock:
        sock.sendall(request("POST /", "Transfer-Encoding: chunked"))
        sock.sendall(b"1000\r\n%b\r\n" % bytes(4096) * 32 + b"0\r\n\r\n")
        assert read_answer(sock).refusal == Reason.UPLOAD_LIMIT
    assert all(len(seen.body) <= 65536 for seen in api.seen)


def test_the_download_cap_covers_all_of_a_calls_requests(rig, api):
    api.fallback = lambda visit: visit.answer(bytes(40_000))
    call = rig.call("api.test", download="64KiB")
    assert [call.ask().refusal for _ in range(2)] == [None, Reason.DOWNLOAD_LIMIT]
    assert call.ask("HEAD /").status == 200


def test_a_stream_cut_at_the_cap_does_not_look_complete(rig, api):
    api.fallback = lambda visit: visit.stream([bytes(4096)] * 64)
    call = rig.call("api.test", download="64KiB")
    with pytest.raises(http.client.IncompleteRead) as caught:
        call.ask()
    assert len(caught.value.partial) <= 65536
    assert call.reasons == [Reason.DOWNLOAD_LIMIT]
    assert call.ask().refusal == Reason.DOWNLOAD_LIMIT
    assert len(api.seen) == 1


def test_closing_ends_open_connections_and_refuses_new_ones(rig, api):
    released = threading.Event()
    api.fallback = lambda visit: released.wait(10)
    call = rig.call("api.test")
    with call.secure() as waiting, call.secure() as idle:
        waiting.sendall(request("POST /"))
        eventually(lambda: api.seen)
        call.end()
        assert read_to_end(waiting) == read_to_end(idle) == read_to_end(call.plain()) == b""
    released.set()
    eventually(lambda: not call.serving)
    assert call.session.requests_sent == 1


def test_a_request_still_being_recorded_at_the_close_is_never_sent(rig, api):
    call = rig.call("api.test")

    async def close_meanwhile():
        call.session.close()

    call.before_record = close_meanwhile
    with pytest.raises(ConnectionError):
        call.ask()
    assert (api.seen, call.session.requests_sent) == ([], 0)


def test_a_lookup_is_recorded_even_if_the_tool_leaves_at_once(rig, api):
    with api.accepting_nothing():
        call = rig.call("*.example.test")
        with call.secure("a.example.test") as sock:
            sock.sendall(request(host="a.example.test"))
            eventually(lambda: rig.dialled)
        eventually(lambda: call.events and not call.serving)
    assert (call.events[0]["reason"], call.events[0]["url"]) == (
        "abandoned",
        "https://a.example.test/",
    )


def test_forty_calls_at_once_all_run_and_leave_no_descriptor(rig, api):
    calls = [rig.call("POST api.test/{id}", arguments={"id": n}) for n in range(40)]
    calls[0].ask("POST /0")  # The loop opens a spare descriptor with its first connection.
    eventually(lambda: not calls[0].serving)
    before = psutil.Process().num_fds()
    with ThreadPoolExecutor(40) as pool:
        answers = pool.map(lambda n: calls[n].ask(f"POST /{n}", body=b"x"), range(40))
        assert [answer.body for answer in answers] == [b"ok"] * 40
    eventually(lambda: psutil.Process().num_fds() <= before)
