"""Every page here has the strictest policy that the manual promises to work under."""

import re
import secrets

import pytest
from playwright.async_api import expect

from deskhand import limits
from deskhand.channels.widget.texts import widget_texts
from deskhand.i18n.notices import Texts
from tests.support.waiting import eventually
from tests.support.widget import MANUAL, PER_MINUTE, identity, serve_page, signed_tag

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

REPLY = "Your order is on its way."


async def test_html_and_scripts_stay_text(visit, shop):
    markup = '<script>window.ran = 1</script><img src=x onerror="window.ran = 1"><b>bold</b>'
    links = "[a](javascript:window.ran=1) (see https://tea.example/a_(b)?c=1&d=2)."
    shop.model.will(*[f"{markup} {links}"] * 2)
    # The second page has no policy to hide behind.
    for bypass_csp in (False, True):
        chat = await visit(bypass_csp=bypass_csp)
        await chat.say(markup)
        await chat.settles_on(markup, f"{markup} {links}")
        panel = chat.page.get_by_role("dialog", name="Tea & <b>Co</b>")
        assert await panel.locator("script, img, b").count() == 0
        link = panel.get_by_role("link")
        assert await link.get_attribute("href") == "https://tea.example/a_(b)?c=1&d=2"
        assert await chat.page.evaluate("window.ran") is None
        await expect(panel).to_have_css("width", "384px")
        assert chat.errors == []


async def test_a_reply_streams_and_outlives_a_reload(visit, shop):
    shop.model.will(REPLY)
    shop.model.may_finish.clear()
    chat = await visit()
    await chat.say("Where is it?")
    await chat.shows("Where is it?", "Your order")
    await expect(chat.page.locator(".announcer")).to_be_empty()
    await chat.box.fill("Half a thought")
    await chat.page.reload()
    await chat.shows("Where is it?", "Your order")
    await expect(chat.box).to_have_value("Half a thought")
    shop.model.may_finish.set()
    await chat.settles_on("Where is it?", REPLY)
    await expect(chat.page.locator(".announcer")).to_have_text(f"Assistant: {REPLY}")
    assert len(shop.model.requests) == 1
    await (await visit()).shows()


async def test_a_message_whose_receipt_is_lost_is_not_sent_twice(visit, shop):
    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    chat = await visit()
    await chat.page.route("**/widget/messages", lose_the_answer)
    await chat.say("Once")
    await expect(chat.notice).to_contain_text("No connection")
    await chat.page.unroute_all(behavior="ignoreErrors")
    await chat.page.reload()
    await chat.settles_on("Once", "OK.")
    assert len(shop.model.requests) == 1


async def test_messages_written_offline_go_in_order_even_with_no_storage(visit, shop):
    chat = await visit(before="Storage.prototype.setItem = () => { throw new Error('Full'); }")
    await chat.launcher.click()
    await chat.page.context.set_offline(True)
    await chat.say("One")
    await chat.say("Two")
    await expect(chat.notice).to_contain_text("No connection")
    await chat.page.context.set_offline(False)
    await chat.is_answered("One", "Two")
    await expect(chat.notice).to_be_empty()


async def test_a_process_reaches_a_signed_customer_until_they_sign_out(visit, shop):
    customer = f"Zoë <{secrets.token_hex(4)}>"
    chat = await visit(tag=signed_tag(customer, shop.server.url))
    await chat.launcher.click()
    admin, runs = shop.server.client("admin"), "/api/projects/shop/processes/tell/runs"
    admin.post(runs, json={"input": {"to": customer, "text": "Refunded."}}).raise_for_status()
    await chat.shows("Refunded.")
    await chat.page.evaluate("DeskhandChat.identify(null)")
    await chat.shows()

    elsewhere = await visit()
    await elsewhere.page.evaluate("given => DeskhandChat.identify(given)", identity(customer))
    await expect(elsewhere.launcher).to_have_accessible_name("Open the chat. 1 new message")
    await elsewhere.launcher.click()
    await expect(elsewhere.page.locator(".badge")).to_be_hidden()


async def test_a_refused_identity_keeps_the_message_for_the_next_page(visit, shop):
    chat = await visit(tag=signed_tag("dora", shop.server.url, secret="wrong"))
    await chat.say("Hi")
    await expect(chat.notice).to_contain_text("Reload the page")
    shop.site.tag = signed_tag("dora", shop.server.url)
    await chat.page.reload()
    await chat.settles_on("Hi", "OK.")


