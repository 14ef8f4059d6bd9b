"""A deployment's store, whether or not a server is using it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import BaseModel

from gatecell.cli.options import CONFIG
from gatecell.config.document import Document
from gatecell.config.store import StoreSettings
from gatecell.store.database import Store
from gatecell.store.transaction import Transaction


class _StoreOnly(BaseModel):
    """A mistake elsewhere in the file must not keep anyone from revoking a key."""

    store: StoreSettings = StoreSettings()


def settings_in(config: Path | None) -> StoreSettings:
    """Of the file that `serve` would read, given the same options."""
    if config is None and not CONFIG.exists():
        return StoreSettings()
    return Document(config or CONFIG).parse(_StoreOnly).store


@contextmanager
def opened(state: Path, config: Path | None, *, create: bool = False) -> Iterator[Store]:
    """`create` makes the store if there is none."""
    with closing(Store(state, settings_in(config), create=create)) as store:
        yield store


@contextmanager
def reading(state: Path, config: Path | None) -> Iterator[Transaction]:
    with opened(state, config) as store, store.reading() as tx:
        yield tx


def write[T](
    state: Path, config: Path | None, work: Callable[[Transaction], T], *, create: bool = False
) -> T:
    """Returns once the writes are on disk."""

    async def commit() -> T:
        return await store.write(work)

    with opened(state, config, create=create) as store:
        return asyncio.run(commit())
