"""python -m benchmarks.console: the Data page over a million records, on both databases."""

import asyncio
import statistics
import time

from benchmarks.store import table
from benchmarks.store.databases import NAMES, Databases
from benchmarks.store.filling import fill, key_of
from deskhand import Project
from tests.support.console import Person
from tests.support.server import Server

RECORDS = 1_000_000
LAST = key_of(RECORDS - 1)
# The address, how often it is timed, what it must show, and the target in milliseconds.
PAGES = {
    "First page": ("/console/data/orders", 20, key_of(0), 300),
    "Prefix search": (f"/console/data/orders?prefix={LAST[:-1]}", 20, LAST, 300),
    "All collections": ("/console/data", 20, f"{RECORDS:,}", None),
    "A condition": (f"/console/data/orders?field=order&op=contains&value={LAST}", 1, LAST, None),
    "Sorted by a field": ("/console/data/orders?sort=order&down=1", 1, LAST, None),
}


async def stock(folder, env):
    async with Project.open(folder, env=env) as shop:
        await fill(shop, "orders", RECORDS)


def milliseconds(person, address, expected):
    began = time.perf_counter()
    page = person.get(address)
    assert page.status_code == 200 and expected in page.text
    return (time.perf_counter() - began) * 1000


def measure(databases):
    folder, env = databases.new_folder({}), {"DESKHAND_DATABASE_URL": databases.new_url()}
    asyncio.run(stock(folder, env))
    with Server(folder, **env) as server:
        owner = Person(server.url).accept(server.first_link, "owner")
        for name, (address, repeats, expected, target) in PAGES.items():
            times = [milliseconds(owner, address, expected) for _ in range(repeats)]
            figures = (f"{each:,.0f} ms" for each in (statistics.median(times), max(times)))
            verdict = table.verdict(max(times), at_most=target, unit=" ms")
            table.row(name, databases.name, *figures, *verdict)


if __name__ == "__main__":
    table.head(f"The Data page, {RECORDS:,} records", "Page", "Database", "Median", "Slowest")
    for kind in NAMES:
        with Databases(kind) as databases:
            measure(databases)
