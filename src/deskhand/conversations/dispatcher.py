"""Gives the channels' messages their turns: many conversations at once, and each in order."""

import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from deskhand import limits
from deskhand.agents.exchanges import Responder
from deskhand.agents.replies import Event, TextDelta
from deskhand.config.settings import ProjectSettings
from deskhand.conversations.budget import Allowance, Budget, BudgetSpent
from deskhand.conversations.conversation import Conversation
from deskhand.conversations.leases import Hold, LeaseLost
from deskhand.conversations.log import Log, NoConversation
from deskhand.conversations.messages import Message
from deskhand.conversations.outbox import Outbox
from deskhand.conversations.previews import Previews
from deskhand.conversations.taking import Attempt, TurnTaker, release
from deskhand.conversations.turn_steps import TurnSteps
from deskhand.errors import DeskhandError, StorageUnavailable
from deskhand.retries import OUTAGES, retry_on_outage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Batch:
    """These messages are answered by one turn."""

    conversation: Conversation
    messages: list[Message]
    began: float
    hold: Hold
    allowance: Allowance
    steps: TurnSteps


class Dispatcher:
    def __init__(
        self,
        log: Log,
        budget: Budget,
        outbox: Outbox,
        taker: TurnTaker,
        responder: Callable[[str], Awaitable[Responder]],
        settings: Callable[[], Awaitable[ProjectSettings]],
    ) -> None:
        """`responder` returns the agent of a name as it is now, with the way to take its turn."""
        self._log = log
        self._budget = budget
        self._outbox = outbox
        self._taker = taker
        self._responder = responder
        self._settings = settings
        self.previews = Previews(log)

    async def work(self) -> None:
        """Answer messages until cancelled. What is unfinished then is left to other processes."""
        self.previews.stopped = False
        try:
            await self._taker.leases.work(self._answer, limits.TURNS_IN_FLIGHT)
        finally:
            self.previews.stopped = True

    async def _answer(self, hold: Hold) -> None:
        if not (batch := await retry_on_outage(partial(self._take_batch, hold))):
            return
        async with self._outbox.typing(batch.conversation):
            attempt = await retry_on_outage(partial(self._take_turn, batch))
        await retry_on_outage(partial(self._save, batch, attempt))
        for message in batch.messages:
            self.previews.of(message.id).wake()

    async def _take_batch(self, hold: Hold) -> _Batch | None:
        began, settings = time.time(), await self._settings()
        async with self._log.lock(hold.conversation) as writer:
            conversation = writer.conversation
            if not conversation.turn.take(hold.holder):
                return None
            hold.takeovers = conversation.takeovers
            if conversation.state != "agent":
                await writer.hold(await writer.open_messages("waiting", "answering"))
            # A turn that is taken again gets the same messages, and goes on from its steps.
            unfinished = await writer.open_messages("answering")
            messages = unfinished or await writer.change(
                await writer.open_messages("waiting"), status="answering"
            )
            if messages:
                chars = sum(len(message.text) for message in messages)
                try:
                    allowance = await self._budget.begin_turn(
                        writer.transaction, conversation, chars, settings.channels
                    )
                    key = repr((conversation.id, messages[0].id))
                    steps = TurnSteps(self._log, messages[0], key, began, is_new=not unfinished)
                    return _Batch(conversation, messages, began, hold, allowance, steps)
                except BudgetSpent:
                    await writer.change(messages, status="refused")
                    notice = settings.notices.get("closed_today", conversation.locale)
                    writer.send("system", None, notice, answers=messages[-1].number)
            await release(writer, hold)
        return None

    async def _take_turn(self, batch: _Batch) -> Attempt | None:
        """Return None if no turn could be taken, for instance since the agent is gone."""
        conversation, messages = batch.conversation, batch.messages
        previews = [self.previews.of(message.id) for message in messages]

        def show(event: Event) -> None:
            if isinstance(event, TextDelta):
                for preview in previews:
                    preview.write(event)

        try:
            agent = await self._responder(conversation.agent)
            await self._taker.take(
                attempt := Attempt(agent, messages, batch.began, batch.hold, batch.steps),
                token_limit=batch.allowance.limit,
                on_event=None if conversation.address else show,
            )
        except (*OUTAGES, NoConversation, LeaseLost):
            raise
        except Exception as error:
            unexpected = not isinstance(error, DeskhandError)
            log.warning("A message got no turn: %s", error, exc_info=unexpected)
            return None
        if attempt.result and isinstance(attempt.result.reply.error, StorageUnavailable):
            raise attempt.result.reply.error
        return attempt

    async def _save(self, batch: _Batch, attempt: Attempt | None) -> None:
        settings, reply = await self._settings(), None
        async with self._log.lock(batch.conversation.id) as writer:
            if attempt:
                within = limits.DELIVERY_SECONDS
                reply = await self._taker.save(writer, attempt, deliver_within=within)
            else:
                taken_over = writer.conversation.takeovers != batch.hold.takeovers
                if await writer.change(batch.messages, status="answered") and not taken_over:
                    writer.conversation.failed = True
                    notice = settings.notices.get("fallback_reply", batch.conversation.locale)
                    writer.send("system", None, notice, answers=batch.messages[-1].number)
                await release(writer, batch.hold)
            tokens = attempt.result.charged_tokens if attempt and attempt.result else 0
            await self._budget.end_turn(
                writer.transaction, batch.conversation, batch.allowance, tokens, settings.channels
            )
        self._taker.observe(batch.conversation.channel, reply)
