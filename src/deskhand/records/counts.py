"""How many records there are, from counters that change in the same transaction as the records.

A counter includes what has expired until that is swept, so each read takes it off.
"""

from collections.abc import Mapping

from deskhand.db import Bulk, BulkWrite, Database
from deskhand.records import staging
from deskhand.records.results import Usage

_ADD = Bulk(
    "INSERT INTO record_counts (project, collection, records) SELECT * FROM {rows} WHERE true"
    " ON CONFLICT (project, collection)"
    " DO UPDATE SET records = record_counts.records + excluded.records",
    project="bigint",
    collection="text",
    records="bigint",
)


def _expired(columns: str, project: int) -> str:
    return staging.select_merged(columns, project, "project = ? AND expires_at <= ?")


def added(project: int, growth: Mapping[str, int]) -> BulkWrite:
    return _ADD, [(project, collection, by) for collection, by in growth.items() if by]


async def by_collection(database: Database, project: int, now: float) -> dict[str, int]:
    found = await database.fetch(
        "SELECT collection, sum(records) FROM"
        " (SELECT collection, records FROM record_counts WHERE project = ?"
        f" UNION ALL {_expired('collection, -1', project)}) AS counted"
        " GROUP BY collection HAVING sum(records) > 0 ORDER BY collection",
        *(project, project, now, project, now),
    )
    return {collection: int(records) for collection, records in found}


async def emptied(database: Database, project: int) -> list[str]:
    """Return the collections that hold no record, but whose history holds a deletion."""
    found = await database.scan(
        "SELECT collection FROM record_counts c WHERE project = ? AND records = 0 AND EXISTS"
        " (SELECT 1 FROM record_changes h WHERE h.project = c.project"
        " AND h.collection = c.collection AND h.operation = 'delete')",
        project,
    )
    return [collection for (collection,) in found]


async def usage(database: Database, project: int, now: float) -> Usage:
    [(records, size)] = await database.fetch(
        "SELECT l.records - gone.n, l.bytes - gone.size FROM record_ledgers l,"
        " (SELECT count(*) AS n, coalesce(sum(bytes), 0) AS size"
        f" FROM ({_expired('bytes', project)}) AS expired) AS gone"
        " WHERE l.project = ?",
        *(project, now, project, now, project),
    )
    return Usage(int(records), int(size))
