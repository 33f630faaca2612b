"""The log as the widget's routes show it: each of the visitor's messages with its reply."""

from typing import Any

from deskhand import limits
from deskhand.channels.widget.visitors import Visitor
from deskhand.conversations.log import Log
from deskhand.conversations.messages import IS_PUBLIC, Message

# A thread has several conversations if its agent was changed under an earlier release.
_THEIRS = (
    "conversation IN"
    " (SELECT id FROM conversations WHERE project = ? AND customer = ? AND channel = 'widget')"
)


async def entries(log: Log, visitor: Visitor, after: int) -> list[dict[str, Any]]:
    """Return the latest entries whose number is above `after`, oldest first."""
    since = log.clock() - limits.WIDGET_SHOWN_SECONDS
    latest = await log.messages(
        f"{_THEIRS} AND {IS_PUBLIC} AND number > ? AND at > ? ORDER BY number DESC LIMIT ?",
        *(log.project, visitor.customer, after, since, 3 * limits.WIDGET_SHOWN_MESSAGES),
    )
    replies = {message.answers: message.text for message in latest}
    shown = [
        _entry(message, visitor, replies.get(message.number, ""))
        for message in reversed(latest)
        if message.answers is None and message.status not in ("returned", "asked")
    ]
    return shown[-limits.WIDGET_SHOWN_MESSAGES :]


async def has_number(log: Log, visitor: Visitor, number: int) -> bool:
    return bool(
        await log.messages(f"{_THEIRS} AND number = ?", log.project, visitor.customer, number)
    )


def _entry(message: Message, visitor: Visitor, reply: str) -> dict[str, Any]:
    if message.author != "customer":
        return {"number": message.number, "id": None, "text": None, "reply": message.text}
    return {
        "number": message.number,
        "id": message.id.removeprefix(visitor.id_prefix),
        "text": message.text,
        "reply": None if message.status in ("waiting", "answering") else reply,
    }
