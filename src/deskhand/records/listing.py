"""Reads over the live records of one collection that a caller may see."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from operator import itemgetter

from deskhand.db import Row
from deskhand.records.query import Filter, Position, by_field, by_key, from_cursor, to_cursor
from deskhand.records.results import KeyPage, RecordPage
from deskhand.records.rows import Stored
from deskhand.records.values import decode_value
from deskhand.records.view import Span, View, just_after

_FEW_ROWS, _MANY_ROWS = 10, 250
_LARGE_VALUE_CHARACTERS = 4000


class Listing:
    def __init__(self, view: View, span: Span) -> None:
        self._view = view
        self._span = span

    def _left(self, after: str | None, descending: bool = False) -> Span:
        span = self._span
        if after is None:
            return span
        if descending:
            return span._replace(past=min(span.past, after))
        return span._replace(first=max(span.first, just_after(after)))

    async def keys(self, limit: int, cursor: str | None) -> KeyPage:
        after = from_cursor(cursor).key if cursor else None
        keys = await self._view.keys(self._left(after), limit + 1)
        more = len(keys) > limit
        return KeyPage(keys[:limit], to_cursor(by_key(keys[limit - 1])) if more else None)

    async def count(self, matching: Filter) -> int:
        if matching.conditions:
            chunks = self._chunks(self._view.values, None, descending=False)
            return sum([len(matching.among(chunk)) async for chunk in chunks])
        return await self._view.count(self._span)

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
        collection = self._span.collection
        page = [Stored._make(row[1:]).record(collection, row[0]) for _, row in best[:limit]]
        self._view.note_shown(page)
        return RecordPage(page, to_cursor(best[limit - 1][0]) if len(best) > limit else None)

    async def _first_by_key(
        self, matching: Filter, descending: bool, most: int, start: Position | None
    ) -> list[tuple[Position, Row]]:
        after = start.key if start else None
        found: list[Row] = []
        if not matching.conditions:
            found += await self._view.rows(self._left(after, descending), most, descending)
        else:
            async for chunk in self._whole_rows(after, descending):
                found += matching.among(chunk)
                if len(found) >= most:
                    break
        return [(by_key(row[0]), row) for row in found[:most]]

    async def _first_by_field(
        self, matching: Filter, field: str, descending: bool, most: int, start: Position | None
    ) -> list[tuple[Position, Row]]:
        best: list[tuple[Position, Row]] = []
        async for chunk in self._whole_rows(None, descending):
            for row in matching.among(chunk):
                at = by_field(
                    row[0], decode_value(row[-1]), field, descending, matching.numeric_text
                )
                if start is None or (at < start if descending else at > start):
                    best.append((at, row))
            best.sort(key=itemgetter(0), reverse=descending)
            del best[most:]
        return best

    def _whole_rows(self, after: str | None, descending: bool) -> AsyncIterator[Sequence[Row]]:
        return self._chunks(partial(self._view.rows, descending=descending), after, descending)

    async def _chunks(
        self,
        read: Callable[[Span, int], Awaitable[Sequence[Row]]],
        after: str | None,
        descending: bool,
    ) -> AsyncIterator[Sequence[Row]]:
        """Yield rows of keys and values, few enough at a time to be judged in a moment."""
        most = _FEW_ROWS
        while True:
            chunk = await read(self._left(after, descending), most)
            yield chunk
            if len(chunk) < most:
                return
            after = chunk[-1][0]
            large = sum(len(row[-1]) for row in chunk) > _LARGE_VALUE_CHARACTERS * len(chunk)
            most = _FEW_ROWS if large else _MANY_ROWS
            # SQLite reads on the event loop, so a long scan must make way for others.
            await asyncio.sleep(0)
