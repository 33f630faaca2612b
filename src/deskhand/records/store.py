"""One project's store, shared by all its callers: batches, settings and the ledger's lock."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar, cast

from deskhand.config.data import DataSettings
from deskhand.db import Batcher, Database, GuardFailed, Row
from deskhand.errors import DeskhandError, StorageUnavailable
from deskhand.records import batch, counts, rows, spans, staging
from deskhand.records.commits import Commit, Committed, Conflict
from deskhand.records.ledger import COLUMNS, Ledger, new_stamp, parse_settings
from deskhand.records.results import Record, Taken
from deskhand.records.retry_queue import Queues
from deskhand.records.rows import Address, Stored
from deskhand.records.shared_reads import SharedReads, WantedKeys
from deskhand.records.view import Span
from deskhand.records.writes import Outcome, Take, Write

T = TypeVar("T")

_SETTINGS_FRESH_SECONDS = 1.0
_SLOW_READ_SECONDS = 0.25
IMPORT_NOTICE_SECONDS = _SETTINGS_FRESH_SECONDS + _SLOW_READ_SECONDS
"""So long after an import is listed in the ledger, every replica's reads look for its rows."""
_CONTENDED_SECONDS = 1.0
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.002, 0.05

transaction_began: ContextVar[float | None] = ContextVar("transaction_began", default=None)
"""What a transaction's code writes outside it counts as equally old, so it never waits for it."""


