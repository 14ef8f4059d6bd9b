"""A server that is killed, and an engine that goes away."""

import asyncio
import sys
from contextlib import suppress

import pytest

from gatecell.cells import Job, Shell, engine
from gatecell.cells.docker import Docker
from gatecell.config.profiles import Limits
from gatecell.errors import Unavailable
from tests.cells.harness import PYTHON, eventually, new_owner, owned_by, printed, running, warmed

SERVER = """
import asyncio, sys
from gatecell.cells import Job, Shell
from gatecell.config.profiles import Limits
from tests.cells.harness import running
async def main():
    async with running(owner=sys.argv[1]) as pool:
        cell = await pool.reserve("p", "agent", Limits()).cell()
        job = Job(Shell("echo; sleep 60"), Limits())
        await cell.run(job, lambda *_: print(cell.id, flush=True))
asyncio.run(main())
"""


class Forwarder:
    """A socket in front of the engine that can be taken away."""

    def __init__(self, path):
        self._path = path
        self._engine = engine.endpoint()
        self._writers = []

    async def up(self):
        self._server = await asyncio.start_unix_server(self._serve, self._path)

    def down(self):
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()

    async def _serve(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection(sock=self._engine.open())
        self._writers += [writer, far_writer]
        await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()


def stray_of(owner):
    with engine.connect() as api:
        return api.create_container(PYTHON.image, "true", labels={"gatecell.owner": owner})["Id"]


async def test_no_container_outlives_a_killed_server(pytestconfig):
    owner = new_owner()
    server = await asyncio.create_subprocess_exec(
        sys.executable,
        "-c",
        SERVER,
        owner,
        stdout=asyncio.subprocess.PIPE,
        cwd=pytestconfig.rootpath,
    )
    try:
        busy = (await server.stdout.readline()).decode().strip()
        with engine.connect() as api:
            labels = api.inspect_container(busy)["Config"]["Labels"]
            never_started = api.create_container(PYTHON.image, "true", labels=labels)["Id"]
        assert {busy, never_started} <= owned_by(owner)
    finally:
        server.kill()
        await server.wait()
    await eventually(lambda: not owned_by(owner))


async def test_a_start_sweeps_its_own_strays_and_nobody_elses():
    ours, theirs = new_owner(), new_owner()
    async with running(owner=theirs) as neighbour:
        await warmed(neighbour, 2)
        before = owned_by(theirs)
        stray = stray_of(ours)
        async with running(owner=ours):
            assert stray not in owned_by(ours)
        assert owned_by(theirs) == before


async def test_a_removal_that_fails_is_tried_again(monkeypatch):
    owner, destroy, left = new_owner(), Docker.destroy, []

    async def leave_one(self, container, *, leaving):
        await destroy(self, container, leaving=leaving)
        if not left:
            left.append(stray_of(owner))
            raise engine.EngineError("device or resource busy")

    monkeypatch.setattr(Docker, "destroy", leave_one)
    async with running(owner=owner) as pool:
        await printed(pool, Shell("true"))
        await eventually(lambda: left and left[0] not in owned_by(owner))
        assert await printed(pool, Shell("echo still")) == "still\n"


async def test_a_proxy_that_answers_for_a_stopped_engine_is_not_taken_for_it(tmp_path, monkeypatch):
    async def refuse(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 503 Paused\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        writer.close()

    forwarder, backend = Forwarder(tmp_path / "engine"), Docker(new_owner())
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/engine")
    await forwarder.up()
    await backend.connect()
    await backend.ping()
    forwarder.down()
    async with await asyncio.start_unix_server(refuse, tmp_path / "engine"):
        try:
            with pytest.raises(Unavailable, match="503"):
                await backend.ping()
        finally:
            await backend.close()


async def test_service_resumes_when_the_engine_returns(tmp_path, monkeypatch):
    forwarder = Forwarder(tmp_path / "engine")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/engine")
    with pytest.raises(Unavailable, match="Cannot reach the Docker engine"):
        async with running():
            pass

    owner = new_owner()
    await forwarder.up()
    async with running(owner=owner) as pool:
        cut_off, waiting = (pool.reserve("p", "agent", Limits()) for _ in range(2))
        job = Job(Shell("echo begun; sleep 300"), Limits())
        ending = await (await cut_off.cell()).run(job, lambda *_: forwarder.down())
        cut_off.release()
        assert (ending.stdout, ending.exit_code) == (b"begun\n", None)
        assert ending.fault

        await eventually(lambda: not pool.status().engine_up)
        with pytest.raises(Unavailable, match="engine"):
            pool.reserve("p", "agent", Limits())
        with pytest.raises(Unavailable, match="engine"):
            await waiting.cell()
        waiting.release()

        await forwarder.up()
        await warmed(pool, 2)
        assert await printed(pool, Shell("echo back")) == "back\n"
        # As when the engine completes a request of before the outage only now.
        late = await asyncio.to_thread(stray_of, owner)
        await eventually(lambda: late not in owned_by(owner))
    assert await asyncio.to_thread(owned_by, owner) == set()
    forwarder.down()
