import asyncio
import re

import pytest

from deskhand import limits
from deskhand.errors import Blocked, FetchFailed, InvalidArguments, NeedsBrowser, NotCached
from deskhand.text import summarize
from deskhand.web import SeenUrls

LONG = "".join(f"Line {n} is about the leaves of garden {n * 7}.\n" for n in range(2300))


@pytest.fixture
def store(database):
    return database


@pytest.fixture
def summarised(monkeypatch):
    queries = []

    def counted(text, query, budget):
        queries.append(query)
        return summarize(text, query, budget)

    monkeypatch.setattr("deskhand.web.web.summarize", counted)
    return queries


async def test_a_repeat_does_nothing_and_a_new_query_only_summarises(web, site, summarised):
    url = site.page("/tea", "<p>Sencha costs 90 baht.</p>")
    assert await web.browse(url, "price") == f"[web:{url}] Sencha costs 90 baht."
    assert await web.browse(url, " Price ") == f"[web:{url}] Sencha costs 90 baht."
    assert summarised == ["price"]
    await web.browse(url + "#top", "origin")
    assert summarised == ["price", "origin"]
    assert site.paths == ["/tea"]


async def test_pages_are_found_in_any_case_by_title_and_by_address(web, site):
    for path, title in {"/a": "Доставка", "/%D0%A7%D0%B0%D0%B9": "Straße 5%"}.items():
        await web.browse(site.page(path, f"<title>{title}</title><p>Sencha costs 90 baht.</p>"))

    async def titles(text, skip=0):
        return [page.title for page in await web.inventory.pages(text, 5, skip)]

    assert await titles("доставка") == await titles("ДОСТАВ") == ["Доставка"]
    assert await titles("чай") == await titles("STRASSE") == await titles("%") == ["Straße 5%"]
    assert await titles("http", skip=1) == await titles("", skip=1) != await titles("_") == []


async def test_the_whole_page_is_kept(web, site):
    url = site.page("/terms", LONG + "Warranty: 18 months", content_type="text/plain")
    first = await web.browse(url, "garden 70")
    assert len(first.removeprefix(f"[web:{url}] ")) <= limits.SUMMARY_CHARS
    assert "Warranty: 18 months" in await web.browse(url, "warranty")
    assert len(site.requests) == 1


async def test_a_summary_lasts_as_long_as_the_content(web, site, clock, summarised):
    url = site.page("/tea", "<p>Costs 90.</p>")
    await web.browse(url, "a")
    await web.browse(url, "b")
    clock.advance(seconds=3600)
    await web.browse(url, "a")
    assert (len(site.requests), summarised) == (2, ["a", "b"])
    site.page("/tea", "<p>Costs 95.</p>")
    assert "95" in await web.browse(url, "a", refresh=True)
    assert "95" in await web.browse(url, "b")


async def test_in_a_conversation_refresh_waits_a_minute(web, site, clock):
    url, seen = site.page("/tea", "<p>Costs 90.</p>"), SeenUrls()
    seen.note(url)
    await web.browse(url, seen=seen)
    site.page("/tea", "<p>Costs 95.</p>")
    clock.advance(seconds=59)
    assert "90" in await web.browse(url, refresh=True, seen=seen)
    clock.advance(seconds=1)
    assert "95" in await web.browse(url, refresh=True, seen=seen)


async def test_projects_and_letter_cases_do_not_mix(make_web, site):
    url = site.page("/tea", "<p>Small.</p>")
    await make_web().browse(url)
    assert "Capital." in await make_web().browse(site.page("/TEA", "<p>Capital.</p>"))
    assert "Small." in await make_web().recall(url)
    with pytest.raises(NotCached, match="browse_url"):
        await make_web(project=2).recall(url)


async def test_calls_together_make_one_fetch_even_if_the_first_leaves(web, site, summarised):
    url = site.page("/tea", "<p>Costs 90.</p>")
    site.gate.clear()
    first = asyncio.create_task(web.browse(url))
    while not site.requests:
        await asyncio.sleep(0.01)
    others = asyncio.gather(*(web.browse(url, f"q{n % 2}") for n in range(20)))
    await asyncio.sleep(0.05)
    first.cancel()
    site.gate.set()
    assert set(await others) == {f"[web:{url}] Costs 90."}
    assert (site.paths, sorted(summarised)) == (["/tea"], ["q0", "q1"])


