"""What ten times the records cost."""

import asyncio
import time

from benchmarks.store import table
from benchmarks.store.filling import key_of
from benchmarks.store.rounds import check, rates, resident_megabytes
from benchmarks.store.workload import ORDERS, PAGE, on_deskhand

TITLE = "As the store grows"
COLUMNS = ("Operation", "100,000 records", "1,000,000 records", "Times slower")
_SMALL, _LARGE = 100_000, 1_000_000
_TICK_SECONDS = 0.005
_FOR_THE_DATA_PAGE = {
    "first 50 records": lambda records: records.query(ORDERS, limit=PAGE),
    "first 50 with a prefix": lambda records: records.query(ORDERS, prefix="1005", limit=PAGE),
    "`collections()`": lambda records: records.collections(),
    "`usage()`": lambda records: records.usage(),
}


async def measure(databases):
    async with on_deskhand(databases, _SMALL) as small, on_deskhand(databases, _LARGE) as large:
        for what, read in _FOR_THE_DATA_PAGE.items():
            reads = [lambda side=side, read=read: read(side.records) for side in (small, large)]
            before, after = (1000 / rate for rate in await rates(reads, seconds=0.05))
            figures = (f"{before:.2f} ms", f"{after:.2f} ms", f"{after / before:.2f}")
            table.row(databases.name, what, *figures, *table.verdict(after, at_most=5, unit=" ms"))

        # This also brings every record into the system's cache, for the rates below.
        after = await _sort_all(large.records, _LARGE)
        before = await _sort_all(small.records, _SMALL)
        table.row(databases.name, "filter and sort all", before, after, "", *table.verdict(None))

        for name in ("get", "list", "claim"):
            for callers, who in [(1, "1 caller"), (64, "64 callers")]:
                operations = (getattr(small, name), getattr(large, name))
                before, after = await rates(operations, callers, seconds=0.2)
                figures = (f"{before:,.0f}/s", f"{after:,.0f}/s", f"{before / after:.2f}")
                verdict = table.verdict(before / after, at_most=1.5)
                table.row(databases.name, f"{name}, {who}", *figures, *verdict)


async def _sort_all(records, size):
    """How long it takes, and what it costs the process's other callers."""
    began, at_first = time.perf_counter(), resident_megabytes()
    where = [("total", "gt", 0)]
    query = asyncio.create_task(records.query(ORDERS, where, order_by="order", descending=True))
    longest_wait, most = 0, at_first
    while not query.done():
        asked = time.perf_counter()
        await asyncio.sleep(_TICK_SECONDS)
        longest_wait = max(longest_wait, time.perf_counter() - asked - _TICK_SECONDS)
        most = max(most, resident_megabytes())
    check(query.result().records[0].key == key_of(size - 1), "the last order comes first")
    return (
        f"{time.perf_counter() - began:.1f} s; others wait up to {1000 * longest_wait:.0f} ms; "
        f"{most - at_first:.0f} MB more"
    )
