"""Messages from and to customers. Each is stored before it is acknowledged, with its reply."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass

from deskhand.agents.messages import checked_message
from deskhand.background import wait_at_most
from deskhand.channels.backlog import DAY_SECONDS, Backlog, storable
from deskhand.config.channels import ChannelSettings
from deskhand.db import Database, Transaction
from deskhand.errors import RateLimited, StorageUnavailable, TimedOut
from deskhand.ids import checked_id

_LOOK_EVERY_SECONDS = 0.25


class BudgetSpent(RateLimited):
    """The channels have used the day's tokens."""


@dataclass(frozen=True)
class Entry:
    number: int
    """Rises within a conversation, with gaps."""
    id: str
    text: str | None
    """None for a message from us."""
    reply: str | None
    """None while it is unanswered."""


class Inbox:
    def __init__(
        self,
        database: Database,
        project: int,
        clock: Callable[[], float],
        settings: Callable[[], Awaitable[ChannelSettings]],
    ) -> None:
        self._database = database
        self._project = project
        self._clock = clock
        self._settings = settings
        self.backlog = Backlog(database, project, clock)

    async def accept(
        self,
        *,
        id: str,
        channel: str,
        agent: str,
        conversation: str,
        customer: str,
        text: str,
        address: str = "",
        reply: str | None = None,
    ) -> bool:
        """Store a customer's message. False for an id seen before; `RateLimited` past a limit.

        With `reply`, that is the answer, and no turn is taken.
        """
        text = checked_message(storable(checked_message(text)))
        return await self._add(id, channel, agent, conversation, customer, address, text, reply)

    async def post(
        self,
        *,
        id: str,
        channel: str,
        conversation: str,
        customer: str,
        text: str,
        address: str = "",
    ) -> bool:
        """Queue a message from us. False for an id seen before."""
        text = checked_message(storable(text))
        return await self._add(id, channel, None, conversation, customer, address, None, text)

    async def _add(
        self,
        id: str,
        channel: str,
        agent: str | None,
        conversation: str,
        customer: str,
        address: str,
        text: str | None,
        reply: str | None,
    ) -> bool:
        checked_id("message's id", id)
        checked_id("customer", customer)
        settings = await self._settings()
        async with self._database.transaction() as transaction:
            day, tokens = await self._lock_ledger(transaction)
            sql = "SELECT 1 FROM inbox WHERE project = ? AND id = ?"
            if await transaction.execute(sql, self._project, id):
                return False
            now = self._clock()
            if reply is None:
                _check_budget(day, tokens, settings, now)
            if text is not None:
                await self._check_rate(transaction, customer, settings, now)
            [(latest,)] = await transaction.execute(
                "SELECT max(number) FROM inbox WHERE project = ? AND conversation = ?",
                *(self._project, conversation),
            )
            # From the clock, so that a reader's place stays good after the thread was purged.
            number = max((latest or 0) + 1, int(now * 1000))
            done_at = None if reply is None or address else now
            await transaction.execute(
                "INSERT INTO inbox (project, id, channel, agent, conversation, number, customer,"
                " address, text, reply, parts_sent, worker, created_at, done_at)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?)",
                *(self._project, id, channel, agent, conversation, number, customer),
                *(address, text, reply, self.backlog.worker, now, done_at),
            )
        self.backlog.stirred.set()
        return True

    async def _lock_ledger(self, transaction: Transaction) -> tuple[int, int]:
        """Replicas take turns on this row, which makes numbers, repeats and rates exact."""
        sql = f"SELECT day, tokens FROM inbox_ledgers WHERE project = ?{transaction.for_update}"
        while not (found := await transaction.execute(sql, self._project)):
            await transaction.execute(
                "INSERT INTO inbox_ledgers (project, day, tokens) VALUES (?, 0, 0)"
                " ON CONFLICT DO NOTHING",
                self._project,
            )
        return found[0][0], found[0][1]

    async def _check_rate(
        self, transaction: Transaction, customer: str, settings: ChannelSettings, now: float
    ) -> None:
        for (sent_at,) in await transaction.execute(
            "SELECT created_at FROM inbox WHERE project = ? AND customer = ? AND created_at > ?"
            " AND text IS NOT NULL ORDER BY created_at DESC LIMIT 1 OFFSET ?",
            *(self._project, customer, now - 60, settings.messages_per_minute - 1),
        ):
            raise RateLimited(
                "That is a lot of messages at once. Please wait a minute, then write again.",
                sent_at + 60 - now,
            )

    async def check_budget(self) -> None:
        """Raises `BudgetSpent`."""
        sql = "SELECT day, tokens FROM inbox_ledgers WHERE project = ?"
        for day, tokens in await self._database.fetch(sql, self._project):
            _check_budget(day, tokens, await self._settings(), self._clock())

    async def thread(self, conversation: str, after: int = 0) -> list[Entry]:
        """Oldest first."""
        found = await self._database.fetch(
            "SELECT number, id, text, reply FROM inbox WHERE project = ? AND conversation = ?"
            " AND number > ? ORDER BY number",
            *(self._project, conversation, after),
        )
        return [Entry(*row) for row in found]

    @asynccontextmanager
    async def watch(self, id: str) -> AsyncIterator[AsyncIterator[str]]:
        """What the model writes, if this process has the turn.

        It ends once the reply is stored, or this process has stopped answering.
        The pieces are a preview: after a tool call or a failure, the stored reply differs.
        """
        async with aclosing(self._pieces(id)) as pieces:
            yield pieces

    async def _pieces(self, id: str) -> AsyncGenerator[str]:
        draft, given = self.backlog.drafts.of(id), 0
        while True:
            change = draft.next_change
            answered = given == len(draft.pieces) and await self._is_answered(id)
            if fresh := draft.pieces[given:]:
                given += len(fresh)
                for piece in fresh:
                    yield piece
            elif answered or self.backlog.stopped:
                return
            await wait_at_most(change, _LOOK_EVERY_SECONDS)

    async def _is_answered(self, id: str) -> bool:
        sql = "SELECT 1 FROM inbox WHERE project = ? AND id = ? AND reply IS NULL"
        with contextlib.suppress(StorageUnavailable, TimedOut):
            return not await self._database.fetch(sql, self._project, id)
        return False

    async def erase_customer(self, customer: str) -> None:
        sql = "DELETE FROM inbox WHERE project = ? AND customer = ?"
        await self._database.execute(sql, self._project, customer)


def _check_budget(day: int, tokens: int, settings: ChannelSettings, now: float) -> None:
    if (tokens if day == now // DAY_SECONDS else 0) >= settings.daily_tokens:
        raise BudgetSpent(
            "Sorry, the assistant cannot answer any more today. Please write again tomorrow.",
            DAY_SECONDS - now % DAY_SECONDS,
        )
