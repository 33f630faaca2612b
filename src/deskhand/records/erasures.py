"""Marks of erased customers, which stop work that began earlier from writing their data again.

Whoever writes for a customer asks here, in the transaction of the write. Times are the wall
clock's, as are the times at which turns and runs begin. A finished mark holds only a hash.
"""

import math
import time
from collections.abc import Iterable
from hashlib import sha256

from deskhand.db import Database, Transaction
from deskhand.errors import CustomerErased


def _hash(project: int, customer: str) -> str:
    return sha256(f"{project} {customer}".encode()).hexdigest()


class Erased:
    """The erasures that ended after some time, or have not ended yet."""

    def __init__(self, project: int, ended_at: dict[str, float]) -> None:
        self._project = project
        self._ended_at = ended_at

    @classmethod
    async def since(cls, transaction: Transaction, project: int, began: float) -> "Erased":
        """Load them. No further erasure can begin until the transaction has ended."""
        found = await transaction.execute(
            "SELECT hash, ended_at FROM erasures WHERE project = ? AND ended_at >= ?"
            + transaction.for_share,
            *(project, began),
        )
        return cls(project, {row[0]: row[1] for row in found})

    def among(self, customers: Iterable[str | None], began: float = 0) -> set[str]:
        """Return those of these customers who were erased after `began`."""
        if not self._ended_at:
            return set()
        return {
            customer
            for customer in customers
            if customer and self._ended_at.get(_hash(self._project, customer), -1) >= began
        }

    def check(self, *customers: str | None, began: float = 0) -> None:
        if self.among(customers, began):
            raise CustomerErased.meanwhile()


async def check(
    transaction: Transaction, project: int, began: float | None, *customers: str | None
) -> None:
    """Refuse a write for customers who were erased after the work that makes it began."""
    if began is not None and any(customers):
        (await Erased.since(transaction, project, began)).check(*customers)


class Erasures:
    def __init__(self, database: Database, project: int) -> None:
        self._database = database
        self._project = project

    async def begin(self, customer: str) -> None:
        """Refuse all work for the customer. Writes that were under way have ended on return."""
        async with self._database.transaction() as transaction:
            await transaction.lock_table("erasures")
            await transaction.execute(
                "INSERT INTO erasures (project, hash, customer, began_at, ended_at)"
                " VALUES (?, ?, ?, ?, ?) ON CONFLICT (project, hash) DO UPDATE SET"
                " customer = excluded.customer, began_at = excluded.began_at,"
                " ended_at = excluded.ended_at",
                *(self._project, _hash(self._project, customer), customer, time.time(), math.inf),
            )
        # A batch that was judged without the ledger's lock may have missed the mark.
        sql = "UPDATE record_ledgers SET stamp = NULL WHERE project = ?"
        await self._database.execute(sql, self._project)

    async def end(self, customer: str) -> None:
        """Let work that begins from now on have this customer again."""
        await self._database.execute(
            "UPDATE erasures SET customer = NULL, ended_at = ? WHERE project = ? AND hash = ?",
            *(time.time(), self._project, _hash(self._project, customer)),
        )

    async def unfinished(self, begun_before: float) -> list[str]:
        found = await self._database.fetch(
            "SELECT customer FROM erasures WHERE project = ? AND ended_at = ? AND began_at < ?",
            *(self._project, math.inf, begun_before),
        )
        return [row[0] for row in found]

    async def has_ended_before(self, time: float) -> bool:
        sql = "SELECT 1 FROM erasures WHERE project = ? AND ended_at < ? LIMIT 1"
        return bool(await self._database.fetch(sql, self._project, time))

    async def purge(self, ended_before: float) -> None:
        sql = "DELETE FROM erasures WHERE project = ? AND ended_at < ?"
        await self._database.execute(sql, self._project, ended_before)
