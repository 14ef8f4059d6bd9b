"""Puts the parts together, reloads them and takes them apart."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from pathlib import Path
from typing import Any

import structlog

from gatecell.calls import approval, webhook, wrapped
from gatecell.calls.board import APPROVALS
from gatecell.calls.chores import in_background, regularly
from gatecell.calls.conductor import Conductor
from gatecell.calls.membership import Membership
from gatecell.calls.oversight import Oversight
from gatecell.calls.parts import Parts
from gatecell.calls.runtime import Runtime
from gatecell.calls.tending import Tending
from gatecell.calls.upkeep import Upkeep
from gatecell.cells import Pool
from gatecell.cells.backend import Backend, Progress
from gatecell.cells.choice import backend_for
from gatecell.config.base import Mistake
from gatecell.config.document import Document
from gatecell.config.root import Config
from gatecell.credentials.tokens import Issuer
from gatecell.egress.broker import Broker
from gatecell.gate.policy import Policy
from gatecell.screening import compile_patterns
from gatecell.store import approvals, folder
from gatecell.store.audit import chain
from gatecell.store.database import Store, StoreError
from gatecell.store.sqlite import Sqlite

_log = structlog.get_logger()
_COLLECT_EVERY = 60.0
_FIXED = ("server", "store", "kubernetes")


class Service:
    """A running gatecell, without its front doors."""

    def __init__(self, parts: Parts, own_ports: set[int], progress: Progress) -> None:
        self.parts = parts
        self.own_ports = own_ports
        """The front doors add their ports here, and the broker never dials them."""
        self.conductor = Conductor(parts)
        self.runtime = Runtime(parts, self.conductor)
        self.oversight = Oversight(parts, self.conductor)
        self._tending, self._opened = Tending(parts, self.conductor), asyncio.Event()
        self._progress = progress
        self._reloading = asyncio.Lock()

    @classmethod
    @asynccontextmanager
    async def running(
        cls,
        policy: Policy,
        state: Path,
        progress: Progress,
        backend: Callable[[str], Backend] | None = None,
    ) -> AsyncIterator["Service"]:
        async with AsyncExitStack() as stack:
            config = policy.config
            store = stack.enter_context(closing(Store(state, config.store)))
            stack.enter_context(folder.sole_server(state))
            _require_nothing_left_behind(store)
            await store.write(lambda tx: Issuer.of(tx).prepare())
            stack.push_async_callback(store.flush)
            own_ports: set[int] = set()
            pool = Pool(
                config.profiles,
                config.capacity,
                owner=_owner(store),
                state=state,
                backend=backend or backend_for(config),
            )
            stack.push_async_callback(pool.close)
            broker = _broker(config, state, own_ports)
            compile_patterns()
            await pool.start(progress, wrapped.servers(config, broker))
            parts = Parts(store, pool, policy, broker)
            stack.callback(lambda: parts.broker.close())
            service = cls(parts, own_ports, progress)
            await parts.workspaces.check()
            if store.postgres:
                membership = Membership(parts, service.conductor, store.postgres)
                await stack.enter_async_context(membership.held())
            await service._record_config("started")
            await wrapped.hold_to_pins(parts)
            await service._tending.end_orphans()
            await stack.enter_async_context(in_background(*service._chores()))
            await stack.enter_async_context(
                Upkeep(store, lambda: parts.policy.config.audit).running()
            )
            stack.push_async_callback(service.drain, 0)
            yield service

    async def open(self) -> None:
        """For when start-up can no longer fail, since starting a call uses up its approval."""
        self._opened.set()

    async def reload(self, document: Document) -> None:
        """Takes on a new config whole, or raises and keeps the old one."""
        async with self._reloading:
            parts = self.parts
            policy = await asyncio.to_thread(compile_policy, document)
            config = policy.config
            with document.locating():
                for section in _FIXED:
                    if getattr(config, section) != getattr(parts.policy.config, section):
                        raise Mistake("a change here needs a restart, not a reload", section)
                broker = _broker(config, parts.store.folder, self.own_ports)
                await parts.pool.reconfigure(
                    config.profiles,
                    config.capacity,
                    self._progress,
                    wrapped.servers(config, broker),
                )
            parts.broker.close()
            parts.policy, parts.broker = policy, broker
            try:
                await self._record_config("reloaded")
            except StoreError as error:  # Each decision names its config, so nothing is lost.
                _log.error("reload not audited", cause=str(error))
            await wrapped.hold_to_pins(parts)

    async def drain(self, patience: float) -> None:
        await self.conductor.drain(patience)
        await self.runtime.finish_errands()

    def _chores(self) -> list[Coroutine[Any, Any, None]]:
        return [
            regularly(lambda: 0.25, self._lapse_approvals),
            regularly(lambda: 1, partial(webhook.notify, self.parts, self.oversight)),
            regularly(lambda: _COLLECT_EVERY, self._collect_workspaces),
            self._tend(),
        ]

    async def _tend(self) -> None:
        await self._opened.wait()
        await self._tending.run()

    async def _lapse_approvals(self) -> None:
        if await self.parts.store.read(approvals.expired):
            rows = await self.parts.store.write(partial(approval.lapse, self.parts))
            self.parts.board.announce(APPROVALS, *(row.id for row in rows))

    async def _collect_workspaces(self) -> None:
        await self.parts.workspaces.collect(self.parts.policy.config.workspaces.idle)

    async def _record_config(self, action: str) -> None:
        digest = self.parts.policy.config.digest
        await self.parts.store.write(
            lambda tx: chain.append(tx, chain.Kind.CONFIG, chain.About(), action, config=digest)
        )


def compile_policy(document: Document) -> Policy:
    with document.locating():
        return Policy(document.parse(Config))


def _broker(config: Config, state: Path, own_ports: set[int]) -> Broker:
    rules = [rule for tool in config.tools.values() for rule in tool.egress or ()]
    broker = Broker(config.egress, config.secrets, state, own_ports, rules=rules)
    webhook.signing_key(config)  # After the broker, which names any secret that is missing.
    return broker


def _owner(store: Store) -> str:
    """Marks this server's cells. A server on a copy of the state folder must not sweep them."""
    name = folder.mark_shared(store.folder) if store.shared else store.deployment
    return hashlib.sha256(f"{name} {store.folder.resolve()}".encode()).hexdigest()[:16]


def _require_nothing_left_behind(store: Store) -> None:
    """Or a change of `store:` would seem to have lost every key, run and record."""
    if store.shared and (store.folder / folder.DATABASE).exists():
        with closing(Sqlite(store.folder, create=False)) as earlier:
            if earlier.site.deployment != store.deployment:
                raise Mistake(
                    f"{store.folder} holds a SQLite store that is not in this database; move it"
                    " with `gatecell store migrate`, or give this server another --state",
                    "store",
                    "postgres",
                )
