"""Work that a server does again and again in the background."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

import structlog

from gatecell.errors import RetryLater

_log = structlog.get_logger()
Chore = Callable[[], Awaitable[object]]
_TICK = 1.0
"""How soon a reloaded interval counts."""


async def regularly(interval: Callable[[], float], chore: Chore) -> None:
    while True:
        await attempt(chore)
        done = time.monotonic()
        while (rest := done + interval() - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(min(rest, _TICK))


async def attempt(chore: Chore) -> None:
    try:
        await chore()
    except RetryLater as error:
        _log.error("background work failed; it will be tried again", cause=str(error))
        await asyncio.sleep(error.retry_after)
    except Exception:
        _log.exception("background work failed; it will be tried again")


@asynccontextmanager
async def in_background(*loops: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
