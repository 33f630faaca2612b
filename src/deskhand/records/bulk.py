"""Sets many records of one collection in one transaction: all of them, or none."""

import asyncio
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from deskhand.errors import DeskhandError
from deskhand.records import rules
from deskhand.records.access import Access, Author
from deskhand.records.ledger import Ledger
from deskhand.records.rows import Stored
from deskhand.records.store import Store
from deskhand.records.writes import Write

# A time that has been through text keeps its microseconds, and no more.
_SAME_TIME_SECONDS = 1e-5


class BulkRow(NamedTuple):
    """Its key, value and customer are valid, as in a `Write`, and no other entry has its key."""

    place: str
    """It starts the message of a refusal, such as "Row 7"."""
    key: str
    value: str
    customer: str | None
    expires_at: float | None


@dataclass
class BulkCounts:
    created: int = 0
    replaced: int = 0
    unchanged: int = 0
    """These had the value and the customer already."""
    renewed: int = 0
    """So many of the unchanged got another expiry."""
    expired: int = 0
    """So many entries were left out, since their own expiry had passed."""
    first_expiry: float = math.inf
    last_expiry: float = -math.inf


def refusal_at(place: str, refusal: DeskhandError) -> DeskhandError:
    return type(refusal)(f"{place}: {refusal.message}")


class _DryRun(Exception):
    """Rolls the transaction back."""


@dataclass(frozen=True)
class BulkSet:
    store: Store
    collection: str
    access: Access
    author: Author
    ttl: float | None
    """It overrides an entry's own expiry."""

    async def run(self, batches: Iterable[Sequence[BulkRow]], *, dry_run: bool) -> BulkCounts:
        """Other writers wait until this ends, so the batches must be at hand, and small."""
        counts = BulkCounts()
        try:
            async with self.store.locked() as ledger:
                for entries in batches:
                    ledger = _next_ledger(ledger)
                    await self._set_batch(entries, ledger, counts)
                    # SQLite writes on the event loop, which must go on serving reads.
                    await asyncio.sleep(0)
                if dry_run:
                    raise _DryRun
        except _DryRun:
            return counts
        self.store.has_written = True
        return counts

    async def _set_batch(
        self, entries: Sequence[BulkRow], ledger: Ledger, counts: BulkCounts
    ) -> None:
        most_bytes = 4 * sum(len(entry.key) + len(entry.value) for entry in entries)
        while ledger.could_pass_quota(len(entries), most_bytes) and await ledger.remove_expired():
            await asyncio.sleep(0)
        writes = [self._write(entry, ledger.now) for entry in entries]
        read = [rules.addresses_read_by(write, ledger.settings) for write in writes]
        await ledger.load({address for addresses in read for address in addresses})
        for entry, write, addresses in zip(entries, writes, read, strict=True):
            try:
                _set_one(write, ledger.get(addresses[0]), ledger, counts)
            except DeskhandError as refusal:
                raise refusal_at(entry.place, refusal) from None
        await ledger.flush()

    def _write(self, entry: BulkRow, now: float) -> Write:
        _, key, value, customer, expires_at = entry
        ttl = self.ttl or (None if expires_at is None else expires_at - now)
        return Write("set", self.collection, key, self.access, self.author, value, ttl, customer)


def _next_ledger(last: Ledger) -> Ledger:
    """Return an empty ledger, so that memory stays flat. Nobody watches it, since loading a
    table is not an event of the business and starts no triggers."""
    row = (last.last_version, last.records, last.bytes, last.settings.to_json(), None)
    pools = last.taken_ranges.pairs_json
    return Ledger(last.transaction, last.project, (*row, pools, None), last.now)


def _set_one(write: Write, old: Stored | None, ledger: Ledger, counts: BulkCounts) -> None:
    if write.ttl is not None and write.ttl <= 0:
        counts.expired += 1
        return
    same = old is not None and old.value == write.value and write.customer in (None, old.customer)
    stored = old
    if not (old and same and _may_stay(write, old, ledger)):
        stored = rules.apply(write, ledger).stored
        counts.renewed += same
    assert stored
    counts.created += old is None
    counts.replaced += old is not None and not same
    counts.unchanged += same
    counts.first_expiry = min(counts.first_expiry, stored.expires_at)
    counts.last_expiry = max(counts.last_expiry, stored.expires_at)


def _may_stay(write: Write, old: Stored, ledger: Ledger) -> bool:
    """Like any set, this one sets the expiry: a list that is loaded every night must not lapse."""
    settings = ledger.settings
    if not settings.saving or not write.access.sees(write.collection, old.customer):
        return False
    if write.ttl is None and settings.rules(write.collection).write_once:
        return True
    expires_at = ledger.now + (write.ttl or settings.ttl(write.collection))
    return math.isclose(expires_at, old.expires_at, rel_tol=0, abs_tol=_SAME_TIME_SECONDS)