async def test_a_refused_message_goes_back_into_the_box(visit, shop):
    chat = await visit('data-text-slow-down="Langsam!"')
    await chat.say(long := "x" * (limits.MESSAGE_CHARS + 1))
    await expect(chat.notice).to_contain_text("too long")
    assert await chat.box.input_value() == long
    await chat.page.evaluate("given => DeskhandChat.identify(given)", identity("hasty"))
    for _ in range(PER_MINUTE):
        await chat.say("Hi")
    await chat.say("One more")
    await expect(chat.notice).to_have_text("Langsam!")
    await expect(chat.box).to_have_value("One more")
    await chat.is_answered(*["Hi"] * PER_MINUTE)


async def test_by_keyboard_alone(visit):
    chat = await visit(before="addEventListener('keydown', (event) => window.key = event.key)")
    await expect(chat.launcher).to_be_visible()
    for key in ("Tab", "Enter", "a", "Shift+Enter", "b", "Enter"):
        await chat.page.keyboard.press(key)
    await chat.settles_on("a\nb", "OK.")
    await chat.page.keyboard.press("Escape")
    await expect(chat.page.get_by_role("dialog")).to_be_hidden()
    await expect(chat.page.get_by_role("button", name="Open the chat")).to_be_focused()
    assert await chat.page.evaluate("window.key") == "Enter"


async def test_on_a_phone_it_fills_the_screen(visit, shop):
    shop.model.will(word := "w" * 900)
    screen = {"width": 320, "height": 568}
    chat = await visit(
        viewport=screen,
        is_mobile=True,
        has_touch=True,
        color_scheme="dark",
        reduced_motion="reduce",
    )
    await chat.launcher.tap()
    await chat.box.fill("Hi")
    await chat.page.get_by_role("button", name="Send").tap()
    await chat.settles_on("Hi", word)
    panel = chat.page.locator("dialog:modal")
    assert await panel.bounding_box() == {"x": 0, "y": 0, **screen}
    await expect(panel).to_have_css("color-scheme", "dark")
    assert await chat.page.get_by_role("log").evaluate(
        "log => log.scrollWidth === log.clientWidth"
        " && log.scrollTop > 0 && log.scrollHeight - log.scrollTop - log.clientHeight < 2"
    )


async def test_it_outlives_a_page_that_swaps_its_body(visit):
    chat = await visit()
    await expect(chat.launcher).to_be_visible()
    await chat.page.evaluate("document.body.replaceWith(document.createElement('body'))")
    await chat.page.evaluate("document.body.replaceChildren()")
    await chat.say("Still there?")
    await chat.settles_on("Still there?", "OK.")


async def test_a_site_that_is_not_listed_gets_no_widget(visit):
    with serve_page() as other:
        chat = await visit(site=other)
        await eventually(lambda: any("channels.widget.origins" in each for each in chat.errors))
    assert await chat.launcher.count() == 0


async def test_every_text_is_in_the_manual():
    texts = widget_texts(Texts("en", {}), None)
    names = {re.sub("([A-Z])", r"-\1", name).lower() for name in texts}
    assert names | {"title", "greeting"} == set(re.findall(r"`data-text-([a-z-]+)`", MANUAL))


async def test_the_reply_arrives_though_the_server_dies_while_writing_it(visit, shop):
    shop.model.will(REPLY, REPLY)
    shop.model.may_finish.clear()
    chat = await visit()
    await chat.say("Where is it?")
    await chat.shows("Where is it?", "Your order")
    shop.server.kill()
    shop.model.may_finish.set()
    shop.server.start()
    await chat.settles_on("Where is it?", REPLY)


async def test_an_open_widget_empties_when_its_customer_is_erased(visit, shop):
    chat = await visit(tag=signed_tag("gone", shop.server.url))
    await chat.launcher.click()
    admin, api = shop.server.client("admin"), "/api/projects/shop"
    admin.post(f"{api}/processes/tell/runs", json={"input": {"to": "gone", "text": "Private."}})
    await chat.shows("Private.")
    admin.delete(f"{api}/customers/gone").raise_for_status()
    await chat.shows()
