"""From `deskhand init` to a working channel, with no file edited by hand and no restart."""

import json
import random
import re
import stat
from contextlib import contextmanager
from html import unescape
from io import StringIO

import pytest
from dotenv import dotenv_values

from deskhand.channels.fields import fields_of
from deskhand.config.channels import ChannelSection
from deskhand.config.env_file import with_variables
from deskhand.project.scaffold import create
from tests.support import line, telegram, whatsapp
from tests.support.console import PASSWORD, Person, browser, tab
from tests.support.model_server import ModelServer
from tests.support.projects import refused
from tests.support.server import Server
from tests.support.waiting import until


@contextmanager
def new_project(folder, **env):
    create(folder)
    with ModelServer() as model:
        model.otherwise = lambda request: "Glad to help."
        env |= {"DESKHAND_MODEL": "ollama:scripted", "OLLAMA_BASE_URL": model.base_url}
        with Server(folder, **env) as server:
            yield server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Each test uses a channel of its own."""
    with new_project(tmp_path_factory.mktemp("channels") / "shop", GIVEN="from-outside") as server:
        yield server


@pytest.fixture(scope="module")
def admin(server):
    return Person(server.url).accept(server.first_link, "owner")


def page_of(person, channel):
    return unescape(person.get(f"/console/channels/{channel}").text)


def opened(person, channel):
    """Open a channel's form, and return a function that sends it with some fields changed."""
    page = person.get(f"/console/channels/{channel}").text
    entries = unescape(re.search(r'name="opened" value="([^"]*)"', page)[1])

    def save(**typed):
        form = {name: value for name, value in (json.loads(entries) | typed).items() if value}
        return person.post(f"/console/channels/{channel}", opened=entries, **form)

    return save


def set_up(person, channel, **typed):
    return opened(person, channel)(enabled=True, agent="support", **typed)


def test_typing_stays_when_the_draft_broke_after_the_form_was_opened(server, admin):
    save, broken = opened(admin, "widget"), server.folder / "agents/broken.yaml"
    broken.write_text("instructoins: Help.")
    try:
        page = save(enabled=True, agent="support", greeting="Typed with care")
    finally:
        broken.unlink()
    assert page.status_code == 409 and "agents/broken.yaml" in page.text
    assert "Typed with care" in page.text and ">Save</button>" in page.text


def test_telegram_is_set_up_mended_and_turned_off(server, admin):
    yaml, env = server.folder / "deskhand.yaml", server.folder / ".env"
    before = yaml.read_text()
    with telegram.BotApi() as bot:
        saved = set_up(admin, "telegram", token=" 1:wrong-token ", api_url=bot.url).text
        assert "Only in the draft" in saved and "1:wrong-token" not in saved
        assert yaml.read_text().startswith(before) and "${TELEGRAM_TOKEN}" in yaml.read_text()
        assert "1:wrong-token" not in yaml.read_text()
        assert stat.S_IMODE(env.stat().st_mode) == 0o600
        assert "Unauthorized" in admin.post("/console/channels/telegram/check").text

        admin.publish()
        until(lambda: "Check channels.telegram.token" in page_of(admin, "telegram"))
        assert "Has an error" in admin.get("/console/channels").text

        assert "in the draft</span>" not in opened(admin, "telegram")(token=telegram.TOKEN).text
        bot.write()
        assert until(bot.texts) == ["Glad to help."]
        page = page_of(admin, "telegram")
        assert "It has worked since" in page and "Has an error" not in page
        assert telegram.TOKEN not in page + server.log

        refusal = opened(admin, "telegram")(**{"webhook.url": bot.url, "webhook.secret": "a b c"})
        assert refusal.status_code == 400 and "Telegram takes 1 to 256" in refusal.text
        assert "a b c" not in refusal.text + env.read_text()
        opened(admin, "telegram")(**{"webhook.url": bot.url, "webhook.secret": "abc"})
        assert "${TELEGRAM_WEBHOOK_SECRET}" in yaml.read_text()
        opened(admin, "telegram")(enabled=False, **{"webhook.url": ""})
        assert "webhook" not in yaml.read_text() and "${TELEGRAM_TOKEN}" in yaml.read_text()
        admin.publish()
        until(lambda: ">Off<" in page_of(admin, "telegram"))


def test_a_replica_tells_lines_errors_and_an_erasure_takes_the_customers(server, admin, tmp_path):
    database = {"DESKHAND_DATABASE_URL": f"sqlite:///{server.folder}/.deskhand/deskhand.db"}
    with line.LineApi() as api:
        set_up(admin, "line", **api.settings)
        assert "@216tea" in admin.post("/console/channels/line/check").text
        admin.publish()
        assert f"{server.url}{line.WEBHOOK}" in page_of(admin, "line")

        def write(id, secret=line.SECRET):
            request = line.webhook(api.message(id, "Hello"), secret=secret, is_proper=False)
            return server.client().post(line.WEBHOOK, **request).status_code

        until(lambda: write(1, "another secret") == 401)
        assert "X-Line-Signature is missing or wrong" in page_of(admin, "line")
        api.refusals += [line.refusal(400, "Not for this user")] * 2
        assert write(2) == 200
        until(lambda: "Last error in sending" in page_of(admin, "line"))

    with Server(tmp_path, "--project", "shop", **database) as replica:
        there = Person(replica.url)
        there.post("/console/sign-in", name="owner", password=PASSWORD)
        page = page_of(there, "line")
        assert "Last error in sending" in page and "This replica has no folder" in page
        assert "This server has no value for LINE_SECRET and LINE_TOKEN." in page
        assert there.post("/console/channels/line", token="new").status_code == 400
        assert not (tmp_path / ".env").exists()

    customer = f"line:{line.user_id(5)}"
    server.client("admin").delete(f"/api/projects/shop/customers/{customer}").raise_for_status()
    assert "Last error in sending" not in page_of(admin, "line")


