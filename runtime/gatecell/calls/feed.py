"""A call's live output on its way to one reader, who may be slow or may never read."""

import asyncio
from collections.abc import AsyncIterator

from gatecell.store.database import StoreError
from gatecell.units import KIB
from gatecell.v1.runtime_pb2 import ExecuteStreamResponse

_PIECE = 256 * KIB


class Feed:
    """Unread output is joined up, so it takes no more memory than the output limit allows."""

    def __init__(self, *, raw: bool = False) -> None:
        self.raw = raw
        """Whether the reader wants the exact bytes in place of what a model may see."""
        self._call_id = ""
        self._unread: dict[str, bytearray] = {}
        self._holds: list[asyncio.Future[None]] = []
        self._closed = False
        self._changed = asyncio.Event()

    def begin(self, call_id: str) -> None:
        self._call_id = call_id
        self._changed.set()

    def add(self, stream: str, chunk: bytes) -> None:
        self._unread.setdefault(stream, bytearray()).extend(chunk)
        self._changed.set()

    def hold_until(self, stored: "asyncio.Future[None]") -> None:
        """Nothing that is unread goes out before `stored` is done, or at all if it fails."""
        stored.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._holds.append(stored)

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
            try:
                for stored in self._holds:
                    await asyncio.shield(stored)
            except StoreError:
                return  # The result has the output, and waits for the store.
            for stream, data in unread.items():
                for start in range(0, len(data), _PIECE):
                    piece = bytes(data[start : start + _PIECE])
                    yield (
                        ExecuteStreamResponse(stdout=piece)
                        if stream == "stdout"
                        else ExecuteStreamResponse(stderr=piece)
                    )
