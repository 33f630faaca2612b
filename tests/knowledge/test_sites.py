import asyncio

import pytest

from deskhand import Project, limits
from deskhand.background import stop
from tests.support.projects import write_project
from tests.support.site import Reply
from tests.support.waiting import until

MENU = '<nav><a href="returns">Returns</a> <a href="delivery">Delivery</a></nav>'


def serve(site, name, text):
    return site.page(f"/help/{name}", f"<title>{name}</title>{MENU}<main><p>{text}</p></main>")


@pytest.fixture
def opened(tmp_path, site, database_url, clock, monkeypatch):
    monkeypatch.setattr(limits, "SITE_PAUSE_SECONDS", 0)
    monkeypatch.setattr("deskhand.knowledge.sites._BEAT_SECONDS", 0.02)
    serve(site, "", "Welcome to our shop.")
    serve(site, "returns", "Unopened tea is refunded.")
    serve(site, "delivery", "A courier brings your parcel.")
    settings = {"name": "shop", "knowledge": {"help": {"sites": ["${SITE}/help/"]}}}
    folder = write_project(tmp_path / "shop", {"deskhand.yaml": settings})
    env = {"DESKHAND_DATABASE_URL": database_url, "DESKHAND_ALLOW_HOSTS": site.host}
    return lambda **changed: Project.open(
        folder, env=env | {"SITE": site.origin} | changed, clock=clock
    )


async def found(shop, query):
    return [result.source for result in await shop.knowledge.search("help", query)]


async def test_a_sync_follows_the_site_and_keeps_what_it_cannot_read(shop, site):
    returns, delivery, steps = site.url("/help/returns"), site.url("/help/delivery"), []
    [report] = await shop.knowledge.sync(on_progress=lambda *step: steps.append(step))
    assert (report.documents, report.failed) == (3, {})
    assert ("Reading ${SITE}/help/", 2, 3) in steps
    assert await found(shop, "courier") == [delivery]

    # The only page that links to the others fails, so they are asked for by their addresses.
    site.routes["/help/"] = Reply(status=500)
    site.page("/help/returns", "<p>Vouchers are given.</p>")
    site.routes["/help/delivery"] = Reply(status=410)
    [report] = await shop.knowledge.sync()
    assert report.indexed == [returns]
    assert "500" in report.failed[site.url("/help/")] and "410" in report.failed[delivery]
    results = [await found(shop, word) for word in ("welcome", "vouchers", "refunded", "courier")]
    assert results == [[site.url("/help/")], [returns], [], []]

    site.page("/help/", "<p>Welcome again.</p>")
    assert (await shop.knowledge.sync())[0].documents == 1


async def test_a_site_that_cannot_be_reached_keeps_its_copy(opened, shop, site):
    await shop.knowledge.sync()
    async with opened(DESKHAND_ALLOW_HOSTS="") as without_leave:
        [report] = await without_leave.knowledge.sync()
    assert report.documents == 3 and "not a public address" in report.failed[site.url("/help/")]
    site.routes["/robots.txt"] = Reply(status=503)
    assert (await shop.knowledge.sync())[0].documents == 3
    site.page("/robots.txt", "User-agent: *\nDisallow: /help/delivery")
    assert (await shop.knowledge.sync())[0].documents == 2


async def test_the_first_search_reads_a_site_and_the_limit_is_told(shop, site, monkeypatch):
    monkeypatch.setattr(limits, "SITE_PAGES", 2)
    assert await found(shop, "refunded") == [site.url("/help/returns")]
    assert await found(shop, "courier") == []
    assert site.paths.count("/help/") == 1
    [report] = await shop.knowledge.sync()
    assert "limit of 2 pages" in report.failed["The rest of ${SITE}/help/"]


async def test_one_replica_refreshes_and_another_takes_over(opened, shop, site, clock):
    async with opened() as other:

        async def refresh():
            await asyncio.gather(shop.knowledge.refresh_sites(), other.knowledge.refresh_sites())
            return site.paths.count("/help/")

        assert await refresh() == 1
        clock.advance(seconds=86399)
        assert await refresh() == 1
        clock.advance(seconds=1)
        serve(site, "delivery", "A drone brings your parcel.")
        table, address = shop._runtimes.knowledge_index.sites.table, site.url("/help/")
        assert await table.take(address, "a replica that died", await table.state(address))
        assert await refresh() == 1
        clock.advance(seconds=30)
        assert await refresh() == 2
        assert await found(other, "drone") == [site.url("/help/delivery")]


async def test_a_worker_reads_a_site_that_nobody_synced(shop, site):
    working = asyncio.create_task(shop.work())
    try:
        await asyncio.to_thread(until, lambda: "/help/delivery" in site.paths)
    finally:
        await stop(working)
    assert await found(shop, "refunded") == [site.url("/help/returns")]


async def test_a_reading_that_is_stopped_frees_the_site(shop, site):
    site.gate.clear()
    syncing = asyncio.create_task(shop.knowledge.sync())
    await asyncio.to_thread(until, lambda: site.requests)
    await stop(syncing)
    site.gate.set()
    assert (await shop.knowledge.sync())[0].documents == 3


async def test_a_site_that_nothing_names_any_more_is_swept(opened, shop, site, clock):
    await shop.knowledge.sync()
    clock.advance(seconds=limits.KNOWLEDGE_UNUSED_SECONDS + 1)
    async with opened(SITE=site.url("/moved")) as moved:
        await moved.knowledge.refresh_sites()
    assert await shop.knowledge.sources("help") == []
