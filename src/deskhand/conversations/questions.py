"""Turns for callers who wait for the reply: the API, `/v1`, the console and `Project.chat`."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

from deskhand.agents.exchanges import Responder
from deskhand.agents.messages import SEPARATOR, checked_message
from deskhand.agents.replies import OnEvent, Reply, TextDelta
from deskhand.conversations import attachments, turns
from deskhand.conversations.attachments import Upload
from deskhand.conversations.confirmations import Arrival, Confirmations
from deskhand.conversations.leases import Hold, LeaseLost
from deskhand.conversations.log import Log, NoConversation
from deskhand.conversations.messages import Message
from deskhand.conversations.states import return_if_overdue
from deskhand.conversations.taking import Attempt, TurnTaker
from deskhand.conversations.turn_steps import TurnSteps
from deskhand.errors import CustomerErased
from deskhand.ids import optional_id, stable_id

_LEASE_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Question:
    conversation: str
    customer: str | None
    text: str
    uploads: Sequence[Upload] = ()
    idempotency_key: str | None = None
    history: Sequence[tuple[str, str]] | None = None
    on_event: OnEvent | None = None
    answers: str | None = None
    """The text is for the `confirm` node's question with this id, and for no other."""


def checked_question(
    agent: str,
    text: str,
    customer: str | None,
    conversation: str | None,
    on_event: OnEvent | None,
    idempotency_key: str | None,
    history: Sequence[tuple[str, str]] | None,
    files: Sequence[Mapping[str, Any]],
    answers: str | None,
) -> Question:
    """Check the arguments of `Project.chat`."""
    key = optional_id("idempotency key", idempotency_key)
    customer, uploads = optional_id("customer", customer), attachments.uploads_from(files)
    text = checked_message(text, may_be_empty=bool(uploads))
    answers = optional_id("question in 'answers'", answers)
    # A repeated first message must find the conversation that it began.
    new = uuid.uuid5(uuid.NAMESPACE_OID, repr((agent, customer, key))) if key else uuid.uuid4()
    conversation = optional_id("conversation", conversation) or new.hex
    return Question(conversation, customer, text, uploads, key, history, on_event, answers)


class Questions:
    def __init__(self, log: Log, taker: TurnTaker) -> None:
        self._log = log
        self._taker = taker
        self._callers: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def ask(self, question: Question, responder: Callable[[], Awaitable[Responder]]) -> Reply:
        """Take a turn in the caller's own task, once those asked for before it have ended."""
        began, id = time.time(), question.conversation
        # The lease is polled for, so without this queue a later caller could get it first.
        async with self._callers.setdefault(id, asyncio.Lock()):
            agent = await responder()
            try:
                reply = await self._answer(question, agent, began)
            except (CustomerErased, LeaseLost, NoConversation):
                reply = None
        return reply or turns.erased_reply(agent, Reply("", id))

    async def _answer(self, question: Question, agent: Responder, began: float) -> Reply | None:
        hold, reply = Hold(question.conversation), None
        try:
            while not (stored := await self._store(question, agent, began, hold)):
                await asyncio.sleep(_LEASE_POLL_SECONDS)
            asked, state = stored
            if asked.status == "asked":
                reply = await self._take_turn(question, Attempt(agent, [asked], began, hold))
        finally:
            if not reply and hold.takeovers is not None:
                await self._taker.leases.abandon(hold)
        # A person has the conversation, or the same key was answered before or just now.
        if not reply and (now := await self._log.reread(asked)):
            first = await turns.first_reply(self._log, now) if now.turn else None
            reply = replace(first or Reply("", hold.conversation), state=state)
        return reply

    async def _store(
        self, question: Question, agent: Responder, began: float, hold: Hold
    ) -> tuple[Message, str] | None:
        """Return the stored message and the state, or None while another turn has the lease."""
        id, key = question.conversation, question.idempotency_key
        message_id = key and f"api:{stable_id(id, key)}"
        async with self._log.lock_named(id, agent.name, question.customer, began) as writer:
            conversation = writer.conversation
            await return_if_overdue(writer)
            asked = await writer.find(message_id) if message_id else None
            if conversation.state != "agent":
                if asked and asked.status == "asked":
                    [asked] = await writer.hold([asked])
            elif not asked or asked.status == "asked":
                if not conversation.turn.take(hold.holder):
                    return None
                hold.takeovers = conversation.takeovers
            if not asked:
                files = await attachments.store(
                    writer, question.uploads, agent.project.conversations
                )
                asked = writer.receive(question.text, "asked", message_id, files)
                arrival = Arrival(question.answers, sent_by=began)
                await Confirmations(writer).take_answer(asked, arrival, agent.project.locale)
            return asked, conversation.state

    async def _take_turn(self, question: Question, attempt: Attempt) -> Reply | None:
        async def is_stored() -> bool:
            return await self._log.reread(attempt.messages[0]) is not None

        # Nobody else can answer this caller, so the loss of the lease does not stop the turn.
        attempt.hold.still_wanted, key = is_stored, question.idempotency_key
        if key:
            turn = (attempt.messages[0], repr((question.conversation, key)), attempt.began)
            attempt.steps = TurnSteps(self._log, *turn, is_new=False)
        try:
            await self._taker.take(
                attempt,
                given_history=question.history,
                on_event=question.on_event,
            )
        except asyncio.CancelledError:
            # A cancelled turn with a key will be asked for again, and must then be taken again.
            if attempt.result and not key:
                await self._save(attempt)
            raise
        reply = await self._save(attempt)
        # A reader of the stream is given a failed turn's whole text at its end.
        if reply and reply.question and question.on_event and not reply.failed:
            gap = SEPARATOR if reply.text != reply.question.text else ""
            question.on_event(TextDelta(gap + reply.question.text))
        return reply

    async def _save(self, attempt: Attempt) -> Reply | None:
        async with self._log.lock(attempt.hold.conversation) as writer:
            reply = await self._taker.save(writer, attempt, deliver_within=None)
        self._taker.observe(None, reply)
        return reply
