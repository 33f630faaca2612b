import html
import re

import pytest

from deskhand.config.document import Document
from tests.support.console import Person
from tests.support.model_server import Call
from tests.support.projects import deskhand, write_project
from tests.support.server import Server

FORM = {"instructions": "Sell tea.", "fallback_reply": "Later."}


def hidden_on(page):
    found = re.findall(r'name="(version|opened)" value="([^"]*)"', page.text)
    return {name: html.unescape(value) for name, value in found}


def test_a_form_is_saved_only_if_it_is_valid_and_the_file_is_as_it_was(shop, owner):
    assert owner.post("/console/agents", name="__new").status_code == 400
    page, file = owner.post("/console/agents", name="new"), shop.server.folder / "agents/new.yaml"
    hidden, before = hidden_on(page), file.read_text()
    empty = owner.post(page.url, **hidden, **FORM, enabled="on")
    assert "An empty list never means all" in empty.text and "Sell tea." in empty.text
    tools = owner.post(f"{page.url}/tools", **FORM, enabled="on", read="stock").text
    assert "datastore_get" in tools and "datastore_set" not in tools
    assert file.read_text() == before

    file.write_text(f"# Edited by hand\n{before}")
    conflict = owner.post(page.url, **hidden, **FORM, read="stock, 2026")
    assert conflict.status_code == 412
    owner.post(page.url, **hidden_on(conflict), **FORM, read="stock, 2026", switch_chosen="yes")
    assert file.read_text().startswith("# Edited by hand\n")
    saved = Document("new.yaml", file.read_text()).at("data")
    assert saved == {"enabled": False, "read": ["stock", "2026"]}

    file.write_text("instructions: [")
    assert "agents/new.yaml:1" in owner.get("/console/publications").text
    assert owner.get("/console/data").status_code == 200
    file.unlink()


def test_a_stale_form_does_not_give_back_access_that_was_taken_away(shop, owner):
    file, address = shop.server.folder / "agents/stale.yaml", "/console/agents/stale"
    file.write_text("instructions: Hi\ndata: {write: [orders, leads]}")
    hidden = hidden_on(owner.get(address))
    file.write_text("instructions: Hi\ndata: {write: [leads], own_only: [leads]}")
    page = owner.post(address, **hidden, **FORM, enabled="on", write="orders leads notes").text
    file.unlink()
    ticked = re.findall(r'name="(\w+)" value="(\w+)" checked', page)
    assert ticked == [("write", "leads"), ("write", "notes"), ("own_only", "leads")]
    assert "Changed meanwhile" in page and "Sell tea." in page


def test_a_customers_memory_is_shown_and_all_of_theirs_erased(shop, manager, api):
    saving = [Call("memory_save", {"fact": fact}) for fact in ("Likes oolong.", "Lives in Hull.")]
    shop.model.will(*saving, "Noted.")
    api.post("/agents/support/messages", json={"text": "Hello", "customer": "c/1"})
    api.put("/collections/orders/records/77", json={"value": {}, "customer": "c/1"})
    page = manager.post("/console/customer/forget?id=c/1", agent="support", fact=1).text
    assert "Hull" in page and "oolong" not in page
    assert manager.post("/console/customer/erase?id=c/1", confirm="c").status_code == 400
    erased = manager.post("/console/customer/erase?id=c/1", confirm="c/1").text
    assert "1 record, 1 conversation, 1 fact" in erased
    again = manager.post("/console/customer/erase?id=c/1", confirm="c/1")
    assert again.status_code == 404 and "unknown" in again.text


def test_the_cache_counts_its_hits_hides_secrets_and_is_purged(shop, owner, api):
    owner.post("/console/cache/purge")
    url = f"{shop.site}/teas.html?page=2&key={'s' * 20}"

    def reads():
        return [int(n) for n in re.findall(r"(\d+) from ", owner.get("/console/cache").text)]

    before = reads()
    queries = ("sencha", "sencha", "sencha", "assam")
    shop.model.will(*(Call("browse_url", {"url": url, "query": each}) for each in queries), "OK")
    api.post("/agents/support/messages", json={"text": url})
    assert [now - then for now, then in zip(reads(), before, strict=True)] == [2, 1, 1]
    listed = owner.get("/console/cache", search="TEAS.html").text
    assert "page=2&amp;key=…" in listed
    assert "No page matches" in owner.get("/console/cache", search="%").text
    assert "teas.html" not in owner.get("/console/cache", page=2).text
    key = re.search(r"/console/cache/(\w{64})", listed)[1]
    assert "Sencha" in owner.get(f"/console/cache/{key}").text
    assert "The cache is empty" in owner.post(f"/console/cache/purge?key={key}").text


@pytest.mark.slow
def test_a_replica_shows_the_agent_and_cannot_change_it(tmp_path, postgres, model):
    env = {"DESKHAND_DATABASE_URL": postgres.new_database()}
    agent = {"instructions": "Sell tea.", "model": model.setting, "data": {"read": ["orders"]}}
    deskhand(write_project(tmp_path / "shop", {"agents/a.yaml": agent}), "publish", **env)
    with Server(tmp_path, "--project", "shop", **env) as replica:
        owner = Person(replica.url).accept(replica.first_link, "owner")
        page = owner.get("/console/agents/a").text
        assert '<fieldset class="stack" disabled>' in page and "datastore_get" in page
        assert "replica" in owner.post("/console/agents/a", **FORM).text
        assert "event: done" in owner.post("/console/agents/a/chat", text="Hello").text
        for section in (
            "data",
            "data/orders",
            "conversations",
            "processes",
            "publications",
            "cache",
        ):
            assert owner.get(f"/console/{section}").status_code == 200


def test_a_project_with_nothing_in_it_and_no_datastore_has_every_section(tmp_path):
    with Server(write_project(tmp_path, {}), DESKHAND_DATASTORE="off") as server:
        owner = Person(server.url).accept(server.first_link, "owner")
        home = owner.get("/console/data").text
        assert "Records are switched off" in home
        for address in re.findall(r'<a href="(/console/\w+)"', home):
            assert owner.get(address).status_code == 200, address
        assert "It can only talk" in owner.post("/console/agents", name="first").text
        assert "Records are switched off" in owner.get("/console/import").text
