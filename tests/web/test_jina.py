import asyncio

import pytest

from deskhand import errors, limits
from deskhand.web.address import parse_address
from deskhand.web.guard import Guard
from deskhand.web.readers.jina import is_private
from tests.support.site import Jina, Reply, Site

URL = "https://shop.example/tea?a=%26#/green"


@pytest.fixture
def public_url(site, names, monkeypatch):
    """A page that both readers can reach: the loopback site, taken for a public one."""
    names["shop.example"] = "127.0.0.1"
    monkeypatch.setattr("deskhand.web.guard.is_public", lambda ip: ip.is_loopback)
    site.page("/", "<p>Read directly.</p>")
    return f"http://shop.example:{site.port}/"


async def test_a_page_through_jina(make_web, jina):
    web = make_web(env={"JINA_API_KEY": "k"})
    jina.knows(URL, "Costs 90.", title="Tea", warning="This page contains iframe that are hidden")
    assert await web.browse(URL) == f"[web:{URL}] Costs 90."
    assert (await web.recall(URL)).startswith(f"[web:{URL}] Tea\n")
    [request] = jina.requests
    assert request.headers["Accept"] == "application/json"
    assert request.headers["Authorization"] == "Bearer k"
    assert (request.headers["DNT"], request.headers["X-No-Cache"]) == ("1", "true")
    assert request.headers["X-Robots-Txt"] is None


@pytest.mark.parametrize(
    ("content", "page", "error"),
    [
        ("No entry", {"warning": "Target URL returned error 403: Forbidden"}, errors.Blocked),
        ("Lost", {"warning": "Other\nTarget URL returned error 404"}, errors.FetchFailed),
        ("Who?", {"warning": "Target URL returned error 401: Unauthorized"}, errors.NeedsBrowser),
        ("One moment", {"warning": "This page maybe requiring CAPTCHA"}, errors.Blocked),
        ("Wait", {"title": "Just a moment..."}, errors.Blocked),
        ("Email\n\nPassword\n\n[Forgot?](/a)", {"title": "Sign in | Shop"}, errors.NeedsBrowser),
        ("", {"title": "Shop"}, errors.NeedsBrowser),
        ("Inside", {"final_url": "https://denied.example/"}, errors.AddressNotAllowed),
    ],
)
async def test_a_failure_under_http_200_leaves_the_good_copy(make_web, jina, content, page, error):
    web = make_web(deny_domains=["denied.example"])
    await web.browse(jina.knows(URL, "Costs 90."))
    jina.knows(URL, content, **page)
    with pytest.raises(error):
        await web.browse(URL, refresh=True)
    assert "Costs 90." in await web.recall(URL)


async def test_a_good_short_page_may_have_a_captcha(web, jina):
    jina.knows(URL, "We are open from 9 to 5.", warning="This page maybe requiring CAPTCHA")
    assert "9 to 5" in await web.browse(URL)


@pytest.mark.parametrize(
    ("outage", "rest"),
    [
        (Jina.error(429, "RateLimitTriggeredError", {"Retry-After": "120"}), 120),
        (Jina.error(429, "RateLimitTriggeredError", retryAfter=7), 7),
        (Jina.error(401, "AuthenticationRequiredError"), 600),
        (Jina.error(402, "InsufficientBalanceError"), 600),
        (Jina.error(503, "ServiceNodeResourceDrainError"), 60),
        (Reply("<h1>Bad gateway</h1>", 502), 60),
        (Reply("<h1>Welcome to the hotel network</h1>"), 60),
        (Jina.error(403, "ForbiddenError"), 60),
        (Jina.error(422, "AssertionFailureError"), 0),
        (Jina.error(403, "OperationNotAllowedError"), 0),
        (Jina.error(451, "SecurityCompromiseError"), 0),
        (Jina.error(503, "ServiceBadAttemptError"), 0),
    ],
)
async def test_jina_is_rested_for_its_own_faults_only(web, jina, clock, public_url, outage, rest):
    jina.outage = outage
    assert "Read directly." in await web.browse(public_url)
    jina.outage = None
    jina.knows(public_url, "Read by Jina.")
    if rest:
        clock.advance(seconds=rest - 1)
        assert "Read directly." in await web.browse(public_url, refresh=True)
        clock.advance(seconds=1)
    assert "Read by Jina." in await web.browse(public_url, refresh=True)
    assert len(jina.requests) == 2


async def test_a_jina_that_hangs_up_is_rested(make_web, public_url):
    with Site() as broken:
        broken.routes["/"] = None
        web = make_web(env={"JINA_READER_URL": broken.origin})
        for _ in range(2):
            assert "Read directly." in await web.browse(public_url, refresh=True)
        assert len(broken.requests) == 1


