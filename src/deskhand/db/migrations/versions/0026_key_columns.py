"""The column from which each collection's last import took its keys."""

import sqlalchemy as sa
from alembic import op

from deskhand.db.migrations import ByteOrderedText

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    op.create_table(
        "record_key_columns",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("collection", ByteOrderedText, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
    )
