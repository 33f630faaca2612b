"""Reads a posted message. Anyone can post one, so the memory that large ones take is bounded."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from fastapi import Request
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import ClientDisconnect

from deskhand import limits
from deskhand.conversations.attachments import Upload, uploads_from
from deskhand.errors import InvalidArguments, RateLimited
from deskhand.http.bodies import AttachmentIn

MESSAGE_ID = r"^[A-Za-z0-9_-]{1,64}$"
_SHAPE = (
    "Send a JSON object of 'text' and 'id': up to 64 letters, digits, '-' and '_'. "
    "It may also have 'locale', and 'attachments', each with 'name', 'type' and 'data' in base64."
)
_BUSY = "Too many files are being sent just now. Try again in a moment."
_BUSY_SECONDS = 10


class PostedMessage(BaseModel, extra="forbid"):
    id: str = Field(pattern=MESSAGE_ID)
    text: str = ""
    locale: str = ""
    attachments: list[AttachmentIn] = Field(default_factory=list)


@dataclass(eq=False)
class _LargeBody:
    network: str
    received: int = 0


class BodyReader:
    """A body takes room as its bytes arrive, so that merely announcing one keeps nobody out."""

    def __init__(self) -> None:
        self._in_flight: set[_LargeBody] = set()

    @asynccontextmanager
    async def read(
        self, request: Request, network: str, check_large: Callable[[], None]
    ) -> AsyncIterator[tuple[PostedMessage, list[Upload]]]:
        """Hold a message until it is stored. `check_large` may refuse a large one unread."""
        large, body = _LargeBody(network), bytearray()

        def make_room(size: int) -> None:
            if size <= limits.REQUEST_BYTES:
                return
            if large not in self._in_flight:
                check_large()
            self._check_room(large, size)
            self._in_flight.add(large)

        try:
            make_room(int(request.headers.get("content-length", 0)))
            try:
                async with asyncio.timeout(limits.WIDGET_UPLOAD_SECONDS):
                    async for chunk in request.stream():
                        make_room(len(body) + len(chunk))
                        body += chunk
                        large.received = len(body)
            except (TimeoutError, ClientDisconnect):
                raise InvalidArguments("The message did not arrive whole. Send it again.") from None
            is_large = large in self._in_flight
            parsed = await asyncio.to_thread(_parse, body) if is_large else _parse(body)
            body.clear()
            yield parsed
        finally:
            self._in_flight.discard(large)

    def _check_room(self, large: _LargeBody, size: int) -> None:
        others = self._in_flight - {large}
        neighbours = [each for each in others if each.network == large.network]
        if (
            len(neighbours) >= limits.WIDGET_UPLOADS_PER_ADDRESS
            or size + sum(each.received for each in neighbours) > limits.MESSAGE_REQUEST_BYTES
            or size + sum(each.received for each in others) > limits.WIDGET_UPLOAD_BYTES
        ):
            raise RateLimited(_BUSY, _BUSY_SECONDS)


def _parse(body: bytearray) -> tuple[PostedMessage, list[Upload]]:
    # Millions of tiny values would take many times the body's size. Base64 has no commas.
    if body.count(b",") > 2 * limits.MESSAGE_CHARS:
        raise InvalidArguments(_SHAPE)
    try:
        message = PostedMessage.model_validate_json(body)
    except ValidationError:
        raise InvalidArguments(_SHAPE) from None
    uploads = uploads_from([dict(each) for each in message.attachments])
    return message.model_copy(update={"attachments": []}), uploads
