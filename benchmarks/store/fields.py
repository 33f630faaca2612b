"""Queries on declared fields, and what the building of their indexes costs other writers."""

import asyncio
import statistics
import time

from benchmarks.store import table
from benchmarks.store.rounds import check
from benchmarks.store.workload import ORDERS, PAGE, on_deskhand
from deskhand.config.data import DataSettings
from deskhand.records import Access, Author, upkeep

SIZE = 1_000_000
TITLE = f"Declared fields, {SIZE:,} records"
COLUMNS = ("Query", "Time")
_FIELDS = {"order": "number", "total": "number", "name": "text"}
_ONE_CUSTOMER = Access(own_only=frozenset([ORDERS]), customer="c7")
_NUMBER = "CAST(key AS bigint)"
# Totals are spread evenly from 0 to 9,972. A name is one of two teas and one of 1,009 blends.
_VARY = f"""
    UPDATE records SET customer = 'c' || ({_NUMBER} % 101), value = replace(value, '"total":42',
    '"total":' || ({_NUMBER} * 7919 % 9973) || ',"name":"'
    || CASE {_NUMBER} % 2 WHEN 0 THEN 'Green' ELSE 'black' END || ' b' || ({_NUMBER} % 1009) || '"')
    WHERE project = ? AND key >= ? AND key < ? AND collection = '{ORDERS}'
"""


def _queries(size):
    cheap, green, late = ("total", "lte", 300), ("name", "matches", "green"), 10**7 + size * 0.9
    return {
        "sort by a number": {"order_by": "total"},
        "sort by text, descending": {"order_by": "name", "descending": True},
        "one value": {"where": [("total", "eq", 300)]},
        "a narrow range": {"where": [("total", "lte", 30)]},
        "a wide range": {"where": [cheap]},
        "a range among the last keys": {"where": [("order", "gte", late)]},
        "a range, sorted by another field": {"where": [cheap], "order_by": "name"},
        "two words": {"where": [("name", "matches", "b77 GREEN")]},
        "a word and a range, sorted": {"where": [green, cheap], "order_by": "total"},
        "a rare word, sorted": {"where": [("name", "matches", "b77")], "order_by": "total"},
        "either of two conditions": {"where": [cheap, green], "match": "any"},
        "a prefix, sorted": {"prefix": "10005", "order_by": "total"},
    }


async def measure(databases, size=SIZE):
    async with on_deskhand(databases, size) as side:
        records = side.records
        store = records._store
        for first in range(10**7, 10**7 + size, 100_000):
            await store.database.execute(_VARY, store.project, f"{first}", f"{first + 100_000}")
        settings = {"quota": {"records": 2 * size}, "collections": {ORDERS: {"fields": _FIELDS}}}
        await upkeep.configure(store, DataSettings.model_validate(settings))
        table.row(
            databases.name, "build three indexes", await _build(records), *table.verdict(None)
        )
        if store.database.dialect == "postgresql":
            # Autovacuum would do this a little later, in the middle of a measurement.
            await store.database.fetch("VACUUM ANALYZE records, record_index_entries")

        cases = [(what, records, options) for what, options in _queries(size).items()]
        own = records.acting_as(Author(), _ONE_CUSTOMER)
        cursor = (await records.query(ORDERS, order_by="total", limit=1000)).cursor
        cases += [
            ("one customer's, sorted", own, {"order_by": "total"}),
            ("a later page", records, {"order_by": "total", "cursor": cursor}),
        ]
        for what, reader, options in cases:
            taken = statistics.median([await _milliseconds(reader, options) for _ in range(7)])
            verdict = table.verdict(taken, at_most=100, unit=" ms")
            table.row(databases.name, what, f"{taken:.1f} ms", *verdict)


async def _milliseconds(records, options):
    began = time.perf_counter()
    page = await records.query(ORDERS, limit=PAGE, **options)
    check(page.records and not page.unreadable, "a query finds records")
    return 1000 * (time.perf_counter() - began)


async def _build(records):
    began, waits = time.perf_counter(), []
    building = asyncio.create_task(records.sweep())
    while not building.done():
        await asyncio.sleep(0.1)
        asked = time.perf_counter()
        await records.set("visits", "last", asked)
        waits.append(1000 * (time.perf_counter() - asked))
    await building
    await records.delete("visits", "last")
    return (
        f"{time.perf_counter() - began:.0f} s; a write takes {statistics.median(waits):.0f} ms, "
        f"and {max(waits):.0f} ms at most"
    )
