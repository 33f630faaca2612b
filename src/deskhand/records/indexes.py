"""The indexes of declared fields, and how they follow the writes. Changes need the ledger's lock.

Every record of a collection has one entry in each of its indexes. A text field's words are kept
beside them, under the next id.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from deskhand.config.data import DataSettings
from deskhand.db import Bulk, Row, Transaction
from deskhand.records.fields import Field, declared, field_at
from deskhand.records.rows import Address, Stored
from deskhand.records.spans import Fetch
from deskhand.records.values import decode_value
from deskhand.records.words import terms, words_of

ADD = Bulk(
    "INSERT INTO record_index_entries (project, id, key, entry) SELECT * FROM {rows} WHERE true"
    " ON CONFLICT DO NOTHING",
    project="bigint",
    id="bigint",
    key="text",
    entry="text",
)
_REMOVE = Bulk(
    "DELETE FROM record_index_entries USING {rows}"
    " WHERE project = given.p AND id = given.i AND key = given.k",
    p="bigint",
    i="bigint",
    k="text",
)
# SQLite has no USING, and for `(a, b, c) IN (SELECT …)` it would walk the whole index.
_REMOVE.sqlite = "DELETE FROM record_index_entries WHERE project = ? AND id = ? AND key = ?"


class Index(NamedTuple):
    id: int
    collection: str
    definition: str
    state: str
    """It is `building`, `ready` or `dropping`."""
    built_to: str

    @property
    def words_id(self) -> int:
        return self.id + 1

    def field(self, settings: DataSettings) -> Field | None:
        """Return the field that it serves, if that is still declared."""
        fields = declared(settings, self.collection).values() if self.state != "dropping" else ()
        return next((field for field in fields if field.definition == self.definition), None)


async def load(fetch: Fetch, project: int) -> list[Index]:
    found = await fetch(
        f"SELECT {', '.join(Index._fields)} FROM record_indexes"
        " WHERE project = ? AND state <> 'gone' ORDER BY id",
        project,
    )
    return [Index._make(row) for row in found]


async def set_state(
    transaction: Transaction, project: int, index: Index, state: str, built_to: str = ""
) -> None:
    await transaction.execute(
        "UPDATE record_indexes SET state = ?, built_to = ? WHERE project = ? AND id = ?",
        *(state, built_to, project, index.id),
    )


def wanted(settings: DataSettings) -> set[tuple[str, str]]:
    """Return the collection and the definition of each index that there should be."""
    return {
        (collection, field.definition)
        for collection in settings.collections
        for field in declared(settings, collection).values()
    }


async def declare(transaction: Transaction, project: int, settings: DataSettings) -> None:
    """Note which indexes are to be built and which dropped. `indexing` then does the work."""
    missing = wanted(settings)
    for index in await load(transaction.execute, project):
        if index.field(settings):
            missing.remove((index.collection, index.definition))
        else:
            await set_state(transaction, project, index, "dropping")
    for collection, definition in sorted(missing):
        has_records = await transaction.execute(
            "SELECT key FROM records WHERE project = ? AND collection = ? ORDER BY key LIMIT 1",
            *(project, collection),
        )
        # The row of a dropped index stays, so that a slow reader never finds its id reused.
        [(last,)] = await transaction.execute(
            "SELECT coalesce(max(id), 0) FROM record_indexes WHERE project = ?", project
        )
        await transaction.execute(
            "INSERT INTO record_indexes (project, id, collection, definition, state, built_to)"
            " VALUES (?, ?, ?, ?, ?, '')",
            *(project, last + 2, collection, definition, "building" if has_records else "ready"),
        )


def entries(project: int, index: Index, field: Field, key: str, value: object) -> list[Row]:
    cell = field_at(value, field.path)
    found: list[Row] = [(project, index.id, key, field.entry(cell))]
    if field.type == "text":
        found += [(project, index.words_id, key, term) for term in terms(words_of(cell))]
    return found


async def follow(
    transaction: Transaction,
    project: int,
    settings: DataSettings,
    changed: Iterable[tuple[Address, Stored | None]],
) -> None:
    """Bring the entries of changed records up to date. With no declared field, no SQL is run."""
    indexed = {name for name, rules in settings.collections.items() if rules and rules.fields}
    if not indexed:
        return
    by_collection = defaultdict[str, list[tuple[str, Stored | None]]](list)
    for (collection, key), new in changed:
        if collection in indexed:
            by_collection[collection].append((key, new))
    if not by_collection:
        return
    removed: list[Row] = []
    added: list[Row] = []
    known = await load(transaction.execute, project)
    for collection, records in by_collection.items():
        values = [(key, decode_value(new.value)) for key, new in records if new]
        for index in known:
            if index.collection == collection and (field := index.field(settings)):
                ids: Sequence[int] = (index.id, index.words_id)[: 1 + (field.type == "text")]
                removed += [(project, each, key) for each in ids for key, _ in records]
                for key, value in values:
                    added += entries(project, index, field, key, value)
    await transaction.execute_bulk(_REMOVE, removed)
    await transaction.execute_bulk(ADD, added)
