"""The walls, as a tool meets them."""

import asyncio

import pytest

from gatecell.cells import Script, Shell
from tests.cells.harness import call, printed

pytestmark = pytest.mark.asyncio(loop_scope="module")

WRITABLE = """
import os, tempfile
for folder in ("/", "/etc", "/var/tmp", "/run", "/dev", "/dev/shm", "/sys", "/tmp", "/workspace",
               "/.gatecell/_gatecell_guest/__pycache__"):
    try:
        open(folder + "/probe", "x").close()
        print(folder)
    except OSError:
        pass
"""

NAMES = """
import socket
print(socket.if_nameindex(), *map(socket.gethostbyname, ("localhost", socket.gethostname())))
with socket.create_server(("localhost", 0)) as server:
    socket.create_connection(("localhost", server.getsockname()[1])).close()
try:
    socket.getaddrinfo("nowhere.invalid", 80)
except socket.gaierror as error:
    print(error.errno == socket.EAI_NONAME)
"""


async def test_a_tool_has_no_privilege(pool, namespace):
    lines = (await printed(pool, Shell("cat /proc/self/status"))).splitlines()
    status = {key: value.strip() for key, value in (line.split(":", 1) for line in lines)}
    assert {int(status[key], 16) for key in status if key.startswith("Cap")} == {0}
    (user,) = set(map(int, status["Uid"].split()))
    assert user > 65534 if namespace else user == 65534


async def test_only_the_scratch_folders_are_writable_and_no_call_sees_anothers_files(pool):
    for _ in range(2):
        assert await printed(pool, Script(WRITABLE)) == "/dev/shm\n/tmp\n/workspace\n"


async def test_loopback_is_the_only_network_and_localhost_the_only_name(pool, namespace):
    if namespace:  # A pod has an interface, behind the policy that tests/cluster puts to the test.
        assert (await printed(pool, Script(NAMES))).split()[-3::2] == ["127.0.0.1", "True"]
        return
    assert await printed(pool, Script(NAMES)) == "[(1, 'lo')] 127.0.0.1 127.0.0.1\nTrue\n"


async def test_the_loopback_is_not_the_hosts(pool):
    async with await asyncio.start_server(lambda _, peer: peer.close(), "127.0.0.1", 0) as host:
        address = host.sockets[0].getsockname()
        code = (
            f"import errno, socket; print(errno.errorcode[socket.socket().connect_ex({address})])"
        )
        assert await printed(pool, Script(code)) == "ECONNREFUSED\n"


async def test_a_tool_cannot_make_a_user_namespace_in_which_it_would_be_root(pool):
    ending = await call(pool, Shell("unshare --user true"))
    assert ending.stderr == b"unshare: unshare failed: Operation not permitted\n"
