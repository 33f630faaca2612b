import re
import time

import pytest

from deskhand.web import SeenUrls
from tests.support.browsing import Driver
from tests.support.site import Reply

pytestmark = pytest.mark.asyncio(loop_scope="module")

SHOP = """<title>Tea</title><nav><ul><li><a href=/cart>Cart</a></ul></nav>
<main><div><div><h1>Green tea</h1></div></div>
<p>Now <del>12</del> <strong>9</strong> euros. See <a href=terms>the terms</a> first.</p>
<table><tr><th>Size<th>Price<tr><td>100 g<td>9</table>
<form action=/order><label>Name <input name=name value=old></label>
<label>Size <select name=size><option value=s>Small<option value=l>Large tin</select></label>
<label><input type=checkbox name=gift> Gift</label><button disabled>Pay</button></form>
<div style="cursor: pointer" onclick="this.textContent = 'Saved'">Save</div>
<p hidden>Hidden</p></main>"""


async def test_a_snapshot_is_compact_and_has_refs_only_for_controls(use, site):
    snapshot = await use("open", url=site.page("/tea", SHOP))
    assert re.sub(r"ref=\w+", "ref", snapshot).replace(site.origin, "").splitlines() == [
        "[browser:/tea] Tea",
        "",
        '- link "Cart" [ref] </cart>',
        "# Green tea",
        'Now ~~12~~ 9 euros. See link "the terms" [ref] </terms> first.',
        "| Size | Price |",
        "| --- | --- |",
        "| 100 g | 9 |",
        "Name",
        'textbox "Name" [ref]: old',
        "Size",
        'combobox "Size" [ref]: option "Small" [selected], option "Large tin"',
        'checkbox "Gift" [ref]',
        "Gift",
        'button "Pay" [disabled] [ref]',
        'clickable "Save" [ref]',
    ]


async def test_a_form_is_filled_sent_and_left(use, site):
    site.page("/order?name=%D0%9E%D0%BB%D1%8F&size=l&gift=on", "<h1>Thank you</h1>")
    await use("open", url=site.page("/form", SHOP.replace(" disabled", "")))
    assert "There is no earlier page" in await use("back")
    assert "Saved" in await use("click", "Save")
    assert '"Gift" [checked]' in await use("click", "Gift")
    assert "Large tin" in await use.fails("invalid_arguments", "select", "Size", value="Large")
    await use("select", "Size", value="large TIN")
    await use("type", "Name", text="Оля", secret="", url="", key=None)
    before = use.snapshot
    assert "# Thank you" in await use("press", key="enter")
    use.snapshot = before
    assert "Use read" in await use.fails("invalid_arguments", "click", "Gift")
    assert "# Green tea" in await use("back")
    await use("close")
    assert "open" in await use.fails("invalid_arguments", "read")


async def test_mistakes_are_explained_and_leave_the_page_open(use, site):
    await use("open", url=site.page("/tea", SHOP))
    for action, arguments, advice in [
        ("open", {}, "needs url"),
        ("scroll", {}, "'click'"),
        ("click", {"ref": "e1 >> css=a"}, "not a ref"),
        ("click", {"ref": "f99e1"}, "not on the page"),
        ("click", {"on": "Pay"}, "disabled"),
        ("type", {"on": "Name"}, "either text or secret"),
        ("type", {"on": "Name", "text": "a", "secret": "pin"}, "either text or secret"),
        ("type", {"on": "Cart", "text": "a"}, "Cannot type"),
        ("select", {"on": "Name", "value": "a"}, "not a list"),
        ("press", {"key": "Control+C"}, "Keys: Enter"),
        ("press", {"key": "Backspace"}, "use type"),
    ]:
        assert advice in await use.fails("invalid_arguments", action, **arguments)
    assert "# Green tea" in await use("read")


async def test_a_step_waits_for_what_scripts_fetch(use, site):
    site.routes["/slow"] = lambda _: time.sleep(0.7) or Reply("In stock")
    script = "fetch('/slow').then(r => r.text()).then(text => document.body.innerText = text)"
    assert "In stock" in await use("open", url=site.page("/app", f'<body onload="{script}">Wait'))


async def test_tabs_frames_and_dialogs(use, site, partner):
    inner = partner.page("/in", "<button onclick=\"this.innerText = 'Done'\">Inner</button>")
    site.page("/help", "<h1>Help</h1>")
    page = f"""<a href=/help target=_blank>Help</a><iframe src={inner}></iframe>
        <button onclick="if (confirm('Sure?')) this.innerText = 'Gone'">Remove</button>"""
    await use("open", url=site.page("/mixed", page))
    assert '"Done"' in await use("click", "Inner")
    snapshot = await use("click", "Remove")
    assert "accepted: Sure?" in snapshot and '"Gone"' in snapshot
    snapshot = await use("click", "Help")
    assert "A new tab opened" in snapshot and "# Help" in snapshot
    assert '"Gone"' in await use("back")


async def test_what_has_no_role_can_be_clicked_too(use, site):
    page = """<details><summary>More</summary>Inside</details>
        <p><span onclick="this.innerText = 'Pressed'">Plain</span>"""
    assert "Inside" not in await use("open", url=site.page("/plain", page))
    assert "Inside" in await use("click", "More")
    assert "Pressed" in await use("click", text="Plain")


@pytest.mark.slow
async def test_a_frame_that_never_loads_and_endless_nesting_do_not_hold_a_page_up(use, site):
    page = "Top<p style='height: 20000px'></p><iframe loading=lazy src=/tea></iframe>"
    page += "<div role=group aria-label=Level>" * 3000
    assert "Top" in await use("open", url=site.page("/deep", page))


async def test_a_long_page_is_sampled_towards_the_query(use, site):
    rows = [f"<p>Item {n} is a plain cup. <button>Buy {n}</button></p>" for n in range(600)]
    rows[333] = "<p>The samovar is made of brass. <button>Buy samovar</button></p>"
    snapshot = await use("open", url=site.page("/long", "".join(rows)))
    assert len(snapshot) <= 3000 and "This is a sample" in snapshot
    snapshot = await use("read", query="samovar")
    assert len(snapshot) <= 3000 and "made of brass" in snapshot
    await use("click", "Buy samovar")


async def test_pages_that_cannot_be_shown(use, site):
    assert "HTTP 404" in await use("open", url=site.url("/nothing"))
    site.routes["/silent"] = None
    assert "ERR_EMPTY" in await use.fails("fetch_failed", "open", url=site.url("/silent"))
    assert "HTTP 404" in await use("back")
    file = site.page("/a.zip", b"PK", content_type="application/zip")
    assert "browse_url" in await use.fails("unsupported_content", "open", url=file)
    await use("open", url=site.page("/files", "<a href=/a.zip>Get</a>"))
    assert "download was refused" in await use("click", "Get")


async def test_shown_links_count_as_seen_but_typed_ones_do_not(browsers, site):
    seen = SeenUrls()
    use, url = Driver(browsers, seen=seen), site.page("/tea", SHOP)
    await use.fails("url_not_seen", "open", url=url)
    seen.note(url)
    await use("open", url=url)
    made_up = site.url("/collect?phone=123")
    assert made_up in await use("type", "Name", text=made_up)
    await use.fails("url_not_seen", "open", url=made_up)
    await use("open", url=site.url("/terms"))