async def test_a_silent_jina_leaves_time_for_the_next_reader(web, jina, public_url, monkeypatch):
    await web.browse(public_url)
    monkeypatch.setattr(limits, "FETCH_SECONDS", 3)
    jina.gate.clear()
    assert await web.browse(public_url, refresh=True) == f"[web:{public_url}] Read directly."


async def test_a_site_that_blocks_jina_is_read_directly_but_a_404_stands(web, jina, public_url):
    jina.knows(public_url, "No", warning="Target URL returned error 403")
    assert "Read directly." in await web.browse(public_url)
    jina.knows(public_url, "No", warning="Target URL returned error 404: Not Found")
    with pytest.raises(errors.FetchFailed, match="404"):
        await web.browse(public_url, refresh=True)


async def test_robots_txt_is_checked_here_before_jina_is_asked(make_web, jina, site, public_url):
    rules = "Disallow: /*?*sort_by*\nDisallow: /*/cart\nDisallow: /help\nAllow: /help/open"
    site.page("/robots.txt", f"User-agent: *\n{rules}", content_type="text/plain")
    web, allowed = make_web(robots=True), [public_url, f"{public_url}help/open"]
    for url in allowed:
        assert "By Jina." in await web.browse(jina.knows(url, "By Jina."))
    for path in ("help/staff", "en/cart", "teas?a=1&sort_by=price"):
        with pytest.raises(errors.RobotsDenied):
            await web.browse(jina.knows(public_url + path, "Forbidden."))
    assert (jina.asked, site.paths) == (allowed, ["/robots.txt"])
    assert not any(request.headers["X-Robots-Txt"] for request in jina.requests)
    with pytest.raises(errors.RobotsDenied):
        await web.browse(jina.knows(f"{public_url}go", "Hidden.", final_url=f"{public_url}help"))


async def test_jina_checks_robots_txt_where_the_site_cannot_be_reached(make_web, jina):
    web = make_web(robots=True)
    assert "Costs 90." in await web.browse(jina.knows(URL, "Costs 90."))
    assert jina.requests[0].headers["X-Robots-Txt"] == "Deskhand"
    jina.outage = Jina.error(409, "ResourcePolicyDenyError")
    with pytest.raises(errors.RobotsDenied):
        await web.browse("https://shop.example/staff")


async def test_a_slow_site_fails_alone_and_silence_about_many_rests_jina(
    make_web, jina, monkeypatch
):
    web = make_web(readers=["jina"])
    await web.browse(jina.knows(URL, "Costs 90."))

    async def time_out(*hosts):
        jina.gate.clear()
        with monkeypatch.context() as patch:
            patch.setattr(limits, "FETCH_SECONDS", 0.4)
            calls = [web.browse(f"https://{host}/{page}") for page, host in enumerate(hosts)]
            failed = await asyncio.gather(*calls, return_exceptions=True)
        assert {type(error) for error in failed} == {errors.TimedOut}
        jina.gate.set()

    await time_out(*["slow.example"] * 4)
    assert "Quick." in await web.browse(jina.knows("https://quick.example/", "Quick."))
    await time_out("a.example", "b.example", "c.example")
    with pytest.raises(errors.FetchFailed, match="did not answer in time"):
        await web.browse(jina.knows("https://quick.example/more", "Quick."))


@pytest.mark.parametrize(
    "url",
    [
        *("https://ann:pw@shop.example/", "http://11.0.0.1/", "http://[2a00::1]/", "http://wiki/"),
        *("http://wiki.corp/", "http://a.b.internal./", "http://nas.local/", "listed.example:81"),
        *(f"shop.example/?a=1&{name}=x" for name in ("token", "api_key", "apiKey", "sig", "%6Bey")),
        *(f"shop.example/?{name}=x" for name in ("X-Amz-Signature", "PHPSESSID", "authCode")),
        "shop.example/a;jsessionid=1",
        "shop.example/#/reset?token=x",
        "shop.example/?t=9f86d081884c7d659a2feaa0c55ad015",
    ],
)
def test_addresses_that_jina_never_sees(url):
    assert is_private(parse_address(url), Guard("listed.example:80"))


@pytest.mark.parametrize("rest", ["", "tokens/key", "?keyword=tea&author=ann&page=2&design=1"])
def test_ordinary_addresses(rest):
    assert not is_private(parse_address(f"shop.example/{rest}"), Guard())


async def test_a_private_address_is_not_sent_even_with_no_other_reader(make_web, site, jina):
    url = site.page("/", "<p>Private.</p>")
    with pytest.raises(errors.FetchFailed, match=r"add direct to web\.readers"):
        await make_web(readers=["jina"]).browse(url)
    assert "Private." in await make_web().browse(url)
    assert jina.asked == []
