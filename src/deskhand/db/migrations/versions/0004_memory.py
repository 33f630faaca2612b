"""The table of `deskhand.tools.memory`."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    # One row holds all that an agent knows of a customer, so that its lock keeps the bound exact.
    op.create_table(
        "memories",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("customer", sa.Text, primary_key=True),
        sa.Column("agent", sa.Text, primary_key=True),
        sa.Column("last_id", sa.BigInteger, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("facts", sa.Text, nullable=False),
    )
