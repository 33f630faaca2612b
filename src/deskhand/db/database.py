"""What the rest of Deskhand may ask of a database.

SQL is written once, with `?` for each parameter, in the subset that both engines share. Driver
errors never escape: they become `StorageUnavailable` or `TimedOut`.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, ClassVar, Literal, Self

Row = Sequence[Any]
ColumnType = Literal["text", "bigint", "float8", "bool", "bytea"]


class GuardFailed(Exception):
    """The guard of `Database.guarded` found no row, so nothing was saved."""


class Bulk:
    """A statement that runs over many rows. `{rows}` in the SQL is a table named `given`.

    PostgreSQL gets the rows as arrays, in one round trip. SQLite runs it once for each.
    `{row_id}` is as in `Transaction`.
    """

    def __init__(self, sql: str, /, **columns: ColumnType) -> None:
        # If PostgreSQL could see that an array is short, it would plan every execution anew.
        arrays = ", ".join(f"(SELECT ?::{kind}[])" for kind in columns.values())
        table = f"unnest({arrays}) AS given({', '.join(columns)})"
        self.postgresql = sql.format(rows=table, row_id="ctid")
        guarded = f"(SELECT * FROM {table} WHERE EXISTS (SELECT FROM guard)) AS given"
        self.postgresql_guarded = sql.format(rows=guarded, row_id="ctid")
        one_row = ", ".join(f"? AS {name}" for name in columns)
        self.sqlite = sql.format(rows=f"(SELECT {one_row}) AS given", row_id="rowid")


BulkWrite = tuple[Bulk, Sequence[Row]]


class Transaction(ABC):
    for_update: ClassVar[str]
    """This ends a SELECT that locks its rows. It is empty on SQLite, which locks the whole file."""
    for_share: ClassVar[str]
    """This ends a SELECT that `lock_table` waits for. Such reads do not wait for each other."""
    row_id: ClassVar[str]
    """This column names a row within one statement. For `(a, b) IN (SELECT …)` SQLite may search by
    `a` alone, which walks every row of a project."""

    def some_rows(self, table: str, condition: str, most: int) -> str:
        """Return a condition that limits a DELETE or an UPDATE, which take no LIMIT."""
        found = f"SELECT {self.row_id} FROM {table} WHERE {condition} LIMIT {most}"
        return f"{self.row_id} IN ({found})"

    @abstractmethod
    async def execute(self, sql: str, *parameters: object) -> Sequence[Row]: ...

    @abstractmethod
    async def fetch_bulk(self, statement: Bulk, rows: Sequence[Row]) -> Sequence[Row]: ...

    @abstractmethod
    async def execute_bulk(self, statement: Bulk, rows: Sequence[Row]) -> None: ...

    async def lock_table(self, table: str) -> None:
        """Wait for the transactions that have read the table `for_share`, and hold new ones off."""
        if self.for_share:
            await self.execute(f"LOCK TABLE {table} IN EXCLUSIVE MODE")

    async def execute_together(self, *writes: BulkWrite) -> None:
        """Run writes of which none reads what an earlier one wrote, or changes the same row.

        PostgreSQL gets them in one round trip.
        """
        for statement, rows in writes:
            await self.execute_bulk(statement, rows)


class Database(ABC):
    dialect: Literal["sqlite", "postgresql"]
    url: str
    """The URL is spelled as SQLAlchemy wants it. It may hold a password."""

    @abstractmethod
    async def fetch(self, sql: str, *parameters: object) -> Sequence[Row]:
        """Run a read that an index should answer at once."""

    @abstractmethod
    async def fetch_bulk(self, statement: Bulk, rows: Sequence[Row]) -> Sequence[Row]: ...

    async def scan(self, sql: str, *parameters: object) -> Sequence[Row]:
        """Run a read that may visit many rows."""
        return await self.fetch(sql, *parameters)

    @abstractmethod
    def transaction(self) -> AbstractAsyncContextManager[Transaction]:
        """Open a transaction that commits durably. Await nothing slow in it, and never nest two."""

    @asynccontextmanager
    async def guarded(self, guard: str, *parameters: object) -> AsyncIterator[Transaction]:
        """Open a transaction that saves only if `guard`, a SELECT, finds and locks a row.

        The guard may run as late as the commit, so it must fail if anything that the transaction
        read has changed. `GuardFailed` is raised then.
        """
        async with self.transaction() as transaction:
            if not await transaction.execute(guard + transaction.for_update, *parameters):
                raise GuardFailed
            yield transaction

    @abstractmethod
    async def make_way(self) -> None:
        """Let the writers who wait go first. Call this between the transactions of a long job."""

    async def execute(self, sql: str, *parameters: object) -> Sequence[Row]:
        """Run one write in a transaction of its own."""
        async with self.transaction() as transaction:
            return await transaction.execute(sql, *parameters)

    @abstractmethod
    async def check_writable(self) -> None:
        """Raise `StorageUnavailable` if writes cannot be made now. This writes nothing.

        SQLite counts as locked once it has been held for about two seconds with no commit.
        """

    @abstractmethod
    async def clear_log(self) -> None:
        """Empty SQLite's write-ahead log, so that deleted bytes are in no file.

        This waits a few seconds for readers, and then logs a warning. Call it outside a
        transaction.
        """

    @abstractmethod
    async def has_table(self, name: str) -> bool: ...

    @abstractmethod
    async def close(self) -> None: ...

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()
