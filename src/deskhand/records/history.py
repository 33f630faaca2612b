"""Each record's latest changes, written in the same transaction as the record."""

import json
from functools import lru_cache

from deskhand.config.data import HistorySettings
from deskhand.db import Bulk, BulkWrite, Database, Row, Transaction
from deskhand.records.access import Author
from deskhand.records.results import Change, Deletion, moment
from deskhand.records.rows import Address, Stored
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
    def __init__(self, project: int, keep: int) -> None:
        self._project = project
        self._keep = keep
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
        self._added.append(
            (*place, *when, operation, author.text, *whose, record.expires_at, value)
        )
        # Trimming on every write would double its cost. Reads never show the surplus.
        if record.writes % self._keep == 0:
            self._to_trim.add(place)

    def end_life(self, address: Address, record: Stored) -> None:
        self._ended.append((self._project, *address, record.version, record.expires_at))
        self._to_trim.add((self._project, *address))

    def take_added(self) -> BulkWrite:
        added, self._added = self._added, []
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
    found = await database.fetch(
        "SELECT c.version, c.changed_at, c.operation, c.author, c.customer, c.expires_at,"
        " CASE WHEN coalesce(c.value_until, r.expires_at) > ? THEN c.value END"
        " FROM record_changes c LEFT JOIN records r"
        " ON r.project = c.project AND r.collection = c.collection AND r.key = c.key"
        " WHERE c.project = ? AND c.collection = ? AND c.key = ? AND c.changed_at + ? > ?"
        " ORDER BY c.version DESC LIMIT ?",
        *(now, project, *address, settings.max_age, now, settings.changes),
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


async def forget_key(transaction: Transaction, project: int, address: Address) -> None:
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
