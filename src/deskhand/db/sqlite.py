"""SQLite in WAL mode, with every commit synced to disk.

Statements run on the event loop, since a writer thread would starve for the GIL whenever the loop
is busy. Only what waits leaves it: the commit, long reads, and the wait for another process's lock.
"""

import asyncio
import logging
import math
import random
import shutil
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import TypeVar

from deskhand.db import wal_reset
from deskhand.db.database import Bulk, Database, Row, Transaction
from deskhand.db.lock_wait import LockWait, current_wait, new_deadline
from deskhand.errors import StorageUnavailable

log = logging.getLogger(__name__)

T = TypeVar("T")

CACHE_PRAGMA = "cache_size=-32768"
_INLINE_SECONDS = 0.01
_STEPS_BETWEEN_CHECKS = 10_000
# SQLite reuses its log after about 4 MB, so only a large write or a long read takes it past this.
_LARGE_LOG_BYTES = 16 * 1024**2
_CLEAR_LOG_SECONDS = 5
_CHECKPOINT_WAIT_SECONDS = 0.05
# Our other processes ask for the lock every 10 ms. SQLite's own wait, which DBOS uses, every 100.
_SHORT_GAP_SECONDS, _LONG_GAP_SECONDS = 0.015, 0.11
_BUSY_FOR_SECONDS = 2
_PROBES = 80
_PROBE_PAUSE_SECONDS = 0.025


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _is_busy(error: sqlite3.Error) -> bool:
    return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def _truncate_log(connection: sqlite3.Connection) -> bool:
    """Move the log into the main file and empty it. Return False if it is in use."""
    [(busy, _, _)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    return not busy


class _SqliteTransaction(Transaction):
    for_update = for_share = ""
    row_id = "rowid"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    async def execute(self, sql: str, *parameters: object) -> Sequence[Row]:
        return self._connection.execute(sql, parameters).fetchall()

    async def fetch_bulk(self, statement: Bulk, rows: Sequence[Row]) -> Sequence[Row]:
        execute = self._connection.execute
        return [found for row in rows for found in execute(statement.sqlite, row)]

    async def execute_bulk(self, statement: Bulk, rows: Sequence[Row]) -> None:
        if rows:
            self._connection.executemany(statement.sqlite, rows)


class SqliteDatabase(Database):
    dialect = "sqlite"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.url = f"sqlite:///{path}"
        self._log_path = Path(f"{path.resolve()}-wal")
        self._reader = self._connect(wait_seconds=0)
        self._reader.set_progress_handler(self._read_is_overdue, _STEPS_BETWEEN_CHECKS)
        self._read_due_at = math.inf
        self._writer = self._connect(wait_seconds=0)
        self._write_lock = asyncio.Lock()
        self._data_version: int | None = None
        self._busy_until = 0.0
        self._committer = ThreadPoolExecutor(1, thread_name_prefix="deskhand-commit")

    @classmethod
    async def open(cls, path: Path) -> "SqliteDatabase":
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            database = cls(path)
        except (OSError, sqlite3.Error) as error:
            raise StorageUnavailable(f"Cannot open the database {path}: {error}.") from error
        try:
            await database._when_free(database._configure, new_deadline())
        except BaseException:
            await database.close()
            raise
        return database

    def _connect(self, wait_seconds: float) -> sqlite3.Connection:
        return sqlite3.connect(
            self.path,
            timeout=wait_seconds,
            isolation_level=None,
            check_same_thread=False,
            factory=wal_reset.Connection,
        )

    def _configure(self) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
            self._writer.execute(f"PRAGMA {pragma}").fetchall()
        self._reader.execute("PRAGMA query_only=ON")
        for connection in (self._reader, self._writer):
            connection.execute(f"PRAGMA {CACHE_PRAGMA}")

    def _read_is_overdue(self) -> bool:
        return time.monotonic() > self._read_due_at

    def _fault(self, error: sqlite3.Error) -> StorageUnavailable:
        advice = "Check the file, its permissions and the free space on its disk."
        if _is_busy(error):
            advice = "Another program holds it; try again when that has finished."
        elif self.path.exists() and not shutil.disk_usage(self.path).free:
            # SQLite calls it an I/O error when it is the log's index that does not fit.
            advice = "Its disk is full. Free some space, then try again."
        return StorageUnavailable(f"The database {self.path.name} failed: {error}. {advice}")

    async def _when_free(self, action: Callable[[], T], deadline: float) -> T:
        pause = 0.001
        while True:
            try:
                return action()
            except sqlite3.Error as error:
                if not _is_busy(error) or time.monotonic() > deadline:
                    raise self._fault(error) from error
            await asyncio.sleep(random.uniform(0, pause))
            pause = min(pause * 2, 0.01)

    async def fetch(self, sql: str, *parameters: object) -> Sequence[Row]:
        self._read_due_at = time.monotonic() + _INLINE_SECONDS
        try:
            return self._reader.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            if not (_is_busy(error) or _code(error) == sqlite3.SQLITE_INTERRUPT):
                raise self._fault(error) from error
        # It met a lock or ran long, so it starts again where it holds nobody up.
        return await self.scan(sql, *parameters)

    async def fetch_bulk(self, statement: Bulk, rows: Sequence[Row]) -> Sequence[Row]:
        return [found for row in rows for found in await self.fetch(statement.sqlite, *row)]

    async def scan(self, sql: str, *parameters: object) -> Sequence[Row]:
        deadline = new_deadline()

        def read() -> Sequence[Row]:
            with closing(self._connect(max(deadline - time.monotonic(), 0))) as connection:
                return connection.execute(sql, parameters).fetchall()

        try:
            return await asyncio.to_thread(read)
        except sqlite3.Error as error:
            raise self._fault(error) from error

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        wait = current_wait()
        try:
            await self._begin(wait)
        except StorageUnavailable:
            wait.gave_up = True
            raise
        wait.got_lock = True
        commit = None
        try:
            yield _SqliteTransaction(self._writer)
            loop = asyncio.get_running_loop()
            commit = loop.run_in_executor(self._committer, self._commit)
            # A cancelled caller cannot stop the thread, so the lock is held until that is done.
            commit.add_done_callback(lambda _: self._release())
            await asyncio.shield(commit)
        except sqlite3.Error as error:
            raise self._fault(error) from error
        finally:
            if commit is None:
                self._release()

    async def _begin(self, wait: LockWait) -> None:
        """Take this process's lock and then the file's, both within the one wait."""
        try:
            async with asyncio.timeout(wait.deadline - time.monotonic()):
                await self._write_lock.acquire()
        except TimeoutError:
            raise self._locked() from None
        try:
            # A deferred transaction that later needs to write fails at once if another has.
            await self._when_free(lambda: self._writer.execute("BEGIN IMMEDIATE"), wait.deadline)
        except BaseException:
            self._release()
            raise

    def _locked(self) -> StorageUnavailable:
        return StorageUnavailable(
            f"The database {self.path.name} is locked. "
            "Another program or a long write holds it; try again when that has finished."
        )

    def _commit(self) -> None:
        self._writer.commit()
        # The write is saved whatever happens here, and the next commit tries again.
        with suppress(OSError, sqlite3.Error):
            size = self._log_path.stat().st_size
            if size > _LARGE_LOG_BYTES:
                _truncate_log(self._writer)
            elif size > wal_reset.LOG_BYTES and wal_reset.is_affected():
                with closing(self._connect(wait_seconds=0)) as other:
                    wal_reset.checkpoint(self._writer, other)

    def _release(self) -> None:
        try:
            self._writer.rollback()
        except sqlite3.ProgrammingError:
            pass  # The connection is closed already, which rolled it back.
        finally:
            self._write_lock.release()

    async def make_way(self) -> None:
        """The file's lock has no queue, so it is left free for as long as others take to ask."""
        async with self._write_lock:
            # This number changes when another connection commits.
            read = self._writer.execute
            [(version,)] = await self._when_free(
                lambda: read("PRAGMA data_version").fetchall(), new_deadline()
            )
        if self._data_version not in (None, version):
            self._busy_until = time.monotonic() + _BUSY_FOR_SECONDS
        self._data_version = version
        busy = time.monotonic() < self._busy_until
        await asyncio.sleep(_LONG_GAP_SECONDS if busy else _SHORT_GAP_SECONDS)

    async def check_writable(self) -> None:
        if not shutil.disk_usage(self.path.parent).free:
            raise StorageUnavailable(f"The disk of {self.path.name} is full. Free some space.")
        # This number changes with each commit, so a busy database is not taken for a stuck one.
        version = await self.fetch("PRAGMA data_version")
        for _ in range(_PROBES):
            if self._lock_is_free() or await self.fetch("PRAGMA data_version") != version:
                return
            await asyncio.sleep(_PROBE_PAUSE_SECONDS)
        raise self._locked()

    def _lock_is_free(self) -> bool:
        if self._write_lock.locked():
            return False
        try:
            self._writer.execute("BEGIN IMMEDIATE")
            self._writer.rollback()
        except sqlite3.Error as error:
            if _is_busy(error):
                return False
            raise self._fault(error) from error
        return True

    async def clear_log(self) -> None:
        def truncate() -> bool:
            with closing(self._connect(_CHECKPOINT_WAIT_SECONDS)) as connection:
                return _truncate_log(connection)

        try:
            async with asyncio.timeout(_CLEAR_LOG_SECONDS):
                while True:
                    async with self._write_lock:
                        if await asyncio.to_thread(truncate):
                            return
                    # Writers get their turn while a long read goes on.
                    await asyncio.sleep(2 * _CHECKPOINT_WAIT_SECONDS)
        except (TimeoutError, sqlite3.Error) as error:
            log.warning(
                "%s could not be emptied (%s), so it may still hold what was just deleted. "
                "It is removed when the last program closes the database.",
                *(self._log_path.name, str(error) or "it is in use"),
            )

    async def has_table(self, name: str) -> bool:
        return bool(await self.fetch("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    async def close(self) -> None:
        async with self._write_lock:
            self._committer.shutdown()
            self._reader.close()
            self._writer.close()
