"""Sets many records of one collection: all of them, or none.

A few are saved in one transaction. Many are judged and staged in short ones, between which others
write, and then published at once. See `staging`.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from typing import NamedTuple

from deskhand.errors import DeskhandError, StorageUnavailable
from deskhand.records import import_upkeep, rules
from deskhand.records.access import Access, Author
from deskhand.records.erasures import Erased
from deskhand.records.import_upkeep import in_slices
from deskhand.records.ledger import SWEEP_ROWS, Ledger, new_stamp
from deskhand.records.overlay import Unsaved
from deskhand.records.rows import Address, Stored
from deskhand.records.staging import Effect, Import
from deskhand.records.store import IMPORT_NOTICE_SECONDS, Store
from deskhand.records.writes import Write

log = logging.getLogger(__name__)

# So much is saved or moved in a moment. More is staged.
_AT_ONCE_ROWS, _AT_ONCE_CHARACTERS = 3000, 4 * 1024**2
_ALIVE_SECONDS = 120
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


@dataclass(frozen=True)
class BulkSet:
    store: Store
    collection: str
    access: Access
    author: Author
    ttl: float | None
    """It overrides an entry's own expiry."""

    async def run(self, batches: Iterable[Sequence[BulkRow]], *, dry_run: bool) -> BulkCounts:
        """Batches are read while other writers wait, so they must be at hand, and small."""
        rest = iter(batches)
        first, is_all = _first_batches(rest)
        judge = _Judge(self)
        if dry_run:
            await in_slices(self.store, partial(judge.check_next, chain(first, rest)))
            return judge.counts()
        self.store.has_written = True
        if is_all:
            await self._save_at_once(first, judge)
        else:
            await _StagedImport(self, judge, chain(first, rest)).run()
        return judge.counts()

    async def _save_at_once(self, batches: list[Sequence[BulkRow]], judge: "_Judge") -> None:
        async with self.store.locked() as ledger:
            for entries in batches:
                # Loading a table is no event of the business, so this starts no triggers.
                for _, address, effect, _, new in filter(None, await judge.judge(entries, ledger)):
                    if effect != "kept":
                        ledger.put(address, new, "set", self.author, self.access.customer)
                judge.more_records = judge.more_bytes = 0
                await ledger.unload()
                # SQLite writes on the event loop, which must go on serving reads.
                await asyncio.sleep(0)


def _first_batches(batches: Iterator[Sequence[BulkRow]]) -> tuple[list[Sequence[BulkRow]], bool]:
    """Read a little more than can be saved at once, and say whether the batches ended first."""
    first, rows, characters = [], 0, 0
    for entries in batches:
        first.append(entries)
        rows += len(entries)
        characters += sum(len(entry.value) for entry in entries)
        if rows > _AT_ONCE_ROWS or characters > _AT_ONCE_CHARACTERS:
            return first, False
    return first, True


class _Judged(NamedTuple):
    entry: BulkRow
    address: Address
    effect: Effect
    growth: int
    """The record takes so many more bytes than the one before it."""
    stored: Stored


