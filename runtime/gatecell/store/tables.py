"""The tables as they are after the last migration. Times are seconds since the Unix epoch."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()


def _index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    """An index of some rows only, so that the others cost nothing to write."""
    condition = text(where)
    return Index(name, *columns, unique=unique, sqlite_where=condition, postgresql_where=condition)


identity = Table("identity", metadata, Column("server", Text, primary_key=True))

servers = Table(
    "servers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("lease", Text),
    Column("expires", Double, nullable=False),
    Column("name", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("started", Double, nullable=False),
    Column("ready", Integer, nullable=False),
)

sealed = Table(
    "sealed",
    metadata,
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

rates = Table(
    "rates",
    metadata,
    Column("key", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("ends", Double, nullable=False),
)

keys = Table(
    "keys",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("expires", Double),
    Column("revoked", Double),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("expires", Double, nullable=False),
)

callers = Table(
    "callers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("state", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("caller", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("subject", Text),
    Column("used", Double, nullable=False),
    Column("state", Text, nullable=False),
    Index("runs_by_use", "used"),
)

calls = Table(
    "calls",
    metadata,
    Column("id", Text, primary_key=True),
    Column("caller", Text, nullable=False),
    Column("run", Text),
    Column("subject", Text),
    Column("tool", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("server", Text, nullable=False),
    Column("idempotency", Text),
    Column("request", Text),
    Column("preview", Text, nullable=False),
    Column("held", Double, nullable=False),
    Column("outcome", Text),
    Column("ended", Double),
    Column("result", LargeBinary),
    Column("stopping", Text),
    Column("revoked", Double),
    _index("calls_by_key", "idempotency", where="idempotency IS NOT NULL", unique=True),
    _index("calls_by_run", "caller", "run", "id", where="run IS NOT NULL"),
    _index("calls_open", "caller", where="ended IS NULL"),
    _index("calls_not_ok", "id", "outcome", where="outcome <> 'ok'"),
)

approvals = Table(
    "approvals",
    metadata,
    Column("call", Text, primary_key=True),
    Column("expires", Double, nullable=False),
    Column("binding", Text, nullable=False),
    Column("reviewer", Text),
    Column("modified", Integer, nullable=False),
    Column("limits", Text, nullable=False),
    Column("shown", LargeBinary, nullable=False),
    Column("arguments", Text, nullable=False),
    Column("files", LargeBinary),
)

workspaces = Table(
    "workspaces",
    metadata,
    Column("caller", Text, primary_key=True),
    Column("run", Text, primary_key=True),
    Column("head", BigInteger, nullable=False),
    Column("version", Text, nullable=False),
    Column("pack", BigInteger, nullable=False),
    Column("stored", BigInteger, nullable=False),
    Column("recorded", BigInteger, nullable=False),
    Column("inherited", Text, nullable=False),
    Column("dropped", Double),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("caller", Text, primary_key=True),
    Column("run", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("summary", LargeBinary, nullable=False),
    Column("delta", LargeBinary, nullable=False),
)

turns = Table(
    "turns",
    metadata,
    Column("id", Text, primary_key=True),
    Column("caller", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("place", BigInteger, nullable=False),
    Column("server", Text, nullable=False),
    Column("claimed", BigInteger, nullable=False),
    Index("turns_by_run", "caller", "run", "place"),
)

tallies = Table(
    "tallies",
    metadata,
    Column("caller", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
)

objects = Table(
    "objects",
    metadata,
    Column("caller", Text, primary_key=True),
    Column("run", Text, primary_key=True),
    Column("pack", BigInteger, primary_key=True),
    Column("loose", Double),
    Index("objects_by_pack", "pack"),
    _index("objects_loose", "loose", where="loose IS NOT NULL"),
)

audit = Table(
    "audit",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("chain", Text, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("time", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("caller", Text),
    Column("run", Text),
    Column("call", Text),
    Column("tool", Text),
    Column("outcome", Text),
    Column("digest", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Column("subject", Text),
    Column("salt", Text),
    Column("payload", Text),
    Index("audit_by_chain", "chain", "seq", unique=True),
    Index("audit_by_tool", "tool", "id"),
    Index("audit_by_caller", "caller", "id"),
    _index("audit_by_run", "run", "id", where="run IS NOT NULL"),
    _index("audit_by_subject", "subject", "id", where="subject IS NOT NULL"),
    _index("audit_by_outcome", "outcome", "id", where="outcome <> 'ok' AND outcome <> 'allowed'"),
    _index("audit_by_kind", "kind", "id", where="kind <> 'decision' AND kind <> 'result'"),
)
