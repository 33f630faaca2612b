"""The ids that a messenger gave to a message."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("messages", sa.Column("channel_ids", sa.Text))
