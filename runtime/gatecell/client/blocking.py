"""The client for ordinary, blocking code."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import wraps
from threading import Event
from typing import TYPE_CHECKING, Any, Concatenate, Self

import grpc

from gatecell.client import requests
from gatecell.client.base import LOOK_AHEAD, BaseClient, Patience
from gatecell.client.connection import Tls
from gatecell.client.requests import Arguments, Rpc
from gatecell.client.results import Result
from gatecell.errors import GatecellError, Overloaded, RateLimited

if TYPE_CHECKING:
    from gatecell.client.workspace.handle import Workspace


def _unary[**P, T](build: Callable[P, Rpc[T]]) -> Callable[Concatenate["Client", P], T]:
    @wraps(build, assigned=("__name__", "__doc__"))
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._send(build(*args, **kwargs))

    return method


def _streaming[**P, T](
    build: Callable[P, Rpc[T | None]],
) -> Callable[Concatenate["Client", P], Generator[T]]:
    @wraps(build, assigned=("__name__", "__doc__"))
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Generator[T]:
        return self._receive(build(*args, **kwargs))

    return method


class Client(BaseClient):
    """Safe to share between threads."""

    def __init__(
        self, address: str | None = None, *, api_key: str | None = None, tls: Tls | None = None
    ) -> None:
        super().__init__(address, api_key=api_key, tls=tls)
        self._connect(grpc)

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

    def workspace(self, run_id: str, *, caller: str = "") -> "Workspace":
        """The files of a run. An admin's key names the run's `caller`."""
        from gatecell.client.workspace.handle import Workspace
        from gatecell.client.workspace.wire import Wire

        return Workspace(Wire(self._connection, self._channel, run_id, caller))

    def map(self, tool: str, each: Iterable[Arguments], **options: Any) -> Iterator[Result]:
        """Calls `tool` once for each item, at the server's capacity; results come in order.

        Rate limits and overload are waited out. `options` are those of `execute`.
        """
        abandoned = Event()

        def call(arguments: Arguments) -> Result:
            while True:
                try:
                    return self.execute(tool, arguments, **options)
                except (RateLimited, Overloaded) as busy:
                    if abandoned.wait(busy.retry_after):
                        raise

        width = self._send(requests.capacity())
        threads, started = ThreadPoolExecutor(width), deque[Future[Result]]()
        try:
            for arguments in each:
                started.append(threads.submit(copy_context().run, call, arguments))
                if len(started) >= LOOK_AHEAD * width:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            abandoned.set()
            threads.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send[T](self, rpc: Rpc[T]) -> T:
        patience = Patience(rpc)
        while True:
            try:
                return rpc.read(self._start(rpc, patience.next_timeout()))
            except grpc.RpcError as error:
                failure = self._connection.translate(error)
            except GatecellError as error:
                failure = error
            time.sleep(patience.pause_after(failure))

    def _receive[T](self, rpc: Rpc[T | None]) -> Generator[T]:
        stream = self._start(rpc, rpc.timeout)
        try:
            for message in stream:
                if (event := rpc.read(message)) is not None:
                    yield event
        except grpc.RpcError as error:
            raise self._connection.translate(error) from None
        finally:
            stream.cancel()
