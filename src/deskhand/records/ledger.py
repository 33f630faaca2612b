"""A project's records as one transaction sees and changes them.

Every change begins by locking the project's ledger row, so writers take turns. That makes claims
atomic, the quota exact and versions ordered on both databases, and lets the rules be plain Python.
The lock is taken once a batch, not once a write.
"""

import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache

from deskhand.config.data import DataSettings
from deskhand.db import Bulk, BulkWrite, Row, Transaction
from deskhand.records import counts, history, indexes, rows
from deskhand.records.access import Author
from deskhand.records.events import Outbox
from deskhand.records.pools import TakenRanges
from deskhand.records.reservations import Reservations
from deskhand.records.rows import Address, Stored
from deskhand.records.staging import Imports, Moved
from deskhand.records.view import Pool
from deskhand.records.writes import Write

SWEEP_ROWS = 500
COLUMNS = (
    "last_version, records, bytes, settings, watch, pools, reservations,"
    " imports, published_import, published_after, stamp"
)

_SAVE_COUNTERS = Bulk(
    "UPDATE record_ledgers SET last_version = given.v, records = given.r, bytes = given.b,"
    " stamp = given.s FROM {rows} WHERE project = given.p",
    p="bigint",
    v="bigint",
    r="bigint",
    b="bigint",
    s="bigint",
)
# This one is seeded by the system, whatever a program does with `random.seed`.
_random = random.SystemRandom()


def new_stamp() -> int:
    """On PostgreSQL the ledger's row gets a new stamp from everyone who holds its lock."""
    return _random.getrandbits(62)


@lru_cache(maxsize=64)
def parse_settings(text: str) -> DataSettings:
    return DataSettings.model_validate_json(text)


