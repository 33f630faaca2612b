"""Stored conversations. Each belongs to one agent and one customer, and takes a turn at a time."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from weakref import WeakValueDictionary

from deskhand.agents.replies import Reply
from deskhand.db import Database, Row
from deskhand.errors import DeskhandError, InvalidArguments

# A turn holds its conversation by a lease, so that one whose process died frees it soon.
_LEASE_SECONDS = 15
_RETRY_SECONDS = 0.05
_THIS = "project = ? AND id = ?"


@dataclass(frozen=True)
class Asked:
    """How a turn was asked for."""

    conversation: str
    idempotency_key: str | None = None
    publication: int | None = None
    history: Sequence[tuple[str, str]] | None = None
    """Roles and texts, in place of the stored turns."""


@dataclass
class Conversation:
    id: str
    lease: str
    turns: int
    seen_urls: str
    saved: bool = False


class Conversations:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def in_order(self, id: str) -> asyncio.Lock:
        """Within a process, this lock's queue keeps turns in the order of their arrival."""
        return self._locks.setdefault(id, asyncio.Lock())

    @asynccontextmanager
    async def hold(self, id: str, agent: str, customer: str | None) -> AsyncIterator[Conversation]:
        """Wait for a turn that another process has, starting the conversation if it is new."""
        while not (held := await self._try_lease(id, agent, customer)):
            await asyncio.sleep(_RETRY_SECONDS)
        renewal = asyncio.create_task(self._keep_lease(held))
        try:
            yield held
        finally:
            renewal.cancel()
            if not held.saved:
                await self._lease_until(held, 0)

    async def _try_lease(self, id: str, agent: str, customer: str | None) -> Conversation | None:
        lease, now = uuid.uuid4().hex, self._clock()
        async with self._database.transaction() as transaction:
            await transaction.execute(
                "INSERT INTO conversations (project, id, agent, customer, created_at, updated_at,"
                " turns, leased_until, seen_urls) VALUES (?, ?, ?, ?, ?, ?, 0, 0, '')"
                " ON CONFLICT DO NOTHING",
                *(self._project, id, agent, customer, now, now),
            )
            [(its_agent, its_customer, leased_until, turns, seen_urls)] = await transaction.execute(
                "SELECT agent, customer, leased_until, turns, seen_urls FROM conversations"
                f" WHERE {_THIS}{transaction.for_update}",
                *(self._project, id),
            )
            if (its_agent, its_customer) != (agent, customer):
                raise InvalidArguments(
                    f"The conversation {id!r} belongs to another agent or customer. Name the "
                    "same ones as before, or start a new conversation."
                )
            if leased_until > time.time():
                return None
            await transaction.execute(
                f"UPDATE conversations SET lease = ?, leased_until = ? WHERE {_THIS}",
                *(lease, time.time() + _LEASE_SECONDS, self._project, id),
            )
        return Conversation(id, lease, turns, seen_urls)

    async def _keep_lease(self, held: Conversation) -> None:
        while True:
            await asyncio.sleep(_LEASE_SECONDS / 3)
            await self._lease_until(held, time.time() + _LEASE_SECONDS)

    async def _lease_until(self, held: Conversation, until: float) -> None:
        # If the database is away, the lease runs out by itself.
        with contextlib.suppress(DeskhandError):
            await self._database.execute(
                f"UPDATE conversations SET leased_until = ? WHERE {_THIS} AND lease = ?",
                *(until, self._project, held.id, held.lease),
            )

    async def latest_turns(self, held: Conversation, count: int) -> list[str]:
        """The messages of each, newest first."""
        found = await self._database.fetch(
            "SELECT messages FROM turns WHERE project = ? AND conversation = ?"
            " ORDER BY number DESC LIMIT ?",
            *(self._project, held.id, min(count, held.turns)),
        )
        return [row[0] for row in found]

    async def turn_with_key(self, held: Conversation, key: str) -> Row | None:
        """Its messages, its error's code, and its input and output tokens."""
        found = await self._database.fetch(
            "SELECT messages, error, input_tokens, output_tokens FROM turns"
            " WHERE project = ? AND conversation = ? AND idempotency_key = ?",
            *(self._project, held.id, key),
        )
        return found[0] if found else None

    async def save_turn(
        self, held: Conversation, asked: Asked, reply: Reply, messages: str
    ) -> None:
        """Also ends the hold. A conversation that was erased meanwhile stays erased."""
        now, error = self._clock(), reply.error and reply.error.code
        async with self._database.transaction() as transaction:
            for (number,) in await transaction.execute(
                "UPDATE conversations SET turns = turns + 1, updated_at = ?, seen_urls = ?,"
                " leased_until = CASE WHEN lease = ? THEN 0 ELSE leased_until END,"
                f" lease = nullif(lease, ?) WHERE {_THIS} RETURNING turns",
                *(now, held.seen_urls, held.lease, held.lease, self._project, held.id),
            ):
                await transaction.execute(
                    "INSERT INTO turns (project, conversation, number, finished_at, input_tokens,"
                    " output_tokens, error, messages, publication, idempotency_key)"
                    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    *(self._project, held.id, number, now),
                    *(reply.input_tokens, reply.output_tokens, error, messages),
                    *(asked.publication, asked.idempotency_key),
                )
        held.saved = True

    async def erase_customer(self, customer: str) -> int:
        """Says how many conversations went."""
        async with self._database.transaction() as transaction:
            erased = await transaction.execute(
                "DELETE FROM conversations WHERE project = ? AND customer = ? RETURNING id",
                *(self._project, customer),
            )
            for (id,) in erased:
                await transaction.execute(
                    "DELETE FROM turns WHERE project = ? AND conversation = ?", self._project, id
                )
        return len(erased)
