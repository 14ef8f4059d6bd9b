"""A server as a process: start-up, signals and logging."""

import asyncio
import gc
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import structlog
import uvloop

from gatecell.addresses import Address
from gatecell.calls.service import Service, compile_policy
from gatecell.config.document import Document
from gatecell.errors import GatecellError
from gatecell.server import rpc

_log = structlog.get_logger()
Source = Path | Mapping[str, Any]


@dataclass
class Running:
    service: Service
    address: Address
    http: Address | None
    stopping: asyncio.Event


class _Lines:
    """Drops a line that it cannot write: a full disk must not fail the code that reports it."""

    def info(self, line: str) -> None:
        with suppress(OSError):
            print(line + "\n", end="", file=sys.stderr, flush=True)

    debug = warning = error = exception = critical = info


def run(main: Coroutine[Any, Any, None]) -> None:
    renderers: list[structlog.typing.Processor] = (
        [structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)]
        if sys.stderr.isatty()
        else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    structlog.configure(
        [structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), *renderers],
        logger_factory=lambda *_: _Lines(),
    )
    # Threads that talk to the engine would otherwise hold up a warm call for 5 ms at a time.
    sys.setswitchinterval(0.0005)
    uvloop.run(main)


async def serve(source: Source, state: Path, listen: Address | None) -> None:
    """Serves until SIGTERM or SIGINT, then drains."""
    async with running(source, state, listen, lambda step: _log.info(step)) as server:
        _log.info("listening", address=str(server.address), http=server.http and str(server.http))
        await server.stopping.wait()
        _log.info("draining")


@asynccontextmanager
async def running(
    source: Source, state: Path, listen: Address | None, progress: Callable[[str], None]
) -> AsyncIterator[Running]:
    document, loop = Document(source), asyncio.get_running_loop()
    stopping, reloading = asyncio.Event(), asyncio.Event()
    loop.add_signal_handler(signal.SIGHUP, reloading.set)
    async with AsyncExitStack() as stack:
        policy = compile_policy(document)
        settings = policy.config.server
        if listen:
            settings.require_protection(listen)
        with document.locating():
            service = await stack.enter_async_context(Service.running(policy, state, progress))
            http = None
            if settings.http:
                from gatecell.server.http import serving

                http = await stack.enter_async_context(serving(service, settings.http))
            address = await stack.enter_async_context(
                rpc.serving(service, listen or settings.listen)
            )
        service.own_ports.update(bound.port for bound in (address, http) if bound and bound.port)
        await service.open()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stopping.set)
        stack.callback(asyncio.create_task(_reload_when(reloading, service, source)).cancel)
        # What start-up built lives for good; without this, each full collection walks all of it.
        gc.freeze()
        yield Running(service, address, http, stopping)


async def _reload_when(asked: asyncio.Event, service: Service, source: Source) -> None:
    while await asked.wait():
        asked.clear()
        try:
            await service.reload(await asyncio.to_thread(Document, source))
        except GatecellError as error:
            _log.error("config not reloaded", cause=str(error))
        except Exception:
            _log.exception("config not reloaded")
        else:
            _log.info("config reloaded", config=service.parts.policy.config.digest)
