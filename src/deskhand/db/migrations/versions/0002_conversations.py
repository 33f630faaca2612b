"""The tables of `deskhand.agents`."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "conversations",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("customer", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("turns", sa.BigInteger, nullable=False),
        sa.Column("lease", sa.Text),
        sa.Column("leased_until", sa.Double, nullable=False),
        sa.Column("seen_urls", sa.Text, nullable=False),
    )
    op.create_index("conversations_by_customer", "conversations", ["project", "customer"])
    op.create_table(
        "turns",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("conversation", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("finished_at", sa.Double, nullable=False),
        sa.Column("input_tokens", sa.BigInteger, nullable=False),
        sa.Column("output_tokens", sa.BigInteger, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("messages", sa.Text, nullable=False),
    )
