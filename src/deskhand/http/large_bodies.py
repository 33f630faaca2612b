"""Bounds the memory that messages with attachments hold, for each sender and for all of them."""

import asyncio
from collections.abc import Callable

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import Message

from deskhand import limits
from deskhand.errors import ContentTooLarge, InvalidArguments, RateLimited

_RETRY_SECONDS = 5


class LargeBodies:
    """A body takes room as its bytes arrive, so merely announcing one keeps nobody out."""

    def __init__(self, most_bytes: int, most_per_sender: int | None = None) -> None:
        self._most_bytes = most_bytes
        self._most_per_sender = most_per_sender
        self.held: set[HeldBody] = set()

    def admit(self, body: "HeldBody", size: int) -> None:
        others = self.held - {body}
        own = [each.size for each in others if each.sender == body.sender]
        if (
            len(own) == self._most_per_sender
            or size + sum(own) > limits.MESSAGE_REQUEST_BYTES
            or size + sum(each.size for each in others) > self._most_bytes
        ):
            raise RateLimited(
                "Too many large messages are on their way at once. Send this one again shortly.",
                _RETRY_SECONDS,
            )
        self.held.add(body)


class HeldBody:
    """It keeps its room until the last `with` block on it ends. A turn can outlast its request."""

    def __init__(
        self, bodies: LargeBodies, sender: object, check_large: Callable[[], None] = lambda: None
    ) -> None:
        """`check_large` is called once, if the body turns out to be large, and may refuse it."""
        self._bodies = bodies
        self._check_large = check_large
        self._users = self._values = 0
        self.sender = sender
        self.size = 0

    def __enter__(self) -> None:
        self._users += 1

    def __exit__(self, *error: object) -> None:
        self._users -= 1
        if not self._users:
            self._bodies.held.discard(self)

    @property
    def is_large(self) -> bool:
        return self in self._bodies.held

    async def read(self, request: Request) -> Request:
        """Return the request with its body read, or refuse it as soon as it has no room."""

        async def counted() -> Message:
            message = await request.receive()
            self._add(message.get("body", b""))
            return message

        self._make_room(int(request.headers.get("content-length", 0)))
        whole = Request(request.scope, counted)
        try:
            async with asyncio.timeout(limits.UPLOAD_SECONDS):
                await whole.body()
        except (TimeoutError, ClientDisconnect):
            raise InvalidArguments("The message did not arrive whole. Send it again.") from None
        request.scope["held_body"] = self
        return whole

    def _add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        # Once parsed, tiny values take many times their size. Base64 has none of these marks.
        self._values += chunk.count(b",") + chunk.count(b"[") + chunk.count(b"{")
        if self.size > limits.REQUEST_BYTES and self._values > limits.MESSAGE_REQUEST_VALUES:
            raise ContentTooLarge("The body has too many values. Only its files may be large.")
        self._make_room(self.size)

    def _make_room(self, size: int) -> None:
        if size > limits.REQUEST_BYTES:
            if not self.is_large:
                self._check_large()
            self._bodies.admit(self, size)


def body_of(request: Request) -> HeldBody:
    held: HeldBody = request.scope["held_body"]
    return held
