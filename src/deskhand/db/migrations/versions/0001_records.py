"""Projects, and the tables of `deskhand.records`. Times are seconds since 1970."""

import sqlalchemy as sa
from alembic import op

from deskhand.db.migrations import ByteOrderedText

revision = "0001"
down_revision = None


def _partial_index(name: str, table: str, columns: list[str], present: str) -> None:
    where = sa.text(f"{present} IS NOT NULL")
    op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)


def upgrade() -> None:
    op.create_table(
        "projects",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
    )
    op.create_table(
        "record_ledgers",
        sa.Column("project", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("last_version", sa.BigInteger, nullable=False),
        sa.Column("records", sa.BigInteger, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("settings", sa.Text, nullable=False),
    )
    op.create_table(
        "record_counts",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("collection", ByteOrderedText, primary_key=True),
        sa.Column("records", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "records",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("collection", ByteOrderedText, primary_key=True),
        sa.Column("key", ByteOrderedText, primary_key=True),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),  # Infinity for never.
        sa.Column("customer", sa.Text),
        sa.Column("owner", sa.Text),
        sa.Column("by_agent", sa.Boolean, nullable=False),
        sa.Column("written_for", sa.Text),
        sa.Column("writes", sa.BigInteger, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_index("records_by_expiry", "records", ["project", "expires_at"])
    by_customer = ["project", "customer", "collection", "key"]
    _partial_index("records_by_customer", "records", by_customer, "customer")
    _partial_index("records_by_writer", "records", ["project", "written_for"], "written_for")

    op.create_table(
        "record_changes",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("collection", ByteOrderedText, primary_key=True),
        sa.Column("key", ByteOrderedText, primary_key=True),
        sa.Column("version", sa.BigInteger, primary_key=True),
        sa.Column("changed_at", sa.Double, nullable=False),
        sa.Column("operation", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("customer", sa.Text),
        sa.Column("written_for", sa.Text),
        sa.Column("value_until", sa.Double),  # Set once the record's life is over.
        sa.Column("value", sa.Text),
    )
    op.create_index("record_changes_by_time", "record_changes", ["project", "changed_at"])
    for column in ("customer", "written_for", "value_until"):
        _partial_index(f"record_changes_by_{column}", "record_changes", ["project", column], column)

    op.create_table(
        "record_operations",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("id", ByteOrderedText, primary_key=True),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("run", sa.Text),
        sa.Column("customer", sa.Text),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("value", sa.Text),
    )
    op.create_index("record_operations_by_expiry", "record_operations", ["project", "expires_at"])
    for column in ("run", "customer"):
        name = f"record_operations_by_{column}"
        _partial_index(name, "record_operations", ["project", column], column)
