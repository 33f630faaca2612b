"""Who rolled back and when, and which publication each one replaced."""

import sqlalchemy as sa
from alembic import op

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    op.add_column("publications", sa.Column("replaced", sa.Integer))
    op.create_table(
        "rollbacks",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("replaced", sa.Integer, nullable=False),
        sa.Column("author", sa.Text),
        sa.Column("rolled_back_at", sa.Double, nullable=False),
    )
