"""Moves a SQLite deployment to PostgreSQL and a bucket."""

from contextlib import ExitStack
from functools import partial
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
        try:
            folder.require_not_shared(state)
        except GatecellError as error:  # Two copies would each run its approved calls.
            raise Conflict(f"This store has been moved already. {error}") from None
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
        faults = images.faults(image, content.workspaces)
        await image.write(partial(_record, len(faults)))
        # Marked first, so that no crash leaves two stores that could each run its approved calls.
        rows = await images.copy(image, target, partial(folder.mark_shared, state))
    return Moved(rows, content, faults)


def _record(faults: int, tx: Transaction) -> None:
    chain.append(tx, chain.Kind.CONFIG, chain.About(), "migrated", faults=faults)
