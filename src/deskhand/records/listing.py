"""Reads over the live records of one collection that a caller may see."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from operator import itemgetter

from deskhand.db import Database, Row
from deskhand.records import rows
from deskhand.records.query import Filter, Position, by_field, by_key, from_cursor, to_cursor
from deskhand.records.results import KeyPage, RecordPage
from deskhand.records.rows import Stored
from deskhand.records.values import decode_value

_WHOLE_ROW = f"key, {rows.COLUMNS}"
_FEW_ROWS, _MANY_ROWS = 10, 250
_LARGE_VALUE_CHARACTERS = 4000


class Listing:
    def __init__(
        self,
        database: Database,
        project: int,
        collection: str,
        key_range: tuple[str, str],
        now: float,
        customer: str | None,
    ) -> None:
        self._database = database
        self._collection = collection
        self._first, self._past = key_range
        # The "+ 0" keeps the planner on the index of keys, and off the index of expiry times.
        self._where = "project = ? AND collection = ? AND expires_at + 0 > ?"
        self._parameters: tuple[object, ...] = (project, collection, now)
        if customer is not None:
            self._where += " AND customer = ?"
            self._parameters += (customer,)

    def _select(
        self, columns: str, after: str | None, descending: bool = False
    ) -> tuple[str, tuple[object, ...]]:
        first, past, sign = self._first, self._past, ">="
        if after is not None and descending:
            past = min(past, after)
        elif after is not None and after >= first:
            first, sign = after, ">"
        sql = f"SELECT {columns} FROM records WHERE {self._where} AND key {sign} ? AND key < ?"
        return sql, (*self._parameters, first, past)

    async def keys(self, limit: int, cursor: str | None) -> KeyPage:
        found = await self._page("key", from_cursor(cursor).key if cursor else None, limit + 1)
        keys = [row[0] for row in found[:limit]]
        return KeyPage(keys, to_cursor(by_key(keys[-1])) if len(found) > limit else None)

    async def count(self, matching: Filter) -> int:
        if matching.conditions:
            chunks = self._chunks("key, value", None, descending=False)
            return sum([len(matching.among(chunk)) async for chunk in chunks])
        sql, parameters = self._select("key", None)
        # With no order, PostgreSQL may walk the whole project by its expiry times.
        sql = f"SELECT count(*) FROM ({sql} ORDER BY key) AS live"
        return int((await self._database.fetch(sql, *parameters))[0][0])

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
                at = by_field(row[0], decode_value(row[-1]), field, descending)
                if start is None or (at < start if descending else at > start):
                    best.append((at, row))
            best.sort(key=itemgetter(0), reverse=descending)
            del best[most:]
        return best

    async def _page(
        self, columns: str, after: str | None, most: int, descending: bool = False
    ) -> Sequence[Row]:
        sql, parameters = self._select(columns, after, descending)
        order = f"ORDER BY key{' DESC' if descending else ''} LIMIT ?"
        return await self._database.fetch(f"{sql} {order}", *parameters, most)

    async def _chunks(
        self, columns: str, after: str | None, descending: bool
    ) -> AsyncIterator[Sequence[Row]]:
        """Rows from a key to a value, few enough at a time to be judged in a moment."""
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
