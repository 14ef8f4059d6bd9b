"""Brings a cell to the files that a call may see, ahead of the call where that pays."""

import asyncio
from weakref import WeakKeyDictionary

from gatecell.cells import Cell, Pool
from gatecell.errors import GatecellError
from gatecell.units import MIB
from gatecell.workspace import shipping
from gatecell.workspace.access import Access
from gatecell.workspace.blobs import BlobStore
from gatecell.workspace.inputs import NO_INPUTS, Inputs
from gatecell.workspace.threads import blocking, off_the_loop
from gatecell.workspace.tree import EMPTY, Tree

# Less than this loads in a few milliseconds, which is not worth holding a cell for.
_FEW_PATHS, _FEW_BYTES = 100, 2 * MIB
_AFTER_THE_REPLY = 0.005


class Loading:
    def __init__(self, pool: Pool, packs: BlobStore) -> None:
        self._pool, self._packs = pool, packs
        self._ahead: WeakKeyDictionary[Cell, asyncio.Task[Tree]] = WeakKeyDictionary()

    async def load(self, cell: Cell, tree: Tree, inputs: Inputs) -> None:
        """Sends only what differs from the files that the cell was given ahead."""
        await self._bring(cell, self._ahead.pop(cell, None), tree, inputs)

    def preload(
        self, profile: str, run: tuple[str, str], tree: Tree, access: Access, most: int
    ) -> None:
        async def load(cell: Cell, earlier: asyncio.Task[Tree] | None) -> Tree:
            await asyncio.sleep(_AFTER_THE_REPLY)
            seen = await visible(tree, access)
            try:
                await self._bring(cell, earlier, seen, NO_INPUTS)
            except GatecellError as error:
                cell.abandon(str(error))
            return seen

        def prepare(cell: Cell) -> None:
            self._ahead[cell] = asyncio.create_task(load(cell, self._ahead.get(cell)))

        if len(tree.entries) > _FEW_PATHS or tree.size > _FEW_BYTES:
            self._pool.set_aside(profile, run, prepare, most)

    async def _bring(
        self, cell: Cell, earlier: asyncio.Task[Tree] | None, tree: Tree, inputs: Inputs
    ) -> None:
        held = await earlier if earlier else EMPTY
        if held is not tree:
            await cell.files.load(off_the_loop(shipping.pieces(self._packs, held, tree, inputs)))


async def visible(tree: Tree, access: Access) -> Tree:
    hides = access.hides and tree.entries
    return await blocking(access.view, tree) if hides else tree
