"""One log of messages in place of `inbox` and the texts in `turns`, and the marks of erasure."""

import json
from hashlib import sha256

import sqlalchemy as sa
from alembic import op

from deskhand.db.migrations.message_log import move_messages

revision = "0010"
down_revision = "0009"


def _project() -> sa.Column[int]:
    return sa.Column("project", sa.BigInteger, primary_key=True)


def _partial_index(name: str, table: str, columns: list[str], condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, ["project", *columns], sqlite_where=where, postgresql_where=where)


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "sqlite":
        # What is dropped here must not linger in free pages, where no erasure would reach it.
        connection.exec_driver_sql("PRAGMA secure_delete = ON")
    _create_tables()
    _add_columns()
    move_messages(connection)
    op.execute(
        "INSERT INTO token_usage (project, day, account, tokens)"
        " SELECT project, day, '', tokens FROM inbox_ledgers"
    )
    op.drop_table("inbox")
    op.drop_table("inbox_ledgers")
    op.execute("ALTER TABLE turns DROP COLUMN idempotency_key")
    for column in ("lease", "leased_until"):
        op.execute(f"ALTER TABLE conversations DROP COLUMN {column}")
    _create_indexes()
    _hide_keys_of_operations(connection)


def _create_tables() -> None:
    op.create_table(
        "messages",
        _project(),
        sa.Column("conversation", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("author_name", sa.Text),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("turn", sa.BigInteger),
        sa.Column("answers", sa.BigInteger),
        sa.Column("parts_sent", sa.BigInteger, nullable=False),
        sa.Column("deliver_by", sa.Double),
        sa.Column("error", sa.Text),
        sa.Column("source", sa.Text),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_table(
        "message_words",
        _project(),
        sa.Column("conversation", sa.Text, primary_key=True),
        sa.Column("page", sa.BigInteger, primary_key=True),
        sa.Column("words", sa.Text, nullable=False),
    )
    op.create_table(
        "mentions",
        _project(),
        sa.Column("customer", sa.Text, primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
    )
    op.create_table(
        "token_usage",
        _project(),
        sa.Column("day", sa.BigInteger, primary_key=True),
        sa.Column("account", sa.Text, primary_key=True),
        sa.Column("tokens", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "erasures",
        _project(),
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("customer", sa.Text),  # It is kept only until the erasure has ended.
        sa.Column("began_at", sa.Double, nullable=False),
        sa.Column("ended_at", sa.Double, nullable=False),  # It is infinity until then.
    )


def _add_columns() -> None:
    for name in ("channel", "name", "network", "turn_holder", "delivery_holder"):
        op.add_column("conversations", sa.Column(name, sa.Text))
    for name in ("turn_due", "delivery_due"):
        op.add_column("conversations", sa.Column(name, sa.Double))
    for table, name, kind, default in (
        ("conversations", "address", sa.Text(), "''"),
        ("conversations", "state", sa.Text(), "'agent'"),
        ("conversations", "failed", sa.Boolean(), "false"),
        ("conversations", "messages", sa.BigInteger(), "0"),
        ("conversations", "last_number", sa.BigInteger(), "0"),
        ("turns", "agent", sa.Text(), "''"),
        ("turns", "first_message", sa.BigInteger(), "0"),
        ("turns", "reply_message", sa.BigInteger(), "0"),
        ("run_customers", "addressee", sa.Boolean(), "false"),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=sa.text(default)))
    op.add_column("runs", sa.Column("conversation", sa.Text))
    op.execute("ALTER TABLE turns RENAME COLUMN messages TO trace")


def _create_indexes() -> None:
    op.create_index("messages_by_id", "messages", ["project", "id"], unique=True)
    is_open = "status IN ('waiting', 'answering', 'pending')"
    _partial_index("messages_open", "messages", ["conversation", "number"], is_open)
    _partial_index("messages_by_source", "messages", ["source"], "source IS NOT NULL")
    op.create_index("mentions_by_source", "mentions", ["project", "source"])
    op.create_index("conversations_by_activity", "conversations", ["project", "updated_at", "id"])
    for due in ("turn_due", "delivery_due"):
        _partial_index(f"conversations_by_{due}", "conversations", [due], f"{due} IS NOT NULL")
    op.create_index("erasures_by_end", "erasures", ["project", "ended_at"])


def _hide_keys_of_operations(connection: sa.Connection) -> None:
    """A key may be a phone number, and an operation's row outlives the record."""
    select = sa.text(
        "SELECT project, id, target, outcome FROM record_operations"
        " WHERE (project, id) > (:project, :id) ORDER BY project, id LIMIT 1000"
    )
    update = sa.text(
        "UPDATE record_operations SET target = :target, outcome = :outcome"
        " WHERE project = :project AND id = :id"
    )
    after = {"project": -1, "id": ""}
    while found := connection.execute(select, after).all():
        changed = []
        for project, id, target, outcome in found:
            succeeded, created, _key, *rest = json.loads(outcome)
            after = {"project": project, "id": id}
            hidden = sha256(target.encode()).hexdigest()
            changed.append(
                after | {"target": hidden, "outcome": json.dumps([succeeded, created, *rest])}
            )
        connection.execute(update, changed)
