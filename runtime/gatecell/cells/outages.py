"""Notices that the engine is down, waits for it, and clears away what it left."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress

import structlog

from gatecell.cells.backend import Backend
from gatecell.errors import GatecellError

log = structlog.get_logger()

_PING_INTERVAL, _PROBE_INTERVAL = 2.0, 0.25
_PATIENCE = 3.0
_SWEEPS, _SWEEP_INTERVAL = 20, 3.0


class Outages:
    def __init__(
        self,
        backend: Backend,
        spawn: Callable[[Coroutine[None, None, None]], None],
        on_lasting: Callable[[str], None],
        on_over: Callable[[], None],
    ) -> None:
        self.current: str | None = None
        """Why the engine cannot be used, while that lasts."""
        self.no_sweep = asyncio.Lock()
        """Held while profiles are made ready, since a sweep would take the containers for that."""
        self._backend, self._spawn = backend, spawn
        self._on_lasting, self._on_over = on_lasting, on_over
        self._sweeps_left = 0

    def watch(self) -> None:
        """An engine that hangs breaks no connection, so only asking finds it out."""
        self._spawn(self._keep_asking())

    def begin(self, error: GatecellError) -> None:
        if not self.current:
            log.error("the engine is down", reason=str(error))
            self.current = "The container engine is not answering, so no tool can run for now."
            self._spawn(self._await_engine(self.current))

    def keep_sweeping(self) -> None:
        """An engine that faltered may complete an old request late, or fail to remove a cell."""
        if not self._sweeps_left:
            self._spawn(self._sweep())
        self._sweeps_left = _SWEEPS

    async def _keep_asking(self) -> None:
        while True:
            await asyncio.sleep(_PING_INTERVAL)
            try:
                if not self.current:
                    await self._backend.ping()
            except GatecellError as error:
                self.begin(error)

    async def _await_engine(self, message: str) -> None:
        patience = time.monotonic() + _PATIENCE
        while self.current:
            await asyncio.sleep(_PROBE_INTERVAL)
            try:
                await self._backend.ping()
                await self._backend.connect()
                await self._backend.sweep()
                self.current = None
            except GatecellError:
                if time.monotonic() > patience:
                    self._on_lasting(message)
        log.info("the engine is back")
        self.keep_sweeping()
        self._on_over()

    async def _sweep(self) -> None:
        while self._sweeps_left:
            await asyncio.sleep(_SWEEP_INTERVAL)
            async with self.no_sweep:
                with suppress(GatecellError):
                    await self._backend.sweep()
            self._sweeps_left -= 1
