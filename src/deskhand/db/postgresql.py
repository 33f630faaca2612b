"""PostgreSQL through a pool of asyncpg connections, which heals itself after a restart."""

import asyncio
import itertools
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import lru_cache
from typing import Any, cast

import asyncpg

from deskhand import limits
from deskhand.db.database import Bulk, BulkWrite, Database, GuardFailed, Row, Transaction
from deskhand.db.postgresql_url import PostgresUrl
from deskhand.errors import StorageUnavailable, TimedOut

_POOL_SIZE = 8
_CONNECT_SECONDS = 10
_PLAN_SECONDS = 1
_MAY_BE_SAVED = " The write may have been saved."
_FAULTS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)

# Every statement is meant to walk an index.
# A replica that hangs inside a transaction must not keep its locks for ever.
_SESSION_SETTINGS = f"""
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET enable_bitmapscan = off; SET enable_material = off; SET jit = off;
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '{limits.LOCK_WAIT_SECONDS}s'
"""


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)


@lru_cache(maxsize=64)
def _as_one(*statements: Bulk) -> str:
    steps = ", ".join(f"step{n} AS ({each.postgresql})" for n, each in enumerate(statements))
    return f"WITH {steps} SELECT"


@lru_cache(maxsize=64)
def _as_one_guarded(guard: str, *statements: Bulk) -> str:
    steps = [f", step{n} AS ({each.postgresql_guarded})" for n, each in enumerate(statements)]
    return f"WITH guard AS ({guard}){''.join(steps)} SELECT 1 FROM guard"


def _as_arrays(writes: Sequence[BulkWrite]) -> list[Row]:
    return [column for _, rows in writes for column in zip(*rows, strict=True)]


class _Connection(asyncpg.Connection):
    _plans_expire_at = 0.0

    async def fetch_with_recent_plan(self, sql: str, *parameters: object) -> Any:
        """Run a statement, and keep its plan for a short while.

        Planning costs more than most statements do. But a plan that was made while a table was
        empty may walk all of the project's rows once it has grown.
        """
        if (now := time.monotonic()) >= self._plans_expire_at:
            await self.execute("DISCARD PLANS")
            self._plans_expire_at = now + _PLAN_SECONDS
        return await self.fetch(sql, *parameters)


class _PostgresTransaction(Transaction):
    for_update = " FOR UPDATE"
    for_share = " FOR KEY SHARE"
    row_id = "ctid"

    def __init__(self, connection: Any) -> None:
        self.connection = connection

    async def execute(self, sql: str, *parameters: object) -> Sequence[Row]:
        found = await self.connection.fetch_with_recent_plan(_numbered(sql), *parameters)
        return cast("Sequence[Row]", found)

    async def fetch_bulk(self, statement: Bulk, rows: Sequence[Row]) -> Sequence[Row]:
        return await self.execute(statement.postgresql, *zip(*rows, strict=True)) if rows else []

    async def execute_bulk(self, statement: Bulk, rows: Sequence[Row]) -> None:
        await self.fetch_bulk(statement, rows)

    async def execute_together(self, *writes: BulkWrite) -> None:
        if statements := [statement for statement, rows in writes if rows]:
            await self.execute(_as_one(*statements), *_as_arrays(writes))


class _GuardedTransaction(_PostgresTransaction):
    """Reads and then one `execute_together` need no BEGIN or COMMIT: the guard and the writes go
    as one statement at the end. Anything more turns this into an ordinary transaction."""

    def __init__(self, connection: Any, guard: str, parameters: Row, stack: AsyncExitStack) -> None:
        super().__init__(connection)
        self._guard = guard + self.for_update
        self._parameters = parameters
        self._stack = stack
        self._held_back: list[BulkWrite] = []
        self._guard_has_run = False

    async def execute(self, sql: str, *parameters: object) -> Sequence[Row]:
        if not self._guard_has_run and (self._held_back or not sql.startswith("SELECT")):
            await self._stack.enter_async_context(self.connection.transaction())
            await self.run_guard()
        return await super().execute(sql, *parameters)

    async def execute_together(self, *writes: BulkWrite) -> None:
        if self._guard_has_run or self._held_back:
            await super().execute_together(*writes)
        else:
            self._held_back = [(statement, rows) for statement, rows in writes if rows]

    async def run_guard(self) -> None:
        if self._guard_has_run:
            return
        self._guard_has_run = True
        sql = _as_one_guarded(self._guard, *(statement for statement, _ in self._held_back))
        if not await self.execute(sql, *self._parameters, *_as_arrays(self._held_back)):
            raise GuardFailed


