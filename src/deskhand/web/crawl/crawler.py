"""Visits a site's pages one at a time, and says what became of each."""

import asyncio
import contextlib
import re
from collections import deque
from collections.abc import AsyncIterator, Iterable
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from deskhand import limits
from deskhand.documents.html.links import resolve
from deskhand.errors import (
    AddressNotAllowed,
    DeskhandError,
    FetchFailed,
    InvalidUrl,
    RobotsDenied,
)
from deskhand.web import failures
from deskhand.web.address import Address
from deskhand.web.client import ROBOT_NAME
from deskhand.web.crawl.scope import Scope, page_key
from deskhand.web.crawl.sitemaps import read_sitemap
from deskhand.web.readers import FetchedPage

if TYPE_CHECKING:
    from deskhand.web.web import Web

_MARKDOWN_LINK = re.compile(r"\]\(([^\s()]{1,2000})\)")
_FAILURES_IN_A_ROW = 5
_MOST_QUEUED = 50_000


class LeadsElsewhere(FetchFailed):
    """The address redirects to one that is not part of the site."""


class Visit(NamedTuple):
    """A visit has either a page or an error."""

    address: str
    page: FetchedPage | None = None
    error: DeskhandError | None = None

    @property
    def is_gone(self) -> bool:
        """Say whether an earlier copy must go. After any other error it is the best there is."""
        gone = (failures.PageGone, LeadsElsewhere, RobotsDenied, AddressNotAllowed)
        return isinstance(self.error, gone) and not isinstance(
            self.error, failures.RobotsUnavailable
        )


