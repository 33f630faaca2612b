"""A sandbox's records: its own writes, which are in `sandbox_records`, over the live ones.

Each write is judged on an overlay, and saved under the sandbox's own ledger if that has not moved
meanwhile. The live store is reached through `LiveSource` alone, which can only read.
"""

import asyncio
import contextlib
import json
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import Any, TypeVar, cast

from deskhand import limits
from deskhand.config.data import DataSettings
from deskhand.db import Bulk, Row
from deskhand.errors import InvalidArguments, SandboxGone, TimedOut
from deskhand.records import counts, pools, replays
from deskhand.records.ledger import Ledger
from deskhand.records.listing import Listing
from deskhand.records.overlay import Overlay
from deskhand.records.replays import Replays
from deskhand.records.results import Record, Taken
from deskhand.records.rows import Address, Stored
from deskhand.records.rules import addresses_read_by
from deskhand.records.store import Store, transaction_began
from deskhand.records.transactions import result_json
from deskhand.records.view import Pool, Span
from deskhand.records.writes import Outcome, Take, Write

T = TypeVar("T")

SAVE = Bulk(
    "INSERT INTO sandbox_records (project, collection, key, version, original, latest)"
    " SELECT * FROM {rows} WHERE true ON CONFLICT (project, collection, key)"
    " DO UPDATE SET version = excluded.version, latest = excluded.latest",
    project="bigint",
    collection="text",
    key="text",
    version="bigint",
    original="text",
    latest="text",
)


def dump(stored: Stored | None) -> str | None:
    return json.dumps(stored, ensure_ascii=False) if stored else None


def parse(text: str | None) -> Stored | None:
    return Stored._make(json.loads(text)) if text else None