class _Judge:
    """Judges an import's entries by the store's rules, saves nothing, and adds up what they do."""

    def __init__(self, bulk: BulkSet) -> None:
        self._bulk = bulk
        self._now = bulk.store.clock()
        self._effects = Counter[str]()
        self._first_expiry, self._last_expiry = math.inf, -math.inf
        self.more_records = self.more_bytes = 0
        """This is what the entries add to the quota, and the ledger has not counted yet."""

    def counts(self) -> BulkCounts:
        of = self._effects
        return BulkCounts(
            created=of["created"],
            replaced=of["replaced"],
            unchanged=of["renewed"] + of["kept"],
            renewed=of["renewed"],
            expired=of["expired"],
            first_expiry=self._first_expiry,
            last_expiry=self._last_expiry,
        )

    async def check_next(self, batches: Iterator[Sequence[BulkRow]], ledger: Ledger) -> bool:
        if (entries := next(batches, None)) is not None:
            await self.judge(entries, ledger)
            await ledger.unload()
        return entries is not None

    def take_back(self, effect: Effect, growth: int) -> None:
        self._effects[effect] -= 1
        self.more_records -= effect == "created"
        self.more_bytes -= growth

    async def judge(self, entries: Sequence[BulkRow], ledger: Ledger) -> list[_Judged | None]:
        """Answer None for an entry that is left out, since its own expiry has passed."""
        most_records = self.more_records + len(entries)
        most_bytes = self.more_bytes + 4 * sum(len(e.key) + len(e.value) for e in entries)
        while ledger.could_pass_quota(most_records, most_bytes) and await ledger.remove_expired():
            await asyncio.sleep(0)
        writes = [self._write(entry) for entry in entries]
        read = [rules.addresses_read_by(write, ledger.settings) for write in writes]
        await ledger.load({address for addresses in read for address in addresses})
        used = (ledger.records + self.more_records, ledger.bytes + self.more_bytes)
        unsaved = Unsaved(ledger.get, ledger.settings, ledger.last_version, *used)
        unsaved.now = self._now
        judged = [
            self._judge_one(entry, write, addresses[0], ledger.get(addresses[0]), unsaved)
            for entry, write, addresses in zip(entries, writes, read, strict=True)
        ]
        self._effects.update(each.effect if each else "expired" for each in judged)
        expiries = [each.stored.expires_at for each in judged if each]
        self._first_expiry = min([self._first_expiry, *expiries])
        self._last_expiry = max([self._last_expiry, *expiries])
        self.more_records = unsaved.records - ledger.records
        self.more_bytes = unsaved.bytes - ledger.bytes
        return judged

    def _write(self, entry: BulkRow) -> Write:
        bulk, (_, key, value, customer, expires_at) = self._bulk, entry
        ttl = bulk.ttl or (None if expires_at is None else expires_at - self._now)
        return Write("set", bulk.collection, key, bulk.access, bulk.author, value, ttl, customer)

    def _judge_one(
        self, entry: BulkRow, write: Write, address: Address, old: Stored | None, unsaved: Unsaved
    ) -> _Judged | None:
        if write.ttl is not None and write.ttl <= 0:
            return None
        same = old and old.value == write.value and write.customer in (None, old.customer)
        if old and same and _may_stay(write, old, unsaved):
            return _Judged(entry, address, "kept", 0, old)
        try:
            new = rules.apply(write, unsaved).stored
        except DeskhandError as refusal:
            raise refusal_at(entry.place, refusal) from None
        assert new
        if old is None:
            return _Judged(entry, address, "created", new.bytes, new)
        if old.updated_at > new.updated_at:
            new = new._replace(updated_at=old.updated_at)
        return _Judged(
            entry, address, "renewed" if same else "replaced", new.bytes - old.bytes, new
        )


def _may_stay(write: Write, old: Stored, state: rules.State) -> bool:
    """Like any set, this one sets the expiry: a list that is loaded every night must not lapse."""
    settings = state.settings
    if not settings.saving or not write.access.sees(write.collection, old.customer):
        return False
    if write.ttl is None and settings.rules(write.collection).write_once:
        return True
    expires_at = state.now + (write.ttl or settings.ttl(write.collection))
    return math.isclose(expires_at, old.expires_at, rel_tol=0, abs_tol=_SAME_TIME_SECONDS)


def _abandoned() -> StorageUnavailable:
    return StorageUnavailable(
        "Nothing was imported: a customer in these rows was erased meanwhile, or the "
        "import stood still for minutes. Check the file, and import it again."
    )


