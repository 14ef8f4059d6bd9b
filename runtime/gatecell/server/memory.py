"""Gives memory back to the system once a burst of large calls is over.

glibc keeps what was freed for as long as anything above it is in use. Trimming takes milliseconds,
so it waits until there is nothing else to do.
"""

import asyncio
import ctypes
import mmap
import time
from pathlib import Path

from gatecell.units import MIB

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_ARENA_MAX = -8
_EVERY = 2.0
_QUIET = 0.05
"""Of one core."""
_WORTH_IT = 8 * MIB


def use_one_heap() -> None:
    """For before threads start: each would get a heap of its own, whose end is never trimmed."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 1)


async def return_when_quiet() -> None:
    if not _IS_GLIBC:
        return
    settled = _resident()
    while True:
        used = time.process_time()
        await asyncio.sleep(_EVERY)
        settled = min(settled, resident := _resident())
        if resident > settled + _WORTH_IT and time.process_time() - used < _QUIET * _EVERY:
            _LIBC.malloc_trim(0)
            settled = _resident()


def _resident() -> int:
    return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
