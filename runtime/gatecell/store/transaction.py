"""One transaction, as the code above a database sees it."""

import copy
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

from gatecell.errors import Unavailable
from gatecell.store.statements import Statement

NO_VALUES: Mapping[str, Any] = {}


class StoreError(Unavailable):
    """The store cannot be read or written. A transaction is kept whole or not at all."""

    def __init__(self, cause: Exception | str) -> None:
        first, *_ = str(getattr(cause, "orig", cause)).splitlines() or [""]
        super().__init__(f"The store cannot be used: {first.rstrip('.')}.", 1.0)


class Rejected(StoreError):
    """The database is well, and rolled back because of what one statement held."""


class KeepingWrites(Exception):
    """Fails a piece of work with `error`, and commits what it had written by then."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@dataclass
class Site:
    """Who is at work on which store."""

    folder: Path
    deployment: str
    """Names the store, and its first audit chain."""
    server: str
    """The audit chain that this process appends to; on a shared store, a server's seat."""
    lease: str | None = None
    """If set, a write commits only while the seat is held under this lease."""
    lapses: float = math.inf
    """By `time.monotonic`, the earliest that other servers may take this one for dead."""
    skew: float = 0.0
    """How far the database's clock was ahead of this machine's, at the last write."""
    secret: bytes | None = field(default=None, repr=False)
    """If set, signing keys are kept in the database, encrypted with this."""

    @property
    def is_held(self) -> bool:
        return time.monotonic() < self.lapses


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    def __iter__(self) -> Iterator[Any]: ...

    def close(self) -> None: ...


class Transaction(ABC):
    """SQLAlchemy compiles each statement once, and the driver runs it directly.

    A warm call makes a dozen statements, and `Connection.execute` takes several times as long as
    SQLite does. So statements are module constants with `bindparam`s, and columns have types that
    need no conversion. A row can be indexed by position and by name.
    """

    def __init__(self, site: Site) -> None:
        self.site, self.server = site, site.server
        self.now = time.time() + site.skew
        self.heads: dict[str, tuple[int, str]] = {}
        """The ends of the audit chains that it has touched."""
        self.after_commit: list[Callable[[], None]] = []
        """Run once it is on disk, and never if it rolls back. They must not raise."""

    @property
    @abstractmethod
    def changes(self) -> int:
        """Grows with every write."""

    @abstractmethod
    def execute(self, statement: Statement, values: Mapping[str, Any] = NO_VALUES) -> Cursor:
        """A query's rows are fetched as they are iterated."""

    @abstractmethod
    def all(self, statement: Statement, **values: Any) -> list[Any]: ...

    def one(self, statement: Statement, **values: Any) -> Any:
        """The first row, or None."""
        rows = self.all(statement, **values)
        return rows[0] if rows else None

    def report(self) -> None:
        for report in self.after_commit:
            report()

    def on(self, chain: str) -> Self:
        """The same transaction, appending to another chain. Only for a write that runs alone."""
        other = copy.copy(self)
        other.server = chain
        return other


class Database(Protocol):
    """Every method turns `faults` into a StoreError."""

    site: Site
    faults: tuple[type[Exception], ...]

    def reading(self, settled: bool) -> AbstractContextManager[Transaction]: ...

    async def read[T](self, work: Callable[[Transaction], T]) -> T: ...

    async def commit(
        self, work: Callable[[Transaction], bool], locks: Collection[str] | None
    ) -> None:
        """Rolls back if `work` answers False."""

    def close(self) -> None: ...
