"""The web cache: its pages, their summaries, how often it answers, and purging."""

from starlette.responses import Response

from deskhand.server.console.addresses import address
from deskhand.server.console.paging import PAGE_ROWS, pager
from deskhand.server.console.visit import Pages, Visit, whole_number

pages = Pages("admin")

_DAYS = 30


@pages.get("/cache")
async def cache(visit: Visit) -> Response:
    web, skip = await visit.project.web(), whole_number("cursor", visit.asked("cursor") or "0")
    found = await web.inventory.pages(visit.asked("search").strip(), PAGE_ROWS + 1, skip)
    return await visit.show(
        "cache.html",
        held=found[:PAGE_ROWS],
        pager=pager(visit, str(skip + PAGE_ROWS) if len(found) > PAGE_ROWS else None),
        totals=await web.inventory.totals(),
        reads=await web.tally.of_last(_DAYS),
        days=_DAYS,
        settings=web.settings,
    )


@pages.get("/cache/{key}")
async def cached_page(visit: Visit) -> Response:
    web, key = await visit.project.web(), visit.asked("key")
    held, stored = await web.inventory.page(key), await web.cache.page(key)
    summaries, text = await web.inventory.summaries(key), stored.text if stored else ""
    return await visit.show("cached_page.html", page=held, summaries=summaries, text=text)


@pages.post("/cache/purge")
async def purge(visit: Visit) -> Response:
    key = visit.asked("key") or None
    await (await visit.project.web()).cache.purge(key)
    return visit.go(address("cache"), "Page purged." if key else "The cache is empty.")
