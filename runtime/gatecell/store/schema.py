"""Brings a database to the current format after copying it, and refuses one that is newer."""

import sys
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, Engine, Text, column, inspect, select, table

from gatecell.errors import GatecellError
from gatecell.store.tables import identity
from gatecell.store.transaction import StoreError, Transaction

FORMAT = "2"
"""The revision of the last migration."""
_FOUND = select(column("version_num", Text)).select_from(table("alembic_version"))


class OlderServers(GatecellError):
    def __init__(self, found: str) -> None:
        super().__init__(
            f"The store has format {found} and must be upgraded to {FORMAT}, but a server of the"
            " older version is still using it. Stop that first; the store was not changed."
        )


def prepare(engine: Engine, lock: str, back_up: Callable[[Connection, str], str]) -> str:
    """Migrates if need be, and returns the deployment's id.

    The statement `lock` makes the migration atomic, and makes a second process wait for it.
    `back_up` copies a store of the given format, and says where to.
    """
    with engine.connect() as connection:
        if format_of(connection) != FORMAT:
            connection.exec_driver_sql(lock)
            found = format_of(connection)
            if found is not None and int(found) > int(FORMAT):
                raise GatecellError(
                    f"The store has format {found}, and this gatecell reads up to {FORMAT}."
                    " Upgrade gatecell; the store was not changed."
                )
            copy = back_up(connection, found) if found and found != FORMAT else None
            migrate(connection, FORMAT)
            connection.commit()
            if copy:
                print(
                    f"The store was upgraded from format {found} to {FORMAT}. Its earlier state is"
                    f" in {copy}; delete that once you no longer need a way back.",
                    file=sys.stderr,
                )
        return str(connection.scalar(select(identity.c.server)))


def format_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return str(connection.scalar(_FOUND))


def require_current(tx: Transaction) -> None:
    """A newer server may upgrade the store whenever this one holds no lease."""
    if (found := tx.one(_FOUND)[0]) != FORMAT:
        raise StoreError(f"it now has format {found}, so this gatecell must be upgraded")


def migrate(connection: Connection, to: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    scripts = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    command.upgrade(config, to)
