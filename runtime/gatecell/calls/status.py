"""How a server is doing, for `gatecell status`, the probes and the metrics."""

import asyncio
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import cast

from gatecell.calls.parts import Parts
from gatecell.store import approvals, servers
from gatecell.store.transaction import StoreError, Transaction
from gatecell.v1.oversight_pb2 import Approval, GetStatusResponse

_STORE_PATIENCE = 0.8
"""A kubelet gives a probe one second by default."""
_DOWN_AFTER_A_FAILED_WRITE = 10.0


class Status:
    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self._version = version("gatecell")
        self._looks: dict[object, asyncio.Task[object]] = {}

    async def obstacles(self) -> list[str]:
        """Why the server cannot take calls. Empty if it can."""
        readable = await self._read(servers.alive) is not None
        return self._obstacles(readable)

    async def whole(self) -> GetStatusResponse:
        parts, found = self.parts, await self._read(_in_the_store)
        parts.reports.flush()
        config, pool = parts.policy.config, parts.pool.status()
        obstacles = self._obstacles(found is not None)
        status = GetStatusResponse(
            ready=not obstacles,
            obstacles=obstacles,
            version=self._version,
            uptime=time.monotonic() - parts.reports.started,
            config=config.digest,
            reload_failed=parts.reports.reload_failed,
            draining=parts.board.closing,
            engine="kubernetes" if config.kubernetes else "docker",
            engine_up=pool.engine_up,
            store="postgres" if parts.store.shared else "sqlite",
            store_up=found is not None and self._writes_succeed(),
            capacity=pool.capacity,
            queue_oldest=parts.reports.longest_queued(),
            outcomes=parts.reports.metrics.outcomes(),
            console=parts.reports.console,
        )
        with suppress(OSError):
            status.state_size, _, status.state_free = shutil.disk_usage(parts.store.folder)
        for name, cells in pool.profiles.items():
            status.pools.add(name=name, warm=cells.warm, busy=cells.busy, queued=cells.queued)
        if found is not None:
            status.MergeFrom(found)
        return status

    def _obstacles(self, readable: bool) -> list[str]:
        holds = {
            "draining": self.parts.board.closing,
            "engine down": not self.parts.pool.status().engine_up,
            "store down": not (readable and self._writes_succeed()),
        }
        return [obstacle for obstacle, present in holds.items() if present]

    def _writes_succeed(self) -> bool:
        store = self.parts.store
        # By time and not by the next success, since a server that is not ready gets no calls.
        recovered = time.monotonic() - store.failed_at > _DOWN_AFTER_A_FAILED_WRITE
        return recovered and store.site.is_held

    async def _read[T](self, work: Callable[[Transaction], T]) -> T | None:
        """None if the store fails or hangs. Askers share a read, so that they cannot pile up."""
        look = self._looks.get(work)
        if look is None or look.done():
            look = self._looks[work] = asyncio.create_task(self._attempt(work))
        await asyncio.wait([look], timeout=_STORE_PATIENCE)
        return cast("T | None", look.result()) if look.done() else None

    async def _attempt[T](self, work: Callable[[Transaction], T]) -> T | None:
        with suppress(StoreError):
            return await self.parts.store.read(work)
        return None


def _in_the_store(tx: Transaction) -> GetStatusResponse:
    asked = [Approval.FromString(shown).asked for shown in approvals.waiting(tx)]
    found = GetStatusResponse(
        approvals_waiting=len(asked), approvals_oldest=max(0, tx.now - min(asked, default=tx.now))
    )
    for seat in servers.alive(tx):
        found.servers.add(**seat._asdict())
    return found
