"""The questions that runs put to customers, and whom a process found a conversation to be with."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.create_table(
        "confirmations",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("conversation", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("number", sa.BigInteger, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("message", sa.BigInteger),
        sa.Column("shown_at", sa.Double),
        sa.Column("due", sa.Double),
    )
    op.create_index("confirmations_due", "confirmations", ["project", "due"])
    for column in (
        sa.Column("confirmations", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("identified", sa.Text),
        sa.Column("identified_until", sa.Double),
        sa.Column("history_hash", sa.Text),
    ):
        op.add_column("conversations", column)
    for name in ("identified", "history_hash"):
        given = sa.text(f"{name} IS NOT NULL")
        op.create_index(
            f"conversations_by_{name}",
            "conversations",
            ["project", name],
            sqlite_where=given,
            postgresql_where=given,
        )
