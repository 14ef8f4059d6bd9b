"""The live cells: which to start next, who gets each, and their removal."""

import asyncio
from collections import Counter
from collections.abc import Coroutine, Hashable, Mapping

import structlog

from gatecell.cells.backend import Backend, CellFailed, Spec
from gatecell.cells.cell import Cell
from gatecell.cells.line import Line, Waiter
from gatecell.cells.outages import Outages
from gatecell.cells.shelf import Prepare, Shelf
from gatecell.errors import GatecellError, Unavailable

log = structlog.get_logger()

RETRY_AFTER = 2.0
# Removal and refill would take the CPU from a short call, or from its reply.
_AFTER_TAKING, _AFTER_RELEASE = 0.05, 0.005
_START_TIMEOUT = 120.0


class Stock:
    def __init__(self, backend: Backend) -> None:
        self.capacity = 0
        self.outages = Outages(backend, self._spawn, self._turn_away, self._resume)
        self._backend = backend
        self._targets: Mapping[Spec, int] = {}
        self._parallel = 1
        self._line = Line()
        self._warm: dict[Spec, list[Cell]] = {}
        self._shelf = Shelf(self._destroy)
        self._starting: Counter[Spec] = Counter()
        self._held: set[Cell] = set()
        self._removing = 0
        self._resting: set[Spec] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    def aim(self, targets: Mapping[Spec, int], capacity: int, parallel: int) -> None:
        """Keep `targets` warm, with at most `capacity` cells alive and `parallel` starting.

        Nothing starts until `balance`.
        """
        self._targets, self.capacity, self._parallel = targets, capacity, parallel
        self._shelf.trim(0)
        for spec, cells in list(self._warm.items()):
            # What a waiting server listed may be older than the pins that come with these targets.
            while len(cells) > (0 if spec.server else targets.get(spec, 0)):
                self._destroy(cells.pop())
            if not cells:
                del self._warm[spec]

    def warm(self, spec: Spec) -> int:
        return len(self._warm.get(spec, ()))

    def rouse(self, spec: Spec) -> None:
        if cells := self._warm.get(spec):
            cells[0].rouse()

    def take(self, spec: Spec, run: Hashable = None) -> Cell | None:
        """The cell that was set aside for `run`, or a warm one.

        There is never a warm one while a call waits for the same spec.
        """
        cell = (self._shelf.take(spec, run) if run else None) or self._take_warm(spec)
        if cell:
            self._held.add(cell)
        return cell

    def set_aside(self, spec: Spec, run: Hashable, prepare: Prepare, most: int) -> None:
        if self._closed or not (most := min(most, self.capacity // 2)):
            return
        self._shelf.ask(spec, run, prepare, most)
        if not self._shelf.wanted()[spec]:
            return
        if cell := self._take_warm(spec):
            self._shelf.fill(cell)
        else:
            asyncio.get_running_loop().call_later(_AFTER_RELEASE, self.balance)

    def join(self, caller: str, spec: Spec) -> Waiter:
        waiter = Waiter(caller, spec, asyncio.get_running_loop().create_future())
        self._line.join(waiter)
        if self._closed:
            self._turn_away("The server is shutting down.")
        self.balance()
        return waiter

    def leave(self, waiter: Waiter) -> None:
        """Give up waiting. A cell that arrived in the meantime is unused, and goes to the next."""
        self._line.leave(waiter)
        arrival = waiter.cell
        if not (arrival.cancel() or arrival.cancelled() or arrival.exception()):
            self._held.discard(arrival.result())
            self.offer(arrival.result())

    def release(self, cell: Cell) -> None:
        if self._line or not cell.at_rest:
            self._retire(cell)
        else:
            asyncio.get_running_loop().call_later(_AFTER_RELEASE, self._retire, cell)

    async def launch(self, spec: Spec, *, trial: bool = False) -> Cell:
        """Start a cell and wait for its guest. The caller must `offer` it.

        A `trial` starts even a server that is to start with its call, and so uses up that cell.
        """
        cell = Cell(spec, await self._backend.start(spec), self._lost)
        try:
            async with asyncio.timeout(_START_TIMEOUT):
                await cell.ready()
            if spec.server and (spec.server.ahead or trial):
                await cell.start_server(spec.server)
                if not spec.server.ahead:
                    cell.close()
        except BaseException as error:
            self._destroy(cell)
            if isinstance(error, TimeoutError):
                raise CellFailed(f"it was not ready after {_START_TIMEOUT:g}s") from None
            raise
        return cell

    def offer(self, cell: Cell) -> None:
        """Give an unused cell to the call whose turn it is, or set it aside, or keep it warm."""
        spec = cell.spec
        if self._closed or not cell.at_rest:
            self._destroy(cell)
        elif waiter := self._line.take(spec):
            self._held.add(cell)
            waiter.cell.set_result(cell)
        elif self._shelf.fill(cell):
            return
        elif self.warm(spec) < self._targets.get(spec, 0):
            self._warm.setdefault(spec, []).append(cell)
        else:
            self._destroy(cell)

    async def close(self) -> None:
        self._closed = True
        self._turn_away("The server is shutting down.")
        self._shelf.trim(0)
        for cell in (*self._held, *(cell for cells in self._warm.values() for cell in cells)):
            cell.close()
        self._held.clear()
        self._warm.clear()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def balance(self) -> None:
        """Start what is most needed, for as long as there is room."""
        if self._closed or self.outages.current:
            return
        while self._starting.total() < self._parallel:
            needed = self._needed()
            spec = needed or self._wanted_aside() or self._short()
            if spec is None:
                return
            idle = sum(map(len, self._warm.values())) + len(self._shelf.cells)
            if idle + len(self._held) + self._starting.total() + self._removing >= self.capacity:
                if needed and idle and not self._removing:
                    self._give_way()
                return
            self._starting[spec] += 1
            self._spawn(self._start(spec))

    def _take_warm(self, spec: Spec) -> Cell | None:
        if not (cells := self._warm.get(spec)):
            return None
        asyncio.get_running_loop().call_later(_AFTER_TAKING, self.balance)
        return cells.pop(0)

    def _give_way(self) -> None:
        """Cells that wait for a call give way to a call that waits for a cell."""
        if aside := self._shelf.cells:
            self._shelf.discard(aside[0])
        else:
            self._destroy(max(self._warm.values(), key=len).pop())

    def _wanted_aside(self) -> Spec | None:
        missing = self._shelf.wanted() - self._starting
        return next((spec for spec in missing if spec not in self._resting), None)

    def _needed(self) -> Spec | None:
        """The spec of the first waiting call that no cell is being started for."""
        coming = self._starting.copy()
        for waiter in self._line:
            if not coming[waiter.spec]:
                return waiter.spec
            coming[waiter.spec] -= 1
        return None

    def _short(self) -> Spec | None:
        """The spec that has the smallest share of its warm cells."""
        promised = Counter(waiter.spec for waiter in self._line)
        shares = {
            spec: (self.warm(spec) + self._starting[spec] - promised[spec]) / target
            for spec, target in self._targets.items()
            if target and spec not in self._resting
        }
        return min(
            (spec for spec in shares if shares[spec] < 1), key=shares.__getitem__, default=None
        )

    async def _start(self, spec: Spec) -> None:
        try:
            self.offer(await self.launch(spec))
        except Exception as error:  # Whatever it was, a waiting call must hear of it.
            await self._failed(spec, error)
        finally:
            self._starting -= Counter([spec])
            self.balance()

    async def _failed(self, spec: Spec, error: Exception) -> None:
        try:
            await self._backend.connect()
        except GatecellError as outage:
            self.outages.begin(outage)
            return
        log.error("a cell did not start", image=spec.image.id, reason=str(error))
        self._rest(spec)
        if waiter := self._line.take(spec):
            message = "No cell could be started for this call. The server's log says why."
            waiter.cell.set_exception(Unavailable(message, RETRY_AFTER))

    def _rest(self, spec: Spec) -> None:
        """Pause refills, so that cells that keep dying do not keep the engine busy."""

        def resume() -> None:
            self._resting.discard(spec)
            self.balance()

        self._resting.add(spec)
        asyncio.get_running_loop().call_later(1, resume)

    def _resume(self) -> None:
        self._resting.clear()
        self.balance()

    def _turn_away(self, message: str) -> None:
        for waiter in list(self._line):
            self._line.leave(waiter)
            waiter.cell.set_exception(Unavailable(message, RETRY_AFTER))

    def _lost(self, cell: Cell) -> None:
        self._shelf.discard(cell)
        if cell in self._warm.get(cell.spec, ()):
            log.warning("a warm cell died", cell=cell.id)
            self._warm[cell.spec].remove(cell)
            self._rest(cell.spec)
            self._destroy(cell)

    def _retire(self, cell: Cell) -> None:
        if cell in self._held:
            self._held.remove(cell)
            self._destroy(cell)
            self.balance()

    def _destroy(self, cell: Cell) -> None:
        leaving = cell.at_rest
        cell.close()
        if not self._closed:  # Closing the back end removes them all.
            self._removing += 1
            self._spawn(self._remove(cell.id, leaving))

    async def _remove(self, container: str, leaving: bool) -> None:
        try:
            await self._backend.destroy(container, leaving=leaving)
        except Unavailable as error:
            self.outages.begin(error)
        except GatecellError as error:
            log.error("a cell was not removed", cell=container, reason=str(error))
            self.outages.keep_sweeping()
        finally:
            self._removing -= 1
            self.balance()

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
