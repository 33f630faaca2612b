"""Move Telegram's links and codes into tables that serve every channel."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.create_table(
        "link_codes",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("channel", sa.Text, primary_key=True),
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("customer", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("used_by", sa.Text),
    )
    op.create_index("link_codes_by_age", "link_codes", ["project", "expires_at"])
    op.create_table(
        "channel_links",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("channel", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("customer", sa.Text, nullable=False),
        sa.Column("linked_at", sa.Double, nullable=False),
    )
    op.create_index("channel_links_by_customer", "channel_links", ["project", "customer"])
    op.execute(
        "INSERT INTO link_codes (project, channel, hash, customer, expires_at, used_by)"
        " SELECT project, 'telegram', hash, customer, expires_at, CAST(used_by AS TEXT)"
        " FROM telegram_codes"
    )
    op.execute(
        "INSERT INTO channel_links (project, channel, user_id, customer, linked_at)"
        " SELECT project, 'telegram', CAST(user_id AS TEXT), customer, linked_at"
        " FROM telegram_links"
    )
    op.drop_table("telegram_codes")
    op.drop_table("telegram_links")
