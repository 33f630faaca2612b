"""The tables of `deskhand.web`."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "web_pages",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("read_at", sa.Double, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("obeyed_robots", sa.Boolean, nullable=False),
        sa.Column("route", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("links", sa.Text, nullable=False),
        # Last, so that SQLite reads the other columns without walking through it.
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_index("web_pages_by_age", "web_pages", ["project", "read_at", "size", "key"])
    op.create_table(
        "web_summaries",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("page", sa.Text, primary_key=True),
        sa.Column("query", sa.Text, primary_key=True),
        sa.Column("made_at", sa.Double, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
    )
    op.create_index("web_summaries_by_size", "web_summaries", ["project", "size"])
