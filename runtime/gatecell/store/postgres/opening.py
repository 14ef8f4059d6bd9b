"""First contact with a database: its secrets, its fitness and its format."""

import hashlib
from typing import Any

import psycopg
from sqlalchemy import Connection, NullPool, create_engine, inspect, text

from gatecell.config.base import Mistake
from gatecell.config.secrets import Source
from gatecell.config.store import StoreSettings
from gatecell.credentials.secrets import SecretUnavailable, read
from gatecell.errors import GatecellError
from gatecell.store import schema
from gatecell.store.postgres.connections import parameters

LOCKS = int.from_bytes(b"gate")
"""The first half of each advisory lock's key. The second is 0 for the lock on everything."""
ALONE = f"SELECT pg_advisory_xact_lock({LOCKS}, 0)"
_SHORTEST_KEY = 32
_AT_WORK = text("SELECT 1 FROM servers WHERE expires > extract(epoch FROM clock_timestamp())")


def parameters_of(settings: StoreSettings) -> dict[str, Any]:
    return parameters(_value(settings.postgres, "postgres"))


def secret_of(settings: StoreSettings) -> bytes:
    key = _value(settings.key, "key")
    if len(key) < _SHORTEST_KEY:
        problem = f"use at least {_SHORTEST_KEY} random characters, as `openssl rand -hex 32` makes"
        raise Mistake(problem, "store", "key")
    return hashlib.sha256(key.encode()).digest()


def prepare(given: dict[str, Any], create: bool) -> str:
    """Returns the deployment's id."""
    engine = create_engine(
        "postgresql+psycopg://",
        creator=lambda: _connect(given),
        poolclass=NullPool,
        isolation_level="READ COMMITTED",
    )
    if not create:
        with engine.connect() as connection:
            if schema.format_of(connection) is None:
                raise GatecellError("The database that store.postgres names holds no store yet.")
    return schema.prepare(engine, ALONE, _back_up)


def _connect(given: dict[str, Any]) -> psycopg.Connection[Any]:
    connection = psycopg.connect(**given)
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        connection.close()
        problem = f"the database has the encoding {encoding}; create it with ENCODING 'UTF8'"
        raise Mistake(problem, "store", "postgres")
    return connection


def _back_up(connection: Connection, found: str) -> str:
    """In the migration's own transaction, so that there is no upgrade without its copy."""
    tables = [name for name in inspect(connection).get_table_names() if "format_" not in name]
    if "servers" in tables and connection.scalar(_AT_WORK):
        raise schema.OlderServers(found)
    quote = connection.dialect.identifier_preparer.quote
    for table in tables:
        copy = quote(f"format_{found}_{table}")
        connection.exec_driver_sql(f"DROP TABLE IF EXISTS {copy}")
        connection.exec_driver_sql(f"CREATE TABLE {copy} AS TABLE {quote(table)}")
    return f"the tables format_{found}_*"


def _value(source: Source | None, name: str) -> str:
    assert source is not None
    try:
        return read(source)
    except SecretUnavailable as error:
        raise Mistake(str(error), "store", name) from None
