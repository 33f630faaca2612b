"""Streams the preview of a reply to the visitor who waits for it."""

import time
from collections.abc import AsyncIterator
from contextlib import aclosing

from deskhand.channels.channel import ChannelContext
from deskhand.conversations.conversation import Conversation
from deskhand.http.events import event

# A takeover on another replica is seen only in the database, which is not read for every piece.
_CHECK_SECONDS = 0.25


async def reply_events(
    context: ChannelContext, conversation: Conversation, message_id: str
) -> AsyncIterator[bytes]:
    """Yield the pieces of a reply. A takeover empties the preview, and no more of it follows."""
    is_withheld, checked_at = conversation.state == "person", time.monotonic()
    async with aclosing(context.previews.watch(message_id)) as pieces:
        async for piece in pieces:
            if is_withheld:
                continue
            if time.monotonic() - checked_at > _CHECK_SECONDS:
                found = await context.log.conversations("id = ?", conversation.id)
                is_withheld = any(each.takeovers != conversation.takeovers for each in found)
                checked_at = time.monotonic()
            yield event({"text": "", "kept": ""} if is_withheld else vars(piece))
    if not context.previews.stopped:
        yield event({"done": True})
