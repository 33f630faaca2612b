"""Reads one sitemap: a list of pages or an index of further sitemaps, perhaps gzipped."""

import asyncio
import gzip
import io
import zlib
from typing import NamedTuple
from xml.etree.ElementTree import ParseError, iterparse

from deskhand import limits
from deskhand.documents.encoding import decode
from deskhand.documents.workers import in_worker
from deskhand.errors import ContentTooLarge, UnsupportedContent
from deskhand.web import failures
from deskhand.web.address import Address
from deskhand.web.client import GuardedClient, read_body
from deskhand.web.crawl.scope import Scope
from deskhand.web.guard import Guard
from deskhand.web.readers.robots import Robots
from deskhand.web.slots import FetchPermit

# The protocol's own limit.
_UNPACKED_BYTES = 50 * 1024 * 1024


class Sitemap(NamedTuple):
    pages: list[Address]
    sitemaps: list[str]


async def read_sitemap(address: Address, scope: Scope, guard: Guard, robots: Robots) -> Sitemap:
    """Return only the pages that lie within the scope."""
    with await FetchPermit(address.host).acquire() as permit:
        try:
            async with asyncio.timeout(limits.FETCH_SECONDS):
                body = await _download(address, GuardedClient(guard), robots, permit)
        except TimeoutError:
            raise failures.too_slow(address) from None
        if len(body) > limits.FETCH_BYTES:
            raise failures.too_large(address)
        return await in_worker(parse_sitemap, body, scope)


async def _download(
    address: Address, client: GuardedClient, robots: Robots, permit: FetchPermit
) -> bytes:
    while True:
        await robots.check(address)
        async with client.get(address) as response:
            if onward := client.redirect(address, response):
                address = onward
            elif response.is_success:
                return await read_body(response, limits.FETCH_BYTES, permit)
            else:
                raise failures.of_status(address, response.status_code)


def parse_sitemap(body: bytes, scope: Scope) -> Sitemap:
    try:
        if body.startswith(b"\x1f\x8b"):
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(_UNPACKED_BYTES + 1)
        if len(body) > _UNPACKED_BYTES:
            raise ContentTooLarge("The sitemap unpacks to over 50 MB. Split it, with an index.")
        # Plug-ins often print a blank line first, which XML forbids.
        text = decode(body, "").lstrip()
        listed = _in_xml(text) if text.startswith("<") else {"url": text.split(), "sitemap": []}
    except (OSError, EOFError, zlib.error, ParseError):
        raise UnsupportedContent("The sitemap is damaged, or is not a sitemap.") from None
    return Sitemap(list(filter(None, map(scope.page, listed["url"]))), listed["sitemap"])


def _in_xml(text: str) -> dict[str, list[str]]:
    listed: dict[str, list[str]] = {"url": [], "sitemap": []}
    for _, element in iterparse(io.StringIO(text)):
        if (kind := element.tag.rpartition("}")[2]) in listed:
            listed[kind].append(element.findtext("{*}loc", "").strip())
            element.clear()
    return listed
