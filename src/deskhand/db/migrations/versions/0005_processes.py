"""The tables of `deskhand.publications` and `deskhand.processes`, and the store's outbox."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _project() -> sa.Column[int]:
    return sa.Column("project", sa.BigInteger, primary_key=True)


def upgrade() -> None:
    op.add_column("record_ledgers", sa.Column("watch", sa.Text))
    op.create_table(
        "record_events",
        _project(),
        sa.Column("version", sa.BigInteger, primary_key=True),
        sa.Column("watcher", sa.Text, nullable=False),
        sa.Column("customer", sa.Text),
        sa.Column("by_agent", sa.Boolean, nullable=False),
        sa.Column("depth", sa.BigInteger, nullable=False),
        sa.Column("change", sa.Text, nullable=False),
    )

    op.create_table(
        "file_contents",
        _project(),
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "snapshots",
        _project(),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("hashes", sa.Text, nullable=False),  # JSON: each file's path and hash.
    )
    op.create_table(
        "publications",
        _project(),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("snapshot", sa.Text, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("author", sa.Text),
        sa.Column("published_at", sa.Double, nullable=False),
        sa.Column("live", sa.Boolean, nullable=False),
    )

    op.create_table(
        "runs",
        _project(),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("process", sa.Text, nullable=False),
        sa.Column("snapshot", sa.Text, nullable=False),
        sa.Column("trigger", sa.Text, nullable=False),
        sa.Column("customer", sa.Text),
        sa.Column("from_model", sa.Boolean, nullable=False),
        sa.Column("depth", sa.BigInteger, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("finished_at", sa.Double),
        sa.Column("due_at", sa.Double),  # From when a worker may take it.
        sa.Column("worker", sa.Text),
        sa.Column("rewind_to", sa.BigInteger),
        sa.Column("retries", sa.BigInteger, nullable=False),
        sa.Column("erased", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("waiting", "answer", "error", "input", "output")),
    )
    op.create_index("runs_by_age", "runs", ["project", "created_at", "id"])
    for column in ("due_at", "worker", "finished_at", "customer"):
        present = sa.text(f"{column} IS NOT NULL")
        op.create_index(
            f"runs_by_{column}",
            "runs",
            ["project", column],
            sqlite_where=present,
            postgresql_where=present,
        )
    op.create_table(
        "run_customers",
        _project(),
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("customer", sa.Text, primary_key=True),
    )
    op.create_index("run_customers_by_customer", "run_customers", ["project", "customer"])
    op.create_table(
        "workers",
        _project(),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("machine", sa.Text, nullable=False),
        sa.Column("pid", sa.BigInteger, nullable=False),
        sa.Column("queue", sa.Text, nullable=False),
        sa.Column("seen_at", sa.Double, nullable=False),
    )
