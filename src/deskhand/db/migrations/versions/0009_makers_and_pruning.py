"""Record who made each link and token, which forms were sent, and when a snapshot was last used."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("account_links", sa.Column("created_by", sa.Text))
    op.add_column("tokens", sa.Column("created_by", sa.Text))
    op.create_table(
        "form_submissions",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.add_column("snapshots", sa.Column("used_at", sa.Double, nullable=False, server_default="0"))
    op.execute(sa.text("UPDATE snapshots SET used_at = :now").bindparams(now=time.time()))
