"""One project's store, shared by all its callers: batches, settings and the ledger's lock."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from deskhand import limits
from deskhand.config.data import DataSettings
from deskhand.db import Batcher, Database
from deskhand.errors import DeskhandError, StorageUnavailable
from deskhand.records import rows, rules
from deskhand.records.erasures import Erased
from deskhand.records.ledger import Ledger, parse_settings
from deskhand.records.replays import Replays
from deskhand.records.rows import Address, Stored
from deskhand.records.shared_reads import SharedReads
from deskhand.records.writes import Outcome, Write

_SETTINGS_FRESH_SECONDS = 1.0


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
        self._settings = DataSettings()
        self._settings_fresh_until = 0.0
        self._writes = Batcher(self._write_batch)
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
                "SELECT settings FROM record_ledgers WHERE project = ?", self.project
            )
            self._settings = parse_settings(found[0][0])
            self._settings_fresh_until = asked_at + _SETTINGS_FRESH_SECONDS
        return self._settings

    def forget_settings(self) -> None:
        self._settings_fresh_until = 0.0

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[Ledger]:
        async with self.database.transaction() as transaction:
            found = await transaction.execute(
                "SELECT last_version, records, bytes, settings, watch FROM record_ledgers"
                f" WHERE project = ?{transaction.for_update}",
                self.project,
            )
            ledger = Ledger(transaction, self.project, found[0], self.clock())
            yield ledger
            await ledger.flush()

    async def load(self, address: Address) -> Stored | None:
        """Return the live record at an address."""
        if self.shared_reads:
            stored = await self.shared_reads.records.submit(address)
        else:
            stored = await rows.load_one(self.database, self.project, address)
        return stored if stored and stored.expires_at > self.clock() else None

    async def write(self, write: Write) -> Outcome:
        """Make the write, and answer only after its commit."""
        self.check_on()
        return await self._writes.submit(write)

    async def _write_batch(self, writes: list[Write]) -> list[Outcome | DeskhandError]:
        most_bytes = len(writes) * (limits.KEY_BYTES + limits.VALUE_BYTES)
        async with self.locked() as ledger:
            # What has expired must not count against the quota, so it goes first where it could.
            while (
                ledger.could_pass_quota(len(writes), most_bytes) and await ledger.remove_expired()
            ):
                pass
            await ledger.load(
                {at for write in writes for at in rules.addresses_read_by(write, ledger.settings)}
            )
            replays = Replays(ledger)
            await replays.load(writes)
            erased = await _erased_since_any_began(writes, ledger)
            outcomes = [_judge(write, ledger, replays, erased) for write in writes]
            await replays.flush()
        self.has_written = True
        return outcomes


async def _erased_since_any_began(writes: list[Write], ledger: Ledger) -> Erased:
    times = [write.access.began for write in writes if write.access.began is not None]
    if not times:
        return Erased(ledger.project, {})
    return await Erased.since(ledger.transaction, ledger.project, min(times))


def _judge(
    write: Write, ledger: Ledger, replays: Replays, erased: Erased
) -> Outcome | DeskhandError:
    try:
        if write.access.began is not None:
            erased.check(write.access.customer, write.customer, began=write.access.began)
        if outcome := replays.first_outcome(write):
            return outcome
        outcome = rules.apply(write, ledger)
    except DeskhandError as refusal:
        return refusal
    replays.remember(write, outcome)
    return outcome
