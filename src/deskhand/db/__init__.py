"""Connections and migrations, for SQLite and PostgreSQL alike."""

from deskhand.db.batcher import Batcher
from deskhand.db.database import (
    Bulk,
    BulkWrite,
    ColumnType,
    Database,
    GuardFailed,
    Row,
    Transaction,
)
from deskhand.db.opening import open_database

__all__ = [
    "Batcher",
    "Bulk",
    "BulkWrite",
    "ColumnType",
    "Database",
    "GuardFailed",
    "Row",
    "Transaction",
    "open_database",
]
