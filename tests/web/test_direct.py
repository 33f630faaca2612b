import asyncio
import gzip
import itertools
import ssl
import sys
import zlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import brotli
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from deskhand import errors, limits
from deskhand.web.client import tls_context
from tests.support.site import Reply, Site, pdf

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda body: brotli.compress(body, quality=1),
    "zstd": zstd.compress,
}
SIGN_IN_BOX = "<form><input name=user><input type=password><button>Log in</button></form>"


async def test_a_pdf_is_known_by_its_content(web, site):
    body = pdf("Returns take 14 days.", "Page two.", title="Terms")
    for number, content_type in enumerate(["application/pdf", "application/octet-stream", None]):
        url = site.page(f"/file?id={number}", body, content_type=content_type)
        assert "Returns take 14 days." in await web.browse(url)
        assert (await web.recall(url)).startswith(f"[web:{url}] Terms\n")


async def test_many_pdfs_at_once(read, site):
    urls = [site.page(f"/{n}.pdf", pdf(f"Leaflet {n}")) for n in range(12)]
    assert await asyncio.gather(*map(read, urls)) == [f"[Page 1]\n\nLeaflet {n}" for n in range(12)]


async def test_links_resolve_against_the_end_of_the_redirects(read, site):
    site.page("/help/v2/index.html", '<p>See our <a href="returns.html">returns</a> page.</p>')
    text = await read(site.redirect("/faq", "/help/v2/index.html"))
    assert f"({site.url('/help/v2/returns.html')})" in text


async def test_tables_and_code_keep_their_meaning(read, site):
    table = "<tr><th>Area<th>Fee<tr><td rowspan=2>North<td>1<tr><td>2"
    code = "<pre><span>ls</span><span> </span><span>-a</span></pre>"
    text = await read(site.page("/", f"<table>{table}</table>{code}"))
    assert text.count("| North |") == 2
    assert "```\nls -a\n```" in text


async def test_ten_redirects_and_no_more(read, site):
    site.page("/0", "<p>Arrived.</p>")
    for number, status in zip(range(1, 12), itertools.cycle([301, 302, 303, 307, 308])):
        site.redirect(f"/{number}", f"/{number - 1}", status)
    assert await read(site.url("/10")) == "Arrived."
    with pytest.raises(errors.FetchFailed, match="redirects more than 10"):
        await read(site.url("/11"))


async def test_a_prompt_refresh_is_followed(read, site):
    site.page("/new", "<p>Arrived.</p>")
    meta = '<meta http-equiv="refresh" content="0; url=/new">'
    assert await read(site.page("/old", meta + "<p>Moved.</p>")) == "Arrived."
    assert await read(site.page("/older", headers={"Refresh": "0;url=/new"})) == "Arrived."
    later = {"Refresh": "600;url=/new"}
    assert await read(site.page("/stay", "<p>Stay.</p>", headers=later)) == "Stay."
    live = '<meta http-equiv="refresh" content="30; url=/live"><p>Score 2:1</p>'
    assert await read(site.page("/live", live)) == "Score 2:1"


async def test_cookies_last_for_one_fetch(web, read, site):
    site.routes["/shop"] = lambda request: (
        Reply("<p>Welcome.</p>")
        if request.headers["Cookie"] == "visitor=1"
        else Reply(status=302, headers={"Location": "/shop", "Set-Cookie": "visitor=1; Path=/"})
    )
    assert await read(site.url("/shop")) == "Welcome."
    await web.browse(site.page("/next", "<p>Next.</p>"))
    assert site.requests[-1].headers["Cookie"] is None


async def test_credentials_stay_with_their_site(make_web, site, other_site):
    web = make_web(env={"DESKHAND_ALLOW_HOSTS": "127.0.0.1"})
    site.redirect("/a", site.redirect("/b", other_site.page("/c", "<p>Arrived.</p>")))
    await web.browse(f"http://ann:p%40ss@{site.host}/a")
    assert {request.headers["Authorization"] for request in site.requests} == {"Basic YW5uOnBAc3M="}
    assert other_site.requests[0].headers["Authorization"] is None
    with pytest.raises(errors.NotCached):
        await web.recall(site.url("/a"))


