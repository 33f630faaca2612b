"""Reads over the live records of one collection that a caller may see."""

import asyncio
import json
from collections.abc import AsyncIterator

from deskhand.db import Database
from deskhand.records import rows
from deskhand.records.query import Filter, Position, from_cursor, position, to_cursor
from deskhand.records.results import KeyPage, RecordPage
from deskhand.records.rows import Stored

_CHUNK_ROWS = 250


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
        sql, parameters = self._select("key", cursor and from_cursor(cursor)[2])
        found = await self._database.fetch(f"{sql} ORDER BY key LIMIT ?", *parameters, limit + 1)
        keys = [row[0] for row in found[:limit]]
        more = len(found) > limit
        return KeyPage(keys, to_cursor(position(keys[-1], None, None, False)) if more else None)

    async def count(self, matching: Filter) -> int:
        if matching.conditions:
            return sum([1 async for _ in self._matches(matching, None, False)])
        sql, parameters = self._select("key", None)
        # With no order, PostgreSQL may walk the whole project by its expiry times.
        sql = f"SELECT count(*) FROM ({sql} ORDER BY key) AS live"
        return int((await self._database.scan(sql, *parameters))[0][0])

    async def query(
        self,
        matching: Filter,
        order_by: str | None,
        descending: bool,
        limit: int,
        cursor: str | None,
    ) -> RecordPage:
        start = from_cursor(cursor) if cursor else None
        in_key_order = order_by is None
        best: list[tuple[Position, Stored]] = []
        after = start[2] if start and in_key_order else None
        async for key, stored, value in self._matches(matching, after, descending):
            at = position(key, value, order_by, descending)
            if start is None or (at < start if descending else at > start):
                best.append((at, stored))
            if len(best) > limit and in_key_order:
                break
            if len(best) > 2 * limit + _CHUNK_ROWS:
                best = sorted(best, reverse=descending)[: limit + 1]
        best.sort(reverse=descending)
        records = [stored.record(self._collection, at[2]) for at, stored in best[:limit]]
        return RecordPage(records, to_cursor(best[limit - 1][0]) if len(best) > limit else None)

    async def _matches(
        self, matching: Filter, after: str | None, descending: bool
    ) -> AsyncIterator[tuple[str, Stored, object]]:
        order = f"ORDER BY key{' DESC' if descending else ''} LIMIT {_CHUNK_ROWS}"
        while True:
            sql, parameters = self._select(f"key, {rows.COLUMNS}", after, descending)
            found = await self._database.fetch(f"{sql} {order}", *parameters)
            for row in found:
                if matching.may_accept(row[-1]) and matching.accepts(value := json.loads(row[-1])):
                    yield row[0], Stored._make(row[1:]), value
            if len(found) < _CHUNK_ROWS:
                return
            after = found[-1][0]
            # SQLite reads on the event loop, so a long scan must make way for others.
            await asyncio.sleep(0)
