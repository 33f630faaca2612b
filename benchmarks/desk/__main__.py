"""python -m benchmarks.desk: the inbox, searches and the overview over a year of conversations."""

import argparse
import asyncio
import contextlib
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.desk import databases
from benchmarks.desk.filling import OWNER
from benchmarks.desk.pages import pages
from benchmarks.store import table
from deskhand import Project
from deskhand.server.console import welcome_address
from tests.support.console import PASSWORD, Person
from tests.support.server import Server

REPEATS = 10
TARGET_MILLISECONDS = 300


async def prepare(project, env):
    """Return a link for the owner, and how many messages there are."""
    async with Project.open(project, env=env) as shop:
        known = OWNER in [account.name for account in await shop.accounts.all()]
        link = await (shop.accounts.link(OWNER) if known else shop.accounts.invite(OWNER, "admin"))
        [(messages,)] = await shop.messaging.log.database.scan("SELECT count(*) FROM messages")
        return welcome_address(link), messages


def milliseconds(person, address, expected):
    began = time.perf_counter()
    page = person.get(address)
    took = (time.perf_counter() - began) * 1000
    assert page.status_code == 200 and expected in page.text, (address, page.status_code)
    return took


def measure(project, url, title):
    env = {"DESKHAND_DATABASE_URL": url}
    link, messages = asyncio.run(prepare(project, env))
    table.head(f"{title}, {messages:,} messages", "Page", "First", "Median", "Slowest")
    with Server(project, **env) as server:
        owner = Person(server.url)
        owner.post(link, password=PASSWORD).raise_for_status()
        for name, (address, expected) in pages(owner).items():
            first, *times = (milliseconds(owner, address, expected) for _ in range(REPEATS + 1))
            figures = (f"{each:,.0f} ms" for each in (first, statistics.median(times), max(times)))
            table.row(
                name, *figures, *table.verdict(max(times), at_most=TARGET_MILLISECONDS, unit=" ms")
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgresql", action="store_true", help="in place of SQLite")
    parser.add_argument("--conversations", type=int, default=100_000, metavar="N")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="fill once, and reuse it later")
    options = parser.parse_args()
    if (count := options.conversations) < 1000:
        parser.error("--conversations is at least 1000")
    with contextlib.ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder = folder.absolute()
        folder.mkdir(parents=True, exist_ok=True)
        if not options.keep:
            # Under root, PostgreSQL runs as another user.
            folder.chmod(0o711)
        began, url, name = time.monotonic(), databases.sqlite(folder, count), "SQLite"
        if options.postgresql:
            url, name = stack.enter_context(databases.postgresql(folder, count)), "PostgreSQL"
        print(f"The database was ready in {time.monotonic() - began:.0f} s.")
        measure(databases.project_in(folder), url, f"{name}, {count:,} conversations")


if __name__ == "__main__":
    main()
