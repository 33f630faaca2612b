"""The object through which every interface reaches records."""

import logging
import math
from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any, Literal, TypeVar

from deskhand import limits
from deskhand.config.data import DataSettings
from deskhand.config.units import format_duration, parse_lifetime
from deskhand.errors import CollectionNotAllowed, InvalidArguments
from deskhand.ids import checked_id, optional_id
from deskhand.records import counts, history, indexes, indexing, key_columns, transactions, upkeep
from deskhand.records.access import Access, Author
from deskhand.records.bulk import BulkSet
from deskhand.records.conditions import ConditionLike
from deskhand.records.fields import declared
from deskhand.records.listing import Listing
from deskhand.records.names import collection_name, key_range, stored_key
from deskhand.records.query import Query
from deskhand.records.results import (
    Change,
    Claim,
    Count,
    Deletion,
    Increment,
    KeyPage,
    Record,
    RecordPage,
    Taken,
    Usage,
    unreadable_warning,
)
from deskhand.records.store import Store
from deskhand.records.values import decode_value, encode_value
from deskhand.records.view import Span, View
from deskhand.records.writes import Operation, Outcome, Take, Write

log = logging.getLogger(__name__)

T = TypeVar("T")

Ttl = str | float | timedelta | None
"""`"90d"`, `"never"`, seconds or a timedelta."""

_EMPTY: dict[str, Any] = {}


