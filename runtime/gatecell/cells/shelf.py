"""Cells that are set aside, each for the next call of one run. None ever serves another run."""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from gatecell.cells.backend import Spec
from gatecell.cells.cell import Cell

Prepare = Callable[[Cell], None]
_KEPT_FOR = 300.0


@dataclass
class _Slot:
    prepare: Prepare
    expiry: asyncio.TimerHandle
    cell: Cell | None


class Shelf:
    def __init__(self, destroy: Callable[[Cell], None]) -> None:
        self._destroy = destroy
        self._slots: dict[tuple[Spec, Hashable], _Slot] = {}

    @property
    def cells(self) -> list[Cell]:
        return [slot.cell for slot in self._slots.values() if slot.cell]

    def ask(self, spec: Spec, run: Hashable, prepare: Prepare, most: int) -> None:
        """`prepare` gets the run's cell now if it has one, or else the next that `fill` brings."""
        cell = self.take(spec, run)
        expiry = asyncio.get_running_loop().call_later(_KEPT_FOR, self._drop, spec, run)
        self._slots[spec, run] = _Slot(prepare, expiry, cell)
        if cell:
            prepare(cell)
        self.trim(most)

    def wanted(self) -> Counter[Spec]:
        return Counter(spec for (spec, _), slot in self._slots.items() if not slot.cell)

    def fill(self, cell: Cell) -> bool:
        """Whether a run was waiting for such a cell."""
        for (spec, _), slot in self._slots.items():
            if not slot.cell and spec == cell.spec:
                slot.cell = cell
                slot.prepare(cell)
                return True
        return False

    def take(self, spec: Spec, run: Hashable) -> Cell | None:
        if slot := self._slots.pop((spec, run), None):
            slot.expiry.cancel()
        return slot.cell if slot else None

    def discard(self, cell: Cell) -> None:
        for key in [key for key, slot in self._slots.items() if slot.cell is cell]:
            self._drop(*key)

    def trim(self, most: int) -> None:
        """The runs that were used longest ago go first."""
        while len(self._slots) > most:
            self._drop(*next(iter(self._slots)))

    def _drop(self, spec: Spec, run: Hashable) -> None:
        if cell := self.take(spec, run):
            self._destroy(cell)
