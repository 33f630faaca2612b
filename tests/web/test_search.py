"""Each search service against a loopback server that answers as the real one does."""

import json
import time
from urllib.parse import parse_qs, parse_qsl, urlsplit

import httpx2
import pytest

from deskhand import limits
from deskhand.web import SeenUrls
from tests.support.projects import refused
from tests.support.site import Reply, Site


class Service(Site):
    def __init__(self):
        super().__init__()
        self.replies = []

    def will(self, body, status=200, **headers):
        text = body if isinstance(body, str) else json.dumps(body)
        self.replies.append(Reply(text, status, "application/json", headers))

    def answer(self, request):
        return self.replies.pop(0)


@pytest.fixture
def service():
    with Service() as service:
        yield service


@pytest.fixture
def searching(make_web, service):
    def make(name, **settings):
        search = {"name": name, "url": service.origin, "api_key": "${KEY}"}
        return make_web(env={"KEY": "hunter2"}, search=search, **settings)

    return make


def listing(name, *urls):
    snippet = "description" if name in ("brave", "jina") else "content"
    results = [{"url": url, "title": "T", snippet: "A <b>snippet</b> &amp; more"} for url in urls]
    return {"brave": {"web": {"results": results}}, "jina": {"data": results}}.get(
        name, {"results": results}
    )


@pytest.mark.parametrize(
    ("name", "path", "header"),
    [
        ("searxng", "/search", "Authorization"),
        ("brave", "/res/v1/web/search", "X-Subscription-Token"),
        ("tavily", "/search", "Authorization"),
        ("jina", "/search", "Authorization"),
    ],
)
async def test_results_are_read_into_the_cache_and_a_failed_page_keeps_its_snippet(
    searching, service, site, name, path, header
):
    good, gone = site.page("/tea", "<p>Sencha costs 12 dollars.</p>"), site.url("/gone")
    service.will(listing(name, good, gone, f"{good}#again", "javascript:alert(1)"))
    web, seen = searching(name), SeenUrls()
    assert (await web.search("чай & price", seen=seen)).split("\n\n") == [
        f"[web:{good}] Sencha costs 12 dollars.",
        f"[web:{gone}] (Search snippet; the page was not read.) T: A snippet & more",
    ]
    [request] = service.requests
    address = urlsplit(request.path)
    sent = json.loads(request.body)["query"] if request.body else parse_qs(address.query)["q"][0]
    assert (address.path, sent) == (path, "чай & price")
    assert "hunter2" in request.headers[header]
    assert request.headers["User-Agent"] == "Deskhand"
    await web.browse(good, "other", seen=seen)
    assert site.paths.count("/tea") == 1
    with refused("not_cached"):
        await web.recall(gone, seen=seen)


@pytest.mark.parametrize(
    ("name", "status", "body"),
    [
        ("searxng", 200, {"results": [], "unresponsive_engines": []}),
        ("brave", 200, {"type": "search", "query": {}}),
        ("tavily", 200, {"results": [], "response_time": "1.2"}),
        ("jina", 422, {"data": None, "code": 422, "message": "No search results available"}),
    ],
)
async def test_no_hits_is_a_plain_answer(searching, service, name, status, body):
    service.will(body, status)
    assert (await searching(name).search("tea")).startswith("No results")


