"""A million records in seconds: the rows that `set` would write, made inside the database."""

import json

from deskhand.records import counts

_FIRST_KEY = 10_000_000
_STATEMENT_ROWS = 100_000
_REST = {"status": "shipped", "items": ["Sencha, 100 g", "Teapot"], "total": 42, "note": "x" * 200}


def key_of(number):
    return str(_FIRST_KEY + number)


def value_of(number):
    """With its key, about 300 bytes."""
    return {"order": key_of(number), **_REST}


async def fill(project, collection, count, start=0):
    """Add `value_of(n)` under `key_of(n)`, for `count` numbers from `start`, with their history.

    The keys must be new. Rules, triggers and the quota are not asked, but the counters stay right.
    """
    store = project._store
    for first in range(start, start + count, _STATEMENT_ROWS):
        async with store.locked() as ledger:
            await _insert(ledger, collection, first, min(_STATEMENT_ROWS, start + count - first))
    if store.database.dialect == "postgresql":
        # Autovacuum would do this a little later, in the middle of a measurement.
        await store.database.fetch("VACUUM ANALYZE records, record_changes")


async def _insert(ledger, collection, first, count):
    execute, project, now = ledger.transaction.execute, ledger.project, ledger.now
    before, after = json.dumps(value_of(0), separators=(",", ":")).split(key_of(0))
    size = len(before + after) + 2 * len(key_of(0))
    following = f"SELECT n + 1 FROM ns WHERE n + 1 < {count}"
    numbers = f"WITH RECURSIVE ns(n) AS (SELECT 0 UNION ALL {following})"
    key = f"CAST({key_of(first)} + n AS TEXT)"
    columns = "project, collection, key, version, value"
    values = f"{project}, ?, {key}, {ledger.last_version + 1} + n, ? || {key} || ?"
    await execute(
        f"{numbers} INSERT INTO records"
        f" ({columns}, created_at, updated_at, expires_at, by_agent, writes, bytes,"
        " operation, author)"
        f" SELECT {values}, ?, ?, ?, false, 1, {size}, 'set', '{{}}' FROM ns",
        *(collection, before, after, now, now, now + ledger.settings.ttl(collection)),
    )
    await execute(
        "UPDATE record_ledgers SET last_version = last_version + ?, records = records + ?,"
        " bytes = bytes + ? WHERE project = ?",
        *(count, count, count * size, project),
    )
    await ledger.transaction.execute_bulk(*counts.added(project, {collection: count}))
