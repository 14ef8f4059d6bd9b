"""A container's attach stream, on the event loop. docker-py's own can only block."""

import asyncio
import struct
from collections.abc import Awaitable, Callable

from gatecell.cells import engine
from gatecell.cells.backend import Broken, OutOfMemory
from gatecell.guest import wire
from gatecell.guest.lanes import MAX_LANES, WINDOW

# The engine frames what a container writes: a descriptor, padding and a length.
_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1
_BUFFER = 256 * 1024
_MOST_COMPLAINT = 16 * 1024
_MOST_UNREAD = 2 * MAX_LANES * WINDOW


class Attachment:
    def __init__(
        self, container: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.id = container
        self.ran_out_of_memory: Callable[[], Awaitable[bool]] | None = None
        """A memory kill can take the guest too: always under gVisor, and rarely under runc."""
        self._reader = reader
        self._writer = writer
        self._complaint = b""
        self._largest_write = 0

    @classmethod
    async def open(cls, container: str, version: str) -> "Attachment":
        reader, writer = await engine.dial(_BUFFER)
        try:
            writer.write(
                f"POST /v{version}/containers/{container}/attach?stream=1&stdin=1&stdout=1&stderr=1"
                " HTTP/1.1\r\nHost: docker\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n"
                "Content-Length: 0\r\n\r\n".encode()
            )
            async with asyncio.timeout(60):
                status = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")[0]
            if status.split()[1:2] not in ([b"101"], [b"200"]):
                raise engine.EngineError(f"The Docker engine could not attach: {status!r}")
        except BaseException as error:
            writer.transport.abort()
            if isinstance(error, OSError | EOFError):
                raise engine.endpoint().unreachable(error) from error
            raise
        return cls(container, reader, writer)

    async def read(self) -> bytes:
        try:
            while len(self._complaint) < _MOST_COMPLAINT:
                descriptor, length = _HEADER.unpack(await self._reader.readexactly(_HEADER.size))
                data = await self._reader.readexactly(length)
                if descriptor == _STDOUT:
                    return data
                self._complaint += data
        except (OSError, EOFError):
            pass
        # A cell that died idle must be known for dead at once, or a call could still get it.
        had_work = self._largest_write > wire.HEADER
        if had_work and self.ran_out_of_memory and await self.ran_out_of_memory():
            raise OutOfMemory("the cell ran out of memory")
        # A guest writes to its standard error only as it dies, and the last line has the cause.
        last_words = self._complaint.decode(errors="replace").strip().rpartition("\n")[2][-500:]
        raise Broken(f"the cell ended: {last_words!r}" if last_words else "the cell's stream ended")

    def write(self, data: bytes) -> None:
        if self._writer.is_closing():
            return
        self._writer.write(data)
        # Beside the job, windows bound what is unread, unless a guest credits what it never took.
        self._largest_write = max(self._largest_write, len(data))
        if self._writer.transport.get_write_buffer_size() > self._largest_write + _MOST_UNREAD:
            self.close()

    def close(self) -> None:
        self.ran_out_of_memory = None
        self._writer.transport.abort()
