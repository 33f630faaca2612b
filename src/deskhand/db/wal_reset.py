"""SQLite's WAL-reset fault, and how to keep clear of it where it is not mended.

If one connection starts a checkpoint just as another's write resets the log, a later checkpoint
skips pages, and the file is corrupt. Only a writer resets the log, so a checkpoint that runs while
the write lock is held is safe. SQLite's automatic ones run without it.
"""

import sqlite3
from typing import Any

LOG_BYTES = 4 * 1024**2
"""The log is checkpointed past this size, which is about where SQLite itself would do it."""


def is_affected(version: tuple[int, ...] = sqlite3.sqlite_version_info) -> bool:
    """The fix is in 3.51.3, and was carried back to 3.50.7 and 3.44.6."""
    backported = (3, 44, 6) <= version < (3, 45) or (3, 50, 7) <= version < (3, 51)
    return version < (3, 51, 3) and not backported


def notice(url: str) -> str | None:
    """Return what an operator should know, if this database is open to the fault."""
    if not (url.startswith("sqlite") and is_affected()):
        return None
    return (
        f"This Python has SQLite {sqlite3.sqlite_version}, whose rare WAL-reset fault can corrupt "
        "a database. Deskhand avoids most of the risk. To end it, use SQLite 3.51.3 or later "
        "(or 3.50.7 or 3.44.6), or PostgreSQL."
    )


class Connection(sqlite3.Connection):
    """On an affected SQLite, this connection never starts a checkpoint of its own accord."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if is_affected():
            self.execute("PRAGMA wal_autocheckpoint=0").fetchall()
            # The file shrinks to this at each reset, so its size shows when a checkpoint is due.
            self.execute(f"PRAGMA journal_size_limit={LOG_BYTES}").fetchall()


def checkpoint(writer: sqlite3.Connection, other: sqlite3.Connection) -> None:
    """Checkpoint through `other` while `writer` holds the write lock. Raise if that is taken."""
    writer.execute("BEGIN IMMEDIATE")
    try:
        other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
    finally:
        writer.rollback()
