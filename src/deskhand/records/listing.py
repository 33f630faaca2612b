"""Reads over the live records of one collection that a caller may see."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from operator import itemgetter

from deskhand.db import Row
from deskhand.records.index_search import IndexSearch
from deskhand.records.query import Position, Query, by_key, from_cursor, to_cursor
from deskhand.records.results import Count, KeyPage, RecordPage
from deskhand.records.rows import Stored
from deskhand.records.store import Store
from deskhand.records.values import decode_value
from deskhand.records.view import Span, View

_FEW_ROWS, _MANY_ROWS = 10, 250
_LARGE_VALUE_CHARACTERS = 4000
_RECOUNTED_ROWS = 50_000


class Listing:
    def __init__(self, view: View, span: Span) -> None:
        self._view = view
        self._span = span

    async def keys(self, limit: int, cursor: str | None) -> KeyPage:
        after = from_cursor(cursor).key if cursor else None
        keys = await self._view.keys(self._span.after(after), limit + 1)
        more = len(keys) > limit
        return KeyPage(keys[:limit], to_cursor(by_key(keys[limit - 1])) if more else None)

    async def count(self, query: Query) -> Count:
        if not query.conditions:
            return Count(await self._view.count(self._span))
        met, search = Counter[str](), await self._search(query)
        if search:
            count = await search.count(met)
            unreadable = await self._unreadable(query, met, search)
            if await search.is_still_valid():
                return Count(count, unreadable)
            met.clear()
        count = sum([len(query.among(each, met)) async for each in self._chunks(self._view.values)])
        return Count(count, await self._unreadable(query, met))

    async def query(self, query: Query, limit: int, cursor: str | None) -> RecordPage:
        # One more than the page holds shows whether another follows.
        best, unreadable = await self.first(query, limit + 1, query.start(cursor))
        collection = self._span.collection
        page = [Stored._make(row[1:]).record(collection, row[0]) for _, row in best[:limit]]
        self._view.note_shown(page)
        following = to_cursor(best[limit - 1][0]) if len(best) > limit else None
        return RecordPage(page, following, unreadable)

    async def _search(self, query: Query) -> IndexSearch | None:
        """An overlay's writes are in no index, so it is always scanned."""
        if not isinstance(self._view, Store):
            return None
        return await IndexSearch.of(self._view, self._span, query)

    async def first(
        self, query: Query, most: int, start: Position | None
    ) -> tuple[list[tuple[Position, Row]], dict[str, int]]:
        if not query.conditions and query.order_by is None:
            span = self._span.after(start.key if start else None, query.descending)
            rows = await self._view.rows(span, most, query.descending)
            return [(by_key(row[0]), row) for row in rows], {}
        met = Counter[str]()
        if search := await self._search(query):
            best = await search.first(most, start, met)
            unreadable = await self._unreadable(query, met, search)
            if await search.is_still_valid():
                return best, unreadable
            met.clear()
        best = await self._scan(query, most, start, met)
        return best, await self._unreadable(query, met)

    async def _scan(
        self, query: Query, most: int, start: Position | None, met: Counter[str]
    ) -> list[tuple[Position, Row]]:
        best: list[tuple[Position, Row]] = []
        descending, in_order = query.descending, query.order_by is None
        read = partial(self._view.rows, descending=descending)
        async for chunk in self._chunks(
            read, start.key if start and in_order else None, descending
        ):
            for row, value in query.among(chunk, met):
                at = query.position(row[0], value)
                if start is None or (at < start if descending else at > start):
                    best.append((at, row))
            best.sort(key=itemgetter(0), reverse=descending)
            del best[most:]
            if in_order and len(best) == most:
                break
        return best

    async def _unreadable(
        self, query: Query, met: Counter[str], search: IndexSearch | None = None
    ) -> dict[str, int]:
        """A query stops when its page is full, so the cells that it met may be a few of many."""
        indexed = await search.unreadable() if search else {}
        counted, seen = Counter[str](), 0
        if met.keys() - indexed.keys():
            async for chunk in self._chunks(self._view.values):
                counted += query.unreadable_among([decode_value(row[-1]) for row in chunk])
                if (seen := seen + len(chunk)) >= _RECOUNTED_ROWS:
                    break
        return {path: count for path, count in {**(met | counted), **indexed}.items() if count}

    async def _chunks(
        self,
        read: Callable[[Span, int], Awaitable[Sequence[Row]]],
        after: str | None = None,
        descending: bool = False,
    ) -> AsyncIterator[Sequence[Row]]:
        """Yield rows of keys and values, few enough at a time to be judged in a moment."""
        most = _FEW_ROWS
        while True:
            chunk = await read(self._span.after(after, descending), most)
            yield chunk
            if len(chunk) < most:
                return
            after = chunk[-1][0]
            large = sum(len(row[-1]) for row in chunk) > _LARGE_VALUE_CHARACTERS * len(chunk)
            most = _FEW_ROWS if large else _MANY_ROWS
            # SQLite reads on the event loop, so a long scan must make way for others.
            await asyncio.sleep(0)
