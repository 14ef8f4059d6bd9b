"""Keepers on each kind of store, and the steps of a change, without a server around them."""

from contextlib import ExitStack, closing

import pytest

from gatecell.calls.board import Board
from gatecell.config.store import StoreSettings
from gatecell.config.workspaces import Workspaces
from gatecell.store import runs
from gatecell.store.database import Store
from gatecell.v1.workspaces_pb2 import Snapshot
from gatecell.workspace.keeper import Keeper
from gatecell.workspace.quotas import Quota
from gatecell.workspace.threads import blocking
from gatecell.workspace.tree import FILE, Entry
from tests.services.postgres import store_section
from tests.services.s3 import objects_in

QUOTA, ROOMY = Quota(Workspaces(total="5MiB")), Quota(Workspaces())


class Site(Keeper):
    def __init__(self, store: Store, settings: StoreSettings, board: Board) -> None:
        super().__init__(store, settings.blobs, board)
        self.store = store

    async def draft(self, turn, files, quota=QUOTA):
        base = await self.history.load(turn.caller, turn.run)
        async with self.intake(turn, base, quota) as intake:

            def take():
                for path, content in files.items():
                    intake.add(path, Entry(FILE, size=len(content)))
                    intake.write(content)
                return intake.draft(intake.received)

            return await blocking(take)

    def record(self, draft, tx):
        self.commit(tx, draft, Snapshot())
        runs.put_run(tx, draft.turn.caller, draft.turn.run, None, "{}")

    async def save(self, draft):
        await self.store.write(lambda tx: self.record(draft, tx))

    async def put(self, files, caller="agent", run="r", quota=QUOTA):
        async with self.turns.take(caller, run) as turn:
            await self.save(await self.draft(turn, files, quota))
        await self.store.flush()

    async def files(self, run="r"):
        entries = (await self.history.load("agent", run)).tree.entries
        with closing(self.packs.reader(entries.values())) as reader:
            return {path: b"".join(reader.read(entry)) for path, entry in entries.items()}


class Place:
    """One deployment's state: in a `folder`, with a `bucket`, or `shared` in PostgreSQL."""

    def __init__(self, kind, folder, request, cleanup):
        self.folder, self._cleanup, self._board = folder, cleanup, Board()
        self.bucket = None if kind == "folder" else request.getfixturevalue("s3").bucket()
        self.section = {"blobs": self.bucket} if self.bucket else {}
        if kind == "shared":
            database = request.getfixturevalue("postgres").database()
            self.section = store_section(folder, database, self.bucket)

    def open(self, **blobs) -> Site:
        """As another server would, or the same one after a restart."""
        changed = {"blobs": self.bucket | blobs} if blobs else {}
        settings = StoreSettings.model_validate(self.section | changed)
        store = self._cleanup.enter_context(closing(Store(self.folder, settings)))
        return Site(store, settings, self._board)

    def packs(self) -> set[str]:
        if self.bucket:
            return {name for name in objects_in(self.bucket) if name.endswith(".pack")}
        return {path.name for path in self.folder.glob("workspaces/*")}


@pytest.fixture(params=["folder", "bucket", "shared"])
def place(request, tmp_path):
    with ExitStack() as cleanup:
        yield Place(request.param, tmp_path, request, cleanup)


def only(*kinds):
    return pytest.mark.parametrize("place", kinds, indirect=True)
