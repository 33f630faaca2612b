"""`Records` for a sandbox, the records that it is given at its start, and what it has changed."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Literal, TypeVar

from deskhand.config.data import DataSettings
from deskhand.db import Row
from deskhand.errors import InvalidArguments
from deskhand.ids import optional_id
from deskhand.records import replays, sandbox_view
from deskhand.records.access import Access, Author
from deskhand.records.ledger import Ledger
from deskhand.records.listing import Listing
from deskhand.records.names import collection_name, key_range, stored_key
from deskhand.records.query import Position, Query
from deskhand.records.records import Records, ttl_seconds
from deskhand.records.results import Count
from deskhand.records.rows import Stored
from deskhand.records.sandbox_view import Once, SandboxView
from deskhand.records.store import Store
from deskhand.records.values import decode_value, encode_value
from deskhand.records.view import Span

T = TypeVar("T")

GivenRecords = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""For each collection and key it has a `value`, and perhaps a `customer` and a `ttl`."""


@dataclass(frozen=True)
class RecordChange:
    collection: str
    key: str
    change: Literal["created", "updated", "deleted"]
    before: Any
    after: Any
    customer: str | None


class SandboxRecords(Records):
    def __init__(
        self, view: SandboxView, author: Author | None = None, access: Access | None = None
    ) -> None:
        super().__init__(view.store, author, access, view)
        self._sandbox = view

    def acting_as(self, author: Author, access: Access | None = None) -> Records:
        return SandboxRecords(self._sandbox, author, access or self._access)

    async def transact(
        self, work: Callable[[Records], Awaitable[T]], *, operation_id: str | None = None
    ) -> T:
        store, author, access = self._store, self._author, self._access
        id = self._operation_id(operation_id)
        once = Once(id, replays.target("transaction"), author.run) if id else None
        return await self._sandbox.commit(
            lambda view: work(Records(store, author, access, view)), once
        )

    async def collections(self) -> dict[str, int]:
        self._check_sees_all()
        layer, every_key = await self._sandbox.layer(), key_range("", None)
        counted = await self._sandbox.source.collections()
        for name in {collection for collection, _ in layer.unsaved.changed}:
            counted[name] = await layer.count(Span(name, *every_key, None))
        return {name: count for name, count in sorted(counted.items()) if count}

    def _live_store(self, method: str) -> Store:
        raise InvalidArguments(f"{method!r} cannot be used in a sandbox. Use it on the project.")

    def _listing_of(self, span: Span) -> Listing:
        return _Listing(self._sandbox, span)


class _Listing(Listing):
    """Asks the live records, so that their indexes serve, and corrects the answer."""

    def __init__(self, sandbox: SandboxView, span: Span) -> None:
        super().__init__(sandbox, span)
        self._sandbox = sandbox
        self._live = sandbox.source.listing(span)

    async def count(self, query: Query) -> Count:
        if not query.conditions:
            return await super().count(query)
        live, (own, hidden) = await self._live.count(query), await self._differences()
        count = live.count + len(query.among(own, Counter())) - len(query.among(hidden, Counter()))
        return Count(count, _unreadable(query, live.unreadable, own, hidden))

    async def first(
        self, query: Query, most: int, start: Position | None
    ) -> tuple[list[tuple[Position, Row]], dict[str, int]]:
        own, hidden = await self._differences()
        live, unreadable = await self._live.first(query, most + len(hidden), start)
        replaced = {row[0] for row in (*own, *hidden)}
        best = [(at, row) for at, row in live if row[0] not in replaced]
        for row, value in query.among(own, Counter()):
            at = query.position(row[0], value)
            if start is None or (at < start if query.descending else at > start):
                best.append((at, row))
        best.sort(key=itemgetter(0), reverse=query.descending)
        return best[:most], _unreadable(query, unreadable, own, hidden)

    async def _differences(self) -> tuple[list[Row], list[Row]]:
        """Return the sandbox's own rows in the span, and the live rows that it hides."""
        span, own, hidden = self._span, list[Row](), list[Row]()
        for key, new in (await self._sandbox.layer()).changed_in(span).items():
            old = await self._sandbox.source.load((span.collection, key))
            for rows, stored in ((own, new), (hidden, old)):
                if stored and span.holds(key, stored):
                    rows.append((key, *stored))
        return own, hidden


def _unreadable(
    query: Query, live: Mapping[str, int], own: list[Row], hidden: list[Row]
) -> dict[str, int]:
    added, removed = (
        query.unreadable_among([decode_value(row[-1]) for row in rows]) for rows in (own, hidden)
    )
    return dict(Counter(live) + added - removed)


async def put_given(ledger: Ledger, settings: DataSettings, records: GivenRecords) -> None:
    """Store the records that a sandbox starts with. They pass no rule, and start no trigger."""
    rows, now = {}, ledger.now
    for name, by_key in records.items():
        collection = collection_name(name)
        if not isinstance(by_key, Mapping):
            raise InvalidArguments(f"Give the records of {collection!r} by key, not as a list.")
        for written, given in by_key.items():
            key = stored_key(written, settings.rules(collection).key_case)
            if not isinstance(given, Mapping) or given.keys() - {"customer", "ttl"} != {"value"}:
                raise InvalidArguments(
                    f"The record {key!r} of {collection!r} must have a 'value', "
                    "and may have a 'customer' and a 'ttl'."
                )
            value = encode_value(given["value"])
            ledger.last_version += 1
            stored = Stored(
                version=ledger.last_version,
                created_at=now,
                updated_at=now,
                expires_at=now + (ttl_seconds(given.get("ttl")) or settings.ttl(collection)),
                customer=optional_id("customer", given.get("customer")),
                owner=None,
                by_agent=False,
                written_for=None,
                writes=1,
                bytes=len(key.encode()) + len(value.encode()),
                value=value,
            )
            ledger.records, ledger.bytes = ledger.records + 1, ledger.bytes + stored.bytes
            text = sandbox_view.dump(stored)
            rows[collection, key] = (ledger.project, collection, key, stored.version, text, text)
    await ledger.flush((sandbox_view.SAVE, list(rows.values())))


async def changes(store: Store) -> list[RecordChange]:
    """Return each record that a sandbox wrote, as it was at first and as it is now."""
    found = await store.database.fetch(
        "SELECT collection, key, original, latest FROM sandbox_records WHERE project = ?"
        " AND coalesce(original, '') <> coalesce(latest, '') ORDER BY version, collection, key",
        store.project,
    )
    return [_change(row[0], row[1], *map(sandbox_view.parse, row[2:])) for row in found]


def _change(collection: str, key: str, *versions: Stored | None) -> RecordChange:
    old, new = versions
    last = new or old
    return RecordChange(
        collection,
        key,
        "deleted" if new is None else "updated" if old else "created",
        decode_value(old.value) if old else None,
        decode_value(new.value) if new else None,
        last.customer if last else None,
    )
