"""Gives each conversation's messages their turn: many conversations at once, and each in order."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakValueDictionary

from deskhand import limits
from deskhand.agents.exchanges import Responder, TurnRequest, TurnResult
from deskhand.agents.messages import SEPARATOR
from deskhand.agents.replies import Event, OnEvent, Reply, TextDelta
from deskhand.config.channels import ChannelSettings
from deskhand.conversations import history, turns
from deskhand.conversations.budget import Allowance, Budget, BudgetSpent
from deskhand.conversations.conversation import Conversation
from deskhand.conversations.leases import Hold, LeaseLost, Leases
from deskhand.conversations.log import Log, NoConversation
from deskhand.conversations.messages import Message
from deskhand.conversations.outbox import Outbox
from deskhand.conversations.previews import Previews
from deskhand.conversations.writer import Writer
from deskhand.errors import CustomerErased, DeskhandError, StorageUnavailable
from deskhand.ids import stable_id
from deskhand.retries import OUTAGES, retry_on_outage

log = logging.getLogger(__name__)

_APOLOGY = "Sorry, I cannot answer right now. Please try again later."
_LEASE_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Question:
    """A message whose sender waits for the reply."""

    conversation: str
    customer: str | None
    text: str
    idempotency_key: str | None = None
    history: Sequence[tuple[str, str]] | None = None
    on_event: OnEvent | None = None


@dataclass(frozen=True)
class _Batch:
    """These messages of a channel are answered by one turn."""

    conversation: Conversation
    messages: list[Message]
    began: float
    allowance: Allowance


class Dispatcher:
    def __init__(
        self,
        log: Log,
        budget: Budget,
        outbox: Outbox,
        responder: Callable[[str], Awaitable[Responder]],
        settings: Callable[[], Awaitable[ChannelSettings]],
    ) -> None:
        """`responder` returns the agent of a name as it is now, with the way to take its turn."""
        self._log = log
        self._budget = budget
        self._outbox = outbox
        self._responder = responder
        self._settings = settings
        self._callers: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.leases = Leases(log, "turn")
        self.previews = Previews(log)
        self.observers: list[Callable[[str | None, Reply], None]] = []
        """Each is called with the channel and the reply of every turn that this process takes."""

    async def ask(self, question: Question, responder: Callable[[], Awaitable[Responder]]) -> Reply:
        """Take a turn in the caller's own task, once those asked for before it have ended."""
        began, id = time.time(), question.conversation
        # The lease is polled for, so without this queue a later caller could get it first.
        async with self._callers.setdefault(id, asyncio.Lock()):
            agent = await responder()
            try:
                return await self._answer_caller(question, agent, began)
            except (CustomerErased, LeaseLost, NoConversation):
                return turns.erased_reply(agent, Reply("", id))

    async def _answer_caller(self, question: Question, agent: Responder, began: float) -> Reply:
        id, key = question.conversation, question.idempotency_key
        hold, saved = Hold(id), None
        try:
            while not (asked := await self._store_question(question, agent, began, hold)):
                await asyncio.sleep(_LEASE_POLL_SECONDS)
            if not asked.turn:
                saved = await self._take_callers_turn(question, asked, agent, began, hold)
        finally:
            if not saved:
                await self.leases.abandon(hold)
        # The same key was answered before, or by another process just now.
        if not saved and key and (answered := await self._log.reread(asked)):
            saved = await turns.first_reply(self._log, answered)
        return saved or turns.erased_reply(agent, Reply("", id))

    async def _store_question(
        self, question: Question, agent: Responder, began: float, hold: Hold
    ) -> Message | None:
        """Take the lease and return the stored message, or None while another has the lease."""
        id, key = question.conversation, question.idempotency_key
        message_id = key and f"api:{stable_id(id, key)}"
        async with self._log.lock_named(id, agent.name, question.customer, began) as writer:
            known = await writer.find(message_id) if message_id else None
            if known and known.turn:
                return known
            if writer.conversation.turn.take(hold.holder):
                return known or writer.receive(question.text, "asked", message_id)
        return None

    async def _take_callers_turn(
        self, question: Question, asked: Message, agent: Responder, began: float, hold: Hold
    ) -> Reply | None:
        id, key = question.conversation, question.idempotency_key

        async def is_stored() -> bool:
            return await self._log.reread(asked) is not None

        # Nobody else can answer this caller, so only an erasure stops the turn.
        hold.still_wanted = is_stored
        result = None
        try:
            async with self.leases.keep(hold):
                before = await history.load(self._log, id, agent.name, agent.settings, [asked])
                request = TurnRequest(
                    *(id, question.customer, question.text, before, began),
                    replay_key=key and repr((id, key)),
                    given_history=question.history,
                    on_event=question.on_event,
                )
                if (result := await agent.take_turn(request)).cancelled:
                    raise result.cancelled
        except asyncio.CancelledError:
            # A cancelled turn with a key will be asked for again, and must then be taken again.
            if result and not key:
                await self._save_callers_turn(asked, agent, result, began, hold)
            raise
        return await self._save_callers_turn(asked, agent, result, began, hold)

    async def _save_callers_turn(
        self, asked: Message, agent: Responder, result: TurnResult, began: float, hold: Hold
    ) -> Reply | None:
        async with self._log.lock(asked.conversation) as writer:
            reply = await turns.save(writer, [asked], agent, result, began, deliver_within=None)
            await _release(writer, hold)
        self._observe(None, reply)
        return reply

    async def work(self) -> None:
        """Answer the channels' messages until cancelled. What is unfinished is left to others."""
        self.previews.stopped = False
        try:
            await self.leases.work(self._answer_waiting, limits.TURNS_IN_FLIGHT)
        finally:
            self.previews.stopped = True

    async def _answer_waiting(self, hold: Hold) -> None:
        if not (batch := await retry_on_outage(partial(self._take_batch, hold))):
            return
        async with self.leases.keep(hold), self._outbox.typing(batch.conversation):
            taken = await retry_on_outage(partial(self._take_channels_turn, batch))
        await retry_on_outage(partial(self._save_channels_turn, batch, taken, hold))
        for message in batch.messages:
            self.previews.of(message.id).wake()

    async def _take_batch(self, hold: Hold) -> _Batch | None:
        began, settings = time.time(), await self._settings()
        async with self._log.lock(hold.conversation) as writer:
            conversation = writer.conversation
            if not conversation.turn.take(hold.holder):
                return None
            # A turn that is taken again gets the same messages, so that it makes the same calls.
            messages = await writer.open_messages("answering") or await writer.change(
                await writer.open_messages("waiting"), status="answering"
            )
            if messages:
                chars = sum(len(message.text) for message in messages)
                try:
                    allowance = await self._budget.begin_turn(
                        writer.transaction, conversation, chars, settings
                    )
                    return _Batch(conversation, messages, began, allowance)
                except BudgetSpent as spent:
                    await writer.change(messages, status="refused")
                    writer.send("system", None, spent.message, answers=messages[-1].number)
            await _release(writer, hold)
        return None

    async def _take_channels_turn(self, batch: _Batch) -> tuple[Responder, TurnResult] | None:
        """Return None if no turn could be taken, for instance since the agent is gone."""
        conversation, messages = batch.conversation, batch.messages
        previews = [self.previews.of(message.id) for message in messages]

        def show(event: Event) -> None:
            if isinstance(event, TextDelta):
                for preview in previews:
                    preview.write(event)

        try:
            agent = await self._responder(conversation.agent)
            id, text = conversation.id, SEPARATOR.join(message.text for message in messages)
            before = await history.load(self._log, id, agent.name, agent.settings, messages)
            request = TurnRequest(
                *(id, conversation.customer, text, before, batch.began),
                replay_key=repr((id, messages[0].id)),
                token_limit=batch.allowance.limit,
                on_event=None if conversation.address else show,
            )
            result = await agent.take_turn(request)
        except (*OUTAGES, NoConversation):
            raise
        except Exception as error:
            unexpected = not isinstance(error, DeskhandError)
            log.warning("A message got no turn: %s", error, exc_info=unexpected)
            return None
        if result.cancelled:
            raise result.cancelled
        if isinstance(result.reply.error, StorageUnavailable):
            raise result.reply.error
        if not result.reply.text.strip():
            result = replace(result, reply=replace(result.reply, text=_APOLOGY), trace="")
        return agent, result

    async def _save_channels_turn(
        self, batch: _Batch, taken: tuple[Responder, TurnResult] | None, hold: Hold
    ) -> None:
        settings, reply = await self._settings(), None
        async with self._log.lock(hold.conversation) as writer:
            if taken:
                reply = await turns.save(
                    *(writer, batch.messages, *taken, batch.began),
                    deliver_within=limits.DELIVERY_SECONDS,
                )
            elif await writer.change(batch.messages, status="answered"):
                writer.conversation.failed = True
                writer.send("system", None, _APOLOGY, answers=batch.messages[-1].number)
            tokens = taken[1].charged_tokens if taken else 0
            await self._budget.end_turn(
                writer.transaction, batch.conversation, batch.allowance, tokens, settings
            )
            await _release(writer, hold)
        self._observe(batch.conversation.channel, reply)

    def _observe(self, channel: str | None, reply: Reply | None) -> None:
        if reply:
            for observer in self.observers:
                observer(channel, reply)


async def _release(writer: Writer, hold: Hold) -> None:
    conversation = writer.conversation
    more = conversation.channel and await writer.open_messages("waiting", "answering")
    conversation.turn.release(hold.holder, more_to_do=bool(more))