def test_whatsapp_takes_odd_secrets_and_leaves_the_environments_alone(server, admin):
    odd, yaml = 'it\'s #1 \\ "$HOME" ${X} чай', server.folder / "deskhand.yaml"
    with whatsapp.CloudApi() as api:
        given = {"phone_id": whatsapp.PHONE_ID, "api_url": api.url("/v23.0")}
        given |= {"token": whatsapp.TOKEN, "secret": "${GIVEN}"}
        assert "verify_token is empty" in set_up(admin, "whatsapp", **given).text
        assert set_up(admin, "whatsapp", **given, verify_token="a\nB=c").status_code == 400
        assert "whatsapp" not in yaml.read_text()
        set_up(admin, "whatsapp", **given, verify_token=odd).raise_for_status()
        assert "+15550783881" in admin.post("/console/channels/whatsapp/check").text
    admin.publish()
    query = {"hub.mode": "subscribe", "hub.verify_token": odd, "hub.challenge": "7"}
    until(lambda: server.client().get(whatsapp.WEBHOOK, params=query).text == "7")
    refusal = opened(admin, "whatsapp")(secret="another")
    assert refusal.status_code == 400 and "which goes over .env" in refusal.text
    assert "from-outside" not in refusal.text


def test_an_old_tab_undoes_nothing_and_an_unlisted_site_is_named(server, admin):
    site, yaml = "https://shop.example", server.folder / "deskhand.yaml"
    assert "has no path" in set_up(admin, "widget", origins=f"{site}/teas").text
    set_up(admin, "widget", origins=site, secret="sign-with-this")
    first, second, third = (opened(admin, "widget") for _ in range(3))
    first(title="Tea: ask us", drop="secret")
    second(greeting="Hello!")
    assert third(title="Coffee").status_code == 412
    assert "WIDGET_SECRET" not in yaml.read_text()
    admin.publish()

    def settings(origin):
        return server.client().get("/widget/settings", headers={"Origin": origin})

    until(lambda: settings(site).is_success)
    assert settings(site).json().items() >= {"title": "Tea: ask us", "greeting": "Hello!"}.items()
    assert settings("https://www.shop.example").status_code == 403
    assert "'https://www.shop.example' asked for the chat" in page_of(admin, "widget")
    assert "does not run on this page yet" in admin.get("/console/try-widget").text

    opened(admin, "widget")(enabled=False)
    assert settings(site).is_success
    admin.publish()
    until(lambda: settings(site).status_code == 404)

    written = yaml.read_text()
    yaml.write_text(f"{written}\nmisspelt: 1\n")
    assert "The draft has mistakes" in page_of(admin, "widget")
    yaml.write_text(written)


def test_a_new_channels_form_follows_from_its_settings():
    class Pigeon(ChannelSection):
        loft: str
        birds: int = 3
        routes: list[str] | None = None

    assert {each.name: each.kind for each in fields_of(Pigeon)} == {
        "enabled": "switch",
        "agent": "text",
        "loft": "text",
        "birds": "number",
        "routes": "lines",
    }


def test_any_secret_reads_back_and_the_other_lines_stay():
    chance, others = random.Random(1), "# Keys\nexport A=1 # mine\n\nB='two\nlines'\n"
    for _ in range(300):
        secret = "".join(chance.choices("a1 '\"\\#$={}nя`", k=chance.randint(1, 8)))
        own = chance.choice(["", "KEY=", "KEY=old\nC=3\nKEY='again'", "\nexport KEY=old\n"])
        text = with_variables(others + own, {"KEY": secret})
        assert text.startswith(others) and "old" not in text
        assert dotenv_values(stream=StringIO(text), interpolate=False)["KEY"] == secret
    with refused("invalid_arguments", "quote"):
        with_variables("A='open\n", {"KEY": "a b"})


@pytest.mark.slow
def test_a_new_project_gets_a_widget_to_chat_in(tmp_path):
    from playwright.sync_api import expect

    with (
        new_project(tmp_path / "shop") as server,
        browser() as chromium,
        tab(chromium, server.url) as page,
    ):
        cookies = Person(server.url).accept(server.first_link, "owner").http.cookies
        page.context.add_cookies(
            [{"name": name, "value": value, "url": server.url} for name, value in cookies.items()]
        )
        page.goto("/console/channels")
        page.get_by_role("link", name="Website").click()
        page.get_by_label("Greeting").fill("Hello!")
        page.get_by_role("button", name="Save").click()
        page.get_by_role("link", name="Review and publish").click()
        page.get_by_role("button", name="Publish").first.click()
        expect(page.get_by_text("Publication 2 is live.")).to_be_visible(timeout=60_000)
        page.goto("/console/channels/widget")
        page.get_by_role("link", name="Try the widget").click()
        page.locator(".launcher").click()
        page.get_by_role("textbox").fill("Are you open?")
        page.get_by_role("textbox").press("Enter")
        said = ["Hello!", "Are you open?", "Glad to help."]
        expect(page.locator(".bubble")).to_have_text(said, timeout=60_000)
