"""Takes a channel's message into the log, before the channel acknowledges it."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from deskhand import limits
from deskhand.agents.messages import checked_message
from deskhand.config.channels import ChannelSettings
from deskhand.config.settings import ProjectSettings
from deskhand.conversations import attachments
from deskhand.conversations.attachments import Upload
from deskhand.conversations.budget import Budget, BudgetSpent
from deskhand.conversations.confirmations import Arrival, Confirmations
from deskhand.conversations.conversation import Thread
from deskhand.conversations.log import Log
from deskhand.conversations.messages import Status
from deskhand.conversations.states import return_if_overdue
from deskhand.conversations.writer import Writer
from deskhand.errors import RateLimited
from deskhand.ids import checked_id, stable_id

_SLOW_DOWN = "That is a lot of messages at once. Please wait a minute, then write again."


@dataclass(frozen=True)
class Incoming:
    id: str
    """A message that arrives again must have the same id. Begin it with the channel's name."""
    thread: Thread
    text: str
    received_at: float
    """The wall clock showed this time before the channel looked up who the customer is."""
    reply: str | None = None
    """If it is given, it is the answer, and no turn is taken."""
    uploads: Sequence[Upload] = ()
    turn_delay: float = 0
    """More is on its way, as in an album, so the turn waits for this many seconds."""
    channel_id: str | None = None
    """A later message quotes this one by this id."""
    arrival: Arrival = field(default_factory=Arrival)


class Inbox:
    def __init__(self, log: Log, budget: Budget) -> None:
        self._log = log
        self._budget = budget

    async def accept(
        self, incoming: Incoming, agent: str, settings: ProjectSettings, *, can_refuse: bool
    ) -> bool:
        """Store a customer's message, and say whether its id was new.

        Past a limit it gets no turn. A sender who `can_refuse` to let go of it is told so with an
        error, and any other by a notice in the conversation.
        """
        checked_id("message's id", incoming.id)
        checked_id("customer", incoming.thread.customer)
        text = checked_message(incoming.text, may_be_empty=bool(incoming.uploads))
        incoming, thread = replace(incoming, text=text), incoming.thread
        async with self._log.lock_thread(thread, agent, incoming.received_at) as writer:
            if await writer.find(incoming.id):
                return False
            conversation = writer.conversation
            conversation.agent, conversation.network = agent, thread.network
            conversation.name = thread.name or conversation.name
            conversation.locale, conversation.reply_context = thread.locale, thread.reply_context
            await return_if_overdue(writer)
            refusal = await self._refusal(writer, incoming, settings.channels)
            if refusal and can_refuse:
                await self._note_returned(writer, incoming, refusal, settings)
            else:
                await self._store(writer, incoming, refusal, settings, can_refuse)
            if incoming.turn_delay and conversation.turn.due and not conversation.turn.holder:
                conversation.turn.due = time.time() + incoming.turn_delay
        if refusal and can_refuse:
            raise refusal
        return True

    async def _store(
        self,
        writer: Writer,
        incoming: Incoming,
        refusal: RateLimited | None,
        settings: ProjectSettings,
        can_refuse: bool,
    ) -> None:
        locale, quota = writer.conversation.locale, settings.conversations
        files = await attachments.store(writer, incoming.uploads, quota, can_refuse=can_refuse)
        status: Status = (
            "refused" if refusal else "waiting" if incoming.reply is None else "answered"
        )
        asked = writer.receive(incoming.text, status, incoming.id, files, incoming.channel_id)
        await Confirmations(writer).take_answer(asked, incoming.arrival, settings.locale)
        for lost in (each for each in asked.attachments if each.error and not refusal):
            writer.send(
                "system", None, settings.notices.get("file_not_kept", locale, name=lost.name)
            )
        if refusal:
            # A flood is told once a minute, and not once a message.
            name = "closed_today" if isinstance(refusal, BudgetSpent) else "slow_down"
            id = f"notice:{stable_id(writer.conversation.id, name, writer.now // 60)}"
            if not await writer.find(id):
                notice = settings.notices.get(name, locale)
                writer.send("system", None, notice, id=id, answers=asked.number)
        elif incoming.reply is not None:
            writer.send("system", None, incoming.reply, answers=asked.number)

    async def _refusal(
        self, writer: Writer, incoming: Incoming, settings: ChannelSettings
    ) -> RateLimited | None:
        query, customer = writer.transaction.execute, incoming.thread.customer
        if wait := await self._seconds_until_rate_allows(query, customer, writer.now, settings):
            return RateLimited(_SLOW_DOWN, wait)
        if incoming.reply is not None or writer.conversation.state != "agent":
            return None
        waiting = await writer.open_messages("waiting") if writer.conversation.turn.due else []
        chars = sum(len(message.text) for message in waiting) + len(incoming.text)
        if len(waiting) >= limits.WAITING_MESSAGES or chars > limits.WAITING_CHARS:
            return RateLimited(_SLOW_DOWN)
        try:
            await self._budget.turn_limit(writer.transaction, writer.conversation, settings)
        except BudgetSpent as spent:
            return spent
        return None

    async def is_too_fast(self, customer: str, settings: ChannelSettings) -> bool:
        """Say, without a lock, whether the customer's next message would be past their rate."""
        query, now = self._log.database.fetch, self._log.clock()
        return bool(await self._seconds_until_rate_allows(query, customer, now, settings))

    async def _seconds_until_rate_allows(
        self,
        query: Callable[..., Awaitable[Sequence[Any]]],
        customer: str,
        now: float,
        settings: ChannelSettings,
    ) -> float:
        since = now - 60
        found = await query(
            "SELECT at FROM messages WHERE project = ? AND conversation IN (SELECT id FROM"
            " conversations WHERE project = ? AND customer = ? AND channel IS NOT NULL)"
            " AND number >= ? AND at > ? AND author = 'customer' AND status != 'refused'"
            " ORDER BY at DESC LIMIT 1 OFFSET ?",
            *(self._log.project, self._log.project, customer),
            *(int(since * 1000), since, settings.messages_per_minute - 1),
        )
        return float(found[0][0] - since) if found else 0

    async def _note_returned(
        self, writer: Writer, incoming: Incoming, refusal: RateLimited, settings: ProjectSettings
    ) -> None:
        """Show staff what a spent budget turned away. The id stays free for a later try."""
        id = f"returned:{stable_id(incoming.id)}"
        if isinstance(refusal, BudgetSpent) and incoming.text and not await writer.find(id):
            asked = writer.receive(incoming.text, "returned", id)
            notice = settings.notices.get("closed_today", writer.conversation.locale)
            writer.send("system", None, notice, answers=asked.number)
