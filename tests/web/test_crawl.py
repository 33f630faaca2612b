import asyncio
import gzip

import pytest

from deskhand import errors, limits
from deskhand.web.address import parse_address
from deskhand.web.crawl import Crawl, Scope
from deskhand.web.crawl.sitemaps import parse_sitemap
from tests.support.site import Reply, pdf

SHOP = Scope(parse_address("https://shop.example/"))


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(limits, "SITE_PAUSE_SECONDS", 0)


def html(text, *menu):
    links = "".join(f'<a href="{link}">Menu</a>' for link in menu)
    return f"<nav>{links}</nav><main><p>{f'{text} ' * 60}</p></main>"


def sitemap(kind, *urls):
    entries = "".join(f"<{kind}><loc> {url} </loc></{kind}>" for url in urls)
    root = "urlset" if kind == "url" else "sitemapindex"
    namespace = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
    return f'\n<?xml version="1.0"?><{root} {namespace}>{entries}</{root}>'.encode()


async def crawled(web, start, known=()):
    """Return the crawl, and for each path its error's code, or `read`."""
    crawl = Crawl(web, parse_address(start), known)
    return crawl, {
        parse_address(visit.address).target: visit.error.code if visit.error else "read"
        async for visit in crawl.visits()
    }


async def test_a_site_is_read_by_its_sitemaps_and_menus_and_no_further(web, site, other_site):
    site.page("/robots.txt", "User-agent: *\nDisallow: /help/staff\nSitemap: /index.xml")
    site.page("/index.xml", sitemap("sitemap", *map(site.url, ["/index.xml", "/a.gz", "/b.xml"])))
    listed = map(site.url, ["/help/unlinked", "/help/staff", "/blog/post"])
    site.page("/a.gz", gzip.compress(sitemap("url", *listed)), content_type="application/gzip")
    menu = ["hub", "/helpful", "../", "logo.png", "lost", "out", other_site.url("/help/x")]
    start = site.page("/help/", html("Welcome.", *menu, "?utm_source=a#top", "?print=1"))
    site.page("/help/?print=1", html("Welcome."))
    site.page("/help/unlinked", html("Unlinked."))
    site.page("/help/hub", '<nav><a href="prices.pdf"></a></nav><script>start()</script>')
    site.page("/help/prices.pdf", pdf("Sencha 9"), content_type="application/pdf")
    site.redirect("/help/out", site.page("/basket", html("Basket.")))
    crawl, outcomes = await crawled(web, start)
    assert outcomes == {
        **dict.fromkeys(["/help/", "/help/unlinked", "/help/prices.pdf"], "read"),
        **dict.fromkeys(["/b.xml", "/help/lost", "/help/out"], "fetch_failed"),
        "/help/staff": "robots_denied",
        "/help/hub": "needs_browser",
    }
    assert not {"/", "/helpful", "/blog/post", "/help/staff", "/help/logo.png"} & set(site.paths)
    assert len(site.paths) == len(set(site.paths))
    assert (other_site.paths, crawl.reached_limit, crawl.was_cut_short) == ([], False, False)
    assert "Unlinked." in await web.recall(site.url("/help/unlinked"))


async def test_jina_reads_the_pages_and_gives_their_links(web, jina, site, names, monkeypatch):
    names["shop.example"] = "127.0.0.1"
    monkeypatch.setattr("deskhand.web.guard.is_public", lambda ip: ip.is_loopback)
    start = f"http://shop.example:{site.port}/"
    jina.knows(start, "Welcome.", links=[jina.knows(f"{start}tea", "See [cups](/cups).")])
    jina.knows(f"{start}cups", "Cups.")
    assert (await crawled(web, start))[1] == dict.fromkeys(["/", "/tea", "/cups"], "read")
    assert site.paths == ["/robots.txt", "/sitemap.xml"]


async def test_an_endless_site_ends_at_the_limit_and_plain_pages_come_first(web, site, monkeypatch):
    monkeypatch.setattr(limits, "SITE_PAGES", 4)
    for day in range(9):
        site.page(f"/?day={day}", html(f"Day {day}.", f"/?day={day + 1}"))
    site.page("/about", html("About."))
    crawl, outcomes = await crawled(web, site.page("/", html("Home.", "/?day=0", "/about")))
    assert (list(outcomes), crawl.reached_limit) == (["/", "/about", "/?day=0", "/?day=1"], True)


async def test_a_failing_site_is_given_longer_pauses_and_then_left_alone(web, site, monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(0))
    site.page("/robots.txt", "User-agent: *\nCrawl-delay: 3")
    site.routes |= {f"/{number}": Reply(status=429) for number in range(9)}
    crawl, outcomes = await crawled(web, site.page("/", html("Home.", *range(9))))
    assert (len(outcomes), crawl.was_cut_short) == (6, True)
    assert list(filter(None, pauses)) == [3, 3, 3, 6, 12, 24, 30]


@pytest.mark.parametrize(
    ("start", "link", "is_under"),
    [
        ("https://shop.example/help/", "http://www.shop.example/help", True),
        ("shop.example/help/index.html", "https://shop.example/help/returns", True),
        (
            "shop.example/помощь",
            "https://shop.example/%d0%bf%d0%be%d0%bc%d0%be%d1%89%d1%8c/a",
            True,
        ),
        ("shop.example/help", "https://shop.example/helpful", False),
        ("shop.example/help", "https://shop.example/help/..%2Fadmin", False),
        ("shop.example/help", "https://shop.example:8443/help/a", False),
        ("shop.example", "https://blog.shop.example/", False),
        ("shop.example/?lang=th", "https://shop.example/tea?lang=ru", False),
        ("shop.example", "mailto:a@shop.example", False),
    ],
)
def test_what_lies_under_an_address(start, link, is_under):
    assert bool(Scope(parse_address(start)).page(link)) == is_under


def test_a_sitemap_may_be_text_and_its_images_are_not_pages():
    image = '<i:image xmlns:i="i"><i:loc>https://shop.example/photo</i:loc></i:image>'
    xml = f"<urlset><url>{image}<loc>https://shop.example/a?b&amp;c</loc></url></urlset>"
    for body in (xml.encode("utf-8-sig"), b"https://shop.example/a?b&c\r\n"):
        assert list(map(str, parse_sitemap(body, SHOP).pages)) == ["https://shop.example/a?b&c"]


def test_a_damaged_or_huge_sitemap_is_refused():
    for body in (b"<urlset><url>", gzip.compress(sitemap("url", "a"))[:-9]):
        with pytest.raises(errors.UnsupportedContent):
            parse_sitemap(body, SHOP)
    with pytest.raises(errors.ContentTooLarge):
        parse_sitemap(gzip.compress(b" " * 2**20) * 51, SHOP)


async def test_a_page_is_cached_under_the_address_that_a_search_gives(web, site):
    site.page("/help/", html("Welcome."))
    _, visited = await crawled(web, site.redirect("/help", "/help/"))
    assert visited == {"/help/": "read"}
    assert "Welcome." in await web.recall(site.url("/help/"))
