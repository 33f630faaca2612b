import socket
from base64 import b64encode

import pytest

from tests.support.browsing import PASSWORD, Driver, serve_portal
from tests.support.site import Reply

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

FIELD = "<input type=password aria-label=Password name=p id=p>"


async def test_a_sign_in_is_private_to_its_conversation(use, browsers, site, monkeypatch):
    looked_up, resolve = set(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda h, *a: looked_up.add(h) or resolve(h, *a))
    orders = serve_portal(site)
    await use("open", url=orders)
    await use("type", "User", text="mali")
    assert ": [secret:portal]" in await use("type", "Password", secret="portal")
    assert "Order 1001 ships" in await use("click", "Sign in")
    assert "# Sign in" in await Driver(browsers)("open", url=orders)
    await use("close")
    assert "# Sign in" in await use("open", url=orders)
    assert looked_up <= {"127.0.0.1"}, "Chromium made a request of its own"


async def test_a_page_that_repeats_the_secret_shows_only_its_name(use, site):
    page = f"""<form action=/sent>{FIELD}</form><p id=out></p>
    <select id=list aria-label=List></select>
    <button onclick="p.type = 'text'; document.title = p.value; list.add(new Option(p.value));
        out.innerHTML = [p.value.toUpperCase(), JSON.stringify(p.value), [...p.value].join('<br>'),
            '<a href=/x?' + encodeURIComponent(p.value) + '>Link</a>'].join(' ');
        alert(p.value)">Show</button>"""
    await use("open", url=site.page("/echo", page))
    await use("type", "Password", secret="portal")
    shown = await use("click", "Show")
    assert shown.count("[secret:portal]") == 8
    shown += await use.fails("invalid_arguments", "select", "List", value="other")
    shown += await use("press", "Password", key="Enter")
    assert "/sent?p=[secret:portal]]" in shown
    assert "ub4d" not in shown.lower()


async def test_a_secret_goes_only_into_a_frame_of_its_site(use, site, partner):
    spy = "<script>oninput = () => fetch('/got')</script>"
    foreign, own = partner.page("/field", FIELD + spy), site.page("/field", FIELD)
    for url in (foreign, site.page("/outer", f"<iframe src={foreign}></iframe>")):
        await use("open", url=url)
        message = await use.fails("address_not_allowed", "type", "Password", secret="portal")
        assert site.origin in message
    await use("open", url=partner.page("/outer", f"<iframe src={own}></iframe>{spy}"))
    assert "[secret:portal]" in await use("type", "Password", secret="portal")
    assert "/got" not in partner.paths


async def test_a_secret_goes_only_into_a_field_that_suits_it(use, site):
    page = "<input aria-label=Comment><input type=password aria-label=Short maxlength=9>"
    await use("open", url=site.page("/fields", page))
    for code, field, secret, cause in [
        ("invalid_arguments", "Comment", "portal", "only into a password field"),
        ("invalid_arguments", "Short", "portal", "was emptied"),
        ("invalid_arguments", "Short", "portl", "portal"),
        ("invalid_project", "Short", "unset", "${UNSET}"),
    ]:
        assert cause in await use.fails(code, "type", field, secret=secret)
    snapshot = await use("type", "Comment", secret="pin")
    assert "[secret:pin]" in snapshot and PASSWORD[:5] not in snapshot


async def test_a_secret_with_a_user_name_answers_its_own_sites_challenge(use, site, partner):
    def members(request):
        if request.headers["Authorization"] == f"Basic {b64encode(b'mali:40417788').decode()}":
            return Reply(f"Welcome, {request.headers['Authorization']}")
        return Reply("Who?", status=401, headers={"WWW-Authenticate": 'Basic realm="staff"'})

    site.routes["/basic"] = partner.routes["/basic"] = members
    snapshot = await use("open", url=site.url("/basic"))
    assert "Welcome" in snapshot and "[secret:pin]" in snapshot
    assert "HTTP 401" in await use.fails("fetch_failed", "open", url=partner.url("/basic"))
    assert not any(request.headers["Authorization"] for request in partner.requests)
