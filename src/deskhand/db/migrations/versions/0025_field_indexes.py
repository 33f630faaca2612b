"""The indexes of declared fields, and their entries."""

import sqlalchemy as sa
from alembic import op

from deskhand.db.migrations import ByteOrderedText

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.create_table(
        "record_indexes",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("collection", ByteOrderedText, nullable=False),
        sa.Column("definition", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("built_to", ByteOrderedText, nullable=False),
    )
    op.create_table(
        "record_index_entries",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("key", ByteOrderedText, primary_key=True),
        sa.Column("entry", ByteOrderedText, primary_key=True),
        sqlite_with_rowid=False,
    )
    # This is true of every row. A statement says it to choose this index over the primary key.
    chosen = sa.text("length(entry) > 0")
    op.create_index(
        "record_index_entries_by_entry",
        "record_index_entries",
        ["project", "id", "entry", "key"],
        sqlite_where=chosen,
        postgresql_where=chosen,
    )
