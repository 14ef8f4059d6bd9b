"""The private copy of a store that a move works on, and its way into the target."""

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stderr
from dataclasses import dataclass, field
from pathlib import Path

from gatecell.calls.moving.content import Checked, Found
from gatecell.config.store import StoreSettings
from gatecell.credentials import checkpoints, key_files
from gatecell.errors import Conflict, GatecellError
from gatecell.store import copying, folder
from gatecell.store.audit import reading, verification
from gatecell.store.database import Store
from gatecell.store.transaction import Transaction
from gatecell.workspace.blobs import BlobStore
from gatecell.workspace.bucket import Bucket
from gatecell.workspace.tree import shown

_MOST_SHOWN = 10


@dataclass
class Moved:
    rows: dict[str, int]
    """For each table."""
    content: Checked
    faults: list[str]
    """What was wrong with the source."""
    interrupted: list[str] = field(default_factory=list)
    stopped: list[str] = field(default_factory=list)


@contextmanager
def scratch(within: Path | None = None) -> Iterator[Path]:
    """A folder for its owner alone. Whatever fails on a disk meanwhile is explained."""
    try:
        with tempfile.TemporaryDirectory(prefix="gatecell-", dir=within) as made:
            yield Path(made)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise GatecellError(f"The copy was not made: {error.strerror}{where}.") from None


def copy_keys(source: Path, target: Path) -> None:
    for name in key_files.NAMES:
        if content := key_files.OnDisk(source / name).read():
            key_files.OnDisk(target / name).replace(content)


@contextmanager
def opened(place: Path) -> Iterator[Store]:
    # An older image is upgraded, and the notice of that would seem to be about the source.
    with redirect_stderr(io.StringIO()):
        image = Store(place)
    with closing(image):
        yield image


@contextmanager
def empty_target(state: Path, settings: StoreSettings) -> Iterator[Store]:
    with ExitStack() as stack:
        if not settings.postgres:
            stack.enter_context(folder.sole_server(state))
        target = stack.enter_context(closing(Store(state, settings)))
        with target.reading() as tx:
            copying.require_empty(tx)
        yield target


def require_unserved(blobs: BlobStore) -> None:
    """Two stores that name the same objects would each remove what the other still needs."""
    if isinstance(blobs, Bucket) and blobs.deployment():
        raise Conflict(
            f"A server has used {blobs.name}. Give `store.blobs` another `prefix` or bucket."
        )


async def copy(source: Store, target: Store, last: Callable[[], object] = object) -> dict[str, int]:
    """The rows and signing keys of one moment. `last` runs just before they are committed."""
    with source.reading() as theirs:

        def work(ours: Transaction) -> dict[str, int]:
            keys = {name: key_files.within(theirs, name).read() for name in key_files.NAMES}
            counts = copying.copy_rows(theirs, ours, target.shared)
            for name, content in keys.items():
                if content:
                    key_files.within(ours, name).replace(content)
            last()
            return counts

        return await target.write(work)


def faults(image: Store, workspaces: list[Found]) -> list[str]:
    with image.reading() as tx:
        trusted = checkpoints.public_keys(tx)
    report = verification.verify(reading.records(image), trusted)
    return [
        *(f"Audit record {seq} of chain {chain}: {why}." for chain, seq, why in report.faults),
        *(_damage(found) for found in workspaces if found.damaged),
    ]


def _damage(found: Found) -> str:
    paths = sorted(set(found.damaged.values()))
    more = f" and {len(paths) - _MOST_SHOWN:,} more" if len(paths) > _MOST_SHOWN else ""
    return (
        f"Files of the run {found.row.run!r} of {found.row.caller!r} are missing or damaged:"
        f" {', '.join(map(shown, paths[:_MOST_SHOWN]))}{more}."
    )
