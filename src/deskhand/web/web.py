"""Browses and recalls pages: it asks the guards, then the cache, and only then a reader."""

import asyncio
import contextlib
import logging
import re
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING

from deskhand import call_details, limits
from deskhand.documents.workers import run_on_text
from deskhand.errors import DeskhandError, InvalidProject, InvalidUrl, NotCached, UrlNotSeen
from deskhand.text import sample_coverage, summarize
from deskhand.web.address import Address, parse_address
from deskhand.web.cache import Cache, Page, PageMetadata, query_key
from deskhand.web.guard import Guard
from deskhand.web.inventory import Inventory
from deskhand.web.paging import sample_or_page
from deskhand.web.seen import SeenUrls, link_marks
from deskhand.web.single_flight import SingleFlight
from deskhand.web.slots import FetchPermit
from deskhand.web.stats import CacheStats

if TYPE_CHECKING:
    from deskhand.config.environment import Environment
    from deskhand.config.web import WebSettings
    from deskhand.db import Database
    from deskhand.web.readers import FetchedPage, Readers
    from deskhand.web.readers.robots import Robots
    from deskhand.web.search import Hit

_DEFAULT_MAX_CHARS = "20000"
_SHOWN_ADDRESS_CHARS = 500
_LIKELY_SECRET = re.compile(r"=[^&#]{16,}")

log = logging.getLogger(__name__)

Summarizer = Callable[[str, str, int], Awaitable[str]]
"""A summarizer takes a text, a query and a budget of characters."""


