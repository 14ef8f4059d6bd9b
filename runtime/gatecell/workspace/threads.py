"""Runs blocking work on files apart from the loop."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

# Not the loop's own few threads, which a slow bucket would take from all other work.
_THREADS = ThreadPoolExecutor(32, "gatecell-files")


def blocking[T, *Arguments](
    work: Callable[[*Arguments], T], *arguments: *Arguments
) -> "asyncio.Future[T]":
    return asyncio.get_running_loop().run_in_executor(_THREADS, work, *arguments)


async def off_the_loop[T](steps: Iterator[T]) -> AsyncGenerator[T]:
    """Takes each step of a blocking iterator in a thread."""
    while (step := await blocking(lambda: next(steps, None))) is not None:
        yield step


async def to_the_end[T](work: Awaitable[T]) -> T:
    """Puts off a cancellation until `work` is over, so that no write outlives its turn."""
    future = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.gather(future, return_exceptions=True)
        raise
