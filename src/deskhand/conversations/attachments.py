"""Photos, documents and voice notes. Each belongs to a conversation, and goes when that does."""

import base64
import binascii
import json
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from deskhand import limits
from deskhand.agents.messages import storable
from deskhand.config.settings import ConversationSettings
from deskhand.config.units import format_size
from deskhand.conversations.log import Log
from deskhand.conversations.messages import Attachment
from deskhand.conversations.writer import Writer
from deskhand.documents.kinds import true_media_type
from deskhand.errors import ContentTooLarge, InvalidArguments, NotFound, QuotaExceeded
from deskhand.ids import CONTROL_CHARACTER

_ANONYMOUS_SHARE = 0.8
_NAME_CHARS = 200
# These turn the text around, and can make `gpj.exe` read as `exe.jpg`.
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Upload:
    """A file on its way into the log."""

    name: str
    type: str
    data: bytes = b""
    error: str | None = None
    """A messenger's file that could not be had says why: `too_large` or `unavailable`."""


def too_large(name: str) -> ContentTooLarge:
    most = format_size(limits.ATTACHMENT_BYTES)
    return ContentTooLarge(f"The attachment {name!r:.80} is over {most}. Send a smaller one.")


def check_count(count: int) -> None:
    if count > limits.ATTACHMENTS_PER_MESSAGE:
        raise InvalidArguments(
            f"A message takes {limits.ATTACHMENTS_PER_MESSAGE} attachments at most. Send fewer."
        )


def uploads_from(given: Sequence[Mapping[str, Any]]) -> list[Upload]:
    """Read `{name, type, data}` objects, whose data is bytes or base64."""
    check_count(len(given))
    uploads = []
    for each in given:
        name, data = str(each.get("name") or "file"), each.get("data")
        if isinstance(data, str):
            # The margin is for line breaks.
            if len(data) > limits.ATTACHMENT_BYTES * 1.4:
                raise too_large(name)
            try:
                data = base64.b64decode(data.encode().translate(None, b" \t\r\n"), validate=True)
            except (binascii.Error, ValueError):
                raise InvalidArguments(f"The data of {name!r:.80} is not base64.") from None
        if not isinstance(data, bytes) or not data:
            raise InvalidArguments(f"The attachment {name!r:.80} is empty. Send the file's data.")
        uploads.append(Upload(name, str(each.get("type") or ""), data))
    return uploads


async def store(
    writer: Writer,
    uploads: Sequence[Upload],
    settings: ConversationSettings,
    *,
    from_customer: bool = True,
    can_refuse: bool = True,
) -> str | None:
    """Store files, and return what their message keeps of them.

    A sender who cannot be refused has a file that does not fit recorded by its name alone.
    """
    if can_refuse:
        check_count(len(uploads))
    conversation, kept = writer.conversation, []
    owner = (
        (conversation.network or conversation.customer or conversation.id) if from_customer else ""
    )
    for upload in uploads:
        name, size, error = _file_name(upload.name), len(upload.data), upload.error
        try:
            if not error:
                await _check_room(writer, owner, name, size, settings)
        except (ContentTooLarge, QuotaExceeded) as refusal:
            if can_refuse:
                raise
            error = "too_large" if isinstance(refusal, ContentTooLarge) else "no_room"
        media_type = true_media_type(upload.data, upload.type, name)
        kept.append(attachment := Attachment(uuid.uuid4().hex, name, media_type, size, error))
        if not error:
            await writer.transaction.execute(
                "INSERT INTO attachments (project, id, conversation, owner, size, name, type, data)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                *(writer.project, attachment.id, conversation.id, owner),
                *(size, name, media_type, upload.data),
            )
    return json.dumps(kept, ensure_ascii=False) if kept else None


async def _check_room(
    writer: Writer, owner: str, name: str, size: int, settings: ConversationSettings
) -> None:
    if size > limits.ATTACHMENT_BYTES:
        raise too_large(name)
    # Uploads take turns, which keeps the quota exact across replicas.
    await writer.transaction.lock_table("attachments")
    [(total, own)] = await writer.transaction.execute(
        "SELECT coalesce(sum(size), 0), coalesce(sum(CASE WHEN owner = ? THEN size END), 0)"
        " FROM attachments WHERE project = ?",
        *(owner, writer.project),
    )
    share = _ANONYMOUS_SHARE if owner and writer.conversation.network else 1
    if total + size > settings.attachment_quota * share:
        setting = "attachment_quota"
    elif owner and own + size > settings.customer_attachment_quota:
        setting = "customer_attachment_quota"
    else:
        return
    raise QuotaExceeded(
        f"There is no room for the attachment {name!r:.80}, so the message was not taken. "
        f"The project's owner can raise 'conversations.{setting}'."
    )


def _file_name(given: str) -> str:
    name = CONTROL_CHARACTER.sub(" ", _DIRECTION_MARKS.sub("", storable(given)))
    # A long name loses its start, since its ending tells what kind of file it is.
    return re.split(r"[/\\]", name)[-1].strip()[-_NAME_CHARS:] or "file"


async def load(log: Log, conversation: str | None, id: str) -> tuple[Attachment, bytes]:
    """Return an attachment. If a conversation is named, another one's is not found."""
    sql = "SELECT conversation, name, type, data FROM attachments WHERE project = ? AND id = ?"
    found = await log.database.fetch(sql, log.project, id) if id.isalnum() else []
    for its_conversation, name, media_type, data in found:
        if conversation in (None, its_conversation):
            return Attachment(id, name, media_type, len(data)), bytes(data)
    raise NotFound("There is no such attachment.")
