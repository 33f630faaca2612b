"""Add the language that an account chose for the console. NULL follows the browser."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("accounts", sa.Column("language", sa.Text))
