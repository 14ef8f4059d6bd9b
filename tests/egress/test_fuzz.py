"""Mangled requests: whatever the tool writes, the upstream sees only what the grant allows."""

import random
import socket
from contextlib import suppress
from urllib.parse import unquote

from tests.egress.mocks import echo_headers
from tests.egress.rig import MARKER, read_to_end, request

HOST = "intranet.test"
CONNECT = request(f"CONNECT {HOST}:80", host=f"{HOST}:80")
SEEDS = [
    request(f"GET http://{HOST}/t/41", "Accept: */*", host=HOST) * 2,
    request(f"POST http://{HOST}/notes?id=41", "Expect: 100-continue", body=b"hello", host=HOST),
    CONNECT + request("GET /t/41", host=HOST) + request("DELETE /t/42", host=HOST),
    CONNECT
    + request("POST /notes?id=41", "Transfer-Encoding: chunked", host=HOST)
    + b"5\r\nhello\r\n0\r\n\r\n",
]
SPLICES = [
    *(bytes([byte]) for byte in b"\r\n\0\xff \t/\\.%?#&;:@[]*,0"),
    *(b"\r\n", b"\r\n\r\n", b"/../", b"%2f", b"HTTP/1.0", b"9" * 30, b"&id=42"),
    *(b"\r\nContent-Length: 5", b"\r\nTransfer-Encoding: chunked", b"\r\nHost: other.test"),
    *(b"\r\nConnection: close", b"\r\nUpgrade: h2c", CONNECT),
]


def mangle(chance):
    data = chance.choice(SEEDS)
    for _ in range(chance.randint(1, 3)):
        line_ends = [at for at in range(len(data)) if data.startswith(b"\r\n", at)]
        at = chance.choice(line_ends) if chance.random() < 0.3 else chance.randrange(len(data))
        data = data[:at] + chance.choice([b"", *SPLICES]) + data[at + chance.choice([0, 0, 1, 4]) :]
    return data


def test_mangled_requests_never_get_past_the_grant(rig, intranet):
    intranet.fallback = echo_headers
    rig.configure({"api": {"env": "API_SECRET"}})
    allowed = (f"GET http://{HOST}/t/{{id}}", f"POST http://{HOST}/notes?id={{id}}")
    rules = [{"allow": allow, "private": True, "secret": "api"} for allow in allowed]
    call = rig.call(*rules, arguments={"id": 41}, requests=100_000)
    chance = random.Random(4)
    for _ in range(1500):
        data = mangle(chance)
        with call.plain() as sock:
            with suppress(ConnectionError):
                cut = chance.randrange(len(data))
                sock.sendall(data[:cut])
                sock.sendall(data[cut:])
                sock.shutdown(socket.SHUT_WR)
            assert MARKER.encode() not in read_to_end(sock), data

    asked = {(seen.method, unquote(seen.target).replace("&", "")) for seen in intranet.seen}
    asked = {(method, target.removesuffix("?")) for method, target in asked}
    assert asked == {("GET", "/t/41"), ("POST", "/notes?id=41")}
    assert {tuple(seen.headers.get_all("Host")) for seen in intranet.seen} == {(HOST,)}
    assert set(rig.looked_up) == {HOST}
    assert 100 < len(intranet.seen) <= call.session.requests_sent
    assert all(str(value).isprintable() for event in call.events for value in event.values())
