"""The web cache: its pages, their summaries, how often it answers, and purging."""

from starlette.responses import Response

from deskhand.server.console.addresses import address
from deskhand.server.console.language import _
from deskhand.server.console.paging import PAGE_ROWS, listed_page
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number
from deskhand.web.inventory import CachedPageInfo

pages = Pages("admin")

_DAYS = 30


@pages.get("/cache")
async def cache(request: ConsoleRequest) -> Response:
    web, search = await request.project.web(), request.asked("search").strip()

    async def fetch(limit: int, cursor: str | None) -> tuple[list[CachedPageInfo], str | None]:
        skip = whole_number("cursor", cursor or "0")
        found = await web.inventory.pages(search, limit + 1, skip)
        return found[:limit], str(skip + limit) if len(found) > limit else None

    held, pager = await listed_page(request, PAGE_ROWS, fetch)
    return await request.show(
        "cache.html",
        held=held,
        pager=pager,
        totals=await web.inventory.totals(),
        reads=await web.stats.of_last(_DAYS),
        days=_DAYS,
        settings=web.settings,
    )


@pages.get("/cache/{key}")
async def cached_page(request: ConsoleRequest) -> Response:
    web, key = await request.project.web(), request.asked("key")
    held, stored = await web.inventory.page(key), await web.cache.page(key)
    summaries, text = await web.inventory.summaries(key), stored.text if stored else ""
    return await request.show("cached_page.html", page=held, summaries=summaries, text=text)


@pages.post("/cache/purge")
async def purge(request: ConsoleRequest) -> Response:
    key = request.asked("key") or None
    await (await request.project.web()).cache.purge(key)
    return request.go(address("cache"), _("Page purged.") if key else _("The cache is empty."))
