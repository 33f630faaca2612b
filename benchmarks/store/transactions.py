"""Transactions that all want one key, and taking from a pool as it runs out."""

import asyncio
import statistics
import time

from benchmarks.store import table
from benchmarks.store.filling import fill, key_of
from benchmarks.store.rounds import check, rates

TITLE = "Transactions and pools"
COLUMNS = ("Operation", "Figure")
_CALLERS, _EACH = 64, 20
_POOL, _TIMED = 100_000, 200


async def measure(databases):
    async with databases.new_project() as shop:
        for row in await _one_key(shop.records), *await _pool(shop):
            table.row(databases.name, *row)


async def _one_key(records):
    attempts, waits = 0, []

    async def add_one(inside):
        nonlocal attempts
        attempts += 1
        await inside.set("counters", "n", (await inside.get("counters", "n")).value + 1)

    async def caller():
        for _ in range(_EACH):
            asked = time.perf_counter()
            await records.transact(add_one)
            waits.append(time.perf_counter() - asked)

    await records.set("counters", "n", 0)
    began = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(_CALLERS)))
    rate = len(waits) / (time.perf_counter() - began)
    check((await records.get("counters", "n")).value == _CALLERS * _EACH, "every step counted")
    figure = (
        f"{rate:,.0f}/s; {attempts / len(waits):.1f} attempts each; "
        f"median wait {1000 * statistics.median(waits):.0f} ms, longest {1000 * max(waits):.0f} ms"
    )
    return f"read and write one key, {_CALLERS} callers", figure, "all succeed", "met"


async def _pool(shop):
    """Two pools take turns, so that a busy moment falls on the first keys and the last alike."""
    records = shop.records
    for collection, count in [
        ("full", _POOL),
        ("spent", _POOL),
        ("spent_given", _POOL - _TIMED - 1),
    ]:
        await fill(shop, collection, count)

    async def take(pool):
        began = time.perf_counter()
        taken = await records.take(pool, into=f"{pool}_given")
        return taken.key, 1000 * (time.perf_counter() - began)

    _, catching_up = await take("spent")
    turns = [(await take("full"), await take("spent")) for _ in range(_TIMED)]
    check(turns[-1][1][0] == key_of(_POOL - 1), "the pool's last key was taken last")
    first, last = (statistics.median(ms for _, ms in side) for side in zip(*turns, strict=True))
    [rate] = await rates([lambda: take("full")], _CALLERS)
    return [
        (
            f"take the first and the last keys of {_POOL:,}",
            f"{first:.2f} ms and {last:.2f} ms: {last / first:.2f} times",
            *table.verdict(last / first, at_most=1.5),
        ),
        ("the one take after importing the claims", f"{catching_up:.0f} ms", *table.verdict(None)),
        (f"take, {_CALLERS} callers", f"{rate:,.0f}/s", *table.verdict(None)),
    ]
