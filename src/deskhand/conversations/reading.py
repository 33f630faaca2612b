"""Puts messages and their attachments into words for the model. What a file gave is kept."""

import asyncio
import json
from collections.abc import Sequence

from deskhand import limits
from deskhand.agents.attachments import AttachmentReader, Contents, describe
from deskhand.agents.exchanges import Said
from deskhand.agents.messages import SEPARATOR
from deskhand.conversations import attachments
from deskhand.conversations.log import Log
from deskhand.conversations.messages import Attachment, Message
from deskhand.errors import NotFound

# Each try can hold a turn up, so a file that is older than this gets only one more.
_RETRY_SECONDS = 3600


async def as_said(
    log: Log, messages: Sequence[Message], reader: AttachmentReader
) -> dict[str, Said]:
    """Return each message by its id. Only the latest files are opened, and the rest are named."""
    readable = [
        (message, each)
        for message in messages
        if message.author == "customer"
        for each in message.attachments
        if not each.error and reader.can_read(each.type)
    ][-limits.ATTACHMENTS_PER_MESSAGE :]
    read = await asyncio.gather(*(_contents(log, reader, *pair) for pair in readable))
    contents = {each.id: found for (_, each), found in zip(readable, read, strict=True)}
    return {message.id: _said(message, contents) for message in messages}


def _said(message: Message, contents: dict[str, Contents]) -> Said:
    lines = [message.text]
    if message.author == "person":
        lines[0] = f"[A person on the staff wrote:] {message.text}"
    for each in message.attachments:
        if each.error:
            lines.append(
                f"[The file {json.dumps(each.name, ensure_ascii=False)} could not be kept.]"
            )
        elif message.author == "customer":
            lines.append(describe(each.name, each.type, each.size, contents.get(each.id)))
        else:
            lines.append(f"[Sent with it: {json.dumps(each.name, ensure_ascii=False)}]")
    if message.buttons:
        lines.append(f"[Buttons: {' | '.join(message.buttons)}]")
    shown = (contents[each.id].image for each in message.attachments if each.id in contents)
    return Said(message.author, SEPARATOR.join(filter(None, lines)), tuple(filter(None, shown)))


async def _contents(
    log: Log, reader: AttachmentReader, message: Message, attachment: Attachment
) -> Contents:
    this = (log.project, attachment.id)
    sql = "SELECT text, image FROM attachment_readings WHERE project = ? AND id = ?"
    for text, image in await log.database.fetch(sql, *this):
        return Contents(text, image and bytes(image))
    try:
        _, data = await attachments.load(log, message.conversation, attachment.id)
    except NotFound:
        return Contents()
    most_chars = limits.ATTACHMENT_TEXT_CHARS // len(message.attachments)
    contents = await reader.read(attachment.name, attachment.type, data, message.text, most_chars)
    if contents.may_pass and log.clock() - message.at < _RETRY_SECONDS:
        return contents
    # The lock keeps this from being added behind an erasure.
    async with log.lock(message.conversation) as writer:
        await writer.transaction.execute(
            "INSERT INTO attachment_readings (project, id, conversation, text, image)"
            " SELECT project, id, conversation, ?, ? FROM attachments WHERE project = ? AND id = ?"
            " ON CONFLICT DO NOTHING",
            *(contents.text, contents.image, *this),
        )
    return contents
