"""Fetches a page directly from its site."""

import re

import httpx2

from deskhand import limits
from deskhand.documents import workers
from deskhand.documents.conversion import convert
from deskhand.documents.kinds import may_be_readable, unsupported
from deskhand.errors import InvalidUrl
from deskhand.web import failures
from deskhand.web.address import Address
from deskhand.web.client import GuardedClient, read_body
from deskhand.web.guard import Guard
from deskhand.web.readers import walls
from deskhand.web.readers.links import links_in_html
from deskhand.web.readers.reader import FetchedPage
from deskhand.web.readers.robots import Robots
from deskhand.web.slots import FetchPermit

_ERROR_PAGE_BYTES = 32 * 1024
_PROMPT_REFRESH = re.compile(r"""(?i)[0-5](?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""")


class DirectReader:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    async def read(
        self, address: Address, permit: FetchPermit, robots: Robots | None, links: list[str] | None
    ) -> FetchedPage:
        workers.warm_up()
        client = GuardedClient(self._guard)
        while True:
            if robots:
                await robots.check(address)
            async with client.get(address) as response:
                if onward := client.redirect(address, response):
                    address = onward
                    continue
                body = await _content(address, response, permit)
            content_type = response.headers.get("content-type", "")
            document = await convert(body, content_type, str(address))
            if location := document.refresh_url or _refresh_header(address, response):
                address = client.follow(address, location)
                continue
            if links is not None and document.is_html:
                links += await workers.in_worker(links_in_html, body, content_type, str(address))
            walls.check(address, document, response.status_code)
            route = tuple(client.route)
            return FetchedPage(address, document.title, document.text, route, document.has_pages)


async def _content(address: Address, response: httpx2.Response, permit: FetchPermit) -> bytes:
    status, headers = response.status_code, response.headers
    if headers.get("cf-mitigated") == "challenge" or "x-amzn-waf-action" in headers:
        raise failures.challenged(address, status)
    if status in (429, 503) and walls.is_challenge(await read_body(response, _ERROR_PAGE_BYTES)):
        raise failures.challenged(address, status)
    if not response.is_success:
        raise failures.of_status(address, status)
    if not may_be_readable(content_type := headers.get("content-type", "")):
        raise unsupported(content_type)
    length = headers.get("content-length", "")
    if re.fullmatch(r"[0-9]{1,30}", length) and int(length) > limits.FETCH_BYTES:
        raise failures.too_large(address)
    body = await read_body(response, limits.FETCH_BYTES, permit)
    if len(body) > limits.FETCH_BYTES:
        raise failures.too_large(address)
    return body


def _refresh_header(address: Address, response: httpx2.Response) -> str | None:
    """Return where the header promptly sends a browser, if that is another page."""
    header = _PROMPT_REFRESH.match(response.headers.get("refresh", ""))
    try:
        return header[1] if header and address.join(header[1]) != address else None
    except InvalidUrl:
        return None
