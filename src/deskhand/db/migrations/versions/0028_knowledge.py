"""The index of knowledge, the pages of its sites, and the searches that found nothing."""

import sqlalchemy as sa
from alembic import op

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    op.create_table(
        "knowledge_documents",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("used_at", sa.Double, nullable=False),
        sa.Column("passages", sa.BigInteger, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
    )
    op.create_index("knowledge_documents_by_use", "knowledge_documents", ["project", "used_at"])
    op.create_table(
        "knowledge_passages",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("document", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("page", sa.BigInteger),
        sa.Column("section", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_table(
        "knowledge_postings",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("document", sa.Text, primary_key=True),
        sa.Column("postings", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "knowledge_pages",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("site", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("checksum", sa.BigInteger, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("has_pages", sa.Boolean, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        # Last, so that SQLite reads the other columns without walking through it.
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_table(
        "knowledge_misses",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("asked_at", sa.Double, nullable=False),
        sa.Column("knowledge", sa.Text, nullable=False),
        sa.Column("agent", sa.Text),
        sa.Column("customer", sa.Text),
        sa.Column("conversation", sa.Text),
        sa.Column("run", sa.Text),
        sa.Column("phrase", sa.Text, nullable=False),
        sa.Column("query", sa.Text, nullable=False),
    )
    op.create_index("knowledge_misses_by_age", "knowledge_misses", ["project", "asked_at"])
    op.create_index(
        "knowledge_misses_by_conversation", "knowledge_misses", ["project", "conversation"]
    )
    op.create_index("knowledge_misses_by_run", "knowledge_misses", ["project", "run"])
