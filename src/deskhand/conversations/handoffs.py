"""Who answers a conversation: the agent, nobody while it waits for a person, or a person."""

import contextlib
import math
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from deskhand import limits
from deskhand.agents.messages import checked_message, storable
from deskhand.config.definition import Definition
from deskhand.config.handoff import HandoffSettings
from deskhand.conversations import attachments
from deskhand.conversations.attachments import Upload
from deskhand.conversations.confirmations import Confirmations
from deskhand.conversations.conversation import Conversation
from deskhand.conversations.log import Log, NoConversation
from deskhand.conversations.messages import Message
from deskhand.conversations.states import give_back, return_if_overdue
from deskhand.conversations.writer import Writer
from deskhand.errors import AlreadyTaken, NotFound
from deskhand.ids import checked_id, optional_id, stable_id
from deskhand.processes import triggers
from deskhand.processes.run_table import RunTable
from deskhand.processes.runtime import HandoffRequest, Runtime
from deskhand.records import erasures

_RETURNED_AT_ONCE = 100
_HANDED_OFF = "A person will answer in this chat. Tell the customer so, in one sentence."


class Handoffs:
    def __init__(
        self,
        log: Log,
        runs: RunTable,
        current: Callable[[], Awaitable[Runtime]],
        stop_turns: Callable[[], Awaitable[None]],
    ) -> None:
        """`stop_turns` ends at once this process's turns in conversations that were taken."""
        self._log = log
        self._runs = runs
        self._current = current
        self._stop_turns = stop_turns

    async def hand_off(self, definition: Definition, request: HandoffRequest) -> dict[str, Any]:
        """Make a conversation wait for a person, unless it is outside their hours."""
        id, live = await self._conversation_of(request), await self._current()
        is_watched = any(each.trigger.conversation for each in live.definition.processes.values())
        snapshot = await live.snapshot() if is_watched else ""
        reason = " ".join(storable(request.reason).split())[: limits.HANDOFF_REASON_CHARS]
        event_id = request.key and f"handoff:{stable_id(id, request.key)}"
        async with self._log.lock(id) as writer:
            conversation = writer.conversation
            await erasures.check(
                writer.transaction, writer.project, request.began, *conversation.customers
            )
            await return_if_overdue(writer)
            settings = _settings_of(definition, conversation)
            now = datetime.fromtimestamp(writer.now, ZoneInfo(definition.settings.timezone))
            back_at = settings.next_opening(now) if conversation.state == "agent" else None
            if conversation.state == "agent" and not (event_id and await writer.find(event_id)):
                # Staff should see in the morning who asked for them at night.
                conversation.unread = max(conversation.unread, 1)
                conversation.handoff_reason = reason
                event = "out_of_hours" if back_at else "handed_off"
                noted = writer.note("system", request.by, reason, event=event, id=event_id)
                if not back_at:
                    conversation.state, conversation.waiting_since = "waiting", writer.now
                    _restart_wait(writer, settings)
                    given = {
                        "conversation": id,
                        "customer": conversation.customer_at(writer.now),
                        "reason": reason,
                    }
                    for run in triggers.runs_for_wait(
                        live.definition,
                        snapshot,
                        stable_id(writer.project, noted.id),
                        given,
                        request,
                    ):
                        await self._runs.add(writer.transaction, run)
        if back_at:
            return {
                "handed_off": False,
                "back_at": back_at.isoformat(),
                "message": f"Nobody is at the desk now. People are back on {back_at:%A}, "
                f"{back_at.day} {back_at:%B} at {back_at:%H:%M}. Tell the customer so.",
            }
        return {"handed_off": True, "back_at": None, "message": _HANDED_OFF}

    async def _conversation_of(self, request: HandoffRequest) -> str:
        if request.conversation:
            conversation = await self._log.get(request.conversation)
            if request.customer not in (None, *conversation.customers):
                raise NoConversation(request.conversation)
            return conversation.id
        # One query for each column lets each use its index.
        latest = "= ? ORDER BY updated_at + 0 DESC LIMIT 1"
        found = await self._log.conversations(f"customer {latest}", request.customer)
        found += await self._log.conversations(f"identified {latest}", request.customer)
        if found:
            return max(found, key=lambda each: each.updated_at).id
        raise NotFound(
            "There is no conversation here to hand off. Name one, or a customer who has one."
        )

    async def take(self, id: str, person: str, *, force: bool = False) -> str:
        """Give a conversation to a person, and return its state. Of two who try, one is refused."""
        definition = (await self._current()).definition
        async with self._log.lock(checked_id("conversation", id)) as writer:
            await return_if_overdue(writer)
            if (other := writer.conversation.assignee) not in (None, person) and not force:
                raise AlreadyTaken(
                    f"{other} has taken this conversation already. Leave it to them."
                )
            await _assign(writer, person, definition)
        await self._stop_turns()
        return writer.conversation.state

    async def release(self, id: str, person: str) -> str:
        """Give a conversation back to the agent, which goes on at the customer's next message."""
        async with self._log.lock(checked_id("conversation", id)) as writer:
            if writer.conversation.state != "agent":
                # It stays unread if it is: the customer may have written a moment ago.
                give_back(writer)
                writer.note("system", person, "", event="released")
        return writer.conversation.state

    async def reply(
        self,
        id: str,
        person: str,
        text: str,
        uploads: Sequence[Upload] = (),
        idempotency_key: str | None = None,
    ) -> Message:
        """Send a person's message. It takes the conversation if nobody has."""
        text, definition = (
            checked_message(text, may_be_empty=bool(uploads)),
            (await self._current()).definition,
        )
        key = optional_id("idempotency key", idempotency_key)
        message_id = key and f"person:{stable_id(id, key)}"
        async with self._log.lock(checked_id("conversation", id)) as writer:
            if message_id and (known := await writer.find(message_id)):
                return known
            await _assign(writer, writer.conversation.assignee or person, definition)
            quota = definition.settings.conversations
            files = await attachments.store(writer, uploads, quota, from_customer=False)
            message = writer.send("person", person, text, id=message_id, attachments_json=files)
            writer.conversation.unread, writer.conversation.waiting_since = 0, None
        await self._stop_turns()
        return message

    async def note(
        self, id: str, person: str, text: str, idempotency_key: str | None = None
    ) -> Message:
        """Add a note for the staff. Neither the customer nor the model ever sees it."""
        key = optional_id("idempotency key", idempotency_key)
        note_id = key and f"note:{stable_id(id, key)}"
        async with self._log.lock(checked_id("conversation", id)) as writer:
            if note_id and (known := await writer.find(note_id)):
                return known
            return writer.note("person", person, checked_message(text), id=note_id)

    async def mark_read(self, id: str) -> None:
        if (await self._log.get(id)).unread:
            async with self._log.lock(id) as writer:
                writer.conversation.unread = 0

    async def return_overdue(self) -> bool:
        """Give the agent those that people have left for too long. Say whether there are more."""
        overdue = await self._log.conversations(
            "return_at <= ? LIMIT ?", self._log.clock(), _RETURNED_AT_ONCE
        )
        for conversation in overdue:
            with contextlib.suppress(NoConversation):
                async with self._log.lock(conversation.id) as writer:
                    await return_if_overdue(writer)
        return len(overdue) == _RETURNED_AT_ONCE


def _settings_of(definition: Definition, conversation: Conversation) -> HandoffSettings:
    agent = definition.agents.get(conversation.agent)
    return agent.handoff if agent and agent.handoff else HandoffSettings()


def _restart_wait(writer: Writer, settings: HandoffSettings) -> None:
    seconds = settings.return_after
    writer.conversation.return_at = None if math.isinf(seconds) else writer.now + seconds


async def _assign(writer: Writer, person: str, definition: Definition) -> None:
    conversation = writer.conversation
    if conversation.assignee != person:
        conversation.state, conversation.assignee = "person", person
        conversation.takeovers += 1
        writer.note("system", person, "", event="taken")
        await Confirmations(writer).withdraw_all()
    _restart_wait(writer, _settings_of(definition, conversation))
