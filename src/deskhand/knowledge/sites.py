"""Keeps the stored pages of a site in step with the site. One process reads it at a time."""

import asyncio
import contextlib
import logging
import uuid
from collections.abc import Callable

from deskhand import limits
from deskhand.config.environment import Environment
from deskhand.db import Database
from deskhand.errors import DeskhandError, InvalidProject, InvalidUrl
from deskhand.knowledge.indexing import OnProgress
from deskhand.knowledge.pages import Pages
from deskhand.knowledge.site_table import SiteState, SiteTable
from deskhand.web import Web
from deskhand.web.address import parse_address
from deskhand.web.single_flight import SingleFlight

log = logging.getLogger(__name__)

_BEAT_SECONDS = 1
_RETRY_SECONDS = 900


class Site:
    """A site as one version of the project names it and reads it."""

    def __init__(self, written: str, environment: Environment, web: Web) -> None:
        self.written = written
        self.address = environment.fill_known(written)
        self.environment = environment
        self.web = web


class Sites:
    def __init__(
        self, database: Database, project: int, clock: Callable[[], float], pages: Pages
    ) -> None:
        self.table = SiteTable(database, project, clock)
        self._clock = clock
        self._pages = pages
        self._first_readings: SingleFlight[None] = SingleFlight()

    async def read(self, site: Site, on_progress: OnProgress | None = None) -> None:
        """Read the site now, or as soon as whoever is reading it has finished."""
        while not await self._try(site, await self._when_free(site, on_progress), on_progress):
            await asyncio.sleep(_BEAT_SECONDS)

    async def read_if_due(self, site: Site, refresh: float) -> bool:
        state = await self.table.state(site.address)
        wait = min(refresh, _RETRY_SECONDS) if state.was_cut_short else refresh
        is_due = state.read_at is None or self._clock() >= state.read_at + wait
        return is_due and not state.progress and await self._try(site, state, None)

    async def read_if_new(self, site: Site) -> None:
        """Begin on a site of which nothing is known, and give it a little time."""
        address = site.address
        if await self._pages.checksum(address) or (await self.table.state(address)).read_at:
            return

        async def read_first() -> None:
            while (state := await self._when_free(site, None)).read_at is None:
                await self._try(site, state, None)

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(limits.SITE_FIRST_WAIT_SECONDS):
                await self._first_readings.share(address, read_first)

    async def failures(self, site: Site) -> dict[str, str]:
        """Return what the last reading left unread, and why."""
        state = await self.table.state(site.address)
        failed = {address: error["message"] for address, error in state.failed.items()}
        if state.reached_limit:
            failed[f"The rest of {site.written}"] = (
                f"Reading stopped at the limit of {limits.SITE_PAGES} pages. "
                "Add the parts that matter as sites of their own."
            )
        elif state.was_cut_short:
            failed[f"The rest of {site.written}"] = (
                "The site could not be read to its end. The pages read earlier are still used."
            )
        return failed

    async def close(self) -> None:
        await self._first_readings.close()

    async def _when_free(self, site: Site, on_progress: OnProgress | None) -> SiteState:
        while (state := await self.table.state(site.address)).progress:
            if on_progress:
                on_progress(f"Waiting for another reading of {site.written}", *state.progress)
            await asyncio.sleep(_BEAT_SECONDS)
        return state

    async def _try(self, site: Site, seen: SiteState, on_progress: OnProgress | None) -> bool:
        """Read the site under its lease. Return False if someone else got that."""
        holder, progress = uuid.uuid4().hex, (0, 1)
        if not await self.table.take(site.address, holder, seen):
            return False

        def note(done: int, expected: int) -> None:
            nonlocal progress
            progress = done, expected
            if on_progress:
                on_progress(f"Reading {site.written}", done, expected)

        reading = asyncio.create_task(self._copy(site, note))
        try:
            while not (await asyncio.wait([reading], timeout=_BEAT_SECONDS))[0]:
                if not await self.table.renew(site.address, holder, *progress):
                    return False
            await self.table.finish(site.address, holder, reading.result())
            return True
        finally:
            reading.cancel()
            await asyncio.wait([reading])
            # If this fails too, the lease lapses.
            with contextlib.suppress(DeskhandError):
                await self.table.release(site.address, holder)

    async def _copy(self, site: Site, note: Callable[[int, int], None]) -> SiteState:
        from deskhand.web.crawl import Crawl

        try:
            start = parse_address(site.environment.fill(site.written))
        except (InvalidProject, InvalidUrl) as error:
            failure = {
                "code": error.code,
                "message": site.environment.without_secrets(error.message),
            }
            return SiteState(self._clock(), {site.written: failure}, was_cut_short=True)
        known = {source.name for source in await self._pages.sources(site.address)}
        crawl, kept, failed = Crawl(site.web, start, sorted(known)), set(), {}
        note(0, 1)
        async for visit in crawl.visits():
            if page := visit.page:
                content = (page.title, page.text, page.has_pages)
                await self._pages.put(site.address, visit.address, *content)
            if visit.error:
                failed[visit.address] = visit.error.to_json()["error"]
            if visit.is_gone and not crawl.was_cut_short:
                await self._pages.drop(site.address, {visit.address} & known)
            else:
                kept.add(visit.address)
            note(crawl.asked, crawl.expected)
        if crawl.was_cut_short:
            log.warning("%s could not be read to its end. Its last copy stays.", site.written)
        else:
            await self._pages.drop(site.address, known - kept)
        note(crawl.asked, crawl.asked)
        return SiteState(self._clock(), failed, crawl.reached_limit, crawl.was_cut_short)
