"""What an unfinished turn has done so far, and what people did to each run."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.create_table(
        "turn_steps",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("conversation", sa.Text, primary_key=True),
        sa.Column("message", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text),
        sa.Column("mentioned", sa.Text),
    )
    op.create_table(
        "run_events",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("person", sa.Text),
        sa.Column("details", sa.Text, nullable=False),
    )
