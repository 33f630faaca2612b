"""Finding the first free keys of a pool without walking the taken ones.

`record_taken_ranges` remembers ranges of a pool in which no key is free, and a search jumps over
them. The commit that frees a claim, or adds a key to the pool, cuts that key out of its range. The
ranges only save work: any of them may be dropped at any time.
"""

import asyncio
import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from deskhand.db import Bulk, Database, Transaction
from deskhand.records import spans, staging
from deskhand.records.names import fold
from deskhand.records.rows import Address
from deskhand.records.view import Pool, just_after

_FEW_KEYS, _MANY_KEYS = 4, 1000
_OF_PAIR = "project = ? AND pool = ? AND claims = ?"
_RANGES = f"SELECT first_key, past_key, folded FROM record_taken_ranges WHERE {_OF_PAIR}"
_DROP = f"DELETE FROM record_taken_ranges WHERE {_OF_PAIR}"
_ADD = Bulk(
    "INSERT INTO record_taken_ranges (project, pool, claims, first_key, past_key, folded)"
    " SELECT * FROM {rows}",
    project="bigint",
    pool="text",
    claims="text",
    first_key="text",
    past_key="text",
    folded="bool",
)
_HELD = Bulk(
    "SELECT key FROM {rows} JOIN records ON project = given.p AND collection = given.c"
    " AND key = given.k AND expires_at + 0 > given.now",
    p="bigint",
    c="text",
    k="text",
    now="float8",
)

Pair = tuple[str, str]
"""It names a pool, and the collection in which its keys are claimed."""


class TakenRange(NamedTuple):
    first: str
    past: str
    folded: bool
    """Some key in it is claimed under another spelling, because of `key_case`."""


async def search(
    reader: Database | Transaction,
    project: int,
    pool: Pool,
    now: float,
    most: int,
    merged: bool = False,
) -> tuple[list[str], TakenRange]:
    """Return the first free keys, and the range before them in which none is free."""
    fetch = reader.fetch if isinstance(reader, Database) else reader.execute
    span, found = pool.span, list[str]()
    at = first = span.first
    first_free, folded, size = None, False, min(most + _FEW_KEYS, _MANY_KEYS)
    while at < span.past and len(found) < most:
        ahead = await fetch(
            f"{_RANGES} AND past_key > ? ORDER BY past_key LIMIT 1",
            *(project, span.collection, pool.into, at),
        )
        if ahead and ahead[0][0] <= at:
            first, at = min(first, ahead[0][0]), ahead[0][1]
            folded = folded or bool(ahead[0][2])
            continue
        unknown = span._replace(first=at, past=min(span.past, ahead[0][0]) if ahead else span.past)
        keys = await spans.page(fetch, "key, customer", project, unknown, now, size, False, merged)
        wanted = [(project, pool.into, fold(key, pool.key_case), now) for key, _ in keys]
        # Rows move from there to `records`, so in this order none is missed.
        staged = await staging.live_at(reader, wanted) if merged else {}
        held = {row[0]: True for row in await reader.fetch_bulk(_HELD, wanted)} | staged
        for key, customer in keys:
            if held.get(claim := fold(key, pool.key_case)):
                folded = folded or claim != key
                continue
            first_free = first_free or key
            if pool.is_open_to_claimant(customer):
                found.append(key)
        at = just_after(keys[-1][0]) if len(keys) == size else unknown.past
        if size == _MANY_KEYS:
            # SQLite reads on the event loop, so a long scan must make way for others.
            await asyncio.sleep(0)
        size = min(4 * size, _MANY_KEYS)
    return found[:most], TakenRange(first, first_free or at, folded)


@lru_cache(maxsize=64)
def _parse_pairs(text: str | None) -> frozenset[Pair]:
    return frozenset((pool, claims) for pool, claims in json.loads(text or "[]"))


