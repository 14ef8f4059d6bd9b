"""A server as a process: start-up, signals and logging."""

import asyncio
import gc
import resource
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
from gatecell.config.telemetry import LogLevel, Telemetry
from gatecell.errors import GatecellError
from gatecell.server import memory, rpc, scraping
from gatecell.telemetry import logs, outlets

_log = structlog.get_logger()
Source = Path | Mapping[str, Any]


@dataclass
class Running:
    service: Service
    address: Address
    http: Address | None
    stopping: asyncio.Event


def run(main: Coroutine[Any, Any, None]) -> None:
    memory.use_one_heap()
    logs.configure("warning")
    # A core would hold secrets and users' data. Where cores go to a pipe, only 1 stops them, not 0.
    with suppress(ValueError):  # The hard limit is 0, and cannot be raised.
        resource.setrlimit(resource.RLIMIT_CORE, (1, 1))
    # Threads that talk to the engine would otherwise hold up a warm call for 5 ms at a time.
    sys.setswitchinterval(0.0005)
    try:
        uvloop.run(main)
    finally:
        logs.lines().flush()


async def serve(source: Source, state: Path, listen: Address | None) -> None:
    """Serves until SIGTERM or SIGINT, then drains."""
    async with running(
        source, state, listen, lambda step: _log.info(step), console=True, log_level="info"
    ) as server:
        _log.info(
            "listening",
            address=str(server.address),
            http=server.http and str(server.http),
            console=server.service.parts.reports.console or None,
        )
        await server.stopping.wait()
        _log.info("draining")


@asynccontextmanager
async def running(
    source: Source,
    state: Path,
    listen: Address | None,
    progress: Callable[[str], None],
    *,
    console: bool = False,
    log_level: LogLevel = "warning",
) -> AsyncIterator[Running]:
    """`console` and `log_level` count where the config is silent."""
    document, loop = Document(source), asyncio.get_running_loop()
    stopping, reloading = asyncio.Event(), asyncio.Event()
    loop.add_signal_handler(signal.SIGHUP, reloading.set)
    async with AsyncExitStack() as stack:
        policy = compile_policy(document)
        settings = policy.config.server
        _set_up_logs(policy.config.telemetry, log_level)
        if listen:
            settings.require_protection(listen)
        with document.locating():
            # Faults in these show now, before any cell has started.
            scraping.metrics_token(policy.config)
            if settings.tls:
                rpc.credentials(settings.tls)
            send = stack.enter_context(outlets.opened())
            service = await stack.enter_async_context(Service.running(policy, state, progress))
            stack.enter_context(service.parts.reports.sending(send))
            http = None
            if settings.http or (console and settings.http is None):
                from gatecell.server.http import serving

                http = await stack.enter_async_context(serving(service, settings.http or None))
                service.parts.reports.console = settings.console_at(http)
            address = await stack.enter_async_context(
                rpc.serving(service, listen or settings.listen, http)
            )
        service.own_ports.update(bound.port for bound in (address, http) if bound and bound.port)
        await service.open()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stopping.set)
        reloads = asyncio.create_task(_reload_when(reloading, service, source, log_level))
        stack.callback(reloads.cancel)
        stack.callback(asyncio.create_task(memory.return_when_quiet()).cancel)
        # What start-up built lives for good; without this, each full collection walks all of it.
        gc.freeze()
        yield Running(service, address, http, stopping)


def _set_up_logs(settings: Telemetry, usual_level: LogLevel) -> None:
    logs.configure(settings.log_level or usual_level, settings.log_format)


async def _reload_when(
    asked: asyncio.Event, service: Service, source: Source, log_level: LogLevel
) -> None:
    parts = service.parts
    while await asked.wait():
        asked.clear()
        try:
            await service.reload(await asyncio.to_thread(Document, source))
        except GatecellError as error:
            parts.reports.reload_failed = True
            _log.error("config not reloaded", cause=str(error))
        except Exception:
            parts.reports.reload_failed = True
            _log.exception("config not reloaded")
        else:
            parts.reports.reload_failed = False
            # Whoever sent the signal looks for the answer, whatever the level.
            logs.configure("info", parts.policy.config.telemetry.log_format)
            _log.info("config reloaded", config=parts.policy.config.digest)
            _set_up_logs(parts.policy.config.telemetry, log_level)
