import re
from html import unescape

import pytest

from tests.support.console import Person, browser, tab
from tests.support.model_server import Call, ModelServer
from tests.support.projects import write_project
from tests.support.server import Server
from tests.support.site import Site
from tests.support.waiting import until

SETTINGS = """\
name: shop  # Our shop.
knowledge:
  help:
    # What customers may see.
    files: [faq, prices.md]
  single: {files: [prices.md]}
"""
DRAFT_ONLY = "Customers get none of those changes until you publish"


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        site.page("/help/", '<nav><a href="lost">Lost</a></nav><p>We open at dawn.</p>')
        yield site


@pytest.fixture(scope="module")
def model():
    with ModelServer() as model:
        yield model


@pytest.fixture(scope="module")
def server(tmp_path_factory, site, model):
    files = {
        "deskhand.yaml": SETTINGS,
        "agents/support.yaml": {
            "instructions": "Help.",
            "model": model.setting,
            "knowledge": ["help"],
        },
        "files/faq/returns.md": "Unopened tea is refunded.",
        "files/prices.md": "Sencha costs nine.",
        "files/single/wages.md": "A courier earns little.",
    }
    folder = write_project(tmp_path_factory.mktemp("knowledge") / "shop", files)
    with Server(folder, DESKHAND_ALLOW_HOSTS=site.host) as server:
        yield server


@pytest.fixture(scope="module")
def admin(server):
    return Person(server.url).accept(server.first_link, "owner")


def upload(person, knowledge, name, content):
    address, headers = f"/console/knowledge/{knowledge}/upload", {"X-CSRF-Token": person.csrf}
    return person.http.post(address, params={"name": name}, content=content, headers=headers)


def settled(person, name, **query):
    until(lambda: "data-busy" not in person.get(f"/console/knowledge/{name}").text)
    return unescape(person.get(f"/console/knowledge/{name}", **query).raise_for_status().text)


def test_files_are_in_the_draft_until_they_are_published(server, admin):
    assert "All of this is published" in settled(admin, "help")
    upload(admin, "help", "Доставка.md", b"A <b>drone</b> brings it.").raise_for_status()
    upload(admin, "help", "prices.md", b"Sencha costs ten.").raise_for_status()
    upload(admin, "help", "scan.pdf", b"%PDF-1.4 broken").raise_for_status()
    admin.post("/console/knowledge/help/files/remove", path="faq/returns.md").raise_for_status()
    page = settled(admin, "help", query="drone")
    for shown in (DRAFT_ONLY, "Changed in the draft", "Removed in the draft", "Not read:"):
        assert shown in page
    assert "faq/Доставка.md" in page and "brings it" in page and "Also in single" in page
    assert "<b>drone" not in admin.get("/console/knowledge/help", query="drone").text
    assert (server.folder / "files/prices.md").read_text() == "Sencha costs ten."
    assert (server.folder / "deskhand.yaml").read_text().startswith(SETTINGS[:80])
    admin.publish()
    assert DRAFT_ONLY not in settled(admin, "help")


def test_an_upload_never_brings_in_or_replaces_another_file(server, admin):
    assert "another file" in upload(admin, "single", "wages.md", b"New.").text
    upload(admin, "single", "hours.md", b"We close at dusk.").raise_for_status()
    assert (
        "single: {files: [prices.md, single/hours.md]}"
        in (server.folder / "deskhand.yaml").read_text()
    )
    for path in ("single/wages.md", "../deskhand.yaml"):
        assert admin.post("/console/knowledge/single/files/remove", path=path).status_code == 404
    admin.post("/console/knowledge/single/files/remove", path="single/hours.md").raise_for_status()
    assert "single: {files: [prices.md]}" in (server.folder / "deskhand.yaml").read_text()
    assert (server.folder / "files/single/wages.md").read_text() == "A courier earns little."


def test_a_bad_upload_changes_nothing(server, admin):
    before = sorted(server.folder.rglob("files/**/*"))
    for name in ("", "..", "../a.md", "a\\b.md", ".env", "*.md", "a\n.md", "NUL.txt", "я" * 200):
        assert "cannot be a file's name" in upload(admin, "help", name, b"Text.").text
    assert "is empty" in upload(admin, "help", "a.md", b"").text
    assert upload(admin, "nothing", "a.md", b"Text.").status_code == 404
    assert upload(admin, "help", "a.md", b"a" * (20 * 2**20 + 1)).status_code == 413
    manager = admin.invite("mali", "manager")
    assert upload(manager, "help", "a.md", b"Text.").status_code == 403
    assert manager.get("/console/knowledge/help").status_code == 403
    assert sorted(server.folder.rglob("files/**/*")) == before