class Web:
    def __init__(
        self,
        database: "Database",
        project_id: int,
        settings: "WebSettings",
        environment: "Environment",
        clock: Callable[[], float] = time.time,
        summarizer: Summarizer | None = None,
        locale: str = "en",
    ) -> None:
        self._locale = locale
        self._summarizer = summarizer
        self.settings = settings
        self._environment = environment
        self._clock = clock
        self.cache = Cache(database, project_id, settings.cache_size)
        self.inventory = Inventory(database, project_id)
        self.stats = CacheStats(database, project_id, clock)
        self._fetches: SingleFlight[Page] = SingleFlight()
        self._summaries: SingleFlight[str] = SingleFlight()

    async def browse(
        self, url: str, query: str = "", *, refresh: bool = False, seen: SeenUrls | None = None
    ) -> str:
        """Return `[web:URL] summary`. `seen` is None for a call with no conversation."""
        address, query = self.admit(url, seen), query[: limits.QUERY_CHARS]
        max_age = self.settings.max_age
        if refresh:
            max_age = 0 if seen is None else min(max_age, limits.REFRESH_FLOOR_SECONDS)
        summary = await self._summarized(address, query, max_age, self.settings.robots, seen)
        return f"{_label(url, address)} {summary}"

    async def search(
        self, query: str, max_results: int = 5, *, seen: SeenUrls | None = None
    ) -> str:
        """Return a `[web:URL] summary` for each result. The pages are read into the cache."""
        from deskhand.web.search import find

        count, query = min(max(max_results, 1), limits.SEARCH_RESULTS), query[: limits.QUERY_CHARS]
        results: dict[str, tuple[Address, Hit]] = {}
        with await _permit(seen, "search").acquire() as permit:
            hits = await find(
                self.settings.search, self._environment, query, count, self._locale, permit
            )
        for hit in hits:
            with contextlib.suppress(InvalidUrl):
                if not self.guard.rules_out((address := parse_address(hit.url)).host):
                    results.setdefault(address.key, (address, hit))
        reading = [self._result(*result, query, seen) for result in list(results.values())[:count]]
        return "\n\n".join(await asyncio.gather(*reading)) or "No results. Try other words."

    async def _result(self, address: Address, hit: "Hit", query: str, seen: SeenUrls | None) -> str:
        # A snippet may echo the query, so only the result's own address counts as seen.
        if seen is not None:
            seen.note(f"<{address}>")
        try:
            self.guard.check(address)
            async with asyncio.timeout(limits.SEARCH_PAGE_SECONDS):
                text = await self._summarized(address, query, self.settings.max_age, True, seen)
        except (DeskhandError, TimeoutError):
            snippet = ": ".join(filter(None, [hit.title, hit.snippet]))
            text = f"(Search snippet; the page was not read.) {snippet}"[: limits.SUMMARY_CHARS]
        return f"{_label(hit.url, address)} {text}"

    async def _summarized(
        self, address: Address, query: str, max_age: float, obey_robots: bool, seen: SeenUrls | None
    ) -> str:
        known = await self.cache.summary(address.key, query)
        if known and self._is_fresh(known[0], max_age):
            metadata, summary = known
            self._check_route(metadata)
            self.stats.count("summary")
            self._note_cached(address, metadata)
        else:
            metadata, summary = await self._read(address, query, max_age, obey_robots, seen)
        if seen is not None:
            seen.note_links(metadata.links)
        return summary

    async def recall(
        self, url: str, query: str = "", *, offset: int | None = None, seen: SeenUrls | None = None
    ) -> str:
        """Return the stored text, of any age. This never makes a request."""
        address = self.admit(url, seen)
        page = await self._stored(address)
        self._note_cached(address, page.metadata)
        read_at = datetime.fromtimestamp(page.metadata.read_at, UTC)
        heading = f"{_label(url, address)} {page.metadata.title}".rstrip()
        heading += f"\nRead {read_at:%Y-%m-%d %H:%M} UTC, {self._age(page.metadata)} ago."
        shown = await sample_or_page(
            heading, page.text, query[: limits.QUERY_CHARS], offset, self.max_chars
        )
        if seen is not None:
            seen.note_links(page.metadata.links)
        return shown

    async def whole_page(self, url: str) -> str:
        """Return all the stored text, for a person and never a model. This makes no request."""
        return (await self._stored(self.admit(url, None))).text

    async def read_afresh(self, address: Address, links: list[str]) -> "FetchedPage":
        """Read a page into the cache, obeying robots.txt, and add all its links to `links`."""
        with await FetchPermit(address.host).acquire() as permit:
            reading = await self._readers.read(address, permit, self.robots, links)
            # A search names the page by where its redirects ended.
            for each in {address.key: address, reading.address.key: reading.address}.values():
                await self._store(each, reading, obeyed_robots=True)
        return reading

    async def close(self) -> None:
        await self._fetches.close()
        await self._summaries.close()
        await self.stats.close()

    @cached_property
    def guard(self) -> Guard:
        allow_hosts = self._environment.get("DESKHAND_ALLOW_HOSTS")
        return Guard(allow_hosts, *self.settings.domains(self._environment))

    @cached_property
    def max_chars(self) -> int:
        """Return the most text that a model is handed at once."""
        written = self._environment.get("BROWSE_URL_MAX_CHARS", _DEFAULT_MAX_CHARS)
        if not re.fullmatch(r"[1-9][0-9]{0,11}", written):
            raise InvalidProject(
                f"BROWSE_URL_MAX_CHARS is {written!r}. Set it to a number of characters, "
                f"such as {_DEFAULT_MAX_CHARS}."
            )
        return int(written)

    @cached_property
    def robots(self) -> "Robots":
        from deskhand.web.readers.robots import Robots

        return Robots(self.guard, self._clock)

    @cached_property
    def _readers(self) -> "Readers":
        from deskhand.web.readers import Readers

        return Readers(self.settings.readers, self.guard, self._environment, self._clock)

    def admit(self, url: str, seen: SeenUrls | None) -> Address:
        address = parse_address(url)
        self.guard.check(address)
        if seen is not None and self.settings.urls == "seen" and address not in seen:
            raise UrlNotSeen(
                "That address has not come up in this conversation. Use one exactly as the "
                "customer, your instructions or a page gave it, or ask the customer for the link."
            )
        return address

    async def _stored(self, address: Address) -> Page:
        page = await self.cache.page(address.key)
        if page is None:
            raise NotCached(f"{address!s:.300} has not been read yet. Read it with browse_url.")
        self._check_route(page.metadata)
        return page

    def _check_route(self, metadata: PageMetadata) -> None:
        """The settings may have changed since the page was stored."""
        for hop in metadata.route:
            self.guard.check_hop(hop)

    def _may_serve(self, metadata: PageMetadata) -> bool:
        return metadata.obeyed_robots or not self.settings.robots

    def _is_fresh(self, metadata: PageMetadata, max_age: float) -> bool:
        # Another replica's clock may be ahead of this one.
        return self._may_serve(metadata) and max(self._clock() - metadata.read_at, 0) < max_age

    def _note_cached(self, address: Address, metadata: PageMetadata) -> None:
        call_details.note_page(str(address), self._clock() - metadata.read_at)

    def _age(self, metadata: PageMetadata) -> str:
        seconds = max(self._clock() - metadata.read_at, 0)
        units = {"day": 86400, "hour": 3600, "minute": 60}
        unit = next((unit for unit, length in units.items() if seconds >= length), "second")
        count = int(seconds // units.get(unit, 1))
        return f"{count} {unit}{'' if count == 1 else 's'}"

    async def _read(
        self, address: Address, query: str, max_age: float, obey_robots: bool, seen: SeenUrls | None
    ) -> tuple[PageMetadata, str]:
        stored = await self.cache.page(address.key)
        if stored and self._is_fresh(stored.metadata, max_age):
            page = stored
            self.stats.count("page")
            self._note_cached(address, stored.metadata)
        else:
            self.stats.count("fetch")
            try:
                page = await self._shared_fetch(address, stored, obey_robots, seen)
            except DeskhandError as error:
                from deskhand.web.failures import is_transient

                if not (stored and is_transient(error) and self._may_serve(stored.metadata)):
                    raise
                self._note_cached(address, stored.metadata)
                return stored.metadata, await self._stale_summary(stored, query)
            call_details.note_page(str(address), None)
        self._check_route(page.metadata)
        asked = (address.key, page.metadata.digest, query_key(query))
        return page.metadata, await self._summaries.share(asked, lambda: self._summary(page, query))

    async def _shared_fetch(
        self, address: Address, outdated: Page | None, obey_robots: bool, seen: SeenUrls | None
    ) -> Page:
        key, permit = (address.key, obey_robots), _permit(seen, address.host)
        # The wait comes before the fetch is shared, so nobody joins another conversation's queue.
        if not self._fetches.is_running(key):
            await permit.acquire()
        return await self._fetches.share(
            key, lambda: self._fetch(address, outdated, obey_robots, permit), permit
        )

    async def _fetch(
        self, address: Address, outdated: Page | None, obey_robots: bool, permit: FetchPermit
    ) -> Page:
        # Another call's fetch may have ended while this one was looking in the cache.
        latest = await self.cache.page(address.key)
        if latest and latest != outdated and self._may_serve(latest.metadata):
            return latest
        robots = self.robots if obey_robots else None
        reading = await self._readers.read(address, permit, robots, None)
        return await self._store(address, reading, obeyed_robots=obey_robots)

    async def _store(
        self, address: Address, reading: "FetchedPage", *, obeyed_robots: bool
    ) -> Page:
        metadata = PageMetadata(
            key=address.key,
            read_at=self._clock(),
            digest=sha256(reading.text.encode()).hexdigest(),
            obeyed_robots=obeyed_robots,
            route=reading.route,
            title=reading.title,
            links=await run_on_text(link_marks, reading.text),
        )
        page = Page(metadata, reading.text)
        shown = _LIKELY_SECRET.sub("=…", self._environment.without_secrets(str(address)))
        await self.cache.save_page(page, shown[:_SHOWN_ADDRESS_CHARS])
        return page

    async def _summary(self, page: Page, query: str) -> str:
        known = await self.cache.summary(page.metadata.key, query)
        if known and known[0].digest == page.metadata.digest:
            return known[1]
        # Extracting also cuts a model's summary down, if that came out too long.
        text = await self._by_model(page.text, query) or page.text
        summary = await run_on_text(summarize, text, query, limits.SUMMARY_CHARS)
        await self.cache.save_summary(page.metadata, query, summary, self._clock())
        return summary

    async def _by_model(self, text: str, query: str) -> str:
        """Return the model's summary, or "" if there is no model or it fails."""
        if self._summarizer is None:
            return ""
        from deskhand.documents.conversion import clean

        sample = await run_on_text(sample_coverage, text, query, self.max_chars)
        try:
            return clean("", await self._summarizer(sample, query, limits.SUMMARY_CHARS))[1]
        except DeskhandError as error:
            log.warning("The summary is an extract this time. %s", error.message)
            return ""

    async def _stale_summary(self, page: Page, query: str) -> str:
        self._check_route(page.metadata)
        notice = f"(Cached copy, {self._age(page.metadata)} old: the site cannot be read now.) "
        budget = limits.SUMMARY_CHARS - len(notice)
        return notice + await run_on_text(summarize, page.text, query, budget)


def _permit(seen: SeenUrls | None, host: str) -> FetchPermit:
    """Charge a fetch to its conversation, which `seen` stands for, or else to its host."""
    return FetchPermit(host if seen is None else seen)


def _label(url: str, address: Address) -> str:
    """Show the address as the caller wrote it, which is how the caller will know it again."""
    written = url.strip()
    is_plain = re.fullmatch(r"(?i)https?://\S+", written) and written.isprintable()
    return f"[web:{written if is_plain else address}]"
