"""Markdown, buttons, handoffs, languages and the Back button, as a visitor meets them."""

import json
import secrets

import pytest
from playwright.async_api import expect

from tests.support.model_server import Call
from tests.support.waiting import eventually
from tests.support.widget import signed_tag

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

API = "/api/projects/shop"
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}


async def test_markdown_is_shown_and_hides_no_address(visit, shop):
    shop.model.will(
        "**Green tea** is *mild*: `SKU_1`\n\n- one\n  - two\n3. three\n\n"
        "[Your bank](https://other.example/a_b_) [call](tel:1) ![x](https://tea.example/x.png)"
    )
    shop.model.may_finish.clear()
    chat = await visit()
    await chat.say("**Mine**")
    await expect(chat.page.locator(".writing strong")).to_contain_text("Green")
    assert "*" not in await chat.page.locator(".writing .bubble").inner_text()
    shop.model.may_finish.set()
    await expect(chat.page.locator(".bubble li")).to_have_text(["one", "two", "three"])
    await expect(chat.page.locator(".bubble ol li")).to_have_css("list-style-type", '"3. "')
    marked = chat.page.locator(".bubble :is(strong, em, code, img)")
    await expect(marked).to_have_text(["Green tea", "mild", "SKU_1"])
    links = await chat.page.get_by_role("link").evaluate_all(
        "links => links.map((link) => [link.textContent, link.href])"
    )
    assert links == [["https://other.example/a_b_"] * 2, ["https://tea.example/x.png"] * 2]
    await expect(chat.page.locator(".mine .bubble")).to_have_text("**Mine**")
    assert chat.errors == []


async def test_a_pressed_button_is_the_visitors_message(visit, shop):
    chat = await visit(tag=signed_tag(customer := secrets.token_hex(4), shop.server.url))
    await chat.launcher.click()
    shop.server.client("admin").post(
        f"{API}/processes/offer/runs", json={"input": {"to": customer}}
    ).raise_for_status()
    await chat.page.get_by_role("button", name="<b>Yes</b>").click()
    await chat.settles_on("Tomorrow?", "<b>Yes</b>", "OK.")
    assert "<b>Yes</b>" in shop.model.texts("user")[-1]
    await chat.page.reload()
    await expect(chat.page.get_by_role("button", name="No", exact=True)).to_be_disabled()


async def test_a_question_is_shown_as_written_and_its_buttons_serve_once(visit, shop):
    shop.model.will(Call("ask", {}), "One moment.", "Paid.")
    chat = await visit()
    await chat.say("Pay")
    await (yes := chat.page.get_by_role("button", name="Yes", exact=True)).click()
    await chat.settles_on("Pay", "One moment.", "Pay *5*?", "Yes", "Paid.")
    await expect(yes).to_be_disabled()
    runs = shop.server.client("admin").get(f"{API}/runs?process=ask").json()["runs"]
    assert [run["status"] for run in runs] == ["succeeded"]


async def test_a_person_is_asked_for_joins_and_leaves(visit, shop):
    shop.model.will(Call("hand_off", {"reason": "Secret reason"}), "One moment.")
    chat = await visit(tag=signed_tag(customer := secrets.token_hex(4), shop.server.url))
    staff, route = shop.server.client("admin"), f"{API}/conversations/widget:{customer}"
    line = chat.page.locator(".handoff")
    await chat.say("A person, please")
    await expect(line).to_have_text("We have asked a team member to join")
    await chat.shows("A person, please", "One moment.")
    await chat.say("Hello?")
    await chat.settles_on("A person, please", "One moment.", "Hello?")
    staff.post(f"{route}/notes", json={"text": "Secret note"}).raise_for_status()
    sent = staff.post(f"{route}/messages", json={"text": "I am here."}).json()
    await expect(line).to_have_text("A team member has joined the chat")
    await expect(chat.page.locator(".person > *")).to_have_text(["Team member", "I am here."])
    async with chat.page.expect_response("**/widget/messages?after=0*") as answer:
        await chat.page.reload()
    whole = json.dumps(await (await answer.value).json())
    assert "I am here." in whole and "Secret" not in whole and sent["by"] not in whole
    staff.post(f"{route}/release").raise_for_status()
    await expect(line).to_be_hidden()
    await chat.shows("A person, please", "One moment.", "Hello?", "I am here.")


async def test_a_preview_disappears_at_a_takeover(visit, shop):
    shop.model.will("Your order is lost.")
    shop.model.may_finish.clear()
    chat = await visit(tag=signed_tag(customer := secrets.token_hex(4), shop.server.url))
    await chat.say("Where is it?")
    await chat.shows("Where is it?", "Your order")
    shop.server.client("admin").post(f"{API}/conversations/widget:{customer}/take")
    await chat.settles_on("Where is it?")
    shop.model.may_finish.set()
    await chat.page.reload()
    await expect(chat.page.locator(".handoff")).to_be_visible()
    await chat.settles_on("Where is it?")


async def test_the_pages_language_comes_first_and_attributes_go_over_all(visit, shop):
    tag = signed_tag(customer := secrets.token_hex(4), shop.server.url)
    chat = await visit(tag=tag.replace(" async", ' data-text-send="Go"'), language="ru-RU")
    for _ in range(2):
        given = {"input": {"to": customer, "text": "Да"}}
        shop.server.client("admin").post(f"{API}/processes/tell/runs", json=given)
    await chat.launcher.click()
    await chat.shows("Да", "Да")
    await chat.page.evaluate("DeskhandChat.close(); localStorage.clear()")
    await chat.page.reload()
    await expect(chat.launcher).to_have_accessible_name("Открыть чат. 2 новых сообщения")
    async with chat.page.expect_request("**/widget/messages") as posted:
        await chat.say("Привет")
    assert (await posted.value).post_data_json["locale"] == "ru-RU"
    await expect(chat.box).to_have_attribute("placeholder", "Напишите сообщение")
    await expect(chat.page.locator(".send")).to_have_accessible_name("Go")
    await chat.settles_on("Да", "Да", "Привет", "OK.")


async def test_on_a_phone_back_closes_the_chat_and_closing_leaves_no_entry(visit, shop):
    chat = await visit(**PHONE)
    page, panel, teas = chat.page, chat.page.locator("dialog:modal"), f"{shop.site.url}/teas"
    await page.goto(teas)
    await chat.launcher.tap()
    await page.go_back()
    await expect(panel).to_have_count(0)
    assert page.url == teas
    await page.go_forward()
    await expect(panel).to_be_visible()
    await page.reload()
    await expect(panel).to_be_visible()
    await page.evaluate(
        "new Promise((done) => { onpopstate = done; DeskhandChat.close(); DeskhandChat.open(); })"
    )
    await expect(panel).to_be_visible()
    await page.get_by_role("dialog").get_by_role("button", name="Close the chat").tap()

    async def has_left_the_entry():
        return not await page.evaluate("history.state")

    await eventually(has_left_the_entry)
    assert page.url == teas
    await page.go_back()
    assert page.url == f"{shop.site.url}/"


async def test_on_a_desktop_the_history_is_left_alone(visit):
    chat = await visit()
    before = await chat.page.evaluate("history.length")
    await chat.launcher.click()
    assert await chat.page.evaluate("[history.length, history.state]") == [before, None]
