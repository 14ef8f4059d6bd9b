"""One transaction on a state folder, whether or not a server is using it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from gatecell.store.database import Store
from gatecell.store.transaction import Transaction

T = TypeVar("T")


@contextmanager
def reading(state: Path) -> Iterator[Transaction]:
    with closing(Store(state, create=False)) as store, store.reading() as tx:
        yield tx


def write(state: Path, work: Callable[[Transaction], T], *, create: bool = False) -> T:
    """Returns once the writes are on disk. `create` makes the store if there is none."""

    async def commit() -> T:
        return await store.write(work)

    with closing(Store(state, create=create)) as store:
        return asyncio.run(commit())
