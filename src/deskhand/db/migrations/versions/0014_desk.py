"""Handoffs to people, attachments and buttons."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def _key() -> list[sa.Column[int] | sa.Column[str]]:
    return [
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("conversation", sa.Text, nullable=False),
    ]


def upgrade() -> None:
    for name in ("attachments_json", "buttons_json", "event"):
        op.add_column("messages", sa.Column(name, sa.Text))
    for name in ("assignee", "handoff_reason", "locale", "reply_context"):
        op.add_column("conversations", sa.Column(name, sa.Text))
    for name in ("waiting_since", "return_at", "received_at"):
        op.add_column("conversations", sa.Column(name, sa.Double))
    for name, kind in (
        ("unread", sa.BigInteger),
        ("takeovers", sa.BigInteger),
        ("changed_at", sa.Double),
    ):
        op.add_column(
            "conversations", sa.Column(name, kind, nullable=False, server_default=sa.text("0"))
        )
    op.create_index("conversations_by_change", "conversations", ["project", "changed_at"])
    op.create_index(
        "conversations_by_state", "conversations", ["project", "state", "updated_at", "id"]
    )
    due = sa.text("return_at IS NOT NULL")
    op.create_index(
        "conversations_by_return",
        "conversations",
        ["project", "return_at"],
        sqlite_where=due,
        postgresql_where=due,
    )
    op.create_table(
        "attachments",
        *_key(),
        sa.Column("owner", sa.Text, nullable=False),  # It names whose share the file counts in.
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_index("attachments_by_owner", "attachments", ["project", "owner", "size"])
    op.create_table(
        "attachment_readings",
        *_key(),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("image", sa.LargeBinary),
    )
    for table in ("attachments", "attachment_readings"):
        op.create_index(f"{table}_by_conversation", table, ["project", "conversation"])
