"""The stored facts: one row for each project, customer and agent."""

import json
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from deskhand import limits
from deskhand.db import Database, Transaction
from deskhand.errors import InvalidArguments, MemoryFull
from deskhand.ids import CONTROL_CHARACTER
from deskhand.records import erasures

_THIS = "project = ? AND customer = ? AND agent = ?"


class Fact(NamedTuple):
    id: int
    """Ids count up for each agent and customer. That of a forgotten fact is not used again."""
    text: str


class Memory:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock

    async def facts(self, agent: str, customer: str | None) -> list[Fact]:
        """Return the facts, oldest first. With no customer there are none."""
        if customer is None:
            return []
        found = await self._database.fetch(
            f"SELECT facts FROM memories WHERE {_THIS}", self._project, customer, agent
        )
        return _decoded(found[0][0]) if found else []

    async def agents_that_remember(self, customer: str) -> list[str]:
        sql = "SELECT agent FROM memories WHERE project = ? AND customer = ? ORDER BY agent"
        return [row[0] for row in await self._database.fetch(sql, self._project, customer)]

    async def save(self, agent: str, customer: str, text: str, began: float | None = None) -> Fact:
        """Save a fact, unless the customer was erased after `began`. A known one stays."""
        text, key = _cleaned(text), (self._project, customer, agent)
        async with self._database.transaction() as transaction:
            await erasures.check(transaction, self._project, began, customer)
            # The update changes nothing. It locks the row, which may or may not be there yet.
            [(last_id, stored)] = await transaction.execute(
                "INSERT INTO memories (project, customer, agent, last_id, updated_at, facts)"
                " VALUES (?, ?, ?, 0, 0, '[]') ON CONFLICT (project, customer, agent)"
                " DO UPDATE SET last_id = memories.last_id RETURNING last_id, facts",
                *key,
            )
            facts = _decoded(stored)
            for known in facts:
                if known.text.casefold() == text.casefold():
                    return known
            if len(facts) >= limits.MEMORY_FACTS:
                raise MemoryFull(
                    f"The memory of this customer is full, at {limits.MEMORY_FACTS} facts. Forget "
                    "one that matters least with memory_forget, then save this one again."
                )
            fact = Fact(last_id + 1, text)
            await self._write(transaction, key, fact.id, [*facts, fact])
        return fact

    async def forget(self, agent: str, customer: str, id: int) -> bool:
        """Remove a fact, and say whether it was there."""
        key = (self._project, customer, agent)
        async with self._database.transaction() as transaction:
            for last_id, stored in await transaction.execute(
                f"SELECT last_id, facts FROM memories WHERE {_THIS}{transaction.for_update}", *key
            ):
                facts = _decoded(stored)
                if any(fact.id == id for fact in facts):
                    kept = [fact for fact in facts if fact.id != id]
                    await self._write(transaction, key, last_id, kept)
                    return True
        return False

    async def erase_customer(self, customer: str) -> int:
        """Remove what every agent remembers of them, and return the number of facts."""
        erased = await self._database.execute(
            "DELETE FROM memories WHERE project = ? AND customer = ? RETURNING facts",
            *(self._project, customer),
        )
        return sum(len(_decoded(row[0])) for row in erased)

    async def _write(
        self, transaction: Transaction, key: tuple[int, str, str], last_id: int, facts: list[Fact]
    ) -> None:
        await transaction.execute(
            f"UPDATE memories SET last_id = ?, updated_at = ?, facts = ? WHERE {_THIS}",
            *(last_id, self._clock(), json.dumps(facts, ensure_ascii=False), *key),
        )


def _decoded(stored: str) -> list[Fact]:
    return [Fact(*pair) for pair in json.loads(stored)]


def _cleaned(text: str) -> str:
    line = " ".join(unicodedata.normalize("NFC", CONTROL_CHARACTER.sub(" ", text)).split())
    if not line:
        raise InvalidArguments("The fact is empty. Write it as one short sentence.")
    if len(line) > limits.FACT_CHARS:
        raise InvalidArguments(
            f"The fact is over {limits.FACT_CHARS} characters. Write it as one short sentence."
        )
    return line