async def test_addresses_are_sent_as_a_browser_sends_them(make_web, site, names):
    names["xn--80a1acny.example"] = "127.0.0.1"
    web = make_web(env={"DESKHAND_ALLOW_HOSTS": f"почта.example,{site.host}"})
    site.page("/%D1%87%D0%B0%D0%B9%201?a=%26|b", "<p>Arrived.</p>")
    assert "Arrived." in await web.browse(f" HTTP://Почта.example:{site.port}/x/../чай 1?a=%26|b ")
    assert site.requests[0].headers["Host"] == f"xn--80a1acny.example:{site.port}"
    site.redirect("/raw", "/чай 1?a=%26|b".encode().decode("latin-1"))
    assert "Arrived." in await web.browse(f"http://0x7f.1:{site.port}/raw")


@pytest.mark.parametrize("coding", PACKERS)
async def test_compression(read, site, coding):
    packed, headers = PACKERS[coding]("<p>ชา 90฿</p>".encode()), {"Content-Encoding": coding}
    assert await read(site.page("/", [packed[:5], packed[5:]], headers=headers)) == "ชา 90฿"
    assert set(site.requests[0].headers["Accept-Encoding"].split(", ")) == set(PACKERS)
    bomb = PACKERS[coding](b" " * (limits.FETCH_BYTES + 1))
    with pytest.raises(errors.ContentTooLarge):
        await read(site.page("/bomb", bomb, headers=headers))


async def test_an_endless_body_is_cut_off(read, site):
    with pytest.raises(errors.ContentTooLarge):
        await read(site.page("/", itertools.repeat(b"tea " * 65536)))


async def test_a_silent_site_times_out(read, site, monkeypatch):
    monkeypatch.setattr(limits, "FETCH_SECONDS", 0.2)
    site.gate.clear()
    with pytest.raises(errors.TimedOut):
        await read(site.url("/"))


@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        (Reply("No", 401), "needs_browser", "401"),
        (Reply("No", 403), "blocked", "403"),
        (Reply("No", 404), "fetch_failed", "404"),
        (Reply("No", 429), "fetch_failed", "429"),
        (Reply(status=302), "fetch_failed", "302"),
        (Reply("<title>Just a moment...</title>", 503), "blocked", "503"),
        (Reply("<h1>Shop</h1><p>Verify you are human.</p>"), "blocked", "robots"),
        (Reply('<div id="app"></div><script src="/a.js"></script>'), "needs_browser", "scripts"),
        (Reply("<title>Shop</title><p>Loading…</p><script>go()</script>"), "needs_browser", "scr"),
        (
            Reply(
                "<noscript>You need to enable JavaScript to run this.</noscript><script>a</script>"
            ),
            "needs_browser",
            "scripts",
        ),
        (Reply(f"<title>Sign in - Shop</title>{SIGN_IN_BOX}"), "needs_browser", "sign-in"),
        (Reply(f"<h1>Вход в кабинет</h1>{SIGN_IN_BOX}"), "needs_browser", "sign-in"),
        (Reply(f"<h1>Staff portal</h1>{SIGN_IN_BOX}"), "needs_browser", "sign-in"),
        (
            Reply(
                f"<h1>Hello</h1>{SIGN_IN_BOX}<p>No account yet? Create one today, it is free.</p>"
            ),
            "needs_browser",
            "sign-in",
        ),
        (
            Reply("<p id=a></p><footer>© Shop</footer><script>a</script>"),
            "needs_browser",
            "scripts",
        ),
        (Reply(SIGN_IN_BOX), "needs_browser", "sign-in"),
        (Reply(""), "fetch_failed", "no text"),
        (Reply(b"\x89PNG", content_type="image/png"), "unsupported_content", "image/png"),
        (Reply(bytes(range(256)), content_type=None), "unsupported_content", "not HTML"),
        (Reply(pdf("Tea")[:60]), "unsupported_content", "damaged"),
        (Reply(pdf("")), "unsupported_content", "scan"),
        (Reply("Tea", headers={"Content-Encoding": "gzip"}), "fetch_failed", "unpacked"),
        (Reply("Tea", headers={"Content-Length": "99"}), "fetch_failed", "Try again"),
        (Reply("Tea", headers={"Content-Length": "99999999"}), "content_too_large", "20 MB"),
        (Reply(status=302, headers={"Location": "mailto:a@b"}), "invalid_url", "redirects"),
        (None, "fetch_failed", "Try again"),
    ],
)
async def test_what_is_not_content(web, site, reply, code, words):
    site.routes["/"] = reply
    with pytest.raises(errors.DeskhandError, match=words) as raised:
        await web.browse(site.url("/"))
    assert raised.value.code == code


