"""What transactions have reserved, and the ranges of each pool in which no key is free."""

import sqlalchemy as sa
from alembic import op

from deskhand.db.migrations import ByteOrderedText

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("record_ledgers", sa.Column("reservations", sa.Text))
    op.add_column("record_ledgers", sa.Column("pools", sa.Text))
    op.create_table(
        "record_taken_ranges",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("pool", ByteOrderedText, primary_key=True),
        sa.Column("claims", ByteOrderedText, primary_key=True),
        sa.Column("past_key", ByteOrderedText, primary_key=True),
        sa.Column("first_key", ByteOrderedText, nullable=False),
        sa.Column("folded", sa.Boolean, nullable=False),
    )
