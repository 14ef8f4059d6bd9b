"""The store that several servers share: PostgreSQL.

The same plain functions run as on SQLite. On a server each runs in a greenlet, which hands the
event loop back while a statement is on its way, so a slow database holds up no deadline.
"""

from importlib import import_module

from gatecell.errors import GatecellError

try:
    import_module("greenlet")  # SQLAlchemy would miss it only at the first statement.
    from gatecell.store.postgres.database import Postgres
except ImportError as error:
    raise GatecellError(
        f"store.postgres needs gatecell's `postgres` extra: install gatecell[postgres]. ({error})"
    ) from None

__all__ = ["Postgres"]
