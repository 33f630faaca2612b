"""The expiry that each change left a record with. It is NULL for earlier changes."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column("record_changes", sa.Column("expires_at", sa.Double))
