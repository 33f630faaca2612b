"""The schema, as Alembic migrations. A file's name starts with its four-digit revision."""

import threading
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from deskhand import limits
from deskhand.errors import StorageUnavailable

# This type compares and sorts by bytes on both engines.
ByteOrderedText = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

_ADVISORY_LOCK = int.from_bytes(b"deskhand")
# Alembic keeps the running migration in module globals.
_one_at_a_time = threading.Lock()


def engine_for(url: str) -> sa.Engine:
    """Return an engine for a `Database.url`. It keeps no connection open."""
    on_sqlite = url.startswith("sqlite")
    return sa.create_engine(
        sa.URL.create("sqlite", database=url.removeprefix("sqlite:///")) if on_sqlite else url,
        poolclass=sa.NullPool,
        connect_args={"timeout": limits.LOCK_WAIT_SECONDS} if on_sqlite else {},
    )


def upgrade(url: str, schema: str = "head") -> None:
    """Apply what is missing in one transaction. Processes that start together take turns."""
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        with _one_at_a_time, engine_for(url).begin() as connection:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE"
                if connection.dialect.name == "sqlite"
                else f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"
            )
            config.attributes["connection"] = connection
            command.upgrade(config, schema)
    except sa.exc.DBAPIError as error:
        raise StorageUnavailable(f"Cannot set up the database's tables: {error.orig}") from error
    except CommandError as error:
        raise StorageUnavailable(
            f"A newer Deskhand has just upgraded the database. {error}. Upgrade this one too."
        ) from error