class Ledger:
    def __init__(self, transaction: Transaction, project: int, row: Row, now: float) -> None:
        self.transaction = transaction
        self.project = project
        self.now = now
        self.last_version: int = row[0]
        self.records: int = row[1]
        self.bytes: int = row[2]
        """Like `records`, this counts what has expired until it is removed."""
        self.settings = parse_settings(row[3])
        self.outbox = Outbox(project, row[4])
        self.taken_ranges = TakenRanges(transaction, project, row[5])
        self.reservations = Reservations(row[6])
        self.imports = Imports(transaction, project, row[7:10])
        self.stamp: int | None = row[10]
        self._row = row
        self._may_hold_expired = True
        self._live: dict[Address, Stored] = {}
        self._changed: dict[Address, Stored | None] = {}
        self._growth: defaultdict[str, int] = defaultdict(int)
        self._history = history.Writer(project, self.settings.history)

    def row_after_commit(self) -> Row | None:
        """Return the row as a batch of plain writes leaves it, or None if it is not that simple."""
        if self._row[6] or self.imports.by_id:
            return None
        return (self.last_version, self.records, self.bytes, *self._row[3:10], self.stamp)

    async def load(self, addresses: Collection[Address]) -> None:
        wanted = [(self.project, *address) for address in addresses]
        await self._keep_loaded(await self.transaction.fetch_bulk(rows.LOAD, wanted), addresses)

    async def load_where(self, condition: str, *parameters: object) -> int:
        """Load some of the records that meet a condition, and say how many."""
        found = await self.transaction.execute(
            f"SELECT collection, key, {rows.COLUMNS} FROM records"
            f" WHERE project = ? AND {condition} LIMIT {SWEEP_ROWS}",
            self.project,
            *parameters,
        )
        await self._keep_loaded(found, [(row[0], row[1]) for row in found])
        return len(found)

    def could_pass_quota(self, more_records: int, more_bytes: int) -> bool:
        quota = self.settings.quota
        return self.records + more_records > quota.records or self.bytes + more_bytes > quota.size

    async def remove_expired(self) -> int:
        """Remove a small batch of the expired records, and say how many."""
        removed = await self.load_where("expires_at <= ? ORDER BY expires_at", self.now)
        await self.flush()
        return removed

    async def free_keys(self, pool: Pool, most: int) -> list[str]:
        await self.flush()
        # A claim that has expired is cut out of its range only when it is removed.
        while self._may_hold_expired:
            self._may_hold_expired = await self.remove_expired() == SWEEP_ROWS
        return await self.taken_ranges.free_keys(
            pool, self.now, most, self.imports.published is not None
        )

    async def _keep_loaded(self, found: Sequence[Row], addresses: Collection[Address]) -> None:
        live = self._live
        live.update({(row[0], row[1]): Stored._make(row[2:]) for row in found})
        if self.imports.published is not None:
            self._move(await self.imports.take_published_at(addresses))
        for address in addresses:
            if (stored := live.get(address)) and stored.expires_at <= self.now:
                self._remove(address)

    async def publish(self, id: int, versions: int, records: int, size: int) -> None:
        """Make a staged import visible. It uses so many versions, and adds so much to the quota."""
        collection = self.imports.by_id[id].collection
        await self.imports.publish(id, self.last_version)
        await self.taken_ranges.drop_pool(collection)
        self.last_version += versions
        self.records += records
        self.bytes += size
        await self.transaction.execute_together(
            self._counters(), counts.added(self.project, {collection: records})
        )

    async def move_published(self, most: int) -> int:
        """Move some of the published import's rows into `records`, and say how many."""
        moved = await self.imports.take_published(most)
        self._move(moved)
        await self.unload()
        return len(moved)

    def _move(self, moved: Sequence[Moved]) -> None:
        """They were counted when their import was published."""
        assert self.imports.published is not None
        source = self.imports.by_id[self.imports.published]
        author = Author(**source.author)
        for address, effect, new in moved:
            if effect != "kept":
                self._place(address, new, effect != "created", "set", author, source.acting_for)

    async def unload(self) -> None:
        """Flush, and forget what was loaded, so that memory stays flat through a long job."""
        await self.flush()
        self._live.clear()

    def loaded(self) -> list[tuple[Address, Stored]]:
        return list(self._live.items())

    def get(self, address: Address) -> Stored | None:
        """Return the live record at an address that was loaded."""
        return self._live.get(address)

    def change(self, write: Write, address: Address, new: Stored | None) -> None:
        """Save what a write made of a record, or delete it, and tell those who watch."""
        old = self._live.get(address)
        if new:
            self.put(address, new, write.operation, write.author, write.access.customer)
        else:
            self.delete(address, "delete", write.author)
        self.outbox.add(write, address, self.last_version, old, new)

    def put(
        self, address: Address, new: Stored, operation: str, author: Author, acting_for: str | None
    ) -> None:
        old = self._live.get(address)
        if old is None:
            self.taken_ranges.note_added(address)
        self.last_version = new.version
        self.records += old is None
        self._growth[address[0]] += old is None
        self.bytes += new.bytes - (old.bytes if old else 0)
        self._place(address, new, old is not None, operation, author, acting_for)

    def _place(
        self,
        address: Address,
        new: Stored,
        replaces: bool,
        operation: str,
        author: Author,
        acting_for: str | None,
    ) -> None:
        if replaces and address not in self._changed:
            self._history.supersede(address)
        self._live[address] = self._changed[address] = new
        self._history.add(address, new, operation, author, acting_for, new.value)

    def delete(self, address: Address, operation: str, author: Author) -> None:
        self.last_version += 1
        last = self._remove(address)._replace(version=self.last_version, updated_at=self.now)
        self._history.add(address, last, operation, author, None, None)

    def _remove(self, address: Address) -> Stored:
        old = self._live.pop(address)
        self.records -= 1
        self._growth[address[0]] -= 1
        self.bytes -= old.bytes
        if address not in self._changed:
            self._history.supersede(address)
        self._changed[address] = None
        self._history.end_life(address, old)
        self.taken_ranges.note_removed(address)
        return old

    def _counters(self) -> BulkWrite:
        counters = (self.last_version, self.records, self.bytes)
        return _SAVE_COUNTERS, [(self.project, *counters, self.stamp)]

    async def flush(self, *others: BulkWrite) -> None:
        """Save the changes, and these other writes with them."""
        if not (self._changed or any(written for _, written in others)):
            return
        self.stamp = self.stamp and new_stamp()
        changed, self._changed = sorted(self._changed.items()), {}
        latest = self._history.take_latest
        saved = [(self.project, *at, *new, *latest(at)) for at, new in changed if new]
        removed = [(self.project, *address) for address, new in changed if not new]
        await self.transaction.execute_together(
            self._history.take_superseded(),
            (rows.SAVE, saved),
            (rows.REMOVE, removed),
            self._counters(),
            counts.added(self.project, self._growth),
            self._history.take_added(),
            self.outbox.take_added(),
            self.imports.marked_stale((address for address, _ in changed), self.settings),
            *others,
        )
        self._growth.clear()
        await indexes.follow(self.transaction, self.project, self.settings, changed)
        await self._history.tidy(self.transaction)
        await self.taken_ranges.flush()
