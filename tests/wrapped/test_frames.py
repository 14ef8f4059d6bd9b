"""The server bounds what a wrapped server's cell sends, whatever its guest does."""

import pytest

from gatecell.cells import Cell, CellFailed, Job, Script, Server, ToolCall
from gatecell.config.profiles import Limits
from gatecell.guest import artifacts, wire
from tests.cells.test_frames import ScriptedGuest

CALL = ToolCall("echo", "{}", prefer_structured=False)


@pytest.fixture
async def answering():
    cells = []

    async def start(answer):
        cells.append(cell := Cell(None, ScriptedGuest(answer), lambda _: None))
        await cell.ready()
        return cell

    yield start
    for cell in cells:
        cell.close()


async def test_a_listing_past_its_limit_fails_the_cell(answering):
    cell = await answering(wire.frames(wire.ASIDE, 0, bytes(wire.LONGEST_LISTING + 1)))
    with pytest.raises(CellFailed, match="past its limit"):
        await cell.start_server(Server("s", ("s",), (), (), False, True, 5))


async def test_structured_content_past_its_limit_is_a_fault(answering):
    cell = await answering(wire.frames(wire.ASIDE, wire.JSON, bytes(wire.LONGEST_STRUCTURED + 1)))
    assert "past its limit" in (await cell.run(Job(CALL, Limits(timeout=5)))).fault


@pytest.mark.parametrize(
    ("program", "sizes"),
    [(CALL, [artifacts.ROOM, 1]), (CALL, [1] * (artifacts.MOST + 1)), (Script(""), [1])],
    ids=["too large", "too many", "from another kind of tool"],
)
async def test_pictures_that_are_not_allowed_are_a_fault(answering, program, sizes):
    sent = (wire.frames(wire.ASIDE, number, bytes(size)) for number, size in enumerate(sizes, 1))
    ending = await (await answering(b"".join(sent))).run(Job(program, Limits(timeout=5)))
    assert "malformed" in ending.fault
    assert ending.pictures == ()
