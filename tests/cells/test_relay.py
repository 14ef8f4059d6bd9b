"""Connections to the proxy port come out of the cell as sockets."""

import asyncio

import pytest

from gatecell.cells import PROXY_URL, Command, Script
from gatecell.guest.lanes import MAX_LANES
from tests.cells.harness import call, printed

pytestmark = pytest.mark.asyncio(loop_scope="module")

DIAL = """
import os, socket, threading
def dial():
    return socket.create_connection(("127.0.0.1", 3128))
def exchange(data):
    with dial() as sock:
        def send():
            sock.sendall(data)
            sock.shutdown(socket.SHUT_WR)
        threading.Thread(target=send).start()
        return sock.makefile("rb").read()
"""


async def echo(sock):
    loop = asyncio.get_running_loop()
    with sock:
        while data := await loop.sock_recv(sock, 1 << 17):
            await loop.sock_sendall(sock, data)
        await loop.sock_sendall(sock, b"after the end")


async def test_curl_reaches_the_proxy(pool):
    async def answer(sock):
        reader, writer = await asyncio.open_connection(sock=sock)
        request = await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + request.splitlines()[0])
        writer.close()

    curl = Command(("curl", "-sS", "http://mock.test/a"))
    said = await printed(pool, curl, env={"http_proxy": PROXY_URL}, proxy=answer)
    assert said == "GET http://mock.test/a HTTP/1.1"


async def test_bulk_data_passes_both_ways_and_half_close_works(pool):
    code = "data = os.urandom(20_000_000); print(exchange(data) == data + b'after the end')"
    assert await printed(pool, Script(DIAL + code), proxy=echo) == "True\n"


async def test_stalled_lanes_hold_up_nothing_and_end_with_the_tool(pool):
    loop = asyncio.get_running_loop()
    sent, ended = 0, []

    async def serve(sock):
        nonlocal sent
        with sock:
            try:
                role = await loop.sock_recv(sock, 1)
                while role == b"d":
                    await loop.sock_sendall(sock, bytes(65536))
                    sent += 65536
                await (echo(sock) if role == b"e" else loop.create_future())
            except (asyncio.CancelledError, BrokenPipeError):
                ended.append(role)

    code = """
download, upload = dial(), dial()
download.send(b"d")
upload.settimeout(0.5)
try:
    upload.sendall(b"u" * 100_000_000)
except TimeoutError:
    print(exchange(b"estill ").decode())
"""
    assert await printed(pool, Script(DIAL + code), proxy=serve) == "still after the end\n"
    assert sorted(ended) == [b"d", b"u"]
    assert sent < 30_000_000  # The window and the kernel's buffers, however long the stall.


async def test_connections_past_the_cap_wait_their_turn(pool):
    open_now = most = 0

    async def counted(sock):
        nonlocal open_now, most
        open_now += 1
        most = max(most, open_now)
        await echo(sock)
        open_now -= 1

    code = """
import time
socks = [dial() for _ in range(200)]
time.sleep(0.5)
for sock in socks:
    sock.shutdown(socket.SHUT_WR)
print(sum(sock.recv(99) == b"after the end" for sock in socks))
"""
    assert await printed(pool, Script(DIAL + code), proxy=counted) == "200\n"
    assert most <= MAX_LANES


async def test_a_proxy_that_fails_ends_only_its_connection(pool):
    async def broken(sock):
        with sock:
            raise RuntimeError("a fault in the proxy")

    assert await printed(pool, Script(DIAL + "print(dial().recv(1))"), proxy=broken) == "b''\n"


async def test_without_a_proxy_nothing_listens(pool):
    assert b"ConnectionRefusedError" in (await call(pool, Script(DIAL + "dial()"))).stderr
