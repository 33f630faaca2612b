"""What the overview adds up, and the signatures that speed a search."""

import sqlalchemy as sa
from alembic import op

from deskhand.db.migrations.summaries import fill_figures, fill_signatures

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    counts = ("turns", "failed_turns", "unpriced_turns", "input_tokens", "output_tokens")
    op.create_table(
        "activity",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("channel", sa.Text, primary_key=True),
        sa.Column("slot", sa.BigInteger, primary_key=True),
        sa.Column("conversation", sa.Text, primary_key=True),
        sa.Column("active_before", sa.BigInteger),
        sa.Column("person_before", sa.BigInteger),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in counts),
        sa.Column("cost", sa.Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("activity_by_conversation", "activity", ["conversation", "project", "slot"])
    failed = sa.text("failed_turns > 0")
    op.create_index(
        "activity_failed",
        "activity",
        ["project", "slot"],
        sqlite_where=failed,
        postgresql_where=failed,
    )
    op.create_table(
        "handoffs",
        sa.Column("project", sa.BigInteger, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("number", sa.BigInteger, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("in_hours", sa.Boolean, nullable=False),
        sa.Column("waited", sa.Double),
        sa.PrimaryKeyConstraint("project", "number", "conversation"),
    )
    op.create_index("handoffs_by_conversation", "handoffs", ["conversation", "project", "number"])
    op.create_table(
        "word_signatures",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("conversation", sa.Text, primary_key=True),
        sa.Column("page", sa.BigInteger, primary_key=True),
        *(sa.Column(f"part{n}", sa.BigInteger, nullable=False) for n in range(16)),
        sqlite_with_rowid=False,
    )
    fill_figures(op.get_bind())
    fill_signatures(op.get_bind())
