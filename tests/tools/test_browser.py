import json
import logging

import pytest

from deskhand import Project
from tests.support.browsing import PASSWORD, ref_of, serve_portal
from tests.support.chromium import chromium
from tests.support.model_server import Call, ModelServer, echo_result
from tests.support.projects import write_project

pytestmark = pytest.mark.slow


@pytest.fixture
def model():
    with ModelServer(otherwise=echo_result) as model:
        yield model


@pytest.fixture
async def project(tmp_path, site, model, monkeypatch):
    monkeypatch.setenv("DESKHAND_ALLOW_HOSTS", site.host)
    monkeypatch.setenv("PORTAL_PASSWORD", PASSWORD)
    secret = {"site": site.origin, "value": "${PORTAL_PASSWORD}"}
    settings = {
        "name": "shop",
        "model": model.setting,
        "web": {"readers": ["direct"]},
        "browser": {"executable": chromium(), "secrets": {"portal": secret}},
    }
    agent = {"instructions": "Help with orders.", "tools": ["browse_url", "browser_use"]}
    write_project(tmp_path, {"deskhand.yaml": settings, "agents/support.yaml": agent})
    async with Project.open(tmp_path) as project:
        yield project


def on(name, action, **arguments):
    """A step of the model that acts on an element of the snapshot it was just given."""
    return lambda request: Call(
        "browser_use", {"action": action, "ref": ref_of(name, echo_result(request)), **arguments}
    )


async def test_an_agent_signs_in_with_a_secret_that_it_never_sees(
    project, model, site, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG)
    orders = serve_portal(site)
    opening = Call("browser_use", {"action": "open", "url": orders})
    model.will(
        Call("browse_url", {"url": orders}),
        opening,
        on("User", "type", text="mali"),
        on("Password", "type", secret="portal"),
        on("Sign in", "click"),
    )
    reply = await project.chat("support", f"When does my order ship? See {orders}")
    assert "Order 1001 ships on Friday." in reply.text
    assert json.loads(model.texts("tool")[0])["error"]["code"] == "needs_browser"
    assert f"portal (for {site.origin})" in "".join(model.texts("system"))

    model.will(opening)
    assert "# Sign in" in (await project.chat("support", f"And mine? {orders}")).text
    model.will(Call("browser_use", {"action": "read"}))
    later = await project.chat("support", "Again, please.", conversation=reply.conversation)
    assert "Order 1001" in later.text
    cached = await project.call("support", "recall_web", {"url": orders})
    assert cached.value["error"]["code"] == "not_cached"

    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"[secret:portal]" in stored
    for kept in (repr(model.requests), repr(reply), caplog.text, stored.decode("latin-1")):
        assert PASSWORD.split()[0] not in kept


async def test_the_browser_really_opens_a_page_that_is_cached(project, site):
    url = site.page("/hours", "<p>Open until six.</p>")
    assert "until six" in (await project.call("support", "browse_url", {"url": url})).text
    site.page("/hours", "<p>Open until nine.</p>")
    opened = await project.call("support", "browser_use", {"action": "open", "url": url})
    assert "until nine" in opened.text
    assert "until six" in (await project.call("support", "recall_web", {"url": url})).text
