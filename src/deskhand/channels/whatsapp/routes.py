"""The handshake by which Meta checks a webhook's address before it saves it."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse

from deskhand.channels.signed import is_same
from deskhand.errors import Forbidden


def add_handshake(router: APIRouter, path: str, token_of: Callable[[], Awaitable[str]]) -> None:
    @router.get(path, response_class=PlainTextResponse)
    async def verify_whatsapp_webhook(
        mode: Annotated[str, Query(alias="hub.mode")] = "",
        token: Annotated[str, Query(alias="hub.verify_token")] = "",
        challenge: Annotated[str, Query(alias="hub.challenge")] = "",
    ) -> PlainTextResponse:
        """Meta calls this. It gets its challenge back if it gives the verify token."""
        expected = await token_of()
        if not (expected and is_same(token, expected) and mode == "subscribe"):
            raise Forbidden(
                "Send hub.mode=subscribe, and channels.whatsapp.verify_token as "
                "hub.verify_token. That setting must not be empty."
            )
        return PlainTextResponse(challenge, headers={"X-Content-Type-Options": "nosniff"})
