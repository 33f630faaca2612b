"""Script shells and sign-in pages as frameworks emit them, and short pages that resemble them."""

import pytest

from deskhand.errors import NeedsBrowser

BOX = (
    "<form><label>Email <input></label><label>Password <input type=password></label>"
    "<button>Log in</button><a href=/reset>Forgot password?</a></form>"
)
HEADER = f"<header><a href=/>Tea House</a>{BOX}</header>"


def page(body, title="Prices | Tea House"):
    return f"<!doctype html><title>{title}</title><script src=/a.js></script><body>{body}"


@pytest.mark.parametrize(
    "body",
    [
        "<noscript>You need to enable JavaScript to run this app.</noscript><div id=root></div>",
        "<app-root><h1>Your orders</h1><p>Loading…</p></app-root>",
        "<div id=app>Loading...</div><div>An unhandled error has occurred. <a>Reload</a></div>",
        "<div><a href=/>Home</a> <a href=/s>Shop</a></div><p>Loading products, please wait…</p>",
        "<h2>JavaScript is not available.</h2><p>Please enable JavaScript.</p><a href=/h>Help</a>",
        "<div id=app>Wird geladen…</div>",
        "<div id=app>Идёт загрузка…</div>",
        "<div id=app>Loading… 0%</div>",
        "<div id=app>The app is loading, please wait.</div>",
        "<div id=app><h1>{{ product.name }}</h1><p>{{ product.price }}</p></div>",
        "<a href=#main>Skip to content</a><div id=root></div>",
        "<div id=root></div><div>We use cookies on this site. <button>Accept</button></div>",
        "<div id=root><h1>Tea House</h1><div class=spinner></div></div>",
        f"<h1>Welcome back</h1>{BOX}<p>By continuing you agree to our Terms of Service.</p>",
        f"<h1>Dashboards</h1>{BOX}<p>v10.2.3</p>",
        f"<h1>Partner portal</h1>{BOX}<p>Trouble? Call 555 0100.</p>",
        f"<div class=modal>{BOX}</div>",
        HEADER,
    ],
)
async def test_a_shell_or_a_sign_in_page_needs_a_browser(web, site, body):
    with pytest.raises(NeedsBrowser):
        await web.browse(site.page("/", page(body)))


@pytest.mark.parametrize(
    ("title", "before", "words"),
    [
        ("Tea", "", "Closed today"),
        ("Deliveries", "", "Loading bay closed today."),
        ("Legal", "", "Copyright in all photographs belongs to the shop."),
        ("Course", "", "This course requires JavaScript basics and costs 90 EUR."),
        ("Status", "<div id=map>Loading…</div>", "All systems operational"),
        ("Вход", "<h1>Вход</h1>", "Билет стоит 300 рублей."),
        ("Hours", f"<div>{BOX}</div><h1>Hours</h1>", "Closed on Sundays"),
        ("Hours", f"<aside>{BOX}</aside>", "Closed on Sundays"),
        ("How to log in", f"{HEADER}<h1>How to log in</h1>", "Use the number on your card."),
        ("ร้านชา", HEADER, "ปิดวันอาทิตย์"),
    ],
)
async def test_a_short_page_with_a_script_or_a_sign_in_box_is_read(
    read, site, title, before, words
):
    assert words in await read(site.page("/", page(f"{before}<p>{words}</p>", title)))
