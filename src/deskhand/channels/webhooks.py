"""The route at which a messenger delivers its customers' messages."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Request

from deskhand.errors import InvalidJson


def add_webhook(
    router: APIRouter, path: str, channel: str, take: Callable[[Request], Awaitable[None]]
) -> None:
    @router.post(path, name=f"receive_{channel}_update")
    async def receive(request: Request) -> dict[str, bool]:
        """The messenger itself calls this. It is answered once the messages are stored."""
        await take(request)
        return {"ok": True}


async def json_body(request: Request) -> Any:
    try:
        return json.loads(await request.body())
    except (ValueError, RecursionError):
        raise InvalidJson("The body is not JSON. Send the messenger's update as it is.") from None
