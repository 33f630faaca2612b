"""Open a database by its URL, and bring its schema up to this release's."""

import asyncio
from pathlib import Path

from deskhand.db.database import Database
from deskhand.db.sqlite import SqliteDatabase
from deskhand.errors import InvalidProject, StorageUnavailable

_VERSIONS = Path(__file__).parent / "migrations" / "versions"


def sqlite_path(url: str, base: Path = Path()) -> Path | None:
    """Return the file that a SQLite URL names, or None for any other URL."""
    path = url.removeprefix("sqlite:///")
    return (
        (base / Path(path).expanduser()).absolute() if path not in (url, "", ":memory:") else None
    )


async def connect(url: str) -> Database:
    """Connect and leave the schema as it is."""
    scheme, _, address = url.partition("://")
    if path := sqlite_path(url):
        return await SqliteDatabase.open(path)
    if scheme.partition("+")[0] in ("postgresql", "postgres"):
        from deskhand.db.postgresql import PostgresDatabase

        return await PostgresDatabase.open(address)
    raise InvalidProject(
        "DESKHAND_DATABASE_URL must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE."
    )


def known_schemas() -> list[str]:
    """List the revisions, oldest first. This avoids Alembic, which is slow to import."""
    return sorted(path.name[:4] for path in _VERSIONS.glob("[0-9]*.py"))


async def schema_of(database: Database) -> str | None:
    """Return the revision, or None before the tables are made. Refuse a newer release's."""
    if not await database.has_table("deskhand_schema"):
        return None
    rows = await database.fetch("SELECT version_num FROM deskhand_schema")
    known = known_schemas()
    if rows and rows[0][0] not in known:
        raise StorageUnavailable(
            f"The database was written by a newer Deskhand (schema {rows[0][0]}; this one knows "
            f"up to {known[-1]}), and was left as it is. Upgrade Deskhand to open it."
        )
    return rows[0][0] if rows else None


async def is_current(database: Database) -> bool:
    return await schema_of(database) == known_schemas()[-1]


async def open_database(url: str) -> Database:
    database = await connect(url)
    try:
        if not await is_current(database):
            from deskhand.db.migrations import upgrade

            await asyncio.to_thread(upgrade, database.url)
    except BaseException:
        await database.close()
        raise
    return database
