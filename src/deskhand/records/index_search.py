"""Answers a query from the indexes of its declared fields. The query still judges each record."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from operator import itemgetter

from deskhand.db import Row
from deskhand.records import indexes, staging
from deskhand.records.fields import PAST_ALL, READABLE, UNREADABLE, Interval
from deskhand.records.index_plans import Range, plan
from deskhand.records.index_sql import IndexReader
from deskhand.records.indexes import Index
from deskhand.records.query import Position, Query
from deskhand.records.rows import Stored
from deskhand.records.store import Store
from deskhand.records.view import Span

_SMALL_RANGE = 5000
_SMALL_SPAN = 500
_CHUNK_ROWS = 250
_EXPIRES_AT = 1 + Stored._fields.index("expires_at")
# What cannot be compared comes last in either direction, so the two parts are walked in turn.
_PARTS = (Interval(READABLE, UNREADABLE), Interval(UNREADABLE, PAST_ALL))


class IndexSearch:
    def __init__(self, store: Store, span: Span, query: Query, ready: dict[str, Index]) -> None:
        self._store = store
        self._query = query
        self._ready = ready
        self._plan = plan(query, ready)
        self._order = None if query.order_by is None else ready.get(query.order_by)
        self._reader = IndexReader(store, span)
        self._collection = span.collection
        self._imports: set[int] | None = None

    @classmethod
    async def of(cls, store: Store, span: Span, query: Query) -> "IndexSearch | None":
        """Return None where a scan is needed, or is as quick."""
        named = {query.order_by, *(condition.field for condition in query.conditions)}
        wanted = {field.definition: path for path, field in query.fields.items() if path in named}
        if not wanted:
            return None
        ready = {
            wanted[index.definition]: index
            for index in await indexes.load(store.database.fetch, store.project)
            if (index.collection, index.state) == (span.collection, "ready")
            and index.definition in wanted
        }
        if len(ready) < len(wanted):
            store.index_wanted.set()
        search = cls(store, span, query, ready)
        if not (search._order or all(search._plan.branches)):
            return None
        # A published import's rows enter the indexes only as they are moved.
        search._imports = await staging.phase(store.database, store.project, span.collection)
        if search._imports is None:
            return None
        is_part = span.customer is not None or not span.has_every_key
        if is_part and await search._reader.span_size(_SMALL_SPAN) < _SMALL_SPAN:
            return None
        return search

    async def is_still_valid(self) -> bool:
        """An index that was dropped during the search may have lost entries under it."""
        known = await indexes.load(self._store.database.fetch, self._store.project)
        imports = await staging.phase(self._store.database, self._store.project, self._collection)
        return imports == self._imports and all(index in known for index in self._ready.values())

    async def unreadable(self) -> dict[str, int]:
        return {
            path: await self._reader.count(Range(index.id, Interval.only(UNREADABLE)), [])
            for path, index in self._ready.items()
            if path in self._query.unreadable_tests
        }

    async def count(self, met: Counter[str]) -> int:
        branches = self._plan.branches
        if self._plan.exact and len(branches) == 1:
            lead, others, _ = await self._smallest(branches[0])
            return await self._reader.count(lead, others)
        keys = set[str]()
        for branch in branches:
            async for chunk in self._by_key(branch, None, _CHUNK_ROWS):
                keys.update(row[0] for row, _ in self._query.among(chunk, met))
        return len(keys)

    async def first(
        self, most: int, start: Position | None, met: Counter[str]
    ) -> list[tuple[Position, Row]]:
        query, best = self._query, list[tuple[Position, Row]]()
        in_order = query.order_by is None or self._order is not None
        for branch in self._plan.branches:
            if self._order:
                chunks = self._by_entry(self._order, branch, start, most)
            else:
                chunks = self._by_key(branch, start.key if start and in_order else None, most)
            found = 0
            async for chunk in chunks:
                by_key = {at.key: (at, row) for at, row in best}
                for row, value in query.among(chunk, met):
                    at = query.position(row[0], value)
                    if start is None or (at < start if query.descending else at > start):
                        by_key[at.key] = at, row
                        found += 1
                best = sorted(by_key.values(), key=itemgetter(0), reverse=query.descending)[:most]
                if in_order and found >= most:
                    break
        return best

    async def _smallest(self, ranges: Sequence[Range]) -> tuple[Range, list[Range], bool]:
        """Return the range to start from, the others, and whether that one is small."""
        sizes = {each: await self._reader.size(each, _SMALL_RANGE) for each in ranges}
        lead, *others = sorted(sizes, key=lambda r: (sizes[r], not r.interval.is_one_entry))
        return lead, others, sizes[lead] < _SMALL_RANGE

    async def _by_key(
        self, branch: Sequence[Range], after: str | None, most: int
    ) -> AsyncIterator[Sequence[Row]]:
        lead, others, is_small = await self._smallest(branch)
        descending = self._query.descending
        while True:
            rows = await self._reader.by_key(
                lead, others, after, descending, most, is_small=is_small
            )
            yield await self._live(rows)
            if len(rows) < most:
                return
            after, most = (min if descending else max)(row[1] for row in rows), _CHUNK_ROWS

    async def _by_entry(
        self, order: Index, branch: Sequence[Range], start: Position | None, most: int
    ) -> AsyncIterator[Sequence[Row]]:
        descending, small = self._query.descending, None
        others = [each for each in branch if each.id != order.id]
        if others:
            lead, rest, is_small = await self._smallest(others)
            small, others = (lead, rest) if is_small else (None, [lead, *rest])
        for part in _PARTS:
            after = (start.entry, start.key) if start and part.holds(start.entry) else None
            if start and start.entry >= part.past:
                continue
            for each in branch:
                if each.id == order.id:
                    part = part.within(each.interval)
            if after and not part.holds(after[0]):
                if (after[0] < part.first) == descending:
                    continue
                after = None
            while part.first < part.past:
                rows = await self._reader.by_entry(
                    Range(order.id, part), others, after, descending, most, small
                )
                yield await self._live(rows)
                if len(rows) < most:
                    break
                after = (min if descending else max)((row[0], row[1]) for row in rows)
                most = _CHUNK_ROWS

    async def _live(self, rows: Sequence[Row]) -> list[Row]:
        # SQLite reads on the event loop, so a long search must make way for others.
        await asyncio.sleep(0)
        now = self._store.clock()
        return [row[1:] for row in rows if (row[1 + _EXPIRES_AT] or 0) > now]
