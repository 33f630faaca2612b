"""The stored conversations of a project: reading them, and locking one in order to change it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from deskhand.conversations import conversation as rows
from deskhand.conversations import messages
from deskhand.conversations.channel_events import ChannelEvents
from deskhand.conversations.conversation import Conversation, Job, Thread
from deskhand.conversations.messages import Message
from deskhand.conversations.writer import Writer
from deskhand.db import Database, Transaction
from deskhand.errors import InvalidArguments, NotFound
from deskhand.ids import checked_id, stable_id
from deskhand.records import erasures

_SELECT = f"SELECT {rows.COLUMNS} FROM conversations WHERE project = ?"
_INSERT = (
    f"INSERT INTO conversations (project, seen_urls, {rows.COLUMNS})"
    f" VALUES (?, ''{', ?' * len(rows.COLUMN_NAMES)}) ON CONFLICT (project, id)"
)


class NoConversation(NotFound):
    def __init__(self, id: str) -> None:
        super().__init__(f"There is no conversation {id!r}.")


class Log:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self.database = database
        self.project = project
        self.clock = clock
        self.channel_events = ChannelEvents(database, project, clock)
        self.wakeup: dict[Job, asyncio.Event] = {
            "turn": asyncio.Event(),
            "delivery": asyncio.Event(),
        }
        """Each is set when this process leaves work of that kind, so that it needs no poll."""

    async def get(self, id: str) -> Conversation:
        sql = f"{_SELECT} AND id = ?"
        if found := await self.database.fetch(sql, self.project, checked_id("conversation", id)):
            return Conversation.from_row(found[0])
        raise NoConversation(id)

    async def conversations(self, condition: str, *parameters: object) -> list[Conversation]:
        found = await self.database.fetch(f"{_SELECT} AND {condition}", self.project, *parameters)
        return list(map(Conversation.from_row, found))

    async def messages(self, condition: str, *parameters: object) -> list[Message]:
        sql = f"SELECT {messages.COLUMNS} FROM messages WHERE project = ? AND {condition}"
        return [Message(*row) for row in await self.database.fetch(sql, self.project, *parameters)]

    async def message(self, id: str) -> Message | None:
        return next(iter(await self.messages("id = ?", id)), None)

    async def reread(self, message: Message) -> Message | None:
        """Return a message as it is now, or None if it was erased."""
        return next(iter(await self.messages(messages.IS_THIS, *message.identity)), None)

    async def of_thread(self, thread: Thread) -> Conversation | None:
        found = await self.conversations(
            "customer = ? AND channel = ? AND address = ?",
            *(thread.customer, thread.channel, thread.address),
        )
        return max(found, key=lambda each: each.last_number, default=None)

    async def of_customer(self, customer: str) -> list[Conversation]:
        """Return the customer's conversations, with those in which they were ever identified."""
        own = await self.conversations("customer = ?", customer)
        return own + await self.conversations("identified = ?", customer)

    async def with_channel_id(self, conversation: str, id: str) -> Message | None:
        """Return the message that a messenger knows by this id."""
        # LIKE would ignore case on SQLite, and take a `_` in the id for any character.
        spaced = "' ' || channel_ids || ' '"
        condition = f"conversation = ? AND replace({spaced}, ?, '') != {spaced} LIMIT 1"
        return next(iter(await self.messages(condition, conversation, f" {id} ")), None)

    async def mark_failed(self, message: Message, error: str) -> None:
        """Record that a message which its channel had accepted did not reach the customer."""
        with contextlib.suppress(NoConversation):
            async with self.lock(message.conversation) as writer:
                # The channel's word may come before the outbox has noted the message as sent.
                now = await writer.find(message.id)
                if now and now.identity == message.identity and now.status in ("pending", "sent"):
                    await writer.change([now], status="failed", error=error)
                    writer.conversation.failed = True

    @asynccontextmanager
    async def lock(self, id: str) -> AsyncIterator[Writer]:
        """Lock a conversation that exists, or raise `NoConversation`."""
        async with self.database.transaction() as transaction:
            sql = f"{_SELECT} AND id = ?{transaction.for_update}"
            if not (found := await transaction.execute(sql, self.project, id)):
                raise NoConversation(id)
            yield (writer := self._writer(transaction, Conversation.from_row(found[0])))
            await writer.flush()
        self._wake(writer.conversation)

    @asynccontextmanager
    async def lock_named(
        self, id: str, agent: str, customer: str | None, began: float
    ) -> AsyncIterator[Writer]:
        """Lock the conversation that a caller names, and start it if it is new."""
        async with self.database.transaction() as transaction:
            await erasures.check(transaction, self.project, began, customer)
            # The update changes nothing. It locks the row, which may or may not be there yet.
            [row] = await transaction.execute(
                f"{_INSERT} DO UPDATE SET turns = conversations.turns RETURNING {rows.COLUMNS}",
                self.project,
                *Conversation(id, agent, customer, self.clock(), self.clock()).to_row(),
            )
            conversation = Conversation.from_row(row)
            theirs = (conversation.customer, conversation.customer_at(self.clock()))
            if conversation.agent != agent or customer not in theirs:
                raise InvalidArguments(
                    f"The conversation {id!r} belongs to another agent or customer. Name the "
                    "same ones as before, or start a new conversation."
                )
            yield (writer := self._writer(transaction, conversation))
            await writer.flush()
        self._wake(conversation)

    @asynccontextmanager
    async def lock_thread(self, thread: Thread, agent: str, began: float) -> AsyncIterator[Writer]:
        """Lock a customer's conversation on a channel, and start it if they have none."""
        async with self.database.transaction() as transaction:
            await erasures.check(transaction, self.project, began, thread.customer)
            conversation = await self._of_thread(transaction, thread, agent)
            yield (writer := self._writer(transaction, conversation))
            await writer.flush()
            if not conversation.messages:
                sql = "DELETE FROM conversations WHERE project = ? AND id = ?"
                await transaction.execute(sql, self.project, conversation.id)
        self._wake(conversation)

    async def _of_thread(
        self, transaction: Transaction, thread: Thread, agent: str
    ) -> Conversation:
        id, now = thread.conversation_id, self.clock()
        while True:
            # All their channels are locked, which keeps their rate exact across replicas.
            found = await transaction.execute(
                f"{_SELECT} AND customer = ? AND channel IS NOT NULL"
                f" ORDER BY id || ''{transaction.for_update}",
                *(self.project, thread.customer),
            )
            if here := [
                each
                for each in map(Conversation.from_row, found)
                if (each.channel, each.address) == (thread.channel, thread.address)
            ]:
                return max(here, key=lambda each: each.last_number)
            # The API may have begun a conversation with this customer under the channel's id.
            new = Conversation(id, agent, thread.customer, now, now, thread.channel, thread.address)
            stored = await transaction.execute(
                f"{_INSERT} DO UPDATE SET channel = excluded.channel, address = excluded.address"
                " WHERE conversations.customer = excluded.customer RETURNING messages",
                *(self.project, *new.to_row()),
            )
            if stored and stored[0][0]:
                sql = "UPDATE activity SET channel = ? WHERE project = ? AND conversation = ?"
                await transaction.execute(sql, thread.channel, self.project, id)
            if not stored:
                # The id is another customer's, such as the same user's before they were linked.
                id = f"{thread.channel}:{stable_id(id, thread.customer)}"

    def _writer(self, transaction: Transaction, conversation: Conversation) -> Writer:
        return Writer(transaction, self.project, conversation, self.clock())

    def _wake(self, conversation: Conversation) -> None:
        if conversation.turn.due and not conversation.turn.holder:
            self.wakeup["turn"].set()
        if conversation.delivery.due and not conversation.delivery.holder:
            self.wakeup["delivery"].set()