class LiveSource:
    """Reads a store, and offers no way to write to it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.load, self.rows, self.count = store.load, store.rows, store.count

    async def free_keys(self, pool: Pool, most: int) -> list[str]:
        store, merged = self._store, await self._store.is_importing()
        found = await pools.search(store.database, store.project, pool, store.clock(), most, merged)
        return found[0]

    def listing(self, span: Span) -> Listing:
        return Listing(self._store, span)

    async def collections(self) -> dict[str, int]:
        store = self._store
        return await counts.by_collection(store.database, store.project, store.clock())


class _Layer(Overlay):
    """The sandbox as it was at one version of its ledger, and what is being written to it."""

    def __init__(self, source: LiveSource, settings: DataSettings, store: Store, row: Row) -> None:
        super().__init__(source, settings, store.clock, *row)
        self.began_at_version: int = row[0]
        self.replaced: list[Stored | None] = []
        """It has the record that each of `unsaved.changes` replaced."""
        self.ended = False

    def judge(self, write: Write) -> Outcome:
        if self.ended:
            raise InvalidArguments("This transaction has ended. Await every call inside it.")
        unsaved = self.unsaved
        if len(unsaved.changes) >= limits.TRANSACTION_WRITES:
            raise InvalidArguments(
                f"A transaction makes up to {limits.TRANSACTION_WRITES:,} writes. "
                "Split the work into several."
            )
        # The live record may have been written since the sandbox began, and versions only grow.
        if old := unsaved.get(addresses_read_by(write, unsaved.settings)[0]):
            unsaved.last_version = max(unsaved.last_version, old.version)
        outcome = super().judge(write)
        if len(unsaved.changes) > len(self.replaced):
            self.replaced.append(old)
        return outcome


@dataclass(frozen=True)
class Once:
    """An operation id, with what it is spent on."""

    id: str
    target: str
    run: str | None


class SandboxView:
    """`store` is the sandbox's own. `after_commit` is awaited after each write that was saved."""

    def __init__(
        self,
        store: Store,
        source: LiveSource,
        after_commit: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.store = store
        self.source = source
        self._after_commit = after_commit
        self._own: dict[Address, Stored | None] = {}
        self._loaded_version = -1
        self._loading = asyncio.Lock()
        self._one_writer = asyncio.Lock()

    async def layer(self) -> _Layer:
        """Return the sandbox as it is now, with what other replicas wrote."""
        store, fetch = self.store, self.store.database.fetch
        async with self._loading:
            sql = "SELECT last_version, records, bytes FROM record_ledgers WHERE project = ?"
            ledger = await fetch(sql, store.project)
            if not ledger:
                raise SandboxGone
            if ledger[0][0] != self._loaded_version:
                sql = "SELECT collection, key, latest FROM sandbox_records"
                sql += " WHERE project = ? AND version > ?"
                found = await fetch(sql, store.project, self._loaded_version)
                self._own.update({(row[0], row[1]): parse(row[2]) for row in found})
                self._loaded_version = ledger[0][0]
            layer, now = (
                _Layer(self.source, await store.settings(), store, ledger[0]),
                store.clock(),
            )
            layer.unsaved.changed = {
                address: stored if stored and stored.expires_at > now else None
                for address, stored in self._own.items()
            }
            return layer

    async def settings(self) -> DataSettings:
        return await self.store.settings()

    async def load(self, address: Address) -> Stored | None:
        return await (await self.layer()).load(address)

    async def keys(self, span: Span, most: int) -> list[str]:
        return await (await self.layer()).keys(span, most)

    async def values(self, span: Span, most: int) -> Sequence[Row]:
        return await self.rows(span, most)

    async def rows(self, span: Span, most: int, descending: bool = False) -> Sequence[Row]:
        return await (await self.layer()).rows(span, most, descending)

    async def count(self, span: Span) -> int:
        return await (await self.layer()).count(span)

    def note_shown(self, records: Iterable[Record]) -> None:
        """Do nothing, since any erasure throws the whole sandbox away."""

    async def write(self, write: Write) -> Outcome:
        async def work(layer: Overlay) -> Any:
            return await layer.write(write)

        once = _once(write, write.operation, write.collection, write.key)
        succeeded, created, key, stored = await self.commit(work, once)
        return Outcome(succeeded, created, key, stored and Stored._make(stored))

    async def take(self, take: Take) -> Taken:
        async def work(layer: Overlay) -> Any:
            return astuple(await layer.take(take))

        once = _once(take.claim, "take", take.collection, take.claim.collection, take.prefix)
        return Taken(*await self.commit(work, once))

    async def commit(self, work: Callable[[Overlay], Awaitable[T]], once: Once | None) -> T:
        """Save all that `work` writes, or nothing. It is called again if another wrote first."""
        self.store.check_on()
        # What a transaction's code writes outside it must not wait for that transaction.
        is_nested = transaction_began.get() is not None
        async with contextlib.nullcontext() if is_nested else self._one_writer:
            result = await self._commit(work, once)
        if self._after_commit and not is_nested:
            await self._after_commit()
        return result

    async def _commit(self, work: Callable[[Overlay], Awaitable[T]], once: Once | None) -> T:
        for _ in range(limits.TRANSACTION_ATTEMPTS):
            layer, result, error = await self.layer(), None, None
            token = transaction_began.set(time.time())
            try:
                result = await work(layer)
            except Exception as raised:
                error = raised
            finally:
                layer.ended = True
                transaction_began.reset(token)
            async with self.store.locked() as ledger:
                known = Replays(ledger)
                await known.load([once.id if once else None])
                if once and (first := known.first_result(once.id, once.target)):
                    return cast("T", json.loads(first))
                if ledger.last_version != layer.began_at_version:
                    continue
                if error:
                    raise error
                if once:
                    is_own = once.target != replays.target("transaction")
                    text = json.dumps(result) if is_own else result_json(result)
                    known.remember_result(once.id, once.target, once.run, text, ())
                    result = json.loads(text)
                await _save(layer, ledger)
                await known.flush()
                return cast("T", result)
        raise TimedOut(
            f"The sandbox was written to during each of {limits.TRANSACTION_ATTEMPTS} attempts, so "
            "nothing was saved. See that a transaction writes only through the records it is given."
        )


def _once(write: Write, *names: str) -> Once | None:
    id = write.operation_id
    return Once(id, replays.target(*names), write.author.run) if id else None


async def _save(layer: _Layer, ledger: Ledger) -> None:
    unsaved, originals = layer.unsaved, dict[Address, Stored | None]()
    first = unsaved.last_version - len(unsaved.changes)
    for number, (change, old) in enumerate(zip(unsaved.changes, layer.replaced, strict=True), 1):
        write, address, new = change
        originals.setdefault(address, old)
        ledger.outbox.add(write, address, first + number, old, new)
    version = ledger.last_version = unsaved.last_version
    ledger.records, ledger.bytes = unsaved.records, unsaved.bytes
    rows = [
        (ledger.project, *address, version, dump(old), dump(unsaved.changed[address]))
        for address, old in originals.items()
    ]
    await ledger.flush((SAVE, rows))
