"""Staged imports, the ledger's stamp, and a record's latest change in its own row.

No row is rewritten. A record with no `author` has its latest change in `record_changes`.
"""

import sqlalchemy as sa
from alembic import op

from deskhand.db.migrations import ByteOrderedText

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    op.add_column("records", sa.Column("operation", sa.Text))
    op.add_column("records", sa.Column("author", sa.Text))
    op.add_column("record_ledgers", sa.Column("stamp", sa.BigInteger))
    op.add_column("record_ledgers", sa.Column("imports", sa.Text))
    op.add_column("record_ledgers", sa.Column("published_import", sa.BigInteger))
    op.add_column("record_ledgers", sa.Column("published_after", sa.BigInteger))
    op.add_column("record_ledgers", sa.Column("published_by", sa.Text))
    op.create_table(
        "record_staged",
        sa.Column("import_id", sa.BigInteger, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("project", sa.BigInteger, nullable=False),
        sa.Column("collection", ByteOrderedText, nullable=False),
        sa.Column("key", ByteOrderedText, nullable=False),
        sa.Column("stale", sa.Boolean),
        sa.Column("place", sa.Text, nullable=False),
        sa.Column("given_customer", sa.Text),
        sa.Column("given_expiry", sa.Double),
        sa.Column("effect", sa.Text, nullable=False),
        sa.Column("growth", sa.BigInteger, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("customer", sa.Text),
        sa.Column("owner", sa.Text),
        sa.Column("by_agent", sa.Boolean, nullable=False),
        sa.Column("written_for", sa.Text),
        sa.Column("writes", sa.BigInteger, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_index("record_staged_by_key", "record_staged", ["project", "collection", "key"])
    stale = sa.text("stale IS NOT NULL")
    op.create_index(
        "record_staged_stale",
        "record_staged",
        ["project", "stale"],
        sqlite_where=stale,
        postgresql_where=stale,
    )
