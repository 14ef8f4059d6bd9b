"""Looks after the store while a server runs: signs checkpoints and applies retention."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from gatecell.calls.chores import attempt, in_background, regularly
from gatecell.config.oversight import Audit
from gatecell.credentials import checkpoints
from gatecell.errors import GatecellError
from gatecell.store import retention, servers
from gatecell.store.audit import seals
from gatecell.store.database import Store
from gatecell.store.locks import ENDED_CALLS, OWN_CHAIN, Locks
from gatecell.store.transaction import Transaction
from gatecell.units import MINUTE

_SWEEP_EVERY = 10 * MINUTE
_PAUSE = 0.02
"""Between batches, so that a backlog takes only a share of the store's time."""


class Upkeep:
    def __init__(self, store: Store, settings: Callable[[], Audit]) -> None:
        self._store, self._settings = store, settings
        self._filed: set[tuple[Path, seals.Seal]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises at once if the key or the checkpoint file is unusable. Ends with a checkpoint."""
        await self._store.write(checkpoints.signer)
        if file := self._settings().checkpoint_file:
            await asyncio.to_thread(_append, file, "")
        try:
            async with in_background(
                regularly(lambda: self._settings().checkpoint_every, self.checkpoint),
                regularly(self._sweep_interval, self.sweep),
            ):
                yield
        finally:
            await attempt(self.checkpoint)

    async def checkpoint(self) -> None:
        signed = await self._store.write(checkpoints.sign)
        if file := self._settings().checkpoint_file:
            if new := [seal.text + "\n" for seal in signed if (file, seal) not in self._filed]:
                await asyncio.to_thread(_append, file, "".join(new))
            self._filed = {(file, seal) for seal in signed}

    async def sweep(self) -> None:
        """Each server shortens its own chain, for which the others need not wait."""
        settings, now = self._settings(), time.time()
        results_before = now - settings.retain_results
        await self._in_batches(lambda tx: retention.remove_calls(tx, results_before), ENDED_CALLS)
        if not settings.retain:
            return
        before = now - settings.retain

        def shorten(tx: Transaction) -> int:
            return retention.remove_records(tx, checkpoints.signer(tx), before)

        await self._in_batches(shorten, OWN_CHAIN)
        if self._store.shared:
            await self._in_batches(lambda tx: sum(map(shorten, map(tx.on, servers.vacant(tx)))))

    async def _in_batches(self, remove: Callable[[Transaction], int], locks: Locks = None) -> None:
        while await self._store.write(remove, locks):  # noqa: ASYNC110
            await asyncio.sleep(_PAUSE)

    def _sweep_interval(self) -> float:
        settings = self._settings()
        return min(_SWEEP_EVERY, settings.retain_results, settings.retain or _SWEEP_EVERY)


def _append(file: Path, text: str) -> None:
    try:
        with file.open("a") as kept:
            print(text, end="", file=kept, flush=True)
            os.fsync(kept.fileno())
    except OSError as error:
        raise GatecellError(
            f"Cannot write checkpoints to {file}: {error.strerror}."
            " Make it writable, or change audit.checkpoint_file."
        ) from None
