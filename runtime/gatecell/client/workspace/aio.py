"""A workspace for asyncio. Its work is on disk, which blocks, so each method runs in a thread."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate

from gatecell.client.workspace.handle import Workspace
from gatecell.client.workspace.wire import Wire


def _threaded[**P, T](
    work: Callable[Concatenate[Workspace, P], T],
) -> Callable[Concatenate["AsyncWorkspace", P], Coroutine[Any, Any, T]]:
    @wraps(work, assigned=("__name__", "__doc__"))
    async def method(self: "AsyncWorkspace", /, *args: P.args, **kwargs: P.kwargs) -> T:
        wire = self._new_wire()
        try:
            return await asyncio.to_thread(work, Workspace(wire), *args, **kwargs)
        finally:
            wire.cancel()

    return method


class AsyncWorkspace:
    """Cancelling a method cancels its transfer."""

    def __init__(self, new_wire: Callable[[], Wire]) -> None:
        self._new_wire = new_wire

    put = _threaded(Workspace.put)
    sync = _threaded(Workspace.sync)
    get = _threaded(Workspace.get)
    read = _threaded(Workspace.read)
    list = _threaded(Workspace.list)
    log = _threaded(Workspace.log)
    diff = _threaded(Workspace.diff)
    restore = _threaded(Workspace.restore)
    fork = _threaded(Workspace.fork)
    apply = _threaded(Workspace.apply)
