"""A finished turn in the log: its reply among the messages, and its trace beside them."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from deskhand.agents.exchanges import Responder, TurnResult, fallback_reply
from deskhand.agents.messages import SEPARATOR
from deskhand.agents.replies import Reply, ReplyQuestion, ToolCall
from deskhand.conversations.activity import Usage
from deskhand.conversations.log import Log
from deskhand.conversations.messages import Message
from deskhand.conversations.writer import Writer
from deskhand.errors import CustomerErased, Recorded
from deskhand.records.erasures import Erased

_USAGE = ("input_tokens", "output_tokens", "cached_tokens", "model", "cost", "first_token_seconds")


@dataclass(frozen=True)
class StoredTurn:
    number: int
    agent: str
    publication: int | None
    first_message: int
    reply_message: int
    finished_at: float
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    model: str | None
    cost: float | None
    first_token_seconds: float | None
    error: str | None
    trace: str
    note: str | None

    @property
    def usage(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _USAGE}

    def tool_calls(self, reply: str) -> list[dict[str, Any]]:
        if '"tool-call"' not in self.trace:
            return []
        from deskhand.agents import traces

        return traces.call_details(traces.load(self.trace, reply))


_NAMES = [field.name for field in fields(StoredTurn)]
_COLUMNS = ", ".join(_NAMES)


async def read(log: Log, conversation: str, after: int, limit: int) -> list[StoredTurn]:
    found = await log.database.fetch(
        f"SELECT {_COLUMNS} FROM turns WHERE project = ? AND conversation = ? AND number > ?"
        " ORDER BY number LIMIT ?",
        *(log.project, conversation, after, limit),
    )
    return [StoredTurn(*row) for row in found]


async def save(
    writer: Writer,
    asked: Sequence[Message],
    responder: Responder,
    result: TurnResult,
    began: float,
    *,
    withheld: bool,
    deliver_within: float | None,
) -> Reply | None:
    """Store a turn and return its reply, unless its messages were erased or answered meanwhile."""
    conversation, transaction = writer.conversation, writer.transaction
    number = conversation.turns + 1
    if not await writer.change(asked, status="answered", turn=number):
        return None
    if result.mentioned:
        erased = await Erased.since(transaction, writer.project, began)
        if erased.among(result.mentioned):
            result = replace(result, reply=erased_reply(responder, result.reply), trace="")
            result = replace(result, mentioned=set(), note=None)
    reply, source = result.reply, uuid.uuid4().hex if result.mentioned else None
    writer.mention(source or "", result.mentioned)
    details: dict[str, Any] = {"turn": number, "answers": asked[-1].number, "source": source}
    if withheld:
        # The staff are shown what the model had written, but not a fallback for its being stopped.
        draft, reply = "" if reply.error else reply.text, replace(reply, text="", error=None)
        message = writer.note("agent", responder.name, draft, status="withheld", **details)
        conversation.unread += len(asked)
    else:
        message = writer.send(
            "agent", responder.name, reply.text, deliver_within=deliver_within, **details
        )
    conversation.turns, conversation.failed = number, conversation.failed or reply.failed
    writer.usage = Usage.of_turn(
        reply.input_tokens, reply.output_tokens, reply.cost, failed=reply.failed
    )
    turn = StoredTurn(
        number=number,
        agent=responder.name,
        publication=responder.publication,
        first_message=asked[0].number,
        reply_message=message.number,
        finished_at=writer.now,
        error=reply.error.code if reply.error else None,
        trace=result.trace,
        note=result.note and json.dumps(result.note, ensure_ascii=False),
        **{name: getattr(reply, name) for name in _USAGE},
    )
    await transaction.execute(
        f"INSERT INTO turns (project, conversation, {_COLUMNS}) VALUES (?, ?{', ?' * len(_NAMES)})",
        *(writer.project, conversation.id, *vars(turn).values()),
    )
    if result.seen_urls is not None:
        await transaction.execute(
            "UPDATE conversations SET seen_urls = ? WHERE project = ? AND id = ?",
            *(result.seen_urls, writer.project, conversation.id),
        )
    return replace(reply, state=conversation.state)


def with_question(reply: Reply, message: Message | None) -> Reply:
    """Add the question that a process asks after a reply, as the reply's last paragraph."""
    if not (message and message.question):
        return reply
    question = ReplyQuestion(message.question, message.text, message.buttons)
    text = SEPARATOR.join(filter(None, [reply.text, message.text]))
    return replace(reply, text=text, question=question)


def erased_reply(responder: Responder, reply: Reply) -> Reply:
    """Return what a caller gets in place of a reply that may hold an erased customer's values."""
    fallback = fallback_reply(responder.reader.agent, responder.project, None)
    return replace(reply, text=fallback, tool_calls=[], error=CustomerErased.meanwhile())


async def first_reply(log: Log, asked: Message) -> Reply | None:
    """Return the reply that an answered message got, for a caller who sends it again."""
    for turn in await read(log, asked.conversation, (asked.turn or 1) - 1, 1):
        place = (asked.conversation, turn.reply_message)
        for message in await log.messages("conversation = ? AND number = ?", *place):
            cause = "The turn with this idempotency key failed. Use a new key to try again."
            error = Recorded({"code": turn.error, "message": cause}) if turn.error else None
            calls = [
                ToolCall(call["name"], call["arguments"], call["result"])
                for call in turn.tool_calls(message.text)
            ]
            text = message.text if message.is_public else ""
            reply = Reply(text, asked.conversation, calls, error, **turn.usage)
            # A question that came with the reply was stored in the same instant.
            beside = (asked.conversation, message.number + 1, message.at)
            after = await log.messages("conversation = ? AND number = ? AND at = ?", *beside)
            return with_question(reply, next(iter(after), None))
    return None
