"""The reader that fetches a page itself."""

import re
from collections.abc import Callable

import httpx2

from deskhand import limits
from deskhand.errors import InvalidUrl
from deskhand.web import failures
from deskhand.web.address import Address
from deskhand.web.convert import Document, convert, may_be_readable, unsupported
from deskhand.web.guard import Guard
from deskhand.web.readers import walls
from deskhand.web.readers.reader import Reading, read_past
from deskhand.web.readers.robots import Robots
from deskhand.web.readers.visit import Visit

_ERROR_PAGE_BYTES = 32 * 1024
# A page with more to say than this is read, even if it would move on after a while.
_SIGNPOST_CHARS = 1000
_REFRESH_HEADER = re.compile(r"""[\d.\s]+[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)


class DirectReader:
    def __init__(self, guard: Guard, clock: Callable[[], float]) -> None:
        self._guard = guard
        self._robots = Robots(guard, clock)

    async def read(self, address: Address, *, obey_robots: bool) -> Reading:
        visit = Visit(self._guard)
        while True:
            if obey_robots:
                self._guard.check(address)
                await self._robots.check(address)
            async with visit.get(address) as response:
                if onward := visit.redirect(address, response):
                    address = onward
                    continue
                body = await _content(address, response)
            document = await convert(body, response.headers.get("content-type", ""), str(address))
            if location := _refresh(address, response, document):
                address = visit.follow(address, location)
                continue
            walls.check(address, document, response.status_code)
            return Reading(document.title, document.text, tuple(visit.route))


async def _content(address: Address, response: httpx2.Response) -> bytes:
    status, headers = response.status_code, response.headers
    if headers.get("cf-mitigated") == "challenge" or "x-amzn-waf-action" in headers:
        raise failures.challenged(address, status)
    if status in (429, 503) and walls.is_challenge(await read_past(response, _ERROR_PAGE_BYTES)):
        raise failures.challenged(address, status)
    if not response.is_success:
        raise failures.of_status(address, status)
    if not may_be_readable(content_type := headers.get("content-type", "")):
        raise unsupported(content_type)
    length = headers.get("content-length", "")
    if re.fullmatch(r"[0-9]{1,30}", length) and int(length) > limits.FETCH_BYTES:
        raise failures.too_large(address)
    body = await read_past(response, limits.FETCH_BYTES)
    if len(body) > limits.FETCH_BYTES:
        raise failures.too_large(address)
    return body


def _refresh(address: Address, response: httpx2.Response, document: Document) -> str | None:
    """Where a page that is only a signpost points."""
    header = _REFRESH_HEADER.match(response.headers.get("refresh", ""))
    location = document.refresh_url or (header[1] if header else None)
    if not location or len(document.text) > _SIGNPOST_CHARS:
        return None
    try:
        reloads = address.join(location) == address
    except InvalidUrl:
        return None
    # An empty page that sets a cookie and reloads will have something to show next time.
    is_cookie_check = "set-cookie" in response.headers and not document.text
    return None if reloads and not is_cookie_check else location
