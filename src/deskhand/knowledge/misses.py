"""The searches that found nothing, from which the owner learns what the documents lack."""

import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from deskhand import limits
from deskhand.db import Database, Transaction
from deskhand.ids import CONTROL_CHARACTER, stable_id
from deskhand.records import Author, erasures
from deskhand.text.terms import phrase_key

_QUERY_CHARS = 300


@dataclass(frozen=True)
class Asker:
    author: Author
    customer: str | None
    began: float
    """Nothing is recorded for a customer who was erased after this time."""
    call_id: str | None = None
    """A search that is repeated with the same id is recorded once."""


@dataclass(frozen=True)
class UnansweredQuestion:
    """Queries that differ only in case and punctuation are one question."""

    id: str
    query: str
    times: int
    asked_at: float
    """This and the rest are of the last time that it was asked."""
    knowledge: list[str]
    agent: str | None
    conversation: str | None


async def forget_conversation(transaction: Transaction, project: int, id: str) -> None:
    sql = "DELETE FROM knowledge_misses WHERE project = ? AND conversation = ?"
    await transaction.execute(sql, project, id)


async def forget_run(transaction: Transaction, project: int, id: str) -> None:
    """Once a run is gone or emptied, no erasure could tell whose its questions were."""
    sql = "DELETE FROM knowledge_misses WHERE project = ? AND run = ?"
    await transaction.execute(sql, project, id)


class Misses:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock

    async def record(self, names: Sequence[str], query: str, asker: Asker) -> None:
        query = " ".join(CONTROL_CHARACTER.sub(" ", query).split())[:_QUERY_CHARS]
        author, id = asker.author, stable_id(asker.call_id or uuid.uuid4().hex, query)
        async with self._database.transaction() as transaction:
            await erasures.check(transaction, self._project, asker.began, asker.customer)
            await transaction.execute(
                "INSERT INTO knowledge_misses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT DO NOTHING",
                *(self._project, id, self._clock(), " ".join(names), author.agent, asker.customer),
                *(author.conversation, author.run, phrase_key(query), query),
            )

    async def questions(self, name: str | None, most: int) -> list[UnansweredQuestion]:
        """Return the most asked first, and of those the latest."""
        found = await self._database.scan(
            "SELECT phrase, query, asked_at, knowledge, agent, conversation FROM knowledge_misses"
            " WHERE project = ? AND asked_at >= ? ORDER BY asked_at DESC LIMIT ?",
            *(self._project, self._oldest(), limits.KNOWLEDGE_MISSES),
        )
        found = [row for row in found if name is None or name in row[3].split()]
        times, latest = Counter(row[0] for row in found), {row[0]: row for row in reversed(found)}
        listed = [
            UnansweredQuestion(id, row[1], times[id], row[2], row[3].split(), *row[4:])
            for id, row in latest.items()
        ]
        return sorted(listed, key=lambda question: (-question.times, -question.asked_at))[:most]

    async def dismiss(self, id: str) -> None:
        await self._delete("phrase = ?", id)

    async def erase_customer(self, customer: str) -> None:
        """Those of their conversations and runs go with these, under whatever id they were."""
        await self._delete("customer = ?", customer)

    async def purge(self) -> None:
        """Remove those that are too old, and the oldest of too many."""
        beyond = await self._database.fetch(
            "SELECT asked_at FROM knowledge_misses WHERE project = ?"
            " ORDER BY asked_at DESC LIMIT 1 OFFSET ?",
            *(self._project, limits.KNOWLEDGE_MISSES),
        )
        before = max([self._oldest(), *(row[0] for row in beyond)])
        sql = "SELECT 1 FROM knowledge_misses WHERE project = ? AND asked_at <= ? LIMIT 1"
        if await self._database.fetch(sql, self._project, before):
            await self._delete("asked_at <= ?", before)

    def _oldest(self) -> float:
        return self._clock() - limits.KNOWLEDGE_MISS_SECONDS

    async def _delete(self, condition: str, parameter: object) -> None:
        sql = f"DELETE FROM knowledge_misses WHERE project = ? AND {condition}"
        await self._database.execute(sql, self._project, parameter)
