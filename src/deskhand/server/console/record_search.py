"""A search on a collection's page: its records, how many match, and what it could not compare."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from deskhand import limits
from deskhand.config.data import DataSettings
from deskhand.records import Record, RecordPage, Records
from deskhand.records.fields import field_at
from deskhand.records.names import collection_name
from deskhand.records.results import Count
from deskhand.server.console.conditions import ConditionInput, to_conditions
from deskhand.server.console.paging import PAGE_ROWS
from deskhand.text.typed import read_date, read_number

# A count may read a whole collection, so a large one's page does not wait for it unasked.
ALWAYS_COUNTED_RECORDS = 50_000
COUNT_SECONDS = 0.05


class Unreadable(NamedTuple):
    name: str
    records: int
    type: str
    """It is the field's type if that is declared, and otherwise the one to suggest."""
    declared: bool


@dataclass(frozen=True)
class Found:
    records: list[Record] = field(default_factory=list)
    cursor: str | None = None
    total: int | None = None
    """It is None if counting took too long."""
    unreadable: list[Unreadable] = field(default_factory=list)


class RecordSearch:
    def __init__(
        self,
        records: Records,
        collection: str,
        settings: DataSettings,
        typed: list[ConditionInput],
        prefix: str,
        sort: str,
        descending: bool,
    ) -> None:
        self._records = records
        self._collection = collection_name(collection)
        self._locale = settings.locale
        self._types = settings.rules(self._collection).fields
        self._where = list(to_conditions(typed, self._types, self._locale))
        self._prefix = prefix
        self._sort = sort or None
        self._descending = descending

    async def run(self, number: int, cursor: str, must_count: bool) -> Found:
        """Return the page that follows the cursor or, with none, the page of that number."""
        page = await (self._page(PAGE_ROWS, cursor) if cursor else self._numbered_page(number))
        if number == 1 and not (cursor or page.cursor):
            counted: Count | None = Count(len(page.records))
        else:
            counted = await self._count(None if must_count else COUNT_SECONDS)
        unreadable = Counter(page.unreadable) | Counter(counted.unreadable if counted else {})
        return Found(
            page.records,
            page.cursor,
            counted.count if counted else None,
            [await self._explained(name, count) for name, count in unreadable.items()],
        )

    async def _page(self, limit: int, cursor: str | None) -> RecordPage:
        return await self._records.query(
            self._collection,
            self._where,
            prefix=self._prefix,
            order_by=self._sort,
            descending=self._descending,
            limit=limit,
            cursor=cursor,
            numeric_text=True,
        )

    async def _numbered_page(self, number: int) -> RecordPage:
        cursor = None
        for left in range((number - 1) * PAGE_ROWS, 0, -limits.PAGE_RECORDS):
            cursor = (await self._page(min(left, limits.PAGE_RECORDS), cursor)).cursor
            if cursor is None:
                return RecordPage([], None)
        return await self._page(PAGE_ROWS, cursor)

    async def _count(self, seconds: float | None) -> Count | None:
        try:
            async with asyncio.timeout(seconds):
                return await self._records.tally(
                    self._collection, self._where, prefix=self._prefix, numeric_text=True
                )
        except TimeoutError:
            return None

    async def _explained(self, name: str, count: int) -> Unreadable:
        if name in self._types:
            return Unreadable(name, count, self._types[name], declared=True)
        sample = await self._records.query(self._collection, prefix=self._prefix)
        cells = [str(field_at(each.value, name)) for each in sample.records]
        dates, numbers = (
            sum(read(cell, self._locale) is not None for cell in cells)
            for read in (read_date, read_number)
        )
        likeliest = "date" if dates > numbers else "number" if numbers else "text"
        return Unreadable(name, count, likeliest, declared=False)