@pytest.mark.parametrize(
    "body",
    [
        "<p>Open 9 to 5.</p><script src=stats.js></script>",
        f"<header>{SIGN_IN_BOX}</header><h1>Hours</h1><p>Open 9 to 5.</p>",
        "<title>How to log in</title><p>Open 9 to 5. Call us if you have lost your password.</p>",
        "<h1>Loading dock</h1><p>Open 9 to 5.</p><script>a()</script>",
        f"<title>Access denied</title><p>Open 9 to 5. {'What this error means. ' * 80}</p>",
    ],
)
async def test_content_that_only_resembles_a_wall(read, site, body):
    assert "Open 9 to 5." in await read(site.page("/", body))


async def test_a_short_page_may_have_a_sign_in_box_or_speak_of_passwords(read, site):
    assert "in stock" in await read(site.page("/a", f"<p>Sencha is in stock.</p>{SIGN_IN_BOX}"))
    assert "To log in" in await read(site.page("/b", "<p>To log in, use your password.</p>"))


async def test_a_certificate_is_checked_against_the_name(make_web, names, tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=shop.example")
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("shop.example")]), False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "shop.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + secret)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    monkeypatch.setattr("deskhand.web.client.tls_context", tls_context.__wrapped__)
    names.update({"shop.example": "127.0.0.1", "other.example": "127.0.0.1"})
    web = make_web(env={"DESKHAND_ALLOW_HOSTS": "shop.example,other.example"})
    with Site(tls) as site:
        site.page("/", "<p>Arrived.</p>")
        assert "Arrived." in await web.browse(f"shop.example:{site.port}")
        with pytest.raises(errors.FetchFailed, match="certificate"):
            await web.browse(f"https://other.example:{site.port}/")


async def test_robots_txt_is_obeyed_when_asked_for(make_web, site):
    site.page("/robots.txt", "\ufeffUser-agent: *\nDisallow: /private\nAllow: /private/open")
    private, web = site.page("/private/a", "<p>Hidden.</p>"), make_web(robots=True)
    assert "Hidden." in await make_web().browse(private)
    for url in (private, site.redirect("/go", "/private/a")):
        with pytest.raises(errors.RobotsDenied):
            await web.browse(url)
    assert "Open." in await web.browse(site.page("/private/open", "<p>Open.</p>"))
    assert site.paths == ["/private/a", "/robots.txt", "/go", "/private/open"]


async def test_a_missing_robots_txt_allows_and_a_failing_one_forbids(make_web, site):
    url, web = site.page("/a", "<p>Open.</p>"), make_web(robots=True)
    site.page("/robots.txt", status=500)
    with pytest.raises(errors.RobotsDenied, match="500"):
        await web.browse(url)
    site.page("/robots.txt", status=404)
    assert "Open." in await web.browse(url)


@pytest.mark.parametrize(
    ("name", "text"),
    [("plans.pptx", "[Slide 1]"), ("contract.odt", "1.1 The hall"), ("prices.ods", "| 15% |")],
)
async def test_an_office_file_is_read_whatever_type_its_server_states(read, site, name, text):
    content = (Path(__file__).parents[1] / "documents/files" / name).read_bytes()
    assert text in await read(site.page("/file", content, content_type="application/octet-stream"))
