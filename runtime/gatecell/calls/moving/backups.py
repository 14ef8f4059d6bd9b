"""A backup is a folder of one form, whatever kind of store it is from or goes to.

Its names are not those of a state folder, so that no server can be started on it: that would skip
what a restore does to the calls that were open.
"""

import hashlib
import shutil
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ValidationError

from gatecell.calls import standing
from gatecell.calls.moving import image as images
from gatecell.calls.moving.content import carry, check
from gatecell.calls.moving.image import Moved
from gatecell.config.store import StoreSettings
from gatecell.credentials.key_files import OnDisk
from gatecell.credentials.keys import Role
from gatecell.errors import Conflict, GatecellError
from gatecell.store import copying, folder, keys, objects, servers, snapshots
from gatecell.store.audit import chain
from gatecell.store.database import Store
from gatecell.store.transaction import Transaction
from gatecell.workspace.keeper import blob_store
from gatecell.workspace.packs import Packs, sync_paths

_MANIFEST, _ROWS, _PACKS, _KEYS = "backup.json", "rows.db", "packs", "keys"
_STOPPED = (
    "The server was restored from a backup, and knows nothing of the calls made after that."
    " An operator must resume this caller."
)


class _Manifest(BaseModel):
    """Written last, so a backup that has one is whole."""

    made: float
    rows_sha256: str


async def back_up(state: Path, settings: StoreSettings, to: Path) -> Moved:
    """Rows first: what they name was stored before them, and is never written again."""
    with ExitStack() as stack:
        live = stack.enter_context(closing(Store(state, settings, create=False)))
        _make_empty(to)
        place = stack.enter_context(images.scratch(to))
        made = time.time()
        with images.opened(place) as image:
            rows = await images.copy(live, image)
            in_bucket = await image.read(objects.sample)
            if in_bucket and not settings.blobs:
                raise GatecellError("The workspaces are in a bucket. Give --config.")
            source = blob_store(state, settings.blobs if in_bucket else None)
            content = await carry(image, source, Packs(place / _PACKS))
            damaged = []
            for found in (found for found in content.workspaces if found.damaged):
                caller, run = found.row.caller, found.row.run
                now = await live.read(partial(snapshots.get, caller=caller, run=run))
                if now.pack == found.row.pack:
                    damaged.append(found)
                else:  # It has expired meanwhile, which is no fault.
                    await image.write(partial(snapshots.drop, caller=caller, run=run))
            faults = images.faults(image, damaged)
        images.copy_keys(place, to / _KEYS)
        if (place / _PACKS).exists():
            (place / _PACKS).rename(to / _PACKS)
        sync_paths((place / folder.DATABASE).rename(to / _ROWS), to, to / "..")
        manifest = _Manifest(made=made, rows_sha256=_digest(to / _ROWS))
        OnDisk(to / _MANIFEST).replace(manifest.model_dump_json().encode())
    return Moved(rows, content, faults)


async def restore(backup: Path, state: Path, settings: StoreSettings) -> Moved:
    try:
        manifest = _Manifest.model_validate_json((backup / _MANIFEST).read_bytes())
    except (OSError, ValidationError):
        raise GatecellError(f"{backup} is no whole backup: it lacks {_MANIFEST}.") from None
    with ExitStack() as stack:
        place = stack.enter_context(images.scratch())
        rows = shutil.copyfile(backup / _ROWS, place / folder.DATABASE)
        if _digest(rows) != manifest.rows_sha256:
            raise GatecellError(f"{backup / _ROWS} is damaged. Nothing was restored.")
        images.copy_keys(backup / _KEYS, place)
        image = stack.enter_context(images.opened(place))
        target = stack.enter_context(images.empty_target(state, settings))
        blobs = blob_store(state, settings.blobs)
        images.require_unserved(blobs)
        content = await carry(image, Packs(backup / _PACKS), blobs)
        faults = images.faults(image, content.workspaces)
        interrupted, stopped = await image.write(partial(_hold_back, manifest.made))
        return Moved(await images.copy(image, target), content, faults, interrupted, stopped)


async def restore_in_place(state: Path, settings: StoreSettings) -> Moved:
    """For a store that was put back by other means. It drops nothing that is damaged."""
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(state, settings, create=False)))
        if not store.shared:
            stack.enter_context(folder.sole_server(state))

        def work(tx: Transaction) -> tuple[list[str], list[str]]:
            if servers.alive(tx):
                raise Conflict("Servers are using this store. Stop them first.")
            return _hold_back(None, tx)

        content = check(store, blob_store(state, settings.blobs))
        faults = images.faults(store, content.workspaces)
        interrupted, stopped = await store.write(work)
        return Moved(await store.read(copying.count_rows), content, faults, interrupted, stopped)


def _hold_back(made: float | None, tx: Transaction) -> tuple[list[str], list[str]]:
    """Any open call may have run since, and any caller may resend one that the store forgot."""
    copying.vacate(tx)
    interrupted = copying.assume_started(tx)
    stopped = []
    for caller in sorted({key.name for key in keys.every(tx) if key.role == Role.CALLER}):
        held = standing.load(tx, caller, None)
        if not held.caller.stopped:
            held.caller.stopped = _STOPPED
            standing.save(tx, caller, held)
            stopped.append(caller)
    details = {"backup_made": made, "interrupted": interrupted, "stopped": stopped}
    chain.append(tx, chain.Kind.CONFIG, chain.About(), "restored", **details)
    return interrupted, stopped


def _make_empty(to: Path) -> None:
    try:
        to.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(to.iterdir()):
            raise Conflict(f"{to} is not empty. Give each backup a new folder.")
    except OSError as error:
        raise GatecellError(f"No backup can be made in {to}: {error.strerror}.") from None


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
