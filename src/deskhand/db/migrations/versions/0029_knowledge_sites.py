"""How the last reading of each site went, and the lease of the one under way."""

import sqlalchemy as sa
from alembic import op

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    op.create_table(
        "knowledge_sites",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("site", sa.Text, primary_key=True),
        sa.Column("used_at", sa.Double, nullable=False),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("held_until", sa.Double, nullable=False),
        sa.Column("done", sa.BigInteger, nullable=False),
        sa.Column("expected", sa.BigInteger, nullable=False),
        sa.Column("read_at", sa.Double),
        sa.Column("outcome", sa.Text, nullable=False),
    )
