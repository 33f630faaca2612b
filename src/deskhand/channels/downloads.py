"""Fetches a customer's file from their messenger."""

import asyncio
import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_fixed

from deskhand import limits
from deskhand.conversations.attachments import Upload

if TYPE_CHECKING:
    import httpx2

log = logging.getLogger(__name__)


def is_too_large(size: int | None) -> bool:
    return (size or 0) > limits.ATTACHMENT_BYTES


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

    def may_pass(error: BaseException) -> bool:
        if isinstance(error, httpx2.HTTPStatusError):
            return error.response.is_server_error or error.response.status_code == 429
        return isinstance(error, httpx2.TransportError)

    async def fetch() -> Upload:
        asked = {"Accept-Encoding": "identity", **(headers or {})}
        async with client.stream("GET", url, headers=asked, timeout=None) as response:
            response.raise_for_status()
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
    retrying = AsyncRetrying(
        retry=retry_if_exception(may_pass),
        stop=stop_after_attempt(3),
        wait=wait_fixed(0.3),
        reraise=True,
    )
    try:
        async with asyncio.timeout(limits.CHANNEL_DOWNLOAD_SECONDS):
            return await retrying(fetch)
    except httpx2.HTTPStatusError as error:
        cause = f"HTTP {error.response.status_code}"
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, ValueError) as error:
        cause = type(error).__name__
    log.warning("A customer's file could not be fetched from their messenger (%s).", cause)
    return Upload(name, media_type, error="unavailable")
