"""Sandboxes. Each has a `project` id of its own, under which it uses the other tables too."""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"


def upgrade() -> None:
    op.create_table(
        "sandboxes",
        sa.Column("project", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("parent", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("reads_live", sa.Boolean, nullable=False),
        sa.Column("fixed_time", sa.Double),
        sa.Column("skipped_seconds", sa.Double, nullable=False),
    )
    op.create_index("sandboxes_by_name", "sandboxes", ["parent", "name"], unique=True)
    op.create_table(
        "sandbox_records",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("collection", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("original", sa.Text),
        sa.Column("latest", sa.Text),
    )
    op.create_index("sandbox_records_by_version", "sandbox_records", ["project", "version"])
    op.create_table(
        "sandbox_calls",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("details", sa.Text, nullable=False),
    )
