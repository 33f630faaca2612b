"""Index the conversations that need the staff, which the console counts every second."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    needs_staff = sa.text("(state != 'agent' OR unread > 0)")
    op.create_index(
        "conversations_needing_staff",
        "conversations",
        ["project", "state", "assignee", "unread", "waiting_since"],
        sqlite_where=needs_staff,
        postgresql_where=needs_staff,
    )
