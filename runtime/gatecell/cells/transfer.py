"""Files on a cell's stream: in before the tool starts, and out after it has ended."""

import asyncio
from collections.abc import AsyncIterator, Callable

from gatecell.cells.backend import CellFailed
from gatecell.guest import wire
from gatecell.units import MIB

_UNANSWERED = 3
_BUFFER = 2 * MIB
_PATIENCE = 60.0
_LEAST_SPEED = MIB
"""In bytes a second. A guest that is slower, once its patience is spent, is given up."""


class Transfer:
    """Neither direction holds more than a few pieces in memory."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send
        self._unanswered = 0
        self._changes = bytearray()
        self._changes_due = False
        self._failure: str | None = None
        self._moved = asyncio.Event()
        self._taken = asyncio.Event()

    @property
    def busy(self) -> bool:
        return self._changes_due or self._unanswered > 0

    async def load(self, pieces: AsyncIterator[bytes]) -> None:
        """Sends records. Raises CellFailed."""
        async for piece in pieces:
            await self._ask(wire.frames(wire.LOAD, 0, piece) + wire.frame(wire.MARK), _UNANSWERED)
        await self._ask(wire.frame(wire.MARK, wire.LAST), 0)

    def expect_changes(self) -> None:
        self._changes_due = True

    async def changes(self) -> AsyncIterator[bytes]:
        """The guest's records, unchecked and cut anywhere. Raises CellFailed."""
        patience, clock = _PATIENCE, asyncio.get_running_loop().time
        while self._changes or self._changes_due:
            began = clock()
            await self._until(lambda: bool(self._changes) or not self._changes_due, patience)
            patience += len(self._changes) / _LEAST_SPEED - (clock() - began)
            if self._changes:
                piece, self._changes = bytes(self._changes), bytearray()
                self._taken.set()
                yield piece

    def receive(self, kind: int, payload: bytes) -> None:
        if kind == wire.LOADED and self._unanswered:
            self._unanswered -= 1
            if error := wire.unpack(payload, 1)[0]:
                self.fail(f"the files could not be written (errno {error})")
        elif kind == wire.CHANGES and self._changes_due:
            self._changes += payload
            self._changes_due = bool(payload)
        else:
            raise wire.Malformed(f"a frame of kind {kind} that was not asked for")
        self._moved.set()

    async def room(self) -> None:
        """Holds up the stream's reader while too much waits to be taken."""
        while len(self._changes) > _BUFFER:
            self._taken.clear()
            await self._taken.wait()

    def fail(self, cause: str) -> None:
        self._failure = self._failure or cause
        self._moved.set()

    async def _ask(self, frames: bytes, unanswered: int) -> None:
        self._unanswered += 1
        self._send(frames)
        await self._until(lambda: self._unanswered <= unanswered, _PATIENCE)

    async def _until(self, done: Callable[[], bool], patience: float) -> None:
        try:
            async with asyncio.timeout(patience):
                while not (self._failure or done()):
                    self._moved.clear()
                    await self._moved.wait()
        except TimeoutError:
            self.fail("the cell was too slow with its files")
        if self._failure:
            raise CellFailed(self._failure)
