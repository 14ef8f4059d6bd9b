"""Bodies of any size, tunnels and kept connections, under both kinds of event loop."""

import asyncio
import hashlib
import http.client
import random
import socket
import ssl
import threading
import time

import pytest
import uvloop

from gatecell.egress.refusals import Reason
from tests.egress.rig import eventually, read_answer, read_to_end, request

pytestmark = pytest.mark.parametrize(
    "rig", [uvloop.new_event_loop, asyncio.SelectorEventLoop], ids=["uv", "std"], indirect=True
)
BLOCK = random.Random(1).randbytes(1 << 20)
TUNNEL = {"allow": "api.test", "tunnel": True}


def test_a_response_arrives_as_it_is_written(rig, api):
    first_read = threading.Event()

    def events():
        yield b"data: first\n\n"
        yield b"data: second\n\n" if first_read.wait(10) else b"late"

    api.fallback = lambda visit: visit.stream(events())
    with rig.call("api.test").secure() as sock, http.client.HTTPResponse(sock) as response:
        sock.sendall(request())
        response.begin()
        assert response.read(13) == b"data: first\n\n"
        first_read.set()
        assert response.read() == b"data: second\n\n"


def test_a_large_upload_arrives_whole_after_100_continue(rig, api):
    with rig.call("api.test").secure() as sock:
        sock.sendall(request("PUT /", "Expect: 100-continue", f"Content-Length: {24 << 20}"))
        assert sock.recv(100).startswith(b"HTTP/1.1 100")
        sock.sendall(BLOCK * 24)
        assert read_answer(sock).status == 200
        sock.sendall(request())
        assert read_answer(sock).status == 200
    assert hashlib.sha256(api.seen[0].body).digest() == hashlib.sha256(BLOCK * 24).digest()


def test_an_answer_that_comes_before_the_upload_ends_is_passed_on(rig, api):
    api.unread.add("/")
    api.fallback = lambda visit: visit.answer(b"too large", 413)
    with rig.call("api.test").secure() as sock:
        sock.sendall(request("PUT /", f"Content-Length: {24 << 20}"))
        assert read_answer(sock)[::2] == (413, b"too large")


@pytest.mark.parametrize("rule", ["api.test", TUNNEL], ids=["read", "tunnel"])
def test_a_stalled_reader_holds_back_the_upstream_and_no_other_call(rig, api, rule):
    written = []
    api.routes["/big"] = lambda visit: visit.stream(written.append(1) or BLOCK for _ in range(48))
    with rig.call(rule).secure() as stalled:
        stalled.sendall(request("GET /big"))
        eventually(lambda: written)
        time.sleep(0.4)
        assert rig.call(rule).ask().body == b"ok"
        assert len(written) < 24
        assert read_answer(stalled).body == BLOCK * 48


def test_a_slow_reader_gets_the_end_of_an_answer_that_closes(rig, api):
    api.fallback = lambda visit: visit.raw(b"HTTP/1.0 200 OK\r\n\r\n" + BLOCK * 2)
    with rig.call("api.test").secure() as sock:
        sock.sendall(request("GET /", "Connection: close"))
        time.sleep(0.2)
        assert read_answer(sock).body == BLOCK * 2


def test_an_answer_that_breaks_off_does_not_look_complete(rig, api):
    api.fallback = lambda visit: visit.raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")
    call = rig.call("api.test")
    with pytest.raises(http.client.IncompleteRead):
        call.ask()
    assert call.reasons == [Reason.UPSTREAM_BROKE]


def test_only_plain_gets_share_an_upstream_connection(rig, api):
    for asked in (["GET /"], ["GET /"], ["POST /"], ["GET /", "Authorization: NTLM a"], ["GET /"]):
        assert rig.call("api.test").ask(*asked).status == 200
    first, second, post, bound, last = [seen.connection for seen in api.seen]
    assert first == second == last
    assert len({first, post, bound}) == 3


def test_a_kept_connection_that_dies_is_replaced_but_a_post_is_sent_once(rig, api):
    call = rig.call("api.test")
    call.ask()
    kept = api.seen[0].connection
    api.fallback = lambda v: v.raw(b"") if v.seen.connection == kept else v.answer(b"fresh")
    assert call.ask().body == b"fresh"
    api.fallback = lambda visit: visit.raw(b"")
    assert call.ask("POST /").refusal == Reason.UPSTREAM_BROKE
    assert [seen.method for seen in api.seen].count("POST") == 1


def test_a_tunnel_shows_the_upstreams_own_certificate(rig, api, mock_ca):
    call = rig.call("*.test", TUNNEL)
    with mock_ca.client().wrap_socket(call.connect()[0], server_hostname="api.test") as sock:
        sock.sendall(request())
        assert read_answer(sock).body == b"ok"
    assert call.ask(host="other.test").body == call.ask().body == b"ok"
    assert [event.get("tunnel") for event in call.events] == [True, None, True]


def test_a_tunnel_refuses_a_tls_name_other_than_its_host(rig, api):
    call = rig.call(TUNNEL)
    with pytest.raises((ssl.SSLError, ConnectionError)):
        call.secure("api.test", name="other.test")
    assert call.reasons == [Reason.NAME_MISMATCH]


def test_a_tunnel_carries_other_protocols_and_half_closes(rig, intranet):
    intranet.fallback = lambda visit: visit.raw(visit.rfile.read().upper())
    call = rig.call({"allow": "http://intranet.test", "tunnel": True, "private": True})
    with call.connect("intranet.test:80")[0] as sock:
        sock.sendall(request("GET /", "Upgrade: websocket") + b"frames")
        sock.shutdown(socket.SHUT_WR)
        assert read_to_end(sock) == b"FRAMES"


def test_a_tunnel_is_held_to_addresses_and_byte_caps(rig, api, intranet):
    private = rig.call({"allow": "http://intranet.test", "tunnel": True})
    assert b"private_address" in private.connect("intranet.test:80")[1]
    api.fallback = lambda visit: visit.answer(BLOCK)
    for limit, body in (("download", b""), ("upload", BLOCK)):
        call = rig.call(TUNNEL, **{limit: "64KiB"})
        with pytest.raises((http.client.HTTPException, OSError)):
            call.ask("POST /", body=body)
        assert call.reasons == [f"{limit}_limit"]