class Records:
    """A project's records, as one author with one access sees them.

    A write with an `operation_id` takes effect once: sent again, it returns its first result.
    """

    def __init__(
        self,
        store: Store,
        author: Author | None = None,
        access: Access | None = None,
        view: View | None = None,
    ) -> None:
        self._store = store
        self._view: View = view or store
        self._author = author or Author()
        self._access = access or Access()

    def acting_as(self, author: Author, access: Access | None = None) -> "Records":
        return Records(self._store, author, access or self._access, self._view)

    async def settings(self) -> DataSettings:
        """Return the `data:` section that is in force."""
        return await self._view.settings()

    async def get(self, collection: str, key: str) -> Record | None:
        collection, key_case = await self._readable(collection)
        key = stored_key(key, key_case)
        stored = await self._view.load((collection, key))
        if stored is None or not self._access.sees(collection, stored.customer):
            return None
        return stored.record(collection, key)

    async def list_keys(
        self, collection: str, prefix: str = "", *, limit: int = 50, cursor: str | None = None
    ) -> KeyPage:
        """List keys in the order of their bytes. The prefix is literal."""
        return await (await self._listing(collection, prefix)).keys(_page_size(limit), cursor)

    async def count(
        self,
        collection: str,
        where: Iterable[ConditionLike] = (),
        *,
        match: Literal["all", "any"] = "all",
        prefix: str = "",
    ) -> int:
        """A bare number cannot tell of cells that were not read, so that is logged."""
        counted = await self.tally(collection, where, match=match, prefix=prefix)
        if counted.unreadable:
            log.warning("%s", unreadable_warning(collection, counted.unreadable))
        return counted.count

    async def tally(
        self,
        collection: str,
        where: Iterable[ConditionLike] = (),
        *,
        match: Literal["all", "any"] = "all",
        prefix: str = "",
        numeric_text: bool = False,
    ) -> Count:
        """Count, and also say how many cells the conditions could not read."""
        listing, settings = await self._listing(collection, prefix), await self.settings()
        query = Query(
            settings, collection_name(collection), where, match, None, False, numeric_text
        )
        return await listing.count(query)

    async def query(
        self,
        collection: str,
        where: Iterable[ConditionLike] = (),
        *,
        match: Literal["all", "any"] = "all",
        prefix: str = "",
        order_by: str | None = None,
        descending: bool = False,
        limit: int = 50,
        cursor: str | None = None,
        numeric_text: bool = False,
    ) -> RecordPage:
        """A condition is `(field, op, value)`. With no `order_by`, the order is the keys'.

        With `numeric_text`, text that spells a number is sorted, and compared with numbers, as one.
        """
        listing, settings = await self._listing(collection, prefix), await self.settings()
        query = Query(
            settings, collection_name(collection), where, match, order_by, descending, numeric_text
        )
        return await listing.query(query, _page_size(limit), cursor)

    async def set(
        self,
        collection: str,
        key: str,
        value: Any,
        *,
        ttl: Ttl = None,
        customer: str | None = None,
        if_version: int | None = None,
        operation_id: str | None = None,
    ) -> Record:
        """Create or overwrite. `if_version=0` means that the record must not exist yet."""
        write = self._write("set", collection, key, value, ttl, customer, operation_id, if_version)
        return _record(write, await self._view.write(write))

    async def edit(
        self,
        collection: str,
        key: str,
        value: Any,
        *,
        if_version: int,
        ttl: Ttl = None,
        customer: str | None = None,
    ) -> Record:
        """Replace the value of the version that was read. Without a `ttl` the expiry stays."""
        if if_version is None:
            raise InvalidArguments("An edit needs 'if_version': the version that was read.")
        write = self._write("edit", collection, key, value, ttl, customer, None, if_version)
        return _record(write, await self._view.write(write))

    async def claim(
        self,
        collection: str,
        key: str,
        value: Any,
        *,
        ttl: Ttl = None,
        customer: str | None = None,
        owner: str | None = None,
        operation_id: str | None = None,
    ) -> Claim:
        """Save only if no live record holds the key. With no `owner`, each call is a new one."""
        write = self._write("claim", collection, key, value, ttl, customer, operation_id)
        write.owner = self._owner(owner)
        outcome = await self._view.write(write)
        return Claim(outcome.succeeded, outcome.created)

    async def take(
        self,
        collection: str,
        *,
        into: str,
        prefix: str = "",
        value: Any = _EMPTY,
        ttl: Ttl = None,
        customer: str | None = None,
        operation_id: str | None = None,
    ) -> Taken:
        """Claim in `into` the first live key of `collection` that is free there."""
        claim = self._write("claim", into, "unchosen", value, ttl, customer, operation_id)
        claim.owner = self._owner(None)
        if (collection := collection_name(collection)) == claim.collection:
            raise InvalidArguments(
                f"'into' must be another collection than {collection!r}: it holds the claims."
            )
        return await self._view.take(Take(collection, key_range(prefix, None)[0], claim))

    async def merge(
        self,
        collection: str,
        key: str,
        fields: Mapping[str, Any],
        *,
        ttl: Ttl = None,
        customer: str | None = None,
        if_version: int | None = None,
        operation_id: str | None = None,
    ) -> Record:
        """Replace these top-level fields and keep the others. A missing record is created."""
        if not isinstance(fields, Mapping):
            raise InvalidArguments(f"A merge takes an object of fields, not {fields!r:.80}.")
        write = self._write(
            "merge", collection, key, dict(fields), ttl, customer, operation_id, if_version
        )
        return _record(write, await self._view.write(write))

    async def increment(
        self,
        collection: str,
        key: str,
        by: float = 1,
        *,
        maximum: float | None = None,
        ttl: Ttl = None,
        customer: str | None = None,
        operation_id: str | None = None,
    ) -> Increment:
        """Add to a number, unless that would pass `maximum`. A missing key counts as 0."""
        step = _number("by", by)
        write = self._write("increment", collection, key, step, ttl, customer, operation_id)
        write.maximum = None if maximum is None else _number("maximum", maximum)
        outcome = await self._view.write(write)
        assert outcome.stored
        return Increment(outcome.succeeded, decode_value(outcome.stored.value))

    async def delete(
        self,
        collection: str,
        key: str,
        *,
        if_version: int | None = None,
        operation_id: str | None = None,
    ) -> bool:
        """Delete a record, and say whether there was one."""
        write = self._write("delete", collection, key, None, None, None, operation_id, if_version)
        return (await self._view.write(write)).succeeded

    async def transact(
        self, work: Callable[["Records"], Awaitable[T]], *, operation_id: str | None = None
    ) -> T:
        """Call `await work(records)` until it commits, and return its result.

        All of its writes happen or none, and what it read still held when they did. It may be
        called several times, so it must have no other effect. With an `operation_id` its result
        must be JSON, and a repeat returns the first one.
        """
        store, author, access = self._live_store("transact"), self._author, self._access
        return await transactions.run(
            store,
            lambda view: work(Records(store, author, access, view)),
            author,
            access,
            self._operation_id(operation_id),
        )

    def bulk_set(self, collection: str, *, ttl: Ttl = None) -> BulkSet:
        """Import many records in one transaction. They start no record triggers."""
        store = self._live_store("bulk_set")
        collection = collection_name(collection)
        self._access.check_write(collection)
        return BulkSet(store, collection, self._access, self._author, ttl_seconds(ttl))

    async def key_column(self, collection: str) -> str | None:
        """Return the column from which the collection's last import took its keys."""
        store, (collection, _) = self._live_store("key_column"), await self._readable(collection)
        return await key_columns.read(store.database, store.project, collection)

    async def remember_key_column(self, collection: str, column: str) -> None:
        store, collection = self._live_store("remember_key_column"), collection_name(collection)
        self._access.check_write(collection)
        await key_columns.save(store.database, store.project, collection, column)

    async def history(self, collection: str, key: str) -> list[Change]:
        """Return the key's latest changes, newest first."""
        store = self._whole_store("history")
        collection, key_case = await self._readable(collection)
        address, kept = (collection, stored_key(key, key_case)), (await store.settings()).history
        return await history.read(store.database, store.project, address, kept, store.clock())

    async def deletions(
        self, collection: str, prefix: str = "", *, limit: int = 50, before: int | None = None
    ) -> list[Deletion]:
        """Return the deletions that history holds, newest first. `before` is one's version."""
        store = self._whole_store("deletions")
        collection, key_case = await self._readable(collection)
        span = Span(collection, *key_range(prefix, key_case), None)
        since = max(store.clock() - (await store.settings()).history.max_age, 0)
        return await history.deletions(
            store.database, store.project, span, since, before, _page_size(limit)
        )

    async def collections(self) -> dict[str, int]:
        """Return each collection that holds live records, with how many."""
        store = self._whole_store("collections")
        return await counts.by_collection(store.database, store.project, store.clock())

    async def emptied_collections(self) -> list[str]:
        """Return the collections that have no records left, but still have `deletions`."""
        store = self._whole_store("emptied_collections")
        return await counts.emptied(store.database, store.project)

    async def unfinished_indexes(self, collection: str) -> list[str]:
        """Return the declared fields whose indexes are still being built."""
        store, collection = self._whole_store("unfinished_indexes"), collection_name(collection)
        if not (fields := declared(await store.settings(), collection)):
            return []
        known = await indexes.load(store.database.fetch, store.project)
        ready = {(each.collection, each.definition) for each in known if each.state == "ready"}
        return [path for path in fields if (collection, fields[path].definition) not in ready]

    async def usage(self) -> Usage:
        """Return what counts against the quota."""
        store = self._whole_store("usage")
        return await counts.usage(store.database, store.project, store.clock())

    async def sweep(self) -> int:
        """Free the space of expired records in small batches, and return how many went.

        It also finishes the indexes of declared fields.
        """
        swept = await upkeep.sweep(self._whole_store("sweep"))
        await indexing.catch_up(self._store)
        return swept

    def _live_store(self, method: str) -> Store:
        self._store.check_on()
        if self._view is not self._store:
            raise InvalidArguments(
                f"{method!r} cannot be used inside a transaction. Call it before or after."
            )
        return self._store

    def _whole_store(self, method: str) -> Store:
        self._live_store(method)
        self._check_sees_all()
        return self._store

    def _check_sees_all(self) -> None:
        if self._access.readable is not None or self._access.own_only:
            raise CollectionNotAllowed("This needs access to every record of the project.")

    async def _readable(self, collection: str) -> tuple[str, str | None]:
        self._store.check_on()
        collection = collection_name(collection)
        self._access.check_read(collection)
        return collection, (await self._view.settings()).rules(collection).key_case

    async def _listing(self, collection: str, prefix: str) -> Listing:
        collection, key_case = await self._readable(collection)
        span = Span(collection, *key_range(prefix, key_case), self._access.held_to(collection))
        return self._listing_of(span)

    def _listing_of(self, span: Span) -> Listing:
        return Listing(self._view, span)

    def _owner(self, named: str | None) -> str:
        if named is not None:
            return f"named:{checked_id('owner', named)}"
        return f"run:{self._access.run_owner}" if self._access.run_owner else ""

    def _operation_id(self, given: str | None) -> str | None:
        if given is None:
            return None
        # A run's ids are its own, so that no other caller can spend one.
        return f"{self._author.run or ''}/{checked_id('operation id', given)}"

    def _write(
        self,
        operation: Operation,
        collection: str,
        key: str,
        value: Any,
        ttl: Ttl,
        customer: str | None,
        operation_id: str | None,
        if_version: int | None = None,
    ) -> Write:
        if if_version is not None and type(if_version) is not int:
            raise InvalidArguments(f"'if_version' is a whole number, not {if_version!r:.80}.")
        return Write(
            operation,
            collection_name(collection),
            stored_key(key),
            self._access,
            self._author,
            encode_value(value),
            ttl=ttl_seconds(ttl),
            customer=optional_id("customer", customer),
            if_version=if_version,
            operation_id=self._operation_id(operation_id),
        )


def _record(write: Write, outcome: Outcome) -> Record:
    assert outcome.stored
    return outcome.stored.record(write.collection, outcome.key)


def ttl_seconds(ttl: Ttl) -> float | None:
    if ttl is None:
        return None
    if isinstance(ttl, timedelta):
        ttl = ttl.total_seconds()
    if isinstance(ttl, int | float) and not isinstance(ttl, bool):
        ttl = format_duration(ttl)
    try:
        return parse_lifetime(ttl)
    except ValueError as error:
        raise InvalidArguments(f"ttl: {error}") from None


def _number(name: str, given: Any) -> float:
    if type(given) is int or (type(given) is float and math.isfinite(given)):
        return given
    raise InvalidArguments(f"{name!r} must be a number, not {given!r:.80}.")


def _page_size(limit: int) -> int:
    if type(limit) is not int or not 1 <= limit <= limits.PAGE_RECORDS:
        raise InvalidArguments(
            f"'limit' is 1 to {limits.PAGE_RECORDS}, not {limit!r:.80}. Use the cursor for more."
        )
    return limit
