"""The tables of `deskhand.channels`."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "inbox_ledgers",
        sa.Column("project", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("day", sa.BigInteger, nullable=False),
        sa.Column("tokens", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "inbox",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("agent", sa.Text),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("number", sa.BigInteger, nullable=False),
        sa.Column("customer", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("text", sa.Text),
        sa.Column("reply", sa.Text),
        sa.Column("parts_sent", sa.BigInteger, nullable=False),
        sa.Column("worker", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("done_at", sa.Double),
    )
    op.create_index("inbox_threads", "inbox", ["project", "conversation", "number"])
    op.create_index("inbox_by_customer", "inbox", ["project", "customer", "created_at"])
    op.create_index("inbox_to_do", "inbox", ["project", "done_at", "conversation", "number"])
    op.create_table(
        "telegram_pollers",
        sa.Column("project", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("worker", sa.Text, nullable=False),
    )
    op.create_table(
        "telegram_codes",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("customer", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("used_by", sa.BigInteger),
    )
    op.create_index("telegram_codes_by_age", "telegram_codes", ["project", "expires_at"])
    op.create_table(
        "telegram_links",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("user_id", sa.BigInteger, primary_key=True),
        sa.Column("customer", sa.Text, nullable=False),
        sa.Column("linked_at", sa.Double, nullable=False),
    )
    op.create_index("telegram_links_by_customer", "telegram_links", ["project", "customer"])