class TakenRanges:
    """Keeps the ranges true, under the ledger's lock. The ledger's row lists the pairs that have
    any, so a write to another collection costs nothing here."""

    def __init__(self, transaction: Transaction, project: int, pairs: str | None) -> None:
        self._transaction = transaction
        self._project = project
        self.pairs_json = pairs
        self._added: list[Address] = []
        self._removed: list[Address] = []

    def note_added(self, address: Address) -> None:
        if self.pairs_json:
            self._added.append(address)

    def note_removed(self, address: Address) -> None:
        if self.pairs_json:
            self._removed.append(address)

    async def free_keys(self, pool: Pool, now: float, most: int, merged: bool) -> list[str]:
        """Search, and remember what was passed. Flush, and remove what has expired, first."""
        keys, taken = await search(self._transaction, self._project, pool, now, most, merged)
        pair = (pool.span.collection, pool.into)
        # A search of one customer's records says nothing of the keys between them.
        if pool.span.customer is None and taken.first < taken.past:
            await self._replace(pair, taken.first, taken.past, [taken])
            if pair not in (pairs := _parse_pairs(self.pairs_json)):
                await self._save_pairs(json.dumps(sorted(pairs | {pair})))
        return keys

    async def flush(self) -> None:
        if not (self._added or self._removed):
            return
        added, removed = _by_collection(self._added), _by_collection(self._removed)
        self._added, self._removed = [], []
        for pair in _parse_pairs(self.pairs_json):
            if freed := removed.get(pair[1]):
                # The name of a freed claim does not tell how the pool spells it.
                await self._transaction.execute(f"{_DROP} AND folded", self._project, *pair)
                await self._cut(pair, freed, singly=True)
            if new := added.get(pair[0]):
                await self._cut(pair, new, singly=False)

    async def drop_pool(self, pool: str) -> None:
        if self.pairs_json:
            sql = "DELETE FROM record_taken_ranges WHERE project = ? AND pool = ?"
            await self._transaction.execute(sql, self._project, pool)

    async def clear(self) -> None:
        if self.pairs_json:
            sql = "DELETE FROM record_taken_ranges WHERE project = ?"
            await self._transaction.execute(sql, self._project)
            await self._save_pairs(None)

    async def sweep(self) -> None:
        """Drop the ranges of pools that are empty, since a range's ends are keys."""
        for pair in _parse_pairs(self.pairs_json):
            await self._transaction.execute(
                f"{_DROP} AND NOT EXISTS"
                " (SELECT 1 FROM records WHERE project = ? AND collection = ?)",
                *(self._project, *pair, self._project, pair[0]),
            )

    async def _cut(self, pair: Pair, keys: list[str], *, singly: bool) -> None:
        # Ranges do not overlap, so only the first that ends after the last key can still hold it.
        sql, whose = f"{_RANGES} AND past_key > ?", (self._project, *pair)
        found = [
            *await self._transaction.execute(
                f"{sql} AND past_key <= ? ORDER BY past_key", *whose, keys[0], keys[-1]
            ),
            *await self._transaction.execute(f"{sql} ORDER BY past_key LIMIT 1", *whose, keys[-1]),
        ]
        ranges = [TakenRange(row[0], row[1], bool(row[2])) for row in found]
        left = [piece for each in ranges for piece in _without(each, keys, singly)]
        if left != ranges:
            await self._replace(pair, ranges[0].first, ranges[-1].past, left)

    async def _replace(self, pair: Pair, first: str, past: str, new: list[TakenRange]) -> None:
        whose = (self._project, *pair)
        sql = f"{_DROP} AND past_key > ? AND past_key <= ?"
        await self._transaction.execute(sql, *whose, first, past)
        await self._transaction.execute_bulk(_ADD, [(*whose, *each) for each in new])

    async def _save_pairs(self, pairs: str | None) -> None:
        self.pairs_json = pairs
        sql = "UPDATE record_ledgers SET pools = ? WHERE project = ?"
        await self._transaction.execute(sql, pairs, self._project)


def _by_collection(addresses: list[Address]) -> dict[str, list[str]]:
    keys = defaultdict(list)
    for collection, key in sorted(addresses):
        keys[collection].append(key)
    return keys


def _without(taken: TakenRange, keys: list[str], singly: bool) -> Iterator[TakenRange]:
    """Cut out each of the sorted keys, or else all from the first of them to the last, so that
    an import does not leave a range for every row."""
    inside = keys[bisect_left(keys, taken.first) : bisect_left(keys, taken.past)]
    cuts = [(key, key) for key in inside] if singly or not inside else [(inside[0], inside[-1])]
    first = taken.first
    for low, high in cuts:
        if first < low:
            yield taken._replace(first=first, past=low)
        first = just_after(high)
    if first < taken.past:
        yield taken._replace(first=first)