async def test_an_error_is_not_cached(web, site):
    url = site.redirect("/a", "/b")
    site.page("/b", "Down", status=503)
    with pytest.raises(FetchFailed, match="503"):
        await web.browse(url)
    with pytest.raises(NotCached):
        await web.recall(url)
    site.page("/b", "<p>Back.</p>")
    assert "Back." in await web.browse(url)


async def test_a_passing_fault_gives_the_old_copy_with_its_age(web, site, clock):
    url = site.page("/terms", LONG, content_type="text/plain")
    await web.browse(url)
    clock.advance(seconds=3 * 3600)
    site.page("/terms", "Down", status=502)
    summary = (await web.browse(url)).removeprefix(f"[web:{url}] ")
    assert "3 hours old" in summary
    assert "garden" in summary
    assert len(summary) <= limits.SUMMARY_CHARS
    site.page("/terms", "<p>New terms.</p>")
    assert await web.browse(url) == f"[web:{url}] New terms."


@pytest.mark.parametrize(
    ("body", "status", "error"),
    [
        ("Gone", 404, FetchFailed),
        ("<title>Just a moment...</title><p>Wait</p>", 200, Blocked),
        ("<div id=app></div><script src=a.js></script>", 200, NeedsBrowser),
    ],
)
async def test_a_bad_answer_never_replaces_a_good_copy(web, site, body, status, error):
    url = site.page("/tea", "<p>Costs 90.</p>")
    await web.browse(url)
    site.page("/tea", body, status=status)
    with pytest.raises(error):
        await web.browse(url, refresh=True)
    assert "Costs 90." in await web.recall(url)


async def test_the_oldest_pages_make_room(make_web, site, clock, store):
    web, neighbour = make_web(cache_size="40KB"), make_web(project=2)
    urls = [site.page(f"/{n}", LONG[:10_000], content_type="text/plain") for n in range(6)]
    await neighbour.browse(urls[0])
    for url in urls:
        clock.advance(seconds=1)
        await web.browse(url)
    for url in urls[:3]:
        with pytest.raises(NotCached):
            await web.recall(url)
    for url in urls[3:]:
        assert "Line 1 " in await web.recall(url)
    assert "Line 1 " in await neighbour.recall(urls[0])
    assert len(await store.fetch("SELECT 1 FROM web_summaries WHERE project = 1")) == 3


async def test_queries_cannot_grow_the_cache_without_end(web, site, store, clock, monkeypatch):
    monkeypatch.setattr(limits, "SUMMARIES_PER_PAGE", 3)
    url = site.page("/tea", "<p>Costs 90.</p>")
    for number in range(6):
        clock.advance(seconds=1)
        await web.browse(url, f"q{number}")
    assert len(await store.fetch("SELECT 1 FROM web_summaries")) == 3


async def test_text_that_a_database_would_refuse(web, site):
    url = site.page("/odd", "Tea\x00 costs 90.", content_type="text/plain")
    assert await web.browse(url, "\x00\ud800") == f"[web:{url}] Tea costs 90."


async def test_recall_gives_title_and_time_at_any_age(web, site, clock):
    url = site.page("/tea", "<title>Our teas</title><p>Costs 90.</p>")
    await web.browse(url)
    clock.advance(days=400)
    heading, _, text = (await web.recall(url)).partition("\n\n")
    assert heading == f"[web:{url}] Our teas\nRead 2030-03-17 17:46 UTC, 400 days ago."
    assert "Costs 90." in text
    assert len(site.requests) == 1


async def test_a_long_page_is_recalled_as_a_sample_or_in_parts(make_web, site):
    web, whole = make_web(env={"BROWSE_URL_MAX_CHARS": "9000"}), LONG + "Warranty: 18 months"
    url = site.page("/terms", whole, content_type="text/plain")
    await web.browse(url)
    sample = await web.recall(url, "warranty")
    assert "sample" in sample
    assert "Warranty: 18 months" in sample
    assert len(sample) <= 9000
    parts, onward = [], [0]
    while onward:
        shown = await web.recall(url, offset=int(onward[0]))
        assert len(shown) <= 9000
        heading, _, part = shown.partition("\n\n")
        parts.append(part)
        onward = re.findall(r"offset=(\d+)", heading)
    assert "".join(parts) == whole
    with pytest.raises(InvalidArguments, match=str(len(whole))):
        await web.recall(url, offset=len(whole))


async def test_the_whole_page_is_unsampled_and_makes_no_request(web, site):
    url = site.page("/long", LONG, content_type="text/plain")
    with pytest.raises(NotCached):
        await web.whole_page(url)
    await web.browse(url)
    assert await web.whole_page(url) == LONG.rstrip()
    assert site.paths == ["/long"]
