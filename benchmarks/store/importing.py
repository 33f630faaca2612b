"""The store's share of a large import, and the longest that another writer waits meanwhile."""

import asyncio
import json
import time

from benchmarks.store import table
from benchmarks.store.filling import key_of, value_of
from benchmarks.store.rounds import check
from deskhand.records.bulk import BulkRow

TITLE = "An import of 100,000 rows in no order of their keys, beside a writer of the same process"
COLUMNS = ("Into", "Seconds", "The writer's longest wait, ms")
_ROWS, _BATCH = 100_000, 500


def _batches():
    value = json.dumps(value_of(0))
    for first in range(0, _ROWS, _BATCH):
        keys = (key_of(n * 7919 % _ROWS) for n in range(first, first + _BATCH))
        yield [BulkRow("A row", key, value, None, None) for key in keys]


async def measure(databases):
    async with databases.new_project() as project:
        records = project.records
        for into in ("an empty collection", "its own records"):
            began, longest = time.perf_counter(), 0
            job = asyncio.create_task(records.bulk_set("orders").run(_batches(), dry_run=False))
            while not job.done():
                due = time.perf_counter() + 0.05
                await asyncio.sleep(0.05)
                await records.increment("orders", "visits")
                longest = max(longest, time.perf_counter() - due)
            await job
            seconds = time.perf_counter() - began
            check(await records.count("orders") == _ROWS + 1, "every row is imported")
            table.row(
                databases.name,
                into,
                f"{seconds:.1f}",
                f"{1000 * longest:.0f}",
                *table.verdict(1000 * longest, at_most=1000),
            )
