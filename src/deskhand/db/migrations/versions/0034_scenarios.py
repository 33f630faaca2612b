"""Each scenario's last result, the console's test under way, and what a publication's gate did."""

import sqlalchemy as sa
from alembic import op

revision = "0034"
down_revision = "0033"


def upgrade() -> None:
    op.add_column("publications", sa.Column("tests", sa.Text))
    op.create_table(
        "scenario_results",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("file", sa.Text, nullable=False),
        sa.Column("tested", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("attempts", sa.Text, nullable=False),
    )
    op.create_table(
        "scenario_jobs",
        sa.Column("project", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("held_until", sa.Double, nullable=False),
        sa.Column("publishing", sa.Boolean, nullable=False),
        sa.Column("error", sa.Text),
    )
