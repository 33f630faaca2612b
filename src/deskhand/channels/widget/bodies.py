"""Reads a posted message. Anyone can post one, so the memory that large ones take is bounded."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fastapi import Request
from pydantic import BaseModel, Field, ValidationError

from deskhand import limits
from deskhand.conversations.attachments import Upload, uploads_from
from deskhand.errors import InvalidArguments
from deskhand.http.bodies import AttachmentIn
from deskhand.http.large_bodies import HeldBody, LargeBodies

MESSAGE_ID = r"^[A-Za-z0-9_-]{1,64}$"
_SHAPE = (
    "Send a JSON object of 'text' and 'id': up to 64 letters, digits, '-' and '_'. "
    "It may also have 'locale', and 'attachments', each with 'name', 'type' and 'data' in base64."
)


class PostedMessage(BaseModel, extra="forbid"):
    id: str = Field(pattern=MESSAGE_ID)
    text: str = ""
    locale: str = ""
    answers: str | None = Field(default=None, max_length=64)
    """A pressed button gives its entry's `question`, or an empty text if that has none."""
    seen: int | None = None
    """The page showed the entries up to this number when the visitor sent the message."""
    attachments: list[AttachmentIn] = Field(default_factory=list)


class BodyReader:
    """It has room of its own, so that visitors cannot use up the API's."""

    def __init__(self) -> None:
        self._bodies = LargeBodies(limits.WIDGET_UPLOAD_BYTES, limits.WIDGET_UPLOADS_PER_ADDRESS)

    @asynccontextmanager
    async def read(
        self, request: Request, network: str, check_large: Callable[[], None]
    ) -> AsyncIterator[tuple[PostedMessage, list[Upload]]]:
        """Hold a message until it is stored. `check_large` may refuse a large one unread."""
        held = HeldBody(self._bodies, network, check_large)
        with held:
            body = await (await held.read(request)).body()
            parsed = await asyncio.to_thread(_parse, body) if held.is_large else _parse(body)
            del body
            yield parsed


def _parse(body: bytes) -> tuple[PostedMessage, list[Upload]]:
    try:
        message = PostedMessage.model_validate_json(body)
    except ValidationError:
        raise InvalidArguments(_SHAPE) from None
    uploads = uploads_from([dict(each) for each in message.attachments])
    return message.model_copy(update={"attachments": []}), uploads