class Store:
    def __init__(
        self,
        database: Database,
        project: int,
        clock: Callable[[], float] = time.time,
        *,
        on: bool = True,
    ) -> None:
        self.database = database
        self.project = project
        self.clock = clock
        self.on = on
        self.has_written = False
        self.index_wanted = asyncio.Event()
        self._settings = DataSettings()
        self._settings_fresh_until = 0.0
        self._importing: set[str] = set()
        self._writes = Batcher(self._write_batch)
        self._last_ledger: Row | None = None
        self._contended_until = 0.0
        self.retry_queues = Queues()
        # SQLite has no round trip to share, so there a batch would only add to the wait.
        self.shared_reads = (
            SharedReads(database, project) if database.dialect == "postgresql" else None
        )

    @classmethod
    async def open(
        cls,
        database: Database,
        project: int,
        clock: Callable[[], float] = time.time,
        *,
        on: bool = True,
    ) -> "Store":
        if not await database.fetch("SELECT 1 FROM record_ledgers WHERE project = ?", project):
            await database.execute(
                "INSERT INTO record_ledgers (project, last_version, records, bytes, settings)"
                " VALUES (?, 0, 0, 0, '{}') ON CONFLICT DO NOTHING",
                project,
            )
        return cls(database, project, clock, on=on)

    async def close(self) -> None:
        await self._writes.idle()
        if self.shared_reads:
            await self.shared_reads.idle()

    def check_on(self) -> None:
        if not self.on:
            raise StorageUnavailable(
                "The datastore is switched off. Unset DESKHAND_DATASTORE to use records."
            )

    async def settings(self) -> DataSettings:
        """Return settings that are at most a second old. A write gets fresh ones with the lock."""
        if (asked_at := time.monotonic()) >= self._settings_fresh_until:
            found = await self.database.fetch(
                "SELECT settings, imports FROM record_ledgers WHERE project = ?", self.project
            )
            self._settings = parse_settings(found[0][0])
            self._importing = {i.collection for i in staging.parse_imports(found[0][1]).values()}
            self._settings_fresh_until = asked_at + _SETTINGS_FRESH_SECONDS
        return self._settings

    async def is_importing(self) -> bool:
        await self.settings()
        return bool(self._importing)

    def forget_settings(self) -> None:
        self._settings_fresh_until = 0.0

    def note_new_settings(self) -> None:
        self.forget_settings()
        self.index_wanted.set()

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[Ledger]:
        self._last_ledger = None
        async with self.database.transaction() as transaction:
            if self.database.dialect == "postgresql":
                sql = f"UPDATE record_ledgers SET stamp = ? WHERE project = ? RETURNING {COLUMNS}"
                found = await transaction.execute(sql, new_stamp(), self.project)
            else:
                sql = f"SELECT {COLUMNS} FROM record_ledgers WHERE project = ?"
                found = await transaction.execute(sql, self.project)
            ledger = Ledger(transaction, self.project, found[0], self.clock())
            yield ledger
            await ledger.flush()

    async def load(self, address: Address) -> Stored | None:
        """Return the live record at an address."""
        if time.monotonic() >= self._settings_fresh_until:
            await self.settings()
        if address[0] in self._importing:
            stored = await staging.load_merged(self.database, self.project, address)
        elif self.shared_reads:
            stored = await self.shared_reads.records.submit(address)
        else:
            stored = await rows.load_one(self.database, self.project, address)
        return stored if stored and stored.expires_at > self.clock() else None

    async def keys(self, span: Span, most: int) -> list[str]:
        async def read(merged: bool) -> list[str]:
            now = self.clock()
            if self.shared_reads and span.customer is None and not merged:
                wanted = WantedKeys(span.collection, span.first, span.past, now, most)
                return await self.shared_reads.key_pages.submit(wanted)
            fetch = self.database.fetch
            found = await spans.page(fetch, "key", self.project, span, now, most, merged=merged)
            return [row[0] for row in found]

        return await self.read_whole(span.collection, read)

    async def values(self, span: Span, most: int) -> Sequence[Row]:
        return await self._page("key, value", span, most)

    async def rows(self, span: Span, most: int, descending: bool = False) -> Sequence[Row]:
        return await self._page(spans.WHOLE_ROW, span, most, descending)

    async def count(self, span: Span) -> int:
        database, now = self.database, self.clock()
        if span.customer is None and span.has_every_key:
            return (await counts.by_collection(database, self.project, now)).get(span.collection, 0)
        return (await self.fingerprint(span)).records

    async def fingerprint(self, span: Span) -> spans.Fingerprint:
        read = partial(spans.fingerprint, self.database.fetch, self.project, span, self.clock())
        return await self.read_whole(span.collection, read)

    async def read_whole(self, collection: str, read: Callable[[bool], Awaitable[T]]) -> T:
        """Read many records so that no import is seen in part.

        `read` is told whether it must merge the rows of a published import with the records.
        """
        await self.settings()
        if collection not in self._importing:
            safe_until = self._settings_fresh_until + _SLOW_READ_SECONDS
            found = await read(False)
            if time.monotonic() < safe_until:
                return found
        return await read(True)

    def note_shown(self, records: Iterable[Record]) -> None:
        """Do nothing, since a plain read leaves nothing behind."""

    async def _page(
        self, columns: str, span: Span, most: int, descending: bool = False
    ) -> Sequence[Row]:
        fetch, now = self.database.fetch, self.clock()
        read = partial(spans.page, fetch, columns, self.project, span, now, most, descending)
        return await self.read_whole(span.collection, read)

    async def write(self, write: Write) -> Outcome:
        """Make the write, and answer only after its commit."""
        return cast("Outcome", await self._submit(write))

    async def take(self, take: Take) -> Taken:
        return cast("Taken", await self._submit(take))

    async def commit(self, commit: Commit) -> Committed | Conflict:
        answer = cast("Committed | Conflict", await self._submit(commit))
        if isinstance(answer, Conflict) and answer.conditions.settings is not self._settings:
            self.forget_settings()
        return answer

    async def _submit(self, what: Write | Take | Commit) -> batch.Answer:
        """Join the next group commit, and later ones for as long as a reservation is in the way."""
        self.check_on()
        request = batch.Request(what, transaction_began.get() or time.time())
        pause = _FIRST_PAUSE_SECONDS
        while (answer := await self._writes.submit(request)) is None:
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS)
        return answer

    async def _write_batch(
        self, requests: list[batch.Request]
    ) -> list[batch.Answer | DeskhandError]:
        are_plain = all(isinstance(request.what, Write) for request in requests)
        last, self._last_ledger = self._last_ledger, None
        opened = self._unlocked(last) if last and are_plain else self.locked()
        try:
            async with opened as ledger:
                answers = await batch.judge(requests, ledger)
        except GuardFailed:
            self._contended_until = time.monotonic() + _CONTENDED_SECONDS
            return await self._write_batch(requests)
        self.has_written = True
        # On SQLite the lock costs no round trip.
        on_postgresql = self.database.dialect == "postgresql"
        if on_postgresql and are_plain and time.monotonic() > self._contended_until:
            self._last_ledger = ledger.row_after_commit()
        return answers

    @asynccontextmanager
    async def _unlocked(self, last: Row) -> AsyncIterator[Ledger]:
        """Go on from the last batch's ledger, and save only if nobody has locked it since."""
        guard = "SELECT 1 FROM record_ledgers WHERE project = ? AND stamp = ?"
        async with self.database.guarded(guard, self.project, last[-1]) as transaction:
            ledger = Ledger(transaction, self.project, last, self.clock())
            yield ledger
            await ledger.flush()
