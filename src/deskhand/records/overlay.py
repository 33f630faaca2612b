"""Records under writes that are not in the database. The rules judge them as they do any other."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter

from deskhand.config.data import DataSettings
from deskhand.db import Row
from deskhand.records import rules
from deskhand.records.names import fold
from deskhand.records.results import Record, Taken
from deskhand.records.rows import Address, Stored
from deskhand.records.values import decode_value
from deskhand.records.view import Pool, Source, Span, just_after
from deskhand.records.writes import Outcome, Take, Write

_SCAN_ROWS = 250


class Unsaved:
    """A ledger in memory. `below` gives the record at an address that it has not changed."""

    def __init__(
        self,
        below: Callable[[Address], Stored | None],
        settings: DataSettings,
        last_version: int,
        records: int,
        size: int,
    ) -> None:
        self._below = below
        self.settings = settings
        self.now = 0.0
        self.last_version = last_version
        self.records = records
        self.bytes = size
        self.changed: dict[Address, Stored | None] = {}
        self.changes: list[tuple[Write, Address, Stored | None]] = []

    def get(self, address: Address) -> Stored | None:
        return self.changed[address] if address in self.changed else self._below(address)

    def change(self, write: Write, address: Address, new: Stored | None) -> None:
        old = self.get(address)
        self.last_version += 1
        self.records += (new is not None) - (old is not None)
        self.bytes += (new.bytes if new else 0) - (old.bytes if old else 0)
        self.changed[address] = new
        self.changes.append((write, address, new))


class Overlay:
    """A view of a source under its own writes, by its own settings. It changes nothing below.

    `records` and `size` are what counts against the quota at the start.
    """

    def __init__(
        self,
        source: Source,
        settings: DataSettings,
        clock: Callable[[], float],
        last_version: int,
        records: int = 0,
        size: int = 0,
    ) -> None:
        self._source = source
        self._clock = clock
        self._below: dict[Address, Stored | None] = {}
        self.unsaved = Unsaved(self._below.__getitem__, settings, last_version, records, size)
        # Calls that are made at once take effect one by one.
        self._one_call = asyncio.Lock()

    async def settings(self) -> DataSettings:
        return self.unsaved.settings

    async def load(self, address: Address) -> Stored | None:
        if address in self.unsaved.changed:
            return self.unsaved.changed[address]
        return await self._source.load(address)

    async def keys(self, span: Span, most: int) -> list[str]:
        return [row[0] for row in await self.rows(span, most)]

    async def values(self, span: Span, most: int) -> Sequence[Row]:
        return await self.rows(span, most)

    async def rows(self, span: Span, most: int, descending: bool = False) -> Sequence[Row]:
        own = self.changed_in(span)
        # Each change may hide one row.
        below = await self._source.rows(span, most + len(own), descending)
        found = [row for row in below if row[0] not in own]
        found += [(key, *new) for key, new in own.items() if new and span.holds(key, new)]
        return sorted(found, key=itemgetter(0), reverse=descending)[:most]

    async def count(self, span: Span) -> int:
        own, total = self.changed_in(span), await self._source.count(span)
        for key, new in own.items():
            old = await self._source.load((span.collection, key))
            total += span.holds(key, new) - span.holds(key, old)
        return total

    def note_shown(self, records: Iterable[Record]) -> None:
        pass

    async def write(self, write: Write) -> Outcome:
        async with self._one_call:
            return await self._write(write)

    async def take(self, take: Take) -> Taken:
        async with self._one_call:
            pool = rules.pool_of(take, self.unsaved.settings)
            for key in await self._candidates(pool):
                if self.unsaved.changed.get(claim := (pool.into, fold(key, pool.key_case))):
                    continue
                stored = await self.load((take.collection, key))
                if (
                    stored
                    and pool.span.holds(key, stored)
                    and pool.is_open_to_claimant(stored.customer)
                    and not await self.load(claim)
                    and (await self._write(take.claim_of(key))).created
                ):
                    return Taken(True, key, decode_value(stored.value), stored.customer)
            return Taken(False)

    def judge(self, write: Write) -> Outcome:
        return rules.apply(write, self.unsaved)

    async def _write(self, write: Write) -> Outcome:
        for address in rules.addresses_read_by(write, self.unsaved.settings):
            if address not in self.unsaved.changed:
                self._below[address] = await self._source.load(address)
        self.unsaved.now = self._clock()
        return self.judge(write)

    def changed_in(self, span: Span) -> dict[str, Stored | None]:
        return {
            key: new
            for (collection, key), new in self.unsaved.changed.items()
            if collection == span.collection and span.first <= key < span.past
        }

    async def _candidates(self, pool: Pool) -> list[str]:
        """Return keys in order, among which is the first that is free under these changes."""
        own = self.changed_in(pool.span)
        claims = {key: new for (c, key), new in self.unsaved.changed.items() if c == pool.into}
        most = 1 + len(own) + len(claims)
        # One claim may stand for several spellings in the pool, so it may hide several keys.
        while len(free := await self._source.free_keys(pool, most)) == most and all(
            key in own or claims.get(fold(key, pool.key_case)) for key in free
        ):
            most *= 2
        freed = {key for key, new in claims.items() if new is None}
        return sorted({*free, *own, *await self._spellings(pool, freed)})

    async def _spellings(self, pool: Pool, claims: set[str]) -> set[str]:
        """Return the keys of the pool that these claims may stand for."""
        pool_case = self.unsaved.settings.rules(pool.span.collection).key_case
        if not claims or pool.key_case in (None, pool_case):
            return claims
        found, span = set[str](), pool.span
        while keys := [row[0] for row in await self._source.rows(span, _SCAN_ROWS)]:
            found.update(key for key in keys if fold(key, pool.key_case) in claims)
            span = span._replace(first=just_after(keys[-1]))
        return found
