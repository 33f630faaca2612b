"""A queue of runs for each process, and which worker has a waiting run in its memory."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.add_column("runs", sa.Column("parked_by", sa.Text))
    due = sa.text("due_at IS NOT NULL")
    op.drop_index("runs_by_due_at", "runs")
    op.create_index(
        "runs_due", "runs", ["project", "process", "due_at"], sqlite_where=due, postgresql_where=due
    )