@pytest.mark.parametrize(
    ("name", "status", "body", "cause"),
    [
        ("searxng", 403, "Forbidden", "search.formats"),
        ("searxng", 200, "<html>", "search.formats"),
        ("searxng", 429, "Too Many Requests", "rate limit"),
        ("searxng", 200, {"results": [], "unresponsive_engines": [["e", "timeout"]]}, "timeout"),
        ("brave", 422, {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, "refused the key"),
        ("tavily", 401, {"detail": {"error": "hunter2 is wrong"}}, r"\(\$\{KEY\} is wrong\)"),
        ("tavily", 432, {"detail": {"error": "Plan limit"}}, "quota"),
        ("jina", 402, {"data": None, "code": 402, "message": "No balance"}, "quota"),
        ("jina", 503, "", "503"),
    ],
)
async def test_a_services_error_names_its_cause(searching, service, name, status, body, cause):
    service.will(body, status)
    with refused("search_failed", cause):
        await searching(name).search("tea")


async def test_a_short_rate_limit_is_waited_out_and_a_long_query_is_cut(searching, service):
    service.will({"error": {"code": "RATE_LIMITED"}}, 429, **{"X-RateLimit-Reset": "0, 9999"})
    service.will({})
    assert (await searching("brave").search("tea " * 200, 99)).startswith("No results")
    sent = parse_qs(urlsplit(service.requests[1].path).query)
    assert (len(sent["q"][0].split()), sent["count"]) == (50, ["10"])


async def test_no_word_of_a_query_is_a_command_to_searxng(searching, service):
    service.will({"results": []})
    await searching("searxng").search("!!g tea! <500 !<3 :fr 9:30 a<5")
    assert parse_qs(urlsplit(service.paths[0]).query)["q"] == ["g tea! < 500 < 3 : fr 9:30 a<5"]


@pytest.mark.parametrize(
    ("name", "locale", "wanted"),
    [
        ("searxng", "th", {"language": "th"}),
        ("brave", "ru", {"country": "RU", "search_lang": "ru"}),
        ("brave", "th", {"country": "ALL", "search_lang": "th"}),
        ("brave", "zh_Hant_TW", {"country": "TW", "search_lang": "zh-hant"}),
        ("brave", "kk", {"country": "ALL", "search_lang": None}),
        ("tavily", "th", {"country": "thailand"}),
        ("jina", "ru_KZ", {"gl": "kz", "hl": "ru"}),
    ],
)
async def test_a_service_is_given_the_locale(searching, service, name, locale, wanted):
    service.will(listing(name))
    await searching(name, locale=locale).search("tea")
    [request] = service.requests
    sent = json.loads(request.body or "{}") or dict(parse_qsl(urlsplit(request.path).query))
    assert {key: sent.get(key) for key in wanted} == wanted


async def test_a_country_that_a_service_refuses_is_left_out(searching, service):
    service.will({"detail": {"error": "Invalid country"}}, 400)
    service.will(listing("tavily"))
    assert (await searching("tavily", locale="zh_Hant_HK").search("tea")).startswith("No results")
    assert ["country" in json.loads(each.body) for each in service.requests] == [True, False]


async def test_results_obey_robots_and_the_guards(searching, service, site, other_site):
    site.page("/robots.txt", "User-agent: *\nDisallow: /private", content_type="text/plain")
    hidden, inside = site.page("/private", "<p>Hidden.</p>"), other_site.page("/", "<p>Inside.</p>")
    service.will(listing("tavily", hidden, inside, "https://denied.example/"))
    web = searching("tavily", deny_domains=["denied.example"])
    results = (await web.search("tea")).split("\n\n")
    assert ["Search snippet" in result for result in results] == [True, True]
    assert (site.paths, other_site.paths) == (["/robots.txt"], [])
    assert "Hidden." in await web.browse(hidden)


async def test_the_keyless_library(make_web, service, site, monkeypatch):
    from ddgs.engines import ENGINES
    from ddgs.engines.mojeek import Mojeek

    monkeypatch.setitem(ENGINES, "text", {"mojeek": Mojeek})
    monkeypatch.setattr(Mojeek, "search_url", service.url("/search"))
    # Its own region goes in a cookie, which only its own domain is sent.
    monkeypatch.setattr(Mojeek, "build_payload", lambda _, region, **rest: {"l": region})
    url = site.page("/tea", "<p>Sencha tea.</p>")
    hit = f'<li><h2><a class="title" href="{url}">Tea</a></h2><p class="s">Tea.</p></li>'
    service.will(f'<html><body><ul class="results">{hit}</ul></body></html>')
    service.will("<html></html>", 429)
    web = make_web(locale="th")
    assert await web.search("tea") == f"[web:{url}] Sencha tea."
    assert service.paths == ["/search?l=th-th"]
    assert (await web.search("tea")).startswith("No results")
    service.replies.append(None)
    with refused("search_failed"):
        await web.search("tea")


async def test_a_slow_service_has_the_whole_time_of_a_search(searching, service, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_SECONDS", 0.2)
    monkeypatch.setitem(httpx2.AsyncClient.__init__.__kwdefaults__, "timeout", 0.01)
    monkeypatch.setattr(service, "answer", lambda request: time.sleep(0.5))
    with refused("search_failed", "did not answer in"):
        await searching("tavily").search("tea")
