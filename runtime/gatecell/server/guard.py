"""What every RPC has around it: a key with the right role, and errors turned into statuses."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import aclosing
from typing import Any, NoReturn

import structlog
from grpc import aio

from gatecell.calls.service import Service
from gatecell.credentials.keys import Principal, Role, authenticate
from gatecell.errors import Forbidden, GatecellError, Unauthenticated
from gatecell.store.database import StoreError
from gatecell.telemetry.timeline import PARENT, Parent
from gatecell.v1.statuses import to_status

_log = structlog.get_logger()
Context = aio.ServicerContext[Any, Any]


class Door:
    def __init__(self, service: Service) -> None:
        self.service = service

    async def admit(self, context: Context, roles: tuple[Role, ...]) -> Principal:
        metadata = dict(context.invocation_metadata() or ())
        if traceparent := metadata.get("traceparent"):
            PARENT.set(Parent(str(traceparent), str(metadata.get("tracestate", ""))))
        scheme, _, key = str(metadata.get("authorization", "")).partition(" ")
        if scheme.lower() != "bearer" or not key:
            raise Unauthenticated("Send an API key as the metadata `authorization: Bearer KEY`.")
        who = await self.service.parts.store.read(lambda tx: authenticate(tx, key))
        if who.role not in roles:
            needed = " or ".join(roles)
            raise Forbidden(f"This needs a key with the role {needed}; this one has {who.role}.")
        return who

    async def abort(self, context: Context, error: Exception) -> NoReturn:
        if not isinstance(error, GatecellError):
            _log.error("request failed", exc_info=error)
            error = GatecellError("The runtime failed. The cause is in the server's log.")
        elif isinstance(error, StoreError):
            _log.error("store failed", cause=str(error))
        code, details, trailers = to_status(error)
        self.service.parts.reports.metrics.rpc_failed(code.name)
        await context.abort(code, details, trailers)


def unary[D: Door, Q, A](
    *roles: Role,
) -> Callable[
    [Callable[[D, Principal, Q], Awaitable[A]]],
    Callable[[D, Q, Context], Coroutine[Any, Any, A]],
]:
    def guard(
        work: Callable[[D, Principal, Q], Awaitable[A]],
    ) -> Callable[[D, Q, Context], Coroutine[Any, Any, A]]:
        async def handler(self: D, request: Q, context: Context) -> A:
            try:
                return await work(self, await self.admit(context, roles), request)
            except Exception as error:
                await self.abort(context, error)

        return handler

    return guard


def streaming[D: Door, Q, A](
    *roles: Role, recheck: bool = False
) -> Callable[
    [Callable[[D, Principal, Q], AsyncGenerator[A]]],
    Callable[[D, Q, Context], AsyncIterator[A]],
]:
    """With `recheck`, a stream that outlives its key's revocation sends nothing more."""

    def guard(
        work: Callable[[D, Principal, Q], AsyncGenerator[A]],
    ) -> Callable[[D, Q, Context], AsyncIterator[A]]:
        async def handler(self: D, request: Q, context: Context) -> AsyncIterator[A]:
            try:
                who = await self.admit(context, roles)
                async with aclosing(work(self, who, request)) as answers:
                    async for answer in answers:
                        if recheck:
                            await self.admit(context, roles)
                        yield answer
            except Exception as error:
                await self.abort(context, error)

        return handler

    return guard
