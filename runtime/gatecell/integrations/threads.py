"""Blocking work for async frameworks, which may start a new event loop for each run."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future

_abandoned = contextvars.ContextVar[threading.Event]("abandoned")


async def in_thread[**P, T](work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Not the loop's own pool: a few calls that wait for a person would fill it."""
    done, abandoned = Future[T](), threading.Event()

    def run() -> None:
        _abandoned.set(abandoned)
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(work(*args, **kwargs))
            except BaseException as error:
                done.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    try:
        return await asyncio.wrap_future(done)
    finally:
        abandoned.set()


def pause(seconds: float) -> None:
    """Sleeps. Under `in_thread` it ends the work as soon as nobody awaits it."""
    if _abandoned.get(threading.Event()).wait(seconds):
        raise asyncio.CancelledError