class PostgresDatabase(Database):
    dialect = "postgresql"

    def __init__(self, url: PostgresUrl, pool_url: PostgresUrl, connect_seconds: int) -> None:
        self.url = url.for_libpq.replace("postgresql", "postgresql+psycopg", 1)
        self._pool = asyncpg.create_pool(
            pool_url.for_asyncpg,
            min_size=0,
            max_size=_POOL_SIZE,
            timeout=connect_seconds,
            command_timeout=limits.STATEMENT_SECONDS,
            connection_class=_Connection,
            init=self._configure,
            reset=self._keep_settings,
        )

    @classmethod
    async def open(cls, address: str) -> "PostgresDatabase":
        """`address` is the URL after its `://`."""
        url = pool_url = PostgresUrl.parse(address)
        seconds = int(url.parameters.get("connect_timeout", _CONNECT_SECONDS))
        # To libpq, 0 means no limit. The wait for a pooled connection has one all the same.
        seconds = seconds or limits.STATEMENT_SECONDS
        if url.parameters.get("channel_binding") == "require":
            from deskhand.db.channel_binding import verified_instead

            pool_url = await verified_instead(url, seconds)
        database = cls(url, pool_url, seconds)
        await database._pool
        return database

    @staticmethod
    async def _configure(connection: Any) -> None:
        await connection.execute(_SESSION_SETTINGS)

    @staticmethod
    async def _keep_settings(connection: Any) -> None:
        """Skip the pool's RESET ALL, which would also cost every call a round trip."""

    @asynccontextmanager
    async def _session(self, consequence: str = "") -> AsyncIterator[_PostgresTransaction]:
        try:
            # The pool's own timeout would cost every call a task.
            async with asyncio.timeout(limits.STATEMENT_SECONDS):
                connection = await self._pool.acquire()
        except (*_FAULTS, ValueError) as error:
            raise StorageUnavailable(
                f"Cannot connect to PostgreSQL: {str(error) or 'no answer'}. "
                "Check the server and DESKHAND_DATABASE_URL, then try again."
            ) from error
        try:
            try:
                yield _PostgresTransaction(connection)
            finally:
                await self._pool.release(connection, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise TimedOut(f"PostgreSQL did not answer in time.{consequence}") from error
        except _FAULTS as error:
            raise StorageUnavailable(
                f"PostgreSQL failed: {error}.{consequence} Try again later."
            ) from error

    async def fetch(self, sql: str, *parameters: object) -> Sequence[Row]:
        async with self._session() as session:
            return await session.execute(sql, *parameters)

    async def fetch_bulk(self, statement: Bulk, rows: Sequence[Row]) -> Sequence[Row]:
        async with self._session() as session:
            return await session.fetch_bulk(statement, rows)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with (
            self._session(_MAY_BE_SAVED) as session,
            session.connection.transaction(),
        ):
            yield session

    @asynccontextmanager
    async def guarded(self, guard: str, *parameters: object) -> AsyncIterator[Transaction]:
        async with self._session(_MAY_BE_SAVED) as session, AsyncExitStack() as stack:
            transaction = _GuardedTransaction(session.connection, guard, parameters, stack)
            yield transaction
            await transaction.run_guard()

    async def execute(self, sql: str, *parameters: object) -> Sequence[Row]:
        async with self._session(_MAY_BE_SAVED) as session:
            return await session.execute(sql, *parameters)

    async def make_way(self) -> None:
        """Do nothing, since those who wait for a row's lock get it in turn."""

    async def check_writable(self) -> None:
        if (await self.fetch("SHOW transaction_read_only"))[0][0] == "on":
            raise StorageUnavailable(
                "PostgreSQL is read-only. Point DESKHAND_DATABASE_URL at the primary server."
            )

    async def clear_log(self) -> None:
        """Do nothing, since PostgreSQL's log is its administrator's to keep or drop."""

    async def has_table(self, name: str) -> bool:
        return bool((await self.fetch("SELECT to_regclass(?::text) IS NOT NULL", name))[0][0])

    async def close(self) -> None:
        try:
            await asyncio.wait_for(self._pool.close(), _CONNECT_SECONDS)
        except _FAULTS:
            self._pool.terminate()
