"""Fetches a customer's file from their messenger."""

import asyncio
import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_fixed

from deskhand import limits
from deskhand.conversations.attachments import Upload
from deskhand.errors import DeliveryFailed

if TYPE_CHECKING:
    import httpx2

log = logging.getLogger(__name__)

_PREPARING_SECONDS = 1


def is_too_large(size: int | None) -> bool:
    return (size or 0) > limits.ATTACHMENT_BYTES


def _may_pass(error: BaseException) -> bool:
    import httpx2

    if isinstance(error, DeliveryFailed):
        return not error.final
    if isinstance(error, httpx2.HTTPStatusError):
        return error.response.is_server_error or error.response.status_code == 429
    return isinstance(error, httpx2.TransportError)


def retrying() -> AsyncRetrying:
    """Try a step of a download a few times in quick succession, since a webhook is waiting."""
    return AsyncRetrying(
        retry=retry_if_exception(_may_pass),
        stop=stop_after_attempt(3),
        wait=wait_fixed(0.3),
        reraise=True,
    )


async def download(
    client: "httpx2.AsyncClient",
    url: str,
    name: str,
    media_type: str = "",
    *,
    size: int | None = None,
    headers: Mapping[str, str] | None = None,
) -> Upload:
    """Return the file, or its name with an `error`. `size` is what the messenger stated.

    No redirect is followed, and the address is never logged, since it may hold a token.
    """
    import httpx2

    async def fetch() -> Upload | None:
        """Return None while the file is being prepared, as LINE does with a long recording."""
        asked = {"Accept-Encoding": "identity", **(headers or {})}
        async with client.stream("GET", url, headers=asked, timeout=None) as response:
            response.raise_for_status()
            if response.status_code == 202:
                return None
            kind = media_type or response.headers.get("Content-Type", "")
            if is_too_large(int(response.headers.get("Content-Length", 0))):
                return Upload(name, kind, error="too_large")
            data = bytearray()
            async for chunk in response.aiter_bytes():
                data += chunk
                if is_too_large(len(data)):
                    return Upload(name, kind, error="too_large")
        return Upload(name, kind, bytes(data), None if data else "unavailable")

    if is_too_large(size):
        return Upload(name, media_type, error="too_large")
    try:
        async with asyncio.timeout(limits.CHANNEL_DOWNLOAD_SECONDS):
            upload: Upload | None
            while not (upload := await retrying()(fetch)):
                await asyncio.sleep(_PREPARING_SECONDS)
            return upload
    except httpx2.HTTPStatusError as error:
        cause = f"HTTP {error.response.status_code}"
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, ValueError) as error:
        cause = type(error).__name__
    log.warning("A customer's file could not be fetched from their messenger (%s).", cause)
    return Upload(name, media_type, error="unavailable")
