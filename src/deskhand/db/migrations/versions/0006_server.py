"""API tokens, and what a turn needs in order to be listed and to be asked for twice."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "tokens",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("project", sa.BigInteger, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("customer", sa.Text),
        sa.Column("name", sa.Text),
        sa.Column("per_minute", sa.BigInteger),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.add_column("turns", sa.Column("publication", sa.BigInteger))
    op.add_column("turns", sa.Column("idempotency_key", sa.Text))
    op.create_index("runs_by_status", "runs", ["project", "status", "created_at", "id"])
    op.create_index("conversations_by_age", "conversations", ["project", "created_at", "id"])
