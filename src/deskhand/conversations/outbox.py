"""Delivers our messages to their channels, in order, with one retry policy."""

import asyncio
import contextlib
import json
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_exponential

from deskhand import limits
from deskhand.conversations import attachments
from deskhand.conversations.confirmations import Confirmations
from deskhand.conversations.conversation import Conversation, Thread
from deskhand.conversations.delivery import Delivery, Part, TransportOf
from deskhand.conversations.leases import GRACE_SECONDS, Hold, LeaseLost, Leases
from deskhand.conversations.log import Log, NoConversation
from deskhand.conversations.messages import IS_THIS, Message
from deskhand.errors import DeliveryFailed, DeskhandError, InvalidProject, SendFailed
from deskhand.records.erasures import Erased
from deskhand.retries import retry_on_outage

log = logging.getLogger(__name__)

_BACKOFF = wait_exponential(max=60)
_POLL_SECONDS = 0.05
_TYPING_SECONDS = 4.5
_STUCK = "An earlier message to this chat is still waiting for the channel. Try again later."


@dataclass(frozen=True)
class Outgoing:
    """A message from a process."""

    id: str
    thread: Thread
    agent: str
    """This agent answers the conversation, if the message begins one."""
    text: str
    buttons: tuple[str, ...]
    process: str
    run: str
    began: float
    about: set[str]
    """The text may hold these other customers' values, and goes when one of them is erased."""


class Outbox:
    def __init__(self, log: Log, transport_of: TransportOf) -> None:
        self._log = log
        self._transport_of = transport_of
        self.leases = Leases(log, "delivery")

    async def work(self) -> None:
        """Deliver until cancelled. Another process goes on from the next unsent part."""
        await self.leases.work(
            partial(self._drain, transport_of=self._transport_of), limits.DELIVERIES_IN_FLIGHT
        )

    async def send(self, outgoing: Outgoing, transport_of: TransportOf) -> Message | None:
        """Store a message, see it delivered, and return it unless it was erased meanwhile."""
        hold, deadline = await self._store(outgoing), time.time() + limits.SEND_WAIT_SECONDS
        try:
            while (message := await self._log.message(outgoing.id)) and message.status == "pending":
                with contextlib.suppress(LeaseLost, NoConversation):
                    await self._drain(hold, transport_of, until=message, deadline=deadline)
                    if time.time() > deadline:
                        await self._fail_if_stuck(message)
                if await self._log.message(outgoing.id) == message:
                    await asyncio.sleep(_POLL_SECONDS)
        except BaseException:
            await self.leases.abandon(hold)
            raise
        if message and message.status == "failed":
            raise SendFailed(message.error or "")
        return message

    async def _store(self, outgoing: Outgoing) -> Hold:
        async with self._log.lock_thread(outgoing.thread, outgoing.agent, outgoing.began) as writer:
            hold, known = Hold(writer.conversation.id), await writer.find(outgoing.id)
            if known and known.status != "failed":
                return Hold(known.conversation)
            if known:
                # The node is being tried again, and its text belongs at the end of the log.
                await writer.remove(known)
            if outgoing.about:
                erased = await Erased.since(writer.transaction, writer.project, outgoing.began)
                erased.check(*outgoing.about)
                writer.mention(outgoing.run, outgoing.about)
            message = writer.send(
                *("process", outgoing.process, outgoing.text),
                id=outgoing.id,
                buttons_json=json.dumps(outgoing.buttons) if outgoing.buttons else None,
                deliver_within=limits.SEND_WAIT_SECONDS,
                source=outgoing.run if outgoing.about else None,
            )
            # A server would use the live settings, and this run may be on the draft's.
            if message.status == "pending":
                writer.conversation.delivery.take(hold.holder)
        return hold

    async def _fail_if_stuck(self, message: Message) -> None:
        """Give up a message that is not next. The one that is next may be on its way just now."""
        async with self._log.lock(message.conversation) as writer:
            if message in (await writer.open_messages("pending"))[1:]:
                await writer.change([message], status="failed", error=_STUCK)
                writer.conversation.failed = True

    async def _drain(
        self,
        hold: Hold,
        transport_of: TransportOf,
        until: Message | None = None,
        deadline: float = math.inf,
    ) -> None:
        """Deliver a conversation's pending messages, if no other process is doing so."""
        while taken := await retry_on_outage(partial(self._next, hold, until)):
            conversation, message = taken
            patience = _patience(message, until, deadline)
            try:
                async with self.leases.keep(hold), asyncio.timeout(patience):
                    await self._deliver(conversation, message, hold, transport_of)
            except TimeoutError:
                await self.leases.abandon(hold)
                break

    async def _next(self, hold: Hold, until: Message | None) -> tuple[Conversation, Message] | None:
        """Take or renew the lease and return the next message. With none, release the lease."""
        async with self._log.lock(hold.conversation) as writer:
            lease = writer.conversation.delivery
            if not lease.take(hold.holder):
                return None
            found = await writer.open_messages("pending")
            if found and not (until and found[0].number > until.number):
                return writer.conversation, found[0]
            lease.release(hold.holder, more_to_do=bool(found))
        return None

    async def _deliver(
        self, conversation: Conversation, message: Message, hold: Hold, transport_of: TransportOf
    ) -> None:
        sent, ids = message.parts_sent, message.channel_ids
        parts: list[Part] = []
        note_event = partial(self._log.channel_events.note, conversation.channel or "")

        async def send_next_part() -> bool:
            """Say whether there is nothing more to send."""
            nonlocal sent, ids, parts
            try:
                transport = await retry_on_outage(partial(transport_of, conversation.channel or ""))
                # Long, tangled Markdown can take a second to read.
                parts = parts or await asyncio.to_thread(transport.split, message)
                if not await retry_on_outage(partial(self._is_mine, message, hold)):
                    return True
                if sent < len(parts):
                    delivery = await self._delivery(conversation, message, parts, sent)
                    if id := await transport.deliver(delivery):
                        ids = f"{ids} {id}" if ids else id
                    sent += 1
            except (DeliveryFailed, InvalidProject) as error:
                await note_event("send_failed", error.message, conversation.id)
                if isinstance(error, DeliveryFailed):
                    raise
                # A new setting or publication may yet let the message through.
                raise DeliveryFailed(error.message) from None
            status = "sent" if sent >= len(parts) else "pending"
            await retry_on_outage(
                partial(self._note, message, parts_sent=sent, status=status, channel_ids=ids)
            )
            await note_event("sent")
            return status == "sent"

        try:
            while not await _retrying(message)(_uninterrupted, send_next_part):
                pass
        except DeliveryFailed as failure:
            log.warning("A message on %s was not delivered. %s", conversation.channel, failure)
            await retry_on_outage(partial(self._note, message, status="failed", error=str(failure)))

    async def _delivery(
        self, conversation: Conversation, message: Message, parts: list[Part], index: int
    ) -> Delivery:
        data = b""
        if attachment := parts[index].attachment:
            load = partial(attachments.load, self._log, conversation.id, attachment.id)
            _, data = await retry_on_outage(load)
        return Delivery(conversation, message, index, parts[index], data)

    async def _is_mine(self, message: Message, hold: Hold) -> bool:
        """Look just before each send, since the channel cannot recognise a repeat."""
        held = "SELECT 1 FROM conversations WHERE project = ? AND id = ? AND delivery_holder = ?"
        return bool(
            await self._log.messages(
                f"{IS_THIS} AND status = 'pending' AND EXISTS ({held})",
                *(*message.identity, self._log.project, hold.conversation, hold.holder),
            )
        )

    async def _note(self, message: Message, **changes: Any) -> None:
        async with self._log.lock(message.conversation) as writer:
            if await writer.change([message], **changes) and changes["status"] == "failed":
                writer.conversation.failed = True
            if message.question and changes["status"] == "sent":
                await Confirmations(writer).note_delivery(message)

    @asynccontextmanager
    async def typing(self, conversation: Conversation) -> AsyncIterator[None]:
        """Show the channel's typing sign for as long as the body runs."""

        async def show() -> None:
            with contextlib.suppress(DeskhandError):
                transport = await self._transport_of(conversation.channel or "")
                while "typing" in transport.features:
                    await transport.show_typing(conversation)
                    await asyncio.sleep(_TYPING_SECONDS)

        showing = asyncio.create_task(show())
        try:
            yield
        finally:
            showing.cancel()


