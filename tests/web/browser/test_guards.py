import socket

import pytest

from deskhand.web.browser import session
from tests.support.browsing import Driver
from tests.support.waiting import eventually

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

WAYS_OUT = """<link rel=stylesheet href=TARGET/style><link rel=prefetch href=TARGET/prefetch>
<img src=TARGET/image><script src=TARGET/script></script><iframe src=TARGET/frame></iframe>
<script>
fetch("TARGET/fetch"); navigator.sendBeacon("TARGET/beacon"); new EventSource("TARGET/events");
new WebSocket("TARGET/socket".replace("http", "ws"));
new Worker("/worker.js"); new SharedWorker("/shared.js");
navigator.serviceWorker.register("/service.js");
</script><p>Loaded</p>"""
PATHS = "style prefetch image script frame fetch beacon events socket worker shared service"


def ways_out(site, target):
    for name in ("worker", "shared", "service"):
        script = f"fetch('{target}/{name}').catch(() => 0).then(() => fetch('/tried/{name}'))"
        site.page(f"/{name}.js", script, content_type="text/javascript")
    return site.page("/ways", WAYS_OUT.replace("TARGET", target))


@pytest.fixture
def forbidden():
    """A listener that is not in DESKHAND_ALLOW_HOSTS, and must not even be connected to."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(BlockingIOError):
            listener.accept()


async def test_every_kind_of_request_reaches_an_allowed_host(use, site, partner):
    await use("open", url=ways_out(site, partner.origin))
    await eventually(lambda: {f"/{path}" for path in PATHS.split()} <= set(partner.paths), 20)


async def test_no_kind_of_request_reaches_another(use, site, forbidden):
    site.requests.clear()
    snapshot = await use("open", url=ways_out(site, f"http://{forbidden}"))
    assert "Loaded" in snapshot and f"Requests to {forbidden} were not allowed" in snapshot
    await eventually(lambda: sum(path.startswith("/tried") for path in site.paths) == 3, 20)


async def test_navigation_is_refused_however_it_begins(use, site, forbidden):
    target = f"http://{forbidden}/"
    await use.fails("address_not_allowed", "open", url=target)
    await use.fails("address_not_allowed", "open", url=site.redirect("/away", target))
    links = f"<a href={target}>Here</a> <a href={target} target=_blank>Tab</a>"
    await use("open", url=site.page("/links", links))
    for link in ("Here", "Tab"):
        assert forbidden in await use.fails("address_not_allowed", "click", link)
        await use("back")


async def test_a_name_is_judged_by_the_address_it_has(use, site, names, forbidden):
    names["shop.test"] = names["inner.test"] = "127.0.0.1"
    site.page("/hello", "Hello")
    assert "Hello" in await use("open", url=f"http://shop.test:{site.port}/hello")
    inner = forbidden.replace("127.0.0.1", "inner.test")
    await use.fails("address_not_allowed", "open", url=f"https://{inner}/")
    assert "not found" in await use.fails("fetch_failed", "open", url="http://unknown.test/")


async def test_files_stay_closed(use, site, tmp_path):
    (file := tmp_path / "note.txt").write_text("Private")
    await use.fails("invalid_url", "open", url=file.as_uri())
    page = f"<a href={file.as_uri()}>File</a><iframe src={file.as_uri()}></iframe>"
    await use("open", url=site.page("/file", page))
    assert "Private" not in await use("click", "File")


async def test_no_udp_is_sent_even_if_a_page_finds_webrtc(use, site, monkeypatch):
    monkeypatch.setattr(session, "_NO_WEBRTC", "")
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        page = """<script>
            const call = new RTCPeerConnection({iceServers: [{urls: "stun:HOST"}]});
            call.createDataChannel("data"); call.setLocalDescription();
            const gathered = new Promise(done => call.onicecandidate = e => e.candidate || done());
            Promise.allSettled([gathered, new WebTransport("https://HOST/").ready])
                .then(() => fetch("/gave-up"));
        </script>Calling"""
        await use("open", url=site.page("/call", page.replace("HOST", host)))
        await eventually(lambda: "/gave-up" in site.paths, 20)
        with pytest.raises(BlockingIOError):
            listener.recv(100)


async def test_a_link_starts_no_program(make_browsers, site, tmp_path, monkeypatch):
    (mailer := tmp_path / "xdg-email").write_text(f"#!/bin/sh\ntouch {tmp_path}/started")
    mailer.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    use = Driver(make_browsers())
    page = """<a href=mailto:a@shop.test>Mail</a> <a href=tel:1>Call</a>
        <button onclick="this.innerText = 'Pressed'">Next</button>"""
    await use("open", url=site.page("/contact", page))
    await use("click", "Mail")
    await use("click", "Call")
    assert "Pressed" in await use("click", "Next")
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    "link",
    [
        "<a href=whatsapp://send>Chat</a>",
        "<a href=/to-app>Chat</a>",
        """<a href=# onclick="location.href = 'tg://resolve'">Chat</a>""",
        """<a href=# onclick="app.src = 'line://ti'">Chat</a><iframe id=app></iframe>""",
    ],
    ids=["link", "redirect", "script", "frame"],
)
async def test_a_page_still_takes_clicks_after_a_link_to_an_app(use, site, link):
    site.redirect("/to-app", "tg://resolve")
    page = f"""<button onclick="this.innerText = 'Pressed'">Next</button> {link}"""
    await use("open", url=site.page("/apps", page))
    await use("click", "Chat")
    assert "Pressed" in await use("click", "Next")


async def test_robots_txt_and_denied_domains_hold(make_browsers, site, names):
    names["shop.test"] = "127.0.0.1"
    use = Driver(make_browsers(web={"robots": True, "deny_domains": ["shop.test"]}))
    site.page("/robots.txt", "User-agent: *\nDisallow: /staff", content_type="text/plain")
    await use.fails("robots_denied", "open", url=site.page("/staff", "Rota"))
    assert "/staff" not in site.paths
    await use.fails("robots_denied", "open", url=site.redirect("/to-staff", "/staff"))
    denied = site.redirect("/to-shop", f"http://shop.test:{site.port}/")
    assert "deny_domains" in await use.fails("address_not_allowed", "open", url=denied)
