"""Takes a channel's message into the log, before the channel acknowledges it."""

from dataclasses import dataclass

from deskhand import limits
from deskhand.agents.messages import checked_message
from deskhand.config.channels import ChannelSettings
from deskhand.conversations.budget import Budget, BudgetSpent
from deskhand.conversations.conversation import Thread
from deskhand.conversations.log import Log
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


class Inbox:
    def __init__(self, log: Log, budget: Budget) -> None:
        self._log = log
        self._budget = budget

    async def accept(
        self, incoming: Incoming, agent: str, settings: ChannelSettings, *, can_refuse: bool
    ) -> bool:
        """Store a customer's message, and say whether its id was new.

        Past a limit it gets no turn. A sender who `can_refuse` to let go of it is told so with
        `RateLimited`, and any other by a notice in the conversation.
        """
        checked_id("message's id", incoming.id)
        checked_id("customer", incoming.thread.customer)
        text, thread = checked_message(incoming.text), incoming.thread
        async with self._log.lock_thread(thread, agent, incoming.received_at) as writer:
            if await writer.find(incoming.id):
                return False
            conversation = writer.conversation
            conversation.agent, conversation.network = agent, thread.network
            conversation.name = thread.name or conversation.name
            refusal = await self._refusal(writer, incoming, settings)
            if refusal and can_refuse:
                await self._return(writer, incoming.id, text, refusal)
            elif refusal:
                await self._refuse(writer, incoming.id, text, refusal)
            elif incoming.reply is None:
                writer.receive(text, "waiting", incoming.id)
            else:
                asked = writer.receive(text, "answered", incoming.id)
                writer.send("system", None, incoming.reply, answers=asked.number)
        if refusal and can_refuse:
            raise refusal
        return True

    async def _refusal(
        self, writer: Writer, incoming: Incoming, settings: ChannelSettings
    ) -> RateLimited | None:
        if wait := await self._seconds_until_rate_allows(writer, settings.messages_per_minute):
            return RateLimited(_SLOW_DOWN, wait)
        if incoming.reply is not None:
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

    async def _seconds_until_rate_allows(self, writer: Writer, per_minute: int) -> float:
        since = writer.now - 60
        found = await writer.transaction.execute(
            "SELECT at FROM messages WHERE project = ? AND conversation IN (SELECT id FROM"
            " conversations WHERE project = ? AND customer = ? AND channel IS NOT NULL)"
            " AND number >= ? AND at > ? AND author = 'customer' AND status != 'refused'"
            " ORDER BY at DESC LIMIT 1 OFFSET ?",
            *(writer.project, writer.project, writer.conversation.customer),
            *(int(since * 1000), since, per_minute - 1),
        )
        return float(found[0][0] - since) if found else 0

    async def _return(self, writer: Writer, id: str, text: str, refusal: RateLimited) -> None:
        """Show staff what a spent budget turned away. The id stays free for a later try."""
        id = f"returned:{stable_id(id)}"
        if isinstance(refusal, BudgetSpent) and not await writer.find(id):
            asked = writer.receive(text, "returned", id)
            writer.send("system", None, refusal.message, answers=asked.number)

    async def _refuse(self, writer: Writer, id: str, text: str, refusal: RateLimited) -> None:
        asked = writer.receive(text, "refused", id)
        # A flood is told once a minute, and not once a message.
        notice = f"notice:{stable_id(writer.conversation.id, refusal.message, writer.now // 60)}"
        if not await writer.find(notice):
            writer.send("system", None, refusal.message, id=notice, answers=asked.number)
