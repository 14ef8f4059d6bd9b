"""Moves a SQLite deployment to PostgreSQL and a bucket."""

from contextlib import ExitStack
from pathlib import Path

from gatecell.calls.moving import image as images
from gatecell.calls.moving.content import carry, check
from gatecell.calls.moving.image import Moved
from gatecell.config.store import StoreSettings
from gatecell.errors import Conflict, GatecellError
from gatecell.store import copying, folder, objects
from gatecell.store.audit import chain
from gatecell.store.transaction import Transaction
from gatecell.workspace.keeper import blob_store

_MOST_SHOWN = 5


async def migrate(state: Path, settings: StoreSettings) -> Moved:
    """Open calls stay open, since no server can have moved them while the copy was made."""
    if not settings.postgres:
        raise GatecellError("The config has no `store.postgres`. Name the new one with --config.")
    if not (state / folder.DATABASE).is_file():
        raise GatecellError(f"{state} holds no gatecell store; name the folder with --state.")
    with ExitStack() as stack:
        try:
            stack.enter_context(folder.sole_server(state))
        except folder.InUse:
            raise Conflict(f"A server is using {state}. Stop it first.") from None
        place = stack.enter_context(images.scratch())
        target = stack.enter_context(images.empty_target(place / "target", settings))
        copying.copy_file(state / folder.DATABASE, place / folder.DATABASE)
        images.copy_keys(state, place)
        image = stack.enter_context(images.opened(place))
        bucket = blob_store(place, settings.blobs)
        if await image.read(objects.any_left):
            images.require_unserved(bucket)
            content = await carry(image, blob_store(state, None), bucket)
        else:
            content = check(image, bucket)
        if faults := images.faults(image, content.damaged):
            raise GatecellError(
                f"Nothing was moved, since the source has faults. {' '.join(faults[:_MOST_SHOWN])}"
                " `gatecell store backup` and `restore` move what is sound."
            )
        await image.write(_record)
        rows = await images.copy(image, target)
        folder.mark_shared(state)  # Serving from it too would run its approved calls twice.
    return Moved(rows, content, [])


def _record(tx: Transaction) -> None:
    chain.append(tx, chain.Kind.CONFIG, chain.About(), "migrated")
