"""Server-sent events."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi.sse import EventSourceResponse, format_sse_event

from deskhand.http.responses import dumps


def event(data: Any, name: str | None = None) -> bytes:
    return format_sse_event(data_str=dumps(data).decode(), event=name)


def event_stream(events: AsyncIterator[bytes]) -> EventSourceResponse:
    # The second header stops nginx from holding the events back.
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventSourceResponse(events, headers=headers)
