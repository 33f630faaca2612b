"""The statements that read indexes. Each says which way to go, and leaves the planner no choice."""

from collections.abc import Sequence
from typing import NamedTuple

from deskhand.db import Row
from deskhand.records import rows, spans
from deskhand.records.index_plans import Range
from deskhand.records.store import Store
from deskhand.records.view import Span

# The index by entry is a partial one, so only a statement that says this can walk it.
_BY_ENTRY = " AND length(e.entry) > 0"


class Sql(NamedTuple):
    text: str
    parameters: tuple[object, ...] = ()


def _sql(text: str, *parameters: object) -> Sql:
    return Sql(text, parameters)


def _join(*parts: Sql | str) -> Sql:
    pieces = [Sql(part) if isinstance(part, str) else part for part in parts]
    return Sql(
        "".join(piece.text for piece in pieces),
        tuple(each for piece in pieces for each in piece.parameters),
    )


def _holds(name: str, range_: Range) -> Sql:
    if range_.interval.is_one_entry:
        return _sql(f" AND {name}.entry = ?", range_.interval.first)
    return _sql(f" AND {name}.entry >= ? AND {name}.entry < ?", *range_.interval)


class IndexReader:
    """A row that it returns is an entry, a key and the fields of `Stored`.

    Its record may have expired. If the index is being dropped, the fields may even be null.
    """

    def __init__(self, store: Store, span: Span) -> None:
        self._store = store
        self._span = span

    async def size(self, range_: Range, most: int) -> int:
        """Count a range's entries, but no further than `most`."""
        return await self._fetch_count(
            "SELECT count(*) FROM (SELECT 1",
            *(self._entries(range_.id), _holds("e", range_), _BY_ENTRY),
            f" ORDER BY e.entry LIMIT {most}) AS counted",
        )

    async def span_size(self, most: int) -> int:
        store = self._store
        fetch, now = store.database.fetch, store.clock()
        return len(await spans.page(fetch, "key", store.project, self._span, now, most))

    async def count(self, lead: Range, others: Sequence[Range]) -> int:
        """Count the live records in all of the ranges. It is quicker to take the expired off."""
        store, span = self._store, self._span
        filters = _join(
            _holds("e", lead), self._in_span(span, "e.key || ''"), self._also_in(others)
        )
        return await self._fetch_count(
            *("SELECT (SELECT count(*)", self._entries(lead.id), _BY_ENTRY, filters, ")"),
            " - (SELECT count(*) FROM records gone",
            _sql(" WHERE gone.project = ? AND gone.expires_at <= ?", store.project, store.clock()),
            _sql(" AND gone.collection || '' = ? AND (SELECT 1", span.collection),
            *(self._entries(lead.id), " AND e.key = gone.key", filters, " LIMIT 1) = 1)"),
        )

    async def by_key(
        self,
        lead: Range,
        others: Sequence[Range],
        after: str | None,
        descending: bool,
        most: int,
        *,
        is_small: bool,
    ) -> Sequence[Row]:
        """Return the records that are in all of the ranges, by the order of their keys.

        One entry's keys are in order already, and a small range is sorted. For a large one all
        keys are walked, since a match then comes soon.
        """
        is_one = lead.interval.is_one_entry
        key = "e.key || ''" if is_small and not is_one else "e.key"
        return await self._records(
            *("SELECT e.entry AS at, e.key AS its_key", self._entries(lead.id), _holds("e", lead)),
            _BY_ENTRY if is_small or is_one else "",
            *(self._in_span(self._span.after(after, descending), key), self._also_in(others)),
            _sql(f" ORDER BY {key}{' DESC' if descending else ''} LIMIT ?", most),
        )

    async def by_entry(
        self,
        order: Range,
        others: Sequence[Range],
        after: tuple[str, str] | None,
        descending: bool,
        most: int,
        small: Range | None,
    ) -> Sequence[Row]:
        """Walk `order`, or sort the `small` range by it. `after` is an entry in it and a key."""
        way = " DESC" if descending else ""
        at, key = ("at", "its_key") if small else ("e.entry", "e.key")
        low = _sql(f" AND {at} >= ?", order.interval.first)
        high = _sql(f" AND {at} < ?", order.interval.past)
        if after and descending:
            high = _sql(f" AND ({at}, {key}) < (?, ?)", *after)
        elif after:
            low = _sql(f" AND ({at}, {key}) > (?, ?)", *after)
        filters = _join(_BY_ENTRY, self._in_span(self._span, "e.key || ''"), self._also_in(others))
        if small:
            source = _join(
                *(
                    "SELECT at, its_key FROM (SELECT (SELECT o.entry",
                    self._entries_of_key(order.id),
                ),
                *(") AS at, e.key AS its_key", self._entries(small.id), _holds("e", small)),
                # The limit keeps the engines from looking the entry up again for each use.
                *(filters, " LIMIT 1000000000) AS few WHERE true"),
            )
        else:
            source = _join(
                "SELECT e.entry AS at, e.key AS its_key", self._entries(order.id), filters
            )
        return await self._records(
            source, low, high, _sql(f" ORDER BY {at}{way}, {key}{way} LIMIT ?", most)
        )

    def _entries(self, index: int) -> Sql:
        text = " FROM record_index_entries e WHERE e.project = ? AND e.id = ?"
        return _sql(text, self._store.project, index)

    def _entries_of_key(self, index: int) -> Sql:
        text = " FROM record_index_entries o WHERE o.project = ? AND o.id = ? AND o.key = e.key"
        return _sql(text, self._store.project, index)

    def _also_in(self, ranges: Sequence[Range]) -> Sql:
        """PostgreSQL would turn an EXISTS into a join, and might then start from its other side."""
        return _join(
            *(
                _join(
                    " AND (SELECT 1",
                    self._entries_of_key(each.id),
                    _holds("o", each),
                    " LIMIT 1) = 1",
                )
                for each in ranges
            )
        )

    def _in_span(self, span: Span, key: str) -> Sql:
        keys = _sql("")
        if not span.has_every_key:
            keys = _sql(f" AND {key} >= ? AND {key} < ?", span.first, span.past)
        if span.customer is None:
            return keys
        owner = (
            " AND (SELECT customer FROM records r"
            " WHERE r.project = ? AND r.collection = ? AND r.key = e.key) = ?"
        )
        return _join(keys, _sql(owner, self._store.project, span.collection, span.customer))

    async def _records(self, *picked: Sql | str) -> Sequence[Row]:
        """Read entries and their records in one statement, so that they are of one moment."""
        on = ") AS picked LEFT JOIN records ON project = ? AND collection = ? AND key = its_key"
        return await self._fetch(
            f"SELECT at, its_key, {rows.COLUMNS} FROM (",
            *picked,
            _sql(on, self._store.project, self._span.collection),
        )

    async def _fetch_count(self, *parts: Sql | str) -> int:
        return int((await self._fetch(*parts))[0][0])

    async def _fetch(self, *parts: Sql | str) -> Sequence[Row]:
        text, parameters = _join(*parts)
        return await self._store.database.fetch(text, *parameters)
