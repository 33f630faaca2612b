"""The schema, as Alembic migrations. A file's name starts with its four-digit revision."""

import threading
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from deskhand import limits
from deskhand.errors import StorageUnavailable

# Compares and sorts by bytes on both engines.
ByteOrderedText = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

_ADVISORY_LOCK = int.from_bytes(b"deskhand")
# Alembic keeps the running migration in module globals.
_one_at_a_time = threading.Lock()


def upgrade(url: str) -> None:
    """Apply what is missing in one transaction. Processes that start together take turns."""
    on_sqlite = url.startswith("sqlite")
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=url.removeprefix("sqlite:///")) if on_sqlite else url,
        poolclass=sa.NullPool,
        connect_args={"timeout": limits.LOCK_WAIT_SECONDS} if on_sqlite else {},
    )
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        with _one_at_a_time, engine.begin() as connection:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE"
                if on_sqlite
                else f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"
            )
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except sa.exc.DBAPIError as error:
        raise StorageUnavailable(f"Cannot set up the database's tables: {error.orig}") from error