class Crawl:
    def __init__(self, web: "Web", start: Address, known: Iterable[str] = ()) -> None:
        """`known` are the pages of the last crawl. They are asked for if a failure may have hidden
        the links to them."""
        self._web = web
        self._scope = Scope(start)
        self._known = list(known)
        self._queued: set[str] = set()
        # Addresses with a query come last, since filters and calendars make them without end.
        self._plain: deque[Address] = deque()
        self._with_query: deque[Address] = deque()
        self._landed_on: set[str] = set()
        self._texts: set[bytes] = set()
        self._pause: float = limits.SITE_PAUSE_SECONDS
        self._failures_in_a_row = 0
        self._may_have_missed_links = False
        self.asked = 0
        self.reached_limit = False
        self.was_cut_short = False
        """If so, nothing follows from a page's not having been visited."""

    @property
    def expected(self) -> int:
        """Return how many pages will be asked for, as far as is known now."""
        return min(self.asked + len(self._plain) + len(self._with_query), limits.SITE_PAGES)

    async def visits(self) -> AsyncIterator[Visit]:
        start = self._scope.start
        try:
            sitemaps = await self._read_robots()
        except DeskhandError as error:
            self.was_cut_short = True
            yield Visit(str(start), error=error)
            return
        self._queue([start])
        async for failed in self._read_sitemaps(sitemaps):
            yield failed
        forbidden = 0
        while address := self._next():
            self.reached_limit = self.asked >= limits.SITE_PAGES
            self.was_cut_short = self._failures_in_a_row >= _FAILURES_IN_A_ROW
            if self.reached_limit or self.was_cut_short:
                return
            if visit := await self._visit(address):
                forbidden += (is_forbidden := isinstance(visit.error, RobotsDenied))
                # These cost no request, so a sitemap could give thousands.
                if not is_forbidden or forbidden <= limits.SITE_PAGES:
                    yield visit
        self.was_cut_short = self._failures_in_a_row > 0 and not self._texts

    async def _read_robots(self) -> list[str]:
        """Take up the delay that robots.txt asks for, and return the sitemaps that it names."""
        try:
            async with asyncio.timeout(limits.FETCH_SECONDS):
                rules = await self._web.robots.reread(self._scope.start)
        except TimeoutError:
            raise failures.too_slow(self._scope.start) from None
        self._pause = max(self._pause, rules.crawl_delay(ROBOT_NAME) or 0)
        return list(rules.sitemaps)

    async def _read_sitemaps(self, named: list[str]) -> AsyncIterator[Visit]:
        """Queue their pages. A sitemap that was only guessed at may well be missing."""
        usual = [f"{self._scope.folder}sitemap.xml", *([] if named else ["/sitemap.xml"])]
        waiting = deque(self._addresses([*named, *usual]))
        guessed = set(waiting) - set(self._addresses(named))
        read: set[Address] = set()
        while waiting and len(read) < limits.SITE_SITEMAPS:
            if (address := waiting.popleft()) in read:
                continue
            read.add(address)
            await self._wait()
            try:
                sitemap = await read_sitemap(
                    address, self._scope, self._web.guard, self._web.robots
                )
            except DeskhandError as error:
                if address not in guessed or failures.is_transient(error):
                    self._may_have_missed_links = True
                if address not in guessed:
                    yield Visit(str(address), error=error)
            else:
                self._queue(sitemap.pages)
                waiting += self._addresses(sitemap.sitemaps[:_MOST_QUEUED])
        if unread := [address for address in waiting if address not in read]:
            self._may_have_missed_links = True
            too_many = FetchFailed(
                f"The site has over {limits.SITE_SITEMAPS} sitemaps. This one and the rest were "
                "not read."
            )
            yield Visit(str(unread[0]), error=too_many)

    def _addresses(self, links: Iterable[str]) -> list[Address]:
        found = []
        for link in filter(None, links):
            with contextlib.suppress(InvalidUrl):
                found.append(self._scope.start.join(link))
        return found

    def _queue(self, addresses: Iterable[Address | None]) -> None:
        for address in filter(None, addresses):
            if (key := page_key(address)) not in self._queued and len(self._queued) < _MOST_QUEUED:
                self._queued.add(key)
                (self._with_query if "?" in address.target else self._plain).append(address)

    def _next(self) -> Address | None:
        if self._may_have_missed_links and self._known:
            self._queue(map(self._scope.page, self._known))
            self._known = []
        while waiting := self._plain or self._with_query:
            if page_key(address := waiting.popleft()) not in self._landed_on:
                return address
        return None

    async def _wait(self) -> None:
        """Pause before a request, and for twice as long after each failure."""
        pause = self._pause * 2**self._failures_in_a_row
        await asyncio.sleep(min(pause, limits.SITE_LONGEST_PAUSE_SECONDS))

    async def _visit(self, address: Address) -> Visit | None:
        """Return nothing for a page that was already read under another address."""
        links: list[str] = []
        try:
            await self._web.robots.check(address)
            await self._wait()
            self.asked += 1
            page = await self._web.read_afresh(address, links)
            if page.address not in self._scope:
                raise LeadsElsewhere(
                    f"{address!s:.300} redirects to {page.address!s:.300}, which is not under "
                    "the site's address. Add that as a site, if it should be read."
                )
        except DeskhandError as error:
            visit = Visit(str(address), error=error)
            is_down = failures.is_transient(error)
            self._failures_in_a_row = self._failures_in_a_row + 1 if is_down else 0
            self._may_have_missed_links |= not visit.is_gone or address == self._scope.start
            return visit
        finally:
            self._queue(await asyncio.to_thread(list, map(self._scope.page, links)))
        self._failures_in_a_row = 0
        # A Markdown or Word document has links in its text alone.
        written = _MARKDOWN_LINK.findall(page.text)[: limits.SEEN_LINKS] if not links else []
        self._queue(self._scope.page(resolve(str(page.address), link)) for link in written)
        key, text = page_key(page.address), sha256(page.text.encode()).digest()
        is_new = key not in self._landed_on and text not in self._texts
        self._landed_on.add(key)
        self._texts.add(text)
        return Visit(str(page.address), page) if is_new else None
