"""Format 1: keys, callers, runs, calls, approvals, workspaces and the audit log."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    identity = op.create_table("identity", sa.Column("server", sa.Text, primary_key=True))
    op.bulk_insert(identity, [{"server": secrets.token_hex(6)}])
    op.create_table(
        "keys",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("expires", sa.Double),
        sa.Column("revoked", sa.Double),
    )
    op.create_table(
        "callers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
    )
    op.create_table(
        "runs",
        sa.Column("caller", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text),
        sa.Column("used", sa.Double, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
    )
    op.create_table(
        "calls",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("run", sa.Text),
        sa.Column("subject", sa.Text),
        sa.Column("tool", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("server", sa.Text, nullable=False),
        sa.Column("idempotency", sa.Text),
        sa.Column("request", sa.Text),
        sa.Column("preview", sa.Text, nullable=False),
        sa.Column("held", sa.Double, nullable=False),
        sa.Column("outcome", sa.Text),
        sa.Column("ended", sa.Double),
        sa.Column("result", sa.LargeBinary),
    )
    op.create_table(
        "approvals",
        sa.Column("call", sa.Text, primary_key=True),
        sa.Column("expires", sa.Double, nullable=False),
        sa.Column("binding", sa.Text, nullable=False),
        sa.Column("reviewer", sa.Text),
        sa.Column("modified", sa.Integer, nullable=False),
        sa.Column("limits", sa.Text, nullable=False),
        sa.Column("shown", sa.LargeBinary, nullable=False),
        sa.Column("arguments", sa.Text, nullable=False),
        sa.Column("files", sa.LargeBinary),
    )
    op.create_table(
        "workspaces",
        sa.Column("caller", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("head", sa.BigInteger, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("pack", sa.BigInteger, nullable=False),
        sa.Column("stored", sa.BigInteger, nullable=False),
        sa.Column("recorded", sa.BigInteger, nullable=False),
        sa.Column("inherited", sa.Text, nullable=False),
        sa.Column("dropped", sa.Double),
    )
    op.create_table(
        "snapshots",
        sa.Column("caller", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("summary", sa.LargeBinary, nullable=False),
        sa.Column("delta", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "audit",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("chain", sa.Text, nullable=False),
        sa.Column("seq", sa.BigInteger, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("caller", sa.Text),
        sa.Column("run", sa.Text),
        sa.Column("call", sa.Text),
        sa.Column("tool", sa.Text),
        sa.Column("outcome", sa.Text),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("subject", sa.Text),
        sa.Column("salt", sa.Text),
        sa.Column("payload", sa.Text),
    )
    op.create_index("audit_by_chain", "audit", ["chain", "seq"], unique=True)
    for name, table, columns, where, unique in (
        ("calls_by_key", "calls", ["idempotency"], "idempotency IS NOT NULL", True),
        ("calls_by_run", "calls", ["caller", "run", "id"], "run IS NOT NULL", False),
        ("calls_open", "calls", ["caller"], "ended IS NULL", False),
        ("audit_by_run", "audit", ["run"], "run IS NOT NULL", False),
    ):
        some = sa.text(where)
        op.create_index(
            name, table, columns, unique=unique, sqlite_where=some, postgresql_where=some
        )
