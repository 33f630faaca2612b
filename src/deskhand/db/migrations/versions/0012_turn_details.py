"""What each turn used and cost, and the note that its model was given."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("turns", sa.Column("model", sa.Text))
    zero = sa.text("0")
    op.add_column(
        "turns", sa.Column("cached_tokens", sa.BigInteger, nullable=False, server_default=zero)
    )
    op.add_column("turns", sa.Column("cost", sa.Double))
    op.add_column("turns", sa.Column("first_token_seconds", sa.Double))
    op.add_column("turns", sa.Column("note", sa.Text))
