"""The table of sandboxes, and the removal of all that one holds."""

import math
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from deskhand import limits
from deskhand.db import Bulk, Database, Row, Transaction
from deskhand.errors import SandboxGone

_TABLES = {
    "sqlite": "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c"
    " WHERE t.type = 'table' AND c.name = 'project'",
    "postgresql": "SELECT attrelid::regclass::text FROM pg_attribute JOIN pg_class t"
    " ON t.oid = attrelid WHERE attname = 'project' AND relkind = 'r' AND relnamespace ="
    " (SELECT relnamespace FROM pg_class WHERE oid = 'sandboxes'::regclass)",
}


class SandboxTable:
    def __init__(self, database: Database, parent: int) -> None:
        self._database = database
        self._parent = parent

    async def add(self, name: str, now: float, reads_live: bool, fixed_time: float | None) -> int:
        """Return the id of the sandbox of this name, which is made if there is none."""
        # A project's id is positive, so none of its statements can meet a sandbox's row.
        id = -1 - secrets.randbelow(2**52)
        async with self._database.transaction() as transaction:
            [(found,)] = await transaction.execute(
                "INSERT INTO sandboxes VALUES (?, ?, ?, ?, ?, ?, 0)"
                " ON CONFLICT (parent, name) DO UPDATE SET name = excluded.name RETURNING project",
                *(id, self._parent, name, now + limits.SANDBOX_SECONDS, reads_live, fixed_time),
            )
            if found == id:
                # It starts with as much of the quota spent as the records that it reads have.
                await transaction.execute(
                    "INSERT INTO record_ledgers (project, last_version, records, bytes, settings)"
                    " SELECT ?, last_version * ?, records * ?, bytes * ?, '{}'"
                    " FROM record_ledgers WHERE project = ?",
                    *(id, *3 * [int(reads_live)], self._parent),
                )
        return int(found)

    async def find(self, name: str) -> int | None:
        sql = "SELECT project FROM sandboxes WHERE parent = ? AND name = ?"
        return next((row[0] for row in await self._database.fetch(sql, self._parent, name)), None)

    async def remove_expired(self, now: float) -> None:
        sql = "SELECT project FROM sandboxes WHERE parent = ? AND expires_at <= ?"
        for (id,) in await self._database.fetch(sql, self._parent, now):
            await self.remove(id)

    async def remove_all(self) -> None:
        await self.remove_expired(math.inf)

    async def remove(self, id: int) -> None:
        """Refuse all further writes, and then delete. What a crash leaves counts as expired."""
        database = self._database
        sql = "UPDATE sandboxes SET name = NULL, expires_at = 0 WHERE project = ?"
        if not await database.execute(f"{sql} RETURNING 1", id):
            return
        if runs := await database.fetch("SELECT id FROM runs WHERE project = ?", id):
            from deskhand.processes import durable

            await durable.delete_journals(database, [row[0] for row in runs])
        tables = sorted(row[0] for row in await database.scan(_TABLES[database.dialect]))
        async with database.transaction() as transaction:
            for table in tables:
                await transaction.execute(f"DELETE FROM {table} WHERE project = ?", id)


class SandboxDatabase(Database):
    """Takes writes only while the sandbox exists, so that none can follow its removal."""

    def __init__(self, database: Database, id: int) -> None:
        self._database = database
        self._id = id
        self.url = database.url
        self.dialect = database.dialect

    async def fetch(self, sql: str, *parameters: object) -> Sequence[Row]:
        return await self._database.fetch(sql, *parameters)

    async def fetch_bulk(self, statement: Bulk, rows: Sequence[Row]) -> Sequence[Row]:
        return await self._database.fetch_bulk(statement, rows)

    async def scan(self, sql: str, *parameters: object) -> Sequence[Row]:
        return await self._database.scan(sql, *parameters)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self._database.transaction() as transaction:
            # On PostgreSQL this lock holds off a change of the name, but of no other column.
            lock = " FOR KEY SHARE" if transaction.for_share else ""
            sql = f"SELECT 1 FROM sandboxes WHERE project = ? AND name IS NOT NULL{lock}"
            if not await transaction.execute(sql, self._id):
                raise SandboxGone
            yield transaction

    async def make_way(self) -> None:
        await self._database.make_way()

    async def check_writable(self) -> None:
        await self._database.check_writable()

    async def clear_log(self) -> None:
        await self._database.clear_log()

    async def has_table(self, name: str) -> bool:
        return await self._database.has_table(name)

    async def close(self) -> None:
        """Do nothing, since the connections are the project's."""
