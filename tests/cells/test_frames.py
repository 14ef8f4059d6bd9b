"""Whatever a guest sends, the worst that it can do is to end its own call."""

import asyncio

import pytest

from gatecell.cells import Cell, Job, Script, Shell
from gatecell.config.profiles import Limits, Profile
from gatecell.guest import wire
from gatecell.guest.lanes import MAX_LANES, WINDOW
from gatecell.guest.wire import frame, frames, pack
from gatecell.outcomes import Limit
from tests.cells.harness import call, derived_image, eventually, new_owner, owned_by, running

PROXY = bytes([wire.PROXY])
OPEN = frame(wire.OPEN, 1, PROXY)


class ScriptedGuest:
    """Greets, and answers the job with the given bytes."""

    id = "scripted"

    def __init__(self, answer: bytes) -> None:
        self._answer = answer
        self._incoming: asyncio.Queue[bytes] = asyncio.Queue()
        self._incoming.put_nowait(frame(wire.READY))

    async def read(self) -> bytes:
        return await self._incoming.get()

    def write(self, data: bytes) -> None:
        self._incoming.put_nowait(self._answer)
        self._answer = b""

    def close(self) -> None:
        pass


async def hold(sock):
    with sock:
        await asyncio.Event().wait()


async def ending_of(answer, proxy=hold, timeout=30):
    cell = Cell(None, ScriptedGuest(frame(wire.OUTPUT, 1, b"so far") + answer), lambda _: None)
    await cell.ready()
    try:
        return await cell.run(Job(Script(""), Limits(output=100, timeout=timeout), proxy=proxy))
    finally:
        cell.close()


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(b"plain text, not frames", id="text"),
        pytest.param(bytes([wire.OUTPUT]) + b"\xff" * 8, id="huge length"),
        pytest.param(frame(wire.READY), id="second greeting"),
        pytest.param(frame(wire.JOB), id="the server's kind"),
        pytest.param(frame(wire.OUTPUT, 3, b"x"), id="no such stream"),
        pytest.param(frame(wire.OUTPUT, 1, bytes(200)), id="output past the limit"),
        pytest.param(frame(wire.SKIPPED, 1, pack(5)), id="early skip"),
        pytest.param(frame(wire.EXIT, 0, b"short"), id="short report"),
        pytest.param(frame(wire.EXIT, 0, pack(2**40, 0, 0, 0, 0)), id="impossible exit code"),
        pytest.param(frame(wire.CHANGES, 0, b"x"), id="files before the end"),
        pytest.param(frame(wire.LOADED, 0, pack(0)), id="answer to no load"),
        pytest.param(frame(wire.DATA, 1, b"x"), id="lane not open"),
        pytest.param(frame(wire.OPEN, 2, PROXY), id="the server's lane"),
        pytest.param(frame(wire.OPEN, 1, bytes([wire.STDIN])), id="wrong purpose"),
        pytest.param(OPEN + OPEN, id="opened twice"),
        pytest.param(OPEN + frame(wire.CREDIT, 1, pack(1)), id="credit not owed"),
        pytest.param(OPEN + frame(wire.END, 1) + frame(wire.DATA, 1, b"x"), id="data after end"),
        pytest.param(OPEN + frames(wire.DATA, 1, bytes(40 * WINDOW)), id="past the window"),
        pytest.param(
            b"".join(frame(wire.OPEN, 2 * n + 1, PROXY) for n in range(MAX_LANES + 1)),
            id="too many lanes",
        ),
        pytest.param(
            b"".join(frame(wire.OPEN, n, PROXY) + frame(wire.CLOSE, n) for n in range(1, 999, 2)),
            id="lane churn",
        ),
    ],
)
async def test_a_malformed_frame_is_a_fault(answer):
    ending = await ending_of(answer)
    assert "malformed" in ending.fault
    assert (ending.exit_code, ending.limit) == (None, None)


async def test_a_lane_without_a_proxy_is_a_fault_that_keeps_the_output():
    ending = await ending_of(OPEN, proxy=None)
    assert "malformed" in ending.fault
    assert ending.stdout == b"so far"


async def test_the_server_owns_the_deadline():
    ending = await ending_of(b"", timeout=0.01)
    assert (ending.limit, ending.stdout, ending.fault) == (Limit.TIME, b"so far", None)


async def test_a_real_cell_that_talks_nonsense_is_removed_and_the_pool_goes_on():
    # This image's python3 stands in for the guest: it greets, and answers a job with text.
    greeting = "".join(f"\\{byte:03o}" for byte in frame(wire.READY))
    lines = (
        "#!/bin/sh",
        '[ $1 = -I ] && exec /usr/bin/python3 "$@"',
        f'printf "{greeting}"; [ $(head -c1 | wc -c) = 0 ] && exit; echo not a frame; sleep 60',
    )
    quoted = " ".join(f"'{line}'" for line in lines)
    path = "/usr/local/bin/python3"
    owner = new_owner()
    with derived_image(f"RUN printf '%s\\n' {quoted} >{path} && chmod +x {path}") as image:
        async with running(Profile(image=image, warm=0), owner) as pool:
            for _ in range(2):
                assert "malformed" in (await call(pool, Shell("true"))).fault
            await eventually(lambda: not owned_by(owner))
