"""The pool: turns profiles into warm cells, and admits calls to them."""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import structlog

from gatecell.cells.backend import Backend, CellFailed, Progress, Spec
from gatecell.cells.cell import Cell
from gatecell.cells.job import Server
from gatecell.cells.line import Waiter
from gatecell.cells.room import Pressure, check_fit, default_cells
from gatecell.cells.shelf import Prepare
from gatecell.cells.stock import RETRY_AFTER, Stock
from gatecell.config.base import Mistake
from gatecell.config.profiles import Capacity, Limits, Profile
from gatecell.config.wrapped import pool_of
from gatecell.display import escape
from gatecell.errors import Overloaded, Unavailable

log = structlog.get_logger()


class Serving(NamedTuple):
    """Cells of a profile that are kept for one server's tools, under `pool_of` its name."""

    server: Server
    profile: str
    warm: int


@dataclass(frozen=True)
class ProfileStatus:
    warm: int
    busy: int
    queued: int


@dataclass(frozen=True)
class Status:
    profiles: Mapping[str, ProfileStatus]
    capacity: int
    """Cells that may be alive at once."""
    engine_up: bool


class Place:
    """One call's right to a cell. Whoever reserves it must release it."""

    def __init__(
        self, stock: Stock, spec: Spec, profile: str, caller: str, forget: Callable[["Place"], None]
    ) -> None:
        self.profile = profile
        self.caller = caller
        self._stock = stock
        self._spec = spec
        self._forget = forget
        self._cell: Cell | None = None
        self._waiter: Waiter | None = None
        self._released = False

    @property
    def busy(self) -> bool:
        return self._cell is not None

    def cell_now(self, run: Hashable = None) -> Cell | None:
        """The cell that was set aside for `run`, or a warm one if nobody is ahead."""
        if self._released:
            raise RuntimeError("this place was released")
        self._cell = self._cell or self._stock.take(self._spec, run)
        return self._cell

    async def cell(self) -> Cell:
        """Wait for a cell, in turns between callers. Raises `Unavailable` if none can start."""
        if cell := self.cell_now():
            return cell
        waiter = self._waiter = self._stock.join(self.caller, self._spec)
        try:
            cell = await waiter.cell
            if self._released:
                raise asyncio.CancelledError
        except BaseException:
            self._stop_waiting()
            raise
        self._cell, self._waiter = cell, None
        return cell

    def release(self) -> None:
        """Destroy the cell, if one was taken. A pending `cell()` is cancelled."""
        if not self._released:
            self._released = True
            self._forget(self)
            self._stop_waiting()
            if self._cell:
                self._stock.release(self._cell)

    def _stop_waiting(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter:
            self._stock.leave(waiter)


class Pool:
    def __init__(
        self,
        profiles: Mapping[str, Profile],
        capacity: Capacity,
        *,
        owner: str,
        state: Path,
        backend: Callable[[str], Backend] | None = None,
    ) -> None:
        """`owner` is the same at every start of one server, and differs between servers."""
        from gatecell.cells.docker import Docker  # docker-py is slow to import.

        self._profiles = profiles
        self._capacity = capacity
        self._backend: Backend = (backend or Docker)(owner)
        self._stock = Stock(self._backend)
        self._pressure = Pressure(state)
        self._specs: Mapping[str, Spec] = {}
        self._listings: Mapping[Spec, bytes] = {}
        self._places: dict[str, set[Place]] = {}
        self._configuring = asyncio.Lock()
        self._closed = False

    async def start(self, progress: Progress, servers: Sequence[Serving] = ()) -> None:
        """Returns once a cell of each profile has come up. On failure nothing is left behind."""
        try:
            await self._backend.connect()
            await self._backend.sweep()
            await self.reconfigure(self._profiles, self._capacity, progress, servers)
            self._stock.outages.watch()
        except BaseException:
            await self.close()
            raise

    async def reconfigure(
        self,
        profiles: Mapping[str, Profile],
        capacity: Capacity,
        progress: Progress,
        servers: Sequence[Serving] = (),
    ) -> None:
        """Whole or not at all. Calls that have a place keep the settings that they began with."""
        async with self._configuring, self._stock.outages.no_sweep:
            machine = await self._backend.connect()
            specs: dict[str, Spec] = {}
            tried: dict[Spec, Cell] = {}
            try:
                for name, profile in profiles.items():
                    try:
                        check_fit(profile, machine)
                        spec = specs[name] = await self._backend.prepare(profile, progress)
                        if spec not in tried and spec not in self._specs.values():
                            tried[spec] = await self._try(spec)
                    except Mistake as mistake:
                        raise mistake.under("profiles", name) from None
                profiles = dict(profiles)
                for server, base, warm in servers:
                    name = pool_of(server.name)
                    profiles[name] = profiles[base].model_copy(update={"warm": warm})
                    spec = specs[name] = replace(specs[base], preload=(), server=server)
                    # Even one that was there before, so that its listing is today's.
                    progress(f"Starting the wrapped server {server.name}")
                    tried[spec] = await self._try(spec)
                targets: Counter[Spec] = Counter()
                for name, spec in specs.items():
                    targets[spec] += profiles[name].warm
                cells = capacity.cells or default_cells(profiles, machine)
                if targets.total() > cells:
                    log.warning("not all warm cells fit", warm=targets.total(), capacity=cells)
                self._specs, self._capacity = specs, capacity
                self._listings = {spec: cell.listing or b"" for spec, cell in tried.items()}
                # Starting a container is part computing and part waiting on the kernel.
                self._stock.aim(targets, cells, parallel=4 * machine.cpus)
            finally:
                for cell in tried.values():
                    self._stock.offer(cell)
                self._stock.balance()

    def image_id(self, profile: str) -> str:
        return self._specs[profile].image.id

    def listing(self, server: str) -> bytes:
        """What a server answered to `tools/list` when the pool was last configured."""
        return self._listings[self._specs[pool_of(server)]]

    def is_standard(self, cell: Cell) -> bool:
        """Not so if its call lowered a limit, or if it has the settings of an earlier config."""
        return cell.spec in self._specs.values()

    def rouse(self, profile: str) -> None:
        """For when a call may be coming: an idle cell takes a millisecond to answer at first."""
        if spec := self._specs.get(profile):
            self._stock.rouse(spec)

    def reserve(self, profile: str, caller: str, limits: Limits) -> Place:
        """Admit a call, or raise `Overloaded` or `Unavailable`. No cell is taken or started."""
        if self._closed or profile not in self._specs:
            raise Unavailable("The server is starting, reloading or shutting down.", RETRY_AFTER)
        if outage := self._stock.outages.current:
            raise Unavailable(outage, RETRY_AFTER)
        if shortage := self._pressure.shortage():
            raise Overloaded(f"The server is short of {shortage}.", 5.0)
        if not self._has_room_for(caller):
            message = f"All cells are busy, and the queue of {self._capacity.queue} is full."
            raise Overloaded(message, 1.0)
        spec = self._specs[profile].within(limits)
        place = Place(self._stock, spec, profile, caller, self._forget)
        self._places.setdefault(caller, set()).add(place)
        return place

    def set_aside(self, profile: str, run: Hashable, prepare: Prepare, most: int) -> None:
        """Keep a cell for the next call of `run`, if there is room, and for at most `most` runs.

        `prepare` gets the cell, which from then on serves that run or nobody.
        """
        if spec := self._specs.get(profile):
            self._stock.set_aside(spec, run, prepare, most)

    def status(self) -> Status:
        count = Counter((p.profile, p.busy) for held in self._places.values() for p in held)
        profiles = {
            name: ProfileStatus(self._stock.warm(spec), count[name, True], count[name, False])
            for name, spec in self._specs.items()
        }
        return Status(profiles, self._stock.capacity, not self._stock.outages.current)

    async def close(self) -> None:
        """Every container of this pool is gone when this returns. Running jobs end as faults."""
        self._closed = True
        await self._stock.close()
        await self._backend.close()

    def _has_room_for(self, caller: str) -> bool:
        queue = self._capacity.queue
        waiting = sum(map(len, self._places.values())) - self._stock.capacity
        if waiting < queue:
            return True
        # One caller can fill the queue, but not shut others out of their equal share of it.
        share = queue // len(self._places.keys() | {caller})
        return len(self._places.get(caller, ())) < share and waiting < 2 * queue

    def _forget(self, place: Place) -> None:
        held = self._places[place.caller]
        held.remove(place)
        if not held:
            del self._places[place.caller]

    async def _try(self, spec: Spec) -> Cell:
        try:
            return await self._stock.launch(spec, trial=True)
        except CellFailed as failure:
            if spec.server:
                problem = f"this server does not start ({escape(str(failure))})"
                raise Mistake(problem, "wrapped", spec.server.name, "command") from None
            if spec.preload:
                self._stock.offer(await self._try(replace(spec, preload=())))
                problem = "a cell cannot import these: mend the list, the image or the limits"
                raise Mistake(f"{problem} ({failure})", "preload") from None
            raise Mistake(f"a cell of this profile does not start ({failure})") from None
