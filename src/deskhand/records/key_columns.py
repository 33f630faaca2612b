"""Remembers the column from which each collection's last import took its keys."""

import json

from deskhand.db import Database


async def read(database: Database, project: int, collection: str) -> str | None:
    found = await database.fetch(
        "SELECT name FROM record_key_columns WHERE project = ? AND collection = ?",
        *(project, collection),
    )
    return str(json.loads(found[0][0])) if found else None


async def save(database: Database, project: int, collection: str, name: str) -> None:
    """The name is kept as JSON, since a file's may hold what PostgreSQL refuses."""
    await database.execute(
        "INSERT INTO record_key_columns (project, collection, name) VALUES (?, ?, ?)"
        " ON CONFLICT (project, collection) DO UPDATE SET name = excluded.name",
        *(project, collection, json.dumps(name)),
    )
