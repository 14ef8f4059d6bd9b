"""What reaches the broker beside plain requests: a tool's TLS hello, and an upstream's answer.

The `rig` fixture fails any test in which the broker meets an error that it did not foresee.
"""

import random
import socket
import ssl
from collections import Counter
from contextlib import suppress

import pytest

from gatecell.egress.refusals import Reason
from tests.egress.conftest import intranet, logs, mock_ca, rig  # noqa: F401
from tests.egress.rig import MARKER, read_to_end, request
from tests.faults.mangling import cut, mangle

HOST = "intranet.test"
SECRET = MARKER.encode()
ANSWERS = [
    [b"Content-Length: %d\r\n" % len(SECRET), b"\r\n", SECRET],
    [b"Transfer-Encoding: chunked\r\n", b"\r\n", b"%x\r\n" % len(SECRET), SECRET, b"\r\n0\r\n\r\n"],
    [b"Location: http://intranet.test/?%b\r\n" % SECRET, b"\r\n", b"before ", SECRET, b" after"],
]
STATUSES = [b"200 OK", b"200 %b" % SECRET, b"302 Found", b"100 Continue", b"101 Other", b"204 None"]


def answer_to(sock, pieces):
    with sock:
        with suppress(ConnectionError):
            for piece in pieces:
                sock.sendall(piece)
            sock.shutdown(socket.SHUT_WR)
        return read_to_end(sock)


def hello(name):
    sent = ssl.MemoryBIO()
    client = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name)
    with suppress(ssl.SSLWantReadError):
        client.do_handshake()
    return sent.read()


@pytest.mark.usefixtures("intranet")
def test_a_mangled_hello_ends_only_its_own_connection(rig, seed):  # noqa: F811
    chance, whole = random.Random(seed), hello(HOST)
    parts = [whole[at : at + 40] for at in range(0, len(whole), 40)]
    call = rig.call(HOST, {"allow": f"http://{HOST}", "private": True}, requests=100_000)
    for _ in range(300):
        sock, head = call.connect(f"{HOST}:443")
        assert head.startswith(b"HTTP/1.1 200")
        answer_to(sock, cut(chance, mangle(chance, parts)))
    assert Reason.NEEDS_TUNNEL in call.reasons
    assert not rig.dialled
    assert call.ask(f"GET http://{HOST}/").body == b"ok"


def test_a_mangled_answer_never_shows_the_secret(rig, intranet, seed):  # noqa: F811
    chance, statuses = random.Random(seed), Counter()
    rig.configure({"api": {"env": "API_SECRET"}})
    call = rig.call({"allow": f"http://{HOST}", "private": True, "secret": "api"}, requests=100_000)
    for _ in range(500):
        head = [b"HTTP/1.1 %b\r\n" % chance.choice(STATUSES), b"Connection: close\r\n"]
        data = mangle(chance, head + chance.choice(ANSWERS))
        intranet.fallback = lambda visit, data=data: visit.raw(data)
        received = answer_to(call.plain(), [request(f"GET http://{HOST}/", host=HOST)])
        assert SECRET not in received, data
        statuses[received[9:12]] += 1
    assert min(statuses[b"200"], statuses[b"502"]) > 50
