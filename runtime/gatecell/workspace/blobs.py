"""Where content is kept: in packs, each a number under which files' contents lie end to end.

`packs` keeps them in the state folder and `bucket` in an S3-compatible store. In both, what a
snapshot names is never written again. Whatever is not a coroutine here may block.
"""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Protocol

from gatecell.errors import GatecellError
from gatecell.store.database import Store
from gatecell.store.snapshots import WorkspaceRow
from gatecell.store.transaction import Transaction
from gatecell.units import KIB
from gatecell.workspace.appender import Appender
from gatecell.workspace.tree import Entry
from gatecell.workspace.turns import Turns

CHUNK = 512 * KIB
MOVE = "move them with `gatecell store backup`, and `restore` to a new --state"


class Gone(GatecellError):
    """Content that a snapshot names is not there, or is not what was stored."""


class Reader(Protocol):
    def read(self, entry: Entry) -> Iterator[bytes]:
        """A file's content, in chunks of at most CHUNK."""

    def close(self) -> None: ...


class BlobStore(ABC):
    @abstractmethod
    async def check(self, store: Store) -> None:
        """Raises unless this place works, and is where `store`'s workspaces have their content."""

    @abstractmethod
    async def reserve(self, store: Store, row: WorkspaceRow) -> int:
        """The pack for a workspace's next change. The run's turn must be held."""

    @abstractmethod
    def appending(self, pack: int, stored: int) -> Appender:
        """`stored` is how much the run has stored so far."""

    @abstractmethod
    def keep(self, tx: Transaction, row: WorkspaceRow, pack: int) -> None:
        """For the transaction that commits what was written to a reserved pack."""

    @abstractmethod
    def reader(self, plan: Iterable[Entry] = ()) -> Reader:
        """For many files, best those of `plan` in its order. It must be closed."""

    @abstractmethod
    def warm(self, entries: Iterable[Entry]) -> None:
        """Says that these will soon be read one by one."""

    @abstractmethod
    async def collect(self, store: Store, turns: Turns) -> None:
        """Removes the packs that no snapshot names, and none will."""

    @abstractmethod
    def size(self, pack: int) -> int:
        """0 for one that is missing."""

    @abstractmethod
    def remove(self, packs: Collection[int]) -> None: ...

    @abstractmethod
    def adopt(self, pack: int, file: Path) -> None:
        """Makes a file a pack, where no server is at work. The file is used up."""

    def read(self, entry: Entry) -> Iterator[bytes]:
        """A file's content, in chunks."""
        with closing(self.reader([entry])) as reader:
            yield from reader.read(entry)


def new_pack() -> int:
    return secrets.randbits(62) + 1


def file_name(pack: int) -> str:
    return f"{pack:016x}.pack"
