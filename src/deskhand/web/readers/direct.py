"""The reader that fetches a page itself."""

import re
from collections.abc import Callable

import httpx2

from deskhand import limits
from deskhand.errors import InvalidUrl
from deskhand.web import failures, workers
from deskhand.web.address import Address
from deskhand.web.client import GuardedClient, read_past
from deskhand.web.convert import convert, may_be_readable, unsupported
from deskhand.web.guard import Guard
from deskhand.web.readers import walls
from deskhand.web.readers.reader import Reading
from deskhand.web.readers.robots import Robots

_ERROR_PAGE_BYTES = 32 * 1024
_PROMPT_REFRESH = re.compile(r"""(?i)[0-5](?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""")


class DirectReader:
    def __init__(self, guard: Guard, clock: Callable[[], float]) -> None:
        self._guard = guard
        self._robots = Robots(guard, clock)

    async def read(self, address: Address, *, obey_robots: bool) -> Reading:
        workers.warm_up()
        visit = GuardedClient(self._guard)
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
            if location := document.refresh_url or _refresh_header(address, response):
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


def _refresh_header(address: Address, response: httpx2.Response) -> str | None:
    """Where the header promptly sends a browser, if that is another page."""
    header = _PROMPT_REFRESH.match(response.headers.get("refresh", ""))
    try:
        return header[1] if header and address.join(header[1]) != address else None
    except InvalidUrl:
        return None
