"""Puts the parts together, reloads them and takes them apart."""

import asyncio
import fcntl
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import structlog

from gatecell.calls import approval, webhook, wrapped
from gatecell.calls.board import APPROVALS
from gatecell.calls.conductor import Conductor
from gatecell.calls.oversight import Oversight
from gatecell.calls.parts import Parts
from gatecell.calls.runtime import Runtime
from gatecell.calls.upkeep import Upkeep
from gatecell.cells import Pool
from gatecell.cells.backend import Backend
from gatecell.cells.choice import backend_for
from gatecell.config.base import Mistake
from gatecell.config.document import Document
from gatecell.config.root import Config
from gatecell.credentials.tokens import Issuer
from gatecell.egress.broker import Broker
from gatecell.errors import GatecellError
from gatecell.gate.policy import Policy
from gatecell.screening import compile_patterns
from gatecell.store import approvals
from gatecell.store.audit import chain
from gatecell.store.database import Store, StoreError

_log = structlog.get_logger()
Progress = Callable[[str], None]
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
            store = stack.enter_context(closing(Store(state)))
            stack.enter_context(_sole_server(state))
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
            parts = Parts(store, pool, Issuer(state, f"gatecell:{store.server}"), policy, broker)
            stack.callback(lambda: parts.broker.close())
            service = cls(parts, own_ports, progress)
            await parts.workspaces.check()
            await service._record_config("started")
            await wrapped.hold_to_pins(parts)
            await service.conductor.recover()
            for chore in service._chores():
                stack.callback(asyncio.create_task(chore).cancel)
            await stack.enter_async_context(
                Upkeep(store, lambda: parts.policy.config.audit).running()
            )
            stack.push_async_callback(service.drain, 0)
            yield service

    async def open(self) -> None:
        """For when start-up can no longer fail, since starting a call uses up its approval."""
        await self.conductor.resume_approved()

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
            _regularly(0.25, self._lapse_approvals),
            _regularly(1, partial(webhook.notify, self.parts, self.oversight)),
            _regularly(_COLLECT_EVERY, self._collect_workspaces),
        ]

    async def _lapse_approvals(self) -> None:
        with self.parts.store.reading() as tx:
            due = approvals.expired(tx)
        if due:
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
    return hashlib.sha256(f"{store.server} {store.folder.resolve()}".encode()).hexdigest()[:16]


async def _regularly(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await chore()
        except Exception:
            _log.exception("background work failed; it will be tried again")
        await asyncio.sleep(seconds)


@contextmanager
def _sole_server(state: Path) -> Iterator[None]:
    """A second server would take the first one's running calls for crashed ones."""
    with open(state / "server.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GatecellError(
                f"Another server is using {state}. Stop it, or give this one its own --state."
            ) from None
        yield
