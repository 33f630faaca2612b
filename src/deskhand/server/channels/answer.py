"""The answer to one message: its turn, its stored reply, and the delivery of that."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from deskhand.agents.replies import Event, Reply, TextDelta
from deskhand.channels import BudgetSpent
from deskhand.channels.backlog import Message, storable
from deskhand.channels.telegram import Bot, BotFault, split
from deskhand.errors import (
    DeskhandError,
    InvalidArguments,
    InvalidProject,
    StorageUnavailable,
    TimedOut,
)
from deskhand.processes.run import stable_id
from deskhand.project import Project

log = logging.getLogger(__name__)

# How long an answer may take to finish when the process is asked to stop.
GRACE_SECONDS = 5
_APOLOGY = "Sorry, I cannot answer right now. Please try again later."
_TYPING_SECONDS = 4.5
_LONGEST_PAUSE_SECONDS = 60


@dataclass
class Answer:
    """It remembers how far it has come, so that nothing is done twice for want of a database."""

    project: Project
    worker: str
    message: Message
    reply: str | None
    parts_sent: int
    tokens: int = 0

    async def finish(self) -> None:
        while True:
            try:
                return await self._go_on()
            except (StorageUnavailable, TimedOut):
                await asyncio.sleep(1)
            except Exception:
                log.exception("The message %s could not be finished", self.message.id)
                await asyncio.sleep(_LONGEST_PAUSE_SECONDS)

    async def _go_on(self) -> None:
        backlog = self.project.inbox.backlog
        if not await backlog.has(self.worker, self.message):
            return
        if self.reply is None:
            async with self._typing():
                self.reply = storable(await self._compose())
        if self.message.reply is None:
            await backlog.store_reply(self.worker, self.message, self.reply, self.tokens)
        if self.message.address:
            await self._deliver(split(self.reply))

    async def _compose(self) -> str:
        message = self.message
        try:
            await self.project.inbox.check_budget()
            try:
                reply = await self._turn(message.conversation)
            except InvalidArguments:
                # The conversation is another's: the user was linked, or the agent was changed.
                own = stable_id(message.conversation, message.agent, message.customer)
                reply = await self._turn(f"{message.channel}:{own}")
        except BudgetSpent as refusal:
            return refusal.message
        except (StorageUnavailable, TimedOut):
            raise
        except Exception as error:
            unexpected = not isinstance(error, DeskhandError)
            log.warning("The message %s got no turn: %s", message.id, error, exc_info=unexpected)
            return _APOLOGY
        self.tokens = reply.input_tokens + reply.output_tokens
        if reply.error:
            log.warning("The turn for the message %s failed: %s", message.id, reply.error.message)
        return reply.text if reply.text.strip() else _APOLOGY

    async def _turn(self, conversation: str) -> Reply:
        message, draft = self.message, self.project.inbox.backlog.drafts.of(self.message.id)

        def preview(event: Event) -> None:
            if isinstance(event, TextDelta):
                draft.write(event.text)

        return await self.project.chat(
            message.agent,
            message.text,
            customer=message.customer,
            conversation=conversation,
            on_event=None if message.address else preview,
            idempotency_key=message.id,
        )

    async def _bot(self) -> Bot:
        if not (settings := (await self.project.definition()).settings.channels.telegram):
            raise InvalidProject("The live publication has no channels.telegram.")
        return self.project.telegram.bot(settings)

    @asynccontextmanager
    async def _typing(self) -> AsyncIterator[None]:
        async def show() -> None:
            with contextlib.suppress(DeskhandError):
                while self.message.address:
                    await (await self._bot()).show_typing(self.message.address)
                    await asyncio.sleep(_TYPING_SECONDS)

        showing = asyncio.create_task(show())
        try:
            yield
        finally:
            showing.cancel()

    async def _deliver(self, parts: list[str]) -> None:
        backlog, message, failures = self.project.inbox.backlog, self.message, 0

        async def send_next() -> None:
            if self.parts_sent < len(parts):
                await (await self._bot()).send(message.address, parts[self.parts_sent])
                self.parts_sent += 1
            done = self.parts_sent >= len(parts)
            await backlog.note_sent(self.worker, message, self.parts_sent, done=done)

        while await backlog.has(self.worker, message):
            try:
                await _uninterrupted(send_next())
            except (BotFault, InvalidProject) as error:
                fault = error if isinstance(error, BotFault) else BotFault(error.message)
                if fault.is_final or backlog.is_stale(message):
                    log.warning("The reply to %s was not delivered. %s", message.id, fault.message)
                    await backlog.note_sent(self.worker, message, self.parts_sent, done=True)
                    return
                if not failures and fault.status != 429:
                    log.warning("The reply to %s has to wait. %s", message.id, fault.message)
                await asyncio.sleep(fault.retry_after or min(2**failures, _LONGEST_PAUSE_SECONDS))
                failures += 1


async def _uninterrupted(action: Coroutine[Any, Any, None]) -> None:
    """Telegram cannot tell a repeat, so a shutdown gives a send the time to be noted."""
    task = asyncio.create_task(action)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        with contextlib.suppress(Exception):
            await asyncio.wait_for(task, GRACE_SECONDS)
        raise
