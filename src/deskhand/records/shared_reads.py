"""On PostgreSQL, reads of records and of keys that wait together share one round trip."""

from typing import NamedTuple

from deskhand.db import Batcher, Bulk, Database
from deskhand.records import rows
from deskhand.records.rows import Address, Stored

_KEY_PAGES = Bulk(
    "SELECT n, ARRAY(SELECT key FROM records WHERE project = given.p AND collection = given.c"
    " AND key >= given.first AND key < given.past AND expires_at + 0 > given.now"
    " ORDER BY key LIMIT given.most) FROM {rows} ORDER BY n",
    n="bigint",
    p="bigint",
    c="text",
    first="text",
    past="text",
    now="float8",
    most="bigint",
)


class WantedKeys(NamedTuple):
    collection: str
    first: str
    past: str
    now: float
    most: int


class SharedReads:
    def __init__(self, database: Database, project: int) -> None:
        self._database = database
        self._project = project
        self.records = Batcher(self._load_records)
        self.key_pages = Batcher(self._load_key_pages)

    async def idle(self) -> None:
        await self.records.idle()
        await self.key_pages.idle()

    async def _load_records(self, addresses: list[Address]) -> list[Stored | None]:
        if len(addresses) == 1:
            return [await rows.load_one(self._database, self._project, addresses[0])]
        wanted = [(self._project, *address) for address in set(addresses)]
        found = await self._database.fetch_bulk(rows.LOAD, wanted)
        by_address = {(row[0], row[1]): Stored._make(row[2:]) for row in found}
        return [by_address.get(address) for address in addresses]

    async def _load_key_pages(self, pages: list[WantedKeys]) -> list[list[str]]:
        wanted = [(n, self._project, *page) for n, page in enumerate(pages)]
        return [keys for _, keys in await self._database.fetch_bulk(_KEY_PAGES, wanted)]
