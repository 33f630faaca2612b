"""A receptionist's day in the inbox."""

import json
import re

import pytest
from playwright.sync_api import expect

from deskhand import limits
from tests.server.console.test_inbox import waiting, written
from tests.support.console import PASSWORD, Person, browser, tab
from tests.support.files import photo
from tests.support.model_server import Call, ModelServer
from tests.support.projects import write_project
from tests.support.server import Server
from tests.support.waiting import until
from tests.support.widget import serve_page

pytestmark = pytest.mark.slow

COUNT_TONES = """{
  const start = OscillatorNode.prototype.start;
  window.tones = 0;
  OscillatorNode.prototype.start = function (at) { tones++; start.call(this, at); };
}"""
# A background tab's timers may not fire for a minute.
STOP_TIMERS = "window.setTimeout = window.setInterval = window.requestAnimationFrame = () => 0"
GIVE_FILE = """(target, [type, name, size]) => {
  const given = new DataTransfer();
  given.items.add(new File([new Uint8Array(size)], name));
  const options = { bubbles: true, cancelable: true, clipboardData: given, dataTransfer: given };
  target.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, options));
}"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def chromium():
    with browser() as opened:
        yield opened


def sign_in(page, person):
    url = str(person.http.base_url)
    cookies = person.http.cookies.items()
    page.context.add_cookies([{"name": n, "value": v, "url": url} for n, v in cookies])


@pytest.fixture
def page(chromium, shop, manager):
    with tab(chromium, shop.server.url) as page:
        sign_in(page, manager)
        yield page


def box(page):
    return page.get_by_label("Your message")


def write(api, id, text):
    body = {"text": text, "customer": id, "conversation": id}
    api.post("/agents/support/messages", json=body).raise_for_status()


def test_a_visitor_reaches_a_manager_on_another_replica(chromium, tmp_path, postgresql_url):
    env = {"DESKHAND_DATABASE_URL": postgresql_url}
    with ModelServer() as model, serve_page() as site:
        channels = {"widget": {"agent": "support", "origins": [site.url]}}
        files = {
            "deskhand.yaml": {"name": "shop", "model": model.setting, "channels": channels},
            "agents/support.yaml": {"instructions": "Help.", "handoff": True},
        }
        write_project(folder := tmp_path / "shop", files)
        (empty := tmp_path / "replica").mkdir()
        with (
            Server(folder, **env) as first,
            Server(empty, "--project", "shop", **env) as second,
            tab(chromium, site.url) as visitor,
            tab(chromium, second.url) as desk,
        ):
            owner = Person(first.url).accept(first.first_link, "owner")
            owner.invite("mali", "manager")
            desk.goto("/")
            desk.get_by_label("Name").fill("mali")
            desk.get_by_label("Password").fill(PASSWORD)
            desk.keyboard.press("Enter")
            expect(desk.get_by_text("No conversations yet")).to_be_visible()

            def say(text):
                visitor.get_by_role("textbox").fill(text)
                visitor.get_by_role("textbox").press("Enter")

            site.tag, site.policy = f'<script src="{first.url}/widget.js"></script>', ""
            model.will(Call("hand_off", {"reason": "Paid twice"}), "A colleague is coming.")
            visitor.goto("/")
            visitor.locator(".launcher").click()
            say("A person, please")
            expect(visitor.locator(".bubble").last).to_have_text("A colleague is coming.")
            expect(desk).to_have_title(re.compile(r"^\(1\) Inbox"))
            desk.locator(".item").click()
            expect(desk.get_by_role("complementary")).to_contain_text("Paid twice")

            slip = {"name": "slip.png", "mimeType": "image/png", "buffer": photo()}
            visitor.locator("[type=file]").set_input_files(slip)
            with visitor.expect_response(lambda answer: answer.request.method == "POST"):
                say("Here is my slip")
            # The page asks each second. Once it asks again, it has shown the first answer.
            for _ in range(2):
                desk.wait_for_event("request", lambda asked: "/updates" in asked.url)
            assert desk.get_by_alt_text("slip.png").count() == 1
            expect(desk.get_by_alt_text("slip.png")).to_have_js_property("naturalWidth", 40)

            box(desk).fill("A regular, be kind")
            desk.get_by_text("Internal note").click()
            box(desk).press("Enter")
            expect(desk.locator(".is-internal")).to_contain_text("A regular")
            desk.get_by_text("Reply", exact=True).click()
            box(desk).fill("We will refund 1,250 baht on Friday.")
            box(desk).press("Enter")
            expect(visitor.locator(".bubble").last).to_have_text(
                "We will refund 1,250 baht on Friday."
            )
            desk.get_by_role("button", name="Hand back").click()
            expect(desk.get_by_text("Handed back to the agent by mali")).to_be_visible()
            assert len(model.requests) == 2

            model.will(lambda request: re.search(r"on \w+day\.", json.dumps(request))[0])
            say("When was that?")
            expect(visitor.locator(".bubble").last).to_have_text("on Friday.")
            told = json.dumps(model.requests[-1])
            assert "slip.png" in told and "1,250 baht" in told and "A regular" not in told
            expect(visitor.get_by_text("A regular")).to_have_count(0)


def test_an_update_leaves_typing_selection_folds_and_scroll_alone(page, shop, api):
    id = waiting(shop, api)
    for number in range(12):
        write(api, id, f"Line {number}\n\n\n")
    page.goto(f"/console/conversation?id={id}")
    page.locator(".call summary").click()
    box(page).fill("Half a sen")
    box(page).evaluate("box => box.setSelectionRange(2, 5)")
    read = page.get_by_role("log").get_by_text("A person, please")
    read.scroll_into_view_if_needed()
    place = read.bounding_box()
    write(api, id, "Anyone?")
    expect(page.locator(".message").last).to_contain_text("Anyone?")
    assert read.bounding_box() == pytest.approx(place, abs=1)
    expect(page.locator(".call")).to_have_attribute("open", "")
    expect(box(page)).to_be_focused()
    assert page.evaluate("String(getSelection())") == "lf "
    assert api.get(f"/conversations/{id}").json()["unread"]

    read.select_text()
    write(api, id, "Hello?")
    expect(page.locator(".message").last).to_contain_text("Hello?")
    assert page.evaluate("String(getSelection())") == "A person, please"
    page.locator(".message").last.scroll_into_view_if_needed()
    expect(page.locator(".item[aria-current]:not(.unread)")).to_be_visible()


def test_every_page_counts_and_sounds_a_new_wait_with_no_timers(page, shop, api, manager):
    def one_more_waits():
        waiting(shop, api)
        count = manager.get("/console/inbox/counts").json()["waiting"]
        badge = page.locator("nav [data-waiting]")
        until(lambda: badge.text_content() == f"{count} Waiting for a person")
        assert page.title().startswith("(")

    page.add_init_script(COUNT_TONES + STOP_TIMERS)
    page.goto("/console/data")
    one_more_waits()
    assert page.evaluate("tones") == 2
    page.goto("/console/inbox")
    page.get_by_label("Mute the sound").dispatch_event("click")
    page.reload()
    assert page.get_by_label("Mute the sound").get_attribute("aria-pressed") == "true"
    one_more_waits()
    assert page.evaluate("tones") == 0


def test_the_keyboard_does_it_all_in_a_russian_layout(page, shop, api, owner):
    def press(key, code):
        event = {"key": key, "code": code, "bubbles": True, "cancelable": True}
        page.evaluate(
            "e => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', e))", event
        )

    older = waiting(shop, api, "Сломался заварник")
    owner.post(f"/console/inbox/take?id={older}")
    newer = waiting(shop, api, "Где мой заварник?")
    page.goto("/console/inbox")
    press(".", "Slash")
    page.keyboard.insert_text("ЗАВАРНИК")
    expect(page.locator(".item strong")).to_have_text([newer, older])
    page.keyboard.press("Escape")
    press("о", "KeyJ")
    press("е", "KeyT")
    expect(box(page)).to_be_focused()
    page.keyboard.type("j")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("k\n")
    expect(page.locator(".by-person .bubble")).to_be_visible()
    page.keyboard.press("Escape")
    press("р", "KeyH")
    expect(page.locator(".talk header")).to_contain_text("With the agent")
    assert [each["text"] for each in written(api, newer)] == ["j\nk"]

    page.keyboard.press("ArrowDown")
    press("е", "KeyT")
    expect(page.get_by_role("dialog")).to_contain_text("owner has this conversation")
    assert api.get(f"/conversations/{older}").json()["assignee"] == "owner"
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".talk header")).to_contain_text("With you")


def test_a_draft_outlives_a_reload_an_outage_and_a_session(page, shop, api, manager):
    other, id = waiting(shop, api), waiting(shop, api)
    page.goto(f"/console/conversation?id={id}")
    box(page).fill("Sent once")
    page.locator(".item", has_text=other).click()
    expect(box(page)).to_have_value("")
    page.go_back()
    expect(box(page)).to_have_value("Sent once")

    # The server takes the message, and its answer is lost.
    page.route("**/inbox/messages?*", lambda route: (route.fetch(), route.abort()), times=1)
    box(page).press("Enter")
    expect(page.locator(".complaints")).to_contain_text("cannot be reached")
    page.reload()
    expect(box(page)).to_have_value("Sent once")
    page.context.set_offline(True)
    expect(page.locator("#inbox-trouble")).to_contain_text("cannot be reached")
    expect(page).to_have_title(re.compile(r"^\(!\)"))
    page.context.set_offline(False)
    page.context.clear_cookies()
    expect(page.get_by_role("link", name="Sign in on a new tab")).to_be_visible()
    sign_in(page, manager)
    expect(page.locator("#inbox-trouble")).to_be_empty()
    page.locator(".composer").evaluate("form => (form.requestSubmit(), form.requestSubmit())")
    expect(box(page)).to_have_value("")
    assert [each["text"] for each in written(api, id)] == ["Sent once"]


def test_files_are_picked_pasted_and_dropped(page, shop, api):
    id = waiting(shop, api)
    page.goto(f"/console/conversation?id={id}")
    picked = {"name": "picked.png", "mimeType": "image/png", "buffer": photo()}
    page.locator("[type=file]").set_input_files(picked)
    for given in (["paste", "pasted", 5], ["drop", "dropped", 5], ["drop", "wrong", 5]):
        box(page).evaluate(GIVE_FILE, given)
    box(page).evaluate(GIVE_FILE, ["drop", "film", limits.ATTACHMENT_BYTES + 1])
    expect(page.get_by_role("alert")).to_have_text("film is over 10MB, so it was not attached.")
    page.get_by_label("Remove wrong").click()
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".picked li")).to_have_count(0)
    [sent] = written(api, id)
    assert [each["name"] for each in sent["attachments"]] == ["picked.png", "pasted", "dropped"]


def test_a_phone_shows_one_pane_and_back_goes_up(page, shop, api):
    def shows(wanted):
        for pane in (".queue", ".talk", ".about"):
            expect(page.locator(pane)).to_be_visible(visible=pane == wanted)
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    id = waiting(shop, api, "x" * 300)
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto("/console/inbox?tab=all")
    shows(".queue")
    page.locator(".item", has_text=id).click()
    shows(".talk")
    expect(box(page)).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="About the customer").click()
    page.reload()
    shows(".about")
    page.go_back()
    shows(".talk")
    page.get_by_label("Back to the list").click()
    shows(".queue")
    page.go_forward()
    shows(".talk")
