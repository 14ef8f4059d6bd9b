"""A container's attach stream, on the event loop. docker-py's own can only block."""

import asyncio
import struct

from gatecell.cells import engine
from gatecell.cells.channel import Channel

# The engine frames what a container writes: a descriptor, padding and a length.
_HEADER = struct.Struct(">BxxxI")
_BUFFER = 256 * 1024


class Attachment(Channel):
    def __init__(
        self, container: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        super().__init__(container)
        self._reader = reader
        self._writer = writer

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

    async def _receive(self) -> tuple[int, bytes] | None:
        try:
            descriptor, length = _HEADER.unpack(await self._reader.readexactly(_HEADER.size))
            return descriptor, await self._reader.readexactly(length)
        except (OSError, EOFError):
            return None

    def _send(self, data: bytes) -> int:
        if self._writer.is_closing():
            return 0
        self._writer.write(data)
        return self._writer.transport.get_write_buffer_size()

    def _abort(self) -> None:
        self._writer.transport.abort()
