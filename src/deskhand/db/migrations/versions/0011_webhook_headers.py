"""Keep the headers of the request that started a run, as JSON."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("runs", sa.Column("headers", sa.Text))
