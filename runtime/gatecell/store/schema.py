"""Brings a database to the current format, and refuses one that is newer."""

from pathlib import Path

from sqlalchemy import Connection, Engine, inspect, select, text

from gatecell.errors import GatecellError
from gatecell.store.tables import identity

FORMAT = "1"
"""The revision of the last migration."""


def prepare(engine: Engine) -> str:
    """Migrates if need be, and returns the id of the server that owns the store."""
    with engine.connect() as connection:
        if _format(connection) != FORMAT:
            # The lock makes the migration atomic, and makes a second process wait for it.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            _migrate(connection)
            connection.commit()
        return str(connection.scalar(select(identity.c.server)))


def _format(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return str(connection.scalar(text("SELECT version_num FROM alembic_version")))


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    found = _format(connection)
    if found is not None and int(found) > int(FORMAT):
        raise GatecellError(
            f"The store has format {found}, and this gatecell reads up to {FORMAT}."
            " Upgrade gatecell; the store was not changed."
        )
    config = Config(attributes={"connection": connection})
    scripts = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    command.upgrade(config, FORMAT)
