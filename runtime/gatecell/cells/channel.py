"""What every back end's stream has in common: its bounds, and the reason for its end."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable

from gatecell.cells.backend import Broken, OutOfMemory
from gatecell.guest import wire
from gatecell.guest.lanes import MAX_LANES, WINDOW

STDOUT = 1
_MOST_COMPLAINT = 16 * 1024
_MOST_UNREAD = 2 * MAX_LANES * WINDOW


class Channel(ABC):
    def __init__(self, container: str) -> None:
        self.id = container
        self.ran_out_of_memory: Callable[[], Awaitable[bool]] | None = None
        """Asked when the stream ends, since a memory kill can take the guest too."""
        self._complaint = b""
        self._largest_write = 0

    async def read(self) -> bytes:
        while len(self._complaint) < _MOST_COMPLAINT and (piece := await self._receive()):
            descriptor, data = piece
            if descriptor == STDOUT:
                return data
            self._complaint += data
        # A cell that died idle must be known for dead at once, or a call could still get it.
        had_work = self._largest_write > wire.HEADER
        if had_work and self.ran_out_of_memory and await self.ran_out_of_memory():
            raise OutOfMemory("the cell ran out of memory")
        # A guest writes to its standard error only as it dies, and the last line has the cause.
        last_words = self._complaint.decode(errors="replace").strip().rpartition("\n")[2][-500:]
        raise Broken(f"the cell ended: {last_words!r}" if last_words else "the cell's stream ended")

    def write(self, data: bytes) -> None:
        self._largest_write = max(self._largest_write, len(data))
        # Beside the job, windows bound what is unread, unless a guest credits what it never took.
        if self._send(data) > self._largest_write + _MOST_UNREAD:
            self.close()

    def close(self) -> None:
        self.ran_out_of_memory = None
        self._abort()

    @abstractmethod
    async def _receive(self) -> tuple[int, bytes] | None:
        """A descriptor and what the container wrote to it, or None at the end."""

    @abstractmethod
    def _send(self, data: bytes) -> int:
        """Returns how many bytes are waiting to go. Once closed, it drops them."""

    @abstractmethod
    def _abort(self) -> None: ...
