"""The log as the widget's routes show it: each of the visitor's messages with its reply."""

import asyncio
import re
from typing import Any

from deskhand import limits
from deskhand.channels.widget.blocks import blocks
from deskhand.channels.widget.visitors import Visitor
from deskhand.conversations import attachments
from deskhand.conversations.log import Log
from deskhand.conversations.messages import IS_PUBLIC, Attachment, Message
from deskhand.errors import NotFound

# A thread has several conversations if its agent was changed under an earlier release.
_THEIRS = (
    "conversation IN"
    " (SELECT id FROM conversations WHERE project = ? AND customer = ? AND channel = 'widget')"
)
# Parsing more Markdown than this would hold up other requests.
_PARSED_IN_PLACE_CHARS = 2000


async def entries(log: Log, visitor: Visitor, after: int) -> list[dict[str, Any]]:
    """Return the latest entries whose number is above `after`, oldest first."""
    since = log.clock() - limits.WIDGET_SHOWN_SECONDS
    latest = await log.messages(
        f"{_THEIRS} AND {IS_PUBLIC} AND number > ? AND at > ? ORDER BY number DESC LIMIT ?",
        *(log.project, visitor.customer, after, since, 3 * limits.WIDGET_SHOWN_MESSAGES),
    )
    late = await _late_replies(log, visitor, latest)
    replies = {message.answers: message.text for message in latest if message.number not in late}
    shown = [
        message
        for message in reversed(latest)
        if (message.answers is None or message.number in late)
        and message.status not in ("returned", "asked")
    ]

    def build() -> list[dict[str, Any]]:
        return [
            _entry(message, visitor, replies.get(message.number, ""))
            for message in shown[-limits.WIDGET_SHOWN_MESSAGES :]
        ]

    is_long = sum(len(message.text) for message in latest) > _PARSED_IN_PLACE_CHARS
    return await asyncio.to_thread(build) if is_long else build()


async def _late_replies(log: Log, visitor: Visitor, messages: list[Message]) -> set[int]:
    """Return the numbers of the agent's replies to messages that had waited for a person.

    A page has read past those messages, so such a reply needs an entry of its own.
    """
    if not (replies := {each.number: each.answers for each in messages if each.answers}):
        return set()
    returns = await log.messages(
        f"{_THEIRS} AND number > ? AND event = 'returned'",
        *(log.project, visitor.customer, min(replies.values())),
    )
    return {
        reply
        for reply, asked in replies.items()
        if any(asked < each.number < reply for each in returns)
    }


async def has_number(log: Log, visitor: Visitor, number: int) -> bool:
    return bool(
        await log.messages(f"{_THEIRS} AND number = ?", log.project, visitor.customer, number)
    )


async def state_of(log: Log, visitor: Visitor) -> str:
    found = await log.conversations("customer = ? AND channel = 'widget'", visitor.customer)
    return max(found, key=lambda each: each.last_number).state if found else "agent"


async def load_attachment(log: Log, visitor: Visitor, id: str) -> tuple[Attachment, bytes]:
    """Return a file of a message that this visitor may see. No other file is found."""
    if re.fullmatch("[0-9a-f]{32}", id):
        for message in await log.messages(
            f"{_THEIRS} AND {IS_PUBLIC} AND attachments_json LIKE ?",
            *(log.project, visitor.customer, f"%{id}%"),
        ):
            # The id may also be some file's name.
            if any(each.id == id for each in message.attachments):
                return await attachments.load(log, message.conversation, id)
    raise NotFound("There is no such attachment.")


def _entry(message: Message, visitor: Visitor, reply: str) -> dict[str, Any]:
    entry = {
        "number": message.number,
        "author": message.author,
        "attachments": [each._asdict() for each in message.attachments],
        "buttons": message.buttons,
    }
    if message.question:
        # With no blocks, the page shows the text word for word.
        asked = {"id": None, "text": None, "reply": message.text, "blocks": None}
        return entry | asked | {"question": message.question}
    if message.author != "customer":
        return entry | {
            "id": None,
            "text": None,
            "reply": message.text,
            "blocks": blocks(message.text),
        }
    return entry | {
        "id": message.id.removeprefix(visitor.id_prefix),
        "text": message.text,
        "reply": None if message.status in ("waiting", "answering") else reply,
        "blocks": blocks(reply) if reply else [],
    }
