"""A record as its table holds it, and the statements that load and save it."""

from typing import NamedTuple

from deskhand.db import Bulk, ColumnType, Database
from deskhand.records.results import Record
from deskhand.records.values import decode_value

Address = tuple[str, str]
"""A collection and a key."""


class Stored(NamedTuple):
    version: int
    created_at: float
    updated_at: float
    expires_at: float
    customer: str | None
    owner: str | None
    """It is None unless the key is claimed. The empty owner is one that no later claim can be."""
    by_agent: bool
    written_for: str | None
    """This customer had an agent write the value."""
    writes: int
    bytes: int
    value: str

    def record(self, collection: str, key: str) -> Record:
        return Record(
            collection,
            key,
            decode_value(self.value),
            self.version,
            self.created_at,
            self.updated_at,
            self.expires_at,
            self.customer,
            bool(self.by_agent),
            self.written_for,
        )


COLUMNS = ", ".join(Stored._fields)

TYPES: dict[str, ColumnType] = {
    "version": "bigint",
    "created_at": "float8",
    "updated_at": "float8",
    "expires_at": "float8",
    "customer": "text",
    "owner": "text",
    "by_agent": "bool",
    "written_for": "text",
    "writes": "bigint",
    "bytes": "bigint",
    "value": "text",
}
AT_ADDRESS = "project = ? AND collection = ? AND key = ?"

_LOAD_ONE = f"SELECT {COLUMNS} FROM records WHERE {AT_ADDRESS}"

LOAD = Bulk(
    f"SELECT collection, key, {COLUMNS} FROM {{rows}} JOIN records"
    " ON project = given.p AND collection = given.c AND key = given.k",
    p="bigint",
    c="text",
    k="text",
)

SAVE = Bulk(
    f"INSERT INTO records (project, collection, key, {COLUMNS}, operation, author)"
    " SELECT * FROM {rows} WHERE true ON CONFLICT (project, collection, key) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in (*TYPES, "operation", "author")),
    project="bigint",
    collection="text",
    key="text",
    **TYPES,
    operation="text",
    author="text",
)

REMOVE = Bulk(
    "DELETE FROM records WHERE {row_id} IN (SELECT records.{row_id} FROM {rows} JOIN records"
    " ON project = given.p AND collection = given.c AND key = given.k)",
    p="bigint",
    c="text",
    k="text",
)


async def load_one(database: Database, project: int, address: Address) -> Stored | None:
    found = await database.fetch(_LOAD_ONE, project, *address)
    return Stored._make(found[0]) if found else None
