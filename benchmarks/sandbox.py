"""How long a sandbox takes to open over many records: python -m benchmarks.sandbox [RECORDS]"""

import asyncio
import statistics
import sys
import time

from benchmarks.store.databases import NAMES, Databases
from benchmarks.store.filling import fill, key_of

_ROUNDS = 20


async def _once(shop, count):
    """Return the seconds to open one, to read and write a record in it, and to throw it away."""
    began = time.perf_counter()
    async with shop.sandbox() as trial:
        opened = time.perf_counter()
        await trial.records.merge("orders", key_of(count // 2), {"status": "refunded"})
        [change] = await trial.changes()
        assert change.before["status"] == "shipped"
        used = time.perf_counter()
    return opened - began, used - opened, time.perf_counter() - used


async def main(count):
    for kind in NAMES:
        with Databases(kind) as databases:
            async with databases.new_project() as shop:
                await fill(shop, "orders", count)
                first, *rounds = [await _once(shop, count) for _ in range(1 + _ROUNDS)]
        print(f"{databases.name}, {count:,} records")
        print(f"  the first opening, which imports its code: {first[0] * 1000:.0f} ms")
        steps = ("open", "write", "throw away")
        for step, times in zip(steps, zip(*rounds, strict=True), strict=True):
            median, most = statistics.median(times) * 1000, max(times) * 1000
            print(f"  {step}: median {median:.1f} ms, most {most:.1f} ms")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
