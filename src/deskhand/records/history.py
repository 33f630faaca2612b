"""Each record's latest changes, written in the same transaction as the record.

A record's own row holds its last change, which is copied to `record_changes` once it is superseded.
A row with no `author` has that change in `record_changes` already.
"""

import asyncio
import json
from functools import lru_cache

from deskhand.config.data import HistorySettings
from deskhand.db import Bulk, BulkWrite, Database, Row, Transaction
from deskhand.records import staging
from deskhand.records.access import Author
from deskhand.records.results import Change, Deletion, moment
from deskhand.records.rows import AT_ADDRESS, Address, Stored
from deskhand.records.values import decode_value
from deskhand.records.view import Span

_OF_KEY = "project = given.p AND collection = given.c AND key = given.k"

_ADD = Bulk(
    "INSERT INTO record_changes (project, collection, key, version, changed_at, operation, author,"
    " customer, written_for, expires_at, value) SELECT * FROM {rows}",
    project="bigint",
    collection="text",
    key="text",
    version="bigint",
    changed_at="float8",
    operation="text",
    author="text",
    customer="text",
    written_for="text",
    expires_at="float8",
    value="text",
)

_SUPERSEDE = Bulk(
    "INSERT INTO record_changes (project, collection, key, version, changed_at, operation, author,"
    " customer, written_for, expires_at, value) SELECT project, collection, key, version,"
    " updated_at, operation, author, customer, written_for, expires_at, value"
    f" FROM {{rows}} JOIN records ON {_OF_KEY} WHERE author IS NOT NULL",
    p="bigint",
    c="text",
    k="text",
)
_DROP_AUTHOR = Bulk(
    f"UPDATE records SET operation = NULL, author = NULL FROM {{rows}} WHERE {_OF_KEY}",
    p="bigint",
    c="text",
    k="text",
)

# A record's values stay in its history until it expires, or would have had it not been deleted.
# With no statistics yet, PostgreSQL takes a bare IS NULL to be rare, and scans the table for it.
_END_LIFE = Bulk(
    f"UPDATE record_changes SET value_until = given.until FROM {{rows}} WHERE {_OF_KEY}"
    " AND version <= given.v AND CASE WHEN value_until IS NULL THEN value IS NOT NULL END",
    p="bigint",
    c="text",
    k="text",
    v="bigint",
    until="float8",
)


@lru_cache(maxsize=16)
def _trim(keep: int) -> Bulk:
    oldest_kept = (
        f"SELECT version FROM record_changes WHERE {_OF_KEY}"
        f" ORDER BY version DESC LIMIT 1 OFFSET {keep - 1}"
    )
    return Bulk(
        "DELETE FROM record_changes WHERE {row_id} IN (SELECT record_changes.{row_id}"
        f" FROM {{rows}} JOIN record_changes ON {_OF_KEY} WHERE version < ({oldest_kept}))",
        p="bigint",
        c="text",
        k="text",
    )


class Writer:
    def __init__(self, project: int, settings: HistorySettings) -> None:
        self._project = project
        self._keep = settings.changes
        self._max_age = settings.max_age
        self._latest: dict[Address, Row] = {}
        self._superseded: list[tuple[int, str, str]] = []
        self._added: list[Row] = []
        self._ended: list[Row] = []
        self._to_trim: set[tuple[int, str, str]] = set()

    def add(
        self,
        address: Address,
        record: Stored,
        operation: str,
        author: Author,
        acting_for: str | None,
        value: str | None,
    ) -> None:
        place = (self._project, *address)
        when = (record.version, record.updated_at)
        whose = (record.customer, record.written_for or acting_for)
        change = (*place, *when, operation, author.text, *whose, record.expires_at, value)
        if earlier := self._latest.pop(address, None):
            self._added.append(earlier)
        # Sweeping and erasure look only in `record_changes` for what must go before its record.
        goes_with_record = record.expires_at <= record.updated_at + self._max_age
        if value is not None and goes_with_record and whose[1] == record.written_for:
            self._latest[address] = change
        else:
            self._added.append(change)
        # Trimming on every write would double its cost. Reads never show the surplus.
        if record.writes % self._keep == 0:
            self._to_trim.add(place)

    def supersede(self, address: Address) -> None:
        """Note that the row which is saved at this address is about to be replaced or removed."""
        self._superseded.append((self._project, *address))

    def take_superseded(self) -> BulkWrite:
        """This must run before the records are saved."""
        superseded, self._superseded = self._superseded, []
        return _SUPERSEDE, sorted(superseded)

    def take_latest(self, address: Address) -> Row:
        """Return the operation and the author for a record's own row."""
        change = self._latest.pop(address, None)
        return change[5:7] if change else (None, None)

    def end_life(self, address: Address, record: Stored) -> None:
        self._ended.append((self._project, *address, record.version, record.expires_at))
        self._to_trim.add((self._project, *address))

    def take_added(self) -> BulkWrite:
        added, self._added = [*self._added, *self._latest.values()], []
        self._latest.clear()
        return _ADD, added

    async def tidy(self, transaction: Transaction) -> None:
        """Trim the history. Call this once the added changes are saved."""
        # One statement may update a row once only, so a key's lives must not overlap in it.
        while self._ended:
            first_lives = {life[:3]: life for life in reversed(self._ended)}
            await transaction.execute_bulk(_END_LIFE, list(first_lives.values()))
            self._ended = [life for life in self._ended if first_lives[life[:3]] is not life]
        await transaction.execute_bulk(_trim(self._keep), list(self._to_trim))
        self._to_trim = set()


