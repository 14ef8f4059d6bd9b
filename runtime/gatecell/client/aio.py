"""The client for asyncio."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, Self

import grpc

from gatecell.client import requests
from gatecell.client.base import LOOK_AHEAD, BaseClient, Patience
from gatecell.client.requests import Arguments, Rpc
from gatecell.client.results import Result
from gatecell.errors import GatecellError, Overloaded, RateLimited

if TYPE_CHECKING:
    from gatecell.client.workspace.aio import AsyncWorkspace


def _unary[**P, T](
    build: Callable[P, Rpc[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(build, assigned=("__name__", "__doc__"))
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._send(build(*args, **kwargs))

    return method


def _streaming[**P, T](
    build: Callable[P, Rpc[T | None]],
) -> Callable[Concatenate["AsyncClient", P], AsyncGenerator[T]]:
    @wraps(build, assigned=("__name__", "__doc__"))
    def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[T]:
        return self._receive(build(*args, **kwargs))

    return method


class AsyncClient(BaseClient):
    """Belongs to the event loop in which it is first used."""

    _blocking_channel: Any = None

    execute = _unary(requests.execute)
    stream = _streaming(requests.stream)
    stream_raw = _streaming(requests.stream_raw)
    wait = _unary(requests.wait)
    get_call = _unary(requests.get_call)
    cancel = _unary(requests.cancel)
    list_tools = _unary(requests.list_tools)
    open_run = _unary(requests.open_run)
    renew_run = _unary(requests.renew_run)
    report_cost = _unary(requests.report_cost)

    list_approvals = _unary(requests.list_approvals)
    get_approval = _unary(requests.get_approval)
    watch_approvals = _streaming(requests.watch_approvals)
    approve = _unary(requests.approve)
    deny = _unary(requests.deny)
    list_runs = _unary(requests.list_runs)
    extend_run = _unary(requests.extend_run)
    clear_taint = _unary(requests.clear_taint)
    stop = _unary(requests.stop)
    resume = _unary(requests.resume)
    status = _unary(requests.status)
    sign_in_link = _unary(requests.sign_in_link)

    def workspace(self, run_id: str, *, caller: str = "") -> "AsyncWorkspace":
        """As `Client.workspace`."""
        from gatecell.client.workspace.aio import AsyncWorkspace
        from gatecell.client.workspace.wire import Wire

        channel = self._blocking_channel = self._blocking_channel or self._connection.open(grpc)
        return AsyncWorkspace(partial(Wire, self._connection, channel, run_id, caller))

    async def map(
        self, tool: str, each: Iterable[Arguments], **options: Any
    ) -> AsyncGenerator[Result]:
        """As `Client.map`. Closing the iterator cancels the calls that are under way."""
        width = await self._send(requests.capacity())
        turns, started = asyncio.Semaphore(width), deque[asyncio.Task[Result]]()

        async def call(arguments: Arguments) -> Result:
            async with turns:
                while True:
                    try:
                        return await self.execute(tool, arguments, **options)
                    except (RateLimited, Overloaded) as busy:
                        await asyncio.sleep(busy.retry_after)

        try:
            for arguments in each:
                started.append(asyncio.create_task(call(arguments)))
                if len(started) >= LOOK_AHEAD * width:
                    yield await started.popleft()
            while started:
                yield await started.popleft()
        finally:
            for task in started:
                task.cancel()

    async def close(self) -> None:
        if self._blocking_channel:
            self._blocking_channel.close()
        if self._channel:
            await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _start(self, rpc: Rpc[Any], timeout: float | None) -> Any:
        if self._channel is None:
            self._connect(grpc.aio)
        return super()._start(rpc, timeout)

    async def _send[T](self, rpc: Rpc[T]) -> T:
        patience = Patience(rpc)
        while True:
            try:
                return rpc.read(await self._start(rpc, patience.next_timeout()))
            except grpc.RpcError as error:
                failure = self._connection.translate(error)
            except GatecellError as error:
                failure = error
            await asyncio.sleep(patience.pause_after(failure))

    async def _receive[T](self, rpc: Rpc[T | None]) -> AsyncGenerator[T]:
        stream = self._start(rpc, rpc.timeout)
        try:
            async for message in stream:
                if (event := rpc.read(message)) is not None:
                    yield event
        except grpc.RpcError as error:
            raise self._connection.translate(error) from None
        finally:
            stream.cancel()
