"""The rows of large imports, which wait in `record_staged`, and how reads see them.

An import is published by one change of the ledger's row. From then on each of its rows stands in
for the record at its address, until it is moved into `records`. One import of a project is
published at a time. All changes here are made under the ledger's lock.
"""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from deskhand.config.data import DataSettings
from deskhand.db import Bulk, BulkWrite, Database, Row, Transaction
from deskhand.records import rows
from deskhand.records.names import fold
from deskhand.records.rows import Address, Stored

Effect = Literal["created", "replaced", "renewed", "kept"]
"""A renewed record gets only a new expiry. A kept one is not written, and keeps its version."""

_AT_ADDRESS = "project = given.p AND collection = given.c AND key = given.k"
_MOVED = f"number, collection, key, effect, {rows.COLUMNS}"

_ADD = Bulk(
    "INSERT INTO record_staged (import_id, number, project, collection, key, place,"
    f" given_customer, given_expiry, effect, growth, {rows.COLUMNS}) SELECT * FROM {{rows}}",
    import_id="bigint",
    number="bigint",
    project="bigint",
    collection="text",
    key="text",
    place="text",
    given_customer="text",
    given_expiry="float8",
    effect="text",
    growth="bigint",
    **rows.TYPES,
)
_MARK_STALE = Bulk(
    f"UPDATE record_staged SET stale = true FROM {{rows}} WHERE {_AT_ADDRESS}",
    p="bigint",
    c="text",
    k="text",
)
# Here and below, "+ 0" keeps the planner off the index that would walk all of an import.
_TAKE_AT = Bulk(
    "DELETE FROM record_staged WHERE {row_id} IN (SELECT record_staged.{row_id} FROM {rows}"
    f" JOIN record_staged ON {_AT_ADDRESS} AND import_id + 0 = given.i) RETURNING {_MOVED}",
    p="bigint",
    c="text",
    k="text",
    i="bigint",
)
_LIVE_AT = Bulk(
    "SELECT key, expires_at > given.now FROM {rows} JOIN record_staged"
    f" ON {_AT_ADDRESS} AND import_id + 0 ="
    " (SELECT published_import FROM record_ledgers WHERE project = given.p)",
    p="bigint",
    c="text",
    k="text",
    now="float8",
)


class Import(NamedTuple):
    collection: str
    alive_until: float
    """It is by the wall clock. It is 0 once the import is abandoned, which cannot be undone."""
    author: dict[str, str]
    acting_for: str | None


class Moved(NamedTuple):
    address: Address
    effect: Effect
    stored: Stored


def parse_imports(text: str | None) -> dict[int, Import]:
    return {int(id): Import(*each) for id, each in json.loads(text).items()} if text else {}