async def read(
    database: Database, project: int, address: Address, settings: HistorySettings, now: float
) -> list[Change]:
    """Return a key's changes, newest first."""
    at, published = (project, *address), staging.published_rows(project)
    changed = f"{AT_ADDRESS} AND effect <> 'kept'"
    life_ends = (
        f"(SELECT expires_at FROM {published} WHERE {changed}),"
        f" (SELECT expires_at FROM records WHERE {AT_ADDRESS})"
    )
    found = await database.fetch(
        "SELECT version, changed_at, operation, author, customer, expires_at,"
        f" CASE WHEN coalesce(value_until, {life_ends}) > ? THEN value END FROM"
        " (SELECT version, changed_at, operation, author, customer, expires_at, value, value_until"
        f" FROM record_changes WHERE {AT_ADDRESS} UNION ALL"
        " SELECT version, updated_at, operation, author, customer, expires_at, value, NULL"
        f" FROM records WHERE {AT_ADDRESS} AND author IS NOT NULL UNION ALL"
        " SELECT version, updated_at, 'set',"
        " (SELECT published_by FROM record_ledgers WHERE project = ?), customer, expires_at, value,"
        f" NULL FROM {published} WHERE {changed}) AS changes"
        " WHERE changed_at + ? > ? ORDER BY version DESC LIMIT ?",
        *(*at, *at, now, *at, *at, project, *at, settings.max_age, now, settings.changes),
    )
    return [
        Change(
            version,
            moment(time),
            operation,
            Author(**json.loads(author)),
            value=None if value is None else decode_value(value),
            has_value=value is not None,
            customer=customer,
            expires=expires,
        )
        for version, time, operation, author, customer, expires, value in found
    ]


async def deletions(
    database: Database, project: int, span: Span, since: float, before: int | None, most: int
) -> list[Deletion]:
    """Return the deletions in a span of keys, newest first. `before` is a version."""
    found = await database.scan(
        "SELECT key, version, changed_at, author FROM record_changes"
        " WHERE project = ? AND collection = ? AND key >= ? AND key < ? AND operation = 'delete'"
        " AND changed_at + 0 > ? AND version < ? ORDER BY version DESC LIMIT ?",
        *(project, span.collection, span.first, span.past, since, before or 2**62, most),
    )
    return [
        Deletion(key, version, moment(time), Author(**json.loads(author)))
        for key, version, time, author in found
    ]


async def sweep(
    transaction: Transaction, project: int, settings: HistorySettings, now: float, most: int
) -> int:
    """Drop some old changes and some expired values, and say how many."""
    old = transaction.some_rows("record_changes", "project = ? AND changed_at <= ?", most)
    expired = transaction.some_rows("record_changes", "project = ? AND value_until <= ?", most)
    dropped = await transaction.execute(
        f"DELETE FROM record_changes WHERE {old} RETURNING 1",
        project,
        now - settings.max_age,
    )
    emptied = await transaction.execute(
        f"UPDATE record_changes SET value = NULL, value_until = NULL WHERE {expired} RETURNING 1",
        project,
        now,
    )
    return len(dropped) + len(emptied)


async def shorten(transaction: Transaction, project: int, max_age: float, most: int) -> None:
    """Move the last changes that must now go before their records to where the sweeper looks."""
    after: Row = (project, "", "")
    while found := await transaction.execute(
        "SELECT project, collection, key FROM records WHERE project = ?"
        " AND (collection, key) > (?, ?) AND expires_at + 0 > updated_at + ?"
        " AND author IS NOT NULL ORDER BY collection, key LIMIT ?",
        *(*after, max_age, most),
    ):
        await transaction.execute_bulk(_SUPERSEDE, found)
        await transaction.execute_bulk(_DROP_AUTHOR, found)
        after = found[-1]
        # SQLite writes on the event loop, which must go on serving reads.
        await asyncio.sleep(0)


async def forget_key(transaction: Transaction, project: int, address: Address) -> None:
    await transaction.execute_bulk(_DROP_AUTHOR, [(project, *address)])
    await transaction.execute(
        "DELETE FROM record_changes WHERE project = ? AND collection = ? AND key = ?",
        project,
        *address,
    )


async def forget_customer(transaction: Transaction, project: int, customer: str) -> None:
    for column in ("customer", "written_for"):
        await transaction.execute(
            f"DELETE FROM record_changes WHERE project = ? AND {column} = ?", project, customer
        )
