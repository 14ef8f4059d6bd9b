"""Format 2: what several servers share, a bucket's inventory, and what the console needs."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "servers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("lease", sa.Text),
        sa.Column("expires", sa.Double, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("started", sa.Double, nullable=False),
        sa.Column("ready", sa.Integer, nullable=False),
    )
    op.create_table(
        "sealed",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "rates",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("ends", sa.Double, nullable=False),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
    )
    op.create_table(
        "turns",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("place", sa.BigInteger, nullable=False),
        sa.Column("server", sa.Text, nullable=False),
        sa.Column("claimed", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "tallies",
        sa.Column("caller", sa.Text, primary_key=True),
        sa.Column("size", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "objects",
        sa.Column("caller", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("pack", sa.BigInteger, primary_key=True),
        sa.Column("loose", sa.Double),
    )
    op.add_column("calls", sa.Column("stopping", sa.Text))
    op.add_column("calls", sa.Column("revoked", sa.Double))
    op.drop_index("audit_by_run", "audit")
    for name, table, columns, where in (
        ("runs_by_use", "runs", ["used"], None),
        ("calls_not_ok", "calls", ["id", "outcome"], "outcome <> 'ok'"),
        ("turns_by_run", "turns", ["caller", "run", "place"], None),
        ("objects_by_pack", "objects", ["pack"], None),
        ("objects_loose", "objects", ["loose"], "loose IS NOT NULL"),
        ("audit_by_tool", "audit", ["tool", "id"], None),
        ("audit_by_caller", "audit", ["caller", "id"], None),
        ("audit_by_run", "audit", ["run", "id"], "run IS NOT NULL"),
        ("audit_by_subject", "audit", ["subject", "id"], "subject IS NOT NULL"),
        (
            "audit_by_outcome",
            "audit",
            ["outcome", "id"],
            "outcome <> 'ok' AND outcome <> 'allowed'",
        ),
        ("audit_by_kind", "audit", ["kind", "id"], "kind <> 'decision' AND kind <> 'result'"),
    ):
        some = sa.text(where) if where else None
        op.create_index(name, table, columns, sqlite_where=some, postgresql_where=some)