class _StagedImport:
    """It takes effect at the moment of its publication, after every write that came meanwhile."""

    def __init__(self, bulk: BulkSet, judge: _Judge, batches: Iterator[Sequence[BulkRow]]) -> None:
        self._bulk = bulk
        self._judge = judge
        self._batches = batches
        self._id = new_stamp()
        self._began = time.time()
        self._rows = 0
        self._rows_at_once = SWEEP_ROWS

    async def run(self) -> None:
        store = self._bulk.store
        await in_slices(store, import_upkeep.tidy_some)
        try:
            async with store.locked() as ledger:
                self._rules = self._rules_in(ledger)
                await self._note_alive(ledger)
            known_at = time.monotonic() + IMPORT_NOTICE_SECONDS
            await in_slices(store, self._stage_next)
            await asyncio.sleep(known_at - time.monotonic())
            await in_slices(store, self._catch_up_or_publish)
        except BaseException:
            # The sweeper drops whatever this leaves.
            with suppress(DeskhandError):
                async with store.locked() as ledger:
                    await ledger.imports.abandon(self._id)
                await in_slices(store, import_upkeep.drop_some)
            raise
        try:
            await in_slices(store, partial(import_upkeep.move_some, most=self._rows_at_once))
        except DeskhandError as error:
            log.warning("The import is saved, and the sweeper will tidy up: %s", error.message)
        store.forget_settings()

    def _rules_in(self, ledger: Ledger) -> object:
        return ledger.settings.saving, ledger.settings.rules(self._bulk.collection)

    async def _note_alive(self, ledger: Ledger) -> None:
        bulk, until = self._bulk, time.time() + _ALIVE_SECONDS
        state = Import(bulk.collection, until, bulk.author.to_json(), bulk.access.customer)
        await ledger.imports.save(self._id, state)

    async def _check_may_go_on(self, ledger: Ledger) -> None:
        state = ledger.imports.by_id.get(self._id)
        if not (state and state.alive_until):
            raise _abandoned()
        if self._rules_in(ledger) != self._rules:
            raise StorageUnavailable(
                f"Nothing was imported: the rules of {state.collection!r} changed meanwhile. "
                "Import the file again."
            )
        if state.alive_until < time.time() + _ALIVE_SECONDS - 1:
            await self._note_alive(ledger)

    async def _stage_next(self, ledger: Ledger) -> bool:
        await self._check_may_go_on(ledger)
        if (entries := next(self._batches, None)) is None:
            return False
        longest = max((len(entry.value) for entry in entries), default=1)
        self._rows_at_once = min(self._rows_at_once, _AT_ONCE_CHARACTERS // longest)
        await self._stage(entries, count(self._rows + 1), ledger)
        self._rows += len(entries)
        return True

    async def _stage(
        self, entries: Sequence[BulkRow], numbers: Iterable[int], ledger: Ledger
    ) -> None:
        judged = await self._judge.judge(entries, ledger)
        # An erasure finds the rows that are staged already, and its mark stops the later ones.
        if customers := {each.stored.customer for each in judged if each} - {None}:
            erased = await Erased.since(ledger.transaction, ledger.project, self._began)
            if erased.among(customers):
                raise _abandoned()
        # What the load removed must not make these very rows stale.
        await ledger.unload()
        staged = []
        for number, each in zip(numbers, judged, strict=False):
            if each:
                entry, address, effect, growth, stored = each
                given = (entry.place, entry.customer, entry.expires_at)
                staged.append(
                    (self._id, number, ledger.project, *address, *given, effect, growth, *stored)
                )
        await ledger.imports.add_rows(staged)

    async def _catch_up_or_publish(self, ledger: Ledger) -> bool:
        """Judge again the rows whose records have changed. Publish once there are none."""
        await self._check_may_go_on(ledger)
        if await import_upkeep.move_some(ledger) or await ledger.remove_expired() == SWEEP_ROWS:
            return True
        stale = await ledger.imports.take_stale(self._id, self._rows_at_once)
        for row in stale:
            self._judge.take_back(row[1], row[2])
        await self._stage([BulkRow(*row[3:]) for row in stale], [row[0] for row in stale], ledger)
        if len(stale) == self._rows_at_once:
            return True
        records, size = self._judge.more_records, self._judge.more_bytes
        rules.check_growth(records, size, ledger)
        await ledger.publish(self._id, self._rows, records, size)
        return False
