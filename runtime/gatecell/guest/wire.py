"""The frames on a cell's stream. No I/O.

A frame is a kind (1 byte), a lane (4 bytes), a length (4 bytes) and that many bytes of payload.
Numbers are unsigned and big-endian. What a cell sends holds only bytes and fixed-width numbers.
"""

from __future__ import annotations

HEADER = 9
MAX_PAYLOAD = 128 * 1024

# From the server.
JOB = 1  # A piece of the marshalled job, which only the worker decodes.
START = 2  # Numbers: the output limit, whether to listen as a proxy, and which files to return.
STOP = 3  # Kill the tool and report.

# From the guest. Output frames carry the descriptor, 1 or 2, in place of a lane.
READY = 4  # In place of a lane: whether a wrapped server starts with files in the workspace.
OUTPUT = 5
SKIPPED = 6  # Number: bytes left out before the output that follows.
EXIT = 7  # Numbers: exit code, CPU microseconds, peak bytes, throttled periods, caps hit.

# From either side; see `lanes`.
OPEN = 8  # One byte: the purpose.
DATA = 9
CREDIT = 10  # Number: further bytes that the other side may send.
END = 11  # No more data in this direction.
CLOSE = 12  # The sender is done with the lane in both directions.

# Files, as a stream of `records`: from the server before START, and from the guest after EXIT.
LOAD = 13
MARK = 14  # Asks for LOADED. With LAST in place of a lane, it ends a load.
LOADED = 15  # Number: an errno, or 0.
CHANGES = 16  # An empty one ends them.
LAST = 1

# A wrapped MCP server, which starts between the guest's READY and a second one.
SERVE = 17  # From the server: the job so far starts it, and the next job is its call.
ASIDE = 18  # From the guest: a piece of JSON, or of the picture of this number.
JSON = 0  # As it starts, its tools, one a line. In its call, the result's structured content.
LONGEST_LISTING = 2 * 1024 * 1024
LONGEST_STRUCTURED = 4 * 1024 * 1024
TOOL_ERROR, NO_ANSWER = 1, 2  # Exit codes of its call.

# Which files to return.
NOTHING = 0
EVERYTHING = 1
ARTIFACTS = 2

# Purposes of a lane.
STDIN = 1
PROXY = 2

# Bits of "caps hit".
HIT_MEMORY = 1
HIT_PIDS = 2
HIT_DISK = 4
KILLED = 8  # No cap: a signal ended the tool.


class Malformed(Exception):
    """The other side broke the rules of the stream."""


def frame(kind: int, lane: int = 0, payload: bytes = b"") -> bytes:
    return (kind << 64 | lane << 32 | len(payload)).to_bytes(HEADER, "big") + payload


def frames(kind: int, lane: int, data: bytes) -> bytes:
    """`data` of any length, in as many frames as it takes."""
    starts = range(0, len(data), MAX_PAYLOAD)
    return b"".join([frame(kind, lane, data[at : at + MAX_PAYLOAD]) for at in starts])


def pack(*numbers: int) -> bytes:
    return b"".join([number.to_bytes(8, "big") for number in numbers])


def unpack(payload: bytes, count: int) -> list[int]:
    if len(payload) != 8 * count:
        raise Malformed(f"expected {count} numbers, got {len(payload)} bytes")
    return [int.from_bytes(payload[at : at + 8], "big") for at in range(0, len(payload), 8)]


class Decoder:
    """Cuts a stream into frames, holding back at most one unfinished frame."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[tuple[int, int, bytes]]:
        """The kind, lane and payload of every frame that `data` completes."""
        data = self._rest + data
        found = []
        at = 0
        while len(data) - at >= HEADER:
            header = int.from_bytes(data[at : at + HEADER], "big")
            kind, lane, length = header >> 64, header >> 32 & 0xFFFFFFFF, header & 0xFFFFFFFF
            if not JOB <= kind <= ASIDE:
                raise Malformed(f"a frame of unknown kind {kind}")
            if length > MAX_PAYLOAD:
                raise Malformed(f"a frame of {length} bytes")
            end = at + HEADER + length
            if end > len(data):
                break
            found.append((kind, lane, data[at + HEADER : end]))
            at = end
        self._rest = data[at:]
        return found