@pytest.mark.slow
def test_a_slow_site_holds_up_no_request(server, admin, site):
    assert admin.post("/console/knowledge", name="HELP").status_code == 400
    admin.post("/console/knowledge", name="web").raise_for_status()
    sites = "/console/knowledge/web/sites"
    assert "is not a web address" in admin.post(sites, site="our site").text
    site.gate.clear()
    assert "Syncing" in admin.post(sites, site=site.url("/help/")).text
    assert "Syncing" in admin.post("/console/knowledge/web/sync").text
    site.gate.set()
    page = settled(admin, "web", query="dawn")
    assert "1 page read" in page and "HTTP 404" in page and "We open at dawn" in page
    assert "# What customers may see." in (server.folder / "deskhand.yaml").read_text()
    admin.post(f"{sites}/remove", site=site.url("/help/")).raise_for_status()
    assert "Nothing relevant was found" in settled(admin, "web", query="dawn")


def test_a_knowledge_is_removed_unless_an_agent_has_it(server, admin):
    before = (server.folder / "deskhand.yaml").read_text()
    admin.post("/console/knowledge", name="spare").raise_for_status()
    (server.folder / "files/spare").mkdir()
    (kept := server.folder / "files/spare/note.md").write_text("Keep me.")
    assert "spare/remove" in settled(admin, "spare")
    admin.post("/console/knowledge/spare/remove").raise_for_status()
    assert "agents/support.yaml" in admin.post("/console/knowledge/help/remove").text
    assert (server.folder / "deskhand.yaml").read_text() == before
    assert kept.exists()


def test_a_question_that_found_nothing_is_listed_until_it_is_dismissed(server, admin, model):
    model.will(Call("search_knowledge", {"query": "gift vouchers"}), "I do not know.")
    message = {"text": "Vouchers?", "customer": "anna"}
    api = server.client("admin")
    api.post("/api/projects/shop/agents/support/messages", json=message).raise_for_status()
    settled(admin, "help", query="zeppelins")
    page = settled(admin, "help")
    assert "gift vouchers" in page and "zeppelins" not in page
    question = re.search(r'name="question" value="([^"]+)"', page)[1]
    assert "vouchers" not in admin.post("/console/knowledge/help/dismiss", question=question).text


@pytest.mark.slow
def test_making_a_knowledge_and_giving_it_to_an_agent(server, admin, site):
    from playwright.sync_api import expect

    with browser() as chromium, tab(chromium, server.url) as page:
        for name, value in admin.http.cookies.items():
            page.context.add_cookies([{"name": name, "value": value, "url": server.url}])
        page.goto("/console/knowledge")
        page.get_by_label("Name").fill("menu")
        page.get_by_role("button", name="Add the knowledge").click()
        files = {".hidden": b"Secret.", "cakes.md": b"# Cakes\n\nThe medovik has honey."}
        page.get_by_label("Add files").first.set_input_files(
            [{"name": name, "mimeType": "text/plain", "buffer": b} for name, b in files.items()]
        )
        expect(page.get_by_role("alert")).to_contain_text("'.hidden' cannot be")
        expect(page.locator("#knowledge-files")).to_contain_text("1 passage", timeout=60_000)

        site.gate.clear()
        page.get_by_label("A site's address").fill(site.url("/help/"))
        page.get_by_role("button", name="Add the site").click()
        expect(page.locator("#knowledge-state")).to_contain_text("Syncing")
        page.get_by_label("Try a search").fill("honey")
        site.gate.set()
        expect(page.locator("#knowledge-state")).not_to_contain_text("Syncing", timeout=60_000)
        page.get_by_role("button", name="Search").click()
        expect(page.locator("ol.sources")).to_contain_text("The medovik has honey.")

        page.goto("/console/agents/support")
        page.get_by_role("checkbox", name="menu").check()
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Saved to the draft.")).to_be_visible()
        assert "menu" in (server.folder / "agents/support.yaml").read_text()

        page.goto("/console/knowledge/menu")
        page.get_by_role("button", name="Delete").click()
        page.locator("dialog [value=yes]").click()
        expect(page.locator("#knowledge-files")).to_contain_text("No files yet")


def test_a_page_of_files_is_found_by_its_number(server, admin):
    admin.post("/console/knowledge", name="many").raise_for_status()
    (folder := server.folder / "files/many").mkdir()
    for number in range(51):
        (folder / f"{number:02}.md").write_text("Tea.")
    second = settled(admin, "many", page=2)
    assert re.findall(r'auto">many/(\d+)', second) == ["50"] and 'href="?"' in second
