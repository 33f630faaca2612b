"""How a transaction that keeps losing gets its turn, on any replica.

It leaves a reservation of what it read in the ledger's row. Writers that came later than it did
wait before they change any of that, until it has committed or the reservation has lapsed. Only
earlier writers can still make it lose, so nobody starves. Correctness never rests on this: every
commit is validated all the same. Times are the wall clock's.
"""

import json
import time
from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

from deskhand.db import Transaction
from deskhand.records.rows import Address

_MOST_KEYS = 200


def _hash(address: Address) -> int:
    """A key may be a phone number, so it is not kept. A collision only makes someone wait."""
    return crc32(" ".join(address).encode()) >> 12


class Reservation(NamedTuple):
    id: int
    began: float
    until: float
    collections: list[str]
    keys: list[int]


class Reservations:
    def __init__(self, text: str | None) -> None:
        self._saved = [Reservation(*each) for each in json.loads(text)] if text else []
        self.held = [each for each in self._saved if each.until > time.time()]

    def blocked_until(self, began: float, written: Iterable[Address]) -> float | None:
        """Say how long, at most, a writer who came at `began` must wait."""
        earlier = [each for each in self.held if each.began < began]
        if not earlier:
            return None
        collections, keys = set[str](), set[int]()
        for address in written:
            collections.add(address[0])
            keys.add(_hash(address))
        return max(
            (
                each.until
                for each in earlier
                if collections.intersection(each.collections) or keys.intersection(each.keys)
            ),
            default=None,
        )

    def has(self, id: int, until: float) -> bool:
        return any(each.id == id and each.until >= until for each in self.held)

    def reserve(
        self, id: int, began: float, until: float, collections: set[str], keys: list[Address]
    ) -> None:
        if len(keys) > _MOST_KEYS:
            collections, keys = collections | {collection for collection, _ in keys}, []
        self.release(id)
        self.held.append(Reservation(id, began, until, sorted(collections), list(map(_hash, keys))))

    def release(self, id: int) -> None:
        self.held = [each for each in self.held if each.id != id]

    async def flush(self, transaction: Transaction, project: int) -> None:
        if self.held != self._saved:
            await transaction.execute(
                "UPDATE record_ledgers SET reservations = ? WHERE project = ?",
                json.dumps(self.held) if self.held else None,
                project,
            )
