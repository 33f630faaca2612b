"""One attempt of a transaction: an overlay that notes what it reads and how each write fares."""

from collections.abc import Iterable, Sequence

from deskhand import limits
from deskhand.config.data import DataSettings
from deskhand.db import Row
from deskhand.errors import DeskhandError, InvalidArguments
from deskhand.records import pools, rules
from deskhand.records.commits import Conditions, Judged, PendingVersions, ReadSet
from deskhand.records.overlay import Overlay
from deskhand.records.results import Record, Taken
from deskhand.records.rows import Address, Stored
from deskhand.records.spans import Fingerprint
from deskhand.records.store import Store
from deskhand.records.view import Pool, Span, just_after
from deskhand.records.writes import Outcome, Take, Write


class _NotedReads:
    """The live records, as a source that notes each answer for the commit to check."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.noted = ReadSet()
        self.ended = False

    def check_open(self) -> None:
        if self.ended:
            raise InvalidArguments(
                "This transaction has ended. Use its records only inside the function that was "
                "given to 'transact', and await every call there."
            )

    async def load(self, address: Address) -> Stored | None:
        if address in self.noted.records:
            return self.noted.records[address]
        stored = await self._store.load(address)
        self.check_open()
        return self.noted.records.setdefault(address, stored)

    async def rows(self, span: Span, most: int, descending: bool = False) -> Sequence[Row]:
        found = await self._store.rows(span, most, descending)
        self.check_open()
        if len(found) == most:
            last = found[-1][0]
            span = span._replace(first=last) if descending else span._replace(past=just_after(last))
        newest = max((row[1] for row in found), default=0)
        self.noted.spans.append((span, Fingerprint(len(found), newest)))
        return found

    async def count(self, span: Span) -> int:
        found = await self._store.fingerprint(span)
        self.check_open()
        self.noted.spans.append((span, found))
        return found.records

    async def free_keys(self, pool: Pool, most: int) -> list[str]:
        for known, asked, keys in reversed(self.noted.pools):
            if known == pool and asked >= most:
                return keys[:most]
        # Reading ahead lets many takes in one transaction share a few searches.
        store, asked = self._store, 2 * most - 1
        merged = await store.is_importing()
        keys, _ = await pools.search(
            store.database, store.project, pool, store.clock(), asked, merged
        )
        self.check_open()
        self.noted.pools.append((pool, asked, keys))
        return keys[:most]


class Attempt(Overlay):
    def __init__(self, store: Store, conditions: Conditions) -> None:
        self.reads = _NotedReads(store)
        self.versions = PendingVersions()
        self.writes: list[Judged] = []
        self._erased = conditions.erased
        self._shown_customers: set[str | None] = set()
        settings, records, size, _ = conditions
        super().__init__(self.reads, settings, store.clock, self.versions.base, records, size)

    async def settings(self) -> DataSettings:
        # Every read asks for the settings first.
        self.reads.check_open()
        return await super().settings()

    async def keys(self, span: Span, most: int) -> list[str]:
        found = await self.rows(span, most)
        self.note_shown(Stored._make(row[1:]) for row in found)
        return [row[0] for row in found]

    def note_shown(self, records: Iterable[Record | Stored]) -> None:
        for record in records:
            self._shown_customers.update((record.customer, record.written_for))

    def customers(self) -> set[str]:
        """Return the customers whose data the transaction's code was given, or gave."""
        self.note_shown(filter(None, self.reads.noted.records.values()))
        for write, _, _ in self.writes:
            self._shown_customers.update((write.customer, write.access.customer))
        return set(filter(None, self._shown_customers))

    async def take(self, take: Take) -> Taken:
        self._check_usable(take.claim)
        return await super().take(take)

    def judge(self, write: Write) -> Outcome:
        self._check_usable(write)
        try:
            rules.check_not_erased(write, self._erased)
            outcome = super().judge(write)
        except DeskhandError as refusal:
            self.writes.append(Judged(write, self.unsaved.now, refusal.code))
            raise
        self.writes.append(Judged(write, self.unsaved.now, None))
        return outcome

    def _check_usable(self, write: Write) -> None:
        self.reads.check_open()
        if write.operation_id:
            raise InvalidArguments(
                "A write inside a transaction takes no operation id. Give one to 'transact'."
            )
        if len(self.writes) >= limits.TRANSACTION_WRITES:
            raise InvalidArguments(
                f"A transaction makes up to {limits.TRANSACTION_WRITES:,} writes. "
                "Split the work into several."
            )
        if self.versions.mark in write.value or self.versions.mark in write.key:
            raise InvalidArguments(
                "This would save the version of a record that the same transaction wrote, which "
                "is not known until it commits. Leave the version out, or save it afterwards."
            )
