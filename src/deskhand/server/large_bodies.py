"""Bounds the memory that messages with attachments hold, for each token and for all of them."""

from fastapi import Request
from starlette.types import Message

from deskhand import limits
from deskhand.errors import ContentTooLarge, RateLimited

_RETRY_SECONDS = 5


class LargeBodies:
    """A body takes room as its bytes arrive, so merely announcing one keeps nobody out."""

    def __init__(self) -> None:
        self.held: set[HeldBody] = set()

    def check_room(self, body: "HeldBody", size: int) -> None:
        others = self.held - {body}
        own = sum(each.size for each in others if each.token == body.token)
        if (
            size + own > limits.MESSAGE_REQUEST_BYTES
            or size + sum(each.size for each in others) > limits.MESSAGE_BYTES_IN_FLIGHT
        ):
            raise RateLimited(
                "Too many large messages are being answered at once. Send this one again shortly.",
                _RETRY_SECONDS,
            )


class HeldBody:
    """It keeps its room until the last `with` block on it ends. A turn can outlast its request."""

    def __init__(self, bodies: LargeBodies, token: object) -> None:
        self._bodies = bodies
        self._users = self._values = 0
        self.token = token
        self.size = 0

    def __enter__(self) -> None:
        self._users += 1

    def __exit__(self, *error: object) -> None:
        self._users -= 1
        if not self._users:
            self._bodies.held.discard(self)

    async def read(self, request: Request) -> Request:
        """Return the request with its body read, or refuse it as soon as it has no room."""

        async def counted() -> Message:
            message = await request.receive()
            self._add(message.get("body", b""))
            return message

        if (stated := int(request.headers.get("content-length", 0))) > limits.REQUEST_BYTES:
            self._bodies.check_room(self, stated)
        whole = Request(request.scope, counted)
        await whole.body()
        request.scope["held_body"] = self
        return whole

    def _add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        # Once parsed, tiny values take many times their size. Base64 has none of these marks.
        self._values += chunk.count(b",") + chunk.count(b"[") + chunk.count(b"{")
        if self.size > limits.REQUEST_BYTES:
            if self._values > limits.MESSAGE_REQUEST_VALUES:
                raise ContentTooLarge("The body has too many values. Only its files may be large.")
            self._bodies.check_room(self, self.size)
            self._bodies.held.add(self)


def body_of(request: Request) -> HeldBody:
    held: HeldBody = request.scope["held_body"]
    return held