class Imports:
    """The imports that the ledger's row lists."""

    def __init__(self, transaction: Transaction, project: int, row: Row) -> None:
        self._transaction = transaction
        self._project = project
        self.by_id = parse_imports(row[0])
        self.published: int | None = row[1]
        self._published_after: int | None = row[2]

    def published_in(self, collection: str) -> bool:
        return self.published is not None and self.by_id[self.published].collection == collection

    async def save(self, id: int, state: Import) -> None:
        self.by_id[id] = state
        await self._save()

    async def abandon(self, id: int) -> None:
        if id in self.by_id and id != self.published:
            await self.save(id, self.by_id[id]._replace(alive_until=0))

    async def publish(self, id: int, after_version: int) -> None:
        """A row's version is `after_version` plus its number."""
        self.published, self._published_after = id, after_version
        await self._save()
        sql = "UPDATE record_ledgers SET published_by = ? WHERE project = ?"
        await self._transaction.execute(sql, json.dumps(self.by_id[id].author), self._project)

    async def remove(self, id: int) -> None:
        del self.by_id[id]
        if id == self.published:
            self.published = self._published_after = None
            sql = "UPDATE record_ledgers SET published_by = NULL WHERE project = ?"
            await self._transaction.execute(sql, self._project)
        await self._save()

    async def _save(self) -> None:
        await self._transaction.execute(
            "UPDATE record_ledgers SET imports = ?, published_import = ?, published_after = ?"
            " WHERE project = ?",
            json.dumps(self.by_id) if self.by_id else None,
            *(self.published, self._published_after, self._project),
        )

    async def add_rows(self, staged: Sequence[Row]) -> None:
        await self._transaction.execute_bulk(_ADD, staged)

    def marked_stale(self, changed: Iterable[Address], settings: DataSettings) -> BulkWrite:
        """A staged row is judged again if its record changes, or the one that vouches for it."""
        waiting = {each.collection for id, each in self.by_id.items() if id != self.published}
        if not waiting:
            return _MARK_STALE, []
        rules = {name: settings.rules(name) for name in waiting}
        stale = {
            (self._project, name, fold(key, its.key_case))
            for collection, key in changed
            for name, its in rules.items()
            if collection in (name, its.keys_from)
        }
        return _MARK_STALE, list(stale)

    async def take_stale(self, id: int, most: int) -> Sequence[Row]:
        some = "project = ? AND stale IS NOT NULL AND import_id + 0 = ?"
        wanted = "number, effect, growth, place, key, value, given_customer, given_expiry"
        return await self._take(some, most, wanted, self._project, id)

    async def take_published_at(self, addresses: Iterable[Address]) -> list[Moved]:
        wanted = [
            (self._project, *at, self.published) for at in addresses if self.published_in(at[0])
        ]
        return self._moved(await self._transaction.fetch_bulk(_TAKE_AT, wanted))

    async def take_published(self, most: int) -> list[Moved]:
        some = "import_id = ? ORDER BY number"
        return self._moved(await self._take(some, most, _MOVED, self.published))

    async def drop_rows(self, id: int, most: int) -> int:
        return len(await self._take("import_id = ? ORDER BY number", most, "1", id))

    async def _take(
        self, condition: str, most: int, columns: str, *parameters: object
    ) -> Sequence[Row]:
        some = self._transaction.some_rows("record_staged", condition, most)
        sql = f"DELETE FROM record_staged WHERE {some} RETURNING {columns}"
        return await self._transaction.execute(sql, *parameters)

    def _moved(self, found: Sequence[Row]) -> list[Moved]:
        after = self._published_after or 0
        return [
            Moved((row[1], row[2]), row[3], Stored(after + row[0], *row[5:]))
            for row in found
            if row[3] != "kept"
        ] + [Moved((row[1], row[2]), "kept", Stored(*row[4:])) for row in found if row[3] == "kept"]


@lru_cache(maxsize=64)
def published_rows(project: int) -> str:
    """Return a table named `staged` with the published rows, in the shape of `records`."""
    ledger = f"FROM record_ledgers WHERE project = {project}"
    published = f"(SELECT published_import {ledger})"
    return (
        "(SELECT project, collection, key, effect, CASE WHEN effect = 'kept' THEN version"
        f" ELSE (SELECT published_after {ledger}) + number END AS version,"
        f" {', '.join(Stored._fields[1:])} FROM record_staged"
        f" WHERE {published} IS NOT NULL AND import_id + 0 = {published}) AS staged"
    )


def stand_in(project: int) -> str:
    """Return a query for the published row that stands in for a row of `records`."""
    return (
        f"SELECT 1 FROM {published_rows(project)} WHERE staged.project = records.project"
        " AND staged.collection = records.collection AND staged.key = records.key"
    )


def select_merged(columns: str, project: int, condition: str) -> str:
    """Return a query of the records and the published rows. It takes its parameters twice."""
    return (
        f"SELECT {columns} FROM records WHERE {condition} AND NOT EXISTS ({stand_in(project)})"
        f" UNION ALL SELECT {columns} FROM {published_rows(project)} WHERE {condition}"
    )


async def load_merged(reader: Database, project: int, address: Address) -> Stored | None:
    sql = select_merged(rows.COLUMNS, project, rows.AT_ADDRESS)
    found = await reader.fetch(sql, *2 * (project, *address))
    return Stored._make(found[0]) if found else None


async def phase(database: Database, project: int, collection: str) -> set[int] | None:
    """Return the imports that wait to enter a collection, or None while one is being moved in.

    The records alone tell the whole truth for as long as this gives the same set.
    """
    sql = "SELECT imports, published_import FROM record_ledgers WHERE project = ?"
    [(text, published)] = await database.fetch(sql, project)
    ids = {id for id, each in parse_imports(text).items() if each.collection == collection}
    return None if published in ids else ids


async def live_at(reader: Database | Transaction, wanted: Sequence[Row]) -> dict[str, bool]:
    """Say for each key with a published row whether it is live. Give the address and the time."""
    return {key: bool(live) for key, live in await reader.fetch_bulk(_LIVE_AT, wanted)}
