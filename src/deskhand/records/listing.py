"""Reads over the live records of one collection that a caller may see."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from operator import itemgetter

from deskhand.db import Row
from deskhand.records import rows
from deskhand.records.query import Filter, Position, by_field, by_key, from_cursor, to_cursor
from deskhand.records.results import KeyPage, RecordPage
from deskhand.records.rows import Stored
from deskhand.records.shared_reads import WantedKeys
from deskhand.records.store import Store
from deskhand.records.values import decode_value

_WHOLE_ROW = f"key, {rows.COLUMNS}"
_FEW_ROWS, _MANY_ROWS = 10, 250
_LARGE_VALUE_CHARACTERS = 4000


class Listing:
    def __init__(
        self, store: Store, collection: str, key_range: tuple[str, str], customer: str | None
    ) -> None:
        self._store = store
        self._collection = collection
        self._key_range = key_range
        self._customer = customer
        self._now = store.clock()

    def _keys_left(self, after: str | None, descending: bool = False) -> tuple[str, str]:
        first, past = self._key_range
        if after is None:
            return first, past
        # No key holds NUL, so none lies between `after` and this.
        return (first, min(past, after)) if descending else (max(first, after + "\x01"), past)

    def _select(self, columns: str, key_range: tuple[str, str]) -> tuple[str, tuple[object, ...]]:
        # The "+ 0" keeps the planner on the index of keys, and off the index of expiry times.
        sql = (
            f"SELECT {columns} FROM records WHERE project = ? AND collection = ?"
            " AND key >= ? AND key < ? AND expires_at + 0 > ?"
        )
        parameters = (self._store.project, self._collection, *key_range, self._now)
        if self._customer is None:
            return sql, parameters
        return f"{sql} AND customer = ?", (*parameters, self._customer)

    async def keys(self, limit: int, cursor: str | None) -> KeyPage:
        after = from_cursor(cursor).key if cursor else None
        if self._store.shared_reads and self._customer is None:
            wanted = WantedKeys(self._collection, *self._keys_left(after), self._now, limit + 1)
            keys = await self._store.shared_reads.key_pages.submit(wanted)
        else:
            keys = [row[0] for row in await self._page("key", after, limit + 1)]
        more = len(keys) > limit
        return KeyPage(keys[:limit], to_cursor(by_key(keys[limit - 1])) if more else None)

    async def count(self, matching: Filter) -> int:
        if matching.conditions:
            chunks = self._chunks("key, value", None, descending=False)
            return sum([len(matching.among(chunk)) async for chunk in chunks])
        sql, parameters = self._select("key", self._key_range)
        # With no order, PostgreSQL may walk the whole project by its expiry times.
        sql = f"SELECT count(*) FROM ({sql} ORDER BY key) AS live"
        return int((await self._store.database.fetch(sql, *parameters))[0][0])

    async def query(
        self,
        matching: Filter,
        order_by: str | None,
        descending: bool,
        limit: int,
        cursor: str | None,
    ) -> RecordPage:
        start = from_cursor(cursor) if cursor else None
        # One more than the page holds shows whether another follows.
        if order_by is None:
            best = await self._first_by_key(matching, descending, limit + 1, start)
        else:
            best = await self._first_by_field(matching, order_by, descending, limit + 1, start)
        page = [Stored._make(row[1:]).record(self._collection, row[0]) for _, row in best[:limit]]
        return RecordPage(page, to_cursor(best[limit - 1][0]) if len(best) > limit else None)

    async def _first_by_key(
        self, matching: Filter, descending: bool, most: int, start: Position | None
    ) -> list[tuple[Position, Row]]:
        after = start.key if start else None
        found: list[Row] = []
        if not matching.conditions:
            found += await self._page(_WHOLE_ROW, after, most, descending)
        else:
            async for chunk in self._chunks(_WHOLE_ROW, after, descending):
                found += matching.among(chunk)
                if len(found) >= most:
                    break
        return [(by_key(row[0]), row) for row in found[:most]]

    async def _first_by_field(
        self, matching: Filter, field: str, descending: bool, most: int, start: Position | None
    ) -> list[tuple[Position, Row]]:
        best: list[tuple[Position, Row]] = []
        async for chunk in self._chunks(_WHOLE_ROW, None, descending):
            for row in matching.among(chunk):
                at = by_field(
                    row[0], decode_value(row[-1]), field, descending, matching.numeric_text
                )
                if start is None or (at < start if descending else at > start):
                    best.append((at, row))
            best.sort(key=itemgetter(0), reverse=descending)
            del best[most:]
        return best

    async def _page(
        self, columns: str, after: str | None, most: int, descending: bool = False
    ) -> Sequence[Row]:
        sql, parameters = self._select(columns, self._keys_left(after, descending))
        order = f"ORDER BY key{' DESC' if descending else ''} LIMIT ?"
        return await self._store.database.fetch(f"{sql} {order}", *parameters, most)

    async def _chunks(
        self, columns: str, after: str | None, descending: bool
    ) -> AsyncIterator[Sequence[Row]]:
        """Yield rows of keys and values, few enough at a time to be judged in a moment."""
        most = _FEW_ROWS
        while True:
            chunk = await self._page(columns, after, most, descending)
            yield chunk
            if len(chunk) < most:
                return
            after = chunk[-1][0]
            large = sum(len(row[-1]) for row in chunk) > _LARGE_VALUE_CHARACTERS * len(chunk)
            most = _FEW_ROWS if large else _MANY_ROWS
            # SQLite reads on the event loop, so a long scan must make way for others.
            await asyncio.sleep(0)