def _patience(message: Message, until: Message | None, deadline: float) -> float | None:
    """A node waits for the messages before its own only as long as it would for its own."""
    return deadline - time.time() if until and message.id != until.id else None


def _retrying(message: Message) -> AsyncRetrying:
    """Wait as long as the channel asks, or else longer each time, up to the message's deadline."""

    def failure_of(attempt: RetryCallState) -> Any:
        return attempt.outcome and attempt.outcome.exception()

    def warn(attempt: RetryCallState) -> None:
        if attempt.attempt_number == 1 and not failure_of(attempt).retry_after:
            log.warning("A message has to wait for its channel. %s", failure_of(attempt))

    return AsyncRetrying(
        retry=retry_if_exception(
            lambda error: isinstance(error, DeliveryFailed) and not error.final
        ),
        wait=lambda attempt: failure_of(attempt).retry_after or _BACKOFF(attempt),
        stop=lambda attempt: time.time() + attempt.upcoming_sleep > (message.deliver_by or 0),
        before_sleep=warn,
        reraise=True,
    )


async def _uninterrupted(action: Callable[[], Coroutine[Any, Any, bool]]) -> bool:
    """A channel cannot recognise a repeat, so a shutdown gives a send the time to be noted."""
    task = asyncio.create_task(action())
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        with contextlib.suppress(Exception):
            await asyncio.wait_for(task, GRACE_SECONDS)
        raise
