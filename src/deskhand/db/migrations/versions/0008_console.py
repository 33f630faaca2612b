"""The tables of `deskhand.accounts`, the web cache's counters, and a way to waiting runs."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("password_hash", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "account_links",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("account", sa.Text),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table(
        "account_sessions",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table(
        "account_attempts",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("attempts", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    waiting = sa.text("status = 'waiting'")
    op.create_index(
        "runs_waiting",
        "runs",
        ["project", "created_at"],
        sqlite_where=waiting,
        postgresql_where=waiting,
    )
    op.create_table(
        "web_counts",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("day", sa.BigInteger, primary_key=True),
        sa.Column("step", sa.Text, primary_key=True),
        sa.Column("reads", sa.BigInteger, nullable=False),
    )
