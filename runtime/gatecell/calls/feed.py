"""A call's live output on its way to one reader, who may be slow or may never read."""

import asyncio
from collections.abc import AsyncIterator

from gatecell.units import KIB
from gatecell.v1.runtime_pb2 import ExecuteStreamResponse

_PIECE = 256 * KIB


class Feed:
    """Unread output is joined up, so it takes no more memory than the output limit allows."""

    def __init__(self) -> None:
        self._call_id = ""
        self._unread: dict[int, bytearray] = {}
        self._closed = False
        self._changed = asyncio.Event()

    def begin(self, call_id: str) -> None:
        self._call_id = call_id
        self._changed.set()

    def add(self, stream: int, chunk: bytes) -> None:
        self._unread.setdefault(stream, bytearray()).extend(chunk)
        self._changed.set()

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    async def __aiter__(self) -> AsyncIterator[ExecuteStreamResponse]:
        await self._changed.wait()
        if self._call_id:
            yield ExecuteStreamResponse(call_id=self._call_id)
        while self._unread or not self._closed:
            if not self._unread:
                self._changed.clear()
                await self._changed.wait()
            unread, self._unread = self._unread, {}
            for stream, data in unread.items():
                for start in range(0, len(data), _PIECE):
                    piece = bytes(data[start : start + _PIECE])
                    yield (
                        ExecuteStreamResponse(stdout=piece)
                        if stream == 1
                        else ExecuteStreamResponse(stderr=piece)
                    )
